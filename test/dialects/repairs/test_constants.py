"""Constants survive printing and parsing bit for bit, through unspool and through mlir-opt."""

import pickle
import shutil
import subprocess

import numpy as np
import pytest

from unspool import parse_mlir
from unspool.dialects.core import elements
from unspool.dialects.core.errors import UnspoolError
from unspool.dialects.onnx.types import DTYPES

NUMERIC = [dtype for dtype in DTYPES.values() if dtype.kind != "O"]


def drawn(dtype):
    """Arrays of any bit patterns: every value of a small type, as lists, splats and byte strings."""
    rng = np.random.default_rng(0)
    if dtype.itemsize == 1:
        every = np.arange(2 if dtype.kind == "b" else 1 << elements.bits(dtype), dtype=np.uint8).view(dtype)
        values = np.concatenate([every, rng.choice(every, 5000)])
    else:
        values = rng.integers(0, 256, 5000 * dtype.itemsize, np.uint8).view(dtype)
        if dtype.kind not in "iu":
            with np.errstate(over="ignore"):
                values[:8] = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 16777216.0, 1e-7, 1.0]).astype(dtype)
    lists = [values[start : start + 32] for start in range(0, 256, 32)]
    singles = [np.repeat(values[at : at + 1], count) for at in range(8) for count in (1, 203)]
    return [
        *lists,
        *singles,
        values[:2],
        values[0:1].reshape(()),
        values[:0],
        values[:101],
        values[:5000].reshape(50, -1),
    ]


def module_text(arrays):
    return "module attributes {test.values = [" + ", ".join(str(elements.dense(a)) for a in arrays) + "]} {}"


def assert_same(text, arrays):
    found = [elements.array_of(attribute) for attribute in parse_mlir(text, "test").attributes["test.values"]]
    assert [(a.dtype, a.shape, a.tobytes()) for a in found] == [(a.dtype, a.shape, a.tobytes()) for a in arrays]


@pytest.mark.parametrize("dtype", NUMERIC, ids=str)
def test_constants_parse_back_bit_for_bit(dtype):
    assert_same(module_text(drawn(dtype)), drawn(dtype))


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="mlir-opt-22 is not installed")
@pytest.mark.parametrize("dtype", [dtype for dtype in NUMERIC if not elements.is_narrow(dtype)], ids=str)
def test_mlir_opt_reads_the_same_values(dtype):
    done = subprocess.run(["mlir-opt-22"], input=module_text(drawn(dtype)), capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr[:1000]
    assert_same(done.stdout, drawn(dtype))


def parsed(literal):
    return parse_mlir(f"module attributes {{test.value = {literal}}} {{}}", "test").attributes["test.value"]


@pytest.mark.parametrize(
    ("literal", "expected"),
    [
        ("dense<0xFF800000> : tensor<f32>", np.float32(-np.inf)),
        ("dense<[0x4B800000, 1.0]> : tensor<2xf32>", np.float32([16777216, 1])),
        ("dense<1.0e+39> : tensor<f32>", np.float32(np.inf)),
        ("dense<[true, false]> : tensor<2xi1>", np.array([True, False])),
        ('dense<"0x05"> : tensor<3xi1>', np.array([True, False, True])),
        ("dense<255> : tensor<i8>", np.int8(-1)),
        ("sparse<[[0, 1], [1, 0]], [1.5, 2.5]> : tensor<2x2xf32>", np.float32([[0, 1.5], [2.5, 0]])),
        ("sparse<[[0], [2]], 7> : tensor<3xi32>", np.int32([7, 0, 7])),
        ("sparse<1, 7> : tensor<2x2xi32>", np.int32([[0, 0], [0, 7]])),
        ("sparse<> : tensor<2xi32>", np.int32([0, 0])),
    ],
)
def test_literal(literal, expected):
    found = elements.array_of(parsed(literal))
    assert (found.dtype, found.shape, found.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


@pytest.mark.parametrize(
    ("literal", "message"),
    [
        ("dense<1.0> : tensor<100000x100000xf32>", "over 1 GiB"),
        ("sparse<> : tensor<100000x100000xf32>", "over 1 GiB"),
        ('dense<"a"> : tensor<100000x100000x!onnx.String>', "over 1 GiB"),
        ("dense<[1, 2]> : tensor<3xi32>", r"shape \[2\] cannot be"),
        ("dense<> : tensor<3xi32>", "0 bytes cannot be"),
        ("dense<256> : tensor<i8>", "out of range"),
        ("dense<0x1FF800000> : tensor<f32>", "too wide"),
        ('dense<"0x010203"> : tensor<2xi16>', "3 bytes cannot be"),
        ('dense<"0xZZ"> : tensor<i8>', "hexadecimal"),
        ('dense<"ab01"> : tensor<i8>', "hexadecimal"),
        ("sparse<[[3]], [1]> : tensor<3xi32>", "do not fit"),
    ],
)
def test_bad_literal(literal, message):
    with pytest.raises(UnspoolError, match=message):
        parsed(literal)


def test_large_constants_are_held_by_reference_and_compared_by_value():
    array = np.arange(5000, dtype=np.float32)
    attribute = elements.dense(array)
    assert np.shares_memory(elements.array_of(attribute), array)
    for twin in (elements.dense(array.copy()), pickle.loads(pickle.dumps(attribute)), parsed(str(attribute))):
        assert twin == attribute and hash(twin) == hash(attribute)
    changed = array.copy()
    changed[2500] = 0
    assert elements.dense(changed) != attribute
