"""Rounds weights to small integers, with the scales that lose least."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from unspool.dialects.core.elements import Array

_STRETCHES = np.linspace(-0.12, 0.12, 9)
"""The largest weight of a block is tried this far on either side of the last integer, as a share of the range."""
_ROWS_AT_ONCE = 256
"""So the work stays in the cache."""


class Rounded(NamedTuple):
    codes: Array
    """Signed bytes, in the shape of the rows."""
    scales: Array
    """[rows, blocks]."""

    def values(self, block: int) -> Array:
        return np.asarray(self.codes * self.scales.repeat(block, 1)[:, : self.codes.shape[1]], np.float32)


def by_rows(rows: Array, limit: int, least_scales: Array | float = 0.0) -> Rounded:
    """One positive scale for each row, and integers from `-limit` to `limit`, as integer back ends want them."""
    scales = np.maximum(np.abs(rows).max(1) / limit, least_scales)
    scales = np.where(scales > np.finfo(np.float32).tiny, scales, 1).astype(np.float32)[:, None]
    return Rounded(np.rint(rows / scales).astype(np.int8), scales)


def _searched(blocks: Array, importance: Array, bits: int) -> tuple[Array, Array]:
    """The integers have one more on the negative side, so a block's largest weight goes there, whatever its sign."""
    half = 2 ** (bits - 1)
    largest = np.take_along_axis(blocks, np.abs(blocks).argmax(-1, keepdims=True), -1)
    largest = np.where(np.abs(largest) > np.finfo(np.float32).tiny * half, largest, 1)
    shares = blocks / largest
    best_gain = np.full(largest.shape, -1, np.float32)
    best_codes = np.zeros_like(blocks)
    best_scales = np.zeros_like(largest)
    for stretch in _STRETCHES * 8 / half:
        codes = np.clip(np.rint(shares * np.float32(-half * (1 + stretch))), -half, half - 1)
        # For these integers, least squares gives the scale, and how much of the weights' square it explains.
        weighted = codes * importance
        product = np.einsum("...k,...k", weighted, shares)[..., None]
        scales = product / np.maximum(np.einsum("...k,...k", weighted, codes)[..., None], np.finfo(np.float32).tiny)
        gain = product * scales
        is_better = gain > best_gain
        best_gain = np.maximum(gain, best_gain)
        np.copyto(best_codes, codes, where=is_better)
        np.copyto(best_scales, scales, where=is_better)
    return best_codes, best_scales * largest


def in_blocks(rows: Array, bits: int, block: int, importance: Array | None = None) -> Rounded:
    """A scale for each `block` of a row. `importance` says, for each column, how much an error in it counts."""
    length = rows.shape[1]

    def blocked(matrix: Array) -> Array:
        return np.pad(matrix, [(0, 0), (0, -length % block)]).reshape(len(matrix), -1, block)

    weights = blocked(np.ones((1, length), np.float32) if importance is None else importance[None].astype(np.float32))
    starts = range(0, len(rows), _ROWS_AT_ONCE)
    found = [_searched(blocked(rows[start : start + _ROWS_AT_ONCE]), weights, bits) for start in starts]
    codes = np.concatenate([codes.astype(np.int8) for codes, _ in found]).reshape(len(rows), -1)
    return Rounded(codes[:, :length], np.concatenate([scales[..., 0] for _, scales in found]))
