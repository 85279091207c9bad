"""The `math` dialect: an instruction where there is one, else libm, lane by lane."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.ir import Operation

from unspool.codegen.llvm.arithmetic import computable, fastmath, short_name
from unspool.codegen.llvm.function import Function, emits
from unspool.codegen.llvm.spelling import Type

# Generated code never changes the rounding mode, so rint rounds ties to even; it is in every libm.
_INTRINSICS = {"absf": "fabs", "roundeven": "rint"}
_INTRINSICS |= {name: name for name in ("ceil", "copysign", "floor", "fma", "round", "sqrt", "trunc")}
_LIBM = ["acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf", "exp", "exp2"]
_LIBM += ["erfc", "expm1", "log", "log10", "log1p", "log2", "powf", "sin", "sinh", "tan", "tanh"]


def _by_lane(f: Function, kind: Type, operands: Sequence[str], scalar: Callable[..., str]) -> str:
    if not kind.lanes:
        return scalar(*operands)
    result = "poison"
    for lane in range(kind.lanes):
        value = scalar(*(f.let(f"extractelement {kind} {operand}, i32 {lane}") for operand in operands))
        result = f.let(f"insertelement {kind} {result}, {kind.element} {value}, i32 {lane}")
    return result


def _call_libm(f: Function, name: str, kind: Type, operands: Sequence[str]) -> str:
    symbol = name + ("f" if computable(kind).bits == 32 else "")

    def scalar(*values: str) -> str:
        typed = (f"{kind.element} {value}" for value in values)
        return f.call(kind.element, symbol, *typed, attributes="nounwind willreturn memory(none)")

    return _by_lane(f, kind, operands, scalar)


@emits(*(f"math.{name}" for name in _INTRINSICS))
def instruction(f: Function, op: Operation) -> str:
    kind = computable(f.type(op.results[0]))
    return f.intrinsic(_INTRINSICS[short_name(op)], kind, *f.operands(op), flags=fastmath(op))


@emits(*(f"math.{name}" for name in _LIBM))
def library_function(f: Function, op: Operation) -> str:
    return _call_libm(f, short_name(op).replace("powf", "pow"), f.type(op.results[0]), f.operands(op))


@emits("arith.remf")
def float_remainder(f: Function, op: Operation) -> str:
    return _call_libm(f, "fmod", f.type(op.results[0]), f.operands(op))


@emits("math.rsqrt")
def reciprocal_root(f: Function, op: Operation) -> str:
    kind = computable(f.type(op.results[0]))
    root = f.intrinsic("sqrt", kind, *f.operands(op), flags=fastmath(op))
    return f.let(f"fdiv {fastmath(op)}{kind} {kind.splat('1.0')}, {root}")


@emits("math.fpowi")
def float_to_integer_power(f: Function, op: Operation) -> str:
    """In double precision, which holds an exponent's parity up to 2**53."""
    kind = computable(f.type(op.results[0]))
    double = kind.of("double")
    base = f.values[op.operands[0]]
    exponent = f.let(f"sitofp {f.typed(op.operands[1])} to {double}")
    if kind == double:
        return _call_libm(f, "pow", double, [base, exponent])
    power = _call_libm(f, "pow", double, [f.let(f"fpext {kind} {base} to {double}"), exponent])
    return f.let(f"fptrunc {double} {power} to {kind}")


@emits("math.ipowi")
def integer_power(f: Function, op: Operation) -> str:
    kind = f.type(op.results[0])
    wide = kind.of("i64")
    operands = [value if kind == wide else f.let(f"sext {kind} {value} to {wide}") for value in f.operands(op)]
    power = _by_lane(f, wide, operands, lambda a, b: f.call("i64", "unspool_power", f"i64 {a}", f"i64 {b}"))
    return power if kind == wide else f.let(f"trunc {wide} {power} to {kind}")


@emits("math.absi", "math.ctlz", "math.cttz")
def defined_everywhere(f: Function, op: Operation) -> str:
    name = short_name(op).replace("absi", "abs")
    return f.let(f"call {f.type(op.results[0])} @llvm.{name}({f.typed(op.operands[0])}, i1 false)")


@emits("math.ctpop")
def population(f: Function, op: Operation) -> str:
    return f.intrinsic("ctpop", f.type(op.results[0]), *f.operands(op))
