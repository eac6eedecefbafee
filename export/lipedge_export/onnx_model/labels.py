"""Reads a label file, and matches it to a graph's output."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lipedge.core.frame import Floats
from lipedge.files.text import read_text
from lipedge.models.folder import Kind
from lipedge.recognisers.imported.ctc import SPACE
from lipedge_export.errors import ImportModelError
from lipedge_export.onnx_model.layout import written
from lipedge_export.onnx_model.options import Options

_MAX_BYTES = 10_000_000
_BLANK, _UNKNOWN = "<blank>", "<unk>"
_BLANK_NAMES = (_BLANK, "<blk>", "<b>", "[blank]", "<pad>", "[pad]", "<eps>", "ε")
_BLANK_SIGNS = ("_", "-")  # only as the first or the last label
_SPACE_NAMES = (" ", "<space>", "[space]", "<sp>", "|")
_NUMBERED = (
    re.compile(r"(?P<number>\d{1,9})([\s,;:]+(?P<label>.*))?"),
    re.compile(r"((?P<label>.*?)[\s,;:]+)?(?P<number>\d{1,9})"),
)


@dataclass(frozen=True, slots=True)
class Outputs:
    kind: Kind
    label_axis: int  # of the graph's output
    labels: list[str]  # one for each score, with CTC's blank
    blank: int | None


def read_labels(path: Path) -> list[str]:
    """One label to a line, in the order of the scores. A line of only spaces is the space.

    An empty line is an empty label, which only `match_outputs` can tell from a stray line.
    """
    text = unicodedata.normalize("NFC", read_text(path, _MAX_BYTES, ImportModelError))
    labels = [_cell(line) for line in text.rstrip("\r\n\t").splitlines()]
    labels = _without_numbers(labels)
    for number, label in enumerate(labels, 1):
        if re.search(r"[\x00-\x1f]|\S[,;]\S", label):
            raise ImportModelError(f"{path}, line {number}: put one label on each line")
    if not any(map(str.strip, labels)):
        raise ImportModelError(f"{path} lists no labels")
    return labels


def match_outputs(scores: Floats, labels: list[str], path: Path, options: Options) -> Outputs:
    """`scores` is the graph's output for any clip, and `path` is where the labels came from."""
    shape = scores.shape
    axes = [axis for axis, length in enumerate(shape) if length > 1]
    if len(axes) not in (1, 2):
        raise ImportModelError(
            f"the output is {written(shape)}, not a score for each label, or for each step and "
            "label. If the graph has another output, give --output-name."
        )
    if options.kind == "ctc" and len(axes) == 1:
        raise ImportModelError(f"the output is {written(shape)}, and CTC needs steps and labels")
    if options.kind == "classifier" or len(axes) == 1:
        if options.blank is not None:
            raise ImportModelError("this graph is a classifier, and only CTC has a --blank")
        classes = [label for label in labels if label.strip(" ,;")]
        return Outputs("classifier", _label_axis(shape, [len(classes)], path), classes, None)

    labels = _without_stray_lines(labels, shape)
    axis = _label_axis(shape, [len(labels), len(labels) + 1], path)
    listed, blank = shape[axis] == len(labels), options.blank
    named = _named_blank(labels) if listed else None
    if named is not None and (blank is None or "blank" in options.from_preset):
        # An empty first line may be a slip. Against a preset, the graph has to bear it out.
        usual = np.moveaxis(scores, axis, 0).reshape(shape[axis], -1).mean(axis=1)
        if blank is None or labels[named] or usual[named] > usual[blank]:
            blank = named
    elif blank is None and not listed and not labels[0] and any(map(_is_space, labels)):
        blank = -1  # Keras starts a vocabulary with an empty label, and puts the blank after it.
    if blank is None:
        raise ImportModelError(
            f"the output is {written(shape)}, and {path} does not show which score is CTC's blank. "
            "Give --blank first or --blank last."
            + " For a classifier that scores each frame, give --kind classifier."
            * listed
        )
    if blank >= shape[axis]:
        raise ImportModelError(f"--blank {blank} is past the graph's {shape[axis]} scores")
    blank %= shape[axis]
    if not labels[0] and ((blank != 0 and named == 0) or (blank == 0 and not listed)):
        raise ImportModelError(
            f"{path} starts with an empty line, which does not fit a blank at {blank} among "
            f"{shape[axis]} scores. If that line is the blank, give --blank first, and list one "
            "label for each score. If it is no label, delete it."
        )
    if named not in (None, blank):
        raise ImportModelError(f"{path} has its blank at {named}, not at {blank}. Check --blank.")
    if listed and labels[blank].isalnum() and len(labels[blank]) == 1:
        raise ImportModelError(
            f"{path} has as many labels as the graph has scores, so the blank would replace "
            f"{labels[blank]!r}. List every label but the blank, or write it as {_BLANK}."
        )
    others = [label or _UNKNOWN for i, label in enumerate(labels) if not listed or i != blank]
    spaced = _with_spaces(others)
    return Outputs("ctc", axis, [*spaced[:blank], _BLANK, *spaced[blank:]], blank)


