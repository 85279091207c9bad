"""Linear quantisation: for a whole tensor, along an axis, or in blocks."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, FLOAT64, UINT8, DType, extremes, is_float, is_narrow
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.onnx_to_torch.ops.casts import convert, dtype_from_code
from unspool.passes.onnx_to_torch.ops.producers import inputs_of, producer
from unspool.passes.onnx_to_torch.registry import Node, lowers


def is_zero(zero_point: Tensor | None) -> bool:
    """Whether a zero point is absent or a constant 0, so that it needs no arithmetic."""
    return zero_point is None or (zero_point.array is not None and not zero_point.array.astype(FLOAT32).any())


class _Granularity:
    """A view of `x` to which its scales and zero points broadcast. Blocks become an axis of their own."""

    def __init__(self, x: Tensor, scale: Tensor, axis: int, block_size: int) -> None:
        validate(block_size >= 0, "block_size must not be negative")
        self.shape = x.shape
        self.view = x
        self.axis = axis
        self.block_size = 0 if scale.size == 1 else block_size
        if self.block_size:
            at = self.axis = x.axis(axis)
            blocks = dims.ceildiv(x.shape[at], block_size)
            length = x.shape[at] if blocks == 1 else block_size
            pads = torch.replaced([0] * 2 * x.rank, x.rank + at, blocks * length - x.shape[at])
            self.view = torch.constant_pad(x, x.like(0), pads).reshape(
                *x.shape[:at], blocks, length, *x.shape[at + 1 :]
            )

    def spread(self, parameter: Tensor) -> Tensor:
        """A scale or a zero point, shaped to broadcast to the view."""
        if parameter.size == 1:
            return parameter.reshape()
        if self.block_size:
            wanted = torch.replaced(self.shape, self.axis, self.view.shape[self.axis])
            reason = f"blocks of {self.block_size} need a scale and a zero point of shape {list(wanted)}"
            validate(parameter.rank == len(wanted), reason)
            torch.check(dims.all_of(*map(dims.equal, parameter.shape, wanted)), reason)
            return parameter.reshape(*wanted).unsqueeze(self.axis + 1)
        validate(parameter.rank == 1, "without a block size, a scale or a zero point must be a scalar or a vector")
        at = self.view.axis(self.axis)
        fits = dims.any_of(dims.equal(parameter.size, self.shape[at]), dims.equal(parameter.size, 1))
        torch.check(fits, f"a scale or a zero point must have one element, or one for each along axis {at}")
        return parameter.expand(self.shape[at]).along(at, len(self.shape))

    def restore(self, y: Tensor) -> Tensor:
        """A result of the view's shape, in the shape of `x`."""
        if not self.block_size:
            return y
        padded = torch.replaced(self.shape, self.axis, y.shape[self.axis] * y.shape[self.axis + 1])
        return y.reshape(*padded).narrow(self.axis, 0, self.shape[self.axis])


def quantize(scaled: Tensor, zero_point: Tensor | None, dtype: DType, saturate: bool = True) -> Tensor:
    """Values that have been divided by their scale, as the nearest ones of `dtype`."""
    y = scaled.to(FLOAT64 if dtype.itemsize > 2 or scaled.dtype == FLOAT64 else FLOAT32)
    y = y if is_float(dtype) else torch.round(y)
    if zero_point is not None and not is_zero(zero_point):
        y = y + zero_point.to(y.dtype)
    if is_float(dtype):
        return convert(y, dtype, saturate)
    # Written so that NaN, which no integer stands for, becomes the least value.
    low, high = extremes(dtype)
    y = (y > low).where(y, low)
    return (y < high).where(y, high).to(dtype)


def centred(x: Tensor, zero_point: Tensor | None) -> Tensor:
    """Quantised values less their zero point, as float32."""
    if zero_point is None or is_zero(zero_point):
        return x.to(FLOAT32)
    # Only 32-bit integers are not exact as floats.
    exact = x.dtype if x.dtype.itemsize == 4 else FLOAT32
    return (x.to(exact) - zero_point.to(exact)).to(FLOAT32)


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
    parts = _Granularity(x, scale, axis, block_size)
    scaled = parts.view.to(divided_in) / parts.spread(scale.to(divided_in))
    zero_point = None if zero_point is None else parts.spread(zero_point)
    return parts.restore(quantize(scaled, zero_point, dtype, bool(saturate)))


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
    parts = _Granularity(x, scale, axis, block_size)
    zero_point = None if zero_point is None else parts.spread(zero_point)
    return parts.restore((centred(parts.view, zero_point) * parts.spread(scale.to(FLOAT32))).to(dtype))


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
    zero_point = torch.constant(0, UINT8) if is_rectified else quantize(-low / scale, None, UINT8)
    return quantize(x / scale, zero_point, UINT8), scale, zero_point
