"""The beam search that scores with the Transformer decoder and CTC (Watanabe and others, 2017)."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lipedge.core.frame import Floats
from lipedge.engines import Engine, EngineLoader
from lipedge.models.folder import DECODER_FILE, MEMORY_FILE, AutoAvsrManifest, Model
from lipedge.recognisers.auto_avsr.encoder import Work, joined, number, rows_of
from lipedge.recognisers.imported.ctc import Token

Indices = NDArray[np.intp]
_Logs = NDArray[np.float64]
# Takes each hypothesis's newest token and its row in the last step, the likeliest first. Gives the
# log probabilities of the next token, and may leave out the last rows.
Step = Callable[[Indices, Indices], Floats]

BLANK = 0
_CTC_WEIGHT = 0.1
_CANDIDATES = 1.5  # times the beam: the decoder's best tokens, which alone get a CTC score
_LEAST_LOG_PROB = -1e4  # The sums below subtract, so they need finite numbers.


@dataclass(frozen=True, slots=True)
class Hypothesis:
    tokens: tuple[Token, ...]  # without the start and the end
    score: float  # the weighted sum of the decoder's and CTC's log probabilities


def beam_search(step: Step, log_probs: Floats, beam: int, max_tokens: int) -> Work[Hypothesis]:
    """`log_probs` is CTC's frames × tokens. The last token both starts and ends a sentence."""
    frames, end = len(log_probs), log_probs.shape[1] - 1
    ctc = _PrefixScorer(log_probs)
    running, best = [Hypothesis((), 0.0)], Hypothesis((), -np.inf)
    tokens, parents = np.array([end]), np.array([0])
    for remaining in range(min(frames, max_tokens), -1, -1):
        predicted = step(tokens, parents)
        yield
        count = min(int(_CANDIDATES * beam), end - 1) if remaining else 0
        candidates = np.full((len(predicted), count + 1), end)
        candidates[:, :-1] = np.argpartition(-predicted[:, 1:end], count - 1)[:, :count] + 1
        gains = (1 - _CTC_WEIGHT) * np.take_along_axis(predicted, candidates, axis=1)
        gains = gains + _CTC_WEIGHT * ctc.gains(candidates)
        scores = gains + np.array([[each.score] for each in running[: len(predicted)]])

        # A sentence may end only if the end is among the beam's best steps. Otherwise the empty
        # sentence, which has the fewest tokens to pay for, would often win.
        order = np.argsort(-scores, axis=None, kind="stable")[:beam]
        rows, columns = np.unravel_index(order[np.isfinite(scores.flat[order])], scores.shape)
        for row in rows[columns == count]:
            if scores[row, count] > best.score:
                best = Hypothesis(running[row].tokens, float(scores[row, count]))
        # Scores only fall, so a hypothesis that is behind a finished one cannot win.
        going = (columns < count) & (scores[rows, columns] > best.score)
        if not going.any():
            break
        parents, columns = rows[going], columns[going]
        tokens = candidates[parents, columns]
        starts = ctc.extend(parents, tokens)
        probabilities = np.exp(gains[parents, columns])
        added = map(Token, tokens.tolist(), probabilities.tolist(), starts.tolist())
        running = [
            Hypothesis((*running[row].tokens, token), float(scores[row, column]))
            for row, column, token in zip(parents, columns, added, strict=True)
        ]
    return best


