"""Feeds a user's graph as its manifest says, and gives log probabilities."""

import numpy as np

from lipedge.core.frame import Floats
from lipedge.engines import EngineLoader
from lipedge.models.folder import NETWORK_FILE, Model, OnnxManifest

INPUT, OUTPUT = "clip", "scores"
_LEAST_PROBABILITY = 1e-30
_LEAST_DEVIATION = 1.0  # grey levels, so that a blank clip is not divided by 0


class Network:
    def __init__(self, model: Model[OnnxManifest], load: EngineLoader) -> None:
        self._manifest = model.manifest
        self._engine = load(model.folder / NETWORK_FILE)

    def log_probs(self, crops: Floats) -> Floats:
        """`manifest.frames` crops → steps × labels. A classifier has one step."""
        scores = self._engine.run({INPUT: graph_input(crops, self._manifest)})[OUTPUT]
        if self._manifest.kind == "classifier":
            scores = scores.mean(axis=0, keepdims=True)
        if self._manifest.scores == "probabilities":
            scores = np.log(np.maximum(scores, _LEAST_PROBABILITY))
        log_probs: Floats = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
        return log_probs

    def close(self) -> None:
        self._engine.close()


def graph_input(crops: Floats, manifest: OnnxManifest) -> Floats:
    """`crops` is frames × height × width, grey or BGR."""
    border = manifest.border
    pixels = crops[:, border : crops.shape[1] - border, border : crops.shape[2] - border]
    if manifest.colour == "grey":
        pixels = pixels[..., None]
    elif manifest.colour == "rgb":
        pixels = pixels[..., ::-1]
    if manifest.standardise == "none":
        mean, std = (np.array(values, np.float32) for values in (manifest.mean, manifest.std))
        pixels = np.asarray((pixels / 255 - mean) / std, np.float32)
    else:
        pixels = _standardised(pixels, wrap=manifest.standardise == "clip-uint8")
    # A graph with three channels of grey has three means, and gets three copies.
    clip = np.broadcast_to(pixels, (1, *pixels.shape[:3], len(manifest.mean)))
    # Axes that the layout lacks have a length of 1, and are summed away.
    return np.ascontiguousarray(np.einsum(f"NTHWC->{manifest.layout}", clip), np.float32)


def _standardised(pixels: Floats, *, wrap: bool) -> Floats:
    """The Keras LipNet tutorial subtracts in bytes, so its models have learnt wrapped values."""
    if wrap:
        pixels = pixels.round()
    mean, deviation = pixels.mean(dtype=np.float64), float(pixels.std(dtype=np.float64))
    centred = (pixels - int(mean)) % 256 if wrap else pixels - float(mean)
    return np.asarray(centred / max(deviation, _LEAST_DEVIATION), np.float32)
