"""Writes the graphs that taught phrases are read with: fixed filters, and nothing learnt.

After a change, run `python -m lipedge_export.phrase_features` and commit the graphs.

Every blur, resize and derivative is separable, so each is two small matrix products. The outputs
add the picture's halves together: speech is symmetric, and side light and noise are not.
"""

from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from numpy.typing import NDArray

from lipedge.crops.features import (
    BLOCK_STEPS,
    CROP,
    DELAY,
    FLOW_GRID,
    FLOW_SIZE,
    MOTION_GRAPH,
    MOTION_STEPS,
    SHAPE_BINS,
    SHAPE_GRAPH,
    SHAPE_GRID,
    SHAPE_SIZE,
    WORKING_SIZE,
)
from lipedge.crops.window import WINDOW_FRAMES
from lipedge.tracking.tflite_to_onnx import IR_VERSION, OPSET

Matrix = NDArray[np.float64]

_MOTION = """
motion (float[1, {frames}, {height}, {width}] window,
        float[1, {working}] picture, float[1, {field}] field)
    => (float[{steps}, {flow}] flow, float[{steps}, 1] activity,
        float[{steps}, {working}] pictures, float[{steps}, {field}] fields)
{{
    # For each step, the picture one crop later. The last run gave the first step's own picture.
    rows = Reshape(window, window_rows)
    blended = MatMul(blend_next, rows)
    crops = Reshape(blended, crop_pictures)
    narrow = MatMul(crops, shrink_across)
    small = MatMul(shrink_down, narrow)

    # Dividing by the contrast nearby takes out the light, even where it is uneven.
    level_rows = MatMul(small, wide_across)
    level = MatMul(wide_down, level_rows)
    detail = Sub(small, level)
    energy = Mul(detail, detail)
    nearby_rows = MatMul(energy, wide_across)
    nearby = MatMul(wide_down, nearby_rows)
    overall = ReduceMean<axes = [1, 2]>(nearby)
    overall_share = Mul(overall, share)
    least = Add(overall_share, tiny)
    variance = Add(nearby, least)
    contrast = Sqrt(variance)
    even = Div(detail, contrast)

    # Lucas-Kanade flow out of each step. The last run gave the flow into the first.
    # Each cell solves [xx xy; xy yy] (u, v) = -(xt, yt).
    smooth_rows = MatMul(even, smooth_across)
    pictures = MatMul(smooth_down, smooth_rows)
    smooth = Concat<axis = 0>(picture, pictures)
    before = Gather(smooth, first_steps)
    both = Add(before, pictures)
    dt = Sub(pictures, before)
    dx = MatMul(both, half_slope_across)
    dy = MatMul(half_slope_down, both)
    left = Concat<axis = 0>(dx, dx, dy, dx, dy)
    right = Concat<axis = 0>(dx, dy, dy, dt, dt)
    products = Mul(left, right)
    sum_rows = MatMul(products, flow_cells_across)
    sums = MatMul(flow_cells_down, sum_rows)
    damped = Add(sums, damping)
    xx, xy, yy, xt, yt = Split<axis = 0>(damped)
    xx_yy = Mul(xx, yy)
    xy_xy = Mul(xy, xy)
    determinant = Sub(xx_yy, xy_xy)
    xy_yt = Mul(xy, yt)
    yy_xt = Mul(yy, xt)
    u_scaled = Sub(xy_yt, yy_xt)
    u = Div(u_scaled, determinant)
    xy_xt = Mul(xy, xt)
    xx_yt = Mul(xx, yt)
    v_scaled = Sub(xy_xt, xx_yt)
    v = Div(v_scaled, determinant)
    outward = Concat<axis = 1>(u, v)
    fields = Reshape(outward, one_row_a_step)
    flows = Concat<axis = 0>(field, fields)

    # A shift of the whole picture is the head's or the camera's doing.
    shaken = MatMul(mean_of_two, flows)
    flow = MatMul(shaken, unshifted_and_folded)

    # Speech carries on from one flow to the next. Noise does not, so the product leaves it out.
    speeches = MatMul(flows, speech_like)
    earlier = Gather(speeches, first_steps)
    later = Gather(speeches, last_steps)
    agreement = Mul(earlier, later)
    agreed = ReduceSum(agreement, second_axis)
    positive = Relu(agreed)
    activity = Sqrt(positive)
}}
"""

