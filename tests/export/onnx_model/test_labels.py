import numpy as np
import pytest

from lipedge_export.errors import ImportModelError
from lipedge_export.onnx_model.labels import match_outputs, read_labels
from lipedge_export.onnx_model.options import Options


def matched(tmp_path, text, shape, preset=None, likeliest=-1, **options):
    (path := tmp_path / "labels.txt").write_bytes(text.encode())
    scores = np.zeros(shape, np.float32)
    scores[..., likeliest] = 1
    return match_outputs(scores, read_labels(path), path, Options(**options).over(preset))


@pytest.mark.parametrize(
    "text",
    [
        "go\nturn left\npiù",
        "\ufeffgo \r\n turn left\r\npiu\u0300\r\n\r\n \r\n",
        '"go",\n"turn left",\n"più",\n,\n',
        "\ngo\n\nturn left\npiù\n",
        "0 go\n1 turn left\n2 più\n",
        "go,1\nturn left,2\npiù,3\n",
    ],
)
def test_classifier_labels_are_read_however_they_are_saved(tmp_path, text):
    outputs = matched(tmp_path, text, (1, 3))
    assert (outputs.kind, outputs.labels) == ("classifier", ["go", "turn left", "più"])


def test_numbers_that_are_part_of_the_labels_stay(tmp_path):
    assert matched(tmp_path, "floor 1\nfloor 2", (1, 2)).labels == ["floor 1", "floor 2"]
    assert matched(tmp_path, "0\n1", (1, 2)).labels == ["0", "1"]


@pytest.mark.parametrize(
    ("text", "shape", "options", "labels", "axis"),
    [
        ("a\nb\n \n", (1, 75, 4), {"blank": -1}, ["a", "b", "▁", "<blank>"], 2),
        ("<space>\na\nb\n", (75, 1, 4), {"blank": 0}, ["<blank>", "▁", "a", "b"], 2),
        ("_\na\n|\n", (1, 3, 75), {}, ["<blank>", "a", "▁"], 1),
        ("bin\n[PAD]\nblue\n", (75, 3), {}, ["▁bin", "<blank>", "▁blue"], 1),
        ("none\n▁a\ns\n", (75, 3), {"blank": 0}, ["<blank>", "▁a", "s"], 1),
        # An empty first label is the blank, or else Keras's label for an unknown letter.
        *(
            (text, (75, 4), options, ["<blank>", "a", "b", "▁"], 1)
            for text in ("\na\nb\n \n", '""\r\n"a"\r\n"b"\r\n" "\r\n', "0,\n1,a\n2,b\n3, \n")
            for options in ({}, {"blank": 0}, {"preset": "lipnet", "likeliest": 0})
        ),
        *(
            ("\na\nb\n \n", (75, 5), options, ["<unk>", "a", "b", "▁", "<blank>"], 1)
            for options in ({}, {"blank": -1}, {"preset": "lipnet"})
        ),
        ("\na\n \n<blank>\n", (75, 4), {}, ["<unk>", "a", "▁", "<blank>"], 1),
        ("<blank>\na\n \n", (75, 3), {"preset": "lipnet"}, ["<blank>", "a", "▁"], 1),
        # Stray empty lines, and a space that an editor has trimmed.
        ("\n<blank>\na\n\n \n\n", (75, 3), {}, ["<blank>", "a", "▁"], 1),
        ("_\n\na\nb\n", (75, 4), {"blank": 0}, ["<blank>", "▁", "a", "b"], 1),
    ],
)
def test_ctc_labels_get_their_blank_and_spaces(tmp_path, text, shape, options, labels, axis):
    outputs = matched(tmp_path, text, shape, **options)
    assert (outputs.labels, outputs.label_axis) == (labels, axis)
    assert outputs.labels[outputs.blank] == "<blank>"


@pytest.mark.parametrize(
    ("text", "shape", "options", "message"),
    [
        ("a\nb\n", (1, 75, 3), {}, "--blank first or --blank last"),
        ("go\nstop\n", (1, 29, 2), {}, "--kind classifier"),
        ("a\nb\n", (1, 75, 2), {"blank": 0}, "would replace 'a'"),
        ("a\n<blank>\n", (1, 75, 2), {"blank": 0}, "blank at 1, not at 0"),
        ("\na\n \n", (1, 75, 3), {"blank": -1}, "starts with an empty line"),
        ("\na\n \n", (1, 75, 3), {"preset": "lipnet"}, "starts with an empty line"),
        ("\na\nb\n", (1, 75, 4), {"blank": 0}, "starts with an empty line"),
        ("label\ngo\nstop\n", (1, 2), {}, "lists 3 labels.*1×2"),
        ("go,stop\n", (1, 2), {}, "line 1: put one label on each line"),
        ("\n", (1, 2), {}, "no labels"),
        ("go\nstop\n", (1, 2, 7, 7), {}, "--output-name"),
    ],
)
def test_open_question_names_the_option_that_settles_it(tmp_path, text, shape, options, message):
    with pytest.raises(ImportModelError, match=message):
        matched(tmp_path, text, shape, **options)
