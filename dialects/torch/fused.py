"""Ops that stand for several others, and that ONNX has no op for."""

from __future__ import annotations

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