_SHAPE = """
shape (float[1, {frames}, {height}, {width}] window) => (float[{steps}, {shape}] shape)
{{
    rows = Reshape(window, window_rows)
    blended = MatMul(blend, rows)
    pictures = Reshape(blended, crop_pictures)
    narrow = MatMul(pictures, shrink_across)
    small = MatMul(shrink_down, narrow)

    # Histograms of edge directions, on a logarithmic scale that turns light into an offset.
    brightness = ReduceMean<axes = [1, 2]>(small)
    shadow = Mul(brightness, shadow_share)
    lift = Add(shadow, one)
    lifted = Add(small, lift)
    logarithm = Log(lifted)
    soft_rows = MatMul(logarithm, soft_across)
    soft = MatMul(soft_down, soft_rows)
    ex = MatMul(soft, slope_across)
    ey = MatMul(slope_down, soft)
    edges = Concat<axis = 1>(ex, ey)
    edge_rows = Reshape(edges, two_rows_a_step)
    edge_squares = Mul(edge_rows, edge_rows)
    edge_energy = MatMul(add_two, edge_squares)
    some_energy = Add(edge_energy, tiniest)
    strength = Sqrt(some_energy)
    direction = Div(edge_rows, strength)
    cosines = MatMul(directions, direction)
    facing = Relu(cosines)
    facing2 = Mul(facing, facing)
    facing4 = Mul(facing2, facing2)
    facing8 = Mul(facing4, facing4)
    votes = Mul(facing8, strength)
    vote_pictures = Reshape(votes, pictures_a_step)
    count_rows = MatMul(shape_cells_down, vote_pictures)
    counts = MatMul(count_rows, shape_cells_across)
    strength_picture = Reshape(strength, pictures_a_step)
    total_rows = MatMul(strength_picture, shape_blocks_across)
    totals = MatMul(shape_blocks_down, total_rows)
    mean_total = ReduceMean<axes = [2, 3]>(totals)
    least_total = Mul(mean_total, share)
    divisor = Add(totals, least_total)
    shares = Div(counts, divisor)
    roots = Sqrt(shares)
    root_rows = Reshape(roots, one_row_a_step)
    left_half = Gather<axis = 1>(root_rows, left_bins)
    right_half = Gather<axis = 1>(root_rows, mirrored_bins)
    folded = Add(left_half, right_half)
    shape = Mul(folded, shape_focus)
}}
"""


def build() -> dict[Path, onnx.ModelProto]:
    return {
        MOTION_GRAPH: _model(_MOTION, MOTION_STEPS, WINDOW_FRAMES),
        SHAPE_GRAPH: _model(_SHAPE, BLOCK_STEPS, BLOCK_STEPS + WINDOW_FRAMES - 1),
    }


def _model(graph: str, steps: int, frames: int) -> onnx.ModelProto:
    model = onnx.parser.parse_model(
        f'<ir_version: {IR_VERSION}, opset_import: ["" : {OPSET}]>'
        + graph.format(
            frames=frames,
            steps=steps,
            height=CROP.height,
            width=CROP.width,
            working="{}, {}".format(*WORKING_SIZE),
            field=2 * FLOW_SIZE,
            flow=FLOW_SIZE,
            shape=SHAPE_SIZE,
        )
    )
    # Subnormal numbers, as at a Gaussian's far ends, slow a matrix product many times over.
    constants = {
        name: np.where(np.abs(values) < 1e-10, 0, values).astype(np.float32)
        for name, values in _filters(steps, frames).items()
    } | {name: np.array(sizes, np.int64) for name, sizes in _indices(steps, frames).items()}
    used = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(values, name)
        for name, values in constants.items()
        if name in used
    )
    onnx.checker.check_model(model, full_check=True)
    return model


