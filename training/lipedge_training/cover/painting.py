"""Paints an invented person over a real face, a cover over the lips, and a camera's faults.

The few real faces only lend their skin. The shape and tone of the lips, the teeth, the hair and the
outline are drawn at random, so that a network cannot tell its examples by who is in them.

Lengths are in mouth-region widths. Pictures are painted at twice the size of the result.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from lipedge.core.frame import Floats, Pixels
from lipedge.tracking.patch import LIPS_COLUMNS, LIPS_ROWS
from lipedge_training.cover.faces import DETAIL, SIDE, Portrait

_SIZE = 2 * LIPS_COLUMNS, 2 * LIPS_ROWS
_PLACES = np.indices(_SIZE[::-1], np.float32) + np.float32(0.5)
_DOWN: Floats = _PLACES[0] / _SIZE[1] - 0.5
_ACROSS: Floats = _PLACES[1] / _SIZE[0] - 0.5


class Dice:
    """Random choices. Two with one seed make the same choices."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def seed(self) -> int:
        return int(self._rng.integers(2**62))

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self._rng.random()

    def spread(self, sigma: float) -> float:
        return sigma * self._rng.standard_normal()

    def factor(self, sigma: float) -> float:
        return math.exp(self.spread(sigma))

    def chance(self, share: float) -> bool:
        return self._rng.random() < share

    def index(self, count: int) -> int:
        return int(self._rng.integers(count))

    def normal(self, *shape: int) -> Floats:
        return self._rng.standard_normal(shape, np.float32)

    def field(self, cells: int) -> Floats:
        """Smooth noise over the picture."""
        noise = cv2.resize(self.normal(cells, cells), _SIZE, interpolation=cv2.INTER_CUBIC)
        return np.asarray(noise, np.float32)

    def texture(self, x: Floats, y: Floats, grain: float) -> Floats:
        """Smooth noise that is fixed to the places x and y."""
        noise = self.normal(32, 32)
        mapped = cv2.remap(noise, x / grain, y / grain, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        return np.asarray(mapped, np.float32)


def view(x: float, y: float, width: float, height: float, angle: float) -> tuple[Floats, Floats]:
    """The place of each pixel, in a picture of the region with this centre, size and angle."""
    across, down = _turned(_ACROSS * width, _DOWN * height, -angle)
    return across + x, down + y


@dataclass(frozen=True, slots=True)
class Painting:
    grey: Floats
    lips: Floats  # 1 on the lips and between them, and 0 elsewhere
    skin: float  # its usual grey level


def paint_face(face: Portrait, x: Floats, y: Floats, person: Dice, moment: Dice) -> Painting:
    """`x` and `y` count from the mouth region's centre.

    `person` decides all that stays the same for one person, and `moment` decides the expression.
    """
    zoom = person.factor(0.09)
    x = x / (zoom * person.factor(0.12)) + person.spread(0.03) + 0.02 * person.texture(x, y, 0.4)
    y = y / (zoom * person.factor(0.08))
    y -= face.lips_below + person.spread(0.03)
    y -= person.between(-0.06, 0.15) * np.clip((y + 0.35) / 0.3, 0, 1)  # the upper lip's length
    yaw = person.between(-1.05, 1.05) if person.chance(0.3) else person.spread(0.15)
    x, behind = _turned_head(x, y, yaw + moment.spread(0.12), person)
    half_width = face.half_width

    near = np.exp(-np.square(y / 0.25))
    stretch = person.factor(0.12) * moment.factor(0.16)  # a wide smile, or rounded lips
    x = x * (1 + (1 / stretch - 1) * near * np.exp(-np.square(x / 0.6)))
    along = np.clip(x / half_width, -1.2, 1.2)
    smile = person.spread(0.03) + moment.spread(0.035) + 0.01
    y = y + near * (smile * along * along + moment.spread(0.03) * along)

    opening = moment.between(0.03, 0.4) if face.gap < 0.06 and moment.chance(0.5) else 0.0
    arch = np.clip(1 - along * along, 0, 1)
    drop = opening * arch ** moment.between(0.35, 1)
    upper = moment.between(0.05, 0.35)
    top, bottom = -upper * drop, (1 - upper) * drop
    jaw = (0.7 * opening - bottom) * np.clip((y - bottom) * 4, 0, 1)
    shut = y - np.clip(y, top, bottom) * np.exp(-np.square(y.clip(max=0) / 0.3)) - jaw
    thickness = math.exp(person.between(-0.6, 0.9))
    pressed = not opening and face.gap < 0.03 and moment.chance(0.2)
    thickness = max(thickness * (moment.between(0.3, 0.8) if pressed else 1), 0.35)
    shut = shut * (1 + (1 / thickness - 1) * np.sqrt(arch) * np.exp(-np.square(shut / 0.22)))

    grey = sample(face, x, shut)
    skin = float(np.median(face.grey[SIDE // 2 - 20 : SIDE // 2, SIDE // 2 - 25 : SIDE // 2 + 25]))
    lips = (along * along + np.square(shut / (0.085 + face.gap / 2)) < 1).astype(np.float32)
    grey = _lips(grey, x, shut, lips, face.gap, person)
    grey = _skin_and_hair(grey, x, shut, lips, person)
    if moment.chance(0.3):  # the folds of a smile
        fold = np.abs(x) - moment.between(0.36, 0.55) + moment.between(0.5, 2) * y.clip(-1, 0) ** 2
        depth = moment.between(0.1, 0.4) * (1 + moment.spread(1) * along / 2) * np.exp(-8 * y * y)
        grey = grey * (1 - depth * np.exp(-np.square(fold / moment.between(0.02, 0.05))))
    teeth = skin * math.exp(person.between(-0.3, 1.2))  # far brighter than dark skin
    if opening:
        inside = _open_mouth(along, y - top, bottom - y, skin, teeth, moment)
        grey += (inside - grey) * np.clip(np.minimum(y - top, bottom - y) * DETAIL, 0, 1)
    grey = _outline(grey, x, y - 0.6 * opening * (4 * y).clip(0, 1), behind, skin, person)
    return Painting(grey, lips * ~behind, skin)


def _turned_head(x: Floats, y: Floats, yaw: float, dice: Dice) -> tuple[Floats, np.ndarray]:
    """Each pixel's x on a face whose depth is a parabola, and whether it is beyond the profile."""
    yaw, curve = min(max(yaw, -1.1), 1.1), dice.between(0.45, 0.8)
    x = x + math.sin(yaw) * (0.04 * dice.texture(0 * y, y, 0.12) + 0.3 * y.clip(0) ** 2)
    square = math.cos(yaw) ** 2 - 4 * curve * math.sin(yaw) * x
    return 2 * x / (math.cos(yaw) + np.sqrt(square.clip(0))), square < 0


def sample(face: Portrait, x: Floats, y: Floats) -> Floats:
    """The real picture at these places, which count from between its lips."""
    columns, rows = (each * DETAIL + (SIDE - 1) / 2 for each in (x, y))
    grey = cv2.remap(face.grey, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return grey.astype(np.float32)


def _lips(grey: Floats, x: Floats, y: Floats, lips: Floats, gap: float, dice: Dice) -> Floats:
    mask = _soft(lips, dice.between(0.6, 1.5))
    flesh = mask * np.clip((np.abs(y) - gap / 2) * 40, 0, 1)
    if dice.chance(0.5):  # lips of nearly the skin's tone
        grey = grey + flesh * dice.between(0.3, 1) * (_soft(grey, 7) - grey)
    both = dice.between(-0.6, 0.4) if dice.chance(0.5) else 0
    tone = np.where(y < 0, dice.between(-0.25, 0.15), dice.between(-0.15, 0.4))
    grey = grey * np.exp(flesh * (both + tone), dtype=np.float32)
    if dice.chance(0.35):  # a darker border
        grey = grey * (1 - dice.between(0.3, 1.6) * mask * (1 - mask))
    if dice.chance(0.35):  # gloss
        shine = np.exp(-np.square((y - gap / 2 - 0.04) / 0.02) - np.square(x / 0.15))
        grey = grey * (1 + dice.between(0.2, 0.9) * shine * (1 + 0.4 * dice.texture(x, y, 0.05)))
    if dice.chance(0.4):  # the shadow under a full lower lip
        under = np.square((y - gap / 2 - 0.12 + x * x) / 0.035) + np.square(x / 0.2)
        grey = grey * (1 - dice.between(0.1, 0.55) * np.exp(-under))
    return grey


def _open_mouth(
    along: Floats, under_top: Floats, over_bottom: Floats, skin: float, teeth: float, dice: Dice
) -> Floats:
    inside = np.full_like(along, skin * dice.between(0.1, 0.55))
    if dice.chance(0.4):  # the tongue
        tongue = over_bottom < dice.between(0.05, 0.22)
        inside = np.where(tongue, np.float32(skin * dice.between(0.5, 1.2)), inside)
    lit = teeth * (1 - 0.7 * along**4).clip(0.2, 1)
    lit *= 1 - dice.between(0, 0.3) * np.cos(along * dice.between(8, 16)) ** 8
    shown = (under_top < dice.between(-0.04, 0.14)) | (over_bottom < dice.between(-0.1, 0.08))
    shown &= np.minimum(under_top, over_bottom) > dice.between(0, 0.02)
    return np.where(shown, lit, inside)


def _skin_and_hair(grey: Floats, x: Floats, y: Floats, lips: Floats, dice: Dice) -> Floats:
    marks = dice.between(0, 0.16) * dice.texture(x, y, dice.between(0.1, 0.35))
    grey = grey * np.exp(marks + dice.between(0, 0.05) * dice.texture(x, y, 0.04))
    if dice.chance(0.35):  # a moustache, a beard, or both
        width = dice.between(0.3, 0.9)
        low = dice.between(-0.03, 0.1) if dice.chance(0.3) else 1
        high = dice.between(0.1, 0.3) if dice.chance(0.15) else dice.between(-0.3, -0.16)
        hair = (np.abs(x) < width) & (y > high + 0.8 * x * x) & (y < low + x * x)
        bare = lips * (y > -0.02) if dice.chance(0.3) else lips
        patchy = np.clip(1 + dice.between(0, 0.6) * dice.texture(x, y, 0.25), 0, 1)
        mask = _soft(hair * (1 - bare) * patchy, dice.between(0.7, 3))
        strands = dice.texture(x, y / dice.between(1, 3), dice.between(0.02, 0.06))
        tone = dice.between(0.15, 0.8) if dice.chance(0.8) else dice.between(1, 1.9)
        grey *= 1 + mask * (tone * (1 + dice.between(0, 0.35) * strands) - 1)
    return grey


def _outline(
    grey: Floats, x: Floats, y: Floats, behind: np.ndarray, skin: float, dice: Dice
) -> Floats:
    """Hair, a scarf, a collar or a wall around a narrow or turned face."""
    across = np.abs(x - dice.spread(0.13)) / dice.between(0.58, 0.95)
    down = (y + 0.4).clip(0) / dice.between(0.72, 1.05)
    power = dice.between(1.8, 3)
    beside = (across**power + down**power > 1) & dice.chance(0.65)
    outside = _soft(behind | beside, dice.between(0.6, 2.5))
    pattern = np.tanh(3 * dice.texture(x, y, dice.between(0.2, 0.9)))
    around = skin * np.exp(dice.between(-2.2, 1.2) + dice.between(0, 1) ** 2 * pattern)
    return np.asarray(grey + outside * (around - grey), np.float32)


def paint_cover(
    x: Floats, y: Floats, skin: float, cloth: Portrait, dice: Dice, reach: float
) -> tuple[Floats, Floats]:
    """The paint and the mask of a hand or a thing, within about `reach` of where x and y are 0."""
    angle = dice.spread(0.35) if dice.chance(0.4) else dice.between(0, math.pi)
    angle += math.pi * dice.chance(0.5)
    along, across = _turned(x - dice.spread(reach), y - dice.spread(reach * 0.7), angle)
    tone = skin * dice.factor(0.15 if dice.chance(0.5) else 0.4)
    kind = dice.between(0, 1)
    if kind < 0.55:
        paint, mask = _fingers(along, across, dice)
    else:
        power = 2 if dice.chance(0.7) else 6
        size = dice.between(0.45, 1)
        radius = np.abs(along / size / dice.between(0.7, 1.2)) ** power
        radius += np.abs(across / size / dice.between(0.45, 0.8)) ** power
        mask = _soft(radius < 1, dice.between(0.5, 2))
        paint = 1 - dice.between(-0.1, 0.4) * np.minimum(radius, 1)
        if kind < 0.7:
            paint = paint * _pleats(along, across, dice)
        elif kind < 0.8:
            paint = sample(cloth, along + dice.between(-1.3, 1.3), across - 1.9) + 1
            paint /= paint.mean()
        if dice.chance(0.35):
            tone = dice.between(10, 240)
    grain = dice.between(0, 0.09) * dice.texture(along, across, dice.between(0.04, 0.35))
    paint = tone * paint * (1 + grain)
    if dice.chance(0.2):  # It moves fast.
        blur = dice.between(1.5, 4)
        paint, mask = _soft(paint, blur), _soft(mask, blur)
    return paint, mask


def _fingers(along: Floats, across: Floats, dice: Dice) -> tuple[Floats, Floats]:
    breadth, count = dice.between(0.14, 0.36), int(dice.between(1.5, 6))
    across = across + dice.spread(0.2) * along * along + 0.03 * dice.texture(along, across, 0.4)
    place = across / breadth * (1 + dice.spread(0.15) * along).clip(0.5, 2) + count / 2
    finger = np.floor(place)
    side = 2 * (place - finger) - 1  # from -1 to 1 across each finger
    ends = dice.between(-1, -0.2) + dice.between(0.05, 0.2) * dice.normal(8)
    from_tip = along - ends[finger.astype(int) % 8] - 0.5 * breadth * side * side
    apart = np.clip((dice.between(0, 1.6) - along) * 4, 0, 1)  # 0 on the back of the hand
    mask = (place > 0) & (place < count) & (from_tip > 0)
    if dice.chance(0.2):
        mask &= np.abs(side) * apart < dice.between(0.75, 0.95)
    groove = np.abs(side) ** dice.between(1.5, 8) * dice.between(0.1, 0.8)
    paint = 1 - apart * (groove + dice.spread(0.1) * side)
    paint *= 1 - dice.between(0, 0.2) * np.cos(from_tip * dice.between(5, 9)) ** 20  # joints
    paint *= 1 + dice.between(-0.1, 0.3) * ((from_tip < 0.17) & (np.abs(side) < 0.6))  # nails
    return paint, _soft(mask, 0.7)


def _pleats(along: Floats, across: Floats, dice: Dice) -> Floats:
    pitch = dice.between(0.12, 0.45)
    offset = np.abs((across + dice.spread(0.15) * along * along) % pitch - pitch / 2)
    line = np.exp(-np.square(offset / dice.between(0.012, 0.05)))
    return np.asarray(1 - dice.between(0.15, 0.75) * line, np.float32)


def covered(grey: Floats, paint: Floats, mask: Floats, dice: Dice) -> Floats:
    shadow = 1 - max(dice.between(-0.3, 0.6), 0) * _soft(mask, dice.between(1, 5))
    return grey * shadow * (1 - mask) + paint * mask


def film(grey: Floats, skin: float, camera: Dice, moment: Dice) -> Pixels:
    """Light, shade, blur and noise. The result is LIPS_ROWS × LIPS_COLUMNS."""
    light = np.exp(camera.between(0, 0.25) * camera.field(3))
    light *= np.exp(moment.between(0, 0.08) * moment.field(3))
    if moment.chance(0.25):  # bands of shade
        phase, _ = _turned(_ACROSS, _DOWN, moment.between(0, math.tau))
        wave = np.sin(phase * math.tau / moment.between(0.4, 3) + moment.between(0, math.tau))
        if moment.chance(0.3):
            wave = np.tanh(wave * moment.between(2, 10))
        light *= 1 - moment.between(0.1, 0.3) * (1 + wave)
    levels = (grey * light / skin).clip(0.01) ** camera.factor(0.3)
    if camera.chance(0.15):  # washed out
        levels = levels * camera.between(35, 100) + camera.between(30, 130)
    else:
        levels *= math.exp(camera.between(2.7, 4.3) if camera.chance(0.4) else 5) * 1.1
    blur = camera.between(0.4, 2.6) if camera.chance(0.5) else 0.4
    blur += moment.between(0, 1.5) * moment.chance(0.15)
    levels = _soft((levels * moment.factor(0.15)).clip(0, 255), blur)
    small = cv2.resize(levels, (LIPS_COLUMNS, LIPS_ROWS), interpolation=cv2.INTER_AREA)
    noise = camera.between(0, 1) ** 2 * min(3.5, 0.08 * float(small.mean()))
    small = small + noise * moment.normal(LIPS_ROWS, LIPS_COLUMNS)
    return np.asarray(small.clip(0, 255).round(), np.uint8)


def _turned(x: Floats, y: Floats, angle: float) -> tuple[Floats, Floats]:
    """The same places, along axes at this angle."""
    cos, sin = math.cos(angle), math.sin(angle)
    return x * cos + y * sin, y * cos - x * sin


def _soft(mask: np.ndarray, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma), np.float32)
