"""Pools with indices and unpools, against loops written from the specification."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper

import unspool
from support.models import assert_same, graph_model, noise
from support.unpooling import pool, unpool, windows
from unspool import parse_mlir


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(windows(), st.data())
def test_pool_then_unpool(window, data):
    rank, flag = len(window["kernel_shape"]), st.integers(0, 1)
    shape = (data.draw(st.integers(1, 2)), data.draw(st.sampled_from([1, 3, 17])))
    shape += tuple(data.draw(st.integers(6, 8)) for _ in range(rank))
    # Rounding makes ties, of which the first must win.
    x = np.round(noise(*shape) * 2)
    extra = {"dilations": [1 + data.draw(flag) * data.draw(flag) for _ in range(rank)]}
    extra |= {"ceil_mode": data.draw(flag), "storage_order": data.draw(flag)}
    nodes = [
        helper.make_node("MaxPool", ["x"], ["values", "indices"], **window, **extra),
        helper.make_node("Shape", ["x"], ["shape"]),
        helper.make_node("MaxUnpool", ["values", "indices", "shape"], ["y"], **window),
    ]
    model = graph_model(nodes, {"x": x}, outputs=["values", "indices", "y"], symbolic=data.draw(st.booleans()))
    values, indices = pool(x, *window.values(), *extra.values())
    assert_same(unspool.compile(model)(x), [values, indices, unpool(values, indices, shape)], rtol=0, atol=0)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(windows(), st.data())
def test_unpool_of_any_indices(window, data):
    rank = len(window["kernel_shape"])
    x = noise(2, 3, *(data.draw(st.integers(3, 5)) for _ in range(rank)))
    kernel, strides, pads = window.values()
    plane = [(n - 1) * s - b - e + k for n, k, s, b, e in zip(x.shape[2:], kernel, strides, pads, pads[rank:])]
    given_size = data.draw(st.booleans())
    shape = (2, 3, *(size + given_size * data.draw(st.integers(0, 2)) for size in plane))
    feed = {"x": x, "i": np.random.default_rng(0).integers(0, np.prod(shape), x.shape)}
    feed |= {"shape": np.array(shape)} if given_size else {}
    model = graph_model([helper.make_node("MaxUnpool", list(feed), ["y"], **window)], feed)
    assert_same(unspool.compile(model).run(feed), [unpool(x, feed["i"], shape)], rtol=0, atol=0)


def test_one_compilation_gathers_and_scatters_as_the_sizes_allow():
    window = "<kernel_shape=[2, 2], strides=[2, 2]>"
    nodes = f"v, i = MaxPool{window}(x) s = Shape(x) y = MaxUnpool{window}(v, i, s)"
    model = unspool.compile(graph_model(nodes, {"x": noise(1, 1, 4, 4)}, symbolic=True))
    for shape in ((2, 3, 4, 6), (2, 3, 5, 6), (1, 20, 6, 7)):
        x = noise(*shape)
        assert_same(model(x), [unpool(*pool(x, [2, 2], [2, 2], [0] * 4, [1, 1], 0, 0), shape)], rtol=0, atol=0)


@pytest.fixture(scope="module")
def unpool2d():
    x, i, y = "tensor<2x2x1x2xf32>", "tensor<2x2x1x2xi64>", "tensor<2x2x2x3xf32>"
    text = f"""func.func @main(%x: {x}, %i: {i}) -> {y} {{
      %y = torch.max_unpool2d %x, %i kernel_size [2] stride [1] : ({x}, {i}) -> {y} loc("up"("MaxUnpool"))
      return %y : {y}
    }}"""
    return unspool.compile(parse_mlir(text, "unpool.mlir"))


def test_pytorch_indices_count_over_each_plane_and_the_last_wins(unpool2d):
    x, indices = noise(2, 2, 1, 2), np.array([0, 5, 4, 4, 1, 2, 3, 0]).reshape(2, 2, 1, 2)
    offsets = 6 * np.arange(4).reshape(2, 2, 1, 1)
    assert_same(unpool2d(x, indices), [unpool(x, indices + offsets, (2, 2, 2, 3))], rtol=0, atol=0)


@pytest.mark.parametrize("index", [-1, 6, 2**62])
def test_an_index_outside_the_plane_is_an_error(unpool2d, index):
    with pytest.raises(unspool.UnspoolError, match=r"'up' \(MaxUnpool\): an index is outside the output"):
        unpool2d(noise(2, 2, 1, 2), np.full((2, 2, 1, 2), index))
