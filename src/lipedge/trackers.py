"""Builds the tracker that the `mouth` and `tracker` options name, and fetches its models."""

import re
from typing import Literal, get_args

from lipedge.edge.engines import EngineLoader
from lipedge.edge.tracking import Tracker
from lipedge.edge.tracking.fixed import Box, FixedTracker
from lipedge.edge.tracking.landmarker import LandmarkerTracker, check_mediapipe
from lipedge.edge.tracking.onnx_tracker import OnnxTracker
from lipedge.export.tracker_models import fetch_graphs, fetch_landmarker, models_folder

TrackerName = Literal["onnx", "mediapipe"]
Mouth = Literal["track", "full"] | Box


def parse_mouth(mouth: str | tuple[int, int, int, int]) -> Mouth:
    if not isinstance(mouth, str):
        if len(mouth) != 4:
            raise ValueError(f"a mouth box is (x, y, width, height), not {mouth}")
        return Box(*mouth)
    if mouth == "track":
        return "track"
    if mouth == "full":
        return "full"
    if not re.fullmatch(r"\s*-?\d+\s*(,\s*-?\d+\s*){3}", mouth):
        raise ValueError(f"the mouth is `track`, `full` or X,Y,W,H in whole pixels, not {mouth!r}")
    return Box(*map(int, mouth.split(",")))


def open_tracker(mouth: Mouth, tracker: TrackerName, load: EngineLoader) -> Tracker:
    if tracker not in get_args(TrackerName):
        raise ValueError(f"the tracker is `onnx` or `mediapipe`, not {tracker!r}")
    if isinstance(mouth, Box):
        return FixedTracker(mouth)
    if mouth == "full":
        return FixedTracker()
    if tracker == "mediapipe":
        check_mediapipe()  # before anything is downloaded for it
        return LandmarkerTracker(fetch_landmarker(models_folder()))
    return OnnxTracker(fetch_graphs(models_folder()), load)
