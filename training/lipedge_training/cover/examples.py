"""The training examples of the two networks. Lengths are in mouth-region widths."""

import math
from collections.abc import Sequence

import numpy as np

from lipedge.core.frame import Floats, Pixels
from lipedge.tracking.patch import (
    CELL,
    LIPS_BELOW,
    LIPS_COLUMNS,
    LIPS_ROWS,
    local_contrast,
    log_levels,
)
from lipedge_training.cover.faces import Portrait, Speaker
from lipedge_training.cover.painting import (
    Dice,
    covered,
    film,
    paint_cover,
    paint_face,
    sample,
    view,
)

# Shares of the lips that are hidden. Examples between the two are left out.
_VISIBLE, _COVERED = 0.15, 0.5


def cover_example(speakers: Sequence[Speaker], dice: Dice, hidden: bool) -> Floats:
    """A person's lips now, and at an earlier time. With `hidden`, they are covered now."""
    clip, person = _any_clip(speakers, dice), dice.seed()
    now = _tracked_lips(clip, person, dice, hidden)
    kind = dice.between(0, 1)
    # A look that has not changed is seldom a cover, however unusual it is.
    if kind < (0.05 if hidden else 0.15):
        earlier = now
    elif kind > 0.96:  # after a cut in the video
        earlier = _tracked_lips(_any_clip(speakers, dice), dice.seed(), dice, False)
    else:
        earlier = _tracked_lips(clip, person, dice, dice.chance(0.05))
    return _contrast(now, earlier)


def _tracked_lips(clip: Sequence[Portrait], person: int, dice: Dice, hidden: bool) -> Pixels:
    error = 2.5 if dice.chance(0.4 if hidden else 0.25) else 1  # of the tracker
    width = LIPS_COLUMNS * CELL * dice.factor(0.025 * error)
    left, down = dice.spread(0.02 * error), LIPS_BELOW + dice.spread(0.02 * error)
    x, y = view(left, down, width, width * LIPS_ROWS / LIPS_COLUMNS, dice.spread(0.03 * error))
    face = paint_face(clip[dice.index(len(clip))], x, y, Dice(person), dice)
    grey, same = face.grey, Dice(person + 2)
    if same.chance(0.2):
        # Markings that look like a cover, but are in both pictures. They make the network compare.
        paint, mask = paint_cover(x, y, 1, clip[0], same, 0.3)
        grey = grey * (paint.clip(0.3, 2) ** (mask * same.between(0.4, 1)))
    # Hands and cups near visible lips show that only the lips matter.
    while hidden or dice.chance(0.3):
        paint, mask = paint_cover(x, y, face.skin, clip[0], dice, 0.25 if hidden else 0.55)
        share = float((mask * face.lips).sum() / face.lips.sum()) if face.lips.any() else hidden
        if share > _COVERED if hidden else share < _VISIBLE:
            grey = covered(grey, paint, mask, dice)
            break
    return film(grey, face.skin, Dice(person + 1), dice)


def box_example(speakers: Sequence[Speaker], dice: Dice, empty: bool) -> Floats:
    """A user's box around a mouth, framed in any way. With `empty`, it holds something else."""
    clip = _any_clip(speakers, dice)
    face = clip[dice.index(len(clip))]
    width = math.exp(dice.between(math.log(0.6), math.log(2.6)))
    height, angle = width / dice.between(1, 2.2), dice.spread(0.33)
    if not empty:
        x, y = view(dice.spread(0.13 * width), dice.spread(0.2 * height), width, height, angle)
        painting = paint_face(face, x, y, dice, dice)
        return _contrast(film(painting.grey, painting.skin, dice, dice))
    if dice.chance(0.05):  # A picture of one colour has no contrast at all.
        return _contrast(np.zeros((LIPS_ROWS, LIPS_COLUMNS), np.uint8))
    while True:
        left, down = dice.between(-2, 2), dice.between(-2, 1.5)
        if abs(left) > width / 2 + 0.3 or abs(down) > height / 2 + 0.25:
            break
    x, y = view(left, down, width, height, angle)
    beside = dice.chance(0.5)  # another part of the person, or what is behind them
    grey = sample(face, x, y) + 1 if beside else _scenery(x - left, y - down, face, dice)
    return _contrast(film(grey, float(np.median(grey)), dice, dice))


def _scenery(x: Floats, y: Floats, cloth: Portrait, dice: Dice) -> Floats:
    """A plain or textured surface, with straight edges and things in front of it."""
    pattern = dice.texture(x, y * dice.factor(0.7), math.exp(dice.between(-3.5, 0)))
    grey = 100 * np.exp(dice.between(0, 0.8) ** 2 * pattern)
    for _ in range(dice.index(4)):
        if dice.chance(0.5):
            paint, mask = paint_cover(x, y, 100, cloth, dice, 0.5)
            grey = covered(grey, paint, mask, dice)
        else:
            angle = dice.index(4) * math.pi / 2 + dice.spread(0.3)
            beyond = x * math.cos(angle) + y * math.sin(angle) > dice.spread(0.3)
            grey = np.where(beyond, grey * np.float32(dice.factor(0.6)), grey)
    return np.asarray(grey.clip(1), np.float32)


def _any_clip(speakers: Sequence[Speaker], dice: Dice) -> list[Portrait]:
    clips = speakers[dice.index(len(speakers))]
    return clips[dice.index(len(clips))]


def _contrast(*pictures: Pixels) -> Floats:
    return np.stack([local_contrast(log_levels(picture)) for picture in pictures])
