"""PT2E's quantised operators. A product of two dequantised tensors is done in integers."""

from __future__ import annotations

from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, FLOAT64, INT8, UINT8, extremes, is_float
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Operand, Tensor
from unspool.passes.aten_to_torch.operands import cast
from unspool.passes.aten_to_torch.registry import Result, lowers
from unspool.passes.onnx_to_torch.ops.quantization import centred
from unspool.passes.onnx_to_torch.ops.windows import Window


class _Dequantized(Tensor):
    """Floats that remember their bytes."""

    __slots__ = ("axis_of_scales", "parts")
    parts: tuple[Tensor, Tensor, Tensor]
    """The bytes, the scale and the zero point."""
    axis_of_scales: int | None


def _spread(parameter: Operand | None, x: Tensor, axis: int | None) -> Tensor:
    floats = cast(0 if parameter is None else parameter, FLOAT32)
    return floats if axis is None else floats.along(axis, x.rank)


def _quantize(
    x: Tensor, scale: Operand, zero_point: Operand | None, axis: int | None, low: Operand, high: Operand, result: Result
) -> Tensor:
    """PyTorch multiplies by the reciprocal of the scale, which rounds otherwise than ONNX's division."""
    require(not is_float(result.dtype), "it quantises to floats")
    inverse = 1 / cast(scale, scale.dtype if isinstance(scale, Tensor) else FLOAT64)
    steps = torch.round(x.to(FLOAT32) * _spread(inverse, x, axis)) + _spread(zero_point, x, axis)
    return steps.clamp(low, high)


@lowers("quantized_decomposed.quantize_per_tensor", "quantized_decomposed.quantize_per_token")
def quantize_per_tensor(
    x: Tensor, scale: Operand, zero_point: Operand, low: Any, high: Any, *, result: Result
) -> Tensor:
    return _quantize(x, scale, zero_point, None, cast(low, FLOAT32), cast(high, FLOAT32), result)


@lowers("quantized_decomposed.quantize_per_channel")
def quantize_per_channel(
    x: Tensor, scale: Tensor, zero_point: Tensor, axis: int, low: int, high: int, *, result: Result
) -> Tensor:
    return _quantize(x, scale, zero_point, axis, low, high, result)


def _fits(zero_point: Operand | None, x: Tensor) -> bool:
    """A zero point that is computed comes from `choose_qparams`, which keeps it in range."""
    known = cast(0 if zero_point is None else zero_point, FLOAT64).array
    low, high = extremes(x.dtype)
    return known is None or bool(((known >= low) & (known <= high)).all())


@lowers("quantized_decomposed.dequantize_per_channel")
def dequantize(x: Tensor, scale: Operand, zero_point: Operand | None, axis: int | None, *_: Any) -> Tensor:
    y = centred(x, _spread(zero_point, x, axis).to(FLOAT32 if x.dtype.itemsize < 4 else x.dtype)) * _spread(
        scale, x, axis
    )
    factor = cast(scale, FLOAT32)
    if x.dtype not in (INT8, UINT8) or not _fits(zero_point, x) or (axis is None and factor.size != 1):
        return y
    shape = () if axis is None else (x.shape[axis],)
    remembering = _Dequantized(y.dtype, y.shape, None if y.content is not None else y.value, y.content)
    offset = cast(0 if zero_point is None else zero_point, x.dtype)
    remembering.parts = x, factor.reshape(*shape), offset.reshape(*shape) if offset.rank else offset.expand(*shape)
    remembering.axis_of_scales = None if axis is None else x.axis(axis)
    return remembering


@lowers("quantized_decomposed.dequantize_per_tensor", "quantized_decomposed.dequantize_per_token")
def dequantize_per_tensor(x: Tensor, scale: Operand, zero_point: Operand, *_: Any) -> Tensor:
    return dequantize(x, scale, zero_point, None)


@lowers("quantized_decomposed.choose_qparams.tensor")
def choose_parameters(x: Tensor, low: int, high: int, eps: float, *_: Any) -> list[Tensor]:
    least = torch.amin(x.to(FLOAT32)).clamp(high=0)
    scale = ((torch.amax(x.to(FLOAT32)).clamp(low=0) - least) / (high - low)).clamp(low=eps)
    return [scale, (low - torch.round(least / scale)).clamp(low, high)]


def _factors(x: Tensor, weight: Tensor, bias: Tensor | None) -> list[Tensor] | None:
    """The operands of a quantised composite, with a scale for each row of the weight."""
    if not isinstance(x, _Dequantized) or not isinstance(weight, _Dequantized):
        return None
    if x.axis_of_scales is not None or weight.axis_of_scales not in (None, 0):
        return None
    outputs = weight.shape[0]
    values, *parameters = weight.parts
    addend = cast(0 if bias is None else bias, FLOAT32)
    return [*x.parts, values, *(vector.expand(outputs) for vector in (*parameters, addend))]


def quantized_product(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor | None:
    factors = _factors(x, weight, bias)
    if factors is None:
        return None
    factors[3] = factors[3].T
    return torch.quantized_matmul(*factors)


def quantized_convolution(x: Tensor, weight: Tensor, bias: Tensor | None, window: Window, groups: int) -> Tensor | None:
    factors = _factors(x, weight, bias) if dims.is_static(*window.pads) else None
    return None if factors is None else torch.quantized_conv(*factors, groups=groups, **window._asdict())
