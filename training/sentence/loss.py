"""What the sentence network is trained to do."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from lipedge.edge.sentence.labels import BLANK
from lipedge.edge.window import WINDOW_FRAMES
from lipedge.training.sentence.batches import UNTIMED, Labels, Stream, window_starts
from lipedge.training.sentence.network import DELAY, SentenceNetwork

# The CPU's convolutions are compiled anew for each batch size, so sizes are rounded up to this.
_WINDOW_MULTIPLE = 32
_STEPS_PER_WORD = 8  # scales the CTC loss, which is summed, to sit beside the per-step ones


def sentence_loss(network: SentenceNetwork, streams: Sequence[Stream]) -> Tensor:
    crops, starts = window_starts(streams)
    padded = np.resize(starts, -(-len(starts) // _WINDOW_MULTIPLE) * _WINDOW_MULTIPLE)
    features = network.encoder.slide(torch.from_numpy(crops), torch.from_numpy(padded))
    features = features[: len(starts)]
    lengths = [len(stream.crops) for stream in streams]
    hidden = network.hidden(pad_sequence(list(features.split(lengths)), batch_first=True))
    hidden = torch.cat([row[:length] for row, length in zip(hidden, lengths, strict=True)])

    labels = _delayed(streams, DELAY)
    speech = functional.binary_cross_entropy_with_logits(
        network.speech(hidden).float().squeeze(1), (labels != BLANK).float()
    )
    step_words = _word_loss(network.step_word(hidden), labels)
    window_words = _word_loss(network.window_word(features), _delayed(streams, WINDOW_FRAMES // 2))
    ctc = _ctc_loss(network.ctc(hidden).float().log_softmax(dim=1).split(lengths), streams)
    return ctc * _STEPS_PER_WORD / len(hidden) + speech + 2 * step_words + window_words


def _delayed(streams: Sequence[Stream], steps: int) -> Tensor:
    def delay(labels: Labels) -> Labels:
        return np.pad(labels, (steps, 0), constant_values=BLANK)[: len(labels)]

    return torch.from_numpy(np.concatenate([delay(stream.labels) for stream in streams]))


def _word_loss(logits: Tensor, labels: Tensor) -> Tensor:
    total = functional.cross_entropy(
        logits.float(), labels, ignore_index=UNTIMED, label_smoothing=0.1, reduction="sum"
    )
    return total / len(labels)


def _ctc_loss(log_probs: Sequence[Tensor], streams: Sequence[Stream]) -> Tensor:
    """CTC within each sentence and blanks outside, so words come while the speech output is on."""
    spans, targets, blanks = [], [], []
    for steps, stream in zip(log_probs, streams, strict=True):
        outside = torch.ones(len(steps), dtype=torch.bool)
        for sentence in stream.sentences:
            span = slice(min(sentence.start + DELAY, len(steps) - 1), sentence.end + DELAY)
            spans.append(steps[span])
            targets.append(torch.tensor(sentence.labels))
            outside[span] = False
        blanks.append(steps[outside, BLANK])
    within = functional.ctc_loss(
        pad_sequence(spans),
        torch.cat(targets),
        torch.tensor([len(span) for span in spans]),
        torch.tensor([len(target) for target in targets]),
        blank=BLANK,
        reduction="sum",
        zero_infinity=True,
    )
    return within - torch.cat(blanks).sum()