def _cell(line: str) -> str:
    """Without the spaces, quotes and empty cells that an editor or a spreadsheet adds."""
    label = line.strip()
    label = label.rstrip(",;") or label
    if len(label) > 1 and label[0] == label[-1] and label[0] in "\"'":
        label = line = label[1:-1]
    return label.strip() or " " * (" " in line)


def _without_numbers(labels: list[str]) -> list[str]:
    """Some files have each label's index before or after it."""
    filled = [label for label in labels if label]
    for pattern in _NUMBERED:
        matches = [match for label in filled if (match := pattern.fullmatch(label))]
        numbers = [int(match["number"]) for match in matches]
        in_order = [list(range(first, first + len(filled))) for first in (0, 1)]
        if len(filled) > 1 and numbers in in_order:
            # A number alone has lost a space, unless it is the first.
            found = [_cell(match["label"] or " " * (n > 0)) for n, match in enumerate(matches)]
            if len(set(found)) == len(filled) > found.count("") + found.count(" "):
                return (
                    found  # The labels differ without their numbers, unlike "floor 1", "floor 2".
                )
    return labels


def _without_stray_lines(labels: list[str], shape: Sequence[int]) -> list[str]:
    """An empty label counts where the scores have room for it, if it is the first or the space.

    An editor that trims lines leaves an empty one where the space was.
    """
    filled = [label for label in labels if label]
    first, rest = [""] * (not labels[0]), filled
    inner = labels[labels.index(filled[0]) :]
    letters = sum(len(label) == 1 for label in filled) > len(filled) / 2
    if inner.count("") == 1 and letters and not any(map(_is_space, filled)):
        rest = [label or " " for label in inner]
    for kept in (first + rest, first + filled, rest):
        if len(kept) in shape or len(kept) + 1 in shape:
            return kept
    return filled


def _is_space(label: str) -> bool:
    return label.lower() in _SPACE_NAMES


def _label_axis(shape: Sequence[int], counts: Sequence[int], path: Path) -> int:
    """If both axes fit, the labels are the last, as they are in nearly every graph."""
    for axis in reversed(range(len(shape))):
        if shape[axis] > 1 and shape[axis] in counts:
            return axis
    raise ImportModelError(
        f"{path} lists {counts[0]} labels, which does not fit the graph's output of "
        f"{written(shape)}. List one label for each score, in order, with no heading."
        + " Write the space as <space>."
        * (len(counts) > 1)
    )


def _named_blank(labels: Sequence[str]) -> int | None:
    named = [index for index, label in enumerate(labels) if label.lower() in _BLANK_NAMES]
    signs = [index for index in (0, len(labels) - 1) if labels[index] in _BLANK_SIGNS]
    found = named or [0] * (not labels[0]) or signs
    return found[0] if len(found) == 1 else None


def _with_spaces(labels: Sequence[str]) -> list[str]:
    """Mark where words begin. Labels that are whole words each begin one."""
    marked = [SPACE if _is_space(label) else label for label in labels]
    spoken = [label for label in marked if not label.startswith("<")]
    if any(SPACE in label for label in spoken) or all(len(label) == 1 for label in spoken):
        return marked
    return [label if label.startswith("<") else SPACE + label for label in marked]
