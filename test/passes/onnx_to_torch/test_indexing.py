"""Gathers and scatters."""

import numpy as np
import pytest

from support.models import noise
from support.single_nodes import Fixed, check_node, check_refused, ints, run_reference


def indices(size, *shape, dtype=np.int64):
    return np.random.default_rng([size, *shape]).integers(-size, size, shape).astype(dtype)


@pytest.mark.parametrize(("axis", "shape"), [(0, ()), (1, (2, 3)), (-1, (0,))])
def test_gather(axis, shape):
    check_node("Gather", [noise(5, 5, 5), indices(5, *shape, dtype=np.int32)], axis=axis)


@pytest.mark.parametrize(("axis", "shape"), [(0, (9, 5, 7)), (1, (2, 11, 4)), (-1, (3, 1, 2))])
def test_gather_elements_may_cover_part_of_the_other_axes(axis, shape):
    x = noise(3, 5, 7)
    check_node("GatherElements", [x, indices(x.shape[axis], *shape)], axis=axis)


@pytest.mark.parametrize(("batch_dims", "shape"), [(0, (4, 2)), (0, (4,)), (1, (3, 6, 1)), (2, (3, 5, 2, 2))])
def test_gather_nd(batch_dims, shape):
    check_node("GatherND", [noise(3, 5, 7, 3), indices(3, *shape)], batch_dims=batch_dims)


@pytest.mark.parametrize("reduction", ["add", "mul", "max", "min"])
def test_scatter_elements_combines_repeated_indices(reduction):
    check_node("ScatterElements", [noise(3, 4, 5), indices(4, 2, 9, 5), noise(2, 9, 5)], axis=1, reduction=reduction)


@pytest.mark.parametrize(("op", "opset"), [("Scatter", 9), ("ScatterElements", 18)])
def test_the_last_of_repeated_indices_wins(op, opset):
    x, updates = np.zeros((1, 3), np.float16), np.array([[1, 2, 3]], np.float16)
    check_node(op, [x, np.array([[2, 0, -1]]), updates], [np.array([[2, 0, 3]], np.float16)], axis=1, opset=opset)


@pytest.mark.parametrize("shape", [(6, 1), (2, 3, 2), (7, 3), (0, 2)])
def test_scatter_nd(shape):
    x = noise(4, 4, 5)
    check_node("ScatterND", [x, indices(4, *shape), noise(*shape[:-1], *x.shape[shape[-1] :], seed=1)], reduction="add")


def test_no_coordinates_stand_for_the_whole_tensor():
    x, updates, none = noise(2, 3), noise(4, 2, 3), np.zeros((4, 0), np.int64)
    check_node("ScatterND", [x, none, updates], [x + updates.sum(0)], reduction="add", opset=29)
    check_node("GatherND", [x, none], [np.broadcast_to(x, (4, 2, 3))])


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_an_integer_mean_is_rounded_down_and_does_not_overflow(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x, updates = np.array([high, low, 5], dtype), np.array([high, high - 1, low + 1], dtype)
    expected = [np.array([high - 1, low, 5], dtype)]
    check_node(
        "ScatterElements", [x, ints(0, 0, 1), updates], expected, ["static", "constant"], reduction="mean", opset=29
    )


@pytest.mark.parametrize(
    ("mode", "starts"), [("linear", ints(0, 4, 2)), ("circular", ints(6, 13, 2)), ("linear", None)]
)
def test_tensor_scatter(mode, starts):
    check_node("TensorScatter", [noise(3, 2, 7, 5), noise(3, 2, 3, 5), starts], run_reference, mode=mode, opset=24)


@pytest.mark.parametrize("batch_axis", [0, 1])
def test_reverse_sequence(batch_axis):
    inputs = [noise(4, 4, 3), ints(4, 0, 1, 3)]
    check_node("ReverseSequence", inputs, batch_axis=batch_axis, time_axis=1 - batch_axis)


@pytest.mark.parametrize(
    ("op", "inputs"),
    [
        ("Gather", [noise(3), ints(3)]),
        ("Gather", [noise(0, 2), ints(0)]),
        ("GatherElements", [noise(2, 3), np.array([[-3, 0, 0]])]),
        ("GatherElements", [noise(2, 3), np.zeros((1, 4), np.int64)]),
        ("GatherND", [noise(2, 3), Fixed([[1, 3]])]),
        ("ScatterElements", [noise(3), ints(2**40), noise(1)]),
        ("ScatterND", [noise(2, 3), Fixed([[-3]]), noise(1, 3)]),
        ("TensorScatter", [noise(1, 4, 2), noise(1, 2, 2), ints(3)]),
        ("ReverseSequence", [noise(3, 2), ints(1, 4)]),
    ],
)
def test_an_index_out_of_range_is_an_error(op, inputs):
    check_refused(op, inputs, "out of range", opset=24)


@pytest.mark.parametrize("index", [2**63 - 1, -(2**63)])
def test_the_extremes_of_int64_do_not_wrap_past_a_check(index):
    check_refused("Gather", [noise(3), np.int64(index)], "out of range")
    check_refused("Pad", [noise(3), [index, index]], "too large")


def test_updates_of_another_shape_are_an_error():
    check_refused("ScatterElements", [noise(4), ints(0, 1, 2), noise(2)], "differ in shape")
