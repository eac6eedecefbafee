"""An import from start to end: work out how the graph is fed, and write its model folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lipedge.core.frame import Floats
from lipedge.models.folder import (
    CARD_FILE,
    NETWORK_FILE,
    Colour,
    Model,
    OnnxManifest,
    write_manifest,
)
from lipedge.tracking.choice import Mouth
from lipedge_calibration.recordings import CalibrationClip
from lipedge_calibration.survey import Steps, no_progress
from lipedge_calibration.threshold import FLOOR
from lipedge_export.errors import ImportModelError
from lipedge_export.new_folder import new_folder
from lipedge_export.onnx_model.graph import SourceGraph
from lipedge_export.onnx_model.labels import Outputs, match_outputs, read_labels
from lipedge_export.onnx_model.layout import find_layout, static_axes, written
from lipedge_export.onnx_model.options import Options
from lipedge_export.onnx_model.threshold import Fit, fit_threshold

_RATE = 25.0
_MAX_SIDE = 512
# For a dynamic time axis: the length of an LRW word, and that of a GRID sentence.
_CLASSIFIER_FRAMES, _CTC_FRAMES = 29, 75


@dataclass(frozen=True, slots=True)
class Imported:
    manifest: OnnxManifest
    summary: list[str]  # sentences that say what was found and what was assumed


def import_onnx(
    path: Path,
    labels: Path,
    output: Path,
    options: Options,
    calibration: Sequence[CalibrationClip] = (),
    mouth: Mouth = "track",
    steps: Steps = no_progress,
) -> Imported:
    """Write the model folder `output`, or raise and write nothing. `mouth` is the clips'."""
    with new_folder(output) as draft:
        graph, network = SourceGraph(path, options.output_name), draft / NETWORK_FILE
        layout, names = find_layout(graph.shape, options.layout), read_labels(labels)
        axes = static_axes(layout, graph.shape, options, _CTC_FRAMES)
        scores = graph.try_on(list(axes.values()), axes["T"], network)
        outputs = match_outputs(scores, names, labels, options)
        if outputs.kind == "classifier":
            axes = static_axes(layout, graph.shape, options, _CLASSIFIER_FRAMES)
            scores = graph.try_on(list(axes.values()), axes["T"], network)
        graph.write(list(axes.values()), axes["T"], scores.shape, outputs.label_axis, network)

        manifest, fit = _manifest(path, graph, axes, outputs, scores, options), None
        if calibration:
            fit = fit_threshold(Model(draft, manifest), calibration, mouth, steps)
            fitted = {"threshold": fit.threshold, "threshold_fitted": True}
            manifest = manifest.model_copy(update=fitted)
        assumed_frames = graph.shape[layout.index("T")] is None and options.frames is None
        summary = _summary(manifest, axes, assumed_frames, graph.black_level, fit)
        card = "\n\n".join([f"# {path.stem}", f"Imported from `{path.name}`.", *summary])
        (draft / CARD_FILE).write_text(card + "\n", encoding="utf-8", errors="replace")
        return Imported(write_manifest(Model(draft, manifest)).manifest, summary)


def _manifest(
    path: Path,
    graph: SourceGraph,
    axes: dict[str, int],
    outputs: Outputs,
    scores: Floats,
    options: Options,
) -> OnnxManifest:
    channels, border = axes.get("C", 1), options.border or 0
    colour: Colour = options.colour or ("grey" if channels == 1 else "rgb")
    if channels == 1 and colour != "grey":
        raise ImportModelError(f"the graph takes one channel, not {colour}. Give --colour grey.")
    if max(axes["W"], axes["H"]) + 2 * border > _MAX_SIDE:
        raise ImportModelError(f"with its --border, the crop is past {_MAX_SIDE} pixels a side")
    mean, std = _scaling(graph, options)
    sums = scores.sum(axis=outputs.label_axis)
    probabilities = scores.min() >= 0 and np.allclose(sums, 1, atol=0.01)
    return OnnxManifest(
        crop_width=axes["W"] + 2 * border,
        crop_height=axes["H"] + 2 * border,
        crop_zoom=options.zoom or 1.0,
        tracked=True,
        rate=options.rate or _RATE,
        words=outputs.labels,
        threshold=FLOOR,
        threshold_fitted=False,
        precision="int8" if graph.quantised else "fp32",
        sha256={},
        credit=f"Imported from {path.name!a}",
        kind=outputs.kind,
        frames=axes["T"],
        layout="".join(axes),
        framing=options.framing or "aligned",
        border=border,
        colour=colour,
        mean=_per_channel(mean, channels, "--mean"),
        std=_per_channel(std, channels, "--std"),
        standardise=options.standardise or "none",
        scores="probabilities" if probabilities else "logits",
        blank=outputs.blank,
    )


