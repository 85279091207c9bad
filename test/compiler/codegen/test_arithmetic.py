"""Each scalar and vector op against NumPy or Python."""

import math

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.loops import elementwise, executable

both_shapes = pytest.mark.parametrize("lanes", [0, 8])
INTEGERS = np.array([-(2**31), -7, -2, -1, 1, 2, 7, 2**31 - 1], np.int32)
FLOATS = np.array([np.nan, -np.inf, -2.5, -0.5, 0.25, 1.5, 3.0, np.inf], np.float32)


def pairs(values):
    return [grid.reshape(-1).copy() for grid in np.meshgrid(values, values)]


def apply(body, types, output, arrays, lanes, cpu="host"):
    with np.errstate(all="ignore"):
        return executable(elementwise(body, types, output, lanes), cpu)(arrays)[0]


def unsigned(n):
    return n % 2**32


def truncating(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


INTEGER_OPS = {
    "arith.subi": lambda a, b: a - b,
    "arith.muli": lambda a, b: a * b,
    "arith.xori": lambda a, b: a ^ b,
    "arith.minui": lambda a, b: min(a, b, key=unsigned),
    "arith.maxsi": max,
    "arith.divsi": truncating,
    "arith.divui": lambda a, b: unsigned(a) // unsigned(b),
    "arith.remsi": lambda a, b: a - b * truncating(a, b),
    "arith.remui": lambda a, b: unsigned(a) % unsigned(b),
    "arith.floordivsi": lambda a, b: a // b,
    "arith.ceildivsi": lambda a, b: -(-a // b),
    "arith.ceildivui": lambda a, b: -(-unsigned(a) // unsigned(b)),
    "math.ipowi": lambda a, b: pow(a, b, 2**32) if b >= 0 else a ** (b % 2) if abs(a) == 1 else 0,
}


@both_shapes
@pytest.mark.parametrize("op", INTEGER_OPS)
def test_integer_op(op, lanes):
    a, b = pairs(INTEGERS)
    found = apply(f"%y = {op} %x0, %x1 : T(i32)", ["i32", "i32"], "i32", [a, b], lanes)
    assert found.view(np.uint32).tolist() == [unsigned(INTEGER_OPS[op](x, y)) for x, y in zip(a.tolist(), b.tolist())]


def test_a_zero_divisor_in_one_lane_does_not_trap():
    divisors = np.array([0, 7] * 4, np.int32)
    found = apply("%y = arith.divsi %x0, %x1 : T(i32)", ["i32", "i32"], "i32", [np.full(8, 21, np.int32), divisors], 8)
    assert found[1::2].tolist() == [3] * 4


def test_the_high_half_of_a_product():
    a, b = pairs(np.array([-(2**63), -3, 5, 2**63 - 1]))
    found = apply("%low, %y = arith.mulsi_extended %x0, %x1 : i64", ["i64", "i64"], "i64", [a, b], 0)
    assert found.tolist() == [x * y >> 64 for x, y in zip(a.tolist(), b.tolist())]


FLOAT_OPS = {
    "arith.divf": np.divide,
    "arith.maximumf": np.maximum,
    "arith.minimumf": np.minimum,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
    "math.copysign": np.copysign,
    "math.powf": np.power,
    "math.atan2": np.arctan2,
}
FUNCTIONS = {
    "absf": np.abs,
    "roundeven": np.rint,
    "floor": np.floor,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "exp": np.exp,
    "log1p": np.log1p,
    "asinh": np.arcsinh,
    "erf": np.vectorize(math.erf),
}


@both_shapes
@pytest.mark.parametrize("op", FLOAT_OPS)
def test_float_op(op, lanes):
    a, b = pairs(FLOATS)
    with np.errstate(all="ignore"):
        expected = FLOAT_OPS[op](a, b)
    assert_allclose(apply(f"%y = {op} %x0, %x1 : T(f32)", ["f32", "f32"], "f32", [a, b], lanes), expected, rtol=1e-6)


@pytest.mark.parametrize(("element", "dtype", "cpu"), [("f32", np.float32, "host"), ("f64", np.float64, "sse2")])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(name, element, dtype, cpu):
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[name](FLOATS.astype(dtype))
    found = apply(f"%y = math.{name} %x0 : T({element})", [element], element, [FLOATS.astype(dtype)], 4, cpu)
    assert_allclose(found, expected, rtol=1e-6)


@both_shapes
def test_booleans_are_bytes_and_any_but_zero_is_true(lanes):
    flags = np.array([0, 1, 2, 255] * 2, np.uint8).view(bool)
    body = "%less = arith.cmpf ult, %x1, %x1 : T(f32)\n%y = arith.xori %x0, %less : T(i1)"
    found = apply(body, ["i1", "f32"], "i1", [flags, FLOATS], lanes)
    assert found.view(np.uint8).tolist() == [1, 1, 1, 1, 0, 1, 1, 1]


def test_dense_constants_keep_their_bits():
    body = """%k = arith.constant dense<[0x7FC00123, -0.0, 0xFF800000, 1.0e-45]> : vector<4xf32>
              %y = arith.bitcast %k : vector<4xf32> to vector<4xi32>"""
    found = apply(body, ["i32"], "i32", [INTEGERS[:4]], 4)
    assert found.view(np.uint32).tolist() == [0x7FC00123, 0x80000000, 0xFF800000, 1]


HALVES = pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
EVERY_PATTERN = np.arange(2**16, dtype=np.uint16)


def same_numbers(found, expected):
    found, expected = found.astype(np.float64), expected.astype(np.float64)
    assert_array_equal(found, expected)
    assert_array_equal(np.signbit(found[expected == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@HALVES
@both_shapes
@pytest.mark.parametrize("cpu", ["host", "sse2"])
def test_16_bit_floats_round_to_nearest_even(name, dtype, lanes, cpu):
    every = EVERY_PATTERN.view(dtype)
    widened = apply(f"%y = arith.extf %x0 : T({name}) to T(f32)", [name], "f32", [every], lanes, cpu)
    same_numbers(widened, every)
    ties = ((every.astype(np.float64) + np.roll(every, 1).astype(np.float64)) / 2).astype(np.float32)
    extremes = np.array([65519.99, 65520, 1e5, 3.4e38, 2**-25, 1e-45, -65520, -1e-30], np.float32)
    singles = np.concatenate([widened, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), extremes])
    narrowed = apply(f"%y = arith.truncf %x0 : T(f32) to T({name})", ["f32"], name, [singles], lanes, cpu)
    same_numbers(narrowed, singles.astype(dtype))


@HALVES
@pytest.mark.parametrize("cpu", ["host", "sse2"])
def test_a_double_is_rounded_once(name, dtype, cpu):
    low, high = (EVERY_PATTERN[start : start + 0x7B00].view(dtype) for start in (0, 1))
    ties = (low.astype(np.float64) + high.astype(np.float64)) / 2
    doubles = np.concatenate([np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    found = apply(f"%y = arith.truncf %x0 : T(f64) to T({name})", ["f64"], name, [doubles], 4, cpu)
    same_numbers(found, np.concatenate([low, high]))
