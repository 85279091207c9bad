"""Sorting, and finding the first few in order: by a tournament, or for much of a long row by a radix sort.

A step that is only sometimes needed is a loop that otherwise has no trips: unlike a branch, it updates in place.
"""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import INT64, UINT64
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_builder.structured import (
    as_size,
    empty,
    extract,
    fold_independently,
    fold_over,
    insert,
    lowers,
    placed,
    read,
    tabulate,
)
from unspool.passes.torch_to_linalg.entries import HALF, Entries, Entry, Keys, entry_at, index_of, with_entry
from unspool.passes.torch_to_linalg.tournament import Tournament

_DIGIT_BITS = 8
_DIGITS = 2**_DIGIT_BITS
_FEWEST_FOR_RADIX = 2 * _DIGITS
"""Fewer entries do not repay the table of each digit."""
_LEAVES_PER_RESULT = 16
"""All the leaves that are played again then hold a sixteenth of a row, which is about one step for each vector."""


def _sort_by_digit(entries: Entries, source: Dim, target: Dim, count: Dim, shift: Scalar) -> list[Tensor]:
    """Move `count` entries from `source` to `target`, stably in the order of the digit at `shift`."""
    zero = Scalar.of(0, INT64)

    def digit_of(entry: Entry) -> Scalar:
        return (entry[0] >> shift) & _DIGITS - 1

    def tally(at: Shape, counts: Tensor) -> list[Tensor]:
        digit = digit_of(entry_at(entries[:1], source + at[0]))
        return [insert(extract(counts, [digit]) + 1, counts, digit)]

    def add_up(digit: Shape, places: Tensor, total: Scalar) -> list[Tensor | Scalar]:
        following = total + extract(places, digit)
        return [insert(total, places, digit[0]), following]

    def move(at: Shape, places: Tensor, *entries: Tensor) -> list[Tensor]:
        entry = entry_at(entries, source + at[0])
        digit = digit_of(entry)
        place = extract(places, [digit])
        return [insert(place + 1, places, digit), *with_entry(entries, place, entry)]

    counts = fold_independently(_DIGITS, [empty([_DIGITS], INT64)], lambda digit, counts: [insert(zero, counts, digit)])
    places, _ = fold_over([_DIGITS], [*fold_over([count], counts, tally), Scalar.of(target, INT64)], add_up)
    return fold_over([count], [places, *entries], move)[1:]


def _by_radix(keys: Keys, k: Dim, rows: Dim, order: Tensor) -> Tensor:
    """A row's entries go back and forth between the halves of a buffer, once for each digit in which they differ."""
    length = keys.length
    lowest_bit = HALF if keys.words == 1 else 0

    def sort_row(row: Dim, order: Tensor) -> list[Tensor]:
        blank = keys.room_for(2 * length)
        entries = fold_independently(length, blank, lambda at, *words: with_entry(words, at, keys.entry(row, at)))
        first = extract(entries[0], [0])
        (differing,) = fold_over([length], [first.like(0)], lambda at, bits: [bits | extract(entries[0], at) ^ first])

        def by_digit(byte: Shape, source: Scalar, *entries: Tensor) -> list[Tensor | Scalar]:
            shift = Scalar.of(lowest_bit + _DIGIT_BITS * byte[0], UINT64)

            def sort(_: Shape, source: Scalar, *entries: Tensor) -> list[Tensor | Scalar]:
                target = source.like(length) - source
                return [target, *_sort_by_digit(entries, as_size(source), as_size(target), length, shift)]

            differs = ((differing >> shift) & _DIGITS - 1).ne(0)
            return fold_over([as_size(differs.to(INT64))], [source, *entries], sort)

        end, *moved = fold_over([keys.bytes], [Scalar.of(0, INT64), *entries], by_digit)
        start = as_size(end)

        def report(at: Dim, order: Tensor) -> list[Tensor]:
            return [insert(index_of(entry_at(moved, start + at)), order, row * k + at)]

        return fold_independently(k, [order], report)

    return fold_independently(rows, [order], sort_row)[0]


def _by_tournament(keys: Keys, k: Dim, rows: Dim, order: Tensor) -> Tensor:
    tournament = Tournament(keys, dims.minimum(dims.ceildiv(keys.length, 2), _LEAVES_PER_RESULT * k))

    def sort_row(row: Dim, order: Tensor) -> list[Tensor]:
        def report(at: Shape, order: Tensor, *tree: Tensor) -> list[Tensor]:
            index, rest = tournament.take(row, tree)
            return [insert(index, order, row * k + at[0]), *rest]

        return fold_over([k], [order, *tournament.build(row)], report)[:1]

    return fold_independently(rows, [order], sort_row)[0]


def _first(keys: Keys, k: Dim) -> Tensor:
    """The indices of the first `k` entries of each row, end to end."""
    rows = dims.where(dims.equal(k, 0), 0, keys.rows)
    is_much = dims.all_of(dims.at_least(k, _FEWEST_FOR_RADIX), dims.at_least(2 * k, keys.length))
    order = empty([keys.rows * k], INT64)
    order = _by_radix(keys, k, dims.where(is_much, rows, 0), order)
    return _by_tournament(keys, k, dims.where(is_much, 0, rows), order)


@lowers(torch.topk)
def topk(x: Tensor, k: Sizes, axis: int, largest: bool) -> tuple[Tensor, Tensor]:
    others = (*x.shape[:axis], *x.shape[axis + 1 :])
    order = _first(Keys(x, axis, largest=largest), k[0]).reshape(*others, k[0]).movedim(-1, axis)
    values = tabulate(order.shape, lambda at: read(x, [*at[:axis], read(order, at), *at[axis + 1 :]]))
    return values, order


@lowers(torch.lexsort)
def lexsort(x: Tensor) -> Tensor:
    """Stable sorts by one column at a time, from the last to the first."""
    rows, columns = x.shape
    x = placed(x)

    def sort_by(done: Shape, order: Tensor) -> list[Tensor]:
        column = tabulate([rows], lambda at: read(x, [read(order, at), columns - 1 - done[0]]))
        moves = _by_radix(Keys(column, 0, largest=False), rows, dims.minimum(rows, 1), empty([rows], INT64))
        return [tabulate([rows], lambda at: read(order, [read(moves, at)]))]

    return fold_over([columns], [torch.arange([rows])], sort_by)[0]
