"""Ops that move elements. Past TOSA's six axes, each works on one axis at a time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from xdsl.dialects.builtin import DenseArrayBase, i32

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import integer
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT64
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.exits import ordered
from unspool.passes.functions.padding import pad_with
from unspool.passes.torch_to_tosa.building import lowers, op, shape_operand
from unspool.passes.torch_to_tosa.storage import MOST_AXES, MOST_OPERANDS, along_axis, around


@lowers(torch.reshape)
def reshape(x: Tensor, shape: Sizes) -> Tensor:
    """The op that reads it builds it."""
    return Tensor(x.dtype, shape, x.value)


@lowers(torch.permute)
def permute(x: Tensor, order: Ints, result: Tensor) -> Tensor:
    moved = [axis for axis in order if x.shape[axis] != 1]
    if moved == sorted(moved):
        return x.reshape(*result.shape)
    if x.rank <= MOST_AXES:
        return op("transpose", [x], result, perms=DenseArrayBase.from_list(i32, order))
    # Each step brings the next axis in front of those that are not yet in their place.
    waiting = sorted(moved)
    placed: Dim = 1
    y = x
    for axis in moved:
        passed = dims.product(x.shape[other] for other in waiting if other < axis)
        rest = dims.product(x.shape[other] for other in waiting if other > axis)
        y = y.reshape(placed, passed, x.shape[axis], rest).permute(0, 2, 1, 3)
        placed *= x.shape[axis]
        waiting.remove(axis)
    return y.reshape(*result.shape)


@lowers(torch.expand)
def expand(x: Tensor, shape: Sizes, result: Tensor) -> Tensor:
    x = x.reshape(*[1] * (len(shape) - x.rank), *x.shape)
    if x.shape == result.shape:
        return x
    if x.rank <= MOST_AXES:
        return op("tile", [x, shape_operand([wanted // size for wanted, size in zip(shape, x.shape)])], result)
    for axis, size in enumerate(shape):
        view = around(x, axis)
        x = view.expand(*torch.replaced(view.shape, 1, size)).reshape(*torch.replaced(x.shape, axis, size))
    return x


def _strided(start: Dim, size: Dim, step: int, x: Tensor, axis: int) -> Tensor:
    """The first of each run of `step` elements."""
    if not isinstance(start, int):
        return torch.index(x, [torch.arange([size]) * step + start], axis)
    if step == 1 or size == 1:
        return x.narrow(axis, start, size)
    view = around(x, axis)
    before, length, after = view.shape
    runs = pad_with(view, x.like(0), [0, -start, 0], [0, start + size * step - length, 0])
    return runs.reshape(before, size, step, after).narrow(2, 0, 1).reshape(*torch.replaced(x.shape, axis, size))


@lowers(torch.slice)
def slice_(x: Tensor, starts: Sizes, sizes: Sizes, steps: Ints, result: Tensor) -> Tensor:
    if x.rank <= MOST_AXES and set(steps) == {1} and dims.is_static(*starts):
        return op("slice", [x, shape_operand(starts), shape_operand(sizes)], result)
    for axis, (start, size, step) in enumerate(zip(starts, sizes, steps)):
        if size != x.shape[axis]:
            x = along_axis(x, axis, partial(_strided, start, size, step))
    return x


@lowers(torch.slice_scatter)
def slice_scatter(x: Tensor, part: Tensor, starts: Sizes, steps: Ints) -> Tensor:
    """A block at a known place is joined with what lies around it, one axis after another."""
    if part.size == 0 or set(steps) - {1} or not dims.is_static(*starts):
        return ordered.slice_scatter(x, part, starts, steps)
    for axis, (start, size) in enumerate(zip(starts, part.shape)):
        if size != x.shape[axis]:
            middle = slice_scatter(x.narrow(axis, start, size), part, torch.replaced(starts, axis, 0), steps)
            end = start + size
            return torch.cat([x.narrow(axis, 0, start), middle, x.narrow(axis, end, x.shape[axis] - end)], axis)
    return part


@lowers(torch.flip)
def flip(x: Tensor, axes: Ints) -> Tensor:
    for axis in axes:
        x = along_axis(x, axis, lambda view, at: op("reverse", [view], view, axis=integer(at, i32)))
    return x


@lowers(torch.cat)
def cat(parts: Sequence[Tensor], axis: int, result: Tensor) -> Tensor:
    filled = [part for part in parts if part.size != 0]
    if len(filled) == 1:
        return filled[0]
    if len(filled) > MOST_OPERANDS:
        starts = range(0, len(filled), MOST_OPERANDS)
        return torch.cat([torch.cat(filled[start : start + MOST_OPERANDS], axis) for start in starts], axis)
    if result.rank > MOST_AXES:
        return torch.cat([around(part, axis) for part in filled], 1).reshape(*result.shape)
    return op("concat", filled, result, axis=integer(axis, i32))


@lowers(torch.constant_pad)
def constant_pad(x: Tensor, fill: Tensor, pads: Sizes, result: Tensor) -> Tensor:
    """TOSA's own takes only a constant fill, and LLVM 22's validator only three axes. So it pads two at a time."""
    begins = pads[: x.rank]
    ends = pads[x.rank :]
    if x.size == 0 or fill.array is None or not dims.is_static(*pads):
        return torch.slice_scatter(torch.full(result.shape, fill), x, begins, [1] * x.rank)
    while padded := [axis for axis in range(x.rank) if x.shape[axis] != result.shape[axis]]:
        last = padded[-1]
        first = max(last - 1, 0)
        run = dims.product(x.shape[last + 1 :])
        rows = (
            (x.shape[first], begins[first], ends[first])
            if first in padded[:-1]
            else (dims.product(x.shape[first:last]), 0, 0)
        )
        view = x.reshape(dims.product(x.shape[:first]), rows[0], x.shape[last] * run)
        like = Tensor(x.dtype, (view.shape[0], sum(rows), result.shape[last] * run))
        amounts = shape_operand([0, 0, *rows[1:], begins[last] * run, ends[last] * run])
        x = op("pad", [view, amounts, fill.reshape(1)], like).reshape(*x.shape[:first], *result.shape[first:])
    return x


@lowers(torch.arange)
def arange(shape: Sizes, axis: int) -> Tensor:
    count = elements.static_shape(shape)[axis]
    return torch.constant(np.arange(count, dtype=INT64)).along(axis, len(shape)).expand(*shape)
