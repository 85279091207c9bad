"""Slices, pads, blocks and shapes."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import unspool
from support.models import assert_same, noise, run_onnx_runtime
from support.single_nodes import Fixed, assert_identical, check_node, check_refused, ints, node_model, run_reference

LEAST, MOST = -(2**63), 2**63 - 1


def test_one_compiled_slice_serves_any_axes_and_steps():
    model, _ = node_model("Slice", [noise(1, 1, 1), [0, 0], [0, 0], [0, 1], [1, 1]], "symbolic")
    unspool.lower(model, to="torch")  # No input's value is needed to compile it.
    compiled, random = unspool.compile(model), np.random.default_rng(0)
    for _ in range(200):
        x = noise(*random.integers(0, 6, 3))
        starts, ends = random.choice([*range(-6, 7), LEAST, MOST], (2, 2))
        axes, steps = (
            random.choice(3, 2, replace=False) - 3 * random.integers(2),
            random.choice([-3, -1, 1, 2, LEAST], 2),
        )
        window = [slice(None)] * 3
        for axis, start, end, step in zip(axes, starts, ends, steps):
            # Backwards from before the beginning, ONNX takes the first element and NumPy none.
            window[axis] = slice(max(start, -x.shape[axis]), end, step)
        assert_same(compiled(x, starts, ends, axes, steps), [x[tuple(window)]])


@pytest.mark.parametrize(("start", "end", "step"), [(1, MOST, 2), (-1, LEAST, -1), (5, 0, -3), (4, 2, 1)])
def test_slice_by_constants(start, end, step):
    x = noise(3, 7)
    check_node("Slice", [x, *(Fixed([entry]) for entry in (start, end, -1, step))], [x[:, start:end:step]])


@pytest.mark.parametrize(("axes", "steps"), [([0, -2], [1, 1]), ([0, 1], [1, 0])])
def test_slice_refuses_a_repeated_axis_or_a_zero_step(axes, steps):
    check_refused("Slice", [noise(3, 3), [0, 0], [2, 2], axes, steps], "repeated, or a step is 0")


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_one_compiled_pad_serves_any_amounts(mode):
    compiled = unspool.compile(node_model("Pad", [noise(1, 1), [0] * 4], "symbolic", mode=mode)[0])
    x = noise(3, 4)
    for pads in itertools.product([-1, 0, 9], repeat=4):
        before, after = np.reshape(pads, (2, 2))
        kept = x[tuple(slice(-min(a, 0), n + min(b, 0)) for a, b, n in zip(before, after, x.shape))]
        assert_same(compiled(x, ints(*pads)), [np.pad(kept, np.maximum([before, after], 0).T, mode)])


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_pad_along_listed_axes(mode):
    check_node("Pad", [noise(2, 3, 5, 7), Fixed([2, 1, 3, 0]), np.float32(1.5), Fixed([-1, 1])], mode=mode)


@pytest.mark.parametrize("mode", ["edge", "reflect", "wrap"])
@pytest.mark.parametrize("pads", [(5, 9), (0, 3)])
def test_a_signal_of_any_length_is_padded(mode, pads):
    model, _ = node_model("Pad", [noise(2, 3), Fixed([0, pads[0], 0, pads[1]])], "symbolic", mode=mode)
    compiled = unspool.compile(model)
    for length in (1, 2, 7, 5000):
        x = noise(2, length)
        assert_same(compiled(x), [np.pad(x, [(0, 0), pads], mode)])


@pytest.mark.parametrize("mode", ["constant", "edge"])
def test_run_time_pads_on_many_axes(mode):
    check_node("Pad", [noise(2, 3, 2, 3, 4), [1, 0, 2, -1, 0, 0, 1, 1, 2, -2]], forms=["static"], mode=mode)


def test_pad_refuses_the_impossible():
    check_refused("Pad", [noise(3), [-2, -2]], "remove more")
    check_refused("Pad", [noise(0), [1, 0]], "nothing to repeat", mode="edge")


def test_center_crop_pad():
    check_node("CenterCropPad", [noise(2, 8, 4), [5, 9]], axes=[1, -1])


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
def test_blocks_between_depth_and_space(mode):
    check_node("DepthToSpace", [noise(2, 18, 3, 5)], blocksize=3, mode=mode)
    check_node("SpaceToDepth", [noise(2, 2, 6, 9)], run_reference, blocksize=3, mode=mode, opset=28)


def test_blocks_must_be_whole():
    check_refused("DepthToSpace", [noise(1, 6, 2, 2)], "blocks", forms=["symbolic"], blocksize=2)
    check_refused("SpaceToDepth", [noise(1, 1, 4, 5)], "blocks", forms=["symbolic"], blocksize=2)


@pytest.mark.parametrize(("side", "stride", "windows"), [(3, 1, 7 * 21), (5, 2, 3 * 10), (2, 3, 3 * 8)])
def test_col2im_with_overlaps_and_gaps(side, stride, windows):
    inputs = [noise(2, 3 * side**2, windows), Fixed(ints(8, 22)), Fixed(ints(side, side))]
    check_node("Col2Im", inputs, forms=["static"], strides=[stride] * 2, pads=[1, 0, 0, 1])


def test_col2im():
    sliding = {"strides": [2, 1], "pads": [1, 0, 2, 1], "dilations": [1, 2]}
    check_node("Col2Im", [noise(2, 18, 16), [5, 7], [2, 3]], **sliding)
    check_refused("Col2Im", [noise(2, 18, 15), [5, 7], [2, 3]], "one block for each window", **sliding)


@pytest.mark.parametrize(
    ("op", "inputs", "node"),
    [
        ("Reshape", [noise(2, 3, 4), [0, -1, 2]], {}),
        ("Reshape", [noise(0, 3), [3, 0]], {"allowzero": 1}),
        ("Flatten", [noise(2, 3, 4)], {"axis": -1}),
        ("Squeeze", [noise(1, 3, 1)], {"axes": [-1], "opset": 11}),
        ("Unsqueeze", [noise(2, 3), Fixed([3, 0])], {}),
        ("Expand", [noise(3, 1), [2, 1, 5]], {}),
        ("Tile", [noise(2, 3), [2, 3]], {}),
        ("Tile", [noise(2, 3), [0, 1]], {}),
        ("Transpose", [noise(2, 3, 0)], {}),
        ("Concat", [noise(2, 0), noise(2, 3), noise(2, 1)], {"axis": -1}),
        ("Split", [noise(7, 2)], {"num_outputs": 3, "outputs": 3}),
        ("Split", [noise(2, 5), [1, 0, 4]], {"axis": 1, "outputs": 3}),
        ("Split", [noise(2, 5)], {"split": [2, 3], "axis": 1, "outputs": 2, "opset": 11}),
        ("Slice", [noise(4, 5)], {"starts": [1], "ends": [-1], "axes": [1], "opset": 9}),
        ("Pad", [noise(2, 3)], {"pads": [0, 1, 2, -1], "value": 2.0, "opset": 7}),
        ("Shape", [noise(2, 3, 4)], {"start": -2}),
        ("Size", [noise(2, 3)], {}),
        ("ConstantOfShape", [[2, 0, 3]], {}),
    ],
)
def test_shapes_and_layouts(op, inputs, node):
    check_node(op, inputs, run_onnx_runtime, **node)


def test_forms_of_the_first_opset():
    x = noise(2, 3)
    check_node("Pad", [x], [np.pad(x, [(1, 0), (0, 2)], "edge")], paddings=[1, 0, 0, 2], mode="edge", opset=1)
    check_node("Reshape", [x], [x.reshape(3, 2)], shape=[3, -1], opset=1)
    check_node("Tile", [x, np.float32(2), Fixed(np.float32(1))], [np.tile(x, (1, 2))], opset=1)
    check_node("Concat", [x, x], [np.hstack([x, x])], opset=1)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.float8_e5m2, ml_dtypes.bfloat16])
def test_narrow_elements_move_unchanged(dtype):
    x, fill = np.arange(-7, 8).reshape(3, 5).astype(dtype), np.array(-2, dtype)
    node = {"compare": assert_identical, "opset": 25}
    check_node("Transpose", [x], [x.T], **node)
    check_node("Pad", [x, Fixed([0, 1, 0, 0]), fill], [np.hstack([np.full((3, 1), fill), x])], **node)
