"""The way from the product of queries and keys to a softmax: scales, masks, biases and a cap, in any order."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.elements import BOOL
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Tensor
from unspool.passes.matching.formulas import number, source
from unspool.passes.rewriting.driver import produced_by

_MOST_STEPS = 12
_HIDING = -1e4
"""A score this low gets no weight beside any real one."""
_ABSORBING = -1e30
"""Adding a real score to this changes nothing."""


@dataclass
class Scores:
    """`softcap * tanh(scale * query @ key.T / softcap) + mask`, as far as the steps have come."""

    query: Tensor
    scale: float
    softcap: float = 0.0
    mask: Tensor | None = None
    in_heads: Callable[[Tensor], Tensor] = field(default=lambda x: x)
    """Takes an operand of the current step to the axes [batch, heads, queries, keys]."""
    is_approximate: bool = False
    """Whether the mask stands for a step that it equals only on scores of a usual size."""

    def multiply(self, factor: float) -> None:
        self.scale *= factor
        self.softcap *= abs(factor)
        self.mask = None if self.mask is None else self.mask * factor

    def multiply_at_run_time(self, factor: Tensor) -> None:
        require(not self.softcap, "its capped scores are scaled by no constant")
        factor = factor.reshape().to(self.query.dtype)
        self.query = self.query * factor
        self.mask = None if self.mask is None else self.mask * factor

    def add(self, term: Tensor) -> None:
        term = self.in_heads(term).to(self.query.dtype)
        self.mask = term if self.mask is None else self.mask + term

    def hide(self, visible: Tensor, fill: float) -> None:
        require(fill <= _HIDING, f"its mask replaces scores by {fill:g}, which does not hide them")
        self.is_approximate = True
        visible = self.in_heads(visible)
        self.mask = visible.where(self.query.like(0) if self.mask is None else self.mask, fill)
        if fill > _ABSORBING:
            # A row with nothing visible has equal scores, which the fill, once added, would no longer make equal.
            self.query = torch.amax(visible, [3], keepdim=True).where(self.query, 0)

    def raise_to(self, floor: float) -> None:
        require(floor <= _ABSORBING, f"its scores are clamped at {floor:g}")
        self.is_approximate = True
        self.mask = None if self.mask is None else self.mask.clamp(floor)

    def cap(self) -> None:
        require(self.mask is None and not self.softcap, "its scores are capped after a mask")
        self.softcap = 1.0


Change: TypeAlias = Callable[[Scores], None]


class Link(NamedTuple):
    shape: Shape
    """Of its result."""
    change: Change
    is_reshape: bool = False


def _unchanged(scores: Scores) -> None:
    pass


def _refusing(reason: str) -> Change:
    return lambda scores: require(False, reason)


def _scaling(factor: Tensor, *, divides: bool) -> Change:
    if (constant := number(factor)) and math.isfinite(constant):
        return lambda scores: scores.multiply(1 / constant if divides else constant)
    if factor.size != 1:
        return _refusing("its scores are scaled by more than one number")
    return lambda scores: scores.multiply_at_run_time(1 / factor if divides else factor)


def _as_condition(x: Tensor) -> Tensor | None:
    converted = produced_by(x, torch.to)
    return converted["x"] if converted and converted["x"].dtype == BOOL else None


def _either_order(x: Tensor, kind: torch.Definition[[Tensor, Tensor], Tensor]) -> Iterator[tuple[Tensor, Tensor]]:
    if found := produced_by(x, kind):
        yield found["a"], found["b"]
        yield found["b"], found["a"]


def _blends(x: Tensor) -> Iterator[tuple[Tensor, Change]]:
    """`scores * visible + fill * ~visible`, as Keras spells a choice."""
    for kept, filled in _either_order(x, torch.add):
        fills = [(number(a), _as_condition(b)) for a, b in _either_order(filled, torch.mul)]
        for (inner, gate), (fill, hidden) in (
            (pair, other) for pair in _either_order(kept, torch.mul) for other in fills
        ):
            visible = _as_condition(gate)
            opposite = hidden is not None and produced_by(hidden, torch.bitwise_not)
            if fill is not None and visible is not None and opposite and opposite["x"].value is visible.value:
                yield inner, _hiding(visible, fill, is_inverted=False)


def _hiding(condition: Tensor, fill: float | None, *, is_inverted: bool) -> Change:
    if fill is None:
        return _refusing("its mask replaces scores by no constant")
    return lambda scores: scores.hide(~condition if is_inverted else condition, fill)


def _adding(term: Tensor) -> Change:
    return lambda scores: scores.add(term)


def _last_steps(x: Tensor) -> Iterator[tuple[Tensor, Change]]:
    """Each way to see `x` as earlier scores and a change to them."""
    yield from _blends(x)
    for inner, other in _either_order(x, torch.add):
        yield inner, _adding(other)
    for inner, other in _either_order(x, torch.mul):
        yield inner, _scaling(other, divides=False)
    for inner, other in _either_order(x, torch.maximum):
        if (floor := number(other)) is not None:
            yield inner, lambda scores, floor=floor: scores.raise_to(floor)  # type: ignore[misc]
    if quotient := produced_by(x, torch.div):
        yield quotient["a"], _scaling(quotient["b"], divides=True)
    if difference := produced_by(x, torch.sub):
        largest = produced_by(source(difference["b"], torch.reshape, torch.expand), torch.amax)
        is_row_maximum = largest and list(largest["axes"]) == [x.rank - 1] and largest["keepdim"]
        is_own = is_row_maximum and largest and largest["x"].value is difference["a"].value
        yield difference["a"], _unchanged if is_own else lambda scores: scores.add(-difference["b"])
    if choice := produced_by(x, torch.where):
        for inner, other, is_inverted in ((choice["a"], choice["b"], False), (choice["b"], choice["a"], True)):
            yield inner, _hiding(choice["condition"], number(source(other, torch.expand)), is_inverted=is_inverted)
    if capped := produced_by(x, torch.tanh):
        yield capped["x"], Scores.cap
    if converted := produced_by(x, torch.to):
        yield converted["x"], _unchanged


def traced(x: Tensor, depth: int = _MOST_STEPS) -> tuple[Tensor, list[Link]]:
    """The product that the scores `x` come from, and the steps from there."""
    if produced_by(x, torch.matmul):
        return x, []
    if depth and produced_by(x, torch.reshape):
        product, steps = traced(source(x, torch.reshape), depth - 1)
        return product, [*steps, Link(x.shape, _unchanged, is_reshape=True)]
    for inner, change in _last_steps(x) if depth else ():
        # What is broadcast along the queries or the keys is a mask, even if a product makes it.
        is_broadcast = any(size == 1 != full for size, full in zip(reversed(inner.shape), x.shape[:-3:-1]))
        if inner.rank == x.rank and not is_broadcast and inner.content is None:
            try:
                product, steps = traced(inner, depth - 1)
            except Refusal:
                continue
            return product, [*steps, Link(x.shape, change)]
    raise Refusal("its scores come from no product, or by way of an op that attention lacks")


def stays_the_same(product: Tensor, steps: list[Link]) -> dims.Dim:
    """The condition under which no step broadcasts the scores, or moves them between rows."""
    conditions: list[dims.Dim] = []
    before = product.shape
    for shape, _, is_reshape in steps:
        compared = slice(-2, None) if is_reshape else slice(None)
        require(len(shape) >= 2, "its scores are flattened")
        conditions += map(dims.equal, before[compared], shape[compared])
        before = shape
    return dims.all_of(*conditions)
