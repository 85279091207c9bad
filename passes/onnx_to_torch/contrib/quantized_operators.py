"""Ops on tensors of bytes, each with its scale and zero point."""

from __future__ import annotations

from collections.abc import Callable
from typing import Unpack

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, INT32, DType
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions.integer_products import matmul_integer, per_column
from unspool.passes.functions.quantization import dequantized
from unspool.passes.onnx_to_torch.contrib import SLIDING, lowers, require_only
from unspool.passes.onnx_to_torch.ops.integer_products import qlinear_conv
from unspool.passes.onnx_to_torch.ops.pooling import average_pool, global_average_pool, max_pool
from unspool.passes.onnx_to_torch.ops.quantization import dynamic_quantize_linear
from unspool.passes.onnx_to_torch.ops.windows import Sliding
from unspool.passes.onnx_to_torch.registry import Node


def real(x: Tensor, scale: Tensor, zero: Tensor | None) -> Tensor:
    return dequantized(x, scale.reshape(), None if zero is None else zero.reshape())


def _quantized(y: Tensor, scale: Tensor, zero: Tensor | None, dtype: DType) -> Tensor:
    return torch.quantize(y, scale.reshape(), torch.constant(0, dtype) if zero is None else zero.reshape())


def _binary(op_type: str, function: Callable[[Tensor, Tensor], Tensor]) -> None:
    @lowers(op_type)
    def lowering(
        a: Tensor,
        a_scale: Tensor,
        a_zero: Tensor | None,
        b: Tensor,
        b_scale: Tensor,
        b_zero: Tensor | None,
        y_scale: Tensor,
        y_zero: Tensor | None,
    ) -> Tensor:
        return _quantized(function(real(a, a_scale, a_zero), real(b, b_scale, b_zero)), y_scale, y_zero, a.dtype)


def _unary(op_type: str, function: Callable[..., Tensor], **defaults: object) -> None:
    @lowers(op_type)
    def lowering(
        x: Tensor, scale: Tensor, zero: Tensor | None, y_scale: Tensor, y_zero: Tensor | None, **attributes: object
    ) -> Tensor:
        require_only(attributes, defaults)
        return _quantized(function(real(x, scale, zero), **defaults | attributes), y_scale, y_zero, x.dtype)


