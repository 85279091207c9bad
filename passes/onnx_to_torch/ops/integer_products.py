"""Matrix products and convolutions of quantised tensors."""

from __future__ import annotations

from typing import Unpack

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT32, INT8, INT32, UINT8, is_float
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions import integer_products
from unspool.passes.functions.integer_products import as_matrices, matmul_integer, per_column, per_row
from unspool.passes.functions.quantization import centred, nearest_code
from unspool.passes.onnx_to_torch.ops.convolution import with_kernel_shape
from unspool.passes.onnx_to_torch.ops.windows import Sliding, window
from unspool.passes.onnx_to_torch.registry import lowers

lowers("MatMulInteger")(matmul_integer)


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
    a, b, added = as_matrices(a, b)
    a_scale, a_zero, y_scale, y_zero = map(per_row, (a_scale.to(FLOAT32), a_zero, y_scale.to(FLOAT32), y_zero))
    b_scale, b_zero = map(per_column, (b_scale.to(FLOAT32), b_zero))
    are_bytes = {a.dtype, b.dtype, y_zero.dtype} <= {INT8, UINT8}
    has_row_scales = any(parameter.rank for parameter in (a_scale, a_zero, y_scale, y_zero))
    if are_bytes and not has_row_scales and max(b_scale.rank, b_zero.rank) < 2:
        y = torch.quantized_matmul(a, a_scale, a_zero, b, b_scale, b_zero, torch.constant(0, INT32), y_scale, y_zero)
        return y.squeeze(*added)
    if is_float(a.dtype) or is_float(b.dtype):
        y = centred(a, a_zero) @ centred(b, b_zero)
    else:
        y = matmul_integer(a, b, a_zero, b_zero).to(FLOAT32)
    return nearest_code(y * (a_scale * b_scale / y_scale), y_zero, y_zero.dtype).squeeze(*added)


@lowers("ConvInteger")
def conv_integer(
    x: Tensor,
    w: Tensor,
    x_zero: Tensor | None = None,
    w_zero: Tensor | None = None,
    *,
    group: int = 1,
    kernel_shape: Ints | None = None,
    **sliding: Unpack[Sliding],
) -> Tensor:
    validate({x.dtype, w.dtype} <= {INT8, UINT8}, "the input and the weight must be 8-bit integers")
    w = with_kernel_shape(w, kernel_shape)
    return integer_products.conv_integer(x, w, x_zero, w_zero, window(x, w.shape[2:], **sliding), group)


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
    *,
    group: int = 1,
    kernel_shape: Ints | None = None,
    **sliding: Unpack[Sliding],
) -> Tensor:
    w = with_kernel_shape(w, kernel_shape)
    strides, pads, dilations = window(x, w.shape[2:], **sliding)
    w_scale, w_zero = (p.reshape() if p.size == 1 else p.expand(w.shape[0]) for p in (w_scale, w_zero))
    return torch.quantized_conv(
        x,
        x_scale.reshape(),
        x_zero.reshape(),
        w,
        w_scale,
        w_zero,
        torch.constant(0, INT32) if bias is None else bias.expand(w.shape[0]),
        y_scale.reshape(),
        y_zero.reshape(),
        strides=strides,
        pads=pads,
        dilations=dilations,
        groups=group,
    )