def _indices(steps: int, frames: int) -> dict[str, tuple[int, ...]]:
    bins = np.arange(SHAPE_BINS * SHAPE_GRID[0] * SHAPE_GRID[1]).reshape(-1, *SHAPE_GRID)
    mirrored = bins[(SHAPE_BINS // 2 - np.arange(SHAPE_BINS)) % SHAPE_BINS, :, ::-1]
    return {
        "left_bins": tuple(bins[..., : SHAPE_GRID[1] // 2].ravel()),
        "mirrored_bins": tuple(mirrored[..., : SHAPE_GRID[1] // 2].ravel()),
        "window_rows": (frames, -1),
        "crop_pictures": (-1, CROP.height, CROP.width),
        "first_steps": tuple(range(steps)),
        "last_steps": tuple(range(1, steps + 1)),
        "second_axis": (1,),
        "one_row_a_step": (steps, -1),
        "two_rows_a_step": (steps, 2, -1),
        "pictures_a_step": (steps, -1, *WORKING_SIZE),
    }


def _filters(steps: int, frames: int) -> dict[str, Matrix | float]:
    centres = np.arange(frames - steps, frames, dtype=float) - DELAY
    angles = np.arange(SHAPE_BINS) * 2 * np.pi / SHAPE_BINS
    filters: dict[str, Matrix | float] = {
        "blend_next": _gaussians(frames, centres + 1, 0.6),
        "blend": _gaussians(frames, centres, 0.6),
        "damping": np.repeat([1, 0, 1, 0, 0], steps).reshape(-1, 1, 1) * 0.002,
        "directions": np.stack([np.cos(angles), np.sin(angles)], axis=1),
        "add_two": np.ones((1, 2)),
        "mean_of_two": (np.eye(steps, steps + 1) + np.eye(steps, steps + 1, 1)) / 2,
        "speech_like": _speech_like(),
        "share": 0.3,
        "shadow_share": 0.1,
        "one": 1.0,
        "tiny": 0.05,  # squared grey levels; a blank picture is not amplified into texture
        "tiniest": 1e-8,
        "unshifted_and_folded": _unshifted_and_folded(),
        "shape_focus": np.tile(_focus(SHAPE_GRID)[:, : SHAPE_GRID[1] // 2].ravel(), SHAPE_BINS),
    }
    for axis, name in enumerate(("down", "across")):
        size = WORKING_SIZE[axis]
        slope = np.asarray(np.gradient(np.eye(size), axis=0))
        one_way = {
            "shrink": _cells((CROP.height, CROP.width)[axis], size, 0.4),
            "wide": _cells(size, size, 4.0),
            "smooth": _cells(size, size, 1.2),
            "soft": _cells(size, size, 1.1),
            "slope": slope,
            "half_slope": slope / 2,
            "flow_cells": _cells(size, FLOW_GRID[axis], 0.5),
            "shape_cells": _cells(size, SHAPE_GRID[axis], 0.45),
            "shape_blocks": _cells(size, SHAPE_GRID[axis], 1.0),
        }
        filters |= {
            f"{key}_{name}": matrix.T if axis else matrix for key, matrix in one_way.items()
        }
    return filters


def _unshifted_and_folded() -> Matrix:
    fields = np.eye(2 * FLOW_GRID[0] * FLOW_GRID[1]).reshape(-1, 2, *FLOW_GRID)
    fields = _symmetric(fields - fields.mean(axis=(2, 3), keepdims=True)) * _focus(FLOW_GRID)
    return fields[..., : FLOW_GRID[1] // 2].reshape(len(fields), -1)


def _focus(grid: tuple[int, int]) -> Matrix:
    """The lips are in the middle. The edges may show a collar, or the road behind the face."""
    down, across = np.meshgrid(*(np.linspace(-1, 1, cells) for cells in grid), indexing="ij")
    return np.asarray(np.exp(-0.5 * (across / 0.65) ** 2 - 0.5 * down**2))


def _symmetric(fields: Matrix) -> Matrix:
    return np.asarray((fields + fields[..., ::-1] * np.array([-1, 1])[:, None, None]) / 2)


def _speech_like() -> Matrix:
    """Keeps the part of a flow field that is not rigid, and is broad, central and symmetric."""
    down, across = np.meshgrid(*(np.linspace(-1, 1, cells) for cells in FLOW_GRID), indexing="ij")
    one, zero = np.ones(FLOW_GRID), np.zeros(FLOW_GRID)
    x, y = across * CROP.width / CROP.height, down
    rigid = np.array([[one, zero], [zero, one], [x, y], [-y, x]]).reshape(4, -1)
    focus = np.exp(-(across**2 + down**2) / (2 * 0.6**2))
    root = np.sqrt(np.tile(focus.ravel(), 2))
    fit = np.linalg.pinv(rigid * root) * root[:, None]
    fields = _symmetric((np.eye(len(root)) - fit @ rigid).reshape(-1, 2, *FLOW_GRID))
    rows, columns = (_cells(cells, cells // 2, 0.45) for cells in FLOW_GRID)
    weights = rows @ focus @ columns.T
    broad = rows @ fields @ columns.T * np.sqrt(weights / weights.sum() / 2)
    return np.asarray(broad * np.array([0.5, 1])[:, None, None]).reshape(len(root), -1)


def _cells(pixels: int, cells: int, spread: float) -> Matrix:
    """Each row averages the pixels around one cell. The spread is in cells."""
    step = pixels / cells
    return _gaussians(pixels, (np.arange(cells) + 0.5) * step - 0.5, spread * step)


def _gaussians(length: int, centres: Matrix, spread: float) -> Matrix:
    weights = np.exp(-0.5 * ((centres[:, None] - np.arange(length)) / spread) ** 2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


if __name__ == "__main__":
    for path, model in build().items():
        onnx.save(model, path)
