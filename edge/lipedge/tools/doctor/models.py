"""The tracker's models, trained models and profiles. Nothing is downloaded or changed."""

from collections.abc import Iterator, Sequence

from lipedge.core.errors import LipedgeError
from lipedge.crops.features import FeatureExtractor
from lipedge.engines import engine_loader
from lipedge.models.folder import DEFAULT_EMBEDDING, load_any_model
from lipedge.profiles import Profile, list_profiles, profiles_folder
from lipedge.tools.doctor.finding import Finding, from_error
from lipedge.tracking.models import holds_graphs, models_folder, precision_of

_FETCH = (
    "Run `lipedge fetch`. With no network, run `lipedge fetch -o DIR` on another machine, and "
    "`lipedge fetch --from DIR` here."
)
_REINSTALL = "Install lipedge again."


def check_models(names: Sequence[str]) -> Iterator[Finding]:
    yield _tracker()
    yield _features()
    yield from map(_model, dict.fromkeys([DEFAULT_EMBEDDING, "grid", *names]))
    profiles = list_profiles()
    yield from map(_profile, profiles)
    if not profiles:
        yield Finding("profiles", "absent", f"none in {profiles_folder()}", "Run `lipedge teach`.")


def _tracker() -> Finding:
    folder = models_folder()
    if holds_graphs(folder):
        return Finding("tracker", "ok", f"{precision_of(folder).upper()}, in {folder}")
    if any(folder.glob("*.onnx")):
        return Finding("tracker", "failed", f"the models in {folder} are damaged or old", _FETCH)
    return Finding("tracker", "warning", "its models will be downloaded on first use", _FETCH)


def _features() -> Finding:
    try:
        FeatureExtractor(engine_loader("cpu")).close()
    except LipedgeError as error:
        return Finding("phrase features", "failed", str(error), _REINSTALL)
    return Finding("phrase features", "ok", "the graphs load")


def _model(name: str) -> Finding:
    try:
        model = load_any_model(name)
        for graph in model.graphs:
            engine_loader("cpu")(graph).close()
    except LipedgeError as error:
        return from_error(name, "failed", error, "Check the name, or copy the model again.")
    return Finding(name, "ok", f"{model.manifest.recipe}, {model.manifest.precision.upper()}")


def _profile(name: str) -> Finding:
    title = f"profile {name}"
    try:
        with Profile.open(name) as profile:
            phrases, takes = len(profile.phrases()), len(profile.takes())
    except LipedgeError as error:
        return from_error(title, "failed", error, "Restore it from a copy, or teach it again.")
    return Finding(title, "ok", f"phrases: {phrases}, takes: {takes}")
