"""Weights that stay in 4, 8 or 16 bits, against NumPy on the dequantised ones."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import unspool
from support.c_programs import ARM, emit, run_c
from support.loops import runs_here
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from support.single_nodes import Fixed, node_model
from support.upstream import assert_both_agree, needs_upstream
from unspool import print_mlir

CPUS = ["sse2", "avx2", "avx512", "avx512-vnni"]
ROWS = (1, 2, 7, 13, 100)


def compiled(model, cpu="host", **options):
    if not runs_here(cpu):
        pytest.skip(f"this processor cannot run {cpu}")
    for value in model.graph.input:
        value.type.tensor_type.shape.dim[0].dim_param = "rows"
    return unspool.compile(model, cpu=cpu, threads=2, **options)


def weight_bytes(model):
    return sum(constant.nbytes for constant in model._root.build.program.constants)


def integers(low, high, *shape):
    return np.random.default_rng(shape).integers(low, high, shape)


def packed(codes, bits):
    codes = np.pad(codes, [*[(0, 0)] * (codes.ndim - 1), (0, -codes.shape[-1] % (8 // bits))])
    return (codes.reshape(*codes.shape[:-1], -1, 8 // bits) << np.arange(0, 8, bits)).sum(-1).astype(np.uint8)


def n_bits(depth, columns, block, bits, zeros, **attributes):
    """The model, and its weights as [columns, depth]."""
    blocks = -(-depth // block)
    codes = integers(0, 2**bits, columns, blocks, block)
    scales = noise(columns, blocks) / 8
    points = {
        None: 2 ** (bits - 1),
        "packed": integers(0, 2**bits, columns, blocks),
        "float": 3 + noise(columns, blocks, seed=1),
    }[zeros]
    inputs = [noise(1, depth), Fixed(packed(codes, bits)), Fixed(scales)]
    inputs += [Fixed(packed(points, bits) if zeros == "packed" else points)] if zeros else []
    model, _ = node_model(
        "com.microsoft.MatMulNBits", inputs, K=depth, N=columns, bits=bits, block_size=block, **attributes
    )
    weights = (codes - np.asarray(points)[..., None]) * scales[..., None]
    return model, weights.reshape(columns, -1)[:, :depth]


def rounded(x, block):
    """As ONNX Runtime rounds activations to bytes."""
    blocks = np.pad(x, [(0, 0), (0, -x.shape[1] % block)]).reshape(len(x), -1, block)
    largest = np.abs(blocks).max(-1, keepdims=True)
    steps = np.rint(blocks * (np.float32(127) / largest))
    return (steps * (largest / np.float32(127))).reshape(len(x), -1)[:, : x.shape[1]]


FORMATS = [(96, 64, 32, 4, None), (200, 37, 16, 4, "packed"), (256, 70, 128, 8, None), (64, 20, 32, 2, "packed")]
FORMATS += [(96, 33, 32, 8, "packed"), (64, 48, 32, 4, "float"), (32, 40, 32, 4, None), (2304, 64, 32, 4, None)]


@pytest.mark.parametrize("level", [0, 4])
@pytest.mark.parametrize(
    ("case", "cpu"), [*((case, "host") for case in FORMATS), *zip(FORMATS, CPUS), (FORMATS[0], "avx2")]
)
def test_products_with_blocks_of_codes(case, cpu, level):
    depth, _, block, *_ = case
    model, weights = n_bits(*case, accuracy_level=level)
    run = compiled(model, cpu)
    for rows in ROWS:
        x = noise(rows, depth)
        assert_same(run(x), [np.float32((rounded(x, block) if level else x) @ weights.T)])


@pytest.mark.parametrize(("bits", "zeros"), [(4, None), (4, "packed"), (8, None)])
def test_each_weight_is_widened_exactly_for_any_number_of_rows(bits, zeros):
    model, weights = n_bits(128, 48, 32, bits, zeros)
    run = compiled(model)
    for rows in (1, 8, 128):
        picked = [run(x)[0] for x in np.split(np.eye(128, dtype=np.float32), 128 // rows)]
        np.testing.assert_array_equal(np.concatenate(picked), np.float32(weights.T))


def test_activations_are_rounded_as_in_onnx_runtime_unless_results_must_be_exact():
    model, weights = n_bits(128, 64, 32, 4, None, accuracy_level=4)
    x = noise(1, 128)
    assert_same(compiled(model)(x), run_onnx_runtime(model, {"x0": x}), atol=1e-3)
    assert_same(compiled(model, tuned=False)(x), [np.float32(rounded(x, 32) @ weights.T)])
    assert_same(compiled(model, exact=True)(x), [np.float32(x @ weights.T)])


def test_rounding_keeps_zeros_and_does_not_hide_a_nan():
    model, _ = n_bits(64, 32, 32, 4, None, accuracy_level=4)
    x = np.zeros((3, 64), np.float32)
    x[1, 5], x[2, 40] = np.nan, np.inf
    (y,) = compiled(model)(x)
    assert not y[0].any() and not np.isfinite(y[1:]).any()


@pytest.mark.parametrize("level", [0, 4])
def test_four_bits_stay_four_bits(level):
    model, weights = n_bits(512, 384, 32, 4, None, accuracy_level=level)  # Whole panels on any processor.
    assert weight_bytes(compiled(model)) < 0.64 * weights.size


@pytest.mark.parametrize(
    ("dtype", "scale_shape", "attributes", "has_zeros", "most_bytes"),
    [
        (ml_dtypes.int4, (5, 128), "axis = 0, block_size = 32", False, 0.8),
        (ml_dtypes.uint4, (3, 128), "axis = 0, block_size = 64", True, 0.9),
        (np.int8, (128,), "axis = 1", True, 1.6),
        (np.uint8, (), "axis = 1", True, 1.6),
        (np.int8, (150,), "axis = 0", False, 4.5),
    ],
)
def test_a_product_reads_the_codes_behind_a_dequantize_linear(dtype, scale_shape, attributes, has_zeros, most_bytes):
    info = ml_dtypes.iinfo(dtype)
    constants = {"w": integers(info.min, info.max + 1, 150, 128).astype(dtype), "s": noise(*scale_shape)}
    constants["z"] = np.asarray(integers(info.min, info.max + 1, *scale_shape) * has_zeros).astype(dtype)
    feed = {"x": noise(9, 150)}
    model = graph_model(f"d = DequantizeLinear<{attributes}>(w, s, z) y = MatMul(x, d)", feed, constants)
    run = compiled(model)
    assert_same(run.run(feed), run_onnx_runtime(model, feed))
    assert weight_bytes(run) < most_bytes * constants["w"].size


def test_codes_of_seven_bits_are_widened_too():
    constants = {"w": integers(-64, 64, 64, 40).astype(np.int8), "s": noise(2, 40)}
    x = noise(7, 64)
    model = graph_model("d = DequantizeLinear<axis = 0, block_size = 32>(w, s) y = MatMul(x, d)", {"x": x}, constants)
    assert_same(compiled(model)(x), [x @ (constants["w"] * constants["s"].repeat(32, 0))], atol=1e-3)


@pytest.mark.parametrize("cpu", ["avx2", "sse2", "avx512-vnni"])
@pytest.mark.parametrize("bits", [4, 7, 8])
def test_products_of_bytes_in_blocks_are_exact_at_the_extremes(bits, cpu):
    """No sum of 16 bits may saturate or wrap, whichever two bytes of a word are large."""
    half = 2 ** (bits - 1)
    patterns = np.array(list(itertools.product([0, 1], repeat=4)))
    w = np.tile(np.where(patterns, half - 1, -half), (2, 16)).T.astype(np.int8)
    x = np.tile(np.where(patterns, 127, -128), 16).astype(np.int8)
    feed = {"x": x, "x_scales": np.full((16, 2), 0.5, np.float32)}
    nodes = """a = DequantizeLinear<axis = 1, block_size = 32>(x, x_scales)
        b = DequantizeLinear<axis = 0, block_size = 32>(w, s) y = MatMul(a, b)"""
    model = graph_model(nodes, feed, {"w": w, "s": np.full((2, 32), -4, np.float32)})
    np.testing.assert_array_equal(compiled(model, cpu).run(feed)[0], -2 * x.astype(int) @ w)


@pytest.mark.parametrize(("scale_shape", "attributes"), [((300,), "axis = 0"), ((300, 2), "axis = 1, block_size = 32")])
def test_a_table_that_is_also_a_transposed_weight_stays_in_bytes(scale_shape, attributes):
    constants = {"w": integers(-128, 128, 300, 64).astype(np.int8), "s": noise(*scale_shape)}
    feed = {"x": np.array([299, 0, -7])}
    nodes = f"d = DequantizeLinear<{attributes}>(w, s) e = Gather(d, x) y = Gemm<transB = 1>(e, d)"
    model = graph_model(nodes, feed, constants)
    run = compiled(model)
    assert_same(run.run(feed), run_onnx_runtime(model, feed))
    assert weight_bytes(run) < 2.5 * constants["w"].size


@pytest.mark.parametrize("cpu", ["host", "sse2"])
@pytest.mark.parametrize(("dtype", "depth", "columns"), [(np.float16, 129, 190), (ml_dtypes.bfloat16, 2100, 64)])
def test_sixteen_bit_weights_and_tables(dtype, depth, columns, cpu):
    constants = {"w": noise(depth, columns).astype(dtype), "t": noise(140, depth).astype(dtype)}
    nodes = "a = Cast<to = 1>(w) b = Cast<to = 1>(t) e = Gather(b, x) y = MatMul(e, a)"
    run = compiled(graph_model(nodes, {"x": np.arange(3)}, constants), cpu)
    for rows in ROWS:
        assert_same(run(np.arange(rows)), [np.float32(constants["t"][:rows]) @ np.float32(constants["w"])])
    assert weight_bytes(run) < 1.1 * sum(array.nbytes for array in constants.values())


@pytest.mark.parametrize("odd_one", [1 + 2**-11, 2.0**-25, 3 * 2.0**-25, 65536 + 128, 2**-130 + 2**-149])
def test_one_weight_that_needs_all_its_bits_keeps_them(odd_one):
    weights = np.float32(noise(300, 256).astype(np.float16))
    weights[-1, -1] = odd_one
    x = np.eye(300, dtype=np.float32)[-2:]
    (y,) = compiled(graph_model("y = MatMul(x, w)", {"x": x}, {"w": weights}))(x)
    np.testing.assert_array_equal(y, weights[-2:])


@needs_upstream
@pytest.mark.parametrize("stage", ["linalg", "loops"])
@pytest.mark.parametrize("level", [0, 4])
def test_upstream_gives_the_text_the_same_meaning(stage, level):
    model, _ = n_bits(64, 20, 32, 4, "packed", accuracy_level=level)
    assert_both_agree(print_mlir(unspool.lower(model, stage), locations=False), [noise(1, 64)])


ROW_OF_SEVENS = r"""
#include <stdio.h>
#include "codes.h"

