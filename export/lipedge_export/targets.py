"""Opens what a name on the command line stands for."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from lipedge.core.geometry import CropSize
from lipedge.crops.activity import RATE
from lipedge.crops.features import CROP, TRACKED_CROP
from lipedge.engines import engine_loader
from lipedge.models.folder import EmbeddingManifest, Model, load_any_model, load_model
from lipedge.tracking.choice import Mouth
from lipedge.tracking.models import fetch_graphs, models_folder
from lipedge_calibration.cropper import Cropper
from lipedge_export.embedding_subject import EmbeddingSubject
from lipedge_export.subjects import ModelSubject, PhraseSubject, Subject, TrackerSubject

TRACKER = "tracker"
PHRASES = "phrases"


@contextmanager
def open_subject(
    name: str, mouth: Mouth | None = None, judge: str | None = None
) -> Iterator[Subject]:
    """`name` is a model, a lip encoder, `tracker` or `phrases`.

    Without `mouth`, a model's clips are cropped as its training clips were. `judge` is a model that
    reads the mouths which the tracker finds.
    """
    cpu = engine_loader("cpu")
    with ExitStack() as parts:

        def cropper(size: CropSize, rate: float, usual: Mouth) -> Cropper:
            made = Cropper(mouth or usual, size, rate)
            return parts.enter_context(closing(made))

        if name == TRACKER:
            model = load_model(judge) if judge else None
            yield TrackerSubject(fetch_graphs(models_folder()), model, cpu)
        elif name == PHRASES:
            yield PhraseSubject(cropper(CROP, RATE, "track"))
        else:
            found = load_any_model(name)
            if isinstance(manifest := found.manifest, EmbeddingManifest):
                crops = cropper(TRACKED_CROP if mouth in (None, "track") else CROP, RATE, "track")
                yield EmbeddingSubject(name, Model(found.folder, manifest), crops)
            else:
                crops = cropper(
                    manifest.crop, manifest.rate, "track" if manifest.tracked else "full"
                )
                yield ModelSubject(name, Model(found.folder, manifest), crops)
