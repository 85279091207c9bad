"""Matrix products and distances."""

from __future__ import annotations

import math
import string
from collections.abc import Sequence

from unspool.dialects import torch
from unspool.dialects.core.elements import INT32
from unspool.dialects.torch import Ints, Operand, Tensor
from unspool.passes.aten_to_torch.operands import aligned, with_sizes
from unspool.passes.aten_to_torch.ops.arithmetic import scaled
from unspool.passes.aten_to_torch.registry import lowers
from unspool.passes.functions import linear_algebra
from unspool.passes.functions.precision import widened
from unspool.passes.functions.selection import non_zero


@lowers("aten.matmul", "aten.mm", "aten.bmm", "aten.mv", "aten.dot")
def matmul(a: Tensor, b: Tensor, *_: object) -> Tensor:
    if min(a.rank, b.rank) > 2:
        shared = zip(reversed(a.shape[:-2]), reversed(b.shape[:-2]))
        batch = [own if 1 in (own, other) else other for other, own in shared][::-1]
        b = with_sizes(b, (*b.shape[: -2 - len(batch)], *batch, *b.shape[-2:]))
    return a @ b


@lowers("aten._int_mm")
def integer_product(a: Tensor, b: Tensor) -> Tensor:
    return torch.matmul(a, b, INT32)


@lowers("aten.linear")
def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    is_layer = weight.rank == 2 and (bias is None or bias.shape == weight.shape[:1])
    if is_layer:
        return torch.linear(x, weight, bias)
    y = x @ (weight.T if weight.rank == 2 else weight)
    return y if bias is None else y + bias


@lowers("aten.addmm", "aten.addmv", "aten.baddbmm")
def add_product(addend: Tensor, a: Tensor, b: Tensor, *, beta: Operand, alpha: Operand) -> Tensor:
    y = scaled(matmul(widened(a), widened(b)), alpha)
    # As in BLAS, the addend is not read when beta is 0.
    return y if beta == 0 else torch.add(*aligned([y, scaled(addend.to(y.dtype), beta)]))


@lowers("aten.addbmm")
def add_sum_of_products(addend: Tensor, a: Tensor, b: Tensor, *, beta: Operand, alpha: Operand) -> Tensor:
    depth = a.shape[0] * a.shape[2]
    rows = a.movedim(0, 1).reshape(a.shape[1], depth)
    return add_product(addend, rows, b.reshape(depth, b.shape[2]), beta=beta, alpha=alpha)


@lowers("aten.einsum")
def einsum(equation: str, operands: Sequence[Tensor], *, path: Ints | None) -> Tensor:
    return linear_algebra.einsum(*operands, equation=equation)


@lowers("aten._trilinear")
def trilinear(a: Tensor, b: Tensor, c: Tensor, *lists: Sequence[int]) -> Tensor:
    """The lists are the axes that each factor lacks, and those that are summed."""
    labels = string.ascii_letters[: a.rank + len(lists[0])]
    *terms, kept = ("".join(label for at, label in enumerate(labels) if at not in axes) for axes in lists[:4])
    return linear_algebra.einsum(a, b, c, equation=f"{','.join(terms)}->{kept}")


def length(differences: Tensor, p: float) -> Tensor:
    """The p-norm along the last axis."""
    magnitudes = torch.abs(widened(differences))
    if p == 0:
        return torch.sum((magnitudes > 0).where(1, magnitudes), -1)
    if p == math.inf:
        return torch.amax(magnitudes, -1).clamp(low=0)
    if p == -math.inf:
        return torch.amin(magnitudes, -1)
    return torch.pow(torch.sum(torch.pow(magnitudes, magnitudes.like(p)), -1), magnitudes.like(1 / p))


@lowers("aten._cdist_forward")
def distances_between(a: Tensor, b: Tensor, p: float, *_: object) -> Tensor:
    return length(a.unsqueeze(-2) - b.unsqueeze(-3), p)


@lowers("aten._pdist_forward")
def distances_within(x: Tensor, p: float) -> Tensor:
    count = x.shape[0]
    pairs = non_zero(torch.arange([count, 1]) < torch.arange([count])).narrow(1, 0, count * (count - 1) // 2)
    first, second = (torch.index(x, [pairs.select(0, side)]) for side in (0, 1))
    return length(first - second, p)
