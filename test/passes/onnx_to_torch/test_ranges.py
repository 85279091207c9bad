"""Range, Trilu, EyeLike and OneHot."""

import numpy as np
import onnx
import pytest

import unspool
from support.models import assert_same, noise
from support.single_nodes import check_node, check_refused, ints, node_model


@pytest.mark.parametrize("dtype", [np.int16, np.int64, np.float32, np.float64])
def test_one_compiled_range_serves_any_bounds(dtype):
    compiled = unspool.compile(node_model("Range", [dtype(1)] * 3)[0])
    for bounds in [(0, 10, 3), (10, 4, -2), (5, 5, 1), (3, 0, 1), (0, 3, -1), (-7, 2000, 1)]:
        assert_same(compiled(*(np.array(bound, dtype) for bound in bounds)), [np.arange(*bounds, dtype=dtype)])


def test_range_refuses_a_span_that_overflows():
    check_refused("Range", [np.int64(-(2**62)), np.int64(2**63 - 1), np.int64(2**61)], "too far", forms=["static"])


def test_range_of_fractions():
    check_node("Range", [np.float32(0.5), np.float32(-2), np.float32(-0.3)])


@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_range_refuses_to_be_endless(dtype):
    check_refused("Range", [dtype(0), dtype(1), dtype(0)], "delta is 0", forms=["static"])
    check_refused("Range", [dtype(0), dtype(2**60), dtype(1)], "too long")


@pytest.mark.parametrize(("upper", "k"), [(1, None), (1, np.int64(-2)), (0, np.int64(1)), (0, np.int64(-9))])
def test_trilu(upper, k):
    check_node("Trilu", [noise(2, 5, 7), k], upper=upper)


def test_eye_like():
    check_node("EyeLike", [noise(3, 5)], k=-1)
    check_node("EyeLike", [noise(3, 5)], [np.eye(3, 5, 2, bool)], k=2, dtype=onnx.TensorProto.BOOL)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_one_hot_leaves_an_index_out_of_range_cold(axis):
    check_node("OneHot", [ints(0, 4, -1, 5, -6, 2).reshape(2, 3), np.int64(5), np.float32([-1, 3])], axis=axis)
