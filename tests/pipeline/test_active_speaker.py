"""Which of two drawn speakers the mouth stream reads."""

from contextlib import closing

import cv2
import numpy as np
import pytest

from lipedge import Frame
from lipedge.core.geometry import Box, CropSize
from lipedge.demo import DrawnSpeaker
from lipedge.engines import engine_loader
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.tracking.onnx_tracker import OnnxTracker
from tests.footage import pasted

CABIN = np.full((330, 760, 3), 100, np.uint8)
TEXT = "open the window now"


@pytest.fixture(scope="module")
def mouths(tracker_models):
    with closing(OnnxTracker(tracker_models, engine_loader("cpu"))) as tracker:
        yield MouthStream(tracker, CropSize(48, 32), 25)


@pytest.fixture(scope="module")
def script():
    """Pictures of silence, then speech, then silence. And when the speech starts and ends."""
    source = DrawnSpeaker(2).script([0.7, TEXT], pause=1.0)
    return [frame.pixels for frame in source], source.lines[0]


def cabin(drivers, passengers):
    for index, (driver, passenger) in enumerate(zip(drivers, passengers, strict=False)):
        scene = pasted(CABIN, driver, 0, 40)
        yield Frame(pasted(scene, cv2.resize(passenger, (440, 330)), 320, 0), index / 25)


def silent(script):
    pictures, _ = script
    return (pictures[:25] + pictures[:25][::-1]) * 4


def steps_of(mouths, frames, **options):
    mouths.reset()
    return [mouths.push(frame, **options) for frame in frames]


def who(step):
    return "driver" if step.face.left < 320 else "passenger"


def test_speaker_beside_a_larger_silent_face_is_read_from_before_the_speech(mouths, script):
    pictures, line = script
    steps = steps_of(mouths, cabin(pictures, silent(script)))
    (change,) = (index for index, step in enumerate(steps) if step.fresh)
    assert {who(step) for step in steps[:change]} == {"passenger"}
    assert {who(step) for step in steps[change:]} == {"driver"}
    assert not any(step.broken for step in steps)
    times = [sample.time for step in steps[change:] for sample in step.samples]
    assert times[0] < line.start - 0.4
    assert np.diff(times) == pytest.approx(1 / 25)
    assert (mouths.status.face_id, len(mouths.status.faces)) == (steps[-1].face_id, 2)


def test_clip_gives_the_crops_of_the_speaker(mouths, script):
    pictures, line = script
    (run,) = mouths.read_clip(cabin(pictures, silent(script)), "a.mp4")
    (alone,) = mouths.read_clip((Frame(p, i / 25) for i, p in enumerate(pictures)), "a.mp4")
    assert run[0].time < line.start
    for sample, expected in zip(run[::-1], alone[::-1], strict=False):
        assert np.abs(sample.crop - expected.crop).mean() < 4


def test_speaker_is_not_interrupted_and_the_next_is_read_from_their_start(mouths, script):
    pictures, line = script
    later = pictures[:25][::-1] + pictures
    steps = steps_of(mouths, cabin(pictures + pictures[-1:] * 25, later))
    speech = steps[round(25 * line.start) + 12 : round(25 * line.end)]
    assert {who(step) for step in speech} == {"driver"}
    last = [step for step in steps if step.fresh][-1]
    assert who(last) == "passenger"
    assert last.samples[0].time < line.start + 1


def test_face_is_kept_on_request(mouths, script):
    steps = steps_of(mouths, cabin(script[0][20:60], silent(script)), keep_face=True)
    assert {who(step) for step in steps} == {"passenger"}


def test_speaker_outside_the_region_is_not_read(mouths, script):
    frames = list(cabin(silent(script), script[0][20:60]))
    assert who(steps_of(mouths, frames[:1])[0]) == "passenger"
    with pytest.raises(ValueError, match="reaches outside the 760×330 picture"):
        mouths.set_region(Box(600, 0, 320, 330))
    mouths.set_region(Box(0, 0, 320, 330))
    try:
        steps = [mouths.push(frame, keep_face=True) for frame in frames[1:]]
    finally:
        mouths.set_region(None)
    assert steps[0].broken
    assert {who(step) for step in steps} == {"driver"}
