"""Attention that leaves out hidden keys, against NumPy."""

import numpy as np
import onnx.parser
import pytest

import unspool
from support.models import assert_same, noise

LEAST = np.finfo(np.float32).min
DECODER = """<ir_version: 10, opset_import: ["" : 20]>
    step (float[B, 2, T, 8] q, float[B, 2, P, 8] past, float[B, 2, T, 8] new, float[B, 1, T, S] mask)
        => (float[B, T, 2, 3] y, float[B, 2, S, 8] keys)
    <float[8, 3] w = {1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6}>
    {
        keys = Concat<axis = 2>(past, new)
        turned = Transpose<perm = [0, 1, 3, 2]>(keys)
        scores = MatMul(q, turned)
        first_sizes = Shape<end = 2>(mask)
        last_sizes = Shape<start = 2>(scores)
        sizes = Concat<axis = 0>(first_sizes, last_sizes)
        fitted = Reshape<allowzero = 1>(mask, sizes)
        masked = Add(scores, fitted)
        weights = Softmax(masked)
        mixed = MatMul(weights, keys)
        joined = Transpose<perm = [0, 2, 1, 3]>(mixed)
        y = MatMul(joined, w)
    }"""


@pytest.fixture(scope="module")
def decoder():
    return unspool.compile(onnx.parser.parse_model(DECODER), threads=2)


def causal(batch, tokens, past, fill=-np.inf):
    is_seen = np.tri(tokens, past + tokens, past, dtype=bool)
    return np.tile(np.where(is_seen, 0, fill).astype(np.float32), (batch, 1, 1, 1))


def inputs(mask):
    batch, _, tokens, total = mask.shape
    keys = noise(batch, 2, total, 8, seed=1)
    return [noise(batch, 2, tokens, 8), keys[:, :, : total - tokens], keys[:, :, total - tokens :], mask]


def expected(q, past, new, mask):
    keys = np.concatenate([past, new], 2)
    scores = q @ keys.swapaxes(2, 3) + mask
    weights = np.exp(scores - scores.max(3, keepdims=True, initial=-np.inf))
    mixed = weights / weights.sum(3, keepdims=True) @ keys
    return [mixed.swapaxes(1, 2) @ np.float32(np.arange(24).reshape(8, 3) % 9 + 1), keys]


@pytest.mark.parametrize(
    ("batch", "tokens", "past"), [(1, 1, 70), (2, 48, 0), (2, 131, 5), (1, 200, 1500), (0, 60, 0), (1, 0, 0)]
)
def test_a_causal_mask(decoder, batch, tokens, past):
    given = inputs(causal(batch, tokens, past))
    assert_same(decoder(*given), expected(*given), atol=1e-3)


def test_any_other_mask(decoder):
    """One query sees a late key, one sees none and so weighs all alike, and one has a NaN among the hidden."""
    mask = causal(2, 200, 0, LEAST)
    mask[1, 0, 3, 150] = -1
    mask[0, 0, 50] = LEAST
    mask[0, 0, 100, 199] = np.nan
    given = inputs(mask)
    assert_same(decoder(*given), expected(*given), atol=1e-3)


def test_hidden_keys_are_read_only_if_results_must_be_exact(decoder):
    given = inputs(causal(1, 100, 0))
    given[2][:, :, -1] = np.nan
    assert np.isfinite(decoder(*given)[0][:, :48]).all()
    assert np.isnan(unspool.compile(onnx.parser.parse_model(DECODER), exact=True)(*given)[0]).all()
