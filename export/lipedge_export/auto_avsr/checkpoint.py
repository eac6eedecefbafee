"""Reads a checkpoint in either published layout, and its token list. It runs no code from them."""

import json
import logging
import pickle
import re
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from lipedge.files.text import read_text
from lipedge.recognisers.imported.ctc import SPACE
from lipedge_export.auto_avsr.network import AutoAvsr, Sizes
from lipedge_export.errors import ImportModelError

log = logging.getLogger(__name__)

_WRAPPERS = ("state_dict", "model_state_dict", "model")  # keys under which trainers save weights
_WRAPPER_PREFIX = re.compile(r"^((module|model)\.)+")
_OLD_PREFIXES = {
    "encoder.frontend.": "frontend.",
    "encoder.embed.0.": "proj_encoder.",
    "encoder.norm.": "encoder.after_norm.",
    "decoder.output_norm.": "decoder.after_norm.",
}
_STEM = "frontend.frontend3D.0.weight"
_ZIP, _PICKLE = b"PK\x03\x04", b"\x80"
_MAX_TEXT_BYTES = 10_000_000
_BLANK, _END = "<blank>", "<eos>"


def load_network(path: Path) -> AutoAvsr:
    tensors = _renamed(_read(path), path)
    try:
        sizes = _sizes(tensors)
        with torch.device("meta"):
            network = AutoAvsr(sizes)
    except KeyError as error:
        raise _not_auto_avsr(path, f"it lacks the tensor {error.args[0]}") from error
    except (IndexError, ValueError, ZeroDivisionError) as error:
        raise _not_auto_avsr(path, "its tensors do not have that network's shapes") from error
    _check(tensors, network.state_dict(), path)
    network.load_state_dict(tensors, strict=False, assign=True)
    return network.eval().requires_grad_(False)


