"""Rewrites inside the body of a structured op."""

from __future__ import annotations

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Operation, SSAValue

from unspool.passes.builders.scalars import NO_SIGNED_ZEROS, Scalar
from unspool.passes.linalg_builder.structured import ANY_ZERO
from unspool.passes.linalg_rewrites.editing import Editor
from unspool.passes.rewriting.dead_code import erase


def _number(value: SSAValue) -> float | None:
    literal = value.owner.value if isinstance(value.owner, arith.ConstantOp) else None
    return literal.value.data if isinstance(literal, IntegerAttr | FloatAttr) else None


def simplify_body(editor: Editor, op: Operation) -> None:
    """Squares and cubes are products, and a maximum gets the flag that a named op has no place for."""
    if not isinstance(op, LinalgStructuredOperation):
        return
    for inner in list(op.body.block.ops):
        if isinstance(inner, arith.MaximumfOp) and ANY_ZERO in op.attributes:
            inner.properties["fastmath"] = NO_SIGNED_ZEROS
        elif isinstance(inner, math.FPowIOp | math.PowFOp) and (exponent := _number(inner.operands[1])) in (2, 3):
            editor.builder.before(inner)
            x = Scalar(inner.operands[0])
            inner.results[0].replace_all_uses_with((x * x if exponent == 2 else x * x * x).value)
            erase(inner)
