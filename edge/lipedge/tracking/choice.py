"""Builds the tracker that the `mouth` and `tracker` options name, and fetches its models."""

import re
from typing import Literal, get_args

from lipedge.core.geometry import Box
from lipedge.engines import EngineLoader
from lipedge.tracking import Tracker
from lipedge.tracking.fixed import REGION_NEEDS_TRACKING, FixedTracker
from lipedge.tracking.landmarker import LandmarkerTracker, check_mediapipe
from lipedge.tracking.models import fetch_graphs, fetch_landmarker, models_folder
from lipedge.tracking.onnx_tracker import OnnxTracker

TrackerName = Literal["onnx", "mediapipe"]
Mouth = Literal["track", "full"] | Box


def parse_mouth(mouth: str | tuple[int, int, int, int]) -> Mouth:
    if mouth == "track":
        return "track"
    if mouth == "full":
        return "full"
    return _parse_box(mouth, "the mouth is `track`, `full` or")


def parse_region(region: str | tuple[int, int, int, int] | None) -> Box | None:
    return None if region is None else _parse_box(region, "the region is")


def _parse_box(box: str | tuple[int, int, int, int], expected: str) -> Box:
    if not isinstance(box, str):
        if len(box) == 4:
            return Box(*box)
    elif re.fullmatch(r"\s*-?\d+\s*(,\s*-?\d+\s*){3}", box):
        return Box(*map(int, box.split(",")))
    raise ValueError(f"{expected} X,Y,W,H in whole pixels, not {box!r}")


def open_tracker(
    mouth: Mouth, tracker: TrackerName, load: EngineLoader, region: Box | None = None
) -> Tracker:
    """With `region`, only faces whose middle is in that part of the picture are read."""
    if region is not None and mouth != "track":
        raise ValueError(REGION_NEEDS_TRACKING)
    if tracker not in get_args(TrackerName):
        raise ValueError(f"the tracker is `onnx` or `mediapipe`, not {tracker!r}")
    if isinstance(mouth, Box):
        return FixedTracker(mouth)
    if mouth == "full":
        return FixedTracker()
    if tracker == "mediapipe":
        check_mediapipe()  # before anything is downloaded for it
        return LandmarkerTracker(fetch_landmarker(models_folder()), region)
    return OnnxTracker(fetch_graphs(models_folder()), load, region)
