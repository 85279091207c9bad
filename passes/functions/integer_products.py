"""Matrix products and convolutions of 8-bit integers.

The raw operands are multiplied, which is what processors have instructions for, and the zero points are accounted for
afterwards: the sum of `(a - p)(b - q)` is that of `ab`, less `p` times that of `b - q`, less `q` times that of `a`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, INT8, INT32, UINT8
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.functions.quantization import centred, is_zero, nearest_code
from unspool.passes.functions.windows import Window

_TOP_BIT = 0x80
_MOST_EXACT_TERMS = 2**24 // 255**2
"""A float32 holds any sum of so many products of differences of bytes exactly."""


def per_row(parameter: Tensor) -> Tensor:
    """A scale or zero point of the left factor, shaped to broadcast to the product."""
    return parameter.reshape() if parameter.size == 1 else parameter.unsqueeze(1) if parameter.rank == 1 else parameter


def per_column(parameter: Tensor) -> Tensor:
    return parameter.reshape() if parameter.size == 1 else parameter


def as_matrices(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, list[int]]:
    """Both factors with at least two axes, and the axes that this adds to their product."""
    added = [axis for axis, factor in ((-2, a), (-1, b)) if factor.rank == 1]
    return a.unsqueeze(0) if a.rank == 1 else a, b.unsqueeze(1) if b.rank == 1 else b, added


def _plus(y: Tensor, offset: Tensor | None) -> Tensor:
    return y if offset is None or is_zero(offset) else y + offset


def _with_signs(weights: Tensor, zero_point: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """Constant unsigned weights become the signed ones that dot products take. Their zero point moves with them."""
    if weights.dtype != UINT8 or weights.array is None or zero_point is None or is_zero(zero_point):
        return weights, zero_point
    return torch.constant((weights.array ^ _TOP_BIT).view(INT8)), (zero_point.to(INT32) - _TOP_BIT).to(INT8)


def matmul_integer(
    a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None, bias: Tensor | None = None
) -> Tensor:
    b, b_zero = _with_signs(b, b_zero)
    a, b, added = as_matrices(a, b)
    product = torch.matmul(a, b, dtype=INT32)
    if a_zero is not None and not is_zero(a_zero):
        columns = torch.sum(b.to(INT32), [b.rank - 2], keepdim=True)
        if b_zero is not None:
            columns = columns - per_column(b_zero).to(INT32) * b.shape[-2]
        bias = _plus(-per_row(a_zero).to(INT32) * columns, bias)
    y = _plus(product, bias)
    if b_zero is not None and not is_zero(b_zero):
        y = y - per_column(b_zero).to(INT32) * torch.sum(a.to(INT32), [a.rank - 1], keepdim=True)
    return y.reshape(*product.shape).squeeze(*added)


def per_filter(parameter: Tensor, w: Tensor) -> Tensor:
    """A scale, zero point or bias of the weights, shaped to broadcast to the convolution's result."""
    return parameter.reshape() if parameter.size == 1 else parameter.expand(w.shape[0]).along(1, w.rank)


def conv_integer(
    x: Tensor,
    w: Tensor,
    x_zero: Tensor | None,
    w_zero: Tensor | None,
    window: Window,
    group: int,
    bias: Tensor | None = None,
) -> Tensor:
    strides, pads, dilations = window
    count = len(strides)
    w, w_zero = _with_signs(w, w_zero)
    if x_zero is not None and not is_zero(x_zero):
        x = torch.constant_pad(x, x_zero.reshape(), [0, 0, *pads[:count], 0, 0, *pads[count:]])
        pads = [0] * 2 * count

    def convolve(filters: Tensor) -> Tensor:
        return torch.convolution(x, filters, strides=strides, pads=pads, dilations=dilations, groups=group, dtype=INT32)

    if x_zero is not None and not is_zero(x_zero):
        totals = per_filter(torch.sum(w.to(INT32), range(1, w.rank)), w)
        if w_zero is not None:
            totals = totals - per_filter(w_zero, w).to(INT32) * dims.product(w.shape[1:])
        bias = _plus(-x_zero.reshape().to(INT32) * totals, bias)
    y = _plus(convolve(w), bias)
    if w_zero is not None and not is_zero(w_zero):
        # Every filter of a group sees the same windows, so one filter of ones sums them.
        sums = convolve(torch.full([group, *w.shape[1:]], w.like(1)))
        if group > 1:
            sums = sums.unsqueeze(2).expand(y.shape[0], group, y.shape[1] // group, *y.shape[2:]).reshape(*y.shape)
        y = y - per_filter(w_zero, w).to(INT32) * sums
    return y


def _conv_in_floats(
    x: Tensor, w: Tensor, x_zero: Tensor, w_zero: Tensor, window: Window, group: int, bias: Tensor | None
) -> Tensor:
    """For a depthwise convolution, the sums of the windows would cost as much again as those of the products."""
    filters = centred(w, w_zero.reshape(w_zero.size).along(0, w.rank))
    strides, pads, dilations = window
    sums = torch.convolution(centred(x, x_zero), filters, strides=strides, pads=pads, dilations=dilations, groups=group)
    return _plus(sums.to(INT32), bias)


def _scaled_sums(
    sums_with: Callable[[Tensor | None], Tensor],
    scale: Tensor,
    bias: Tensor,
    y_scale: Tensor | None,
    y_zero: Tensor | None,
) -> Tensor:
    """`sums_with` adds a bias of integers, which it joins to the correction for the data's zero point."""
    if bias.dtype == FLOAT32:
        y = sums_with(None).to(FLOAT32) * scale + bias
        return y if y_scale is None or y_zero is None else torch.quantize(y, y_scale, y_zero)
    y = sums_with(bias).to(FLOAT32)
    return y * scale if y_scale is None or y_zero is None else nearest_code(y * (scale / y_scale), y_zero, y_zero.dtype)


def quantized_conv(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor,
    weight: Tensor,
    weight_scale: Tensor,
    weight_zero_point: Tensor,
    bias: Tensor,
    y_scale: Tensor | None,
    y_zero_point: Tensor | None,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    groups: int,
) -> Tensor:
    is_depthwise = weight.shape[:2] == (groups, 1)
    is_exact = dims.bounds(dims.product(weight.shape[1:]))[1] <= _MOST_EXACT_TERMS
    convolve = _conv_in_floats if is_depthwise and is_exact and not is_zero(weight_zero_point) else conv_integer
    sums_with = partial(convolve, x, weight, x_zero_point, weight_zero_point, Window(strides, pads, dilations), groups)
    scale = per_filter(x_scale * weight_scale, weight)
    return _scaled_sums(sums_with, scale, per_filter(bias, weight), y_scale, y_zero_point)


def quantized_matmul(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor,
    weight: Tensor,
    weight_scale: Tensor,
    weight_zero_point: Tensor,
    bias: Tensor,
    y_scale: Tensor | None,
    y_zero_point: Tensor | None,
) -> Tensor:
    sums_with = partial(matmul_integer, x, weight, x_zero_point, weight_zero_point)
    return _scaled_sums(sums_with, x_scale * weight_scale, bias, y_scale, y_zero_point)
