"""The camera's whole picture with its faces, for choosing who may give commands."""

import base64

import cv2

from lipedge.control.commands import CommandError
from lipedge.core.events import PixelBox
from lipedge.core.frame import Frame
from lipedge.core.geometry import Box
from lipedge.outputs.web.hub import Fields
from lipedge.pipeline.tracking_status import TrackingStatus
from lipedge.sources import Outage
from lipedge.tracking.fixed import seat_around

_LONGEST_SIDE = 480  # pixels
_QUALITY = 70


def describe_scene(frame: Frame | Outage | None, sight: TrackingStatus | None) -> Fields | None:
    if not isinstance(frame, Frame) or sight is None:
        return None
    height, width = frame.pixels.shape[:2]
    scale = min(_LONGEST_SIDE / max(width, height), 1.0)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    small = cv2.resize(frame.pixels, size, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])
    placed = sorted((_sides(face.box), face.id, face.in_region) for face in sight.faces if face.box)
    return {
        "picture": base64.b64encode(jpeg.tobytes()).decode(),
        "size": (width, height),
        "faces": [
            {"id": number, "box": box, "in_region": inside} for box, number, inside in placed
        ],
    }


def seat_of(face_id: int, sight: TrackingStatus | None) -> PixelBox:
    for face in sight.faces if sight else ():
        if face.id == face_id and face.box and sight and sight.size:
            return _sides(seat_around(face.box, sight.size))
    raise CommandError("that face has gone. Tap it again.")


def _sides(box: Box) -> PixelBox:
    return box.left, box.top, box.width, box.height
