"""Results that are written into a concatenation, against ONNX Runtime."""

import pytest

import unspool
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from unspool.passes.kernels import parts

FIRST = "c = Conv<pads = [1, 1, 1, 1]>(x, w) a = Relu(c)"
POOL = "MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>"


@pytest.mark.parametrize(
    ("nodes", "placed"),
    [
        (f"b = Conv(a, v) p = {POOL}(b) j = Concat<axis = 1>(p, a, b) y = Conv(j, last)", 3),
        ("d = Conv<pads = [1, 1, 1, 1]>(a, u) b = Add(d, a) j = Concat<axis = 1>(a, x, b) y = Conv(j, last)", 2),
        ("b = Conv(a, v) j = Concat<axis = 2>(b, a) y = Conv(j, v)", 2),
        ("b = Conv(a, v) j = Concat<axis = 1>(a, b, a) k = Conv(j, last) y = Add(k, b)", 0),
    ],
)
@pytest.mark.parametrize("is_open", [False, True])
def test_parts_and_their_other_readers(monkeypatch, nodes, placed, is_open):
    constants = {"w": noise(32, 32, 3, 3) / 17, "v": noise(32, 32, 1, 1) / 6, "last": noise(32, 96, 1, 1) / 9}
    constants["u"] = noise(32, 32, 3, 3, seed=1) / 17
    feed = {"x": noise(2, 32, 21, 18)}
    model = graph_model(f"{FIRST} {nodes}", feed, constants)
    for axis in (0, 3) if is_open else ():
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"size{axis}"
    made = []
    monkeypatch.setattr(parts.FusedOp, "set_part", lambda *given, own=parts.FusedOp.set_part: made.append(own(*given)))
    assert_same(unspool.compile(model, cache=False).run(feed), run_onnx_runtime(model, feed), atol=1e-4)
    assert len(made) == placed


@pytest.mark.parametrize(
    ("kernel", "strides", "pads"),
    [([2, 2], [2, 2], [0] * 4), ([4, 3], [2, 3], [1, 0, 2, 1]), ([2, 4], [1, 2], [0, 1, 1, 1]), ([16], [8], [4, 4])],
)
@pytest.mark.parametrize("is_open", [False, True])
def test_a_transposed_convolution_with_many_filters(kernel, strides, pads, is_open):
    constants = {"w": noise(24, 20, *kernel) / 5, "b": noise(20), "last": noise(8, 40, *[1] * len(kernel)) / 6}
    nodes = f"c = ConvTranspose<strides = {strides}, pads = {pads}>(x, w, b) a = Relu(c)"
    feed = {"x": noise(2, 24, *[7, 5][: len(kernel)])}
    model = graph_model(f"{nodes} j = Concat<axis = 1>(a, c) y = Conv(j, last)", feed, constants, ["y", "a"])
    for axis in (0, 2, -1) if is_open else ():
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"size{abs(axis)}"
    assert_same(unspool.compile(model).run(feed), run_onnx_runtime(model, feed), atol=1e-4)


def test_an_upsampled_image_is_written_into_the_concatenation(monkeypatch):
    constants = {"w": noise(32, 16, 2, 2) / 6, "b": noise(16), "last": noise(32, 32, 3, 3) / 17}
    nodes = "c = ConvTranspose<strides = [2, 2]>(x, w, b) j = Concat<axis = 1>(c, skip) y = Conv(j, last)"
    feed = {"x": noise(1, 32, 5, 7), "skip": noise(1, 16, 10, 14)}
    model = graph_model(nodes, feed, constants)
    made = []
    monkeypatch.setattr(parts.FusedOp, "set_part", lambda *given, own=parts.FusedOp.set_part: made.append(own(*given)))
    assert_same(unspool.compile(model, cache=False).run(feed), run_onnx_runtime(model, feed), atol=1e-4)
    assert len(made) == 1
