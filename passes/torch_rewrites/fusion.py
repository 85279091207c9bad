"""Many-to-one fusions that ONNX, or the model's opset, has no op for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from unspool.dialects import torch
from unspool.dialects.core.elements import DType, is_float
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Arguments, Tensor
from unspool.passes.rewriting.context import CarefulPass
from unspool.passes.rewriting.driver import RuleSet, produced_by

fuses = RuleSet()


def _either(a: Tensor, b: Tensor, definition: torch.Rule) -> Iterator[tuple[Arguments, Tensor, Tensor]]:
    """For each operand that only this op reads and that an op of this kind made: its arguments, it, and the other."""
    for own, other in ((a, b), (b, a)):
        if (found := produced_by(own, definition)) is not None and own.value.has_one_use():
            yield found, own, other


def _number(x: Tensor) -> float | None:
    return float(x.array.item()) if x.array is not None and x.size == 1 else None


def _spans_last_axes(operand: Tensor, x: Tensor, count: int) -> bool:
    """Whether `operand` has the sizes of the last `count` axes of `x`, and only sizes of 1 before them."""
    return count <= operand.rank <= x.rank and operand.shape == (*[1] * (operand.rank - count), *x.shape[-count:])


@fuses(torch.matmul)
def matmul_with_transposed_weight(a: Tensor, b: Tensor, dtype: DType | None) -> Tensor:
    """A product with a transposed matrix is a dense layer without a bias."""
    require(dtype is None and b.rank == 2, "the second factor is not a matrix of the result's type")
    if (transposed := produced_by(b, torch.permute)) is None:
        raise Refusal("the second factor is not transposed")
    return torch.linear(a, transposed["x"])


@fuses(torch.add)
def fuse_linear(a: Tensor, b: Tensor) -> Tensor:
    """A product with a matrix, plus one number for each of its columns, is a dense layer."""
    for found, y, bias in _either(a, b, torch.matmul):
        if found["dtype"] is None and found["b"].rank == 2 and _spans_last_axes(bias, y, 1):
            return torch.linear(found["a"], found["b"], bias.reshape(y.shape[-1]), transposed=True)
    for found, y, bias in _either(a, b, torch.linear):
        if found["bias"] is None and _spans_last_axes(bias, y, 1):
            return torch.linear(found["x"], found["weight"], bias.reshape(y.shape[-1]), transposed=found["transposed"])
    raise Refusal("it does not add a row to a product with a matrix")


@fuses(torch.add)
def fuse_axpy(a: Tensor, b: Tensor) -> Tensor:
    """A tensor times a smaller one that is broadcast over it, plus a tensor of its own shape."""
    for product, scaled, y in _either(a, b, torch.mul):
        for scale, x in ((product["a"], product["b"]), (product["b"], product["a"])):
            # A single constant is a coefficient of some formula, not a layer's scale.
            is_scale = scale.shape != x.shape and _number(scale) is None and is_float(x.dtype)
            if is_scale and x.shape == scaled.shape and _is_as_wide(y, x):
                return torch.axpy(scale, x, y)
    raise Refusal("it does not add a tensor to a scaled one of the same shape")


def _is_as_wide(y: Tensor, x: Tensor) -> bool:
    return y.rank == x.rank and all(size != 1 or other == 1 for size, other in zip(y.shape, x.shape))


@dataclass(frozen=True)
class Fuse(CarefulPass):
    """Form `torch.linear` and `torch.axpy` from their parts."""

    name = "torch-fuse"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        fuses.apply(ctx, op)
