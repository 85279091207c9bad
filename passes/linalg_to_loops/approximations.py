"""The `approximate-math` pass: elementary functions of float32 vectors as polynomials.

LLVM would call the C library once for each lane. The polynomials, and their errors, are in `elementary/`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, vector
from xdsl.dialects.builtin import FloatAttr, ModuleOp, VectorType, f32
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects.core import elements
from unspool.dialects.core.builder import Builder, current
from unspool.dialects.core.walking import all_ops
from unspool.dialects.repairs.missing_ops import ShapeCastOp
from unspool.passes.builders.scalars import APPROXIMATE, Scalar
from unspool.passes.linalg_to_loops.elementary import exponential, power, trigonometric
from unspool.passes.rewriting.dead_code import erase

_FUNCTIONS: dict[str, Callable[..., Scalar]] = {
    f"math.{name}": getattr(family, name)
    for family, names in (
        (exponential, "exp expm1 log log1p erf sinh cosh tanh asinh acosh atanh"),
        (trigonometric, "sin cos tan asin acos atan"),
        (power, "powf"),
    )
    for name in names.split()
}
_BESIDE_ONE = {"math.erf": exponential.erf_beside_one, "math.tanh": exponential.tanh_beside_one}
"""Cheaper forms for GELU, which adds 1 to the result."""


def _is_one(value: SSAValue) -> bool:
    owner = value.owner
    if isinstance(owner, vector.BroadcastOp):
        return _is_one(owner.source)
    return isinstance(owner, arith.ConstantOp) and isinstance(owner.value, FloatAttr) and owner.value.value.data == 1


def _function_for(call: Operation) -> Callable[..., Scalar]:
    if call.name == "math.exp" and call.properties.get("fastmath") == APPROXIMATE:
        return exponential.flushing_exp
    user = call.results[0].get_user_of_unique_use()
    if call.name in _BESIDE_ONE and isinstance(user, arith.AddfOp) and any(map(_is_one, user.operands)):
        return _BESIDE_ONE[call.name]
    return _FUNCTIONS[call.name]


def _reshaped(value: SSAValue, of_type: Attribute) -> SSAValue:
    return value if value.type == of_type else current().value(ShapeCastOp, (value,), of_type)


@dataclass(frozen=True)
class ApproximateMath(ModulePass):
    """Replace the elementary functions and erf on float32 vectors by polynomials, accurate to a few ulp."""

    name = "approximate-math"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with Builder() as builder:
            for call in [inner for inner in all_ops(op) if inner.name in _FUNCTIONS]:
                of_type = call.results[0].type
                if isinstance(of_type, VectorType) and of_type.element_type == f32:
                    builder.before(call)
                    flat = elements.vector_type(f32, of_type.element_count())
                    arguments = [Scalar(_reshaped(operand, flat)) for operand in call.operands]
                    result = _function_for(call)(*arguments).value
                    call.results[0].replace_all_uses_with(_reshaped(result, of_type))
                    erase(call)
