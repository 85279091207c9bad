"""Products of bytes are exact where some pairs of weights are too large for the instruction that saturates."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import unspool
from support.loops import where_it_runs
from support.models import graph_model, noise


def weights(shape, axis):
    """Small ones, with both extremes in some pairs along `axis`."""
    w = np.rint(noise(*shape) * 12).astype(np.int8)
    by_pair = np.moveaxis(w, axis, 0)
    by_pair[:2, 0] = 127
    by_pair[-2:, -1] = -128
    by_pair[2:4, -1] = 64
    return w


@pytest.mark.parametrize("cpu", [where_it_runs("avx2")])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(
    ("product", "x", "w", "axis", "symbolic"),
    [
        ("MatMulInteger", (2, 7, 64), (64, 37), 0, True),
        ("MatMulInteger", (7, 9000), (9000, 32), 0, False),
        ("ConvInteger <pads = [1, 0, 2, 1], strides = [2, 2]>", (1, 64, 9, 12), (24, 64, 3, 2), 1, False),
    ],
)
def test_the_largest_bytes_meet_the_largest_weights(cpu, dtype, product, x, w, axis, symbolic):
    limits = np.iinfo(dtype)
    feed = {"x": np.random.default_rng(0).choice([limits.min, 9, limits.max, limits.max], x).astype(dtype)}
    model = graph_model(
        f"y = {product} (x, w, zero)", feed, {"w": weights(w, axis), "zero": dtype(3)}, symbolic=symbolic
    )
    loops = unspool.lower(model, "loops", cpu=cpu)
    assert "pairs_fit" in str(loops)
    np.testing.assert_array_equal(unspool.compile(loops).run(feed), ReferenceEvaluator(model).run(None, feed))
