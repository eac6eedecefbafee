"""Varied utterances, and examples to refuse, for the recipes that read whole utterances."""

import dataclasses
from contextlib import closing
from typing import Any

import numpy as np
from numpy.random import Generator

from lipedge.core.errors import DatasetError
from lipedge.core.frame import Floats
from lipedge.core.geometry import CropSize
from lipedge.crops.features import FeatureExtractor
from lipedge.crops.segmenter import segment_clip
from lipedge.engines import engine_loader
from lipedge_training.augment import augment_for_strangers
from lipedge_training.corpus import Corpus
from lipedge_training.example import Example

_BACKWARDS_SHARE = 0.06
_STILL_SHARE = 0.02
_LOOSE_SHARE = 0.5  # of the utterances get random ends, as the segmenter gives them in a stream
_LOOSE_SECONDS = (-0.05, 0.2)
_LONGEST_READ = 1.5  # times the longest training utterance; then a stream's loose ends are added
_LOOSE_ENDS = 0.5  # seconds
_PATIENCE = (0.4, 1.0)  # seconds: the least, and the most


def trimmed(corpus: Corpus) -> Corpus:
    """With each example's speech where the runtime would find it."""
    with closing(FeatureExtractor(engine_loader("cpu"))) as extractor:

        def trim(example: Example) -> Example:
            samples = corpus.samples(corpus.as_read(example))
            found = segment_clip([extractor.run(samples, corpus.rate)])
            if found is None:
                return example
            span = found.span_of(samples[0].time, corpus.rate, len(example.crops))
            speech = span.start, span.stop
            return dataclasses.replace(example, speech=speech, movement=found.speech)

        training, validation = ([*map(trim, part)] for part in (corpus.training, corpus.validation))
    return dataclasses.replace(corpus, training=training, validation=validation)


def utterance_fields(corpus: Corpus) -> dict[str, Any]:
    """Those of an utterance model's manifest that a trimmed corpus decides."""
    movements = [example.movement for example in corpus.examples if example.movement]
    if not movements:
        raise DatasetError("the lips move in none of the clips")
    longest = max(example.speech[1] - example.speech[0] for example in corpus.examples)
    pause = np.quantile([movement.pause for movement in movements], 0.9)
    return corpus.manifest_fields() | {
        "words": corpus.texts,
        "max_seconds": round(_LONGEST_READ * longest / corpus.rate + _LOOSE_ENDS, 2),
        # On the low side, so that the speaker who moves least is still noticed.
        "usual_activity": round(float(np.quantile([each.level for each in movements], 0.25)), 4),
        "patience": round(float(np.clip(pause + 0.15, *_PATIENCE)), 2),
    }


def vary(example: Example, size: CropSize, rate: float, rng: Generator) -> tuple[Floats, str]:
    """One variation of an example, and its text, which is empty if it should not be read."""
    places, text = vary_in_time(example, rate, rng)
    return augment_for_strangers(example.crops[places], size, rate, rng).crops, text


def vary_in_time(example: Example, rate: float, rng: Generator) -> tuple[list[int], str]:
    """Which of the example's crops to show, in order, and their text."""
    start, end = example.speech
    if rng.random() < _LOOSE_SHARE:
        lead, tail = rng.uniform(*_LOOSE_SECONDS, 2) * rate
        start, end = start - lead, end + tail
    # Beyond the ends of a clip that is cut tight, its first and last crop are held.
    places = np.arange(round(start), max(round(end), round(start) + 1))
    places = np.clip(places, 0, len(example.crops) - 1)
    draw = rng.random()
    if draw < _BACKWARDS_SHARE:  # Speech that no vocabulary holds, from the same face.
        return places[::-1].tolist(), ""
    if draw < _BACKWARDS_SHARE + _STILL_SHARE:
        return [int(rng.choice(places))] * len(places), ""
    return places.tolist(), example.text
