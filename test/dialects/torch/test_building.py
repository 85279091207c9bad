"""The builder as an extension meets it."""

import numpy as np
import pytest

from support.models import noise
from unspool import UnspoolError
from unspool.dialects import torch
from unspool.passes.functions.decompositions import DECOMPOSITIONS

X = noise(2, 3, 4)


@pytest.fixture(autouse=True)
def _builder():
    with torch.Tracer():
        yield


@pytest.mark.parametrize(
    "build",
    [lambda x: x * 0.5, lambda x: 0.5 - x, lambda x: x < 2.5, lambda x: x + 2**40, lambda x: x.clamp(high=np.inf)],
)
def test_a_number_is_never_truncated(build):
    with pytest.raises(UnspoolError, match="is no int32"):
        build(torch.constant([1, 2], "int32"))


def test_a_whole_float_is_an_integer():
    assert (torch.constant([1, 2]) * 2.0).array.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda x: torch.sum(x), X.sum()),
        (lambda x: torch.sum(x, []), X),
        (lambda x: torch.sum(x, -1), X.sum(-1)),
        (lambda x: torch.amax(x, [0, -1], keepdim=True), X.max((0, -1), keepdims=True)),
        (lambda x: torch.cat([x, x], -2), np.concatenate([X, X], -2)),
        (lambda x: torch.softmax(x, -1), np.exp(X) / np.exp(X).sum(-1, keepdims=True)),
        (lambda x: torch.flip(x, [-1]), X[..., ::-1]),
        (lambda x: x.permute(-1, 0, 1), X.transpose(-1, 0, 1)),
        (lambda x: x.mT, X.swapaxes(-1, -2)),
        (lambda x: torch.topk(x, [2], -1)[0], np.sort(X)[..., :2]),
        (lambda x: torch.where(x > 0, x, 0.5), np.where(X > 0, X, 0.5)),
        (lambda x: torch.maximum(0, x), np.maximum(0, X)),
    ],
)
def test_what_pytorch_allows(build, expected):
    with torch.Evaluator(DECOMPOSITIONS):
        np.testing.assert_allclose(build(torch.constant(X)).array, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: torch.topk(x, 2, -1), "the smallest unless"),
        (lambda x: torch.topk(x, [2]), "needs 'axis'"),
        (lambda x: x.where(x > 0, 0), "a method of the condition"),
        (lambda x: torch.sum(x, [-4]), "not distinct axes of rank 3"),
    ],
)
def test_what_differs_from_pytorch_is_refused(build, message):
    with pytest.raises(UnspoolError, match=message):
        build(torch.constant(X))
