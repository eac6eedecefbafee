"""A textured wall stands in for the face, so that its true position is known exactly."""

import math

import cv2
import numpy as np
import pytest

from lipedge import Frame
from lipedge.tracking.face import LEFT_EYE_CORNERS, RIGHT_EYE_CORNERS, mouth_region
from lipedge.tracking.patch import FacePatch
from lipedge.tracking.stabiliser import MouthStabiliser

NOISE = cv2.GaussianBlur(np.random.default_rng(0).random((200, 600), np.float32), (0, 0), 4)
WALL = np.dstack([cv2.normalize(NOISE, None, 30, 200, cv2.NORM_MINMAX)] * 3)
FACE = np.full((468, 3), (100, 100, 0), np.float32)
FACE[LEFT_EYE_CORNERS], FACE[RIGHT_EYE_CORNERS] = (76, 70, 0), (124, 70, 0)
AT_REST = mouth_region(FACE)


def correct(steady, frame, mouth):
    return steady.correct(frame.time, mouth, FacePatch(frame, mouth))


def follow(shifts, *, rate=25, jitter=0.0, light=lambda index: 1.0):
    """Return how far off the mouth was on each frame, and the frames that asked for landmarks."""
    rng, asked = np.random.default_rng(1), []

    def landmarks(frame):
        asked.append(round(frame.time * rate))
        return FACE + np.float32([shifts[asked[-1]] + rng.normal(0, jitter), 0, 0])

    steady, errors = MouthStabiliser(), []
    for index, shift in enumerate(shifts):
        picture = cv2.warpAffine(WALL, np.float32([[1, 0, shift], [0, 1, 0]]), (600, 200))
        frame = Frame((picture * light(index)).astype(np.uint8), index / rate)
        found = steady.follow(frame)
        mouth = found[0] if found else correct(steady, frame, mouth_region(landmarks(frame)))
        errors.append(mouth.x - AT_REST.x - shift)
    return np.array(errors), asked


def test_jitter_is_calmed_and_landmarks_mostly_rest():
    errors, asked = follow(np.zeros(200), jitter=0.3)
    assert np.diff(errors).std() < 0.05
    assert np.diff(asked) == pytest.approx([50, 50, 50], abs=1)


@pytest.mark.parametrize("rate", [15, 60])
@pytest.mark.parametrize("pixels_a_second", [2, 10, 50, 120])
def test_moving_head_is_not_trailed(rate, pixels_a_second):
    errors, _ = follow(np.arange(3 * rate) * pixels_a_second / rate, rate=rate)
    assert np.abs(errors).max() < 0.01 * AT_REST.width


def test_jump_is_followed_at_once():
    errors, asked = follow([0, 0, 30])
    assert (errors[-1], asked) == (0, [0, 2])


def test_flicker_is_not_taken_for_movement():
    errors, _ = follow(np.zeros(40), light=lambda index: 1 + 0.15 * (index % 2))
    assert np.abs(errors).max() < 0.05


@pytest.mark.parametrize("wavelength", [1.5, 3])
def test_bands_of_shade_are_not_taken_for_movement(wavelength):
    phase = 2 * math.pi * np.arange(600)[:, None] / (wavelength * AT_REST.width)
    errors, asked = follow(np.zeros(40), light=lambda i: 0.75 + 0.25 * np.sin(phase + i / 2))
    assert np.abs(errors).max() < 0.005 * AT_REST.width
    assert asked == [0]


def test_real_turn_and_approach_are_followed_at_once():
    turn = cv2.getRotationMatrix2D((100, 100), -20, 1.3)
    turned = np.column_stack([cv2.transform(FACE[None, :, :2].copy(), turn)[0], FACE[:, 2]])
    steady = MouthStabiliser()
    correct(steady, Frame(WALL.astype(np.uint8), 0), AT_REST)
    frame = Frame(cv2.warpAffine(WALL, turn, (600, 200)).astype(np.uint8), 0.04)
    assert steady.follow(frame) is None
    region = correct(steady, frame, mouth_region(turned))
    assert (region.angle, region.width) == pytest.approx((math.radians(20), 1.3 * AT_REST.width))
