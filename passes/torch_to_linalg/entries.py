"""What sorts compare: a key and its index, as unsigned integers. No two entries of a row are equal."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, INT64, UINT8, UINT64, extremes, is_float, is_unsigned
from unspool.dialects.torch import Tensor
from unspool.passes.builders.scalars import Scalar
from unspool.passes.functions.ordering import in_order
from unspool.passes.linalg_builder.structured import empty, extract, insert, placed

Entry = Sequence[Scalar]
"""One word if the key leaves half of it to the index, which makes sorting twice as fast, else two."""
Entries = Sequence[Tensor]
"""A vector for each word."""
HALF = 32


class Keys:
    """The rows of a tensor along one axis, as integers that ascend in the order that is asked for."""

    def __init__(self, x: Tensor, axis: int, *, largest: bool) -> None:
        x = in_order(x) if is_float(x.dtype) else x
        x = x.to(UINT8) if x.dtype == BOOL else x
        if not is_unsigned(x.dtype):
            x = torch.bitcast(x ^ extremes(x.dtype)[0], np.dtype(f"u{x.dtype.itemsize}"))
        moved = (~x if largest else x).movedim(axis, -1)
        self.rows = dims.product(moved.shape[:-1])
        self.length = moved.shape[-1]
        self.bytes = x.dtype.itemsize
        self.words = 1 if 8 * self.bytes <= HALF else 2
        self._matrix = placed(moved.reshape(self.rows, self.length))
        if self.words == 1:
            torch.check(dims.less(self.length, 2**HALF), f"an axis of 2**{HALF} elements is too long to sort")

    def entry(self, row: Dim, at: Dim) -> Entry:
        key = extract(self._matrix, [row, at]).to(UINT64)
        index = Scalar.of(at, UINT64)
        return [key << HALF | index] if self.words == 1 else [key, index]

    def after_all(self) -> Entry:
        return [Scalar.of(extremes(UINT64)[1], UINT64)] * self.words

    def room_for(self, count: Dim) -> Entries:
        return [empty([count], UINT64)] * self.words


def index_of(entry: Entry) -> Scalar:
    return (entry[0] & 2**HALF - 1 if len(entry) == 1 else entry[1]).to(INT64)


def precedes(a: Entry, b: Entry) -> Scalar:
    return a[0] < b[0] if len(a) == 1 else (a[0] < b[0]) | (a[0].eq(b[0]) & (a[1] < b[1]))


def either(condition: Scalar, a: Entry, b: Entry) -> Entry:
    return list(map(condition.where, a, b))


def earlier(a: Entry, b: Entry) -> Entry:
    return [a[0].minimum(b[0])] if len(a) == 1 else either(precedes(a, b), a, b)


def entry_at(entries: Entries, at: Dim | Scalar) -> Entry:
    return [extract(words, [at]) for words in entries]


def with_entry(entries: Entries, at: Dim | Scalar, entry: Entry) -> list[Tensor]:
    return [insert(word, words, at) for word, words in zip(entry, entries)]
