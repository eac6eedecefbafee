import numpy as np
import pytest

from lipedge.crops.light import TRACKED_TOLERANCE, LightSteadier, fit_tolerance, steady_clip
from lipedge.demo import DrawnSpeaker
from lipedge.engines import engine_loader
from lipedge.models.folder import load_model
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.tracking.choice import open_tracker
from tests.shade import SHADES

MOUTH_WIDTH = 48 * 1.2


@pytest.fixture(scope="module")
def speech():
    manifest = load_model("grid").manifest
    mouths = MouthStream(open_tracker("track", "onnx", engine_loader("cpu")), manifest.crop, 25)
    run = max(mouths.read_clip(DrawnSpeaker(0).script(["open the window"]), "drawn"), key=len)
    return np.stack([sample.crop for sample in run])


def movement(crops):
    return np.diff(np.log(crops + 3), axis=0)


def test_fitted_tolerance_lets_through_speech_that_fills_the_crop(speech):
    close_and_slow = speech[::2, 8:-6, 12:-12]
    assert steady_clip(close_and_slow)[1]
    assert not steady_clip(close_and_slow, fit_tolerance([close_and_slow] * 30))[1]
    assert fit_tolerance([speech[:5]] * 30) == TRACKED_TOLERANCE


def test_steady_light_leaves_every_crop_untouched(speech):
    steadier = LightSteadier()
    assert all(steadier.push(crop) is crop for crop in speech)


def test_flicker_that_is_even_is_not_unsteady_light(speech):
    gains = np.random.default_rng(0).uniform(0.5, 1.2, (len(speech), 1, 1)).astype(np.float32)
    assert not steady_clip(speech * gains)[1]


def test_one_sudden_change_is_not_unsteady_light(speech):
    lit = speech.copy()
    lit[20:] *= np.linspace(0.5, 1, 48, dtype=np.float32)
    assert not steady_clip(lit)[1]


@pytest.mark.parametrize("name", sorted(set(SHADES) - {"faint", "slow and deep"}))
def test_moving_shade_is_noticed_and_most_of_it_removed(speech, name):
    shaded = np.stack([*SHADES[name].over(speech, MOUTH_WIDTH)])
    steadied, unsteady = steady_clip(shaded)
    before, after = ((movement(each) - movement(speech)).std() for each in (shaded, steadied))
    assert unsteady
    assert after < before / 3


def test_crops_are_untouched_again_after_the_shade_has_passed(speech):
    steadier = LightSteadier()
    for crop in [*SHADES["hard edges"].over(speech[:20], MOUTH_WIDTH), *speech]:
        steadier.push(crop)
    last = speech[-1]
    assert (steadier.push(last) is last, steadier.unsteady) == (True, False)


def test_black_and_white_crops_give_finite_crops():
    crops = np.float32(np.random.default_rng(0).choice([0, 255], (30, 2, 2)))
    assert np.isfinite(steady_clip(crops.repeat(16, axis=1).repeat(24, axis=2))[0]).all()
