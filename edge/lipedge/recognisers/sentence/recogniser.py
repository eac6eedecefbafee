"""Reads sentences from mouth crops: from a whole clip, or from an unbroken stream."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lipedge.core.events import Reading
from lipedge.core.frame import Floats
from lipedge.crops.light import LightSteadier
from lipedge.crops.resample import Sample
from lipedge.engines import EngineLoader
from lipedge.models.folder import GRAMMAR_FILE, Model, SentenceManifest
from lipedge.recognisers.base import NOTHING, Spoken, distrusted
from lipedge.recognisers.sentence.decoder import SentenceDecoder
from lipedge.recognisers.sentence.endpoint import SPEECH, SentenceEndpointer
from lipedge.recognisers.sentence.grammar import AnyWords, Grammar, read_grammar
from lipedge.recognisers.sentence.labels import word_labels
from lipedge.recognisers.sentence.scorer import Scorer, Scores
from lipedge.recognisers.sentence.stillness import Stillness

_LEAD_STEPS = 4  # A first word can score just before the speech output rises.
_EDGE_STEPS = 6  # Speech this close to a hidden stretch may have gone on within it.
_SHORTEST = 0.3  # seconds; unreadable movement shorter than this is not reported at all
# A stranger's wide lip movements can pass the model's tolerance too. So a poor match is blamed on
# the light only if that many steps changed by this multiple of it.
_STRONG_STEPS, _STRONG_LIGHT = 3, 2.0


def choose_grammar(model: Model, grammar: Path | bool) -> Grammar:
    """A grammar file, or True for the model's own if it has one, or False for none."""
    assert isinstance(model.manifest, SentenceManifest)
    labels = word_labels(model.manifest.words)
    if isinstance(grammar, Path):
        return read_grammar(grammar, labels)
    if grammar and model.manifest.has_grammar:
        return read_grammar(model.folder / GRAMMAR_FILE, labels)
    return AnyWords(labels.values())


class SentenceRecogniser:
    def __init__(self, model: Model, grammar: Grammar, load: EngineLoader) -> None:
        manifest = model.manifest
        assert isinstance(manifest, SentenceManifest)
        self._scorer = Scorer(model, load)
        self._decoder = SentenceDecoder(manifest.words, grammar, manifest.threshold)
        self._endpointer = SentenceEndpointer(manifest.rate)
        self._light_tolerance = manifest.light_tolerance or math.inf
        self._light = LightSteadier(self._light_tolerance)
        self._stillness = Stillness()
        self._delay = manifest.delay
        self._lead: deque[Scores] = deque(maxlen=_LEAD_STEPS)
        self._times: deque[float] = deque()  # of the crops that the model has yet to describe
        self._edge_steps = 0  # left since the face was hidden
        self._start_unseen = False
        self._unsteady_light = False  # during the utterance under way
        self._strong_steps = 0  # likewise

    @property
    def speaking(self) -> bool:
        return self._endpointer.start is not None

    def so_far(self) -> str | None:
        return self._decoder.so_far() if self.speaking else None

    def read(self, runs: Sequence[Sequence[Sample]]) -> Reading:
        """Read a clip that holds one utterance. The face was lost between its runs."""
        self.reset()
        readings = []
        for index, run in enumerate(runs):
            steps = [self._score(sample.crop) for sample in run] + self._flush_scores()
            speech = [scores.speech >= SPEECH for scores in steps[self._delay :]]
            if not any(speech):
                continue
            for scores in steps:
                self._decoder.push(scores)
            start_unseen = index > 0 and any(speech[:_EDGE_STEPS])
            end_unseen = index < len(runs) - 1 and any(speech[-_EDGE_STEPS:])
            readings.append(self._reading(start_unseen, end_unseen))
        self.reset()
        if len(readings) > 1:
            return distrusted(readings[-1])
        return readings[0] if readings else NOTHING

    def push(self, sample: Sample) -> list[Spoken]:
        scores = self._score(sample.crop)
        self._times.append(sample.time)
        if len(self._times) <= self._delay:  # These describe the time before the first crop.
            return []
        return self._step(scores, self._times.popleft())

    def flush(self, *, face_lost: bool = False) -> list[Spoken]:
        """End the stream, and with it any utterance under way."""
        steps = self._flush_scores()
        spoken = []
        for scores, time in zip(steps[len(steps) - len(self._times) :], self._times, strict=True):
            spoken += self._step(scores, time, end_unseen=face_lost)
        spoken += self._finish(end_unseen=face_lost)
        self.reset()
        self._edge_steps = _EDGE_STEPS if face_lost else 0
        return spoken

    def reset(self) -> None:
        self._scorer.reset()
        self._light.reset()
        self._stillness.reset()
        self._unsteady_light, self._strong_steps = False, 0
        self._decoder.reset()
        self._endpointer.reset()
        self._lead.clear()
        self._times.clear()
        self._edge_steps = 0

    def close(self) -> None:
        self._scorer.close()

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
        self._light.reset()
        self._stillness.reset()
        return steps

    def _reading(self, start_unseen: bool, end_unseen: bool) -> Reading:
        reading = self._decoder.reading(
            start_unseen=start_unseen, end_unseen=end_unseen, unsteady_light=self._unsteady_light
        )
        if self._strong_steps >= _STRONG_STEPS and reading.reason != "partly_unseen":
            return replace(reading, reason="unsteady_light")
        return reading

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
        return self._finish(end_unseen=end_unseen)

    def _finish(self, *, end_unseen: bool) -> list[Spoken]:
        endpoint = self._endpointer
        if endpoint.start is None:
            return []
        reading = self._reading(self._start_unseen, end_unseen)
        if endpoint.too_long:
            reading = distrusted(reading, "too_long")
        reported = reading.text is not None or endpoint.spoken >= _SHORTEST
        spoken = [Spoken(reading, endpoint.start, endpoint.end)] if reported else []
        self._unsteady_light, self._strong_steps = False, 0
        self._decoder.reset()
        endpoint.reset()
        return spoken
