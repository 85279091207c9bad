"""TfIdfVectorizer. An n-gram is looked up token by token, as in a trie, so the time does not grow with the pool."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, INT64, Array
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Ints, Step, Tensor
from unspool.passes.functions.lookups import position_in
from unspool.passes.onnx_to_torch import strings
from unspool.passes.onnx_to_torch.registry import lowers


def _which_gram(columns: Sequence[Tensor], grams: Array, radix: int) -> Tensor:
    """The n-gram that these tokens make, or else the number of n-grams. Tokens are below `radix`."""
    found = columns[0]
    known = grams[:, 0]
    for column, following in zip(columns[1:], grams.T[1:]):
        beginnings, known = np.unique(known, return_inverse=True)
        found = position_in(beginnings, found) * radix + column
        known = known * radix + following
    return position_in(known, found)


def _counted(counts: Tensor, rows: Tensor, grams: Array, slots: Array, radix: int, most_skipped: int) -> Tensor:
    """`counts` with one more in the slot of each n-gram in a row, for any one gap between its tokens."""
    length = grams.shape[1]
    tokens = rows.shape[1]
    # What is no n-gram is counted in the last column.
    places = torch.constant(np.append(slots, -1), INT64)

    def add_matches(skipped: dims.Dim, so_far: Tensor) -> Step:
        starts = torch.arange([dims.maximum(tokens - (length - 1) * (skipped + 1), 0)])
        columns = [torch.index(rows, [starts + at * (skipped + 1)], 1) for at in range(length)]
        found = torch.index(places, [_which_gram(columns, grams, radix)])
        ones = torch.full(found.shape, so_far.like(1))
        return Step([torch.index_put(so_far, ones, [torch.positions(found.shape, 0), found], "add")])

    gaps = dims.minimum(most_skipped + 1, tokens) if length > 1 and most_skipped else 1
    return torch.loop(gaps, [counts], add_matches)[0]


@lowers("TfIdfVectorizer")
def tf_idf_vectorizer(
    x: Tensor,
    *,
    mode: str,
    min_gram_length: int,
    max_gram_length: int,
    max_skip_count: int,
    ngram_counts: Ints,
    ngram_indexes: Ints,
    pool_int64s: Ints | None,
    pool_strings: Sequence[str] | None,
    weights: Sequence[float] | None,
) -> Tensor:
    validate(mode in ("TF", "IDF", "TFIDF"), f"{quoted(mode)} is no mode")
    validate(x.rank in (1, 2) and max_skip_count >= 0, "expected rank 1 or 2, and no negative max_skip_count")
    validate(ngram_indexes and min(ngram_indexes) >= 0, "ngram_indexes must be given, and not be negative")
    validate(pool_strings or pool_int64s, "expected pool_strings or pool_int64s")
    pool = strings.numbered(pool_strings) if pool_strings else np.array(pool_int64s, INT64)
    vocabulary, pool = np.unique(pool, return_inverse=True)
    rows = position_in(vocabulary, x.reshape(dims.product(x.shape[:-1]), x.shape[-1]))

    # Each n-gram has a slot of its own, since two that share an index may differ in weight.
    counts = torch.full([rows.shape[0], len(ngram_indexes) + 1], torch.constant(0, FLOAT32))
    order = np.argsort(ngram_indexes, kind="stable")
    slots = np.argsort(order)
    used = 0
    for length, tokens in enumerate(np.split(pool, ngram_counts)[1:], start=1):
        validate(tokens.size % length == 0, f"the pool does not hold whole {length}-grams")
        grams = tokens.reshape(-1, length)
        own = slots[used : used + len(grams)]
        used += len(grams)
        validate(len(own) == len(grams), "expected an index for each n-gram of the pool")
        if grams.size and min_gram_length <= length <= max_gram_length:
            counts = _counted(counts, rows, grams, own, len(vocabulary) + 1, max_skip_count)
    validate(used == len(slots), "expected an index for each n-gram of the pool")

    found = counts.narrow(1, 0, used)
    found = found.clamp(high=1) if mode == "IDF" else found
    if weights and mode != "TF":
        validate(len(weights) == used, "expected a weight for each n-gram of the pool")
        found = found * torch.constant(np.array(weights)[order], FLOAT32)
    indexes = np.array(ngram_indexes, INT64)[order]
    width = int(indexes[-1]) + 1
    if not np.array_equal(indexes, np.arange(used)):
        blank = torch.full([width, rows.shape[0]], found.like(0))
        found = torch.index_put(blank, found.T, [torch.constant(indexes)], "add").T
    return found.reshape(*x.shape[:-1], width)
