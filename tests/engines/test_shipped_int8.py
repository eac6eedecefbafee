import pytest

from lipedge import LipReader
from lipedge.engines import choice
from lipedge.models.folder import GRAMMAR_FILE, load_any_model


@pytest.mark.parametrize("name", ["grid", "lips"])
def test_int8_export_has_the_settings_and_calibration_of_its_source(name):
    models = load_any_model(name), load_any_model(f"{name}-int8")
    source, export = (each.manifest.model_dump(exclude={"precision", "sha256"}) for each in models)
    assert export == source
    source, export = ([f.read_text() for f in each.folder.glob(GRAMMAR_FILE)] for each in models)
    assert export == source


@pytest.mark.parametrize(
    ("faster", "engine", "by_name", "precision"),
    [
        (True, "auto", True, "int8"),
        (False, "auto", True, "fp32"),
        (True, "cpu", True, "fp32"),
        (True, "auto", False, "fp32"),
    ],
)
def test_int8_is_chosen_only_where_it_is_faster_and_the_user_left_the_choice(
    monkeypatch, faster, engine, by_name, precision
):
    monkeypatch.setattr(choice, "int8_is_faster", lambda: faster)
    monkeypatch.setattr(choice, "AUTO_ORDER", ("cpu",))
    model = "grid" if by_name else load_any_model("grid").folder
    with LipReader(model=model, engine=engine, mouth="full") as reader:
        assert reader.model.manifest.precision == precision