def _read(path: Path) -> object:
    _check_container(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # These are about files that then fail to load.
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # A damaged file can fail anywhere inside the unpickler.
        code = re.search(r"GLOBAL (\S+)", str(error))
        if isinstance(error, pickle.UnpicklingError) and code:
            raise ImportModelError(
                f"{path} holds Python objects ({code[1]}) besides weights, and loading those could "
                "run code. Use the published checkpoint, or save only the model's state_dict()."
            ) from error
        raise _damaged(path) from error


def _check_container(path: Path) -> None:
    try:
        with path.open("rb") as file:
            start = file.read(512)
    except OSError as error:
        raise ImportModelError(f"cannot read {path}: {error.strerror}") from error
    if not start:
        raise ImportModelError(f"{path} is empty. Download it again.")
    if start.lstrip().startswith(b"<"):
        raise ImportModelError(
            f"{path} is a web page, not a checkpoint. Download the file with a browser."
        )
    if not start.startswith((_ZIP, _PICKLE)):
        raise ImportModelError(f"{path} is not a PyTorch checkpoint. Name the .pth file.")
    if start.startswith(_ZIP):
        try:
            with zipfile.ZipFile(path) as archive:
                if not any(name.endswith("data.pkl") for name in archive.namelist()):
                    raise ImportModelError(
                        f"{path} is a zip archive, not a checkpoint. "
                        "Unpack it, and name the .pth file in it."
                    )
                if any(name.endswith("constants.pkl") for name in archive.namelist()):
                    raise _not_auto_avsr(path, "it is a TorchScript program")
                # torch.load does not check these sums, so a damaged weight would go unnoticed.
                if archive.testzip() is not None:
                    raise _damaged(path)
        except (zipfile.BadZipFile, EOFError, NotImplementedError) as error:
            raise _damaged(path) from error


def _renamed(loaded: object, path: Path) -> dict[str, Tensor]:
    """The tensors, by their names in the 2025 layout."""
    for key in _WRAPPERS:
        if isinstance(loaded, Mapping) and isinstance(loaded.get(key), Mapping):
            loaded = loaded[key]
    if not isinstance(loaded, Mapping):
        raise _not_auto_avsr(path, "it holds no named tensors")
    tensors = {}
    for key, tensor in loaded.items():
        name = _WRAPPER_PREFIX.sub("", str(key))
        if isinstance(tensor, Tensor) and not name.endswith("num_batches_tracked"):
            old = next((old for old in _OLD_PREFIXES if name.startswith(old)), "")
            tensors[_OLD_PREFIXES.get(old, "") + name.removeprefix(old)] = tensor.float()
    if any(name.startswith(("aux_encoder.", "aux_frontend.")) for name in tensors):
        raise _needs_sound(path, "audio-visual")
    if "frontend.trunk.conv1.weight" in tensors and _STEM not in tensors:
        raise _needs_sound(path, "audio")
    _check_settings(path, expected=any("encoder.frontend." in str(key) for key in loaded))
    return tensors


def _check_settings(checkpoint: Path, *, expected: bool) -> None:
    """The 2023 layout comes with settings that change the arithmetic, but no tensor's shape."""
    files = (checkpoint.with_suffix(".json"), checkpoint.with_name("model.json"))
    if (path := next(filter(Path.is_file, files), None)) is None:
        if expected:
            log.warning(
                "there is no model.json beside %s, so it is taken to use the latest relative "
                "positions. If its download has that file, put it there and import again.",
                checkpoint,
            )
        return
    try:
        stored = json.loads(read_text(path, _MAX_TEXT_BYTES, ImportModelError))
        settings = dict(stored[2] if isinstance(stored, list) else stored)  # after the two sizes
    except (ValueError, TypeError, IndexError, RecursionError) as error:
        raise ImportModelError(f"{path} does not hold the checkpoint's settings") from error
    attention = settings.get("transformer_encoder_attn_layer_type")
    positions = settings.get("rel_pos_type")
    # The authors' code takes a missing `rel_pos_type` for the older kind.
    if attention == "legacy_rel_mha" or positions == "legacy" or (attention and not positions):
        cause = (
            f"the older, legacy relative positions (its rel_pos_type is {positions or 'not set'})"
        )
    elif settings.get("zero_triu"):
        cause = "zero_triu"
    elif settings.get("relu_type", "swish") != "swish":
        cause = "a relu_type other than swish"
    else:
        return
    raise ImportModelError(
        f"{path} says that the network uses {cause}, which lipedge does not run. "
        "Use vsr_trlrs2lrs3vox2avsp_base.pth, from github.com/mpc001/auto_avsr."
    )


def _sizes(tensors: Mapping[str, Tensor]) -> Sizes:
    def count(prefix: str) -> int:
        """How many different numbers follow the prefix in the tensors' names."""
        found = (re.match(rf"{re.escape(prefix)}(\d+)\.", name) for name in tensors)
        return len({match[1] for match in found if match})

    stem, trunk, first = len(tensors[_STEM]), "frontend.trunk.layer", "encoder.encoders.0."
    heads, head_width = tensors[f"{first}self_attn.pos_bias_u"].shape
    return Sizes(
        stem=stem,
        stages=tuple(
            (len(tensors[f"{trunk}{stage}.0.conv1.weight"]), count(f"{trunk}{stage}."))
            for stage in range(1, max(count(trunk), 1) + 1)
        ),
        width=heads * head_width,
        heads=heads,
        kernel=tensors[f"{first}conv_module.depthwise_conv.weight"].shape[2] | 1,
        encoder_layers=count("encoder.encoders."),
        encoder_hidden=len(tensors[f"{first}feed_forward.w_1.weight"]),
        decoder_layers=count("decoder.decoders."),
        decoder_hidden=len(tensors["decoder.decoders.0.feed_forward.w_1.weight"]),
        tokens=len(tensors["ctc.ctc_lo.weight"]),
    )


def _check(tensors: Mapping[str, Tensor], wanted: Mapping[str, Tensor], path: Path) -> None:
    for name, model in wanted.items():
        if name.endswith("num_batches_tracked"):
            continue
        if name not in tensors:
            raise _not_auto_avsr(path, f"it lacks the tensor {name}")
        if (shape := tensors[name].shape) != model.shape:
            raise _not_auto_avsr(path, f"{name} is {list(shape)}, not {list(model.shape)}")
        if not tensors[name].isfinite().all():
            raise ImportModelError(f"{path} is damaged: {name} holds values that are not numbers")
    if unknown := sorted(tensors.keys() - wanted.keys()):
        raise _not_auto_avsr(path, f"that network has no tensor {unknown[0]}")


def _damaged(path: Path) -> ImportModelError:
    return ImportModelError(f"{path} is damaged or cut short. Download it again.")


def _not_auto_avsr(path: Path, cause: str) -> ImportModelError:
    return ImportModelError(f"{path} is not a visual Auto-AVSR checkpoint: {cause}")


def _needs_sound(path: Path, kind: str) -> ImportModelError:
    return ImportModelError(
        f"{path} is Auto-AVSR's {kind} model, which needs sound. "
        "Download the visual one, whose name has `vsr` or `_V_` in it."
    )


def read_tokens(path: Path) -> list[str]:
    """Every output's token: the blank, the file's lines, and the end of a sentence.

    A line is a token and its number, as in `unigram5000_units.txt`, or the token alone.
    """
    text = read_text(path, _MAX_TEXT_BYTES, ImportModelError)
    tokens = [_BLANK]
    for line_number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        if not (match := re.fullmatch(r"(\S+)(?:\s+(\d{1,9}))?", line.strip())):
            raise ImportModelError(
                f"{path}, line {line_number}: not a token and its number. "
                "--tokens takes the authors' unigram5000_units.txt."
            )
        if match[2] and int(match[2]) != len(tokens):
            raise ImportModelError(
                f"{path}, line {line_number}: token {match[2]} is where token {len(tokens)} belongs"
            )
        tokens.append(SPACE if match[1] == "<space>" else match[1])
    return [*tokens, _END]
