"""Dense layers."""

from __future__ import annotations

from unspool.dialects.core.elements import FLOAT16, FLOAT32, FLOAT64
from unspool.dialects.core.errors import require
from unspool.passes.onnx_rewrites.broadcasting import broadcast
from unspool.passes.onnx_rewrites.building import op
from unspool.passes.onnx_rewrites.chains import permutation
from unspool.passes.onnx_rewrites.nodes import Node, Value, match, require_no_other_use
from unspool.passes.onnx_rewrites.registry import rewrites


def require_matrices(product: Node) -> None:
    a, b = product.inputs[:2]
    require(a.rank == b.rank == 2, "Gemm takes only matrices, and a factor has another rank")
    require(a.dtype in (FLOAT16, FLOAT32, FLOAT64), f"runtimes have no Gemm for {a.dtype}")


def as_gemm(product: Node, a: Value, b: Value, c: Value | None, **changed: float) -> Value:
    """A Gemm with the attributes of `product`, a MatMul or a Gemm, but for those that are `changed`."""
    defaults = {"alpha": 1, "beta": 1, "transA": 0, "transB": 0}
    wanted = {name: changed.get(name, product.get(name, default)) for name, default in defaults.items()}
    return op.Gemm(a, b, c, **{name: value for name, value in wanted.items() if value != defaults[name]})


@rewrites("Add", "Sum")
def matmul_add_to_gemm(add: Node) -> Value:
    """A product of matrices plus something that broadcasts to it is a Gemm."""
    match(len(add.inputs) == 2, "it does not have two inputs")
    product, addend = add.operand_from("MatMul", "Gemm")
    match(product.input(2) is None and addend != product.output, "the Gemm has an addend already")
    require_matrices(product)
    require_no_other_use(product)
    shape = product.output.shape
    require(broadcast(shape, addend.shape) == shape, "the addend may widen the product")
    return as_gemm(product, product.inputs[0], product.inputs[1], addend, beta=1)


@rewrites("Gemm", "MatMul")
def transpose_into_gemm(product: Node) -> Value:
    """Gemm transposes its factors itself."""
    factors = product.inputs[:2]
    flags = {}
    match(any(factor.made_by("Transpose") for factor in factors), "neither factor comes from Transpose")
    require_matrices(product)
    for position, flag in enumerate(("transA", "transB")):
        if transpose := factors[position].made_by("Transpose"):
            factors[position] = transpose.inputs[0]
            flags[flag] = int(bool(product.get(flag)) != (permutation(transpose) == [1, 0]))
    return as_gemm(product, factors[0], factors[1], product.input(2), **flags)
