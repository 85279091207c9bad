"""PT2E's and torchao's quantised operators."""

from __future__ import annotations

from itertools import chain

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT32, FLOAT64, DType, extremes, is_float, is_integer
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Operand, Sizes, Tensor
from unspool.passes.aten_to_torch.operands import cast
from unspool.passes.aten_to_torch.registry import Result, lowers
from unspool.passes.functions.precision import widened
from unspool.passes.functions.quantization import centred, dequantized, quantized


def _spread(parameter: Operand | None, x: Tensor, axis: int | None) -> Tensor:
    floats = cast(0 if parameter is None else parameter, FLOAT32)
    return floats if axis is None else floats.along(axis, x.rank)


def _is_usual(dtype: DType, scale: Operand, zero_point: Operand | None, axis: int | None) -> bool:
    """Whether the ops of the dialect can stand for it. They have no scale for each token."""
    if axis is None and cast(scale, FLOAT64).size != 1:
        return False
    # A zero point that is computed comes from `choose_qparams`, which keeps it in range.
    known = cast(0 if zero_point is None else zero_point, FLOAT64).array
    low, high = extremes(dtype)
    return known is None or bool(((known >= low) & (known <= high)).all())


def _quantize(
    x: Tensor, scale: Operand, zero_point: Operand | None, axis: int | None, low: Operand, high: Operand, result: Result
) -> Tensor:
    """PyTorch multiplies by the reciprocal of the scale, which it takes before it rounds the scale to float32."""
    dtype = result.dtype
    require(not is_float(dtype), "it quantises to floats")
    inverse = (1 / cast(scale, scale.dtype if isinstance(scale, Tensor) else FLOAT64)).to(FLOAT32)
    rounded = cast(scale, FLOAT32)
    is_exact = inverse.array is None or np.array_equal(inverse.array, (1 / rounded).constant("the scale"))
    if not _is_usual(dtype, scale, zero_point, axis):
        steps = torch.round(x.to(FLOAT32) * _spread(inverse, x, axis)) + _spread(zero_point, x, axis)
        return steps.clamp(cast(low, FLOAT32), cast(high, FLOAT32))
    if not is_exact:
        x = x.to(FLOAT32) * _spread(inverse, x, axis)
        rounded = rounded.like(1)
    offset = cast(0 if zero_point is None else zero_point, dtype)
    y = quantized(x.to(FLOAT32), rounded, offset, axis or 0, by_reciprocal=True)
    return y if (low, high) == extremes(dtype) else torch.clamp(y, cast(low, dtype), cast(high, dtype))


@lowers("quantized_decomposed.quantize_per_tensor", "quantized_decomposed.quantize_per_token")
def quantize_per_tensor(
    x: Tensor, scale: Operand, zero_point: Operand, low: Operand, high: Operand, *, result: Result
) -> Tensor:
    return _quantize(x, scale, zero_point, None, low, high, result)


@lowers("quantized_decomposed.quantize_per_channel")
def quantize_per_channel(
    x: Tensor, scale: Tensor, zero_point: Tensor, axis: int, low: int, high: int, *, result: Result
) -> Tensor:
    return _quantize(x, scale, zero_point, axis, low, high, result)


@lowers("quantized_decomposed.dequantize_per_channel")
def dequantize(x: Tensor, scale: Operand, zero_point: Operand | None, axis: int | None, *_: object) -> Tensor:
    if _is_usual(x.dtype, scale, zero_point, axis):
        return dequantized(
            x, cast(scale, FLOAT32), None if zero_point is None else cast(zero_point, x.dtype), axis or 0
        )
    offset = _spread(zero_point, x, axis).to(FLOAT32 if x.dtype.itemsize < 4 else x.dtype)
    return centred(x, offset) * _spread(scale, x, axis)


@lowers("quantized_decomposed.dequantize_per_tensor", "quantized_decomposed.dequantize_per_token")
def dequantize_per_tensor(x: Tensor, scale: Operand, zero_point: Operand, *_: object) -> Tensor:
    return dequantize(x, scale, zero_point, None)


@lowers("quantized_decomposed.choose_qparams.tensor")
def choose_parameters(x: Tensor, low: int, high: int, eps: float, *_: object) -> list[Tensor]:
    least = torch.amin(x.to(FLOAT32)).clamp(high=0)
    scale = ((torch.amax(x.to(FLOAT32)).clamp(low=0) - least) / (high - low)).clamp(low=eps)
    return [scale, (low - torch.round(least / scale)).clamp(low, high)]


@lowers("quantized_decomposed.dequantize_per_channel_group")
def dequantize_groups(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None,
    _low: int,
    _high: int,
    _dtype: DType,
    group_size: int,
    *_: object,
) -> Tensor:
    length = x.shape[1] if scale.size == x.shape[0] else group_size
    return dequantize_blocks(x, [1, length], scale, zero_point)


@lowers("torchao.dequantize_affine")
def dequantize_blocks(x: Tensor, block: Sizes, scale: Tensor, zero_point: Tensor | None, *_: object) -> Tensor:
    """Each `block` of `x` has one scale. A layer's are runs within its rows, which `torch.dequantize` can stand for."""
    counts = [size // length for size, length in zip(x.shape, block)]
    known = None if zero_point is None else zero_point.array
    has_whole_zeros = zero_point is None or zero_point.dtype == x.dtype
    if known is not None and is_integer(x.dtype):
        has_whole_zeros = np.array_equal(known, known.astype(x.dtype))
    *rows, length = block or [1]
    if has_whole_zeros and x.dtype.itemsize == 1 and isinstance(length, int) and set(rows) == {1}:
        zero_point = None if zero_point is None else zero_point.to(x.dtype).reshape(*counts)
        return dequantized(x, scale.reshape(*counts), zero_point, -1, length)

    def spread(parameter: Tensor) -> Tensor:
        return widened(parameter).reshape(*chain.from_iterable((count, 1) for count in counts))

    in_blocks = x.reshape(*chain(*zip(counts, block))).to(spread(scale).dtype)
    if zero_point is not None:
        in_blocks = in_blocks - spread(zero_point).to(in_blocks.dtype)
    return (in_blocks * spread(scale)).reshape(*x.shape)