def _in_either_layout(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def run(x: Tensor, *operands: Tensor, channels_last: int = 0, **attributes: object) -> Tensor:
        y = function(x.movedim(-1, 1) if channels_last else x, *operands, **attributes)
        return y.movedim(1, -1) if channels_last else y

    return run


def _softmax(x: Tensor, axis: int, opset: int) -> Tensor:
    at = x.axis(axis)
    rows = x.reshape(*x.shape[:at], dims.product(x.shape[at:])) if opset < 13 else x
    return torch.softmax(rows, at).reshape(*x.shape)


_POOLING = {"kernel_shape": (), "strides": None, "pads": None, "auto_pad": "", "ceil_mode": 0, "count_include_pad": 0}

_binary("QLinearAdd", torch.add)
_binary("QLinearMul", torch.mul)
_unary("QLinearSigmoid", torch.sigmoid)
_unary("QLinearLeakyRelu", lambda x, alpha: torch.leaky_relu(x, alpha), alpha=0.01)
_unary("QLinearSoftmax", _softmax, axis=-1, opset=13)
_unary("QLinearGlobalAveragePool", _in_either_layout(global_average_pool), channels_last=0)
_unary("QLinearAveragePool", _in_either_layout(average_pool), channels_last=0, **_POOLING)


@lowers("NhwcMaxPool")
def channels_last_max_pool(
    x: Tensor, *, kernel_shape: Ints, ceil_mode: int = 0, node: Node, **sliding: Unpack[Sliding]
) -> Tensor:
    require_only(sliding, SLIDING)
    validate(kernel_shape, "attribute 'kernel_shape' is missing")
    (y,) = torch.as_tuple(
        max_pool(x.movedim(-1, 1), kernel_shape=kernel_shape, ceil_mode=ceil_mode, node=node, **sliding)
    )
    return y.movedim(1, -1)


@lowers("QLinearConv")
def conv(*inputs: Tensor, **attributes: object) -> Tensor:
    require_only(attributes, (*SLIDING, "group", "kernel_shape", "channels_last"))
    validate(len(inputs) in (8, 9) and all(x is not None for x in inputs[:8]), "expected 8 inputs and an optional bias")
    return _in_either_layout(qlinear_conv)(*inputs, **attributes)


def _rescaled(inputs: tuple[Tensor, ...], y_scale: Tensor, y_zero: Tensor) -> list[Tensor]:
    """Triples of values, scale and zero point, each brought to the result's scale and zero point."""
    complete = inputs and len(inputs) % 3 == 0 and all(x is not None for x in inputs)
    validate(complete, "each input must come with a scale and a zero point")
    return [_quantized(real(*inputs[at : at + 3]), y_scale, y_zero, y_zero.dtype) for at in range(0, len(inputs), 3)]


@lowers("QLinearConcat")
def concat(y_scale: Tensor, y_zero: Tensor, *inputs: Tensor, axis: int) -> Tensor:
    validate(axis is not None, "attribute 'axis' is missing")
    parts = _rescaled(inputs, y_scale, y_zero)
    return torch.cat(parts, parts[0].axis(axis))


@lowers("QLinearWhere")
def where(condition: Tensor, *inputs: Tensor) -> Tensor:
    validate(len(inputs) == 8 and all(x is not None for x in inputs), "expected 9 inputs")
    return condition.where(*_rescaled(inputs[:6], *inputs[6:]))


@lowers("QGemm")
def gemm(
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor | None,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor | None,
    c: Tensor | None = None,
    y_scale: Tensor | None = None,
    y_zero: Tensor | None = None,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    validate(a.rank == b.rank == 2, "both factors must be matrices")
    validate(y_scale is None or y_zero is not None, "y_scale must come with a zero point")
    a = a.T if transA else a
    b = b.T if transB else b
    a_zero = a.like(0) if a_zero is None else a_zero.reshape()
    b_zero = b.like(0) if b_zero is None else per_column(b_zero)
    if y_scale is not None and y_zero is not None:
        y_scale = y_scale.reshape()
        y_zero = y_zero.reshape()
    if c is None or dims.product(c.shape[:-1]) == 1:
        bias = torch.constant(0, INT32) if c is None else per_column(c.reshape(c.size))
        factors = a, alpha * a_scale.reshape(), a_zero, b, per_column(b_scale), b_zero
        return torch.quantized_matmul(*factors, bias, y_scale, None if y_scale is None else y_zero)
    sums = matmul_integer(a, b, a_zero, b_zero)
    y = (sums + c).reshape(*sums.shape).to(FLOAT32) * (alpha * a_scale.reshape() * b_scale)
    return y if y_scale is None or y_zero is None else torch.quantize(y, y_scale, y_zero)


@lowers("MatMulIntegerToFloat")
def matmul_to_float(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    a_zero: Tensor | None = None,
    b_zero: Tensor | None = None,
    bias: Tensor | None = None,
) -> Tensor:
    y = matmul_integer(a, b, a_zero, b_zero).to(FLOAT32) * (a_scale.to(FLOAT32) * b_scale.to(FLOAT32))
    return (y if bias is None else y + bias.to(FLOAT32)).to(a_scale.dtype)


@lowers("DynamicQuantizeMatMul")
def dynamic_matmul(
    a: Tensor, b: Tensor, b_scale: Tensor, b_zero: Tensor | None = None, bias: Tensor | None = None
) -> Tensor:
    a, a_scale, a_zero = dynamic_quantize_linear(a)
    return matmul_to_float(a, b, a_scale, b_scale, a_zero, b_zero, bias)
