"""Polynomials, and recurrences whose length depends on the data."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from unspool.dialects import torch
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT64
from unspool.dialects.torch import Step, Tensor
from unspool.passes.functions.interpolation import to_index

_MOST_STEPS = 1 << 24
_LONGEST_UNROLLED = 12


def iterate(count: int | Tensor, state: Sequence[Tensor], step: Callable[..., Sequence[Tensor]]) -> list[Tensor]:
    """`state = step(k, *state)` for k from 0, as a float. With a tensor of counts, the greatest decides."""
    trips = count if isinstance(count, int) else torch.amax(to_index(count, 0, _MOST_STEPS)).item()
    shape = torch.broadcast_shapes(*(x.shape for x in (*state, *([] if isinstance(count, int) else [count]))))

    def body(index: Dim, *carried: Tensor) -> Step:
        return Step([x.expand(*shape) for x in step(torch.sizes(index).to(FLOAT64), *carried)])

    return torch.loop(trips, [x.expand(*shape) for x in state], body)


def polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    """By Horner's rule. The coefficients start with the constant one."""
    *others, last = coefficients
    y = x.like(last).expand(*x.shape)
    if len(others) > _LONGEST_UNROLLED:
        table = torch.constant(others[::-1], FLOAT64)
        return torch.loop(len(others), [y], lambda k, so_far: Step([so_far * x + table.select(0, k)]))[0]
    for coefficient in reversed(others):
        y = y * x + coefficient
    return y
