"""Matrix products."""

from __future__ import annotations

from unspool.dialects.core.elements import FLOAT64, is_float
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.functions.linear_algebra import determinant, einsum
from unspool.passes.functions.precision import in_full_precision
from unspool.passes.onnx_to_torch.registry import Node, lowers


@lowers("MatMul")
def matmul(a: Tensor, b: Tensor) -> Tensor:
    return a @ b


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
    y = (a.T if transA and a.rank > 1 else a) @ (b.T if transB else b)
    scaled_in = a.dtype if is_float(a.dtype) or (alpha.is_integer() and beta.is_integer()) else FLOAT64
    y = alpha * y.to(scaled_in)
    # As in BLAS, C is not read when beta is 0.
    if c is not None and beta != 0:
        y = (y + beta * c.to(scaled_in)).reshape(*y.shape)
    return y.to(a.dtype)


lowers("Einsum")(einsum)
lowers("Det")(determinant)
