"""PyTorch's conventions for operands: type promotion, numbers among tensors, and tensors without axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import BOOL, FLOAT32, INT64, UINT8, DType, computed_in, is_float, is_narrow
from unspool.dialects.torch import Ints, Operand, Sizes, Tensor
from unspool.passes.aten_to_torch.registry import Lowering, Result, lowers

_Function = TypeVar("_Function", bound=Lowering)
_Entry = TypeVar("_Entry")


def cast(x: Operand, dtype: DType) -> Tensor:
    if isinstance(x, Tensor):
        return x.to(dtype)
    return torch.sizes(x).to(dtype) if isinstance(x, dims.Expr) else torch.constant(x, dtype)


def _own_type(x: Operand) -> DType:
    if isinstance(x, Tensor):
        return x.dtype
    if isinstance(x, bool):
        return BOOL
    return FLOAT32 if isinstance(x, float) else INT64


def _kind(dtype: DType) -> int:
    return 2 if is_float(dtype) else int(dtype != BOOL)


def _wider(a: DType, b: DType) -> DType:
    return FLOAT32 if a != b and is_float(a) and a.itemsize == b.itemsize else np.promote_types(a, b)


def promoted(*operands: Operand) -> DType:
    """Of the highest kind (boolean, integer, float), tensors with axes decide, then other tensors, then numbers."""

    def weight(x: Operand) -> tuple[int, int]:
        return _kind(_own_type(x)), 1 + (x.rank > 0) if isinstance(x, Tensor) else 0

    heaviest = max(map(weight, operands))
    return reduce(_wider, (_own_type(x) for x in operands if weight(x) == heaviest))


def for_arithmetic(dtype: DType) -> DType:
    """The type in which results of `dtype` are computed."""
    if is_narrow(dtype):
        return FLOAT32
    return UINT8 if dtype == BOOL else computed_in(dtype)


def with_sizes(x: Tensor, shape: Sizes) -> Tensor:
    """`x` under another spelling of its own sizes, so that later ops can prove them equal to others."""
    if tuple(shape) == x.shape:
        return x
    torch.check(dims.all_of(*map(dims.equal, x.shape, shape)), "two sizes differ that were equal at export")
    return torch.slice(x, [0] * x.rank, shape, [1] * x.rank)


def aligned(operands: Sequence[Any]) -> list[Any]:
    """An exported program broadcasts only sizes that are known to be 1, so the other sizes of one axis are equal."""
    sizes: dict[int, dims.Dim] = {}
    for x in operands:
        for axis, size in enumerate(reversed(x.shape) if isinstance(x, Tensor) else ()):
            if size != 1 and (axis not in sizes or isinstance(size, int)):
                sizes[axis] = size

    def common(x: Tensor) -> list[dims.Dim]:
        return [size if size == 1 else sizes[x.rank - 1 - axis] for axis, size in enumerate(x.shape)]

    return [with_sizes(x, common(x)) if isinstance(x, Tensor) else x for x in operands]


def elementwise(
    *names: str, computed: Callable[[DType], DType] = for_arithmetic, scales: bool = False
) -> Callable[[_Function], _Function]:
    """Register a function of tensors of one type. Every positional argument is converted to the result's."""

    def register(function: _Function) -> _Function:
        def lowering(*operands: Operand | None, result: Result, **keywords: Any) -> Tensor:
            first, *others = aligned(operands)
            dtype = computed(result.dtype)
            # PyTorch multiplies and divides by a single number at full width, and rounds every other operand.
            is_exact = scales and not getattr(others[0], "rank", 0)
            through = dtype if is_exact else result.dtype
            converted = (None if x is None else cast(x, through).to(dtype) for x in others)
            return function(cast(first, result.dtype).to(dtype), *converted, **keywords)

        lowers(*names)(lowering)
        return function

    return register


def predicate(*names: str) -> Callable[[_Function], _Function]:
    """As `elementwise`, in the type that the operands are promoted to."""

    def register(function: _Function) -> _Function:
        def lowering(*operands: Operand) -> Tensor:
            dtype = promoted(*operands)
            return function(*(cast(x, dtype).to(for_arithmetic(dtype)) for x in aligned(operands)))

        lowers(*names)(lowering)
        return function

    return register


def with_an_axis(x: Tensor) -> Tensor:
    """Axis 0 or -1 of a tensor without axes is taken as one of size 1. A result loses it again by itself."""
    return x if x.rank else x.reshape(1)


def axes_of(x: Tensor, given: Ints | int | None) -> list[int]:
    """The axes of a reduction. None, like an empty list, means all."""
    listed = [given] if isinstance(given, int) else given or range(x.rank)
    return sorted(x.axis(axis) for axis in listed) if x.rank else []


def per_axis(entries: Sequence[_Entry], count: int) -> list[_Entry]:
    return list(entries) * count if len(entries) == 1 else list(entries)


class _Reshaped(Tensor):
    __slots__ = ("original",)
    original: Tensor


def reshaped(x: Tensor, shape: Sizes) -> Tensor:
    """As `x.reshape`, but a chain of these is one op, or none."""
    original = x.original if isinstance(x, _Reshaped) else x
    y = original.reshape(*shape)
    if y is original or y.content is not None:
        return y
    remembering = _Reshaped(y.dtype, y.shape, y.value)
    remembering.original = original
    return remembering


def batched(x: Tensor, spatial: int) -> Tensor:
    """[N, C, ...], from an input that may have no batch axis."""
    return x if x.rank == spatial + 2 else reshaped(x, (1, *x.shape))


def batched_like(y: Tensor, x: Tensor) -> Tensor:
    return reshaped(y, y.shape[y.rank - x.rank :])


def checked_index(index: Tensor, size: dims.Dim) -> Tensor:
    """For the operators that take no negative index: one is moved out of range, where it is an error."""
    wide = index.to(INT64)
    return (wide < 0).where(size, wide)
