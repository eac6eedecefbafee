"""Auto-AVSR at full size, with stand-in weights: the authors' numbers, CPU time and memory.

    python -m benchmarks.auto_avsr [--keep DIR]

It needs the `train` extra, 2.5 GB of disk and about three minutes. With --keep, the imported and
exported models stay in DIR, and a later run uses them again.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from lipedge.engines import engine_loader
from lipedge.engines.parity import drift
from lipedge.models.folder import load_model
from lipedge.recognisers.auto_avsr.decoder import DecoderEngine, beam_search
from lipedge.recognisers.auto_avsr.encoder import Conformer, FrontEndEngine, finish
from lipedge.tools.bench.timing import time_in_turns
from lipedge_calibration.recordings import from_table
from lipedge_export.auto_avsr.checkpoint import load_network
from lipedge_export.auto_avsr.importer import import_auto_avsr
from lipedge_export.convert import ExportSettings, export
from lipedge_export.targets import open_subject
from tests.auto_avsr import FACTS, full_weights
from tests.footage import DATA

MOST_ERROR = 1e-3
LEAST_RATIOS = {"fp32": 1.5, "int8": 5.0}
MOST_MEGABYTES = 1000
_ROUNDS = 15
_CPU = engine_loader("cpu")
_READER = """
import sys
from lipedge import LipReader, open_source
from lipedge.tools.bench.board import peak_megabytes
with LipReader(model=sys.argv[1], engine="cpu") as reader, open_source(sys.argv[2]) as source:
    assert reader.read(sys.argv[2]).words and list(reader.stream(source))
assert "torch" not in sys.modules
print(peak_megabytes())
"""


def prepare(folder):
    checkpoint = folder / "stand-in.pth"
    if not checkpoint.exists():
        torch.save(full_weights(), checkpoint)
    if not (folder / "fp32").exists():
        import_auto_avsr(checkpoint, FACTS / "unigram5000_units.txt", folder / "fp32", beam=5)
    if not (folder / "int8").exists():
        clips = from_table(DATA / "grid-many" / "clips.csv")
        few = replace(clips, for_ranges=clips.for_ranges[:6], for_checks=clips.for_checks[:3])
        with open_subject(str(folder / "fp32")) as subject:
            report = export(subject, few, ExportSettings("int8"), folder / "int8")
        print(f"{report.lowered_share:.1%} of the weights are in INT8. {report.verdict}")
    return checkpoint


def matches_reference(model, reference):
    crops = reference["crops/s1-bbaf2n"][20:57].astype(np.float32)
    with (
        closing(FrontEndEngine(model, _CPU)) as front_end,
        closing(Conformer(model, _CPU)) as conformer,
    ):
        features = front_end.clip(crops)
        encoding = finish(conformer.encode(features))
    with closing(DecoderEngine(model, _CPU)) as decoder:
        step, first = decoder.start(encoding.encoded), np.array([0])
        decoded = [step(np.array([token]), first)[0] for token in (5048, 100, 2000, 37, 4500)]
        best = finish(beam_search(decoder.start(encoding.encoded), encoding.log_probs, 5, 255))
    found = {"frontend": features, "encoder": encoding.encoded, "ctc": encoding.log_probs}
    errors = {
        name: float(np.abs(values[:, :32] - reference[name]).max())
        for name, values in (found | {"decoder": np.array(decoded)}).items()
    }
    same = [token.index for token in best.tokens] == reference["beam_tokens"][1:-1].tolist()
    score = reference["beam_scores"][0]
    print("largest errors:", ", ".join(f"{name} {error:.1e}" for name, error in errors.items()))
    print(f"search: {'the same' if same else 'other'} tokens, {best.score:.4f} against {score:.4f}")
    return max(errors.values()) <= MOST_ERROR and (same or best.score > score)


def fast_enough(folder, network, crops):
    """Front end, encoder and CTC on a 3 s clip. The three take turns."""
    with ExitStack() as parts, torch.inference_mode():

        def lipedge(model):
            front_end = parts.enter_context(closing(FrontEndEngine(model, _CPU)))
            conformer = parts.enter_context(closing(Conformer(model, _CPU)))
            return lambda _: finish(conformer.encode(front_end.clip(crops))).encoded

        runs = {name: lipedge(load_model(folder / name)) for name in LEAST_RATIOS}
        runs["torch"] = lambda _: network(torch.from_numpy(crops))[0].numpy()
        outputs = {name: run(0) for name, run in runs.items()}
        timings = time_in_turns(runs, _ROUNDS, time.process_time)
    print(f"eager PyTorch: {timings.latency('torch').median:.3f} s of CPU")
    met = True
    for name, least in LEAST_RATIOS.items():
        speed_up = timings.speed_up(name, over="torch")
        print(
            f"{name}: {timings.latency(name).median:.3f} s, {speed_up}; "
            f"the encoder drifts {drift(outputs['torch'], outputs[name]):.2%}"
        )
        met &= speed_up.median >= least
    return met


def small_enough(folder):
    clip = next((DATA / "grid-many").rglob("*.mp4"))
    command = [sys.executable, "-c", _READER, folder / "int8", clip]
    peak = float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    size = sum(file.stat().st_size for file in (folder / "int8").iterdir()) / 1e6
    print(f"the INT8 folder has {size:.0f} MB, and its reader peaks at {peak:.0f} MB")
    return peak < MOST_MEGABYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR")
    keep = parser.parse_args().keep
    torch.set_num_threads(1)
    reference = np.load(FACTS / "reference.npz")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        network = load_network(prepare(folder))
        met = [
            matches_reference(load_model(folder / "fp32"), reference),
            fast_enough(folder, network, reference["crops/s1-bbaf2n"].astype(np.float32)),
            small_enough(folder),
        ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
