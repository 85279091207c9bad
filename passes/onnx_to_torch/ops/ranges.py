"""Ops whose elements follow from their own positions."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT64, INT64, computed_in, is_float
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.onnx_to_torch.ops.casts import dtype_from_code
from unspool.passes.onnx_to_torch.registry import lowers

_LONGEST_HALF_SPAN = 2**62 - 1
"""Beyond this, the distance between a range's ends may overflow 64 bits."""


@lowers("Range")
def range_(start: Tensor, limit: Tensor, delta: Tensor, *, stash_type: int = 1) -> Tensor:
    start = start.reshape()
    limit = limit.reshape()
    delta = delta.reshape()
    if not is_float(start.dtype):
        first = start.item()
        step = delta.item()
        return (_counting(_steps(first, limit.item(), step)) * step + first).to(start.dtype)
    torch.check(dims.negate(delta.eq(0).item()), "delta is 0")
    wide = computed_in(start.dtype)
    steps = torch.ceil((limit.to(wide) - start.to(wide)).to(FLOAT64) / delta.to(FLOAT64))
    count = (steps > 0).where(steps.clamp(high=2 * dims.MAX_SIZE), 0).to(INT64).item()
    return (_counting(count).to(wide) * delta.to(wide) + start.to(wide)).to(start.dtype)


def _steps(first: Dim, limit: Dim, step: Dim) -> Dim:
    torch.check(dims.negate(dims.equal(step, 0)), "delta is 0")
    if not dims.is_static(first, limit, step):
        half_span = limit // 2 - first // 2
        fits = dims.all_of(dims.less(half_span, _LONGEST_HALF_SPAN), dims.less(-_LONGEST_HALF_SPAN, half_span))
        torch.check(fits, "start and limit are too far apart")
    distance = dims.where(dims.less(step, 0), first - limit, limit - first)
    return dims.ceildiv(distance, dims.maximum(step, -step))


def _counting(count: Dim) -> Tensor:
    if dims.bounds(count)[1] > dims.MAX_SIZE:
        torch.check(dims.at_least(dims.MAX_SIZE, count), "the range is too long")
    return torch.arange([dims.maximum(count, 0)])


def _diagonals(shape: torch.Sizes) -> Tensor:
    """The number of the diagonal that each element of a matrix lies on: 0 for the main one, positive above it."""
    return torch.positions(shape, -1) - torch.positions(shape, -2)


@lowers("Trilu")
def trilu(x: Tensor, k: Tensor | None = None, *, upper: int) -> Tensor:
    validate(x.rank >= 2, "the input must have at least two axes")
    edge = 0 if k is None else k.reshape()
    return (_diagonals(x.shape) >= edge if upper else _diagonals(x.shape) <= edge).where(x, 0)


@lowers("EyeLike")
def eye_like(x: Tensor, *, dtype: int | None, k: int) -> Tensor:
    validate(x.rank == 2, "the input must be a matrix")
    return _diagonals(x.shape).eq(k).to(x.dtype if dtype is None else dtype_from_code(dtype))


@lowers("OneHot")
def one_hot(indices: Tensor, depth: Tensor, values: Tensor, *, axis: int) -> Tensor:
    at = indices.axis(axis, extra=1)
    classes = depth.to(INT64).item()
    torch.check(dims.less(0, classes), "the depth must be positive")
    hot = indices.to(INT64).unsqueeze(at)
    values = values.reshape(2)
    own = torch.arange([classes]).along(at, hot.rank)
    return (hot < 0).where(hot + classes, hot).eq(own).where(values.select(0, 1), values.select(0, 0))