int main(void) {
    static float x[64];
    for (int i = 0; i < 64; i++) x[i] = i % 7 - 3;
    codes_inputs inputs = {{x, {1, 64}}};
    codes_outputs out;
    if (codes_run(codes_create(1), &inputs, &out)) return 1;
    fwrite(out.y0.data, sizeof(float), out.y0.shape[1], stdout);
}
"""


@pytest.mark.parametrize(
    ("cpu", "bits", "zeros", "level"),
    [
        ("neon-dotprod", 4, None, 4),
        ("neon-dotprod", 8, None, 4),
        ("neon-dotprod", 8, "packed", 4),
        ("neon", 4, None, 4),
        ("neon", 4, None, 0),
    ],
)
def test_on_arm(tmp_path, cpu, bits, zeros, level):
    model, weights = n_bits(64, 20, 32, bits, zeros, accuracy_level=level)
    (tmp_path / "main.c").write_text(ROW_OF_SEVENS)
    printed = run_c(ARM, tmp_path, tmp_path / "main.c", emit(model, tmp_path / "codes.o", *ARM["flags"], "--cpu", cpu))
    x = np.arange(64, dtype=np.float32)[None] % 7 - 3
    assert_same([np.frombuffer(printed, np.float32)], [np.float32((rounded(x, 32) if level else x) @ weights.T)[0]])


@pytest.mark.parametrize("cpu", ["avx2", "avx512"])
def test_the_largest_codes_and_bytes_overflow_no_short_sum(cpu):
    inputs = [noise(1, 256), Fixed(np.full((32, 2, 64), 0xFF, np.uint8)), Fixed(np.ones((32, 2), np.float32))]
    model, _ = node_model("com.microsoft.MatMulNBits", inputs, K=256, N=32, block_size=128, accuracy_level=4)
    x = np.float32([[127] * 256, [-127] * 256])
    assert_same(compiled(model, cpu)(x), [x @ np.full((256, 32), 7, np.float32)])
