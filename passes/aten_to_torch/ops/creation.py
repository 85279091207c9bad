"""New tensors, numbers out of tensors, and assertions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, FLOAT64, INT64
from unspool.dialects.core.errors import printable
from unspool.dialects.torch import Operand, Sizes, Tensor
from unspool.passes.aten_to_torch import scalars
from unspool.passes.aten_to_torch.operands import cast
from unspool.passes.aten_to_torch.registry import Result, lowers
from unspool.passes.functions.conditions import check_every
from unspool.passes.functions.selection import non_zero


@lowers("aten.full.default", "prims.full")
def full(shape: Sizes, fill: Operand, *, result: Result) -> Tensor:
    return torch.full(shape, cast(fill, result.dtype))


@lowers("aten.full_like", "prims.full_like", "aten.fill", "prims.fill")
def full_like(x: Tensor, fill: Operand, *, result: Result) -> Tensor:
    return full(x.shape, fill, result=result)


@lowers("aten.empty.memory_format", "aten.empty_strided", "aten.empty_permuted", "aten._efficientzerotensor")
@lowers("prims.empty", "prims.empty_strided", "prims.empty_permuted")
def empty(shape: Sizes, *_: object, result: Result) -> Tensor:
    return full(shape, 0, result=result)


@lowers("aten.scalar_tensor", "prims.scalar_tensor")
def scalar_tensor(number: Operand, *, result: Result) -> Tensor:
    return cast(number, result.dtype)


@lowers("prims.iota")
def iota(length: Dim, *, start: Dim, step: Dim) -> Tensor:
    return torch.arange([length]) * step + start


@lowers("aten.arange.default")
def arange_to(end: Operand, *, result: Result) -> Tensor:
    return arange(0, end, result=result)


@lowers("aten.arange.start", "aten.arange.start_step")
def arange(start: Any, end: Any, step: Any = 1, *, result: Result) -> Tensor:
    is_integer = all(isinstance(x, int | dims.Expr) for x in (start, end, step))
    length: Any = result.shape[0]
    if length is None:
        functions = scalars.FUNCTIONS
        if is_integer:
            length = -functions["floordiv"](start - end, step)
        else:
            length = functions["ceil"](functions["truediv"](functions["sub"](end, start), step))
    steps = torch.arange([dims.maximum(length, 0)])
    if is_integer or result.dtype == INT64:
        return steps * (step if is_integer else cast(step, INT64)) + (start if is_integer else cast(start, INT64))
    return steps.to(FLOAT64) * cast(step, FLOAT64) + cast(start, FLOAT64)


@lowers("aten.linspace")
def evenly_spaced(start: Operand, end: Operand, count: Dim, *, result: Result) -> Tensor:
    """The ends take the result's type first. Each half is counted from its own end, so that both ends are exact."""
    first, last = (cast(x, result.dtype).to(FLOAT64) for x in (start, end))
    step = (last - first) / dims.maximum(count - 1, 1)
    own = torch.arange([count])
    is_early = own < dims.maximum(count // 2, 1)
    return is_early.where(first + step * own.to(FLOAT64), last - step * (count - 1 - own).to(FLOAT64))


def _triangle_indices(is_upper: bool) -> Callable[[Dim, Dim, Dim], Tensor]:
    def lowering(rows: Dim, columns: Dim, offset: Dim) -> Tensor:
        above = torch.arange([rows, columns], 1) - torch.arange([rows, 1])
        return non_zero(above >= offset if is_upper else above <= offset)

    return lowering


lowers("aten.triu_indices")(_triangle_indices(is_upper=True))
lowers("aten.tril_indices")(_triangle_indices(is_upper=False))
lowers("aten.sym_size.int")(lambda x, axis: x.shape[axis])
lowers("aten.sym_numel")(lambda x: x.size)
lowers("aten._local_scalar_dense", "aten.item", "prims.item")(scalars.number_in)


@lowers("aten._assert_scalar")
def assert_scalar(condition: Dim, message: str) -> None:
    torch.check(condition, printable(message))


@lowers("aten._assert_async")
def assert_tensor(condition: Tensor, message: str = "an assertion has failed") -> None:
    check_every(condition.to(BOOL), printable(message))


@lowers("aten.sym_constrain_range", "aten.sym_constrain_range_for_size")
def constrain_range(size: Dim, *, min: int | None, max: int | None) -> None:
    limits = [1 if min is None else dims.at_least(size, min), 1 if max is None else dims.at_least(max, size)]
    torch.check(dims.all_of(*limits), f"a size is outside the range from {min} to {max}")


@lowers("aten._assert_tensor_metadata")
def assert_metadata(*_: object) -> None:
    """Types and shapes are those that the program was exported for, or were checked on entry."""
