"""Orthogonal polynomials, whose degree is a tensor too."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.torch import Tensor
from unspool.passes.aten_to_torch.special.series import iterate


class Family(NamedTuple):
    linear: Callable[[Tensor], Tensor]
    """The polynomial of degree 1. That of degree 0 is 1."""
    following: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
    """That of degree `n + 1`, from `x`, `n`, and those of degree `n` and `n - 1`."""
    is_shifted: bool = False
    """Whether it is taken at `2 x - 1`."""


def _chebyshev(x: Tensor, _: Tensor, last: Tensor, before: Tensor) -> Tensor:
    return 2 * x * last - before


_CHEBYSHEV = {
    "t": Family(lambda x: x, _chebyshev),
    "u": Family(lambda x: 2 * x, _chebyshev),
    "v": Family(lambda x: 2 * x - 1, _chebyshev),
    "w": Family(lambda x: 2 * x + 1, _chebyshev),
}
FAMILIES = {
    **{f"chebyshev_polynomial_{kind}": family for kind, family in _CHEBYSHEV.items()},
    **{f"shifted_chebyshev_polynomial_{kind}": family._replace(is_shifted=True) for kind, family in _CHEBYSHEV.items()},
    "hermite_polynomial_h": Family(lambda x: 2 * x, lambda x, n, last, before: 2 * (x * last - n * before)),
    "hermite_polynomial_he": Family(lambda x: x, lambda x, n, last, before: x * last - n * before),
    "laguerre_polynomial_l": Family(
        lambda x: 1 - x, lambda x, n, last, before: ((2 * n + 1 - x) * last - n * before) / (n + 1)
    ),
    "legendre_polynomial_p": Family(
        lambda x: x, lambda x, n, last, before: ((2 * n + 1) * x * last - n * before) / (n + 1)
    ),
}


def evaluate(family: Family, x: Tensor, degree: Tensor) -> Tensor:
    """The degree is rounded towards zero, and a negative one gives 0."""
    x = 2 * x - 1 if family.is_shifted else x
    whole = torch.floor(degree.clamp(low=0))

    def raise_degree(k: Tensor, own: Tensor, following: Tensor) -> list[Tensor]:
        goes_on = whole > k
        return [goes_on.where(following, own), family.following(x, k + 1, following, own)]

    y, _ = iterate(whole, [x.like(1), family.linear(x)], raise_degree)
    return (degree <= -1).where(0, y)
