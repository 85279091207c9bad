"""The `arith` dialect, on scalars and vectors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation

from unspool.codegen.llvm.function import Function, emits
from unspool.codegen.llvm.spelling import Type, as_integer, spell_constant
from unspool.dialects.core.errors import require

_INTEGER = {"addi": "add", "subi": "sub", "muli": "mul", "andi": "and", "ori": "or", "xori": "xor"}
_INTEGER |= {"shli": "shl", "shrui": "lshr", "shrsi": "ashr"}
_FLOAT = {"addf": "fadd", "subf": "fsub", "mulf": "fmul", "divf": "fdiv", "negf": "fneg"}
_INTEGER_EXTREMES = {"minsi": "smin", "maxsi": "smax", "minui": "umin", "maxui": "umax"}
_FLOAT_EXTREMES = {"minimumf": "minimum", "maximumf": "maximum", "minnumf": "minnum", "maxnumf": "maxnum"}


def _names(table: Iterable[str]) -> list[str]:
    return [f"arith.{name}" for name in table]


def short_name(op: Operation) -> str:
    return op.name.partition(".")[2]


def fastmath(op: Operation) -> str:
    """The op's flags, each followed by a space."""
    flags: Any = op.properties.get("fastmath")
    return "".join(sorted(f"{flag.value} " for flag in flags.data)) if flags is not None and flags.data else ""


def computable(kind: Type) -> Type:
    require(kind.is_float, "16-bit floats must be widened before they are computed with")
    return kind


@emits("arith.constant")
def constant(f: Function, op: arith.ConstantOp) -> str:
    return spell_constant(op.value, f.type(op.result))


@emits(*_names(_INTEGER))
def integer_binary(f: Function, op: Operation) -> str:
    a, b = f.operands(op)
    kind = f.type(op.results[0])
    instruction = _INTEGER[short_name(op)]
    overflow: Any = op.properties.get("overflowFlags")
    flags = "".join(sorted(f" {flag.value}" for flag in overflow.data)) if overflow is not None else ""
    result = f.pure(f"{instruction}{flags} {kind.text} {a}, {b}")
    if instruction == "add" and kind.text == "i64":
        for base, addend in ((a, b), (b, a)):
            if (offset := as_integer(addend)) is not None and abs(offset) < 2**31:
                base, earlier = f.offsets.get(base, (base, 0))
                f.offsets[result] = base, earlier + offset
                break
    return result


@emits(*_names(_FLOAT))
def float_arithmetic(f: Function, op: Operation) -> str:
    kind = computable(f.type(op.results[0]))
    return f.let(f"{_FLOAT[short_name(op)]} {fastmath(op)}{kind.text} {', '.join(f.operands(op))}")


@emits(*_names(_INTEGER_EXTREMES))
def integer_extreme(f: Function, op: Operation) -> str:
    kind = f.type(op.results[0])
    extreme = f.intrinsic(_INTEGER_EXTREMES[short_name(op)], kind, *f.operands(op))
    # LLVM's strength reduction would compute a clamped index anew for each address that has it. It stops at a freeze.
    return f.let(f"freeze {kind} {extreme}") if kind.text == "i64" else extreme


@emits(*_names(_FLOAT_EXTREMES))
def float_extreme(f: Function, op: Operation) -> str:
    kind = computable(f.type(op.results[0]))
    # x86 tests the first operand for NaN. With a running extreme last, the next step need not wait for that test.
    so_far, term = f.operands(op)
    return f.intrinsic(_FLOAT_EXTREMES[short_name(op)], kind, term, so_far, flags=fastmath(op))


def _safe_divisor(f: Function, kind: Type, a: str, b: str, signed: bool) -> str:
    """1 in place of a divisor that would trap. Real zeros were refused before; these are in lanes that nobody reads."""
    if not kind.lanes and (as_integer(b) or 0) > 0:
        return b
    flag = kind.of("i1")
    traps = f.pure(f"icmp eq {kind} {b}, zeroinitializer")
    if signed:
        least = f.pure(f"icmp eq {kind} {a}, {kind.splat(-(1 << kind.bits - 1))}")
        minus_one = f.pure(f"icmp eq {kind} {b}, {kind.splat(-1)}")
        overflows = f.pure(f"and {flag} {least}, {minus_one}")
        traps = f.pure(f"or {flag} {traps}, {overflows}")
    return f.pure(f"select {flag} {traps}, {kind} {kind.splat(1)}, {kind} {b}")


def _divide_as_floats(f: Function, name: str, kind: Type, a: str, b: str) -> str:
    """Processors divide vectors of floats only. With 8 bits to spare, rounding takes no quotient to an integer."""
    floats = kind.of("float" if kind.bits <= 16 else "double")
    sign = name[-2]
    x, y = (f.pure(f"{sign}itofp {kind} {operand} to {floats}") for operand in (a, b))
    exact = f.pure(f"fdiv {floats} {x}, {y}")
    quotient = f.pure(f"fpto{sign}i {floats} {exact} to {kind}")
    if name.startswith("div"):
        return quotient
    product = f.pure(f"mul {kind} {quotient}, {b}")
    return f.pure(f"sub {kind} {a}, {product}")


