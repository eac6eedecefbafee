"""Reads sentences from mouth crops: from a whole clip, or from an unbroken stream."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lipedge.core.frame import Floats
from lipedge.crops.light import LightSteadier
from lipedge.crops.resample import Sample
from lipedge.engines import EngineLoader
from lipedge.models.folder import GRAMMAR_FILE, Model, SentenceManifest
from lipedge.recognisers.base import NOTHING, Recognition, Spoken
from lipedge.recognisers.sentence.decoder import SentenceDecoder, SentenceGrammar
from lipedge.recognisers.sentence.endpoint import SPEECH, SentenceEndpointer
from lipedge.recognisers.sentence.grammar import WordGrammar, read_grammar
from lipedge.recognisers.sentence.labels import word_labels
from lipedge.recognisers.sentence.scorer import Scorer, Scores, SentenceEngines
from lipedge.recognisers.sentence.stillness import Stillness

_LEAD_STEPS = 4  # A first word can score just before the speech output rises.
_EDGE_STEPS = 6  # Speech this close to a hidden stretch may have gone on within it.
_SHORTEST = 0.3  # seconds; unreadable movement shorter than this is not reported at all
# A stranger's wide lip movements can pass the model's tolerance too. So a poor match is blamed on
# the light only if that many steps changed by this multiple of it.
_STRONG_STEPS, _STRONG_LIGHT = 3, 2.0


def choose_grammar(model: Model, grammar: Path | bool) -> WordGrammar:
    """A grammar file, or True for the model's own if it has one, or False for none."""
    assert isinstance(model.manifest, SentenceManifest)
    labels = word_labels(model.manifest.words)
    if isinstance(grammar, Path):
        return read_grammar(grammar, labels)
    if grammar and model.manifest.has_grammar:
        return read_grammar(model.folder / GRAMMAR_FILE, labels)
    return WordGrammar(None, labels)


class SentenceRecogniser:
    def __init__(self, model: Model, grammar: SentenceGrammar, load: EngineLoader) -> None:
        self._network, self._grammar = SentenceEngines(model, load), grammar

    def listen(self, *, start_unseen: bool = False) -> "SentenceListener":
        return SentenceListener(self._network, self._grammar, start_unseen)

    def read(self, runs: Sequence[Sequence[Sample]]) -> Spoken:
        found = (
            self.listen().read(run, start_unseen=index > 0, end_unseen=index < len(runs) - 1)
            for index, run in enumerate(runs)
        )
        *earlier, last = [each for each in found if each] or [NOTHING]
        return Spoken((last.refused() if earlier else last,))

    def close(self) -> None:
        self._network.close()


class SentenceListener:
    def __init__(
        self, network: SentenceEngines, grammar: SentenceGrammar, start_unseen: bool
    ) -> None:
        manifest = network.manifest
        self._scorer = Scorer(network)
        self._decoder = SentenceDecoder(manifest.words, grammar, manifest.threshold)
        self._endpointer = SentenceEndpointer(manifest.rate)
        self._light_tolerance = manifest.light_tolerance or math.inf
        self._light = LightSteadier(self._light_tolerance)
        self._stillness = Stillness()
        self._delay = manifest.delay
        self._lead: deque[Scores] = deque(maxlen=_LEAD_STEPS)
        self._times: deque[float] = deque()  # of the crops that the model has yet to describe
        self._edge_steps = _EDGE_STEPS if start_unseen else 0  # left since the face was hidden
        self._start_unseen = False
        self._unsteady_light = False  # during the utterance under way
        self._strong_steps = 0  # likewise

    @property
    def speaking(self) -> bool:
        return self._endpointer.start is not None

    def so_far(self) -> str | None:
        return self._decoder.so_far() if self.speaking else None

    def read(
        self, run: Sequence[Sample], *, start_unseen: bool, end_unseen: bool
    ) -> Recognition | None:
        """Take a whole run as one utterance. None if it holds no speech."""
        steps = [self._score(sample.crop) for sample in run] + self._flush_scores()
        speech = [scores.speech >= SPEECH for scores in steps[self._delay :]]
        if not any(speech):
            return None
        for scores in steps:
            self._decoder.push(scores)
        return self._recognition(
            start_unseen and any(speech[:_EDGE_STEPS]), end_unseen and any(speech[-_EDGE_STEPS:])
        )

    def push(self, sample: Sample) -> list[Spoken]:
        scores = self._score(sample.crop)
        self._times.append(sample.time)
        if len(self._times) <= self._delay:  # These describe the time before the first crop.
            return []
        return self._step(scores, self._times.popleft())

    def finish(self, *, end_unseen: bool = False) -> list[Spoken]:
        steps = self._flush_scores()
        spoken = []
        for scores, time in zip(steps[len(steps) - len(self._times) :], self._times, strict=True):
            spoken += self._step(scores, time, end_unseen=end_unseen)
        return spoken + self._end_utterance(end_unseen=end_unseen)

    def _score(self, crop: Floats) -> Scores:
        crop = self._light.push(crop)
        scores = self._scorer.push(crop, still=self._stillness.push(crop))
        self._unsteady_light |= self._light.unsteady and scores.speech >= SPEECH
        if self._unsteady_light and self._light.change > _STRONG_LIGHT * self._light_tolerance:
            self._strong_steps += 1
        return scores

    def _flush_scores(self) -> list[Scores]:
        steps = self._scorer.flush()
        self._unsteady_light |= self._light.unsteady and any(s.speech >= SPEECH for s in steps)
        return steps

    def _recognition(self, start_unseen: bool, end_unseen: bool) -> Recognition:
        found = self._decoder.recognition(
            start_unseen=start_unseen, end_unseen=end_unseen, unsteady_light=self._unsteady_light
        )
        if self._strong_steps >= _STRONG_STEPS and found.doubt != "partly_unseen":
            return replace(found, doubt="unsteady_light")
        return found

    def _step(self, scores: Scores, time: float, *, end_unseen: bool = False) -> list[Spoken]:
        self._lead.append(scores)
        if not self.speaking:
            self._start_unseen = self._edge_steps > 0
        self._edge_steps = max(self._edge_steps - 1, 0)
        if not self.speaking and scores.speech < SPEECH:
            return []
        while self._lead:
            self._decoder.push(self._lead.popleft())
        if not self._endpointer.push(scores.speech, time, self._decoder.completeness()):
            return []
        return self._end_utterance(end_unseen=end_unseen)

    def _end_utterance(self, *, end_unseen: bool) -> list[Spoken]:
        endpoint = self._endpointer
        if endpoint.start is None:
            return []
        found = self._recognition(self._start_unseen, end_unseen)
        if endpoint.too_long:
            found = found.refused("too_long")
        reported = endpoint.spoken >= _SHORTEST or found.reading().text is not None
        spoken = [Spoken((found,), endpoint.start, endpoint.end)] if reported else []
        self._unsteady_light, self._strong_steps = False, 0
        self._decoder.reset()
        endpoint.reset()
        return spoken
