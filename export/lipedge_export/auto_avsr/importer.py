"""An import from start to end: read the checkpoint, write the graphs, and check them."""

from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from lipedge.engines import engine_loader
from lipedge.engines.parity import drift
from lipedge.models.folder import CARD_FILE, AutoAvsrManifest, Model, write_manifest
from lipedge.recognisers.auto_avsr.decoder import DecoderEngine
from lipedge.recognisers.auto_avsr.encoder import Conformer, FrontEndEngine, finish
from lipedge_calibration.survey import Steps, no_progress
from lipedge_export.auto_avsr.card import CREDIT, model_card
from lipedge_export.auto_avsr.checkpoint import load_network, read_tokens
from lipedge_export.auto_avsr.graphs import parts_of
from lipedge_export.auto_avsr.network import CROP_SIDE, AutoAvsr
from lipedge_export.errors import ImportModelError
from lipedge_export.new_folder import new_folder
from lipedge_export.torch_graph import write_graph

_RATE = 25.0
# The Conformer takes a clip in blocks, so that its time follows the clip's length.
_BLOCK_FRAMES = 80
_MAX_FRAMES = 400  # 16 s, in whole blocks
_LEAST_CACHE_SLOTS = 256
_CACHE_SLOTS_PER_HYPOTHESIS = 10
_DOUBT = 0.5  # A word that is less likely than this is marked as doubtful.
_CHECKED_FRAMES = _BLOCK_FRAMES + 3
_MOST_DRIFT = 1e-3


def import_auto_avsr(
    checkpoint: Path, tokens: Path, output: Path, beam: int, steps: Steps = no_progress
) -> Model[AutoAvsrManifest]:
    """Write the model folder `output`, or raise and write nothing."""
    with new_folder(output) as draft, torch.no_grad():
        words = read_tokens(tokens)
        (network,) = map(load_network, steps([checkpoint], "Reading the checkpoint"))
        if len(words) != network.sizes.tokens:
            raise ImportModelError(
                f"{tokens} lists {len(words) - 2} tokens, and {checkpoint} needs "
                f"{network.sizes.tokens - 2}. Use the list that the model was trained with."
            )
        model = Model(draft, _manifest(network, words, beam))
        for part in steps(parts_of(network, model.manifest), "Writing the graphs"):
            inputs = {name: torch.zeros(shape) for name, shape in part.inputs.items()}
            write_graph(part.module(), inputs, part.outputs, draft / part.file)
        for written in steps([model], "Checking them against PyTorch"):
            _check(written, network)
        (draft / CARD_FILE).write_text(model_card(checkpoint.name, network), encoding="utf-8")
        return Model(output, write_manifest(model).manifest)


def _manifest(network: AutoAvsr, tokens: list[str], beam: int) -> AutoAvsrManifest:
    sizes = network.sizes
    return AutoAvsrManifest(
        crop_width=CROP_SIDE,
        crop_height=CROP_SIDE,
        crop_zoom=1.0,
        tracked=True,
        rate=_RATE,
        words=tokens,
        threshold=_DOUBT,
        sha256={},
        credit=CREDIT,
        layers=sizes.encoder_layers,
        block_frames=_BLOCK_FRAMES,
        context_frames=sizes.kernel // 2,
        max_frames=_MAX_FRAMES,
        beam=beam,
        cache_slots=max(_LEAST_CACHE_SLOTS, _CACHE_SLOTS_PER_HYPOTHESIS * beam),
    )


def _check(model: Model[AutoAvsrManifest], network: AutoAvsr) -> None:
    """Run the graphs as the reader does, and compare each part's output with the network's."""
    shape = (_CHECKED_FRAMES, CROP_SIDE, CROP_SIDE)
    crops = np.random.default_rng(0).uniform(64, 192, shape).astype(np.float32)
    tokens = np.array([network.sizes.tokens - 1, 1, 2])
    encoded, log_probs = network(torch.from_numpy(crops))
    next_tokens = network.decoder(torch.from_numpy(tokens), encoded)

    load = engine_loader("cpu")
    with (
        closing(FrontEndEngine(model, load)) as front_end,
        closing(Conformer(model, load)) as conformer,
    ):
        found = finish(conformer.encode(front_end.clip(crops)))
    with closing(DecoderEngine(model, load)) as decoder:
        step = decoder.start(found.encoded)
        found_next = np.concatenate([step(token[None], np.array([0])) for token in tokens])
    for part, right, ours in (
        ("encoder", encoded, found.encoded),
        ("CTC head", log_probs, found.log_probs),
        ("decoder", next_tokens, found_next),
    ):
        if not (error := drift(right.numpy(), ours)) <= _MOST_DRIFT:
            raise ImportModelError(
                f"the {part}'s graph differs from the checkpoint's network by {error:.2%}, "
                "so nothing was written"
            )
