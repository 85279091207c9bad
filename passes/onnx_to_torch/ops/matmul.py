"""Matrix products."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT64, is_float
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.builders.precision import in_full_precision
from unspool.passes.onnx_to_torch.ops.dequantized import matrix_product
from unspool.passes.onnx_to_torch.registry import Node, lowers


@lowers("MatMul")
def matmul(a: Tensor, b: Tensor, *, node: Node) -> Tensor:
    return matrix_product(a, b, node)


@lowers("Gemm")
@in_full_precision
def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float,
    beta: float,
    transA: int,
    transB: int,
    broadcast: int,
    node: Node,
) -> Tensor:
    validate(b.rank == 2 and (a.rank == 2 or node.version >= 29), "B must be a matrix, and before opset 29 so must A")
    y = matrix_product(a, b, node, (transA and a.rank > 1, transB))
    scaled_in = a.dtype if is_float(a.dtype) or (alpha.is_integer() and beta.is_integer()) else FLOAT64
    y = alpha * y.to(scaled_in)
    # As in BLAS, C is not read when beta is 0.
    if c is not None and beta != 0:
        y = (y + beta * c.to(scaled_in)).reshape(*y.shape)
    return y.to(a.dtype)


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """From each row of `a` to each of `b`, as one product. In less than float64, that would lose near rows' digits."""
    a = a.to(FLOAT64)
    b = b.to(FLOAT64)
    return (torch.sum(a * a, [1], keepdim=True) - 2 * (a @ b.T) + torch.sum(b * b, [1])).clamp(low=0)
