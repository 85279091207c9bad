"""Arithmetic, reductions and running totals, at the edges of their types."""

import ml_dtypes
import numpy as np
import pytest

from support.models import assert_same, noise
from support.single_nodes import Fixed, check_node, check_refused, ints

SPECIAL = np.float32([0, -1.5, np.inf, -np.inf, np.nan])


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2])
def test_nans_and_infinities_are_found(dtype):
    x = SPECIAL.astype(dtype)
    check_node("IsNaN", [x], [np.isnan(SPECIAL)])
    check_node("IsInf", [x], [np.isinf(SPECIAL)])
    check_node("IsInf", [x], [np.isneginf(SPECIAL)], forms=["static"], detect_positive=0)


def test_integer_powers_are_exact():
    bases, exponents = ints(3, -7, 0, 0, -1, 1, 2), ints(39, 21, 0, 64, 101, -5, -1)
    check_node("Pow", [bases, exponents], [ints(3**39, -(7**21), 1, 0, -1, 1, 0)])
    check_node("Pow", [bases, Fixed(np.float32(19))], [bases**19])
    check_node("Pow", [np.int32([9, 16]), np.float32([0.5, 2])], [np.int32([3, 256])])


def test_an_odd_exponent_keeps_the_sign_of_a_half():
    check_node("Pow", [np.float16([-1]), ints(4097)], [np.float16([-1])])


@pytest.mark.parametrize(("dtype", "fmod"), [(np.int8, 0), (np.int64, 1), (np.float64, 1)])
def test_mod(dtype, fmod):
    a, b = np.array([[7], [-7], [-128]], dtype), np.array([3, -3, -1], dtype)
    check_node("Mod", [a, b], [(np.fmod if fmod else np.mod)(a, b)], fmod=fmod)


def test_integer_division_by_zero_is_an_error():
    check_refused("Div", [ints(1, 2), ints(1, 0)], "division by zero")


def test_broadcasting_of_the_first_opsets():
    a, b = noise(2, 3, 4), noise(3)
    check_node("Sub", [a, b], [a - b[:, None]], broadcast=1, axis=1, opset=6)
    check_node("Clip", [a], [a.clip(None, 0.5)], max=0.5, opset=6)


def test_gemm():
    check_node("Gemm", [noise(5, 3), noise(7, 5), noise(3, 1)], transA=1, transB=1, alpha=0.5, beta=-2.0)
    a, b = noise(2, 5, 3), noise(5, 7)
    check_node("Gemm", [a, b], [a.swapaxes(1, 2) @ b], forms=["symbolic"], transA=1, opset=29)
    check_node("Gemm", [noise(5), b], [noise(5) @ b], forms=["symbolic"], transA=1, opset=29)


@pytest.mark.parametrize("op", ["Sum", "Mean", "Max", "Prod", "L1", "L2", "LogSumExp", "SumSquare"])
def test_reductions(op):
    check_node(f"Reduce{op}", [noise(3, 5, 7), Fixed([-1, 0])], forms=["symbolic", "constant"], keepdims=0)


@pytest.mark.parametrize("opset", [11, 13])
def test_log_softmax(opset):
    check_node("LogSoftmax", [noise(2, 3, 5) * 50], axis=1, opset=opset)


def test_log_softmax_keeps_a_probability_near_one():
    expected = [np.float32([[-np.exp(-30), -30]])]
    check_node("LogSoftmax", [np.float32([[31, 1]])], expected, compare=lambda *both: assert_same(*both, atol=0))


@pytest.mark.parametrize(("axis", "exclusive", "reverse"), [(0, 0, 0), (1, 1, 0), (-1, 0, 1), (1, 1, 1)])
def test_cum_sum(axis, exclusive, reverse):
    check_node("CumSum", [noise(3, 5, 7), Fixed(axis)], exclusive=exclusive, reverse=reverse)


def test_running_totals_of_other_kinds():
    check_node("CumProd", [ints(2, 3, 4), np.int32(0)], [ints(12, 4, 1)], exclusive=1, reverse=1, opset=26)
    check_node("CumSum", [noise(2, 0), Fixed(1)], [noise(2, 0)])
    # Summed in its own 11 bits, this would stop at 2048.
    check_node("CumSum", [np.ones(3000, np.float16), Fixed(0)], [np.arange(1, 3001).astype(np.float16)])
    x = np.float32([-np.inf, -np.inf, 500, 500, np.inf, np.inf, np.nan])
    check_node("LogCumSumExp", [x], [np.float32([*x[:3], 500 + np.log(2), *x[4:]])], opset=29)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint32])
def test_integer_quotients_next_to_a_whole_number(dtype):
    """Vectors of them are divided as floats."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = [value for value in (low, low + 1, -3, 1, 2, 3, 7, high // 3, high - 1, high) if value >= low and value]
    a, b = (side.ravel() for side in np.meshgrid(values, values))
    remainders = np.fmod(a, b)
    operands = [a.astype(dtype), b.astype(dtype)]
    check_node("Div", operands, [((a - remainders) // b).astype(dtype)], forms=["static"])
    check_node("Mod", operands, [remainders.astype(dtype)], forms=["static"], fmod=1)


@pytest.mark.parametrize(("op", "extreme"), [("ReduceMax", np.max), ("ReduceMin", np.min)])
def test_the_extreme_of_a_large_tensor_is_found_in_parts(op, extreme):
    x = noise(3, 40, 600)
    check_node(op, [x], [extreme(x, keepdims=True)], forms=["static", "symbolic"])
    x[2, 39, 599] = np.nan
    check_node(op, [x], [extreme(x, keepdims=True)], forms=["symbolic"])
