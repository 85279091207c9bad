"""Sorting by tournaments and by digits, against NumPy's stable sort."""

import numpy as np
import pytest

import unspool
from support.single_nodes import assert_identical, ints, node_model


def awkward_values(dtype):
    if np.dtype(dtype).kind == "f":
        return np.array([-np.inf, -2.5, -1, -0.0, 0, 1e-7, 3, np.inf, np.nan, -np.nan], dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array([low, low + 1, 0, 1, high - 1, high], dtype)


@pytest.mark.parametrize(
    ("dtype", "largest"),
    [(np.float16, 0), (np.float32, 1), (np.float64, 1), (np.int8, 1), (np.uint32, 0), (np.uint64, 0)],
)
def test_any_k_of_any_row_with_ties_and_extremes(dtype, largest):
    random, values = np.random.default_rng(0), awkward_values(dtype)
    compiled = unspool.compile(node_model("TopK", [values[None], [1]], "symbolic", outputs=2, largest=largest)[0])
    for length, k in [
        (0, 0),
        (5, 0),
        (1, 1),
        (2, 2),
        (8, 7),
        (9, 8),
        (64, 64),
        (1000, 3),
        (129, 32),
        (600, 511),
        (1000, 1000),
    ]:
        x = random.choice(values, (3, length))
        ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
        order = np.argsort(-ranks if largest else ranks, axis=1, kind="stable")[:, :k]
        assert_identical(compiled(x, ints(k)), [np.take_along_axis(x, order, 1), order])


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_rows_in_every_order_on_several_threads(dtype):
    """Rows of small numbers skip digits."""
    random = np.random.default_rng(0)
    ascending = np.sort(random.standard_normal(3000)) * 1e15
    rows = [ascending, ascending[::-1], random.permutation(ascending), random.integers(0, 200, 3000), np.zeros(3000)]
    x = np.tile(rows, (9, 1)).astype(dtype).T
    compiled = unspool.compile(node_model("TopK", [x, [1]], outputs=2, axis=0, largest=0)[0], threads=2)
    for k in (1, 20, 50, 2999):
        order = np.argsort(x, axis=0, kind="stable")[:k]
        assert_identical(compiled(x, ints(k)), [np.take_along_axis(x, order, 0), order])
