"""Sliding windows: what convolutions and pools share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.functions.precision import widened


def pad_spatial(x: Tensor, pads: Sizes, fill: float) -> Tensor:
    count = len(pads) // 2
    return torch.constant_pad(x, x.like(fill), [0, 0, *pads[:count], 0, 0, *pads[count:]])


def window_indices(position: Shape, tap: Shape, strides: Ints, dilations: Ints) -> list[Dim]:
    return [i * stride + k * dilation for i, k, stride, dilation in zip(position, tap, strides, dilations)]


class Window(NamedTuple):
    strides: Ints
    pads: Sizes
    dilations: Ints


def turned_filters(w: Tensor, groups: int) -> Tensor:
    """The weight of a transposed convolution as that of a plain one."""
    channels, filters, *kernel = w.shape
    turned = w.reshape(groups, channels // groups, filters, *kernel).movedim(2, 1)
    return torch.flip(turned.reshape(groups * filters, channels // groups, *kernel), range(2, w.rank))


def as_convolution(x: Tensor, w: Tensor, b: Tensor | None, sliding: Window, group: int, plane: Sizes) -> Tensor:
    """A transposed convolution whose kernel has an unknown size, as a plain one over an input spread out with zeros."""
    strides, pads, dilations = sliding
    kernel = w.shape[2:]
    spans = [(taps - 1) * dilation for taps, dilation in zip(kernel, dilations)]
    starts = [dims.maximum(span - begin, 0) for span, begin in zip(spans, pads)]
    cuts = [dims.maximum(begin - span, 0) for span, begin in zip(spans, pads)]
    needed = [size + span for size, span in zip(plane, spans)]
    reached = [start + size * stride for start, size, stride in zip(starts, x.shape[2:], strides)]
    room = [dims.maximum(end, cut + size) for end, cut, size in zip(reached, cuts, needed)]
    spread = torch.slice_scatter(torch.full([*x.shape[:2], *room], x.like(0)), x, [0, 0, *starts], [1, 1, *strides])
    spread = torch.slice(spread, [0, 0, *cuts], [*x.shape[:2], *needed], [1] * x.rank)
    turned = turned_filters(w, group)
    ones = [1] * len(kernel)
    no_pads = [0] * len(pads)
    return torch.convolution(spread, turned, b, strides=ones, pads=no_pads, dilations=dilations, groups=group)


def window_sizes(
    x: Tensor, sums: Tensor, kernel: Ints, strides: Ints, pads: Sizes, dilations: Ints, count_include_pad: bool
) -> Tensor:
    """What each of the sums is divided by. What a window overhangs beyond the declared pads never counts."""
    count = torch.constant(1, np.int64)
    for at, (taps, stride, dilation) in enumerate(zip(kernel, strides, dilations)):
        size = x.shape[2 + at]
        windows = sums.shape[2 + at]
        begin = pads[at]
        end = pads[len(strides) + at]
        low, high = (0, begin + size + end) if count_include_pad else (begin, begin + size)
        if low == 0 and dims.less((windows - 1) * stride + (taps - 1) * dilation, high) == 1:
            count = count * taps
        else:
            reach = torch.arange([windows, 1]) * stride + torch.arange([taps]) * dilation
            count = count * torch.sum(((reach >= low) & (reach < high)).to(np.int64), [1]).along(2 + at, x.rank)
    return count


def avg_pool(
    x: Tensor, kernel: Ints, strides: Ints, pads: Sizes, dilations: Ints, ceil_mode: bool, count_include_pad: bool
) -> Tensor:
    wide = widened(x)
    sums = torch.sum_pool(wide, kernel, strides, pads, dilations, ceil_mode)
    counts = window_sizes(x, sums, kernel, strides, pads, dilations, count_include_pad)
    return (sums / counts.to(wide.dtype)).to(x.dtype)


def pads_to_reach(x: Sizes, counts: Sizes, kernel: Sizes, window: Window) -> list[Dim]:
    """The pads with which the last of `counts` windows ends where the padded plane `x` does. An end may be negative."""
    begins = window.pads[: len(x)]
    axes = zip(x, counts, kernel, window.strides, window.dilations, begins)
    ends = [
        (count - 1) * stride + (taps - 1) * dilation + 1 - size - begin
        for size, count, taps, stride, dilation, begin in axes
    ]
    return [*begins, *ends]
