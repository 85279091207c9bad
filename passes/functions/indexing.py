"""Reading elements by index, and finding the indices of elements."""

from __future__ import annotations

from collections.abc import Callable

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import INT32, INT64, is_float
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor


def along_axis(x: Tensor, indices: Tensor, axis: int) -> list[Tensor]:
    """Indices for every axis of `x`: the given ones along `axis`, and each element's own position elsewhere."""
    validate(x.rank == indices.rank, "the data and the indices differ in rank")
    return [indices if at == x.axis(axis) else torch.positions(indices.shape, at) for at in range(x.rank)]


def gather_elements(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    return torch.index(x, along_axis(x, indices, axis))


def position_of(extreme: Callable[..., Tensor], x: Tensor, axis: int, last: bool = False) -> Tensor:
    """Where the extreme along `axis` is, or a NaN. Two reductions vectorise; one that carries an index does not."""
    size = x.shape[axis]
    found = x.eq(extreme(x, [axis], keepdim=True))
    found = found | ~x.eq(x) if is_float(x.dtype) else found
    own = torch.positions(x.shape, axis).to(INT32 if dims.bounds(size)[1] < 2**31 else INT64)
    if last:
        return torch.amax(found.where(own, 0), [axis], keepdim=True).to(INT64)
    return torch.amin(found.where(own, size), [axis], keepdim=True).to(INT64)
