"""What the sentence network is trained to do."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from lipedge.crops.window import WINDOW_FRAMES
from lipedge.recognisers.sentence.labels import BLANK, FIRST_WORD
from lipedge_training.encoder import FOCUS
from lipedge_training.sentence.batches import UNTIMED, Labels, Stream, window_starts
from lipedge_training.sentence.network import DELAY, SentenceNetwork

# The CPU's convolutions are compiled anew for each batch size, so sizes are rounded up to this.
_WINDOW_MULTIPLE = 32
_STEPS_PER_WORD = 8  # scales the CTC loss, which is summed, to sit beside the per-step ones
_MARKING_STEPS = 5  # a timed word is marked no earlier than this before its end
_SMOOTHING = 0.1  # The decoder's range of trusted shares allows for this.
_NEVER = -30.0  # a log probability; minus infinity would give NaN gradients


def sentence_loss(
    network: SentenceNetwork, streams: Sequence[Stream], device: torch.device
) -> tuple[Tensor, Tensor]:
    """The loss, and the mean probability that a step is put in the wrong word."""
    crops, starts = window_starts(streams)
    padded = np.resize(starts, -(-len(starts) // _WINDOW_MULTIPLE) * _WINDOW_MULTIPLE)
    features = network.encoder.slide(*(torch.from_numpy(a).to(device) for a in (crops, padded)))
    features = features[: len(starts)]
    lengths = [len(stream.crops) for stream in streams]
    hidden = network.sequence(pad_sequence(list(torch.split(features, lengths)), batch_first=True))
    hidden = torch.cat([row[:length] for row, length in zip(hidden, lengths, strict=True)])

    count = network.ctc.out_features
    targets = [_step_targets(stream, count) for stream in streams]
    steps = torch.cat([_delayed(each, DELAY) for each in targets])
    windows = torch.cat([_delayed(each, WINDOW_FRAMES - 1 - FOCUS) for each in targets])
    # The targets are built of many small tensors, which is quicker on the CPU than on a GPU.
    speech = functional.binary_cross_entropy_with_logits(
        network.speech(hidden).float().cpu().squeeze(1), (~steps[:, BLANK]).float()
    )
    log_probs = network.ctc(hidden).float().cpu().log_softmax(dim=1).split(lengths)
    saying = network.step_word(hidden)
    loss = (
        _ctc_loss(log_probs, streams) * _STEPS_PER_WORD / len(hidden)
        + speech
        + 2 * _word_loss(saying, steps)
        + _word_loss(network.window_word(features), windows)
    )
    return loss, (saying.float().cpu().softmax(dim=1) * ~steps).sum(dim=1).mean()


def _step_targets(stream: Stream, count: int) -> Tensor:
    """crops × labels: each crop's own word, or all of its sentence's if it is not timed."""
    labels = torch.from_numpy(stream.labels)
    targets = labels[:, None] == torch.arange(count)
    for sentence in stream.sentences:
        span = slice(sentence.start, sentence.end)
        targets[span, list(sentence.labels)] |= (labels[span] == UNTIMED)[:, None]
    return targets


def _delayed(targets: Tensor, steps: int) -> Tensor:
    delayed = functional.pad(targets, (0, 0, steps, 0))[: len(targets)]
    delayed[:steps, BLANK] = True
    return delayed


def _word_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy with label smoothing, where any of a step's targets is right."""
    log_probs = logits.float().cpu().log_softmax(dim=1)
    right = log_probs.masked_fill(~targets, _NEVER).logsumexp(dim=1)
    return -((1 - _SMOOTHING) * right + _SMOOTHING * log_probs.mean(dim=1)).mean()


def _ctc_loss(log_probs: Sequence[Tensor], streams: Sequence[Stream]) -> Tensor:
    """CTC within each sentence and blanks outside, so words come while the speech output is on."""
    spans, targets, blanks = [], [], []
    for steps, stream in zip(log_probs, streams, strict=True):
        outside = torch.ones(len(steps), dtype=torch.bool)
        for sentence in stream.sentences:
            span = slice(min(sentence.start + DELAY, len(steps) - 1), sentence.end + DELAY)
            within = steps[span]
            mistimed = _mistimed(stream.labels[sentence.start :], within.shape)
            spans.append(within.masked_fill(mistimed, _NEVER))
            targets.append(torch.tensor(sentence.labels))
            outside[span] = False
        blanks.append(steps[outside, BLANK])
    padded = pad_sequence(spans)
    lengths = torch.tensor([len(span) for span in spans])
    # torch's CTC gradient is right only for rows that sum to one, so the mass that the masks took
    # away is put back before it, and charged after it.
    kept = padded.logsumexp(dim=2) * (torch.arange(len(padded))[:, None] < lengths)
    losses = functional.ctc_loss(
        padded.log_softmax(dim=2),
        torch.cat(targets),
        lengths,
        torch.tensor([len(target) for target in targets]),
        blank=BLANK,
        reduction="sum",
        zero_infinity=True,
    )
    return losses - kept.sum() - torch.cat(blanks).sum()


def _mistimed(labels: Labels, shape: torch.Size) -> Tensor:
    """steps × labels: where a word may not be marked, which for a timed one is all but its end.

    Left free, a causal network marks each word as soon as it can guess it, before it has seen the
    lips that tell `at` from `in`, or whether the word is finished at all.
    """
    labels = labels[: shape[0]]
    mistimed = torch.zeros(shape, dtype=torch.bool)
    mistimed[:, np.unique(labels[labels >= FIRST_WORD])] = True
    edges = np.flatnonzero(np.diff(labels, prepend=BLANK, append=BLANK))
    for start, end in itertools.pairwise(edges):
        if labels[start] >= FIRST_WORD:
            mistimed[max(start, end - _MARKING_STEPS) : end + 1, labels[start]] = False
    return mistimed
