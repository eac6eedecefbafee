import math
from types import SimpleNamespace

import numpy as np
import pytest

from lipedge import Frame
from lipedge.core.geometry import Region
from lipedge.tracking.face import LEFT_EYE_CORNERS, RIGHT_EYE_CORNERS, Face
from lipedge.tracking.face_track import FaceTrack


def landmarks(yaw, pitch=0):
    face, yaw, pitch = np.zeros((468, 3), np.float32), math.radians(yaw), math.radians(pitch)
    face[RIGHT_EYE_CORNERS] = 30 * math.cos(yaw), 0, 30 * math.sin(yaw)
    face[LEFT_EYE_CORNERS] = -face[RIGHT_EYE_CORNERS]
    face[152] = 0, 100 * math.cos(pitch), 100 * math.sin(pitch)  # the chin
    return face


CASES = {
    "a look to the side": ([(5,), (40,)], None),
    "a camera on the pillar": ([(55,), (55,)], None),
    "a head that wavers near the limit": ([(50,), (61,), (52,), (59, 15)], None),
    "side on from the start": ([(70,)], "turned_away"),
    "a head that wavers beyond the limit": ([(66,), (59,)], "turned_away"),
    "a head that comes back": ([(66,), (55,)], None),
    "a lifted chin": ([(0,), (0, -40)], None),
    "a look at the roof": ([(0,), (0, -70)], "turned_away"),
    "a face that is lost as it turns": ([(20,), (55,), None], "turned_away"),
    "a face that is lost early in a fast turn": ([(5,), (32,), None], "turned_away"),
    "a face that is lost at its usual angle": ([(35,), (38,), None], None),
    "a face that is lost head on": ([(10,), None], None),
}


@pytest.mark.parametrize("case", CASES)
def test_head_is_read_up_to_about_sixty_degrees(case):
    poses, obstacle = CASES[case]
    square, picture = Region(0, 0, 200, 200), np.zeros((200, 200, 3), np.uint8)
    track = FaceTrack(1, square, SimpleNamespace(is_covered=lambda patch, time: False))
    for second, pose in enumerate(poses):
        if pose is None:
            track.lose()
        else:
            track.update(Frame(picture, second), Face(landmarks(*pose), square, True))
    assert track.obstacle == obstacle
