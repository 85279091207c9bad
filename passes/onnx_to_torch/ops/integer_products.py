"""Matrix products and convolutions of 8-bit integers.

The raw operands are multiplied, which is what processors have instructions for, and the zero points are accounted for
afterwards: the sum of `(a - p)(b - q)` is that of `ab`, less `p` times that of `b - q`, less `q` times that of `a`.
"""

from __future__ import annotations

from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, INT8, INT32, UINT8, is_float
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.onnx_to_torch.ops.convolution import with_kernel_shape
from unspool.passes.onnx_to_torch.ops.quantization import centred, is_zero, quantize
from unspool.passes.onnx_to_torch.ops.windows import window
from unspool.passes.onnx_to_torch.registry import lowers


def _per_row(parameter: Tensor) -> Tensor:
    """A scale or zero point of the left factor, shaped to broadcast to the product."""
    return parameter.reshape() if parameter.size == 1 else parameter.unsqueeze(1) if parameter.rank == 1 else parameter


def _per_column(parameter: Tensor) -> Tensor:
    return parameter.reshape() if parameter.size == 1 else parameter


def _as_matrices(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, list[int]]:
    """Both factors with at least two axes, and the axes that this adds to their product."""
    added = [axis for axis, factor in ((-2, a), (-1, b)) if factor.rank == 1]
    return a.unsqueeze(0) if a.rank == 1 else a, b.unsqueeze(1) if b.rank == 1 else b, added


@lowers("MatMulInteger")
def matmul_integer(a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None) -> Tensor:
    a, b, added = _as_matrices(a, b)
    y = product = torch.matmul(a, b, dtype=INT32)
    if a_zero is not None and not is_zero(a_zero):
        columns = torch.sum(b.to(INT32), [b.rank - 2], keepdim=True)
        if b_zero is not None:
            columns = columns - _per_column(b_zero).to(INT32) * b.shape[-2]
        y = y - _per_row(a_zero).to(INT32) * columns
    if b_zero is not None and not is_zero(b_zero):
        y = y - _per_column(b_zero).to(INT32) * torch.sum(a.to(INT32), [a.rank - 1], keepdim=True)
    return y.reshape(*product.shape).squeeze(*added)


@lowers("QLinearMatMul")
def qlinear_matmul(
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    y_scale: Tensor,
    y_zero: Tensor,
) -> Tensor:
    a, b, added = _as_matrices(a, b)
    if is_float(a.dtype) or is_float(b.dtype):
        y = centred(a, _per_row(a_zero)) @ centred(b, _per_column(b_zero))
    else:
        y = matmul_integer(a, b, a_zero, b_zero).to(FLOAT32)
    scale = _per_row(a_scale).to(FLOAT32) * _per_column(b_scale).to(FLOAT32) / _per_row(y_scale).to(FLOAT32)
    return quantize(y * scale, _per_row(y_zero), y_zero.dtype).squeeze(*added)


def per_filter(parameter: Tensor, w: Tensor) -> Tensor:
    """A scale, zero point or bias of the weights, shaped to broadcast to the convolution's result."""
    return parameter.reshape() if parameter.size == 1 else parameter.expand(w.shape[0]).along(1, w.rank)


@lowers("ConvInteger")
def conv_integer(
    x: Tensor,
    w: Tensor,
    x_zero: Tensor | None = None,
    w_zero: Tensor | None = None,
    *,
    group: int = 1,
    kernel_shape: Ints | None = None,
    **sliding: Any,
) -> Tensor:
    validate({x.dtype, w.dtype} <= {INT8, UINT8}, "the input and the weight must be 8-bit integers")
    w = with_kernel_shape(w, kernel_shape)
    strides, pads, dilations = window(x, w.shape[2:], **sliding)
    count = len(strides)
    if x_zero is not None and not is_zero(x_zero):
        x = torch.constant_pad(x, x_zero.reshape(), [0, 0, *pads[:count], 0, 0, *pads[count:]])
        pads = [0] * 2 * count

    def convolve(filters: Tensor) -> Tensor:
        return torch.convolution(x, filters, strides=strides, pads=pads, dilations=dilations, groups=group, dtype=INT32)

    y = convolve(w)
    if x_zero is not None and not is_zero(x_zero):
        totals = per_filter(torch.sum(w.to(INT32), range(1, w.rank)), w)
        if w_zero is not None:
            totals = totals - per_filter(w_zero, w).to(INT32) * dims.product(w.shape[1:])
        y = y - x_zero.reshape().to(INT32) * totals
    if w_zero is not None and not is_zero(w_zero):
        # Every filter of a group sees the same windows, so one filter of ones sums them.
        sums = convolve(torch.full([group, *w.shape[1:]], w.like(1)))
        if group > 1:
            sums = sums.unsqueeze(2).expand(y.shape[0], group, y.shape[1] // group, *y.shape[2:]).reshape(*y.shape)
        y = y - per_filter(w_zero, w).to(INT32) * sums
    return y


@lowers("QLinearConv")
def qlinear_conv(
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero: Tensor,
    y_scale: Tensor,
    y_zero: Tensor,
    bias: Tensor | None = None,
    **convolving: Any,
) -> Tensor:
    y = conv_integer(x, w, x_zero, w_zero, **convolving)
    y = y if bias is None else y + per_filter(bias, w)
    scale = x_scale.reshape() * per_filter(w_scale, w) / y_scale.reshape()
    return quantize(y.to(FLOAT32) * scale, y_zero.reshape(), y_zero.dtype)
