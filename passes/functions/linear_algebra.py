"""Contractions in Einstein's notation, determinants and distances."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT64
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Step, Tensor
from unspool.passes.functions.precision import in_full_precision

_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")


class _Labelled(NamedTuple):
    """A tensor with a label for each axis."""

    x: Tensor
    labels: list[str]

    def size(self, label: str) -> Dim:
        return self.x.shape[self.labels.index(label)]

    def arranged(self, labels: Sequence[str]) -> Tensor:
        """The axes in the order of `labels`, with a size of 1 for each that the tensor lacks."""
        moved = self.x.permute(*(self.labels.index(label) for label in labels if label in self.labels))
        return moved.reshape(*(self.size(label) if label in self.labels else 1 for label in labels))

    def keeping(self, wanted: Collection[str]) -> _Labelled:
        summed = [axis for axis, label in enumerate(self.labels) if label not in wanted]
        return _Labelled(torch.sum(self.x, summed), [label for label in self.labels if label in wanted])


def _labels(term: str, rank: int | None, broadcast: int = 0) -> list[str]:
    """The axes of an ellipsis are labelled by their distance from its end, so that they broadcast."""
    match = _TERM.fullmatch(term)
    validate(match, f"{quoted(term)} is not a term of an equation")
    assert match is not None
    front, ellipsis, back = match.groups()
    hidden = broadcast * bool(ellipsis) if rank is None else rank - len(front) - len(back)
    validate(hidden == 0 or (hidden > 0 and ellipsis), f"the term {quoted(term)} does not fit a tensor of rank {rank}")
    return [*front, *map(str, reversed(range(hidden))), *back]


def _diagonal(x: Tensor, labels: list[str]) -> _Labelled:
    for label, count in Counter(labels).items():
        if count > 1:
            same = [axis for axis, other in enumerate(labels) if other == label]
            rest = [axis for axis in range(x.rank) if axis not in same]
            size = x.shape[same[0]]
            torch.check(dims.all_of(*(dims.equal(x.shape[a], size) for a in same)), f"the sizes of '{label}' differ")
            x = torch.index(x.permute(*same, *rest), [torch.arange([size])] * count)
            labels = [label, *(labels[axis] for axis in rest)]
    return _Labelled(x, labels)


def _contracted(a: _Labelled, b: _Labelled, wanted: Collection[str]) -> _Labelled:
    a, b = a.keeping({*wanted, *b.labels}), b.keeping({*wanted, *a.labels})
    batch = [label for label in a.labels if label in b.labels and label in wanted]
    inner = [label for label in a.labels if label not in wanted]
    rows, columns = ([label for label in x.labels if label not in y.labels] for x, y in ((a, b), (b, a)))
    labels = [*batch, *rows, *columns]
    if not inner:
        return _Labelled(a.arranged(labels) * b.arranged(labels), labels)
    depth = torch.broadcast_shapes(*([x.size(label) for label in inner] for x in (a, b)))

    def matrices(x: _Labelled, own: Sequence[str], first: bool) -> Tensor:
        outer = [x.size(label) for label in batch]
        free = [x.size(label) for label in own]
        groups = (free, depth) if first else (depth, free)
        moved = x.arranged([*batch, *own, *inner] if first else [*batch, *inner, *own])
        return moved.expand(*outer, *groups[0], *groups[1]).reshape(*outer, *map(dims.product, groups))

    y = matrices(a, rows, first=True) @ matrices(b, columns, first=False)
    return _Labelled(y.reshape(*y.shape[:-2], *map(a.size, rows), *map(b.size, columns)), labels)


@in_full_precision
def einsum(*operands: Tensor, equation: str) -> Tensor:
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    validate(len(terms) == len(operands), f"the equation has {len(terms)} terms for {len(operands)} operands")
    labels = [_labels(term, x.rank) for term, x in zip(terms, operands)]
    counts = Counter(label for own in labels for label in own)
    if not arrow:
        right = "..." + "".join(sorted(label for label, count in counts.items() if count == 1 and label.isalpha()))
    output = _labels(right, None, sum(label.isdecimal() for label in counts))
    validate(len(set(output)) == len(output) and counts.keys() >= set(output), "an output label is repeated or unknown")
    result, *rest = map(_diagonal, operands, labels)
    while rest:
        # A factor that shares no label would make an outer product, which a later one may avoid.
        at = next((at for at, factor in enumerate(rest) if set(factor.labels) & set(result.labels)), 0)
        factor = rest.pop(at)
        result = _contracted(result, factor, {*output, *(label for other in rest for label in other.labels)})
    return result.keeping(output).arranged(output)


def pivot_of(a: Tensor, k: Dim) -> tuple[Tensor, Tensor, Tensor]:
    """For column `k` of each matrix: the row to pivot on, that row, and the matrix with row `k` in its place.

    Row `k` is not read again, so half of the exchange is enough.
    """
    count, order, _ = a.shape
    rows = torch.arange([order])
    magnitudes = (rows >= k).where(torch.abs(a.select(2, k)), -1)
    is_largest = magnitudes.eq(torch.amax(magnitudes, [1], keepdim=True))
    chosen = torch.amin(is_largest.where(rows, order - 1), [1])
    exchanged = rows.eq(chosen.unsqueeze(1)).unsqueeze(2).where(a.narrow(1, k, 1), a)
    return chosen, torch.index(a, [torch.arange([count]), chosen]), exchanged


def determinant(x: Tensor) -> Tensor:
    """Gaussian elimination with partial pivoting, on all matrices at once."""
    validate(x.rank >= 2, "expected matrices")
    torch.check(dims.equal(*x.shape[-2:]), "the matrices are not square")
    count = dims.product(x.shape[:-2])
    order = x.shape[-1]
    if order == 0:
        return torch.full(x.shape[:-2], x.like(1))

    def eliminate(k: Dim, a: Tensor, product: Tensor) -> Step:
        chosen, pivot_row, a = pivot_of(a, k)
        pivot = pivot_row.select(1, k)
        factors = a.narrow(2, k, 1) / pivot.eq(0).where(1, pivot).reshape(count, 1, 1)
        return Step([a - factors * pivot_row.unsqueeze(1), product * chosen.eq(k).where(pivot, -pivot)])

    start = [x.to(FLOAT64).reshape(count, order, order), torch.full([count], torch.constant(1.0))]
    return torch.loop(order, start, eliminate)[1].reshape(*x.shape[:-2]).to(x.dtype)


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """From each row of `a` to each of `b`, as one product. In less than float64, that would lose near rows' digits."""
    a = a.to(FLOAT64)
    b = b.to(FLOAT64)
    return (torch.sum(a * a, [1], keepdim=True) - 2 * (a @ b.T) + torch.sum(b * b, [1])).clamp(low=0)
