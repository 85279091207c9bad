"""Ops that stand for several others, and that ONNX has no op for."""

from __future__ import annotations

from unspool.dialects.core.dims import Shape
from unspool.dialects.core.elements import FLOAT32, INT8, UINT8
from unspool.dialects.core.errors import validate
from unspool.dialects.torch.definition import operation
from unspool.dialects.torch.movement import same_size
from unspool.dialects.torch.pointwise import broadcast_shapes, common_type
from unspool.dialects.torch.tensor import Tensor


@operation()
def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, *, transposed: bool = False) -> Tensor:
    """`x @ weight.T + bias` for `x` of any rank. The weight is [outputs, inputs], or the reverse if `transposed`."""
    validate(x.rank > 0 and weight.rank == 2, "expected an input with a last axis, and a matrix")
    outputs, inputs = reversed(weight.shape) if transposed else weight.shape
    same_size(x.shape[-1], inputs, "the inner sizes differ")
    if bias is not None:
        validate(bias.rank == 1, "the bias must be a vector")
        same_size(bias.shape[0], outputs, "the bias and the outputs differ in number")
    return Tensor(common_type("numbers", x, weight, bias), (*x.shape[:-1], outputs))


@operation()
def axpy(scale: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """`scale * x + y`, as Caffe's Axpy layer. The operands broadcast."""
    return Tensor(common_type("numbers", scale, x, y), broadcast_shapes(scale.shape, x.shape, y.shape))


@operation()
def scaled_linear(
    x: Tensor,
    codes: Tensor,
    scales: Tensor,
    zeros: Tensor,
    x_scales: Tensor | None = None,
    *,
    bits: int = 8,
    may_round: bool = False,
) -> Tensor:
    """`x @ weight.T` in float32, for the weight `(codes - zeros) * scales`, which is never stored.

    `codes` is [outputs, blocks, bytes], and each byte holds `8 / bits` of them, the lowest bits first. `scales` is
    [outputs, blocks], and so is `zeros` unless it is a scalar. With `x_scales`, one for each block of each row, `x`
    holds signed bytes. `may_round` allows rounding `x` to those.
    """
    validate(x.rank > 0 and codes.rank == 3, "expected an input with a last axis, and codes of rank 3")
    validate(bits in (2, 4, 8), "bits must be 2, 4 or 8")
    validate(codes.dtype == UINT8 or (codes.dtype, bits) == (INT8, 8), "codes must be bytes, and unsigned if packed")
    validate(x.dtype == (FLOAT32 if x_scales is None else INT8), "expected float32, or int8 with scales")
    outputs, blocks, length = codes.shape
    same_size(x.shape[-1], blocks * length * (8 // bits), "the inner sizes differ")
    _validate_parameter(scales, (outputs, blocks), "scales")
    _validate_parameter(zeros, (outputs, blocks) if zeros.rank else (), "zeros")
    if x_scales is not None:
        _validate_parameter(x_scales, (*x.shape[:-1], blocks), "x_scales")
    return Tensor(FLOAT32, (*x.shape[:-1], outputs))


def _validate_parameter(parameter: Tensor, shape: Shape, name: str) -> None:
    validate(
        (parameter.dtype, parameter.rank) == (FLOAT32, len(shape)), f"{name} must be float32, of rank {len(shape)}"
    )
    for size, wanted in zip(parameter.shape, shape):
        same_size(size, wanted, f"{name} must have one number for each block")
