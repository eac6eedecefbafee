import itertools

import numpy as np
import pytest

from lipedge.recognisers.auto_avsr.decoder import beam_search
from lipedge.recognisers.auto_avsr.encoder import finish

END = 3  # after the blank and two tokens


def log_softmax(scores):
    return (scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize("seed", range(8))
def test_wide_beam_finds_the_best_of_all_sentences(seed):
    random = np.random.default_rng(seed)
    ctc, after = (log_softmax(random.normal(0, spread, (4, 4))) for spread in (9, 1))
    by_ctc = {}
    for path in itertools.product(range(END), repeat=len(ctc)):
        sentence = tuple(token for token, _ in itertools.groupby(path) if token)
        score = ctc[range(len(ctc)), path].sum()
        by_ctc[sentence] = np.logaddexp(by_ctc.get(sentence, -np.inf), score)
    joint = {
        s: 0.1 * score + 0.9 * after[[END, *s], [*s, END]].sum() for s, score in by_ctc.items()
    }

    best = finish(beam_search(lambda tokens, _: after[tokens], ctc, beam=64, max_tokens=99))
    assert tuple(token.index for token in best.tokens) == max(joint, key=joint.get)
    assert best.score == pytest.approx(max(joint.values()), abs=1e-4)


def test_tokens_know_their_frames_and_a_repeat_needs_a_blank():
    ctc = log_softmax(200.0 * np.eye(4)[[0, 1, 1, 0, 1, 2, 0]])
    even = log_softmax(np.zeros((4, 4)))
    best = finish(beam_search(lambda tokens, _: even[tokens], ctc, beam=3, max_tokens=99))
    assert [(token.index, token.frame) for token in best.tokens] == [(1, 1), (1, 4), (2, 5)]
