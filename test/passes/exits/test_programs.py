"""Small programs through both exits, for what single ops of one geometry do not show."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper

import unspool
from support.exits import ALL_EXTENSIONS, EXITS, in_xla, needs_arm, through
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from support.unpooling import pool, unpool, windows

seeded = settings(max_examples=15, derandomize=True, deadline=None, database=None)


def check(way, nodes, feed, constants=None, **options):
    model = graph_model(nodes, feed, constants)
    assert_same(through(way, model, **options)(*feed.values()), run_onnx_runtime(model, feed))


@pytest.mark.parametrize("way", EXITS)
@seeded
@given(windows(), st.data())
def test_pool_then_unpool(way, window, data):
    rank = len(window["kernel_shape"])
    flag = st.integers(0, 1)
    shape = (2, 3, *(data.draw(st.integers(6, 8)) for _ in range(rank)))
    x = np.round(noise(*shape) * 2)  # Rounding makes ties, of which the first must win.
    extra = {"dilations": [1 + data.draw(flag) for _ in range(rank)]}
    extra |= {"ceil_mode": data.draw(flag), "storage_order": data.draw(flag)}
    target = (2, 3, *(size + data.draw(flag) for size in shape[2:]))
    nodes = [
        helper.make_node("MaxPool", ["x"], ["values", "indices"], **window, **extra),
        helper.make_node("MaxUnpool", ["values", "indices", "shape"], ["y"], **window),
    ]
    model = graph_model(nodes, {"x": x}, {"shape": np.array(target)}, outputs=["values", "indices", "y"])
    values, indices = pool(x, *window.values(), *extra.values())
    assert_same(through(way, model)(x), [values, indices, unpool(values, indices, target)], rtol=0, atol=0)


@pytest.mark.parametrize("way", EXITS)
def test_the_last_of_repeated_indices_wins(way):
    feed = {"x": noise(2, 3, 5), "i": np.random.default_rng(0).integers(0, 12, (2, 3, 5))}
    model = graph_model("y = MaxUnpool<kernel_shape=[2], strides=[2]>(x, i)", feed)
    assert_same(through(way, model)(*feed.values()), [unpool(*feed.values(), (2, 3, 10))], rtol=0, atol=0)


@pytest.mark.parametrize("way", EXITS)
@seeded
@given(windows(), st.sampled_from(["Conv", "ConvTranspose"]), st.sampled_from([1, 2, 4]), st.integers(1, 2))
def test_convolutions(way, window, op, groups, dilation):
    kernel = window["kernel_shape"]
    weight = noise(8, 4 // groups, *kernel) if op == "Conv" else noise(4, 8 // groups, *kernel)
    node = helper.make_node(op, ["x", "w", "b"], ["y"], group=groups, dilations=[dilation] * len(kernel), **window)
    check(way, [node], {"x": noise(2, 4, *[7, 6, 8][: len(kernel)])}, {"w": weight, "b": noise(8)})


@pytest.mark.parametrize("way", EXITS)
@pytest.mark.parametrize("coordinates", ["half_pixel", "asymmetric", "align_corners"])
def test_each_rounding_of_resize(way, coordinates):
    modes = [
        *(f'nearest_mode="{mode}"' for mode in ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")),
        'mode="linear"',
    ]
    nodes = [
        f'y{at} = Resize<coordinate_transformation_mode="{coordinates}", {mode}>(x, , , s)'
        for at, mode in enumerate(modes)
    ]
    joined = "y = Concat<axis=0>(y0, y1, y2, y3, y4)"
    check(way, " ".join([*nodes, joined]), {"x": noise(1, 2, 5, 8)}, {"s": np.array([1, 2, 9, 4])})


@pytest.mark.parametrize("way", EXITS)
def test_more_axes_than_tosa_has(way):
    nodes = """wide = Reshape(x, s) moved = Transpose<perm=[7, 2, 0, 1, 6, 4, 5, 3]>(wide) sum = Add(moved, row)
        twice = Concat<axis=2>(sum, moved) padded = Pad(twice, pads) less = ReduceMax(padded, axes) y = Flatten(less)"""
    constants = {
        "s": np.full(8, 2),
        "row": noise(2, 1, 2, 1, 2, 1, 2),
        "pads": np.arange(16) % 2,
        "axes": np.array([1, 5]),
    }
    check(way, nodes, {"x": noise(256)}, constants)


@pytest.mark.parametrize("way", EXITS)
def test_a_whole_quotient_is_not_rounded_down(way):
    whole = np.arange(1, 200, dtype=np.float32)
    check(way, "q = Div(a, b) y = Floor(q)", {"a": whole * 3, "b": whole})


@pytest.mark.parametrize("way", EXITS)
@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize(
    "rounding",
    [
        "y = Floor(q)",
        "n = Neg(q) y = Ceil(n)",
        "y = Cast<to=6>(q)",
        "t = Transpose(q) s = Sub(t, one) r = Relu(s) y = Cast<to=6>(r)",
        "h = Mul(q, half) y = Round(h)",
    ],
)
def test_nor_is_one_by_a_single_divisor(way, is_constant, rounding):
    """The reciprocal of 41, times a multiple of 41, is often a little less than a whole number."""
    feed = {"a": np.arange(1, 201, dtype=np.float32).reshape(8, 25) * 41}
    constants = {"one": np.float32(1), "half": np.float32(0.5)}
    (constants if is_constant else feed)["b"] = np.array([41], np.float32)
    check(way, f"q = Div(a, b) {rounding}", feed, constants)


LOOP = """y = Loop(n, go, x) <body = step (int64 i, bool on, float[3] so_far) => (bool again, float[3] next) {
    next = Add(so_far, x) total = ReduceSum<keepdims=0>(next) again = Less(total, most) }>"""


@pytest.mark.parametrize("way", EXITS)
def test_a_loop_that_its_data_ends(way):
    constants = {"n": np.array(50), "go": np.array(True), "most": np.float32(20)}
    check(way, LOOP, {"x": np.ones(3, np.float32)}, constants, extensions=ALL_EXTENSIONS[way])
    if way == "tosa":
        with pytest.raises(unspool.UnspoolError, match=r"Loop.*extension controlflow"):
            unspool.lower(graph_model(LOOP, {"x": noise(3)}, constants), "tosa")


def test_one_text_serves_two_sizes():
    nodes = """c = Conv<pads=[1, 1, 1, 1]>(x, w) p, i = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(c)
        s = Shape(c) u = MaxUnpool<kernel_shape=[2, 2], strides=[2, 2]>(p, i, s) f = Flatten(u) y = Softmax(f)"""
    model = graph_model(nodes, {"x": noise(1, 2, 4, 4)}, {"w": noise(3, 2, 3, 3)}, symbolic=True)
    run = in_xla(unspool.lower(model, "stablehlo"))
    for x in noise(1, 2, 4, 6), noise(3, 2, 8, 10):
        assert_same(run(x), run_onnx_runtime(model, {"x": x}))
    with pytest.raises(unspool.UnspoolError, match="--shape"):
        unspool.lower(model, "tosa")


def test_sizes_that_would_give_another_rank_are_an_error():
    run = in_xla(unspool.lower(graph_model("y = Squeeze(x)", {"x": noise(2, 3)}, symbolic=True), "stablehlo"))
    assert run(noise(2, 3))[0].shape == (2, 3)
    with pytest.raises(Exception, match="changes the rank"):
        run(noise(1, 3))


@needs_arm
def test_ports_with_their_channels_last():
    x = noise(1, 2, 5, 6)
    model = graph_model("c = Conv(x, w) y = Relu(c)", {"x": x}, {"w": noise(3, 2, 3, 3)})
    (y,) = through("tosa", model, channels_last=True)(x.transpose(0, 2, 3, 1))
    assert_same([y.transpose(0, 3, 1, 2)], run_onnx_runtime(model, {"x": x}))


def test_a_kept_composite_runs_as_its_decomposition():
    check("stablehlo", "y = Softmax(x)", {"x": noise(2, 5)}, keep=["softmax"])
