"""The gamma function and its kin. Each moves its argument up by a recurrence, to where Stirling's series holds."""

from __future__ import annotations

import math
import operator
from functools import reduce

from unspool.dialects import torch
from unspool.dialects.torch import Tensor
from unspool.passes.aten_to_torch.special.series import iterate, polynomial

_SHIFT = 10
_BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6}
_TINY = 1e-300


def _is_pole(x: Tensor) -> Tensor:
    return (x <= 0) & x.eq(torch.floor(x))


def _angle(x: Tensor) -> Tensor:
    """`pi * x`, less whole half turns."""
    return math.pi * (x - torch.round(x))


def log_gamma(x: Tensor) -> Tensor:
    positive = (x < 0).where(1 - x, x)
    is_small = positive < _SHIFT
    z = is_small.where(positive + _SHIFT, positive)
    corrections = polynomial(1 / (z * z), [b / (n * (n - 1)) for n, b in _BERNOULLI.items()]) / z
    stirling = (z - 0.5) * torch.log(z) - z + math.log(2 * math.pi) / 2 + corrections
    skipped = reduce(operator.mul, (positive + step for step in range(_SHIFT)))
    y = (positive.eq(1) | positive.eq(2)).where(0, stirling - is_small.where(torch.log(skipped), 0))
    reflected = math.log(math.pi) - torch.log(torch.abs(torch.sin(_angle(x)))) - y
    return torch.abs(x).eq(math.inf).where(math.inf, (x < 0).where(reflected, y))


def digamma(x: Tensor) -> Tensor:
    positive = (x < 0).where(1 - x, x)
    z = positive + _SHIFT
    square = 1 / (z * z)
    stirling = torch.log(z) - 0.5 / z - square * polynomial(square, [b / n for n, b in _BERNOULLI.items()])
    y = stirling - reduce(operator.add, (1 / (positive + step) for step in range(_SHIFT)))
    return (x < 0).where(_is_pole(x).where(math.nan, y - math.pi / torch.tan(_angle(x))), y)


def zeta(s: Tensor, q: Tensor) -> Tensor:
    """Hurwitz's: the first terms one by one, and the rest by the Euler-Maclaurin formula."""
    counts = torch.ceil(_SHIFT + (-q).clamp(low=0))

    def add_term(k: Tensor, total: Tensor) -> list[Tensor]:
        return [total + (counts > k).where(torch.pow(q + k, -s), 0)]

    (total,) = iterate(counts, [torch.full(s.shape, s.like(0))], add_term)
    z = q + counts
    last = torch.pow(z, -s)
    total = total + last * (z / (s - 1) + 0.5)
    derivative = last * s / z
    for n, b in _BERNOULLI.items():
        total = total + derivative * (b / math.factorial(n))
        derivative = derivative * (s + (n - 1)) * (s + n) / (z * z)
    return s.eq(1).where(math.inf, (s < 1).where(math.nan, _is_pole(q).where(math.inf, total)))


def polygamma(order: int, x: Tensor) -> Tensor:
    if order == 0:
        return digamma(x)
    return zeta(x.like(order + 1), x) * float(math.factorial(order) * (-1) ** (order + 1))


def incomplete(a: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """The regularised lower and upper functions: by a series below `a + 1`, and by a continued fraction above."""
    counts = 100 + 10 * torch.sqrt((a - a).eq(0).where(a, 0).clamp(low=0))
    depth = torch.floor(torch.amax(counts))

    def deepen(k: Tensor, series: Tensor, fraction: Tensor) -> list[Tensor]:
        n = depth - k
        return [1 + series * x / (a + n), n * (a - n) / (x + 2 * n + 1 - a + fraction + _TINY)]

    series, fraction = iterate(counts, [a.like(1), torch.full(x.shape, a.like(0))], deepen)
    weight = torch.exp(a * torch.log(x) - x - log_gamma(a))
    is_below = x < a + 1
    smaller = weight * is_below.where(series / a, 1 / (x + 1 - a + fraction))
    smaller = (a.eq(0) | a.eq(math.inf) | x.eq(math.inf)).where(0, smaller)
    is_lower = is_below & ~a.eq(0)
    is_invalid = (a < 0) | (x < 0) | (a.eq(x) & (a.eq(0) | a.eq(math.inf)))
    smaller = is_invalid.where(math.nan, smaller)
    return is_lower.where(smaller, 1 - smaller), is_lower.where(1 - smaller, smaller)
