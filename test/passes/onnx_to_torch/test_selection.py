"""Ops that pick elements by their values."""

import numpy as np
import pytest

import unspool
from support.models import assert_same, noise, run_onnx_runtime
from support.single_nodes import FORMS, check_node, check_refused, ints, node_model


def with_ties(*shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(0, 4, shape).astype(dtype)


@pytest.mark.parametrize("op", ["ArgMax", "ArgMin"])
@pytest.mark.parametrize(("axis", "last", "dtype"), [(0, 0, np.float32), (1, 1, np.int32), (-1, 0, np.uint8)])
def test_arg_extremes_break_ties(op, axis, last, dtype):
    check_node(op, [with_ties(3, 5, 19, dtype=dtype)], axis=axis, select_last_index=last, keepdims=last)


def test_arg_max_finds_nan_as_numpy_does():
    x = np.float32([[1, np.nan, 3, np.nan], [-np.inf] * 4])
    check_node("ArgMax", [x], [ints(1, 0)], axis=1, keepdims=0)
    check_refused("ArgMax", [noise(2, 0)], "empty", axis=1)


@pytest.mark.parametrize("opset", [11, 13])
def test_hardmax(opset):
    check_node("Hardmax", [with_ties(2, 3, 5)], axis=1, opset=opset)


@pytest.mark.parametrize(("axis", "largest"), [(0, 1), (1, 0), (-1, 1)])
def test_top_k(axis, largest):
    check_node("TopK", [with_ties(4, 5, 37), [3]], axis=axis, largest=largest, outputs=2)


def test_top_k_with_k_as_an_attribute():
    check_node("TopK", [noise(3, 9)], k=4, outputs=2, opset=9)


@pytest.mark.parametrize("k", [-1, 4])
def test_k_must_fit(k):
    check_refused("TopK", [noise(3), [k]], "k is out of range", forms=["symbolic"], outputs=2)


@pytest.mark.parametrize("shape", [(7,), (3, 1, 5), (2, 0), (40, 40)])
def test_non_zero(shape):
    check_node("NonZero", [with_ties(*shape)])


def test_non_zero_of_a_scalar_has_no_coordinates():
    check_node("NonZero", [np.float32(2)], [np.zeros((0, 1), np.int64)])


@pytest.mark.parametrize(("length", "node"), [(5, {"axis": 1}), (2, {"axis": -1}), (17, {}), (0, {"axis": 0})])
def test_compress(length, node):
    check_node("Compress", [noise(3, 5, 4), with_ties(length) > 1], **node)


@pytest.mark.parametrize("node", [{}, {"sorted": 0}, {"axis": 1}, {"axis": -2, "sorted": 0}])
def test_unique(node):
    check_node("Unique", [with_ties(2, 23, 2) // 3], outputs=4, **node)


def test_unique_of_nothing_and_of_nans():
    compiled = unspool.compile(node_model("Unique", [noise(1)], "symbolic", outputs=4)[0])
    for x in (noise(0), np.float32([np.nan, 2, -np.inf, np.nan, 0, -0.0])):
        assert_same(compiled(x), np.unique(x, return_index=True, return_inverse=True, return_counts=True))


@pytest.mark.parametrize("centred", [0, 1])
@pytest.mark.parametrize("given", [3, 4, 5])
def test_non_max_suppression(centred, given):
    random = np.random.default_rng(given)

    def draw(batches, classes, count, limit, least_score):
        boxes, scores = random.random((batches, count, 4), np.float32), random.random((batches, classes, count))
        inputs = [boxes, scores.round(1).astype(np.float32), [limit], np.float32([0.3]), np.float32([least_score])]
        return node_model("NonMaxSuppression", inputs[:given], "symbolic", center_point_box=centred)

    compiled = unspool.compile(draw(1, 1, 1, 1, 0)[0])
    for sizes in [(2, 3, 50, 1000, 0.4), (1, 2, 33, 2, 0.5), (1, 1, 9, 0, 0), (2, 1, 5, 3, 1), (1, 1, 0, 3, 0)]:
        model, feed = draw(*sizes)
        assert_same(compiled.run(feed), run_onnx_runtime(model, feed))


@pytest.mark.parametrize(
    ("op", "inputs", "node"),
    [
        ("Unique", [noise(0, 3)], {"axis": 0, "outputs": 4}),
        ("Hardmax", [noise(0, 3)], {}),
        ("TopK", [noise(0, 3), [2]], {"outputs": 2}),
    ],
)
def test_no_rows_give_empty_results(op, inputs, node):
    for form in FORMS:
        model, feed = node_model(op, inputs, form, **node)
        assert {y.shape[0] for y in unspool.compile(model).run(feed)} == {0}
