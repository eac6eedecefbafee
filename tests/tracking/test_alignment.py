import cv2
import numpy as np
import pytest

from lipedge import open_source
from lipedge.core.geometry import CropSize
from lipedge.engines import engine_loader
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.tracking.onnx_tracker import OnnxTracker
from tests.footage import SHARED


@pytest.mark.parametrize("clip", ["grid/s1/bbaf2n", "grid-many/s30/bbac3n", "grid-many/s4/bbae9n"])
def test_aligned_crop_is_that_of_auto_avsr(tracker_models, data, clip):
    theirs = np.load(SHARED / "auto-avsr" / "reference.npz")[
        "crops/" + "-".join(clip.split("/")[1:])
    ]
    tracker = OnnxTracker(tracker_models, engine_loader("cpu"))
    with open_source(data / f"{clip}.mp4") as source:
        (run,) = MouthStream(tracker, CropSize(96, 96, aligned=True), 25).read_clip(source, clip)
    shifts, scales = [], []
    for sample, crop in list(zip(run, theirs, strict=True))[2::8]:
        start = np.eye(2, 3, dtype=np.float32)
        warp = cv2.findTransformECC(crop.astype(np.float32), sample.crop, start)[1]
        shifts.append(np.hypot(*(warp @ (48, 48, 1) - 48)))
        scales.append(abs(np.sqrt(np.linalg.det(warp[:, :2])) - 1))
    assert np.mean(shifts) < 3
    assert np.mean(scales) < 0.05
