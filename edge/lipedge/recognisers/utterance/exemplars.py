"""Refuses words that a model never learnt, by comparing an utterance with its training clips.

A network that only had to tell a few words apart gives an unknown word the label of the nearest
one, often with a high probability. So the lips must also move as they did in that word's training
clips, the exemplars. The network's own features separate unknown words less well than pixels do.

The pixels of a new face or a new camera differ whatever is said. So the comparison counts only if
the resting mouth looks as it did in some exemplar. Otherwise the network's probability must reach
a stricter bound than the model's threshold.
"""

import dataclasses
import io
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from lipedge.core.errors import ModelError
from lipedge.core.frame import Floats
from lipedge.core.sensitivity import sigmoid
from lipedge.files.atomic import sha256

EXEMPLARS_FILE = "exemplars.npz"

_SIZE = (18, 12)
_BLACK = 8.0  # grey levels added before the logarithm, so that noise in the dark stays small
_SHADING = 3.0  # pixels: the blur that finds the light, which is then subtracted
_STEPS = 12  # that every utterance is resampled to
_NOISE = 0.8  # of the smallest change between two crops, which does not count as movement
_PACE_POWER = 0.7  # 1 spaces the steps evenly in movement, and 0 evenly in time
_WARP_COST = 0.05  # for a step that one utterance takes without the other
_LEAST_CLIPS = 4  # of the text, and of other texts, for the comparison to count
_NEIGHBOURS = 2  # the nearest clips of the text that count
_RIVAL_WEIGHT = 0.6  # of the distance to other texts, against that to the text itself
_SLOPE = 3.0  # log odds of confidence for each standard deviation of the score
_TINY = 1e-6


@dataclass(frozen=True, slots=True)
class MouthMovement:
    """An utterance of any length, in arrays of fixed sizes."""

    views: Floats  # 2 × steps × pixels: the mouth's shapes, and the same less their mean
    resting: Floats  # pixels: the mouth before and after the speech; of length 1

    @staticmethod
    def of(crops: Floats) -> "MouthMovement":
        small = np.stack([cv2.resize(crop, _SIZE, interpolation=cv2.INTER_AREA) for crop in crops])
        levels = np.log(np.maximum(small, 0) + _BLACK, dtype=np.float32)
        detail = np.stack([(x - cv2.GaussianBlur(x, (0, 0), _SHADING)).ravel() for x in levels])
        steps = _evenly_in_movement(detail)
        return MouthMovement(np.stack([steps, steps - steps.mean(0)]), unit(detail[0] + detail[-1]))


def _evenly_in_movement(rows: Floats) -> Floats:
    """Resample so that stillness at either end takes no steps."""
    changes = np.linalg.norm(np.diff(rows, axis=0), axis=1)
    noise = _NOISE * changes.min() if len(changes) else 0.0
    travelled = np.append(0, np.cumsum((changes - noise) ** _PACE_POWER + _TINY))
    wanted = (np.arange(_STEPS) + 0.5) / _STEPS * travelled[-1]
    places = np.interp(wanted, travelled, np.arange(len(rows)))
    weights = np.maximum(1 - np.abs(places[:, None] - np.arange(len(rows))), 0)
    return np.asarray(weights @ rows, np.float32)


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + _TINY))


def resting_similarities(known: Floats, others: Floats) -> Floats:
    """Cosines, 2 × others × known: of the mouths, and of how they differ from the mean one.

    The first tells one speaker's mouth from any other. The second is better with several speakers.
    """
    mean = known.mean(axis=0)
    return np.stack([others @ known.T, unit(others - mean) @ unit(known - mean).T])


def _warped_distances(query: Floats, clips: Floats) -> Floats:
    """The mean cosine distance after dynamic time warping: views × clips"""
    costs = np.ascontiguousarray(1 - (clips @ query[:, None].swapaxes(2, 3)).transpose(3, 2, 0, 1))
    totals = np.full((_STEPS + 1, *costs.shape[2:]), np.inf, np.float32)
    totals[0] = 0
    for row in costs:
        totals[1:] = np.minimum(totals[:-1] + 2 * row, totals[1:] + row + _WARP_COST)
        totals[0] = np.inf
        for step in range(1, _STEPS):
            totals[step + 1] = np.minimum(totals[step + 1], totals[step] + row[step] + _WARP_COST)
    return np.asarray(np.maximum(totals[-1] / (2 * _STEPS), _TINY))


def log_odds(probability: float) -> float:
    return float(np.log((probability + _TINY) / (1 - min(probability, 1.0) + _TINY)))


@dataclass(frozen=True, slots=True)
class Exemplars:
    texts: NDArray[np.str_]  # of each clip
    resting: Floats  # clips × pixels
    least_similarity: Floats  # of a familiar resting mouth, by both of `resting_similarities`
    centre: Floats  # views × 1 × pixels
    projection: Floats  # views × pixels × dimensions
    points: Floats  # views × clips × steps × dimensions, each of length 1
    weights: Floats  # of each view in the score
    probability_weight: float  # of the network's log odds, which are added to the score
    least_score: float  # where the comparison counts
    least_probability: float  # where it does not
    threshold: float  # the confidence of an utterance that just reaches its bound

    def score(self, movement: MouthMovement, text: str) -> float | None:
        """How well it matches the text's clips. None if the comparison does not count."""
        nearest = resting_similarities(self.resting, movement.resting[None]).max(axis=(1, 2))
        if (nearest < self.least_similarity).any() or not self.has_enough(text):
            return None
        return float(self.weights @ self.leads(movement, text))

    def confidence(self, score: float | None, probability: float) -> float:
        """That the network's best guess, with this score and probability, is a word it learnt."""
        odds = log_odds(probability)
        if score is None:
            margin = odds - log_odds(self.least_probability)
        else:
            margin = _SLOPE * (score + self.probability_weight * odds - self.least_score)
        return sigmoid(log_odds(self.threshold) + margin)

    def has_enough(self, text: str) -> bool:
        own = np.count_nonzero(self.texts == text)
        return bool(min(own, len(self.texts) - own) >= _LEAST_CLIPS)

    def leads(self, movement: MouthMovement, text: str, without: int | None = None) -> Floats:
        """In each view, how near the text's clips are, and how far the others.

        `without` leaves one clip out, so that an exemplar itself can be scored.
        """
        query = unit((movement.views - self.centre) @ self.projection)
        distances, own = _warped_distances(query, self.points), self.texts == text
        if without is not None:
            distances[:, without] = np.inf
        near = np.sort(distances[:, own])[:, :_NEIGHBOURS].mean(axis=1)
        rivals = np.sort(distances[:, ~own])[:, :_LEAST_CLIPS].mean(axis=1)
        return np.asarray(_RIVAL_WEIGHT * np.log(rivals) - np.log(near), np.float32)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, **dataclasses.asdict(self) | {"points": self.points.astype(np.float16)})  # type: ignore[arg-type]
        return buffer.getvalue()


def read_exemplars(folder: Path, digest: str) -> Exemplars:
    path = folder / EXEMPLARS_FILE
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from error
    if sha256(data) != digest:
        raise ModelError(
            f"{path} is damaged: it does not match its hash in the manifest. Copy the model again."
        )
    with np.load(io.BytesIO(data)) as stored:
        arrays = {name: stored[name][()] for name in stored}
    return Exemplars(**arrays | {"points": arrays["points"].astype(np.float32)})
