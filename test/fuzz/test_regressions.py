"""The smallest form of each fault that random graphs have found."""

import numpy as np
import pytest

import unspool
from fuzz.comparisons import PRESETS
from support.guard_pages import run_guarded
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from unspool.frontends.mlir import text


def check(nodes, feed, constants=None, cpu=None, **options):
    model = graph_model(nodes, feed, constants, **options)
    assert_same(run_guarded(unspool.compile(model, cpu=cpu), feed), run_onnx_runtime(model, feed))


@pytest.mark.parametrize("cpu", PRESETS)
@pytest.mark.parametrize("wide, narrow", [(np.float32, 3), (np.int32, 5), (np.int64, 6)])
def test_a_narrowed_tail_of_one_element_is_stored_at_its_new_width(cpu, wide, narrow):
    feed = {"x": noise(5, 17, dtype=wide), "k": noise(17, dtype=wide)}
    check(f"a = Add(x, k) y = Cast<to={narrow}>(a)", feed, cpu=cpu)


@pytest.mark.parametrize("condition", [True, False])
def test_a_branch_that_reorders_its_result_keeps_the_type_of_the_other(condition):
    nodes = """
        a = Conv(x, w)
        y = If(c) <then_branch = t () => (b) { b = Softmax<axis=1>(a) }, else_branch = e () => (d) { d = Neg(x) }>
    """
    check(nodes, {"x": noise(1, 32, 5, 7), "c": np.array(condition)}, {"w": noise(6, 32, 3, 3)})


def test_an_empty_operand_that_fits_counts_along_the_axis_of_a_concat():
    check("y = Concat<axis=1>(x, k, x)", {"x": noise(0, 2)}, {"k": noise(0, 4)}, symbolic=True)


@pytest.mark.parametrize("cpu", PRESETS)
def test_an_image_larger_than_its_one_window_is_not_packed_as_weights(cpu):
    feed = {"x": noise(3, 16, 1, 2), "w": noise(24, 16, 3, 3)}
    check("y = Conv<pads=[1, 1, 2, 0], strides=[2, 2]>(x, w)", feed, cpu=cpu)


def test_padding_stands_in_for_scratch_memory_of_another_type():
    feed = {"x": noise(385, 20, 2, 2, 2), "w": noise(20, 33, 2, 2, 2)}
    nodes = "y = ConvTranspose<pads=[1, 0, 1, 0, 0, 1]>(x, w)"
    text.verify(unspool.lower(graph_model(nodes, feed), "loops", cpu="avx2"))
    check(nodes, feed)


def test_a_single_trip_appends_a_carried_value_whose_type_is_more_open_than_its_shape():
    body = "b (int64 i, bool c, float[?, ?] v) => (bool d, float[?, ?] w) { w = Concat<axis=1>(v, v) d = Identity(c) }"
    check(f"y = Loop<body = {body}>(once, go, x)", {"x": noise(4, 6)}, {"once": np.int64(1), "go": np.array(True)})


def test_a_loop_reads_the_shape_of_one_whose_buffer_is_not_carried():
    first = "b (int64 i, bool c, float[?, ?] v) => (bool d, float[?, ?] w) { w = Where(pick, v, x) d = Identity(c) }"
    second = """b (int64 j, bool e, float[?] u) => (bool f, float[?] t, float[?] s) {
        t = Add(u, flat) f = Identity(e) s = Neg(u)
    }"""
    nodes = f"""
        a = Loop<body = {first}>(trips, go, x)
        flat = Reshape(a, shape)
        z, y = Loop<body = {second}>(trips, go, flat)
    """
    feed = {"x": noise(2, 3), "pick": np.array(True), "trips": np.array(2), "shape": np.array([6])}
    model = graph_model(nodes, feed, {"go": np.array(True)})
    assert_same(unspool.compile(model, tuned=False).run(feed), run_onnx_runtime(model, feed))


def test_a_large_flat_channel_normalises_to_the_bias():
    feed = {"x": np.float32([1e4, 0]).reshape(2, 1, 1)}
    model = graph_model("y = InstanceNormalization(x, s, b)", feed, {"s": np.float32([1.1]), "b": np.float32([-0.4])})
    assert_same(unspool.compile(model).run(feed), [np.full((2, 1, 1), -0.4, np.float32)])


@pytest.mark.parametrize("keep", [[], ["attention"]])
def test_a_product_of_constants_is_not_taken_for_attention(keep):
    nodes = 'all, last = LSTM<hidden_size=16, activations=["Tanh", "Sigmoid", "Softsign"]>(x, w, r) y = Softmax(last)'
    feed, constants = {"x": noise(1, 3, 1), "w": noise(1, 64, 1)}, {"r": noise(1, 64, 16)}
    model = graph_model(nodes, feed, constants)
    assert_same(
        unspool.compile(unspool.lower(model, "torch", keep=keep))(*feed.values()), run_onnx_runtime(model, feed)
    )


def test_the_ranks_tell_how_many_coordinates_a_scatter_has():
    feed = {"x": noise(3, 2, 4), "at": np.array([[2], [0]]), "new": noise(2, 2, 4)}
    model = graph_model("y = ScatterND(x, at, new)", feed, symbolic=True)
    compiled = unspool.compile(unspool.lower(model, "loops"))
    assert_same(compiled(*feed.values()), run_onnx_runtime(model, feed))
    with pytest.raises(unspool.UnspoolError, match="need indices of 1 coordinates"):
        compiled(feed["x"], np.zeros((2, 2), np.int64), feed["new"])


@pytest.mark.parametrize("cpu", PRESETS)
def test_a_masked_load_of_which_a_shuffle_drops_most_lanes(cpu):
    nodes = 'a = NonZero(x) b = Transpose(a) c = Pad<mode="reflect">(b, pads) y = Where(pick, other, c)'
    feed = {"x": noise(2304, 3), "other": np.arange(6913).reshape(-1, 1)}
    check(nodes, feed, {"pads": np.array([1, 1, 0, 0]), "pick": noise(6913, 1) > 0}, cpu=cpu)
