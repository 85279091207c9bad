"""Each schedule on sizes that leave partial vectors, tiles and blocks, for every x86 target that runs here."""

import numpy as np
import pytest

import unspool
from support.guard_pages import run_guarded
from support.loops import where_it_runs
from support.models import assert_same, graph_model, noise, run_onnx_runtime

CPUS = [where_it_runs("avx2"), where_it_runs("avx512-vnni")]


def kinds_of(model, cpu):
    module = unspool.lower(model, "loops", cpu=cpu)
    return {op.attributes["unspool.kind"].data for op in module.ops if "unspool.kind" in op.attributes}


def check(nodes, feed, constants, cpu, symbolic=(), kind=None):
    """`symbolic` lists the axes of every input that are left unknown."""
    model = graph_model(nodes, feed, constants)
    for declared in model.graph.input:
        for axis in symbolic:
            declared.type.tensor_type.shape.dim[axis].dim_param = f"size{axis}"
    expected, compiled = run_onnx_runtime(model, feed), unspool.compile(model, cpu=cpu, threads=2)
    assert_same(compiled.run(feed), expected, atol=2e-5)
    assert kind is None or kind in kinds_of(model, cpu)
    return model, compiled


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(("rows", "depth", "columns"), [(1, 33, 70), (101, 64, 128), (13, 2500, 67)])
def test_matmul_with_an_epilogue(rows, depth, columns, cpu):
    constants = {"w": noise(depth, columns), "b": noise(columns)}
    check("p = MatMul(x, w) s = Add(p, b) y = Relu(s)", {"x": noise(rows, depth)}, constants, cpu, kind="matmul")


@pytest.mark.parametrize("cpu", CPUS)
def test_every_remainder_of_an_unknown_row_count(cpu):
    model, compiled = check("y = MatMul(x, w)", {"x": noise(7, 20)}, {"w": noise(20, 40)}, cpu, symbolic=[0])
    for rows in (0, *range(1, 14), 97, 300):
        feed = {"x": noise(rows, 20)}
        assert_same(run_guarded(compiled, feed), run_onnx_runtime(model, feed))


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(("data", "weights", "depth"), [("u1", "i1", 64), ("i1", "i1", 30), ("u1", "u1", 7)])
def test_integer_products_are_exact_at_the_extremes(data, weights, depth, cpu):
    def extremes(dtype, *shape):
        return np.random.default_rng(0).choice([np.iinfo(dtype).min, np.iinfo(dtype).max, 3], shape).astype(dtype)

    x, w = extremes(data, 11, depth), extremes(weights, depth, 40)
    model = graph_model("y = MatMulInteger(x, w)", {"x": x}, {"w": w})
    assert_same(unspool.compile(model, cpu=cpu)(x), [x.astype("i4") @ w.astype("i4")])


@pytest.mark.parametrize("cpu", CPUS)
def test_weights_of_seven_bits_do_not_share_a_kernel_with_larger_ones(cpu):
    x = np.full((11, 64), 255, np.uint8)
    weights = {name: np.tile(np.int8([most, -most]), (64, 20)) for name, most in (("small", 64), ("large", 65))}
    model = graph_model("y = MatMulInteger(x, small) z = MatMulInteger(x, large)", {"x": x}, weights, ("y", "z"))
    assert_same(unspool.compile(model, cpu=cpu)(x), [x.astype("i4") @ w.astype("i4") for w in weights.values()])


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(
    ("attributes", "weight", "kind"),
    [
        ("pads=[1, 1, 1, 1]", (32, 32, 3, 3), "winograd"),
        ("pads=[2, 0, 0, 1], strides=[2, 1]", (20, 32, 3, 2), "convolution"),
        ("pads=[1, 1, 1, 1], group=2", (36, 16, 3, 3), "convolution"),
        ("pads=[1, 1, 1, 1], group=32", (32, 1, 3, 3), "band"),
    ],
)
def test_convolution_between_two_others(attributes, weight, kind, cpu):
    nodes = f"a = Conv<pads=[1, 1, 1, 1]>(x, u) b = Conv<{attributes}>(a, v) c = Relu(b) y = Conv(c, w)"
    constants = {"u": noise(32, 3, 3, 3), "v": noise(*weight), "w": noise(5, weight[0], 1, 1)}
    model, compiled = check(nodes, {"x": noise(2, 3, 21, 18)}, constants, cpu, symbolic=[0, 2, 3], kind=kind)
    for shape in ((1, 3, 1, 2), (1, 3, 5, 110)):
        feed = {"x": noise(*shape)}
        assert_same(run_guarded(compiled, feed), run_onnx_runtime(model, feed), atol=2e-5)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(
    ("shape", "order"), [((161, 131), [1, 0]), ((2, 35, 21, 29), [0, 2, 3, 1]), ((9000, 17), [1, 0])]
)
def test_large_transpositions(shape, order, cpu):
    nodes = f"t = Transpose<perm={order}>(x) y = Relu(t)"
    check(nodes, {"x": noise(*shape)}, {}, cpu, symbolic=[0], kind="elementwise")


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(("ways", "dtype"), [(2, "f4"), (3, "u1"), (4, "f8"), (7, "i2"), (19, "f4")])
def test_transpositions_in_registers_stay_inside_their_buffers(ways, dtype, cpu):
    feed = {"x": noise(2, ways, 75, dtype=dtype)}
    _, compiled = check("y = Transpose<perm=[0, 2, 1]>(x)", feed, {}, cpu, symbolic=[2])
    for length in (1, 16, 37):
        x = noise(2, ways, length, dtype=dtype)
        assert_same(run_guarded(compiled, {"x": x}), [x.transpose(0, 2, 1)])


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(
    ("attributes", "weight"),
    [("pads=[3, 2, 3, 2], group=21", (21, 1, 7, 5)), ("pads=[1, 1, 1, 1], strides=[1, 2]", (1, 21, 3, 3))],
)
def test_windows_slide_over_lines_of_any_length(attributes, weight, cpu):
    constants = {"u": noise(21, 3, 1, 1), "w": noise(*weight), "v": noise(16, weight[0], 1, 1)}
    nodes = f"a = Conv(x, u) b = Conv<{attributes}>(a, w) y = Conv(b, v)"
    model, compiled = check(nodes, {"x": noise(1, 3, 5, 19)}, constants, cpu, symbolic=[3])
    for width in (1, 7, 8, 33):
        feed = {"x": noise(1, 3, 5, width)}
        assert_same(run_guarded(compiled, feed), run_onnx_runtime(model, feed), atol=2e-5)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("taps", [3, 5])
