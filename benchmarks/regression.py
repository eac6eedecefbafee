"""Whether `bench --baseline` fails a slowed graph, and passes repeats of one build.

Every repeat is the baseline of every other, for `grid` and for the demo's phrases. Then each graph
of `grid` is slowed in turn, in a folder with another name. With --disturb, every other run shares
its core with a program that keeps evicting the caches.
"""

import argparse
import itertools
import logging
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.material import keep_to_one_core, speech
from lipedge.engines import engine_loader
from lipedge.models.folder import Model, load_model, write_manifest
from lipedge.tools.bench.baseline import Baseline
from lipedge.tools.bench.results import read_report
from lipedge.tools.bench.timing import time_in_turns
from tests.footage import write_video
from tests.graphs import random_inputs

MUST_FAIL = 3.3  # times as slow
FACTORS = (MUST_FAIL, 1.5)
_DISTURBER = """
import time, numpy
block = numpy.ones(2_000_000)
while True:
    block += 1
    time.sleep(0.0005)
"""
_SIDE = 64  # of the matrices whose products waste the time


def with_waste(source, destination, products):
    """The same outputs, after some matrix products whose result is multiplied by zero."""
    model = onnx.load(source)
    graph, output = model.graph, model.graph.output[0].name
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = ["exact" if name == output else name for name in names]
    for name, values in {"matrix": np.full((_SIDE, _SIDE), 1 / _SIDE), "zero": 0}.items():
        graph.initializer.append(numpy_helper.from_array(np.float32(values), name))
    steps = [
        ("ReduceMax", [graph.input[0].name], "peak"),
        ("Add", ["matrix", "peak"], "waste0"),
        *(("MatMul", [f"waste{n}", "matrix"], f"waste{n + 1}") for n in range(products)),
        ("ReduceMax", [f"waste{products}"], "wasted"),
        ("Mul", ["wasted", "zero"], "nothing"),
        ("Add", ["exact", "nothing"], output),
    ]
    for operator, inputs, name in steps:
        scalar = {"keepdims": 0} if operator == "ReduceMax" else {}
        graph.node.append(helper.make_node(operator, inputs, [name], f"slow.{name}", **scalar))
    onnx.save(model, destination)


def slowdown(source, slowed):
    load, inputs = engine_loader("cpu"), random_inputs(source)
    before, after = load(source), load(slowed)
    works = {"before": lambda _: before.run(inputs), "after": lambda _: after.run(inputs)}
    seconds = time_in_turns(works, 300, time.process_time).seconds
    return min(seconds["after"]) / min(seconds["before"])


def slowed_model(folder, graph, factor):
    """Return how many times as slow its graph really is."""
    grid = load_model("grid")
    shutil.copytree(grid.folder, folder, dirs_exist_ok=True)
    source, products = grid.folder / graph, 50
    for _ in range(3):
        with_waste(source, folder / graph, products)
        reached = slowdown(source, folder / graph)
        products = max(round(products * (factor - 1) / (reached - 1)), 1)
    write_manifest(Model(folder, grid.manifest))
    return reached


@contextmanager
def disturbed():
    with subprocess.Popen([sys.executable, "-c", _DISTURBER]) as process:
        try:
            yield
        finally:
            process.kill()


def report_of(path, *arguments):
    if not path.exists():
        command = [sys.executable, "-m", "lipedge", "bench", "--json", *map(str, arguments)]
        path.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    return read_report(path)


def repeats_pass(name, reports):
    pairs = list(itertools.permutations(reports, 2))
    problems = [Baseline(old).compare(new).problems for old, new in pairs]
    busy = sum(bool(report.runs[0].busy_note) for report in reports)
    print(
        f"{name}: {problems.count([])} of {len(pairs)} pairs of repeats pass; "
        f"the machine was busy in {busy} of the {len(reports)} runs"
    )
    for problem in itertools.chain(*problems):
        print(f"  {problem}")
    return not any(problems)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=6)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the reports, and reuse them")
    parser.add_argument("--disturb", action="store_true")
    arguments = parser.parse_args()
    keep_to_one_core()
    loads = itertools.cycle([nullcontext, disturbed] if arguments.disturb else [nullcontext])

    def measured(*given):
        with next(loads)():
            return report_of(*given)

    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        video, numbers = write_video(folder / "speech.mp4", speech(5)), range(arguments.repeats)
        grid = [measured(folder / f"grid-{n}.json", video, "--model", "grid") for n in numbers]
        met = repeats_pass("grid", grid)
        for graph, factor in itertools.product(load_model("grid").manifest.graph_files, FACTORS):
            model = folder / f"{Path(graph).stem}-{factor}"
            reached = slowed_model(model, graph, factor)
            slow = measured(Path(f"{model}.json"), video, "--model", model)
            found = [Baseline(old).compare(slow).problems for old in grid]
            blamed = sum(any(f": {graph}, " in line for line in lines) for lines in found)
            print(f"{graph} {reached:.1f} times as slow: named against {blamed} of {len(grid)}")
            met &= blamed == len(grid) or factor < MUST_FAIL
        phrases = [measured(folder / f"phrases-{n}.json") for n in numbers]
        met &= repeats_pass("the demo's phrases", phrases)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
