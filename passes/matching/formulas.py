"""What the matchers share: looking back through ops, and arithmetic in any order."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Mapping
from typing import TypeAlias

import ml_dtypes
from xdsl.ir import Operation, SSAValue

from unspool.dialects import torch
from unspool.dialects.core.elements import DType, is_float
from unspool.dialects.core.errors import Refusal
from unspool.dialects.torch import Tensor
from unspool.passes.rewriting.driver import maker, running

ARITHMETIC: tuple[torch.Rule, ...] = (torch.add, torch.sub, torch.mul, torch.div, torch.axpy)
_FOLLOWED = frozenset({*ARITHMETIC, torch.neg, torch.pow})
_DEEPEST = 6
"""Ops between a formula's result and its operands. The longest, the cubic of GELU, has five."""
_MOST_TERMS = 4


class NearMiss(Refusal):
    """What surrounds `anchor`, the op that is the composite's hallmark, is almost that composite."""

    def __init__(self, anchor: Tensor, composite: str, reason: str) -> None:
        super().__init__(f"it is no {composite}: {reason}")
        assert isinstance(anchor.value.owner, Operation)
        self.anchor = anchor.value.owner
        self.composite = composite


def number(x: Tensor) -> float | None:
    """The one number of a constant that has no other."""
    if x.array is None or not x.array.size or not is_float(x.dtype):
        return None
    first = x.array.flat[0]
    return float(first) if x.array.flat[-1] == first and (x.array == first).all() else None


def source(x: Tensor, *kinds: torch.Rule) -> Tensor:
    """What `x` is made from by a chain of ops of these kinds."""
    while (made := maker(x)) and made.definition in kinds:
        x = made.arguments["x"]
    return x


def _arithmetic_of(x: Tensor) -> tuple[torch.Rule, list[Tensor]] | None:
    made = maker(x)
    return (made.definition, list(made.arguments.values())) if made and made.definition in _FOLLOWED else None


def nearby(root: Tensor) -> list[Tensor]:
    """The values that `root` is computed from by a little arithmetic, the nearest first. No constants."""
    found: dict[SSAValue, Tensor] = {}
    level = [root]
    for _ in range(_DEEPEST):
        operands = (operand for x in level if (made := _arithmetic_of(x)) for operand in made[1])
        new = {x.value: x for x in operands if x.content is None and x.value not in found}
        found |= new
        level = list(new.values())
    return list(found.values())


Monomial: TypeAlias = frozenset[tuple[SSAValue, int]]
"""Values, each with its power."""
Polynomial: TypeAlias = dict[Monomial, float]


def monomial(*factors: Tensor | tuple[Tensor, int]) -> Monomial:
    powers = (factor if isinstance(factor, tuple) else (factor, 1) for factor in factors)
    return frozenset((x.value, power) for x, power in powers)


def other_factors(term: Monomial, known: Monomial) -> list[Tensor] | None:
    """What `known` is multiplied by in `term`, or None if that is not a plain product."""
    others = term - known
    if not known <= term or any(power != 1 for _, power in others):
        return None
    return [running().analysis.tensor(value) for value, _ in others]


def _plus(a: Polynomial, b: Polynomial, sign: float = 1.0) -> Polynomial:
    return {term: total for term in {**a, **b} if (total := a.get(term, 0.0) + sign * b.get(term, 0.0))}


def _times(a: Polynomial, b: Polynomial) -> Polynomial:
    product: Polynomial = {}
    for first, m in a.items():
        for second, n in b.items():
            powers = Counter(dict(first))
            powers.update(dict(second))
            product = _plus(product, {frozenset(pair for pair in powers.items() if pair[1]): m * n})
    return product


def _power(a: Polynomial, exponent: float | None) -> Polynomial | None:
    if exponent == -1 and len(a) == 1:
        ((term, coefficient),) = a.items()
        return {frozenset((value, -power) for value, power in term): 1 / coefficient} if coefficient else None
    return _times(a, a) if exponent == 2 else _times(a, _times(a, a)) if exponent == 3 else None


def _combined(kind: torch.Rule, operands: list[Tensor], parts: list[Polynomial]) -> Polynomial | None:
    if kind in (torch.add, torch.sub):
        return _plus(parts[0], parts[1], 1.0 if kind is torch.add else -1.0)
    if kind is torch.mul:
        return _times(*parts)
    if kind is torch.div:
        return (inverse := _power(parts[1], -1)) and _times(parts[0], inverse)
    if kind is torch.axpy:
        return _plus(_times(parts[0], parts[1]), parts[2])
    return _plus({}, parts[0], -1.0) if kind is torch.neg else _power(parts[0], number(operands[1]))


def expanded(x: Tensor, *unknowns: Tensor) -> Polynomial:
    """`x` as a sum of products of `unknowns`. A value that is not computed from them is one more factor."""
    return _expanded(x, {unknown.value for unknown in unknowns}, _DEEPEST)


def _expanded(x: Tensor, unknowns: Collection[SSAValue], depth: int) -> Polynomial:
    if (constant := number(x)) is not None:
        return {frozenset(): constant}
    if depth and x.value not in unknowns and (made := _arithmetic_of(x)):
        parts = [_expanded(operand, unknowns, depth - 1) for operand in made[1]]
        has_unknown = any(value in unknowns for part in parts for term in part for value, _ in term)
        if has_unknown and (found := _combined(*made, parts)) and len(found) <= _MOST_TERMS:
            return found
    return {monomial(x): 1.0}


def is_close(found: Polynomial, wanted: Mapping[Monomial, float], dtype: DType) -> bool:
    """Whether they are equal, but for the rounding of the two or three constants in a coefficient."""
    tolerance = 2 * float(ml_dtypes.finfo(dtype).eps)
    return found.keys() == wanted.keys() and all(math.isclose(found[t], wanted[t], rel_tol=tolerance) for t in found)
