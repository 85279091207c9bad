"""Pad and CenterCropPad."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.functions.padding import pad_by_repeating, pad_with
from unspool.passes.onnx_to_torch.registry import lowers


@lowers("Pad")
def pad_with_paddings(x: Tensor, paddings: Tensor, value: Tensor | None = None, *, mode: str) -> Tensor:
    return pad(x, paddings, value, mode=mode)


@lowers("Pad", since=2)
def pad(x: Tensor, pads: Tensor, value: Tensor | None = None, axes: Tensor | None = None, *, mode: str) -> Tensor:
    validate(mode in ("constant", "edge", "reflect", "wrap"), f"{quoted(mode)} is no mode")
    amounts = pads.dims()
    listed = _distinct(x, None if axes is None else axes.ints("the axes"))
    validate(len(amounts) == 2 * len(listed), f"expected {2 * len(listed)} pads, not {len(amounts)}")
    for amount in amounts:
        if max(map(abs, dims.bounds(amount))) > dims.MAX_SIZE:
            modest = dims.all_of(dims.at_least(amount, -dims.MAX_SIZE), dims.at_least(dims.MAX_SIZE, amount))
            torch.check(modest, "a pad is too large")
    begins = _spread(x, listed, amounts)
    ends = _spread(x, listed, amounts[len(listed) :])
    if mode == "constant":
        fill = x.like(0) if value is None or value.size == 0 else value.to(x.dtype).reshape()
        return pad_with(x, fill, begins, ends)
    return pad_by_repeating(x, begins, ends, mode)


def _distinct(x: Tensor, axes: Ints | None) -> list[int]:
    listed = [x.axis(axis) for axis in (range(x.rank) if axes is None else axes)]
    validate(len(set(listed)) == len(listed), "an axis is repeated")
    return listed


def _spread(x: Tensor, axes: Ints, amounts: Sizes) -> list[Dim]:
    return [amounts[axes.index(axis)] if axis in axes else 0 for axis in range(x.rank)]


@lowers("CenterCropPad")
def center_crop_pad(x: Tensor, shape: Tensor, *, axes: Ints | None) -> Tensor:
    listed = _distinct(x, axes)
    wanted = shape.dims()
    validate(len(wanted) == len(listed), f"expected {len(listed)} sizes, not {len(wanted)}")
    growth = _spread(x, listed, [size - x.shape[axis] for axis, size in zip(listed, wanted)])
    # Of an odd difference, the end gains or loses the larger part.
    begins = [dims.maximum(change, 0) // 2 - dims.maximum(-change, 0) // 2 for change in growth]
    y = pad_with(x, x.like(0), begins, [change - begin for change, begin in zip(growth, begins)])
    return y.reshape(*(size + change for size, change in zip(x.shape, growth)))
