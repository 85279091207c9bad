"""TfIdfVectorizer, on integer tokens."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, INT64, Array
from unspool.dialects.core.errors import quoted, require, validate
from unspool.dialects.torch import Ints, Step, Tensor
from unspool.passes.onnx_to_torch.registry import lowers


def _occurrences(rows: Tensor, grams: Array, most_skipped: int) -> Tensor:
    """How often each row holds each of these n-grams, with any one gap up to `most_skipped` between the tokens."""
    count, length = grams.shape
    tokens = rows.shape[1]

    def add_matches(skipped: dims.Dim, so_far: Tensor) -> Step:
        starts = torch.arange([dims.maximum(tokens - (length - 1) * (skipped + 1), 0), 1])
        same = (
            torch.index(rows, [starts + at * (skipped + 1)], 1).eq(torch.constant(grams[:, at])) for at in range(length)
        )
        return Step([so_far + torch.sum(reduce(torch.bitwise_and, same).to(FLOAT32), [1])])

    gaps = dims.minimum(most_skipped + 1, tokens) if length > 1 else 1
    return torch.loop(gaps, [torch.full([rows.shape[0], count], torch.constant(0, FLOAT32))], add_matches)[0]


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
    weights: Sequence[float] | None,
) -> Tensor:
    require(pool_int64s, "only pools of integers are supported")
    validate(mode in ("TF", "IDF", "TFIDF"), f"{quoted(mode)} is no mode")
    validate(x.rank in (1, 2) and max_skip_count >= 0, "expected rank 1 or 2, and no negative max_skip_count")
    validate(ngram_indexes and min(ngram_indexes) >= 0, "ngram_indexes must be given, and not be negative")
    rows = x.to(INT64).reshape(dims.product(x.shape[:-1]), x.shape[-1])
    counts = []
    for length, pool in enumerate(np.split(np.array(pool_int64s, INT64), ngram_counts)[1:], start=1):
        validate(pool.size % length == 0, f"the pool does not hold whole {length}-grams")
        grams = pool.reshape(-1, length)
        if grams.size and min_gram_length <= length <= max_gram_length:
            counts.append(_occurrences(rows, grams, max_skip_count))
        else:
            counts.append(torch.full([rows.shape[0], len(grams)], torch.constant(0, FLOAT32)))
    found = torch.cat(counts, 1)
    width = max(ngram_indexes) + 1
    validate(found.shape[1] == len(ngram_indexes), "expected an index for each n-gram of the pool")
    found = found.clamp(high=1) if mode == "IDF" else found
    if weights and mode != "TF":
        found = found * torch.constant(weights, FLOAT32).reshape(len(ngram_indexes))
    blank = torch.full([width, rows.shape[0]], found.like(0))
    y = torch.index_put(blank, found.T, [torch.constant(ngram_indexes, INT64)], "add")
    return y.T.reshape(*x.shape[:-1], width)
