import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipedge.recognisers.sentence.beam import BeamSearch
from lipedge.recognisers.sentence.grammar import WordGrammar
from lipedge.recognisers.sentence.labels import BLANK, word_labels

LABELS = word_labels(["a", "b"])
SEEDS = st.integers(0, 2**32 - 1)


def search(grammar, steps):
    beam = BeamSearch(grammar)
    for step in steps:
        beam.push(list(step))
    return beam


def every_path(steps):
    """CTC by its definition."""
    totals = Counter()
    for path in itertools.product(range(4), repeat=len(steps)):
        labels = tuple(label for label, _ in itertools.groupby(path) if label != BLANK)
        totals[labels] += math.prod(step[label] for step, label in zip(steps, path, strict=True))
    return totals


@given(SEEDS, st.integers(3, 5))
def test_search_finds_the_grammars_likeliest_sentence_and_its_exact_probability(seed, length):
    steps = np.random.default_rng(seed).dirichlet(np.ones(4), length)
    grammar = WordGrammar("a (a | b)\nb [a]", LABELS)
    totals = every_path(steps)
    expected = max((labels for labels in totals if grammar.allows(labels)), key=totals.get)
    found = search(grammar, steps).sentence()
    assert found.labels == expected
    assert math.exp(found.log_probability) == pytest.approx(totals[expected])


def test_repeated_word_needs_a_blank_between():
    a, blank = [0, 0, 1, 0], [1, 0, 0, 0]
    grammar = WordGrammar(None, LABELS)
    assert search(grammar, [a, a]).sentence().labels == (2,)
    assert search(grammar, [a, blank, a]).sentence().labels == (2, 2)


@given(SEEDS)
def test_silence_still_gives_a_whole_sentence_with_a_tiny_probability(seed):
    labels = word_labels(list("abcdefghijklmnop"))
    grammar = WordGrammar(f"({'|'.join(labels)}) " * 6, labels)
    steps = np.random.default_rng(seed).uniform(0, 1e-6, (20, 18))
    steps[:, BLANK] = 1
    found = search(grammar, steps).sentence()
    assert len(found.labels) == 6
    assert found.log_probability < -60


def test_long_unreadable_speech_does_not_underflow():
    found = search(WordGrammar(None, LABELS), [[1e-4, 0.999, 1e-4, 1e-4]] * 500).sentence()
    assert -math.inf < found.log_probability < -1000