class _PrefixScorer:
    """For each hypothesis, the log probability that CTC's output begins with it.

    Column t of its arrays is the log probability that the first t frames spell the hypothesis,
    and end in its last token or in a blank.
    """

    def __init__(self, log_probs: Floats) -> None:
        self._log_probs = np.maximum(log_probs.T, _LEAST_LOG_PROB).astype(np.float64)
        self._in_blank = np.concatenate([[0.0], self._log_probs[BLANK].cumsum()])[None]
        self._in_token = np.full_like(self._in_blank, -np.inf)
        self._last, self._scores = np.array([BLANK]), np.zeros(1)

    def gains(self, candidates: Indices) -> _Logs:
        """How each hypothesis's score changes with each of its candidates. The last is the end."""
        rows = np.arange(len(candidates))
        ready = self._ready(rows[:, None], candidates)
        scores: _Logs = np.logaddexp.reduce(ready + self._log_probs[candidates], axis=-1)
        scores[:, -1] = np.logaddexp(self._in_token[rows, -1], self._in_blank[rows, -1])
        return scores - self._scores[rows, None]

    def extend(self, parents: Indices, tokens: Indices) -> Indices:
        """Add a token to each of these hypotheses, and return its likeliest first frame."""
        ready, own = self._ready(parents, tokens), self._log_probs[tokens]
        self._scores = np.logaddexp.reduce(ready + own, axis=-1)
        self._in_token = _stay(ready, own)
        self._in_blank = _stay(self._in_token[:, :-1], self._log_probs[BLANK][None])
        self._last = tokens
        starts: Indices = (ready + own).argmax(axis=-1)
        return starts

    def _ready(self, rows: Indices, tokens: Indices) -> _Logs:
        """The log probability that a token can begin at each frame. A repeat follows a blank."""
        either = np.logaddexp(self._in_token, self._in_blank)[rows, :-1]
        return np.where((tokens == self._last[rows])[..., None], self._in_blank[rows, :-1], either)


def _stay(entering: _Logs, staying: _Logs) -> _Logs:
    """Solve x[t + 1] = logaddexp(x[t], entering[t]) + staying[t], from x[0] = log 0."""
    total = staying.cumsum(axis=-1)
    inside = total + np.logaddexp.accumulate(entering - (total - staying), axis=-1)
    return np.pad(inside, [(0, 0), (1, 0)], constant_values=-np.inf)


class DecoderEngine:
    """Runs the decoder one token at a time, and keeps its keys and values between steps."""

    def __init__(self, model: Model[AutoAvsrManifest], load: EngineLoader) -> None:
        self._manifest = model.manifest
        with ExitStack() as engines:
            self._memory = engines.enter_context(closing(load(model.folder / MEMORY_FILE)))
            self._step = engines.enter_context(closing(load(model.folder / DECODER_FILE)))
            self._engines = engines.pop_all()

    def start(self, encoded: Floats) -> Step:
        """Begin a search over one clip."""
        block, length = self._manifest.block_frames, len(encoded)
        starts = range(0, length, block)
        blocks = [self._memory.run({"encoded": rows_of(encoded, at, block)}) for at in starts]
        return _CachedSteps(self._step, self._manifest, joined(blocks, length), length)

    def close(self) -> None:
        self._engines.close()


class _CachedSteps:
    """Hypotheses share their earlier tokens, so each token's keys and values are stored once.

    A token has a slot in the cache, and each hypothesis has a mask of its tokens' slots. When the
    beam is reordered, only the masks move.
    """

    def __init__(
        self, engine: Engine, manifest: AutoAvsrManifest, memory: dict[str, Floats], length: int
    ) -> None:
        self._engine, self._beam = engine, manifest.beam
        layers, heads, _, head_width = memory["keys"].shape
        shape = (layers, heads, manifest.cache_slots, head_width)
        self._cache = {name: np.zeros(shape, np.float32) for name in ("keys", "values")}
        self._inputs = {"length": number(length)}
        for name, cache in self._cache.items():
            for layer, frames in enumerate(rows_of(memory[name], 0, manifest.max_frames)):
                self._inputs |= {f"{name}_{layer}": cache[layer], f"memory_{name}_{layer}": frames}
        self._ancestors = np.zeros((1, manifest.cache_slots), np.float32)
        self._position = 0

    def __call__(self, tokens: Indices, parents: Indices) -> Floats:
        ancestors = self._ancestors[parents]
        # If the cache is too full for all of them, the least likely hypotheses are dropped.
        while len(free := np.flatnonzero(~ancestors.any(axis=0))) < len(ancestors):
            ancestors = ancestors[:-1]
        count = len(ancestors)
        outputs = self._engine.run(
            {
                "tokens": np.resize(tokens[:count], self._beam).astype(np.float32),
                "position": number(self._position),
                "ancestors": np.resize(ancestors, (self._beam, ancestors.shape[1])),
                **self._inputs,
            }
        )
        for name, cache in self._cache.items():
            cache[:, :, free[:count]] = outputs[name][:, :, :count]
        ancestors[np.arange(count), free[:count]] = 1
        self._ancestors = ancestors
        self._position += 1
        return outputs["log_probs"][:count]
