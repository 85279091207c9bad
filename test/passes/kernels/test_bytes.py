"""Kernels that read and make bytes give exactly what the plain arithmetic does."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import unspool
from support.models import check_graph, graph_model
from unspool.codegen.aot.objects import listing
from unspool.passes.kernels import byte_signs


def any_bytes(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(0).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def by_reference(nodes, feed, constants):
    """ONNX Runtime's products of bytes may saturate."""
    return ReferenceEvaluator(graph_model(nodes, feed, constants)).run(None, feed)


SWISH = """
    a = DequantizeLinear (x, scale, zero)  b = Sigmoid (a)  c = QuantizeLinear (b, fine, zero)
    d = DequantizeLinear (c, fine, zero)   e = Mul (a, d)   y = QuantizeLinear (e, scale, zero)
"""


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("symbolic", [False, True])
def test_a_table_with_a_scale_that_is_an_input(dtype, symbolic):
    feed = {"x": any_bytes(dtype, 67, 111), "scale": np.array(0.043, np.float32)}
    constants = {"fine": np.float32(1 / 128), "zero": dtype(101)}
    check_graph(SWISH, feed, constants, outputs=("y", "b"), symbolic=symbolic)
    assert "256xi8" in str(unspool.lower(graph_model(SWISH, feed, constants, symbolic=symbolic), "loops"))


def test_no_table_divides_by_a_byte_that_never_occurs():
    nodes = "a = Cast <to = 6> (x) b = Div (many, a) c = Cast <to = 1> (b) d = Log (c) y = Tanh (d)"
    feed = {"x": any_bytes(np.uint8, 5000) | 1}
    check_graph(nodes, feed, {"many": np.int32(999)})
    assert "256x" not in str(unspool.lower(graph_model(nodes, feed, {"many": np.int32(999)}), "loops"))


@pytest.mark.parametrize("zero", [np.int8(-128), np.int8(3), np.uint8(0), np.uint8(255), np.int16(-7)])
def test_ties_and_limits_in_wide_vectors_and_their_tails(zero):
    x = np.float32([np.inf, -np.inf, 3e38, -3e38, *np.arange(-603, 604) / 2])
    limits = np.iinfo(zero.dtype)
    expected = np.clip(np.rint(x) + zero, limits.min, limits.max).astype(zero.dtype)
    check_graph(
        "y = QuantizeLinear (x, one, zero)", {"x": x}, {"one": np.float32(1), "zero": zero}, expected=[expected]
    )


@pytest.mark.parametrize("data", [np.int8, np.uint8])
@pytest.mark.parametrize("weights", [np.int8, np.uint8])
@pytest.mark.parametrize(
    ("product", "x", "w"),
    [
        ("MatMulInteger", (2, 5, 36), (36, 19)),
        ("ConvInteger <pads = [1, 0, 2, 1], group = 2>", (1, 32, 6, 7), (12, 16, 3, 2)),
        ("ConvInteger <pads = [1, 1, 1, 1]>", (1, 3, 6, 37), (8, 3, 3, 3)),
    ],
)
def test_data_of_the_other_sign(monkeypatch, data, weights, product, x, w):
    other = np.dtype(np.uint8 if data == np.int8 else np.int8)
    monkeypatch.setattr(byte_signs, "_wanted_type", lambda *_: other)  # Whichever sign this processor wants.
    nodes = f"y = {product} (x, w, zero)"
    feed = {"x": any_bytes(data, *x)}
    constants = {"w": any_bytes(weights, *w), "zero": data(77)}
    loops = unspool.lower(graph_model(nodes, feed, constants), "loops")
    assert "arith.xori" in str(loops)
    np.testing.assert_array_equal(unspool.compile(loops).run(feed), by_reference(nodes, feed, constants))


def test_seven_bit_weights_of_a_large_convolution():
    nodes = "y = ConvInteger <pads = [1, 1, 1, 1]> (x, w, zero)"
    feed = {"x": any_bytes(np.int8, 1, 64, 18, 21)}
    constants = {"w": any_bytes(np.int8, 48, 64, 3, 3) // 2, "zero": np.int8(-5)}
    check_graph(nodes, feed, constants, expected=by_reference(nodes, feed, constants))


@pytest.mark.parametrize("taps", [3, 7, 17])
@pytest.mark.parametrize("weight_zero", [np.int8(0), np.uint8(255)])
def test_depthwise_convolutions(taps, weight_zero):
    nodes = f"""
        a = Transpose <perm = [0, 3, 1, 2]> (x)
        y = QLinearConv <pads = {[taps // 2] * 4}, group = 20> (a, one, zero, w, one, w_zero, scale, zero, bias)
    """
    feed = {"x": any_bytes(np.uint8, 1, 9, 11, 20)}
    constants = {"w": any_bytes(weight_zero.dtype, 20, 1, taps, taps), "w_zero": weight_zero, "zero": np.uint8(120)}
    constants |= {"one": np.float32(1), "scale": np.float32(1024), "bias": np.arange(20, dtype=np.int32) * 99}
    check_graph(nodes, feed, constants)


@pytest.mark.parametrize(
    ("cpu", "data", "instruction"),
    [("avx512-vnni", np.int8, "vpdpbusd"), ("neon-dotprod", np.uint8, "sdot")],
)
def test_other_processors_get_their_dot_product(cpu, data, instruction):
    nodes = "x = QLinearMatMul (input, scale, zero, w, scale, w_zero, scale, zero)" + SWISH
    constants = {"w": any_bytes(np.int8, 32, 96), "w_zero": np.int8(0), "zero": data(9)}
    constants |= {"scale": np.float32(0.01), "fine": np.float32(1 / 128)}
    model = graph_model(nodes, {"input": any_bytes(data, 48, 32)}, constants)
    assert instruction in listing(unspool.lower(model, "loops", cpu=cpu), assembly=True)


@pytest.mark.parametrize("symbolic", [False, True])
def test_live_depthwise_weights(symbolic):
    nodes = """
        a = ConvInteger (x, mix)  b = Cast <to = 2> (a)
        c = ConvInteger <pads = [1, 1, 1, 1], group = 20> (b, w)  d = Cast <to = 2> (c)
        y = ConvInteger (d, mix)
    """
    feed = {"x": any_bytes(np.uint8, 2, 20, 9, 11), "w": any_bytes(np.uint8, 20, 1, 3, 3)}
    check_graph(nodes, feed, {"mix": any_bytes(np.uint8, 20, 20, 1, 1)}, symbolic=symbolic)


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("weights", [np.int8, np.uint8])
def test_an_odd_sum_of_two_activations(weights, symbolic):
    nodes = "y = MatMulInteger (a, b, zero)"
    feed = {"a": any_bytes(np.uint8, 3, 9, 37), "b": any_bytes(weights, 37, 20)}
    constants = {"zero": np.uint8(77)}
    check_graph(nodes, feed, constants, symbolic=symbolic, expected=by_reference(nodes, feed, constants))
