"""Quantised ops, the standard ones and ONNX Runtime's."""

import ml_dtypes
import numpy as np
import pytest
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

import unspool
from support.contrib import check_contrib
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from support.single_nodes import Fixed, check_node, check_refused, ints, run_reference

U8, I8 = np.uint8, np.int8


def codes(dtype, *shape, seed=0):
    info = ml_dtypes.iinfo(dtype)
    return np.asarray(np.random.default_rng([seed, *shape]).integers(info.min, info.max + 1, shape)).astype(dtype)


def scales(*shape, around=0.02):
    return np.asarray(around * (1 + np.abs(noise(*shape))), np.float32)


def weights(*arrays):
    return [Fixed(array) for array in arrays]


def assert_within_a_step(actual, expected):
    """Another order of float operations may round a few elements the other way."""
    ((got,), (wanted,)) = actual, expected
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    assert len(np.unique(wanted)) > 4, "the test's result is saturated"
    gaps = np.abs(got.astype(int) - wanted)
    assert gaps.max() <= 1 and gaps.mean() < 0.03


@pytest.mark.parametrize(
    ("dtype", "shape", "node"),
    [
        (U8, (), {}),
        (I8, (7,), {"axis": 1}),
        (np.uint16, (3,), {"axis": -3}),
        (ml_dtypes.int4, (3, 3, 5), {"axis": 1, "block_size": 3}),
        (ml_dtypes.uint2, (3, 7, 1), {"axis": -1, "block_size": 8}),
    ],
)
def test_quantize_and_dequantize(dtype, shape, node):
    parameters, node = [scales(*shape), codes(dtype, *shape)], node | {"opset": 25}
    check_node("QuantizeLinear", [noise(3, 7, 5) / 5, *parameters], run_reference, **node)
    check_node("DequantizeLinear", [codes(dtype, 3, 7, 5), *parameters], run_reference, **node)


def test_quantize_rounds_to_even_before_adding_the_zero_point():
    x = np.float32([0.5, 1.5, -0.5, 1e30, -np.inf, np.nan])
    check_node("QuantizeLinear", [x, np.float32(1), U8(3)], [U8([3, 5, 3, 255, 0, 0])])


def test_scales_must_fit():
    check_refused("DequantizeLinear", [codes(U8, 2, 5), scales(3)], "one for each", forms=["symbolic"])
    check_refused(
        "DequantizeLinear",
        [codes(U8, 2, 5), scales(2, 2)],
        "a scale and a zero point of shape",
        forms=["symbolic"],
        block_size=2,
    )


@pytest.mark.parametrize("x", [noise(3, 17), np.abs(noise(5)), -np.abs(noise(5)), np.zeros(4, np.float32)])
def test_dynamic_quantize(x):
    check_node("DynamicQuantizeLinear", [x], outputs=3)


@pytest.mark.parametrize(
    ("a", "b", "a_zero", "b_zero"),
    [
        (codes(U8, 2, 5, 19), codes(I8, 19, 7), U8(131), None),
        (codes(U8, 5, 19), codes(U8, 3, 19, 7), None, U8(77)),
        (codes(I8, 5, 19), codes(I8, 19, 7), codes(I8, 5), codes(I8, 7)),
        (codes(I8, 2, 5, 19), codes(U8, 2, 19, 7), codes(I8, 2, 5, 1), codes(U8, 2, 1, 7)),
        (codes(U8, 19), codes(I8, 19), U8(9), I8(-4)),
        (codes(U8, 2, 0), codes(I8, 0, 3), U8(9), I8(-4)),
    ],
)
def test_matmul_integer(a, b, a_zero, b_zero):
    rows = 0 if a_zero is None else a_zero[:, None] if a_zero.ndim == 1 else a_zero
    expected = (a.astype(np.int32) - rows) @ (b.astype(np.int32) - (0 if b_zero is None else b_zero))
    check_node("MatMulInteger", [a, b, a_zero, b_zero], [expected])


