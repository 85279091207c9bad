"""Linear quantisation: for a whole tensor, along an axis, or in blocks."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.elements import FLOAT32, FLOAT64, DType, extremes, is_float
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.functions.casts import convert


def is_zero(zero_point: Tensor | None) -> bool:
    """Whether a zero point is absent or a constant 0, so that it needs no arithmetic."""
    return zero_point is None or (zero_point.array is not None and not zero_point.array.astype(FLOAT32).any())


def centred(x: Tensor, zero_point: Tensor | None) -> Tensor:
    """Quantised values less their zero point, as float32."""
    if zero_point is None or is_zero(zero_point):
        return x.to(FLOAT32)
    # Only 32-bit integers are not exact as floats.
    exact = x.dtype if x.dtype.itemsize == 4 else FLOAT32
    return (x.to(exact) - zero_point.to(exact)).to(FLOAT32)


def nearest_code(scaled: Tensor, zero_point: Tensor | None, dtype: DType, saturate: bool = True) -> Tensor:
    """Values that have been divided by their scale, as the nearest ones of `dtype`."""
    offsets = [] if zero_point is None or is_zero(zero_point) else [zero_point]
    return torch.fused_pointwise(partial(_nearest_code, dtype, saturate), scaled, *offsets)


def _nearest_code(dtype: DType, saturate: bool, scaled: Tensor, zero_point: Tensor | None = None) -> Tensor:
    y = scaled.to(FLOAT64 if dtype.itemsize > 2 or scaled.dtype == FLOAT64 else FLOAT32)
    y = y if is_float(dtype) else torch.round(y)
    if zero_point is not None:
        y = y + zero_point.to(y.dtype)
    if is_float(dtype):
        return convert(y, dtype, saturate)
    # Written so that NaN, which no integer stands for, becomes the least value.
    low, high = extremes(dtype)
    y = (y > low).where(y, low)
    return (y < high).where(y, high).to(dtype)


class _Granularity:
    """A view of `x` to which its scales and zero points broadcast. Blocks become an axis of their own."""

    def __init__(self, x: Tensor, axis: int | None, block_size: int) -> None:
        self.shape = x.shape
        self.view = x
        self.axis = axis or 0
        self.has_blocks = block_size > 0
        if self.has_blocks:
            at = self.axis
            blocks = dims.ceildiv(x.shape[at], block_size)
            length = x.shape[at] if blocks == 1 else block_size
            pads = torch.replaced([0] * 2 * x.rank, x.rank + at, blocks * length - x.shape[at])
            padded = torch.constant_pad(x, x.like(0), pads)
            self.view = padded.reshape(*x.shape[:at], blocks, length, *x.shape[at + 1 :])

    def spread(self, parameter: Tensor) -> Tensor:
        """A scale or a zero point, shaped to broadcast to the view."""
        if self.has_blocks:
            return parameter.reshape(*torch.replaced(self.view.shape, self.axis + 1, 1))
        return (
            parameter.reshape(self.shape[self.axis]).along(self.axis, len(self.shape)) if parameter.rank else parameter
        )

    def restore(self, y: Tensor) -> Tensor:
        """A result of the view's shape, in the shape of `x`."""
        if not self.has_blocks:
            return y
        padded = torch.replaced(self.shape, self.axis, y.shape[self.axis] * y.shape[self.axis + 1])
        return y.reshape(*padded).narrow(self.axis, 0, self.shape[self.axis])


def quantize(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    axis: int | None,
    block_size: int,
    by_reciprocal: bool,
    overflows: bool,
) -> Tensor:
    parts = _Granularity(x, axis, block_size)
    scaled = parts.view * parts.spread(1 / scale) if by_reciprocal else parts.view / parts.spread(scale)
    return parts.restore(nearest_code(scaled, parts.spread(zero_point), zero_point.dtype, saturate=not overflows))


def dequantize(x: Tensor, scale: Tensor, zero_point: Tensor | None, axis: int | None, block_size: int) -> Tensor:
    parts = _Granularity(x, axis, block_size)
    zero_point = None if zero_point is None else parts.spread(zero_point)
    return parts.restore((centred(parts.view, zero_point) * parts.spread(scale.to(FLOAT32))).to(scale.dtype))


class Layout(NamedTuple):
    """How the scales and the zero points of a tensor are laid out."""

    axis: int | None
    block_size: int
    shape: Shape

    @staticmethod
    def of(x: Tensor, parameters: Sequence[Tensor | None], axis: int, block_size: int = 0) -> Layout:
        """Parameters of one element hold for the whole tensor, whatever the axis is."""
        validate(block_size >= 0, "block_size must not be negative")
        varying = [parameter for parameter in parameters if parameter is not None and parameter.size != 1]
        if not varying:
            return Layout(None, 0, ())
        at = x.axis(axis)
        if block_size:
            return Layout(at, block_size, torch.replaced(x.shape, at, dims.ceildiv(x.shape[at], block_size)))
        is_vector = all(parameter.rank == 1 for parameter in varying)
        validate(is_vector, "without a block size, a scale or a zero point must be a scalar or a vector")
        return Layout(at, 0, (x.shape[at],))

    def fitted(self, parameter: Tensor) -> Tensor:
        if parameter.size == 1:
            return repeated(parameter.reshape(), self.shape)
        if self.block_size:
            return parameter
        fits = dims.any_of(dims.equal(parameter.size, self.shape[0]), dims.equal(parameter.size, 1))
        torch.check(fits, f"a scale or a zero point must have one element, or one for each along axis {self.axis}")
        return parameter.expand(*self.shape)


def repeated(x: Tensor, shape: Sizes) -> Tensor:
    """`x` broadcast to `shape`. Unlike `expand`, it keeps a constant one at any size."""
    if x.array is None or not dims.is_static(*shape):
        return x.expand(*shape)
    return torch.constant(np.broadcast_to(x.array, elements.static_shape(shape)))


def quantized(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    axis: int = 0,
    block_size: int = 0,
    *,
    by_reciprocal: bool = False,
    overflows: bool = False,
) -> Tensor:
    """`torch.quantize`, with parameters as models give them."""
    layout = Layout.of(x, (scale, zero_point), axis, block_size)
    return torch.quantize(
        x,
        layout.fitted(scale),
        layout.fitted(zero_point),
        axis=layout.axis,
        block_size=layout.block_size,
        by_reciprocal=by_reciprocal,
        overflows=overflows,
    )


def dequantized(x: Tensor, scale: Tensor, zero_point: Tensor | None, axis: int = 0, block_size: int = 0) -> Tensor:
    """`torch.dequantize`, with parameters as models give them."""
    zero_point = None if is_zero(zero_point) else zero_point
    layout = Layout.of(x, (scale, zero_point), axis, block_size)
    zero_point = None if zero_point is None else layout.fitted(zero_point)
    return torch.dequantize(x, layout.fitted(scale), zero_point, axis=layout.axis, block_size=layout.block_size)
