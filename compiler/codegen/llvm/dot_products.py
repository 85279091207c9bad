"""`vector.contract` as dot products: each lane of the result gains the sum of a few adjacent products."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from xdsl.dialects.builtin import bf16
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap

from unspool.codegen.llvm.function import Function, emits
from unspool.codegen.llvm.spelling import Type, shaped
from unspool.codegen.llvm.vectors import pick
from unspool.dialects.core.elements import element_of
from unspool.dialects.core.errors import require
from unspool.dialects.repairs.missing_ops import ContractOp
from unspool.passes.targets.processors import BFLOAT16, Target

_NARROWEST = 4
"""The 32-bit lanes of the narrowest register that has such an instruction."""
_X86_LANES = {"avx512bw": 16, "avx2": 8}
_PMADDWD = {4: "sse2.pmadd.wd", 8: "avx2.pmadd.wd", 16: "avx512.pmaddw.d.512"}
_PMADDUBSW = {4: "ssse3.pmadd.ub.sw.128", 8: "avx2.pmadd.ub.sw", 16: "avx512.pmaddubs.w.512"}


class _Factor(NamedTuple):
    """An operand before it was extended."""

    value: str
    kind: Type
    signed: bool
    is_bfloat16: bool = False


def _factor(f: Function, value: SSAValue) -> _Factor | None:
    owner = value.owner
    while isinstance(owner, Operation) and owner.name == "vector.shape_cast":
        owner = owner.operands[0].owner
    if not isinstance(owner, Operation) or owner.name not in ("arith.extsi", "arith.extui", "arith.extf"):
        return None
    (narrow,) = owner.operands
    return _Factor(f.values[narrow], f.type(narrow), owner.name == "arith.extsi", element_of(narrow.type) == bf16)


def _pairs(f: Function, kind: Type, total: str, a: _Factor, b: _Factor) -> str:
    """LLVM makes this vpdpwssd where the target has it."""
    sums = f.let(f"call {kind} @llvm.x86.{_PMADDWD[kind.lanes]}({a.kind} {a.value}, {b.kind} {b.value})")
    return f.let(f"add {kind} {total}, {sums}")


def _quads_as_pairs(f: Function, kind: Type, total: str, a: _Factor, b: _Factor) -> str:
    """The even bytes and then the odd ones, widened in place. pmaddubsw would be shorter, but it saturates."""
    words = shaped("i16", 2 * kind.lanes)

    def half(factor: _Factor, *, odd: bool) -> _Factor:
        value = f.pure(f"bitcast {factor.kind} {factor.value} to {words}")
        if not odd:
            value = f.pure(f"shl {words} {value}, {words.splat(8)}")
        shift = "ashr" if factor.signed else "lshr"
        return _Factor(f.pure(f"{shift} {words} {value}, {words.splat(8)}"), words, signed=True)

    for odd in (False, True):
        total = _pairs(f, kind, total, half(a, odd=odd), half(b, odd=odd))
    return total


def _pairs_of_bytes(f: Function, words: Type, a: _Factor, b: _Factor) -> str:
    """It saturates."""
    if a.signed:
        a, b = b, a  # The unsigned factor comes first.
    return f.let(f"call {words} @llvm.x86.{_PMADDUBSW[words.lanes // 2]}({a.kind} {a.value}, {b.kind} {b.value})")


def _pairs_in_words(f: Function, kind: Type, total: str, a: _Factor, b: _Factor) -> str:
    return f.let(f"add {kind} {total}, {_pairs_of_bytes(f, kind, a, b)}")


def _quads_in_words(f: Function, kind: Type, total: str, a: _Factor, b: _Factor) -> str:
    """Exact only where each pair of products fits a word."""
    words = shaped("i16", 2 * kind.lanes)
    sums = _pairs_of_bytes(f, words, a, b)
    return _pairs(f, kind, total, _Factor(sums, words, signed=True), _Factor(words.splat(1), words, signed=True))


def _quads(intrinsic: str, f: Function, kind: Type, total: str, a: _Factor, b: _Factor) -> str:
    if a.signed:
        a, b = b, a  # The unsigned factor comes first.
    name = intrinsic.format(bits=32 * kind.lanes)
    return f.let(f"call {kind} @llvm.{name}({kind} {total}, {a.kind} {a.value}, {b.kind} {b.value})")


def _pairs_of_bfloat16(f: Function, kind: Type, total: str, a: _Factor, b: _Factor) -> str:
    """The instruction takes subnormal numbers for zeros."""
    pairs = f"<{2 * kind.lanes} x bfloat>"
    factors = ", ".join(f"{pairs} {f.pure(f'bitcast {x.kind} {x.value} to {pairs}')}" for x in (a, b))
    return f.let(f"call {kind} @llvm.x86.avx512bf16.dpbf16ps.{32 * kind.lanes}({kind} {total}, {factors})")


class _Instruction(NamedTuple):
    emit: Callable[[Function, Type, str, _Factor, _Factor], str]
    """Adds the products to one register of sums."""
    most_lanes: int


def _for_x86(target: Target, group: int, a: _Factor, b: _Factor, *, pairs_fit: bool) -> _Instruction | None:
    widest = next((lanes for feature, lanes in _X86_LANES.items() if target.has(feature)), _NARROWEST)
    if group == 2 and a.kind.bits == b.kind.bits == 16 and a.signed and b.signed:
        return _Instruction(_pairs, widest)
    if not _are_quads_of_bytes(group, a, b):
        return None
    if a.signed != b.signed:  # x86 multiplies only unsigned bytes with signed ones.
        vnni = partial(_quads, "x86.avx512.vpdpbusd.{bits}")
        if target.has("avx512vnni"):
            return _Instruction(vnni, widest)
        if target.has("avxvnni"):
            return _Instruction(vnni, _X86_LANES["avx2"])
        if pairs_fit and target.has("avx2"):
            return _Instruction(_quads_in_words, widest)
    return _Instruction(_quads_as_pairs, widest)


def _for_words(target: Target, group: int, a: _Factor, b: _Factor, *, pairs_fit: bool) -> _Instruction | None:
    are_mixed_bytes = a.kind.bits == b.kind.bits == 8 and a.signed != b.signed
    fits = target.has("avx2") and group == 2 and are_mixed_bytes and pairs_fit and a.kind.lanes % 16 == 0
    return _Instruction(_pairs_in_words, 2 * target.lanes) if fits else None


def _for_floats(target: Target, group: int, a: _Factor, b: _Factor) -> _Instruction | None:
    fits = target.has(BFLOAT16) and group == 2 and a.is_bfloat16 and b.is_bfloat16
    return _Instruction(_pairs_of_bfloat16, target.lanes) if fits else None


def _are_quads_of_bytes(group: int, a: _Factor, b: _Factor) -> bool:
    return group == 4 and a.kind.bits == b.kind.bits == 8


def _instruction(target: Target, group: int, a: _Factor, b: _Factor, *, pairs_fit: bool) -> _Instruction | None:
    if target.triple.startswith("x86_64"):
        return _for_x86(target, group, a, b, pairs_fit=pairs_fit)
    if target.has("dotprod") and _are_quads_of_bytes(group, a, b) and a.signed == b.signed:
        name = "aarch64.neon.sdot" if a.signed else "aarch64.neon.udot"
        return _Instruction(partial(_quads, name), _NARROWEST)
    return None


def _by_register(f: Function, kind: Type, total: str, factors: list[_Factor], instruction: _Instruction) -> str:
    step = instruction.emit
    largest_power_of_two = kind.lanes & -kind.lanes
    width = min(instruction.most_lanes, largest_power_of_two)
    if width == kind.lanes:
        return step(f, kind, total, *factors)
    group = factors[0].kind.lanes // kind.lanes
    piece = shaped(kind.element, width)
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
def contract(f: Function, op: ContractOp) -> str:
    both = AffineMap.identity(2)
    rows = AffineMap.from_callable(lambda row, _: (row,))
    require([found.data for found in op.indexing_maps] == [both, both, rows], "only the last dimension can be reduced")
    kind = f.type(op.acc)
    wide = f.type(op.lhs)
    total = f.values[op.acc]
    is_alike = kind.element == wide.element and wide == f.type(op.rhs)
    require(is_alike and kind.element in ("i16", "i32", "float"), "only i16, i32 and f32 can be contracted")
    group = wide.lanes // kind.lanes
    a = _factor(f, op.lhs)
    b = _factor(f, op.rhs)
    if a and b and kind.lanes % _NARROWEST == 0:
        if kind.is_float:
            instruction = _for_floats(f.target, group, a, b)
        else:
            choose = _for_words if kind.bits == 16 else _instruction
            instruction = choose(f.target, group, a, b, pairs_fit=op.PAIRS_FIT in op.attributes)
        if instruction:
            return _by_register(f, kind, total, [a, b], instruction)

    prefix = "f" if kind.is_float else ""
    products = f.let(f"{prefix}mul {f.typed(op.lhs)}, {f.values[op.rhs]}")
    for first in range(group):
        total = f.let(f"{prefix}add {kind} {total}, {pick(f, wide, products, range(first, wide.lanes, group))}")
    return total