def test_qlinear_matmul_per_column():
    inputs = [codes(U8, 2, 5, 19), scales(), U8(120), codes(U8, 19, 7), scales(7), codes(U8, 7) // 8 + 112]
    check_node("QLinearMatMul", [*inputs, scales(around=0.5), U8(128)], compare=assert_within_a_step)


CONVOLUTIONS = [
    ((2, 3, 7, 9), (5, 3, 3, 2), {"pads": [1, 0, 2, 1], "strides": [2, 1]}),
    ((2, 4, 11), (6, 2, 3), {"group": 2, "dilations": [2], "pads": [3, 1]}),
    ((1, 5, 6, 7), (5, 1, 3, 3), {"group": 5, "auto_pad": "SAME_LOWER", "strides": [2, 2]}),
]


@pytest.mark.parametrize(("x", "w", "node"), CONVOLUTIONS)
def test_conv_integer(x, w, node):
    check_node("ConvInteger", [codes(U8, *x), codes(U8, *w), U8(101), U8(140)], **node)


@pytest.mark.parametrize(("x", "w", "node"), CONVOLUTIONS)
def test_qlinear_conv_per_filter(x, w, node):
    filters = weights(codes(I8, *w), scales(w[0]), np.zeros(w[0], I8), scales(around=0.5), I8(3))
    inputs = [codes(I8, *x), *weights(scales(), I8(-20)), *filters, Fixed(codes(I8, w[0]).astype(np.int32) * 50)]
    check_node("QLinearConv", inputs, compare=assert_within_a_step, **node)


def quantized(*shape, seed=0):
    return [codes(U8, *shape, seed=seed), *weights(np.float32(0.0213 + seed / 97), U8(120 + seed))]


def result(scale, zero=100):
    return weights(np.float32(scale), U8(zero))


@pytest.mark.parametrize(
    ("op", "inputs", "node"),
    [
        ("QuantizeLinear", [noise(4, 9), *result(0.03)], {}),
        ("QLinearAdd", [*quantized(2, 5, 9), *quantized(5, 1, seed=1), *result(0.0471)], {}),
        ("QLinearMul", [*quantized(2, 5, 9), *quantized(9, seed=1), Fixed(np.float32(0.0471))], {}),
        ("QLinearSigmoid", [*quantized(5, 9), *result(1 / 256, 0)], {}),
        ("QLinearLeakyRelu", [*quantized(5, 9), *result(0.0171)], {"alpha": 0.2}),
        ("QLinearSoftmax", [*quantized(3, 5, 9), *result(1 / 256, 0)], {"axis": 1}),
        ("QLinearGlobalAveragePool", [*quantized(2, 9, 3, 5), *result(0.0171)], {}),
        ("QLinearGlobalAveragePool", [*quantized(2, 3, 5, 9), *result(0.0171)], {"channels_last": 1}),
        ("QLinearAveragePool", [*quantized(2, 3, 6, 7), *result(0.0171)], {"kernel_shape": [3, 2], "pads": [1] * 4}),
        ("QLinearConcat", [*result(0.0271), *quantized(2, 9), *quantized(2, 4, seed=1)], {"axis": -1}),
        ("QLinearWhere", [noise(5, 9) > 0, *quantized(5, 9), *quantized(9, seed=1), *result(0.0271)], {}),
        (
            "QGemm",
            [*quantized(19, 5), *quantized(7, 19, seed=1), np.arange(7, dtype=np.int32) * 999, *result(0.3)],
            {"transA": 1, "transB": 1, "alpha": 0.5},
        ),
    ],
)
def test_operator_form(op, inputs, node):
    if op == "QLinearSoftmax":
        # ONNX Runtime's kernel approximates the exponentials.
        powers = np.exp(inputs[0] * inputs[1].array.astype(np.float64))
        node = node | {"expected": [np.rint(256 * powers / powers.sum(1, keepdims=True)).clip(0, 255).astype(U8)]}
    check_contrib(op, inputs, compare=assert_within_a_step, **node)


@pytest.mark.parametrize(
    ("op", "inputs"),
    [
        ("DequantizeLinear", quantized(4, 9)),
        ("QGemm", [*quantized(5, 19), *quantized(19, 7, seed=1)]),
        ("MatMulIntegerToFloat", [codes(U8, 2, 5, 19), codes(U8, 19, 7), scales(), scales(7), U8(3), None, noise(7)]),
        ("DynamicQuantizeMatMul", [noise(2, 5, 19), codes(U8, 19, 7), scales(7), codes(U8, 7), noise(7)]),
    ],
)
def test_operators_that_give_floats(op, inputs):
    check_contrib(op, inputs)


@pytest.mark.parametrize(("bits", "zeros"), [(4, None), (4, codes(U8, 7, 2)), (4, noise(7, 3)), (8, codes(U8, 7, 3))])
def test_matmul_n_bits(bits, zeros):
    packed = [*weights(codes(U8, 7, 3, 2 * bits), scales(7, 3)), None if zeros is None else Fixed(zeros)]
    node = {"K": 40, "N": 7, "bits": bits, "block_size": 16}
    check_contrib("MatMulNBits", [noise(2, 5, 40), *packed], **node)


@pytest.mark.parametrize(("dtype", "width", "zeros"), [(ml_dtypes.int4, 48, 3), (U8, 24, 2), (U8, 24, None)])
def test_gather_block_quantized(dtype, width, zeros):
    inputs = [Fixed(codes(dtype, 9, width)), ints(8, 0, -2, 3).reshape(2, 2), Fixed(scales(9, 3))]
    inputs += [Fixed(codes(dtype, 9, zeros))] if zeros else []
    check_contrib("GatherBlockQuantized", inputs, block_size=16)


@pytest.mark.parametrize("name", GGUF_FORMATS)
def test_every_gguf_format(name):
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    node = {"format": name, "shape": [3, 2 * elements], "opset": 29}
    forms = ["constant", "static"] if name in ("gguf:q4_k", "gguf:iq2_xxs", "gguf:mxfp4") else ["constant"]
    node |= {"forms": forms, "compare": lambda *both: assert_same(*both, rtol=1e-6, atol=0)}
    check_node("DequantizePacked", [codes(U8, 6 * size)], run_reference, **node)


def test_a_packed_payload_must_have_its_exact_length():
    node = {"format": "gguf:q4_0", "shape": [32], "opset": 29}
    check_refused("DequantizePacked", [codes(U8, 17)], "expected 18 bytes", forms=["symbolic"], **node)


@pytest.mark.parametrize(
    ("activation", "has_minimum"),
    [("Relu(x)", False), ("Clip(x, zero, one)", False), ("Clip(x, minus, one)", True), ("Clip(x, zero, minus)", True)],
)
def test_a_rectified_input_needs_no_minimum(activation, has_minimum):
    limits = {"zero": np.float32(0), "one": np.float32(1), "minus": np.float32(-1)}
    feed = {"x": noise(4, 9)}
    model = graph_model(f"a = {activation}  y, s, z = DynamicQuantizeLinear(a)", feed, limits, ("y", "s", "z"))
    assert ("torch.amin" in str(unspool.lower(model, "torch"))) == has_minimum
    assert_same(unspool.compile(model).run(feed), run_onnx_runtime(model, feed))
