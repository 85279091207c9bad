"""Winograd's method must not change what a direct sum decides: zeros, whole numbers, and what an outlier reaches."""

from functools import cache

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import unspool
from support.models import graph_model, noise

CHANNELS = 32
SHAPE = (1, CHANNELS, 30, 27)


def weights_of(kind):
    dense = noise(CHANNELS, CHANNELS, 3, 3, seed=1)
    groups = {"dense": 1, "pruned": 2, "sparse": 8}[kind]
    filters, channels = np.indices((CHANNELS, CHANNELS))
    return dense * (filters % groups == channels % groups)[:, :, None, None]


def model_of(weights):
    return graph_model("y = Conv<pads=[1, 1, 1, 1]>(x, w)", {"x": noise(*SHAPE)}, {"w": weights})


@cache
def compiled(kind):
    model = model_of(weights_of(kind))
    assert ("@winograd" in str(unspool.lower(model, "loops"))) == (kind != "sparse")
    return unspool.compile(model)


def convolve(x, weights):
    padded = np.pad(x.astype("f8"), [(0, 0), (0, 0), (1, 1), (1, 1)])
    return np.einsum("nchwij,fcij->nfhw", sliding_window_view(padded, (3, 3), (2, 3)), weights.astype("f8"))


def assert_as_good_as_its_window(kind, x):
    """Each error is small beside the inputs that its own sum reads. Where those are all zero, so is the error."""
    weights = weights_of(kind)
    (found,) = compiled(kind).run({"x": x})
    error = np.abs(found - convolve(x, weights))
    assert (error <= 1e-4 * convolve(np.abs(x), weights != 0)).all()


@pytest.mark.parametrize("kind", ["dense", "pruned"])
@pytest.mark.parametrize("share", [0.02, 0.3])
def test_a_window_of_zeros_gives_exactly_zero(kind, share):
    mask = np.random.default_rng(2).random(SHAPE[2:]) < share
    assert_as_good_as_its_window(kind, noise(*SHAPE) * mask)


def test_zeros_in_the_only_channels_that_a_filter_sees():
    x = noise(*SHAPE)
    x[:, ::2, 5:14, 7:16] = 0
    assert_as_good_as_its_window("pruned", x)


@pytest.mark.parametrize("kind", ["dense", "pruned", "sparse"])
@pytest.mark.parametrize("outlier", [1e3, 1e4, 1e5, 1e6, -1e9, 1e30])
def test_an_outlier_stays_in_its_windows(kind, outlier):
    x = noise(*SHAPE)
    for channel, (row, column) in enumerate([(0, 0), (9, 10), (16, 19), (23, 3), (29, 26)]):
        x[0, channel, row, column] = outlier
    assert_as_good_as_its_window(kind, x)


def test_whole_numbers_are_summed_exactly():
    random = np.random.default_rng(0)
    x = random.integers(0, 256, SHAPE).astype("f4")
    weights = random.integers(-2, 3, (CHANNELS, CHANNELS, 3, 3)).astype("f4") / 16
    (found,) = unspool.compile(model_of(weights)).run({"x": x})
    assert (found == convolve(x, weights)).all()
