"""Ops on quantised tensors, in which an element `q` stands for `(q - zero_point) * scale`."""

from __future__ import annotations

from collections.abc import Sequence

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import BOOL, FLOAT32, INT8, INT32, UINT8
from unspool.dialects.core.errors import validate
from unspool.dialects.torch.context import expect
from unspool.dialects.torch.contraction import convolution, matmul
from unspool.dialects.torch.definition import operation
from unspool.dialects.torch.movement import same_size, validate_axes
from unspool.dialects.torch.pointwise import common_type
from unspool.dialects.torch.rules import Ints, Sizes
from unspool.dialects.torch.tensor import Tensor, replaced


def _expect_parameters(x: Tensor, parameters: Sequence[Tensor | None], axis: int | None, block_size: int) -> None:
    validate(block_size >= 0 and (axis is not None or not block_size), "blocks need an axis, and a positive size")
    shape: Shape = ()
    if axis is not None:
        validate_axes([axis], x.rank)
        size = x.shape[axis]
        shape = replaced(x.shape, axis, dims.ceildiv(size, block_size)) if block_size else (size,)
    reason = f"expected a scale and a zero point of shape {dims.shown(shape)}"
    for parameter in parameters:
        if parameter is not None:
            validate(parameter.rank == len(shape), reason)
            expect(dims.all_of(*map(dims.equal, parameter.shape, shape)), reason)


@operation()
def quantize(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    *,
    axis: int | None = None,
    block_size: int = 0,
    by_reciprocal: bool = False,
    overflows: bool = False,
) -> Tensor:
    """`round(x / scale) + zero_point`, with ties to even, clamped to the type of the zero point.

    The scale and the zero point are scalars, or with an `axis` vectors along it. With a `block_size` they have the rank
    of `x`, and one element for each block of that axis. `by_reciprocal` multiplies by `1 / scale`, as PyTorch does.
    With `overflows`, what an 8-bit float cannot hold is not clamped.
    """
    common_type("floats", x, scale)
    validate(zero_point.dtype != BOOL, "the zero point must be a number")
    _expect_parameters(x, (scale, zero_point), axis, block_size)
    return Tensor(zero_point.dtype, x.shape)


@operation()
def dequantize(
    x: Tensor, scale: Tensor, zero_point: Tensor | None = None, *, axis: int | None = None, block_size: int = 0
) -> Tensor:
    """`(x - zero_point) * scale`, computed in float32, in the type of the scale. The attributes are as `quantize`'s.

    It is not folded, so that quantised weights stay quantised.
    """
    validate(zero_point is None or zero_point.dtype == x.dtype, "the zero point must have the type of the input")
    _expect_parameters(x, (scale, zero_point), axis, block_size)
    return Tensor(common_type("floats", scale), x.shape)


def _validate_bytes(x: Tensor, scale: Tensor, zero_point: Tensor, outputs: Dim | None = None) -> None:
    validate(x.dtype in (INT8, UINT8) and zero_point.dtype == x.dtype, "expected bytes, and zero points of their type")
    validate(scale.dtype == FLOAT32, "a scale must be float32")
    for parameter in (scale, zero_point):
        _validate_per_output(parameter, outputs, "the scales or the zero points")


def _validate_per_output(parameter: Tensor, outputs: Dim | None, role: str) -> None:
    """A scalar holds for every output."""
    if parameter.rank:
        validate(outputs is not None and parameter.rank == 1, f"{role} have too many axes")
        assert outputs is not None
        same_size(parameter.shape[0], outputs, f"{role} and the outputs differ in number")


def _quantized_result(shape: Shape, axis: int, bias: Tensor, scale: Tensor | None, zero_point: Tensor | None) -> Tensor:
    validate(bias.dtype in (INT32, FLOAT32), "the bias must be i32 or float32")
    _validate_per_output(bias, shape[axis], "the biases")
    if scale is None:
        return Tensor(FLOAT32, shape)
    validate(zero_point is not None, "the result's scale needs a zero point")
    assert zero_point is not None
    _validate_bytes(zero_point, scale, zero_point)
    return Tensor(zero_point.dtype, shape)


@operation()
def quantized_conv(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor,
    weight: Tensor,
    weight_scale: Tensor,
    weight_zero_point: Tensor,
    bias: Tensor,
    y_scale: Tensor | None = None,
    y_zero_point: Tensor | None = None,
    *,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    groups: int = 1,
) -> Tensor:
    """The `convolution` of two tensors of bytes, plus a bias, with exact sums.

    The weight's scale, its zero point and the bias are scalars, or have an element for each filter. An i32 bias is
    added to the sums, and a float32 one after they are scaled. With `y_scale` the result is quantised to the type of
    `y_zero_point`; without, it is float32. A kept call always has vectors, and a float32 bias.
    """
    validate(weight.rank > 0, "the weight must have filters")
    _validate_bytes(x, x_scale, x_zero_point)
    _validate_bytes(weight, weight_scale, weight_zero_point, weight.shape[0])
    floats = Tensor(FLOAT32, x.shape), Tensor(FLOAT32, weight.shape)
    y = convolution.rule(*floats, strides=strides, pads=pads, dilations=dilations, groups=groups)
    return _quantized_result(y.shape, 1, bias, y_scale, y_zero_point)


@operation()
def quantized_matmul(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor,
    weight: Tensor,
    weight_scale: Tensor,
    weight_zero_point: Tensor,
    bias: Tensor,
    y_scale: Tensor | None = None,
    y_zero_point: Tensor | None = None,
) -> Tensor:
    """As `quantized_conv`, for a `matmul`. The weight's scale, its zero point and the bias go by column."""
    validate(weight.rank >= 2, "the weight must have rows and columns")
    _validate_bytes(x, x_scale, x_zero_point)
    _validate_bytes(weight, weight_scale, weight_zero_point, weight.shape[-1])
    y = matmul.rule(Tensor(FLOAT32, x.shape), Tensor(FLOAT32, weight.shape))
    return _quantized_result(y.shape, -1, bias, y_scale, y_zero_point)