@emits(*_names(["divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui"]))
def division(f: Function, op: Operation) -> str:
    name = short_name(op)
    kind = f.type(op.results[0])
    sign = name[-2]
    flag = kind.of("i1")
    a, b = f.operands(op)
    is_constant = not b.startswith("%")  # LLVM multiplies by its reciprocal.
    b = _safe_divisor(f, kind, a, b, sign == "s")
    if name[:3] in ("div", "rem"):
        if kind.lanes and 8 <= kind.bits <= 32 and not is_constant:
            return _divide_as_floats(f, name, kind, a, b)
        return f.pure(f"{sign}{name[:3]} {kind} {a}, {b}")
    quotient = f.pure(f"{sign}div {kind} {a}, {b}")
    remainder = f.pure(f"{sign}rem {kind} {a}, {b}")
    adjust = f.pure(f"icmp ne {kind} {remainder}, zeroinitializer")
    down = name == "floordivsi"
    if sign == "s":
        signs = f.pure(f"xor {kind} {a}, {b}")
        truncated_wrongly = f.pure(f"icmp {'slt' if down else 'sge'} {kind} {signs}, zeroinitializer")
        adjust = f.pure(f"and {flag} {adjust}, {truncated_wrongly}")
    step = f.pure(f"zext {flag} {adjust} to {kind}")
    return f.pure(f"{'sub' if down else 'add'} {kind} {quotient}, {step}")


@emits("arith.addui_extended")
def add_with_carry(f: Function, op: Operation) -> list[str]:
    a, b = f.operands(op)
    kind = f.type(op.results[0])
    total = f.let(f"add {kind} {a}, {b}")
    return [total, f.let(f"icmp ult {kind} {total}, {a}")]


@emits("arith.mului_extended", "arith.mulsi_extended")
def wide_product(f: Function, op: Operation) -> list[str]:
    kind = f.type(op.results[0])
    wide = kind.of(f"i{2 * kind.bits}")
    extend = "sext" if "mulsi" in op.name else "zext"
    a, b = (f.let(f"{extend} {kind} {operand} to {wide}") for operand in f.operands(op))
    product = f.let(f"mul {wide} {a}, {b}")
    high = f.let(f"lshr {wide} {product}, {wide.splat(kind.bits)}")
    return [f.let(f"trunc {wide} {half} to {kind}") for half in (product, high)]


@emits("arith.cmpi")
def compare_integers(f: Function, op: arith.CmpiOp) -> str:
    predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
    return f.pure(f"icmp {predicate} {f.typed(op.lhs)}, {f.values[op.rhs]}")


@emits("arith.cmpf")
def compare_floats(f: Function, op: arith.CmpfOp) -> str:
    predicate = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    return f.let(f"fcmp {fastmath(op)}{predicate} {computable(f.type(op.lhs))} {', '.join(f.operands(op))}")


@emits("arith.select")
def select(f: Function, op: Operation) -> str | None:
    condition, a, b = op.operands
    if not isinstance(a.type, MemRefType):
        return f.let(f"select {f.typed(condition)}, {f.typed(a)}, {f.typed(b)}")
    pairs = zip(f.typed_parts([a]), f.typed_parts([b]))
    f.bind(op.results, [f.let(f"select {f.typed(condition)}, {x}, {y}") for x, y in pairs])
    return None


@emits("arith.index_cast", "arith.extsi", "arith.extui", "arith.trunci")
def resize_integer(f: Function, op: Operation) -> str:
    source = f.type(op.operands[0])
    result = f.type(op.results[0])
    if source == result:
        return f.values[op.operands[0]]
    extension = "zext" if op.name == "arith.extui" else "sext"
    instruction = "trunc" if result.bits < source.bits else extension
    return f.pure(f"{instruction} {f.typed(op.operands[0])} to {result}")


@emits("arith.sitofp", "arith.uitofp")
def integer_to_float(f: Function, op: Operation) -> str:
    return f.let(f"{short_name(op)} {f.typed(op.operands[0])} to {computable(f.type(op.results[0]))}")


@emits("arith.fptosi", "arith.fptoui")
def float_to_integer(f: Function, op: Operation) -> str:
    computable(f.type(op.operands[0]))
    result = f.type(op.results[0])
    # NaN and values out of range give some number, and not poison, which could undo a later bounds check.
    converted = f.let(f"{short_name(op)} {f.typed(op.operands[0])} to {result}")
    return f.let(f"freeze {result} {converted}")


@emits("arith.bitcast", "vector.bitcast")
def bitcast(f: Function, op: Operation) -> str:
    require(not isinstance(op.results[0].type, MemRefType), "a memref cannot be bitcast")
    return f.let(f"bitcast {f.typed(op.operands[0])} to {f.type(op.results[0])}")
