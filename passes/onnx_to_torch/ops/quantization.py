"""QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT32, FLOAT64, UINT8, is_float, is_narrow
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.functions.quantization import dequantized, nearest_code, quantized
from unspool.passes.onnx_to_torch.ops.casts import dtype_from_code
from unspool.passes.onnx_to_torch.ops.producers import inputs_of, producer
from unspool.passes.onnx_to_torch.registry import Node, lowers


@lowers("QuantizeLinear")
@lowers("QuantizeLinear", domain="com.microsoft")
def quantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Tensor:
    dtype = dtype_from_code(output_dtype) if output_dtype else UINT8 if zero_point is None else zero_point.dtype
    validate(zero_point is None or zero_point.dtype == dtype, "output_dtype is not the zero point's type")
    divided_in = dtype_from_code(precision) if precision else scale.dtype
    if not is_float(divided_in) or is_narrow(divided_in):
        divided_in = FLOAT32 if is_float(divided_in) else FLOAT64
    zero_point = torch.constant(0, dtype) if zero_point is None else zero_point
    overflows = not saturate and is_float(dtype)
    return quantized(x.to(divided_in), scale.to(divided_in), zero_point, axis, block_size, overflows=overflows)


@lowers("DequantizeLinear")
@lowers("DequantizeLinear", domain="com.microsoft")
def dequantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    dtype = dtype_from_code(output_dtype) if output_dtype else FLOAT32 if is_narrow(scale.dtype) else scale.dtype
    return dequantized(x, scale if scale.dtype == dtype else scale.to(FLOAT32), zero_point, axis, block_size).to(dtype)


def _is_rectified(node: Node) -> bool:
    """Whether the node's input is known not to be negative."""
    if (clip := producer(node, 0, "Clip")) is None:
        return producer(node, 0, "Relu") is not None
    low, *high = inputs_of(clip)[1:] or [None]
    limits = [low, *(limit for limit in high if limit is not None)]
    return all(limit is not None and limit.array is not None and (limit.array >= 0).all() for limit in limits)


@lowers("DynamicQuantizeLinear")
def dynamic_quantize_linear(x: Tensor, *, node: Node | None = None) -> tuple[Tensor, Tensor, Tensor]:
    # A zero point that is known to be 0 spares finding the least element, and the corrections of the product after it.
    is_rectified = node is not None and _is_rectified(node)
    least, greatest = (x.like(0), torch.amax(x, range(x.rank))) if is_rectified else torch.aminmax(x)
    low = least.clamp(high=0)
    high = greatest.clamp(low=0)
    # A tensor of zeros has no range. ONNX Runtime gives it a scale of 1.
    scale = high.eq(low).where(1, (high - low) / 255)
    zero_point = torch.constant(0, UINT8) if is_rectified else nearest_code(-low / scale, None, UINT8)
    return torch.quantize(x, scale, zero_point), scale, zero_point
