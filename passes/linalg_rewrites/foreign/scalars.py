"""Ops on scalars and vectors that others can spell: those of `index`, and a few of `arith` and `math`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import ml_dtypes
from xdsl.dialects import arith, tensor
from xdsl.dialects import math as math_ops
from xdsl.dialects.builtin import DYNAMIC_INDEX, AnyFloat, IntegerType, TensorType, VectorType, f8E8M0FNU, f32, i1, i64
from xdsl.ir import Attribute, Operation, SSAValue

from unspool.dialects.core.builder import INDEX, current, predicate
from unspool.dialects.core.elements import FLOAT32, FLOAT64
from unspool.dialects.core.errors import require
from unspool.dialects.repairs.missing_ops import ShapeCastOp
from unspool.dialects.repairs.on_demand.index import IN_ARITH
from unspool.passes.builders.scalars import Scalar, literal
from unspool.passes.linalg_rewrites.foreign.building import Values, index, with_element
from unspool.passes.linalg_rewrites.foreign.detection import element_of
from unspool.passes.linalg_rewrites.foreign.rules import expands

_ARITH = {kind.name.removeprefix("arith."): kind for kind in arith.Arith.operations}
_INDEX_BITS = 64


def converted(kind: type[Operation], value: SSAValue, element: Attribute) -> SSAValue:
    """`value` with elements of another type, if it does not have them yet."""
    if element_of(value.type) == element:
        return value
    return current().value(kind, (value,), with_element(value.type, element))


def in_one_row(function: Callable[[SSAValue], SSAValue], value: SSAValue) -> SSAValue:
    """`function(value)`, where the function takes no vector of several axes, as a `Scalar` does not."""
    found = value.type
    if not isinstance(found, VectorType) or found.get_num_dims() == 1:
        return function(value)
    row = function(current().value(ShapeCastOp, (value,), VectorType(found.element_type, [found.element_count()])))
    return current().value(ShapeCastOp, (row,), with_element(found, element_of(row.type)))


@expands(*(f"index.{name}" for name in IN_ARITH))
def index_arithmetic(op: Operation) -> Values:
    return current().emit(_ARITH[IN_ARITH[op.name.removeprefix("index.")]], op.operands, INDEX).results


@expands("index.cmp")
def index_comparison(op: Any) -> Values:
    return current().emit(arith.CmpiOp, op.operands, i1, predicate=predicate(op.pred.data.value)).results


@expands("index.constant", "index.bool.constant")
def index_constant(op: Any) -> Values:
    return [current().constant(op.value)]


@expands("index.sizeof")
def index_width(op: Operation) -> Values:
    return [index(_INDEX_BITS)]


@expands("index.casts", "index.castu", "arith.index_castui")
def index_cast(op: Operation) -> Values:
    (value,) = op.operands
    source = element_of(value.type)
    if op.name != "index.casts" and isinstance(source, IntegerType) and source.bitwidth < _INDEX_BITS:
        value = converted(arith.ExtUIOp, value, i64)
    return [converted(arith.IndexCastOp, value, element_of(op.results[0].type))]


@expands("ub.poison")
def poison(op: Operation) -> Values:
    """Any value will do."""
    of_type = op.results[0].type
    if isinstance(of_type, TensorType):
        return current().emit(tensor.EmptyOp, [index(0)] * of_type.get_shape().count(DYNAMIC_INDEX), of_type).results
    is_row = isinstance(of_type, VectorType) and of_type.get_num_dims() == 1
    require(is_row or isinstance(of_type, AnyFloat | IntegerType) or of_type == INDEX, f"{of_type} has no constant")
    return [literal(0, of_type)]


@expands("math.isnan", "math.isinf", "math.isfinite", "math.isnormal")
def classify(op: Operation) -> Values:
    def in_class(value: SSAValue) -> SSAValue:
        x = Scalar(value)
        size = abs(x if x.dtype == FLOAT64 else x.to(FLOAT32))
        if op.name == "math.isnan":
            return size.ne(size).value
        if op.name == "math.isinf":
            return size.eq(math.inf).value
        if op.name == "math.isfinite":
            return (size < math.inf).value
        return ((size < math.inf) & (size >= float(ml_dtypes.finfo(x.dtype).smallest_normal))).value

    return [in_one_row(in_class, op.operands[0])]


@expands("math.clampf")
def clamp(op: Any) -> Values:
    capped = current().value(arith.MinimumfOp, (op.value, op.high), op.result.type, **op.properties)
    return current().emit(arith.MaximumfOp, (capped, op.low), op.result.type, **op.properties).results


@expands("math.sincos")
def sine_and_cosine(op: Any) -> Values:
    return [current().value(kind, op.operands, op.operand.type) for kind in (math_ops.SinOp, math_ops.CosOp)]


def _as_float(value: SSAValue, element: Any) -> SSAValue:
    """Types of one width have no conversion between them, but float32 holds them all."""
    source: Any = element_of(value.type)
    if source != element and source.bitwidth == element.bitwidth:
        return _as_float(_as_float(value, f32), element)
    return converted(arith.ExtFOp if source.bitwidth < element.bitwidth else arith.TruncFOp, value, element)


@expands("arith.scaling_extf", "arith.scaling_truncf")
def scale(op: Any) -> Values:
    """Only the scale's exponent counts. The product, or the quotient, is computed in the wider type."""
    widens = op.name == "arith.scaling_extf"
    wide = (op.result if widens else op.input).type
    power = _as_float(_as_float(op.scale, f8E8M0FNU), element_of(wide))
    operands = [_as_float(op.input, element_of(wide)), power]
    scaled = current().value(arith.MulfOp if widens else arith.DivfOp, operands, wide)
    return [_as_float(scaled, element_of(op.result.type))]
