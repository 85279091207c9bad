"""Conversions between floats, rounded to nearest even, in instructions that every target has."""

from __future__ import annotations

from xdsl.dialects.builtin import bf16, f16, f32, f64
from xdsl.ir import Operation

from unspool.codegen.llvm.arithmetic import fastmath
from unspool.codegen.llvm.function import Function, emits
from unspool.codegen.llvm.spelling import Type, spell_float
from unspool.dialects.core.elements import element_of
from unspool.passes.targets.processors import BFLOAT16

_INFINITY = 0x7F800000


class _Words:
    """Arithmetic on 32-bit integers of one shape. An operand is a value or a number."""

    def __init__(self, f: Function, like: Type) -> None:
        self.f = f
        self.word = like.of("i32")
        self.half = like.of("i16")
        self.single = like.of("float")
        self.flag = like.of("i1")

    def _spell(self, operand: str | int) -> str:
        return operand if isinstance(operand, str) else self.word.splat(operand)

    def __call__(self, instruction: str, a: str | int, b: str | int) -> str:
        return self.f.let(f"{instruction} {self.word} {self._spell(a)}, {self._spell(b)}")

    def select(self, condition: str, a: str | int, b: str | int) -> str:
        return self.f.let(f"select {self.flag} {condition}, {self.word} {self._spell(a)}, {self.word} {self._spell(b)}")

    def bits(self, value: str) -> str:
        return self.f.let(f"bitcast {self.single} {value} to {self.word}")

    def number(self, bits: str) -> str:
        return self.f.let(f"bitcast {self.word} {bits} to {self.single}")

    def as_floats(self, instruction: str, bits: str, constant: float) -> str:
        operands = f"{self.number(bits)}, {self.single.splat(spell_float(constant))}"
        return self.bits(self.f.let(f"{instruction} {self.single} {operands}"))

    def widen(self, value: str) -> str:
        return self.f.let(f"zext {self.half} {value} to {self.word}")

    def narrow(self, bits: str) -> str:
        return self.f.let(f"trunc {self.word} {bits} to {self.half}")

    def round_off(self, bits: str, count: int) -> str:
        """Drop the last `count` bits, with ties to even."""
        odd = self("and", self("lshr", bits, count), 1)
        return self("lshr", self("add", self("add", bits, (1 << count - 1) - 1), odd), count)


def _native_half(w: _Words) -> str | None:
    if not (w.f.target.has("f16c") or w.f.target.has("neon")):
        return None
    return f"<{w.half.lanes} x half>" if w.half.lanes else "half"


def _from_f16(w: _Words, value: str) -> str:
    if half := _native_half(w):
        native = w.f.let(f"bitcast {w.half} {value} to {half}")
        return w.f.let(f"fpext {half} {native} to {w.single}")
    bits = w.widen(value)
    magnitude = w("and", bits, 0x7FFF)
    shifted = w("shl", magnitude, 13)
    # The multiplication moves the exponent's bias from 15 to 127, and normalises a subnormal number.
    finite = w.as_floats("fmul", shifted, 2.0**112)
    unsigned = w.select(w("icmp uge", magnitude, 0x7C00), w("or", shifted, _INFINITY), finite)
    return w.number(w("or", unsigned, w("shl", w("and", bits, 0x8000), 16)))


def _to_f16(w: _Words, value: str) -> str:
    if half := _native_half(w):
        native = w.f.let(f"fptrunc {w.single} {value} to {half}")
        return w.f.let(f"bitcast {half} {native} to {w.half}")
    bits = w.bits(value)
    magnitude = w("and", bits, 0x7FFFFFFF)
    normal = w.round_off(w("sub", magnitude, (127 - 15) << 23), 13)
    # The last place of 0.5 is that of a subnormal f16, so the addition does the rounding.
    subnormal = w("sub", w.as_floats("fadd", magnitude, 0.5), 126 << 23)
    result = w.select(w("icmp ult", magnitude, (127 - 14) << 23), subnormal, normal)
    result = w.select(w("icmp uge", magnitude, (127 + 16) << 23), 0x7C00, result)
    result = w.select(w("icmp ugt", magnitude, _INFINITY), 0x7E00, result)
    return w.narrow(w("or", result, w("and", w("lshr", bits, 16), 0x8000)))


def _to_bf16(w: _Words, value: str, *, may_flush: bool) -> str:
    if may_flush and w.f.target.has(BFLOAT16) and w.half.lanes in (w.f.target.lanes, 2 * w.f.target.lanes):
        # This instruction takes subnormal numbers for zeros.
        native = f"<{w.half.lanes} x bfloat>"
        return w.f.let(f"bitcast {native} {w.f.let(f'fptrunc {w.single} {value} to {native}')} to {w.half}")
    bits = w.bits(value)
    is_nan = w.f.let(f"fcmp uno {w.single} {value}, {value}")
    return w.narrow(w.select(is_nan, w("or", w("lshr", bits, 16), 0x40), w.round_off(bits, 16)))


def _round_to_odd(w: _Words, value: str) -> str:
    """A double as a float whose last bit says that it is inexact, so that rounding again is as good as once."""
    f = w.f
    double = w.single.of("double")
    nearest = f.let(f"fptrunc {double} {value} to {w.single}")
    back = f.let(f"fpext {w.single} {nearest} to {double}")
    too_large = f.let(f"fcmp ogt {double} {f.intrinsic('fabs', double, back)}, {f.intrinsic('fabs', double, value)}")
    inexact = f.let(f"fcmp one {double} {back}, {value}")
    truncated = w("sub", w.bits(nearest), w.select(too_large, 1, 0))
    return w.number(w("or", truncated, w.select(inexact, 1, 0)))


@emits("arith.extf", "arith.truncf")
def convert_float(f: Function, op: Operation) -> str:
    """Every conversion goes by way of f32."""
    source = element_of(op.operands[0].type)
    result = element_of(op.results[0].type)
    value = f.values[op.operands[0]]
    w = _Words(f, f.type(op.results[0]))
    if source == f16:
        value = _from_f16(w, value)
    elif source == bf16:
        value = w.number(w("shl", w.widen(value), 16))
    elif source == f64 and result == f32:
        value = f.let(f"fptrunc {fastmath(op)}{f.typed(op.operands[0])} to {w.single}")
    elif source == f64:
        value = _round_to_odd(w, value)
    if result == f64:
        return f.let(f"fpext {w.single} {value} to {w.single.of('double')}")
    if result == f16:
        return _to_f16(w, value)
    return _to_bf16(w, value, may_flush="afn" in fastmath(op)) if result == bf16 else value
