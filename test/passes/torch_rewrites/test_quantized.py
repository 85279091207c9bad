"""The QDQ form: products of dequantised operands run on integers where that is the same."""

import numpy as np
import pytest

import unspool
from support.models import check_graph, graph_model, noise

CONV = "Conv <pads = [1, 0, 2, 1], group = 2> (a, b, bias)"


@pytest.mark.parametrize(
    ("product", "x", "w", "axis", "on_integers"),
    [
        (CONV, (2, 4, 5, 7), (6, 2, 3, 2), 0, True),
        (CONV, (2, 4, 5, 7), (6, 2, 3, 2), 1, False),
        ("MatMul (a, b)", (2, 5, 19), (19, 6), -1, True),
        ("MatMul (a, b)", (2, 5, 6), (6, 6), 0, False),
        ("MatMul (a, b)", (1, 40000), (40000, 6), 1, False),
        ("Gemm <transA = 1, transB = 1, alpha = 0.5> (a, b, bias)", (19, 5), (6, 19), 0, True),
        ("Gemm <transB = 1> (a, b, bias)", (5, 6), (6, 6), 1, False),
    ],
)
def test_products(product, x, w, axis, on_integers):
    random = np.random.default_rng(0)
    nodes = f"a = DequantizeLinear (x, xs, xz) b = DequantizeLinear <axis = {axis}> (w, ws, wz) y = {product}"
    feed = {"x": random.integers(0, 256, x, np.uint8)}
    constants = {"xs": np.float32(0.02), "xz": np.uint8(99), "w": random.integers(-128, 128, w, np.int8)}
    constants |= {"ws": noise(w[axis]) / 50, "wz": random.integers(-9, 9, w[axis], np.int8), "bias": noise(6)}
    check_graph(nodes, feed, constants, symbolic=True)
    lowered = unspool.lower(graph_model(nodes, feed, constants), to="torch")
    assert ("torch.quantized_" in str(lowered)) == on_integers


@pytest.mark.parametrize(
    "move",
    [
        "b = Transpose <perm = [0, 2, 3, 1]> (a)",
        "b = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (a)",
        'b = Resize <mode = "nearest"> (a, "", twice)',
        'b = Resize <mode = "linear"> (a, "", twice)',
        "c = Neg (a) b = Concat <axis = 1> (a, c)",
    ],
)
@pytest.mark.parametrize(("scale", "zero"), [(0.25, -9), (0.125, -9), (0.25, 4), (-0.25, -9)])
def test_moves_between_conversions(move, scale, zero):
    nodes = f"a = DequantizeLinear (x, xs, xz) {move} y = QuantizeLinear (b, ys, yz)"
    feed = {"x": np.random.default_rng(0).integers(-128, 128, (2, 3, 5, 7), np.int8)}
    constants = {"xs": np.float32(np.copysign(0.25, scale)), "xz": np.int8(-9), "twice": np.float32([1, 1, 2, 2])}
    constants |= {"ys": np.float32(scale), "yz": np.int8(zero)}
    check_graph(nodes, feed, constants)
