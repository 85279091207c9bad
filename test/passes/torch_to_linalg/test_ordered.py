"""Scans, scatters and suppression at sizes that reach their vectors, remainders and threads."""

import numpy as np
import pytest

import unspool
from support.guard_pages import run_guarded
from support.models import assert_same, noise, run_onnx_runtime
from support.single_nodes import Fixed, ints, node_model
from support.upstream import needs_upstream, run_upstream
from unspool import parse_mlir


@pytest.mark.parametrize(("dtype", "axis"), [(np.float32, 1), (np.float32, 2), (np.int64, 0)])
def test_running_totals(dtype, axis):
    compiled = unspool.compile(
        node_model("CumSum", [noise(2, 2, 2, dtype=dtype), Fixed(axis)], "symbolic")[0], threads=2
    )
    for shape in [(0, 3, 2), (2, 0, 3), (2, 3, 0), (1, 1, 1), (3, 2, 16), (5, 40, 1061)]:
        x = noise(*shape, dtype=dtype)
        assert_same(run_guarded(compiled, {"x0": x}), [np.cumsum(x, axis)], rtol=0, atol=0)


@pytest.mark.parametrize(("dtype", "reduction"), [(np.float32, "add"), (np.float16, "none"), (bool, "none")])
def test_repeated_rows_are_scattered_in_order(dtype, reduction):
    x, updates = ((noise(rows, 5, 7) > 0).astype(dtype) for rows in (4, 6))
    rows = ints(3, 0, 3, -1, 1, 0)
    expected = x.copy()
    for row, update in zip(rows, updates):
        expected[row] = update + expected[row] if reduction == "add" else update
    model, feed = node_model("ScatterND", [x, rows[:, None], updates], "symbolic", reduction=reduction)
    assert_same(run_guarded(unspool.compile(model), feed), [expected])


def suppression(count, limit):
    random = np.random.default_rng(0)
    corners = random.uniform(0, 30, (2, count, 2))
    boxes = np.concatenate([corners, corners + random.uniform(1, 9, corners.shape)], 2).astype(np.float32)
    inputs = [boxes, noise(2, 3, count), [limit], Fixed(np.float32([0.3])), Fixed(np.float32([-1]))]
    return node_model("NonMaxSuppression", inputs, "symbolic")


def test_suppression_among_many_boxes():
    compiled = unspool.compile(suppression(9, 9)[0], threads=2)
    for count, limit in [(400, 0), (400, 1), (400, 37), (400, 2**62), (1, 5)]:
        model, feed = suppression(count, limit)
        assert_same(run_guarded(compiled, feed), run_onnx_runtime(model, feed))


@needs_upstream
def test_upstream_runs_the_same_loops():
    model, feed = suppression(70, 20)
    expected = run_onnx_runtime(model, feed)
    assert_same(run_upstream(str(unspool.lower(model, "linalg")), list(feed.values()), expected), expected)


def test_suppression_of_boxes_that_are_in_order():
    text = """func.func @main(%boxes: tensor<2x?x4xf32>, %counts: tensor<2xi64>, %most: tensor<f32>) -> tensor<2x?xi1> {
      %y = torch.nms %boxes, %counts, %most limit [3]
        : (tensor<2x?x4xf32>, tensor<2xi64>, tensor<f32>) -> tensor<2x?xi1>
      return %y : tensor<2x?xi1>
    }"""
    boxes = np.float32([[[left, 0, left + 10, 1] for left in (0, 1, 20, 40, 60)]] * 2)
    kept = unspool.compile(parse_mlir(text, "nms.mlir"))(boxes, ints(9, 2), np.array(0.5, np.float32))
    assert_same(kept, [np.array([[1, 0, 1, 1, 0], [1, 0, 0, 0, 0]], bool)])
