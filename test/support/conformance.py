"""ONNX's node tests: loading them, running one, and judging its outputs."""

import functools
import os
import subprocess
import warnings
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

# The expected outputs of these are draws of NumPy's generator.
_RANDOM = (
    *(f"test_bernoulli{kind}{form}" for kind in ("", "_double", "_seed") for form in ("", "_expanded")),
    *(f"test_training_dropout{kind}" for kind in ("", "_default", "_default_mask", "_mask")),
)
# It counts what a window overhangs beyond the pads as padding. ONNX Runtime and PyTorch do not.
_DISPUTED = ("test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",)
# NumPy made the expected outputs of these in single precision: where the transform is 0 they hold 1.9e-7, which is more
# than their own tolerance. They are judged by the same transform in double precision.
INEXACT = ("test_dft_inverse", "test_dft_inverse_opset19")


@functools.cache
def node_tests():
    """The usable tests by name. Making them takes some seconds."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    return {case.name: case for case in cases if case.name not in (*_RANDOM, *_DISPUTED)}


def as_value(stored):
    if isinstance(stored, onnx.TensorProto):
        return numpy_helper.to_array(stored)
    if isinstance(stored, list):
        return list(map(as_value, stored))
    return None if stored is None else np.asarray(stored)


def with_constant_inputs(model, inputs):
    """The model with each tensor input as an initializer, and the inputs that remain."""
    folded = onnx.ModelProto()
    folded.CopyFrom(model)
    del folded.graph.input[:]
    remaining = []
    for declared, value in zip(model.graph.input, inputs):
        if declared.type.HasField("tensor_type"):
            folded.graph.initializer.append(numpy_helper.from_array(value, declared.name))
        else:
            folded.graph.input.append(declared)
            remaining.append(value)
    return folded, remaining


def assert_matches(actual, expected, rtol, atol):
    """As ONNX's runner judges, except that integers must be equal."""
    if expected is None or isinstance(expected, list):
        assert type(actual) is type(expected), f"expected {type(expected).__name__}, not {type(actual).__name__}"
        assert len(actual or ()) == len(expected or ()), f"expected {len(expected)} values, not {len(actual)}"
        for pair in zip(actual or (), expected or ()):
            assert_matches(*pair, rtol, atol)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (
        f"expected {expected.dtype}{list(expected.shape)}, not {actual.dtype}{list(actual.shape)}"
    )
    if "float" not in expected.dtype.name:
        np.testing.assert_array_equal(actual, expected)
        return
    if expected.dtype == ml_dtypes.bfloat16:
        rtol = max(rtol, 2**-6)
    np.testing.assert_allclose(actual.astype(np.float64), expected.astype(np.float64), rtol=rtol, atol=atol)


def exact_inverse_transform(x, stored):
    z = np.fft.ifft(x.astype(np.float64) @ [1, 1j], axis=1)
    exact = np.stack([z.real, z.imag], -1).astype(np.float32)
    assert 1e-7 < np.abs(stored[np.abs(exact) < 1e-12]).max() < 1e-6, "the stored output is no longer inexact"
    return exact


# Making the tests takes seconds, so their names are not known when pytest collects. Each shard reports its own.
SHARDS = 32
TURNS = 8
"""One commit in this many, on average, gives a shard its turn."""


def shards_of_this_commit():
    if os.environ.get("UNSPOOL_CONFORMANCE") == "all":
        return range(SHARDS)
    head = subprocess.run("git rev-parse HEAD", shell=True, cwd=Path(__file__).parent, capture_output=True, text=True)
    turn = int(head.stdout, 16) % TURNS if head.returncode == 0 else 0
    return range(turn, SHARDS, TURNS)
