"""Reductions, over whole axes and over windows."""

from __future__ import annotations

from functools import partial

from xdsl.dialects.builtin import i32

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import integer
from unspool.dialects.core.elements import BOOL, INT8, is_float
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.exits import windows
from unspool.passes.exits.building import integers
from unspool.passes.functions.decompositions import DECOMPOSITIONS
from unspool.passes.functions.precision import widened
from unspool.passes.functions.windows import Window
from unspool.passes.torch_to_tosa.building import lowers, op, zero_point
from unspool.passes.torch_to_tosa.planes import Sliding, accumulator, channels_first, with_pads_in_it
from unspool.passes.torch_to_tosa.pointwise import computable
from unspool.passes.torch_to_tosa.storage import along_axis, around, held_as

_LONGEST_SUM = 4096
"""A back end may add one term after another, and a longer sum would then lose digits."""


def _reduce_axis(name: str, x: Tensor, axis: int) -> Tensor:
    if name == "sum" and is_float(x.dtype) and dims.less(_LONGEST_SUM, x.shape[axis]) == 1:
        before, length, after = (view := around(x, axis)).shape
        blocks = dims.ceildiv(length, _LONGEST_SUM)
        filled = torch.constant_pad(view, x.like(0), [0, 0, 0, 0, blocks * _LONGEST_SUM - length, 0])
        sums = torch.sum(filled.reshape(before, blocks, _LONGEST_SUM, after), [2])
        return torch.sum(sums, [1]).reshape(*torch.replaced(x.shape, axis, 1))
    return op(f"reduce_{name}", [x], Tensor(x.dtype, torch.replaced(x.shape, axis, 1)), axis=integer(axis, i32))


def _reduce(name: str, x: Tensor, axes: Ints) -> Tensor:
    for axis in axes:
        if x.shape[axis] != 1:
            x = along_axis(x, axis, partial(_reduce_axis, name))
    return x


@lowers(torch.sum)
def total(x: Tensor, axes: Ints, keepdim: bool, result: Tensor) -> Tensor:
    return _reduce("sum", computable(widened(x)), axes).to(x.dtype).reshape(*result.shape)


@lowers(torch.prod)
def product(x: Tensor, axes: Ints, keepdim: bool, result: Tensor) -> Tensor:
    """TOSA's own takes no integers, so one half of those is multiplied by the other until one is left."""
    if is_float(x.dtype):
        return _reduce("product", widened(x), axes).to(x.dtype).reshape(*result.shape)
    for axis in axes:
        while (length := x.shape[axis]) != 1:
            half = dims.ceildiv(length, 2)
            even = torch.constant_pad(x, x.like(1), torch.replaced([0] * 2 * x.rank, axis, length % 2))
            x = even.narrow(axis, 0, half) * even.narrow(axis, half, half)
    return x.reshape(*result.shape)


@lowers(torch.amax)
def greatest(x: Tensor, axes: Ints, keepdim: bool, result: Tensor) -> Tensor:
    return _reduce("any" if x.dtype == BOOL else "max", x, axes).reshape(*result.shape)


@lowers(torch.amin)
def least(x: Tensor, axes: Ints, keepdim: bool, result: Tensor) -> Tensor:
    return _reduce("all" if x.dtype == BOOL else "min", x, axes).reshape(*result.shape)


def pooling(x: Tensor, kernel: Ints, window: Window, counts: Sizes) -> Sliding | None:
    """None unless TOSA has such a pool: of floats or bytes, along two axes, dense, and with pads less than a kernel."""
    has_short_pads = all(pad < taps for pad, taps in zip(elements.static_shape(window.pads), [*kernel] * 2))
    has_type = is_float(x.dtype) or held_as(x.dtype) == INT8
    if not has_type or not has_short_pads or len(kernel) > 2 or set(window.dilations) != {1}:
        return None
    sliding = Sliding.of(x, kernel, window, counts)
    return sliding if sliding.is_within_limits else None


@lowers(torch.CHANNELS_LAST[torch.max_pool])
def max_pool(
    x: Tensor, kernel: Ints, strides: Ints, pads: Sizes, dilations: Ints, ceil_mode: bool, result: Tensor
) -> Tensor:
    counts = result.shape[1:-1]
    sliding = pooling(x, kernel, Window(strides, pads, dilations), counts)
    if sliding is None:
        like = Tensor(x.dtype, (x.shape[0], x.shape[-1], *counts))
        return windows.max_pool(channels_first(x), kernel, strides, pads, dilations, ceil_mode, like).movedim(1, -1)
    like = sliding.result(x.dtype, x.shape[-1])
    return op("max_pool2d", [sliding.x], like, kernel=integers(sliding.kernel), **sliding.properties).reshape(
        *result.shape
    )


def average(
    x: Tensor, kernel: Ints, window: Window, count_include_pad: bool, counts: Sizes, zero: int = 0
) -> Tensor | None:
    """By TOSA's own pool, if it has one. That never counts its pads."""
    if count_include_pad:
        x, window = with_pads_in_it(x, window, x.like(zero))
    sliding = pooling(x, kernel, window, counts)
    if sliding is None:
        return None
    y = op(
        "avg_pool2d",
        [sliding.x, *[zero_point(x.dtype, zero)] * 2],
        sliding.result(x.dtype, x.shape[-1]),
        kernel=integers(sliding.kernel),
        acc_type=accumulator(x.dtype),
        **sliding.properties,
    )
    return y.reshape(x.shape[0], *counts, x.shape[-1])


@lowers(torch.CHANNELS_LAST[torch.avg_pool])
def avg_pool(
    x: Tensor,
    kernel: Ints,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    ceil_mode: bool,
    count_include_pad: bool,
    result: Tensor,
) -> Tensor:
    window = Window(strides, pads, dilations)
    if is_float(x.dtype) and (y := average(x, kernel, window, count_include_pad, result.shape[1:-1])) is not None:
        return y
    return DECOMPOSITIONS[torch.avg_pool](channels_first(x), kernel, *window, ceil_mode, count_include_pad).movedim(
        1, -1
    )
