"""Sorting, and finding the first few in order.

for each row, on any thread:
    for each stretch of it, four times as long as all before:
        append the entries that precede the k-th best so far: about 3k of them
        put the k best in order: a few by insertion, many by a radix sort

No branch depends on a comparison of keys. A step that is only sometimes needed is a loop that otherwise has no trips:
unlike a branch, it updates in place.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import BOOL, INT64, UINT8, UINT64, extremes, is_float, is_unsigned
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.builders.ordering import in_order
from unspool.passes.builders.scalars import Scalar
from unspool.passes.torch_to_linalg.structured import (
    as_size,
    empty,
    extract,
    fold_independently,
    fold_over,
    insert,
    lowers,
    read,
    tabulate,
)

Entry = Sequence[Scalar]
"""A key and its index: in one word if the key leaves it half, which makes sorting twice as fast, else in two."""
Entries = Sequence[Tensor]
"""A vector for each word of an entry."""

_HALF = 32
_GROWTH_BITS = 2
_DIGIT_BITS = 8
_DIGITS = 2**_DIGIT_BITS
_MOST_INSERTED = 32
"""Passing an entry through a longer list costs more than its share of a radix sort."""


def _keys(x: Tensor, largest: bool) -> Tensor:
    """Unsigned integers that ascend in the order that is asked for."""
    x = in_order(x) if is_float(x.dtype) else x
    x = x.to(UINT8) if x.dtype == BOOL else x
    if not is_unsigned(x.dtype):
        x = torch.bitcast(x ^ extremes(x.dtype)[0], np.dtype(f"u{x.dtype.itemsize}"))
    return ~x if largest else x


def _precedes(a: Entry, b: Entry) -> Scalar:
    return a[0] < b[0] if len(a) == 1 else (a[0] < b[0]) | (a[0].eq(b[0]) & (a[1] < b[1]))


def _ordered(a: Entry, b: Entry) -> tuple[Entry, Entry]:
    if len(a) == 1:
        return [a[0].minimum(b[0])], [a[0].maximum(b[0])]
    stays = _precedes(a, b)
    return list(map(stays.where, a, b)), list(map(stays.where, b, a))


def _entry(entries: Entries, at: Dim | Scalar) -> Entry:
    return [extract(words, [at]) for words in entries]


def _with_entry(entries: Entries, at: Dim | Scalar, entry: Entry) -> list[Tensor]:
    return [insert(word, words, at) for word, words in zip(entry, entries)]


def _insert(entries: Entries, start: Dim, count: Dim, k: Dim) -> list[Tensor]:
    """Pass `count` entries from `start` through the sorted ones in front, of which only `k` are kept."""
    width = len(entries)

    def insert_one(done: Shape, *entries: Tensor) -> list[Tensor]:
        def exchange(at: Shape, *state: Any) -> list[Any]:
            entries, moving = state[:width], state[width:]
            first, second = _ordered(_entry(entries, at[0]), moving)
            return [*_with_entry(entries, at[0], first), *second]

        own = start + done[0]
        listed = dims.minimum(own, k)
        state = fold_over([listed], [*entries, *_entry(entries, own)], exchange)
        return _with_entry(state[:width], listed, state[width:])

    return fold_over([count], entries, insert_one)


def _sort_by_digit(entries: Entries, source: Dim, target: Dim, count: Dim, shift: Scalar) -> list[Tensor]:
    """Move `count` entries from `source` to `target`, stably in the order of the digit at `shift`."""
    zero = Scalar.of(0, INT64)

    def digit_of(entry: Entry) -> Scalar:
        return (entry[0] >> shift) & _DIGITS - 1

    def tally(at: Shape, counts: Tensor) -> list[Tensor]:
        digit = digit_of(_entry(entries[:1], source + at[0]))
        return [insert(extract(counts, [digit]) + 1, counts, digit)]

    def add_up(digit: Shape, places: Tensor, total: Scalar) -> list[Any]:
        following = total + extract(places, digit)
        return [insert(total, places, digit[0]), following]

    def move(at: Shape, places: Tensor, *entries: Tensor) -> list[Tensor]:
        entry = _entry(entries, source + at[0])
        digit = digit_of(entry)
        place = extract(places, [digit])
        return [insert(place + 1, places, digit), *_with_entry(entries, place, entry)]

    counts = fold_independently(_DIGITS, [empty([_DIGITS], INT64)], lambda digit, counts: [insert(zero, counts, digit)])
    places, _ = fold_over([_DIGITS], [*fold_over([count], counts, tally), Scalar.of(target, INT64)], add_up)
    return fold_over([count], [places, *entries], move)[1:]


def _radix_sort(entries: Entries, count: Dim, k: Dim, key_bytes: int) -> list[Tensor]:
    """Sort `count` entries, which go back and forth to as many places behind them. The first `k` end up in front."""
    lowest_bit = _HALF if len(entries) == 1 else 0
    (first,) = _entry(entries[:1], 0)
    (differing,) = fold_over([count], [first.like(0)], lambda at, bits: [bits | (extract(entries[0], at) ^ first)])

    def by_digit(byte: Shape, source: Scalar, *entries: Tensor) -> list[Any]:
        shift = Scalar.of(lowest_bit + _DIGIT_BITS * byte[0], UINT64)

        def sort(_: Shape, source: Scalar, *entries: Tensor) -> list[Any]:
            target = source.like(count) - source
            return [target, *_sort_by_digit(entries, as_size(source), as_size(target), count, shift)]

        differs = ((differing >> shift) & _DIGITS - 1).ne(0)
        return fold_over([as_size(differs.to(INT64))], [source, *entries], sort)

    end, *moved = fold_over([key_bytes], [Scalar.of(0, INT64), *entries], by_digit)
    source = as_size(end)
    behind = as_size(end.minimum(k))
    return fold_independently(behind, moved, lambda at, *words: _with_entry(words, at, _entry(words, source + at)))


def _stretches(length: Dim, k: Dim) -> Dim:
    """How many there are in a row. They end at 4k, 16k, and so on."""
    shifts = range(_GROWTH_BITS, dims.MAX_SIZE.bit_length(), _GROWTH_BITS)
    if isinstance(length, int) and isinstance(k, int):
        return 1 + sum(k << shift < length for shift in shifts)

    def step(done: Shape, count: Scalar) -> list[Scalar]:
        return [count + (Scalar.of(length - 1, INT64) >> _GROWTH_BITS * (done[0] + 1) >= k).to(INT64)]

    return as_size(fold_over([len(shifts)], [Scalar.of(1, INT64)], step)[0])


def _least(keys: Tensor, k: Dim) -> Tensor:
    """The indices of the `k` least keys of each row, in order. It takes one comparison to pass over most others."""
    rows, length = keys.shape
    is_packed = 8 * keys.dtype.itemsize <= _HALF
    width = 1 if is_packed else 2
    if is_packed:
        torch.check(dims.less(length, 2**_HALF), f"an axis of 2**{_HALF} elements is too long to sort")
    stretches = 1 if k == length else _stretches(length, k)
    is_few = dims.at_least(_MOST_INSERTED, k)

    def put_in_order(entries: Entries, held: Dim, count: Dim) -> list[Tensor]:
        def sort(_: Shape, *entries: Tensor) -> list[Tensor]:
            return _radix_sort(entries, count, k, keys.dtype.itemsize)

        entries = _insert(entries, held, dims.where(is_few, count - held, 0), k)
        return fold_over([dims.negate(is_few)], entries, sort)

    def sort_row(row: Dim, order: Tensor) -> list[Tensor]:
        def take_stretch(_: Shape, seen: Scalar, *state: Any) -> list[Any]:
            entries, bar = state[:width], state[width:]
            start = as_size(seen)
            end = (seen.maximum(k) << _GROWTH_BITS).minimum(length)

            def offer(at: Shape, count: Scalar, *entries: Tensor) -> list[Any]:
                key = extract(keys, [row, start + at[0]]).to(UINT64)
                index = Scalar.of(start + at[0], UINT64)
                entry = [key << _HALF | index] if is_packed else [key, index]
                # One that does not pass is overwritten by the next.
                return [count + _precedes(entry, bar).to(INT64), *_with_entry(entries, count, entry)]

            held = seen.minimum(k)
            count, *offered = fold_over([as_size(end - seen)], [held, *entries], offer)
            best = put_in_order(offered, as_size(held), as_size(count))
            return [end, *best, *_entry(best, k - 1)]

        blank = [empty([dims.where(is_few, length, 2 * length)], UINT64)] * width
        after_all = [Scalar.of(extremes(UINT64)[1], UINT64)] * width
        indices = fold_over([stretches], [Scalar.of(0, INT64), *blank, *after_all], take_stretch)[width]

        def report(at: Dim, order: Tensor) -> list[Tensor]:
            word = extract(indices, [at])
            return [insert((word & 2**_HALF - 1 if is_packed else word).to(INT64), order, row * k + at)]

        return fold_independently(k, [order], report)

    (order,) = fold_independently(dims.where(dims.equal(k, 0), 0, rows), [empty([rows * k], INT64)], sort_row)
    return order.reshape(rows, k)


@lowers(torch.topk)
def topk(x: Tensor, k: Sizes, axis: int, largest: bool) -> tuple[Tensor, Tensor]:
    keys = _keys(x, largest).movedim(axis, -1)
    *others, length = keys.shape
    order = _least(keys.reshape(dims.product(others), length), k[0]).reshape(*others, k[0]).movedim(-1, axis)
    values = tabulate(order.shape, lambda at: read(x, [*at[:axis], read(order, at), *at[axis + 1 :]]))
    return values, order


@lowers(torch.lexsort)
def lexsort(x: Tensor) -> Tensor:
    """Stable sorts by one column at a time, from the last to the first."""
    rows, columns = x.shape
    keys = _keys(x, largest=False)

    def sort_by(done: Shape, order: Tensor) -> list[Tensor]:
        column = tabulate([1, rows], lambda at: read(keys, [read(order, at[1:]), columns - 1 - done[0]]))
        moves = _least(column, rows)
        return [tabulate([rows], lambda at: read(order, [read(moves, [0, *at])]))]

    return fold_over([columns], [torch.arange([rows])], sort_by)[0]
