"""`vector.contract` as integer dot products: each lane of the result gains the sum of a few adjacent products."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap

from unspool.codegen.llvm.function import Function, emits
from unspool.codegen.llvm.spelling import Type, shaped
from unspool.codegen.llvm.vectors import pick
from unspool.dialects.core.errors import require

_NARROWEST = 4
"""The 32-bit lanes of the narrowest register that has such an instruction."""
_PMADDWD = {4: "sse2.pmadd.wd", 8: "avx2.pmadd.wd", 16: "avx512.pmaddw.d.512"}
_PMADDUBSW = {4: "ssse3.pmadd.ub.sw.128", 8: "avx2.pmadd.ub.sw", 16: "avx512.pmaddubs.w.512"}


class _Factor(NamedTuple):
    """An operand before it was extended."""

    value: str
    kind: Type
    signed: bool


def _factor(f: Function, value: SSAValue) -> _Factor | None:
    owner = value.owner
    while isinstance(owner, Operation) and owner.name == "vector.shape_cast":
        owner = owner.operands[0].owner
    if not isinstance(owner, Operation) or owner.name not in ("arith.extsi", "arith.extui"):
        return None
    return _Factor(f.values[owner.operands[0]], f.type(owner.operands[0]), owner.name == "arith.extsi")


def _pairs(f: Function, kind: Type, total: str, a: _Factor, b: _Factor) -> str:
    """LLVM makes this vpdpwssd where the target has it."""
    sums = f.let(f"call {kind} @llvm.x86.{_PMADDWD[kind.lanes]}({a.kind} {a.value}, {b.kind} {b.value})")
    return f.let(f"add {kind} {total}, {sums}")


def _quads_as_pairs(f: Function, kind: Type, total: str, a: _Factor, b: _Factor) -> str:
    """The even bytes and then the odd ones, widened in place. pmaddubsw would be shorter, but it saturates."""
    words = shaped("i16", 2 * kind.lanes)

    def half(factor: _Factor, odd: bool) -> _Factor:
        value = f.pure(f"bitcast {factor.kind} {factor.value} to {words}")
        if not odd:
            value = f.pure(f"shl {words} {value}, {words.splat(8)}")
        return _Factor(f.pure(f"{'ashr' if factor.signed else 'lshr'} {words} {value}, {words.splat(8)}"), words, True)

    for odd in (False, True):
        total = _pairs(f, kind, total, half(a, odd), half(b, odd))
    return total


def _quads_in_words(f: Function, kind: Type, total: str, a: _Factor, b: _Factor) -> str:
    """Exact only where each pair of products fits a word."""
    a, b = (b, a) if a.signed else (a, b)
    words = shaped("i16", 2 * kind.lanes)
    sums = f.let(f"call {words} @llvm.x86.{_PMADDUBSW[kind.lanes]}({a.kind} {a.value}, {b.kind} {b.value})")
    return _pairs(f, kind, total, _Factor(sums, words, True), _Factor(words.splat(1), words, True))


def _quads(intrinsic: str, f: Function, kind: Type, total: str, a: _Factor, b: _Factor) -> str:
    a, b = (b, a) if a.signed else (a, b)
    name = intrinsic.format(bits=32 * kind.lanes)
    return f.let(f"call {kind} @llvm.{name}({kind} {total}, {a.kind} {a.value}, {b.kind} {b.value})")


def _instruction(
    f: Function, group: int, a: _Factor, b: _Factor, pairs_fit: bool
) -> tuple[Callable[..., str], int] | None:
    """What computes one register of the result, and the most lanes that it takes."""
    target = f.target
    form = (group, a.kind.bits, b.kind.bits)
    if target.triple.startswith("x86_64"):
        widest = 16 if target.has("avx512bw") else 8 if target.has("avx2") else 4
        if form == (2, 16, 16) and a.signed and b.signed:
            return _pairs, widest
        if form == (4, 8, 8) and a.signed != b.signed and (target.has("avx512vnni") or target.has("avxvnni")):
            return partial(_quads, "x86.avx512.vpdpbusd.{bits}"), widest if target.has("avx512vnni") else 8
        if form == (4, 8, 8) and a.signed != b.signed and pairs_fit and target.has("avx2"):
            return _quads_in_words, widest
        if form == (4, 8, 8):
            return _quads_as_pairs, widest
    if target.has("dotprod") and form == (4, 8, 8) and a.signed == b.signed:
        return partial(_quads, f"aarch64.neon.{'s' if a.signed else 'u'}dot"), 4
    return None


def _by_register(f: Function, kind: Type, total: str, factors: list[_Factor], step: Any, width: int) -> str:
    if width == kind.lanes:
        return step(f, kind, total, *factors)
    group = factors[0].kind.lanes // kind.lanes
    piece = shaped("i32", width)
    result = total
    for start in range(0, kind.lanes, width):
        lanes = range(start * group, (start + width) * group)
        parts = [
            _Factor(pick(f, x.kind, x.value, lanes), shaped(x.kind.element, len(lanes)), x.signed) for x in factors
        ]
        sums = step(f, piece, pick(f, kind, total, range(start, start + width)), *parts)
        result = f.let(f"call {kind} @llvm.vector.insert({kind} {result}, {piece} {sums}, i64 {start})")
    return result


@emits("vector.contract")
def contract(f: Function, op: Any) -> str:
    both = AffineMap.identity(2)
    rows = AffineMap.from_callable(lambda row, _: (row,))
    require([found.data for found in op.indexing_maps] == [both, both, rows], "only the last dimension can be reduced")
    kind = f.type(op.acc)
    wide = f.type(op.lhs)
    total = f.values[op.acc]
    require(kind.element == wide.element == "i32" and wide == f.type(op.rhs), "only i32 can be contracted")
    group = wide.lanes // kind.lanes
    a = _factor(f, op.lhs)
    b = _factor(f, op.rhs)
    if (
        a
        and b
        and kind.lanes % _NARROWEST == 0
        and (found := _instruction(f, group, a, b, op.PAIRS_FIT in op.attributes))
    ):
        step, widest = found
        return _by_register(f, kind, total, [a, b], step, min(widest, kind.lanes & -kind.lanes))
    products = f.let(f"mul {f.typed(op.lhs)}, {f.values[op.rhs]}")
    for first in range(group):
        total = f.let(f"add {kind} {total}, {pick(f, wide, products, range(first, wide.lanes, group))}")
    return total