def test_bytes_with_few_channels(taps, cpu):
    feed = {"x": noise(2, 3, 13, 17, dtype="u1")}
    constants = {"w": noise(20, 3, taps, taps, dtype="u1"), "a": np.uint8(9), "b": np.uint8(14)}
    nodes = "y = ConvInteger<pads=[1, 2, 1, 0], strides=[1, 2]>(x, w, a, b)"
    model, compiled = check(nodes, feed, constants, cpu, symbolic=[3])
    assert_same(run_guarded(compiled, feed), run_onnx_runtime(model, feed))


def test_a_channel_shuffle_between_convolutions():
    nodes = """a = Conv(x, u) b = Conv(x, v) c = Concat<axis=1>(a, b)
        d = Reshape(c, groups) e = Transpose<perm=[0, 2, 1, 3, 4]>(d) f = Reshape(e, image)
        g, h = Split<axis=1, num_outputs=2>(f) i = Conv(h, w) y = Concat<axis=1>(g, i)"""
    constants = {"u": noise(29, 3, 1, 1), "v": noise(29, 3, 1, 1, seed=1), "w": noise(20, 29, 1, 1)}
    constants |= {"groups": np.int64([1, 2, 29, 5, 6]), "image": np.int64([1, 58, 5, 6])}
    check(nodes, {"x": noise(1, 3, 5, 6)}, constants, "host")


def test_a_resized_image_is_computed_in_its_place_and_keeps_its_channels_last():
    nodes = 'a = Conv(x, u) b = Resize<mode="linear">(a, , scales) c = Concat<axis=1>(b, z) y = Conv(c, w)'
    constants = {"u": noise(24, 3, 1, 1), "w": noise(20, 40, 1, 1), "scales": np.float32([1, 1, 2, 3])}
    model, _ = check(nodes, {"x": noise(1, 3, 5, 6), "z": noise(1, 16, 10, 18)}, constants, "host")
    loops = str(unspool.lower(model, "loops"))
    assert "memref<1x10x18x40xf32>" in loops
    assert "memref<1x10x18x24xf32>" not in loops


@pytest.mark.parametrize("cpu", CPUS)
def test_products_of_data_that_is_stored_by_columns(cpu):
    check("y = Conv(x, w)", {"x": noise(2, 70, 9, 11)}, {"w": noise(65, 70, 1, 1)}, cpu, kind="matmul")
    check("y = Gemm<transA=1>(x, w)", {"x": noise(70, 99)}, {"w": noise(70, 65)}, cpu, kind="matmul")


def test_winograd_keeps_nan_and_infinity_where_they_belong():
    x, w = noise(1, 32, 30, 30), np.abs(noise(32, 32, 3, 3))
    x[0, 3, 9, 9], x[0, 5, 20, 29], x[0, 0, 0, 0] = np.inf, np.nan, -np.inf
    check("y = Conv<pads=[1, 1, 1, 1]>(x, w)", {"x": x}, {"w": w}, "host", kind="winograd")


def test_exact_turns_winograd_off():
    model = graph_model("y = Conv(x, w)", {"x": noise(1, 32, 30, 30)}, {"w": noise(32, 32, 3, 3)})
    assert "@winograd" in str(unspool.lower(model, "loops"))
    assert "@winograd" not in str(unspool.lower(model, "loops", exact=True))


@pytest.mark.parametrize("cpu", CPUS)
def test_attention_at_many_lengths(cpu):
    nodes = "t = Transpose<perm=[0, 2, 1]>(k) s = MatMul(q, t) p = Softmax(s) y = MatMul(p, v)"

    def feed(length):
        return {name: noise(3, length, 24, seed=seed) for seed, name in enumerate("qkv")}

    model, compiled = check(nodes, feed(50), {}, cpu, symbolic=[1], kind="attention")
    for length in (1, 16, 25, 131):
        assert_same(run_guarded(compiled, feed(length)), run_onnx_runtime(model, feed(length)))


def test_weights_that_are_packed_at_run_time_keep_their_layout():
    feed = {name: noise(2, 4, 8, 16, dtype="f8", seed=seed) for seed, name in enumerate("qk")}
    check("t = Transpose<perm=[0, 1, 3, 2]>(k) y = MatMul(q, t)", feed, {}, "host", kind="matmul")


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("width", [5, 64, 211])
def test_layer_norm(width, cpu):
    constants = {"g": noise(width), "b": noise(width, seed=1)}
    check("y = LayerNormalization(x, g, b)", {"x": noise(2, 19, width) + 3}, constants, cpu, [0, 1], kind="rows")
