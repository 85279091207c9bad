"""The complementary error function, and the inverses of the error function."""

from __future__ import annotations

import math

from unspool.dialects import torch
from unspool.dialects.torch import Tensor
from unspool.passes.aten_to_torch.special.series import iterate

_FRACTION_FROM = 2.5
"""Below this, `1 - erf(x)` keeps twelve digits."""
_FRACTION_DEPTH = 60
_NEWTON_STEPS = 7


def _scaled_tail(x: Tensor) -> Tensor:
    """`exp(x * x) * erfc(x)` for x >= 0, by Laplace's continued fraction."""
    far = x.clamp(low=_FRACTION_FROM)
    (fraction,) = iterate(_FRACTION_DEPTH, [far], lambda k, below: [far + (_FRACTION_DEPTH - k) / 2 / below])
    return (x < _FRACTION_FROM).where(torch.exp(x * x) * (1 - torch.erf(x)), 1 / (math.sqrt(math.pi) * fraction))


def scaled_erfc(x: Tensor) -> Tensor:
    tail = _scaled_tail(torch.abs(x))
    return (x < 0).where(2 * torch.exp(x * x) - tail, tail)


def erfc(x: Tensor) -> Tensor:
    return (x < _FRACTION_FROM).where(1 - torch.erf(x), torch.exp(-x * x) * _scaled_tail(torch.abs(x)))


def _inverse_erfc(q: Tensor) -> Tensor:
    """For q in [0, 1]. Newton's method on the logarithm, which is concave, converges from the start above the root."""
    goal = torch.log(q)

    def improve(_: Tensor, x: Tensor) -> list[Tensor]:
        tail = _scaled_tail(x)
        return [x + (torch.log(tail) - x * x - goal) * tail * (math.sqrt(math.pi) / 2)]

    return q.eq(0).where(math.inf, iterate(_NEWTON_STEPS, [torch.sqrt(-goal)], improve)[0])


def inverse_erf(y: Tensor) -> Tensor:
    rough = _inverse_erfc(1 - torch.abs(y))
    x = (y < 0).where(-rough, rough)
    # Near zero, `1 - |y|` has lost digits, which a step on erf itself brings back.
    refined = x - (torch.erf(x) - y) * torch.exp(x * x) * (math.sqrt(math.pi) / 2)
    return (torch.abs(y) < 0.5).where(refined, x)


def normal_quantile(p: Tensor) -> Tensor:
    distance = math.sqrt(2) * _inverse_erfc(2 * torch.minimum(p, 1 - p))
    return (p < 0.5).where(-distance, distance)
