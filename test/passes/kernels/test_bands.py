"""Inverted residuals that run a band of rows at a time, against ONNX Runtime."""

import numpy as np
import pytest

import unspool
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from unspool.passes.kernels import bands, rows


@pytest.fixture(autouse=True)
def small_bands(monkeypatch):
    """So a test's image has several."""
    monkeypatch.setattr(bands, "_pays", lambda _: True)
    monkeypatch.setattr(rows, "BAND_BYTES", 9000)
    monkeypatch.setattr(bands, "_SMALLEST_IMAGE", 9000)


def run(model, *feeds):
    loops = unspool.lower(model, "loops")
    assert "@band_0" in str(loops)
    compiled = unspool.compile(loops)
    return [compiled.run(feed) for feed in feeds]


@pytest.mark.parametrize(
    ("window", "taps", "ending"),
    [
        ("pads = [1, 1, 1, 1]", 3, "p = Conv(d, narrow) y = Add(p, x)"),
        ("pads = [0, 0, 1, 1], strides = [2, 2]", 3, "y = Conv(d, narrow)"),
        ("pads = [5, 2, 7, 2], strides = [3, 1]", 2, "y = Conv(d, narrow)"),
        ("pads = [4, 4, 4, 4], dilations = [2, 2]", 5, "m = GlobalAveragePool(d) y = Mul(d, m)"),
    ],
)
@pytest.mark.parametrize("is_open", [False, True])
def test_windows(window, taps, ending, is_open):
    nodes = f"a = Conv(x, wide) b = Relu(a) c = Conv<group = 20, {window}>(b, filters) d = Relu(c) {ending}"
    constants = {"wide": noise(20, 8, 1, 1), "filters": noise(20, 1, taps, taps), "narrow": noise(8, 20, 1, 1) / 9}
    shapes = [(2, 8, 77, 9), (1, 8, 3, 4), (3, 8, 50, 17), (5, 8, 6, 7)] if is_open else [(2, 8, 77, 9)]
    feeds = [{"x": noise(*shape)} for shape in shapes]
    model = graph_model(nodes, feeds[0], constants)
    for axis in (0, 2, 3) if is_open else ():
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"size{axis}"
    for feed, found in zip(feeds, run(model, *feeds)):
        assert_same(found, run_onnx_runtime(model, feed), atol=1e-4)


@pytest.mark.parametrize("taps", [3, 5])
def test_bytes(taps):
    nodes = f"""a = QLinearConv(x, one, zero, wide, one, no, scale, zero)
        b = QLinearConv<group = 32, pads = {[taps // 2] * 4}>(a, one, zero, filters, one, no, scale, zero)
        y = QLinearConv(b, one, zero, narrow, one, no, scale, zero)"""
    shapes = {"wide": (32, 8, 1, 1), "filters": (32, 1, taps, taps), "narrow": (8, 32, 1, 1)}
    constants = {name: np.int8(noise(*shape) * 9) for name, shape in shapes.items()}
    constants |= {"one": np.float32(1), "scale": np.float32(64), "zero": np.uint8(100), "no": np.int8(0)}
    feed = {"x": np.uint8(np.abs(noise(2, 8, 61, 11)) * 50)}
    model = graph_model(nodes, feed, constants)
    np.testing.assert_array_equal(run(model, feed)[0], run_onnx_runtime(model, feed))