def _scaling(graph: SourceGraph, options: Options) -> tuple[Sequence[float], Sequence[float]]:
    """The mean and the deviation. A preset's give way to the graph's type and to --standardise."""
    given = {
        name: values
        for name, values in (("mean", options.mean), ("std", options.std))
        if values and name not in options.from_preset
    }
    standardised = options.standardise not in (None, "none")
    if graph.black_level is not None:
        needed = {"mean": -graph.black_level / 255, "std": 1 / 255}
        agree = all(np.allclose(values, needed[name], rtol=0.01) for name, values in given.items())
        if standardised or not agree:
            raise ImportModelError(
                "the graph takes whole numbers, so it gets the pixels as they are, and must scale "
                "them itself. Leave out --mean, --std and --standardise."
            )
        return [needed["mean"]], [needed["std"]]
    if standardised and given:
        raise ImportModelError(
            "--standardise uses each clip's own mean and deviation. Leave out --mean and --std."
        )
    return ([0.0], [1.0]) if standardised else (options.mean or [0.0], options.std or [1.0])


def _per_channel(values: Sequence[float], channels: int, option: str) -> list[float]:
    if len(values) not in (1, channels):
        raise ImportModelError(
            f"{option} has {len(values)} numbers, and the graph takes {channels} channel(s)"
        )
    return list(values) * (channels // len(values))


def _summary(
    manifest: OnnxManifest,
    axes: dict[str, int],
    assumed_frames: bool,
    black_level: int | None,
    fit: Fit | None,
) -> list[str]:
    count = len(manifest.words)
    mean, std = (",".join(f"{v:g}" for v in values) for values in (manifest.mean, manifest.std))
    if black_level is not None:
        levels = f"whole numbers from {black_level} to {black_level + 255}, which the graph scales"
    elif manifest.standardise == "none":
        levels = f"(value / 255 - {mean}) / {std}"
    else:
        wrapped = ", modulo 256" * (manifest.standardise == "clip-uint8")
        levels = f"(value - the clip's mean{wrapped}) / the clip's standard deviation"
    sentences = [
        f"A classifier of {count} labels."
        if manifest.blank is None
        else f"A CTC model of {count} labels, with the blank at index {manifest.blank}.",
        f"Input: {written(list(axes.values()))} ({manifest.layout}), which is {manifest.frames} "
        f"{manifest.colour} crops of {axes['W']}×{axes['H']} at {manifest.rate:g} a second, as "
        f"{levels}.",
        f"Crop: the `{manifest.framing}` framing at zoom {manifest.crop_zoom:g}, "
        f"{manifest.crop_width}×{manifest.crop_height} pixels with a border of {manifest.border}.",
    ]
    if assumed_frames:
        sentences.append(
            f"The graph's time axis is dynamic, and is now fixed at {manifest.frames} frames. "
            "Give --frames if it was trained on clips of another length."
        )
    if fit is None:
        sentences.append(
            f"It has no fitted threshold: it gives text from a confidence of {FLOOR:g}, and that "
            "text may often be wrong. To fit one, import it with --calibration clips.csv."
        )
    else:
        unsure = fit.clips - fit.right - fit.wrong
        sentences.append(
            f"The threshold is {fit.threshold:g}, fitted on {fit.clips} clips: {fit.right} give "
            f'the right text, {fit.wrong} a wrong one, and {unsure} "not sure".'
        )
    return sentences
