"""Conversions of narrow types, compiled and folded, against ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest
from onnx.helper import np_dtype_to_tensor_dtype

from support.single_nodes import assert_identical, check_node

FLOATS = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float6_e2m3fn", "float6_e3m2fn"]
FLOATS += ["float4_e2m1fn"]
INTEGERS = ["int4", "uint4", "int2", "uint2"]


def check_cast(x, dtype, expected=None):
    with np.errstate(all="ignore"):
        expected = x.astype(dtype) if expected is None else expected
    node = {"to": np_dtype_to_tensor_dtype(np.dtype(dtype)), "saturate": 0, "opset": 28}
    check_node("Cast", [x], [expected], forms=["symbolic", "constant"], compare=assert_identical, **node)


def every_value(name):
    info = ml_dtypes.iinfo(name) if name in INTEGERS else ml_dtypes.finfo(name)
    return np.arange(2**info.bits).astype(np.uint8).view(name)


@pytest.mark.parametrize("name", [*FLOATS, "float8_e8m0fnu", *INTEGERS])
def test_every_code_is_decoded(name):
    check_cast(every_value(name), np.float32)


@pytest.mark.parametrize("name", FLOATS)
def test_floats_are_rounded_to_nearest_even(name):
    # Every bfloat16 is here, and so every tie, each with the float32 on either side of it.
    x = ((np.arange(2**16, dtype=np.uint32) << 16)[:, None] + np.uint32([0, 1, 0xFFFF])).view(np.float32)
    check_cast(x, name)


@pytest.mark.parametrize("name", FLOATS)
def test_a_double_is_rounded_once(name):
    values = np.unique(np.abs(every_value(name).astype(np.float64)))
    values = values[np.isfinite(values)]
    ties = (values[:-1] + values[1:]) / 2
    x = np.concatenate([np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    check_cast(x, name, np.concatenate([values[:-1], values[1:]]).astype(name))


@pytest.mark.parametrize("name", INTEGERS)
def test_integers_wrap_and_floats_are_truncated(name):
    check_cast(np.arange(-40, 40), name)
    check_cast(np.float16([*np.arange(-10, 18, 0.5), np.inf, np.nan]), name)


@pytest.mark.parametrize(
    ("source", "target"), [("int4", "float4_e2m1fn"), ("float4_e2m1fn", "bool"), ("int2", "uint4")]
)
def test_between_narrow_types(source, target):
    x = every_value(source)
    check_cast(x, target, x.astype(np.int8 if source in INTEGERS else np.float32).astype(target))
