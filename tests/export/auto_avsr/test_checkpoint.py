import io
import json
import zipfile
from contextlib import nullcontext
from pathlib import Path

import pytest

# ruff: noqa: E402
torch = pytest.importorskip("torch", reason="the train extra is not installed")

from lipedge.core.errors import LipedgeError
from lipedge.recognisers.imported.ctc import Token, spell
from lipedge_export.auto_avsr.checkpoint import load_network, read_tokens
from lipedge_export.auto_avsr.importer import import_auto_avsr
from tests.auto_avsr import TOKENS, narrow_weights, write_tokens

WEIGHTS = narrow_weights()
HEAD = "ctc.ctc_lo.bias"


def saved(content, **options):
    torch.save(content, file := io.BytesIO(), **options)
    return file.getvalue()


def in_2023_layout(key):
    for new, old in (
        ("frontend.", "encoder.frontend."),
        ("proj_encoder.", "encoder.embed.0."),
        ("decoder.after_norm.", "decoder.output_norm."),
    ):
        key = old + key.removeprefix(new) if key.startswith(new) else key
    return key


@pytest.mark.parametrize(
    "content",
    [
        lambda: saved({in_2023_layout(key): value for key, value in WEIGHTS.items()}),
        lambda: saved(WEIGHTS, _use_new_zipfile_serialization=False),
        lambda: saved({"epoch": 3, "state_dict": {f"model.{k}": v for k, v in WEIGHTS.items()}}),
    ],
    ids=["2023", "old file format", "lightning"],
)
def test_every_layout_gives_the_same_network(content, tmp_path):
    (tmp_path / "model.pth").write_bytes(content())
    loaded = load_network(tmp_path / "model.pth").state_dict()
    assert all(torch.equal(loaded[key], value) for key, value in WEIGHTS.items() if value.ndim)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rel_pos_type": "latest", "relu_type": "swish"}, None),
        ({}, "legacy relative positions .its rel_pos_type is not set"),
        ({"rel_pos_type": "legacy"}, "legacy relative positions"),
        ({"rel_pos_type": "latest", "relu_type": "relu"}, "relu_type"),
    ],
)
def test_settings_that_no_tensor_shows_are_read_from_model_json(settings, cause, tmp_path, caplog):
    path = tmp_path / "model.pth"
    path.write_bytes(saved({in_2023_layout(key): value for key, value in WEIGHTS.items()}))
    load_network(path)
    stored = [80, 41, {"transformer_encoder_attn_layer_type": "rel_mha"} | settings]
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(LipedgeError, match=cause) if cause else nullcontext():
        load_network(path)
    assert caplog.text.count("no model.json beside") == 1


def test_a_space_token_separates_words(tmp_path):
    (tmp_path / "tokens.txt").write_text("A 1\n<space> 2\nB 3\n")
    words = spell([Token(n, 1.0, n) for n in (1, 2, 3)], read_tokens(tmp_path / "tokens.txt"))
    assert [word.text for word in words] == ["A", "B"]


class MakesAFile:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("LRS3_V_WER19.1/model.pth", saved(WEIGHTS))
    return file.getvalue()


def with_a_flipped_bit():
    data = bytearray(saved(WEIGHTS))
    data[data.index(WEIGHTS[HEAD].numpy().tobytes())] ^= 1
    return bytes(data)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "is empty"),
        (lambda: b"<!DOCTYPE html>", "web page"),
        (lambda: b'{"odim": 5049}', "not a PyTorch checkpoint"),
        (zipped, "Unpack it"),
        (lambda: saved(WEIGHTS)[:100_000], "cut short"),
        (lambda: saved(WEIGHTS, _use_new_zipfile_serialization=False)[:-99], "cut short"),
        (with_a_flipped_bit, "damaged"),
        (lambda: saved(WEIGHTS | {"extra": MakesAFile()}), "could run code"),
        (lambda: saved([1, 2]), "no named tensors"),
        (lambda: saved(torch.nn.Linear(2, 2).state_dict()), "lacks the tensor frontend"),
        (lambda: saved({k: v for k, v in WEIGHTS.items() if k != HEAD}), f"lacks the .*{HEAD}"),
        (lambda: saved(WEIGHTS | {HEAD: torch.zeros(3)}), r"is \[3\], not \[14\]"),
        (lambda: saved(WEIGHTS | {HEAD: WEIGHTS[HEAD] / 0}), "not numbers"),
        (lambda: saved(WEIGHTS | {"adapter.weight": torch.zeros(3)}), "no tensor adapter"),
        (lambda: saved(WEIGHTS | {"aux_encoder.x": torch.zeros(3)}), "audio-visual model"),
        (lambda: saved({"frontend.trunk.conv1.weight": torch.zeros(3)}), "audio model"),
    ],
)
def test_wrong_file_is_named_and_leaves_nothing(content, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.pth").write_bytes(content())
    with pytest.raises(LipedgeError, match=cause):
        import_auto_avsr(Path("model.pth"), write_tokens(Path("tokens.txt")), Path("out"), 5)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.pth", "tokens.txt"]


def test_token_list_of_another_model_is_refused(tmp_path):
    (tmp_path / "model.pth").write_bytes(saved(WEIGHTS))
    tokens = write_tokens(tmp_path / "tokens.txt", TOKENS[:-1])
    with pytest.raises(LipedgeError, match=r"lists 11 tokens, and .* needs 12"):
        import_auto_avsr(tmp_path / "model.pth", tokens, tmp_path / "out", 5)


@pytest.mark.parametrize("text", ["0 1\n▁A 2\n", "\ufeff0\t1 \r\n▁A 2\r\n\r\n", "0\n▁A"])
def test_tokens_are_read_however_they_are_saved(text, tmp_path):
    (tmp_path / "tokens.txt").write_bytes(text.encode())
    assert read_tokens(tmp_path / "tokens.txt") == ["<blank>", "0", "▁A", "<eos>"]


def test_tokens_out_of_order_are_refused(tmp_path):
    (tmp_path / "tokens.txt").write_text("A 1\nC 3\nB 2\n")
    with pytest.raises(LipedgeError, match="line 2: token 3 is where token 2 belongs"):
        read_tokens(tmp_path / "tokens.txt")
