"""The `vector` dialect's ops on registers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from xdsl.dialects import vector
from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Operation, SSAValue

from unspool.codegen.llvm.arithmetic import computable, fastmath
from unspool.codegen.llvm.function import Function, emits
from unspool.codegen.llvm.spelling import Type, shaped, spell_lanes
from unspool.dialects.core.errors import require

_FLOAT_EXTREMES = {"maximumf": "maximum", "minimumf": "minimum", "maxnumf": "maxnum", "minnumf": "minnum"}
_INTEGER_EXTREMES = {"maxsi": "smax", "minsi": "smin", "maxui": "umax", "minui": "umin"}


def _require_flat(*values: SSAValue) -> None:
    ranks = [len(getattr(value.type, "shape", ())) for value in values]
    require(max(ranks) <= 1, "only vectors of one dimension are supported")


def pick(f: Function, kind: Type, a: str, lanes: Iterable[int], b: str = "poison") -> str:
    """The given lanes of `a` followed by `b`."""
    return f.let(f"shufflevector {kind} {a}, {kind} {b}, {spell_lanes(lanes)}")


def _splat(f: Function, kind: Type, scalar: str) -> str:
    if scalar[0] != "%":
        return kind.splat(scalar)
    first = f.let(f"insertelement {kind.text} poison, {kind.element} {scalar}, i32 0")
    return f.let(f"shufflevector {kind.text} {first}, {kind.text} poison, <{kind.lanes} x i32> zeroinitializer")


@emits("vector.broadcast")
def broadcast(f: Function, op: Any) -> str:
    source = f.type(op.source)
    result = f.type(op.results[0])
    value = f.values[op.source]
    if not source.lanes:
        return _splat(f, result, value)
    shape = op.source.type.get_shape()
    require(source.lanes == 1 or op.results[0].type.get_shape()[-len(shape) :] == shape, "only leading sizes can grow")
    return pick(f, source, value, (lane % source.lanes for lane in range(result.lanes)))


@emits("vector.fma")
def multiply_add(f: Function, op: Operation) -> str:
    return f.intrinsic("fmuladd", computable(f.type(op.results[0])), *f.operands(op))


@emits("vector.create_mask")
def create_mask(f: Function, op: Operation) -> str:
    _require_flat(op.results[0])
    lanes = f.type(op.results[0]).lanes
    index = shaped("i64")
    count = f.intrinsic("smin", index, f.intrinsic("smax", index, *f.operands(op), "0"), str(lanes))
    limit = _splat(f, shaped("i32", lanes), f.let(f"trunc i64 {count} to i32"))
    return f.let(f"icmp slt {spell_lanes(range(lanes))}, {limit}")


@emits("vector.reduction")
def reduction(f: Function, op: vector.ReductionOp) -> str:
    """Lanes are combined as a tree: the op promises no order."""
    combiner = op.kind.data.value
    kind = f.type(op.results[0])
    lanes = f.typed(op.vector)
    start = f.values[op.acc] if op.acc else None
    if combiner in _FLOAT_EXTREMES:
        name = _FLOAT_EXTREMES[combiner]
        intrinsic = f"llvm.vector.reduce.f{name.removesuffix('num')}"
        total = f.let(f"call {fastmath(op)}{computable(kind)} @{intrinsic}({lanes})")
        return f.intrinsic(name, kind, start, total, flags=fastmath(op)) if start else total
    if isinstance(op.results[0].type, AnyFloat):
        start = start or ("-0.0" if combiner == "add" else "1.0")
        return f.let(f"call reassoc {computable(kind)} @llvm.vector.reduce.f{combiner}({kind} {start}, {lanes})")
    name = _INTEGER_EXTREMES.get(combiner, combiner)
    total = f.let(f"call {kind} @llvm.vector.reduce.{name}({lanes})")
    if start is None:
        return total
    return f.let(f"{name} {kind} {start}, {total}") if name == combiner else f.intrinsic(name, kind, start, total)


@emits("vector.shuffle")
def shuffle(f: Function, op: vector.ShuffleOp) -> str:
    _require_flat(op.v1, op.v2)
    first = f.type(op.v1)
    second = f.type(op.v2)
    wide = max(first, second, key=lambda kind: kind.lanes)
    # LLVM wants operands of one length, so the shorter gets undefined lanes, and the numbers of `b`'s lanes shift.
    a = _lengthened(f, first, f.values[op.v1], wide.lanes)
    b = _lengthened(f, second, f.values[op.v2], wide.lanes)
    shift = wide.lanes - first.lanes
    lanes = (lane if lane < first.lanes else lane + shift for lane in op.mask.get_values())
    return pick(f, wide, a, lanes, b)


def _lengthened(f: Function, kind: Type, value: str, lanes: int) -> str:
    undefined = [-1] * (lanes - kind.lanes)
    return pick(f, kind, value, [*range(kind.lanes), *undefined]) if undefined else value


def _lane(f: Function, op: vector.ExtractOp | vector.InsertOp) -> str:
    if op.dynamic_position:
        return f.typed(op.dynamic_position[0])
    return f"i64 {next(iter(op.static_position.get_values()), 0)}"


@emits("vector.extract")
def extract(f: Function, op: vector.ExtractOp) -> str:
    _require_flat(op.vector)
    require(not f.type(op.results[0]).lanes, "only a scalar can be extracted")
    return f.let(f"extractelement {f.typed(op.vector)}, {_lane(f, op)}")


@emits("vector.insert")
def insert(f: Function, op: vector.InsertOp) -> str:
    _require_flat(op.dest)
    require(not f.type(op.source).lanes, "only a scalar can be inserted")
    return f.let(f"insertelement {f.typed(op.dest)}, {f.typed(op.source)}, {_lane(f, op)}")


@emits("vector.shape_cast")
def shape_cast(f: Function, op: Operation) -> str:
    require(f.type(op.operands[0]) == f.type(op.results[0]), "the elements must stay the same")
    return f.values[op.operands[0]]
