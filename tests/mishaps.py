"""What befalls a speaker in the field, drawn over real pictures. Benchmarks use it too.

Each mishap takes a clip's pictures, the mouth's region in the first, and the frames it lasts for.
"""

import math

import cv2
import numpy as np

from lipedge.tracking.crop import cut

_EASE = 5  # frames that a hand or a head takes to get there


def progress(index, span):
    """0 outside the span and 1 within it, with a smooth way in and out."""
    part = np.clip(min(index - span.start + _EASE, span.stop - 1 - index + _EASE) / _EASE, 0, 1)
    return float(part * part * (3 - 2 * part))


def skin_of(picture, mouth):
    cheek = mouth.moved(0.35 * mouth.width, -0.45 * mouth.width).scaled(0.15, 0.15)
    return cut(picture, cheek, 8, 8).mean(axis=(0, 1))


def draw_hand(picture, x, y, size, colour, angle):
    """The back of a hand with four rounded fingers, each lit from above. `size` is its breadth."""
    down, across = np.mgrid[: picture.shape[0], : picture.shape[1]].astype(np.float32)
    cos, sin = math.cos(angle), math.sin(angle)
    along = ((across - x) * cos + (down - y) * sin) / size
    athwart = ((down - y) * cos - (across - x) * sin) / size
    finger = (athwart * 4) % 1 - 0.5
    tip = -0.75 + 0.9 * athwart**2 + 0.3 * finger**2
    cover = np.clip(np.minimum(0.5 - np.abs(athwart), along - tip) * size, 0, 1)[..., None]
    creases = np.clip(0.45 - along, 0, 0.4) / 0.4
    shade = 1.05 - 0.9 * athwart**2 - creases * (1.2 * finger**2 + 0.1 * finger)
    return (picture * (1 - cover) + np.clip(shade[..., None] * colour, 0, 255) * cover).astype("u1")


def hand_from(angle):
    def cover(frames, mouth, span):
        colour = skin_of(frames[0], mouth)
        for index, picture in enumerate(frames):
            away = (1 - progress(index, span)) * 2 * mouth.width
            x, y = mouth.x + away * math.cos(angle), mouth.y + away * math.sin(angle)
            drawn = progress(index, span) > 0
            yield draw_hand(picture, x, y, mouth.width, colour, angle) if drawn else picture

    return cover


def patch_of(colour):
    """There at once, and little larger than the lips. With no colour, it has the skin's."""

    def cover(frames, mouth, span):
        paint = colour or skin_of(frames[0], mouth).tolist()
        oval = (mouth.x, mouth.y), (1.1 * mouth.width, 1.1 * mouth.height), 0
        for index, picture in enumerate(frames):
            yield cv2.ellipse(picture.copy(), oval, paint, -1) if index in span else picture

    return cover


def lined(picture, mouth):
    """Fingers held across the mouth, with gaps between them as dark as the line of the lips."""
    skin, width = skin_of(picture, mouth), mouth.width
    oval = (mouth.x, mouth.y), (1.9 * width, 1.1 * width), 0
    picture = cv2.ellipse(picture.copy(), oval, skin.tolist(), -1)
    for down in (-0.3, 0, 0.3):
        ends = [
            (int(mouth.x + side * width), int(mouth.y + down * width)) for side in (-0.75, 0.75)
        ]
        cv2.line(picture, *ends, (0.45 * skin).tolist(), 2)
    return picture


def fingers(frames, mouth, span):
    for index, picture in enumerate(frames):
        yield lined(picture, mouth) if index in span else picture


def bearded(picture, mouth):
    """Dark, wiry hair on the upper lip, the cheeks and the chin."""
    down, across = np.mgrid[: picture.shape[0], : picture.shape[1]].astype(np.float32)
    x, y = (across - mouth.x) / mouth.width, (down - mouth.y) / mouth.width
    hair = ((x / 0.8) ** 2 + ((y - 0.15) / 0.45) ** 2 < 1) & ((x / 0.3) ** 2 + (y / 0.1) ** 2 > 1)
    shade = 1 - cv2.GaussianBlur(np.float32(hair), (0, 0), 1.5) * (0.7 + 0.1 * np.sin(70 * x))
    return (picture * shade[..., None]).astype(np.uint8)


