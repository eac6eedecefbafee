import numpy as np
import pytest

from lipedge.engines import engine_loader
from lipedge_calibration.survey import ClipConditions, Recorder, across_motion, shares
from tests.graphs import write_graph


def test_each_speaker_and_each_of_their_lights_gets_an_equal_share():
    settings = [ClipConditions("a", 200)] * 5 + [ClipConditions("a", 20), ClipConditions("b", 190)]
    assert shares(settings) == pytest.approx([0.05] * 5 + [0.25, 0.5])


@pytest.mark.parametrize("moving", [10, 190])
def test_speech_and_stillness_are_both_kept_however_rare(moving):
    steps = np.r_[np.zeros(200 - moving), np.ones(moving)]
    calls = [
        {"x": np.float32([at]), "moved": step}
        for at, step in zip(steps.cumsum(), steps, strict=True)
    ]
    assert sum(call["moved"] for call in across_motion(calls, 10)) == 5


def test_recorder_keeps_what_was_fed_though_the_buffer_is_reused(tmp_path):
    graph = write_graph(tmp_path / "g.onnx", "g (float[1] x) => (float[1] y) { y = Neg(x) }")
    recorder, buffer = Recorder(engine_loader("cpu")), np.zeros(1, np.float32)
    engine = recorder(graph)
    for value in range(3):
        buffer[0] = value
        assert engine.run({"x": buffer})["y"] == -value
    recorder.keep(1.0)
    recorder.keep(1.0)
    assert [inputs["x"].item() for inputs in recorder.kept[graph]] == [0, 1, 2]
