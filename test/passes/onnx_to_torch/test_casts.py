"""Cast's saturation and rounding modes, and BitCast."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import np_dtype_to_tensor_dtype

from support.single_nodes import assert_identical, check_node, run_reference

EDGES = np.float32([0, -0.0, 0.3, 240, 250, 448, 464, 465, -480, 57344, 61440, -1e9, np.inf, -np.inf, np.nan])
EXACT = {"compare": assert_identical, "forms": ["symbolic", "constant"], "opset": 25}


@pytest.mark.parametrize("saturate", [0, 1])
@pytest.mark.parametrize("name", ["FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ"])
def test_saturation(name, saturate):
    check_node("Cast", [EDGES], run_reference, to=getattr(TensorProto, name), saturate=saturate, **EXACT)


def test_infinity_became_nan_in_the_types_without_negative_zero_before_opset_24():
    like = np.zeros(1, ml_dtypes.float8_e4m3fnuz)
    expected = [np.array([np.nan, 240], like.dtype)]
    check_node("CastLike", [np.float32([np.inf, 1e9]), like], expected, **EXACT | {"opset": 21})


@pytest.mark.parametrize("mode", ["up", "down", "nearest"])
def test_rounding_to_a_power_of_two(mode):
    x = np.float32([0, 1e-45, 2**-127, 1.5 * 2**-127, 1, 1.01, 1.5, 1.49, 3e38, np.nan])
    check_node("Cast", [x], run_reference, to=TensorProto.FLOAT8E8M0, round_mode=mode, **EXACT)


@pytest.mark.parametrize(("saturate", "codes"), [(1, [0, 0, 254, 254]), (0, [255] * 4)])
def test_beyond_the_powers_of_two(saturate, codes):
    expected = [np.uint8(codes).view(ml_dtypes.float8_e8m0fnu)]
    x = np.float64([0, 1e-50, 1e50, np.inf])
    check_node("Cast", [x], expected, to=TensorProto.FLOAT8E8M0, saturate=saturate, **EXACT)


def test_the_first_opset_names_the_type():
    check_node("Cast", [np.float32([1.9, -1.9])], [np.int32([1, -1])], to="INT32", opset=1)


@pytest.mark.parametrize(
    ("x", "dtype"),
    [
        (np.float32([1, -0.0]), np.uint32),
        (np.int16([16256, -2]), ml_dtypes.bfloat16),
        (np.array([True, False]), np.int8),
        (np.array([-1, 3], ml_dtypes.int4), ml_dtypes.float4_e2m1fn),
    ],
)
def test_bit_cast(x, dtype):
    check_node("BitCast", [x], [x.view(dtype)], to=np_dtype_to_tensor_dtype(np.dtype(dtype)), **EXACT | {"opset": 26})