def turned(picture, mouth, degrees):
    """The head as an upright cylinder with a nose and lips on it, turned about its axis."""
    down, across = np.mgrid[: picture.shape[0], : picture.shape[1]].astype(np.float32)
    x, y = (across - mouth.x) / mouth.width, (down - mouth.y) / mouth.width
    depth = np.sqrt(np.clip(1 - (x / 1.1) ** 2, 0, 1))
    depth += 0.35 * np.exp(-((x / 0.17) ** 2) - ((y + 0.5) / np.where(y < -0.5, 0.35, 0.14)) ** 2)
    depth += 0.12 * np.exp(-((x / 0.35) ** 2) - (y / 0.4) ** 2)
    angle = math.radians(degrees)
    lands = mouth.x + mouth.width * (x * math.cos(angle) + depth * math.sin(angle))
    # What would land behind a nearer part of its row is hidden by it.
    lands = np.maximum.accumulate(lands, axis=1)
    seen = np.float32([np.interp(across[0], row, across[0]) for row in lands])
    return cv2.remap(picture, seen, down, cv2.INTER_LINEAR)


def turning(degrees):
    def turn(frames, mouth, span):
        for index, picture in enumerate(frames):
            part = progress(index, span)
            yield turned(picture, mouth, part * degrees) if part else picture

    return turn


def shaking(frames, mouth, span):
    """A rough road: jolts of up to a tenth of the mouth region, with roll and motion blur."""
    rng, size = np.random.default_rng(0), frames[0].shape[1::-1]
    last = np.zeros(3)
    for index, picture in enumerate(frames):
        jolt = rng.uniform(-1, 1, 3) * (0.1 * mouth.width, 0.1 * mouth.width, 1.5) * (index in span)
        exposures = []
        for across, down, roll in np.linspace(jolt, (3 * jolt + last) / 4, 3):
            matrix = cv2.getRotationMatrix2D((mouth.x, mouth.y), roll, 1)
            matrix[:, 2] += across, down
            exposures.append(cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REPLICATE))
        last = jolt
        yield np.mean(exposures, axis=0).astype(np.uint8)


def flickering(frames, mouth, span):
    rng = np.random.default_rng(0)
    for index, picture in enumerate(frames):
        yield cv2.convertScaleAbs(picture, alpha=rng.uniform(0.5, 1.2) if index in span else 1)


def passing_shadows(frames, mouth, span):
    """Soft bands of shade that sweep over the face, as under trees or a beating lamp."""
    down, across = np.mgrid[: frames[0].shape[0], : frames[0].shape[1]]
    for index, picture in enumerate(frames):
        wave = np.sin((down + 0.5 * across) / mouth.width * 2 + 1.3 * index)
        yield (picture * (1 - 0.2 * (index in span) * (1 + wave[..., None]))).astype(np.uint8)


def bands_of_shade(frames, mouth, span, rate=25):
    """Narrower and deeper than `passing_shadows`: from 50 to 100% of the light, at 2 Hz."""
    down, across = np.indices(frames[0].shape[:2], np.float32)
    phase = (down + 0.5 * across)[..., None] / mouth.width * 4
    for index, picture in enumerate(frames):
        light = 0.75 + 0.25 * np.sin(phase + 2 * math.tau * index / rate)
        yield (picture * light).astype(np.uint8) if index in span else picture


def grinning(picture, mouth, left, right):
    """Pulls each corner of the lips out and up, by a share of the mouth region's width."""
    down, across = np.indices(picture.shape[:2], np.float32)
    x, y = (across - mouth.x) / mouth.width, (down - mouth.y) / mouth.width
    for side, pull in ((-1, left), (1, right)):
        near = pull * mouth.width * np.exp(-((x - 0.4 * side) ** 2 + y**2) / 0.06)
        across, down = across - side * near, down + near
    return cv2.remap(picture, across, down, cv2.INTER_LINEAR)


def slipped(picture, seed, degrees=20.0, pixels=12, nearer=1.15):
    """A camera on glasses that has turned, moved by some pixels in 140, and zoomed."""
    rng, (height, width) = np.random.default_rng(seed), picture.shape[:2]
    (turn, zoom), direction = rng.choice((-1, 1), 2), rng.uniform(0, math.tau)
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees * turn, nearer**zoom)
    matrix[:, 2] += pixels / 140 * width * np.array([math.cos(direction), math.sin(direction)])
    return cv2.warpAffine(picture, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def blacked_out(frames, mouth, span):
    return (picture * (index not in span) for index, picture in enumerate(frames))


DROPOUTS = {"black frames": blacked_out, "fingers": fingers}
HIDING = {
    "a hand from the side": hand_from(0.2),
    "a hand from below": hand_from(1.3),
    "fingers": fingers,
    "a patch of skin colour": patch_of(None),
    "a dark patch": patch_of((40, 40, 40)),
    "the head turned away": turning(80),
}
DISTURBING = {
    "a glance to the side": turning(45),
    "shaking": shaking,
    "flicker": flickering,
    "passing shadows": passing_shadows,
    "bands of shade": bands_of_shade,
}
