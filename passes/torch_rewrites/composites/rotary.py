"""Finds rotary embeddings."""

from __future__ import annotations

from itertools import permutations
from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import Refusal
from unspool.dialects.torch import Tensor
from unspool.passes.functions.attention import for_both
from unspool.passes.matching.formulas import NearMiss, Polynomial, expanded, monomial, nearby, other_factors, source
from unspool.passes.rewriting.driver import produced_by
from unspool.passes.torch_rewrites.composites.finding import RULES


class _Columns(NamedTuple):
    """A slice of the last axis."""

    whole: Tensor
    start: Dim
    length: Dim
    step: int


def _columns(x: Tensor) -> _Columns:
    found = produced_by(x, torch.slice)
    if found is None or found["x"].shape[:-1] != x.shape[:-1]:
        return _Columns(x, 0, x.shape[-1], 1)
    whole, start, _, step = _columns(found["x"])
    return _Columns(whole, start + found["starts"][-1] * step, x.shape[-1], step * found["steps"][-1])


def _paired(a: Tensor, b: Tensor, *, interleaved: bool) -> _Columns | None:
    """The columns of which `a` and `b` are the two halves, or the even and the odd ones."""
    first, second = _columns(a), _columns(b)
    step, distance = (2, 1) if interleaved else (1, first.length)
    is_pair = first.whole.value is second.whole.value and second[1:] == (first.start + distance, first.length, step)
    return _Columns(first.whole, first.start, 2 * first.length, 1) if is_pair and first.step == step else None


def _joined(y: Tensor) -> tuple[Tensor, Tensor, bool] | None:
    """The two parts that a concatenation puts side by side in its last axis, and whether they alternate."""
    found = produced_by(y, torch.cat)
    if found is None or len(found["parts"]) != 2 or found["parts"][0].shape != found["parts"][1].shape:
        return None
    a, b = (source(part, torch.reshape) for part in found["parts"])
    from_the_end = y.rank - found["axis"]
    is_stacked = y.rank == a.rank + 1 and y.shape[found["axis"]] == 2
    if a.shape != b.shape or not a.rank or from_the_end > 1 + is_stacked or not (is_stacked or y.rank == a.rank):
        return None
    return a, b, is_stacked and from_the_end == 1


def _tables(formula: Polynomial, *terms: tuple[Tensor, float]) -> list[Tensor] | None:
    """What each value, with its sign, is multiplied by, if the formula is the sum of just those products."""
    tables = [
        factors[0]
        for x, sign in terms
        for term, coefficient in formula.items()
        if coefficient == sign and len(factors := other_factors(term, monomial(x)) or []) == 1
    ]
    return tables if len(tables) == len(terms) == len(formula) else None


@RULES["rotary_embedding"](torch.add, torch.axpy)
def find_turned_sum(root: Tensor) -> Tensor:
    """`x * cos + cat(-b, a) * sin`, where `a` and `b` are the parts of `x`."""
    for turned, x in permutations(nearby(root)[:6], 2):
        parts = _joined(source(turned, torch.reshape))
        if parts is None or (negated := produced_by(parts[0], torch.neg)) is None or x.shape != turned.shape:
            continue
        if tables := _tables(expanded(root, x, turned), (x, 1), (turned, 1)):
            pair = _paired(parts[1], source(negated["x"], torch.reshape), interleaved=parts[2])
            own = _columns(x)
            if pair and pair.whole.value is own.whole.value and pair[1:] == own[1:]:
                return _embedding(root, x, tables, interleaved=parts[2])
            if x.value is not tables[1].value and _columns(parts[1]).whole.value is own.whole.value:
                raise NearMiss(root, "rotary_embedding", "its pairs are neither the halves nor neighbours")
    raise Refusal("it does not add a turned tensor")


def _embedding(root: Tensor, x: Tensor, tables: list[Tensor], *, interleaved: bool) -> Tensor:
    """Where sizes are unknown, the tables may be what broadcasts `x`."""
    cos, sin = tables
    return torch.rotary_embedding(x.expand(*root.shape), cos, sin, interleaved)


@RULES["rotary_embedding"](torch.cat)
def find_joined_parts(root: Tensor) -> Tensor:
    """`cat(a * cos - b * sin, a * sin + b * cos)`."""
    parts = _joined(root)
    if parts is None:
        raise Refusal("it does not join two parts")
    first, second, interleaved = parts
    for a, b in permutations([x for x in nearby(first)[:6] if produced_by(x, torch.slice)], 2):
        pair = _paired(a, b, interleaved=interleaved)
        tables = pair and _tables(expanded(first, a, b), (a, 1), (b, -1))
        others = pair and _tables(expanded(second, a, b), (b, 1), (a, 1))
        if pair and tables and others and [x.value for x in tables] == [x.value for x in others]:
            x = pair.whole.narrow(-1, pair.start, pair.length).expand(*first.shape[:-1], pair.length)
            cos, sin = (for_both(table, a.shape[-1], interleaved=interleaved) for table in tables)
            return torch.rotary_embedding(x, cos, sin, interleaved=interleaved).reshape(*root.shape)
    raise Refusal("its parts are not turned")
