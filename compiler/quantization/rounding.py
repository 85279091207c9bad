"""Rounds weights to small integers, with the scales that lose least."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from unspool.dialects.core.elements import Array

_STRETCHES = (-0.6, -0.3, 0.0, 0.3, 0.6, 0.9, 1.2)
"""The span of a block is tried as so many steps more than the integers have."""
_ROWS_AT_ONCE = 256
"""So the work stays in the cache."""


class Rounded(NamedTuple):
    codes: Array
    """Signed integers, in the shape of the rows."""
    scales: Array
    """[rows, blocks]."""
    zeros: Array | None = None
    """The integer that stands for 0 in each block, unless that is 0 everywhere."""

    def values(self, block: int) -> Array:
        def spread(by_block: Array) -> Array:
            return by_block.repeat(block, 1)[:, : self.codes.shape[1]].astype(np.float32)

        return np.asarray((self.codes if self.zeros is None else self.codes - spread(self.zeros)) * spread(self.scales))


def by_rows(rows: Array, limit: int, least_scales: Array | float = 0.0) -> Rounded:
    """One positive scale for each row, and integers from `-limit` to `limit`, as integer back ends want them."""
    scales = np.maximum(np.abs(rows).max(1) / limit, least_scales)
    scales = np.where(scales > np.finfo(np.float32).tiny, scales, 1).astype(np.float32)[:, None]
    return Rounded(np.rint(rows / scales).astype(np.min_scalar_type(-limit)), scales)


def largest_pairs(rows: Array, taps: int) -> Array:
    """For each row: the largest sum of two weights that a product of bytes takes together, as those of two channels."""
    if rows.shape[1] // taps % 2:
        return 2 * np.abs(rows).max(1)
    pairs = rows.reshape(len(rows), -1, 2, taps)
    return np.abs(pairs[:, :, 0] + pairs[:, :, 1]).max((1, 2))


def _searched(blocks: Array, importance: Array, bits: int) -> list[Array]:
    """The codes, the scales and the zero points. The last two keep an axis for the elements of a block."""
    half = 2 ** (bits - 1)
    tiny = np.finfo(np.float32).tiny
    low = blocks.min(-1, keepdims=True, initial=0)
    span = blocks.max(-1, keepdims=True, initial=0) - low
    span = np.where(span > tiny * half, span, 1)
    shares = blocks / span
    middle = low / span + 0.5
    best_gain = np.full(span.shape, -1, np.float32)
    best = [np.zeros_like(blocks), np.zeros_like(span), np.zeros_like(span)]
    for stretch in _STRETCHES:
        steps = np.float32(2 * half - 1 + stretch)
        zeros = np.clip(np.rint(-0.5 - middle * steps), -half, half - 1)
        centred = np.clip(np.rint(shares * steps), -half - zeros, half - 1 - zeros)
        # For these integers, least squares gives the scale, and how much of the weights' square it explains.
        weighted = centred * importance
        product = np.einsum("...k,...k", weighted, shares)[..., None]
        scales = product / np.maximum(np.einsum("...k,...k", weighted, centred)[..., None], tiny)
        gain = product * scales
        for kept, found in zip(best, (centred + zeros, scales * span, zeros)):
            np.copyto(kept, found, where=gain > best_gain)
        best_gain = np.maximum(gain, best_gain)
    return best


def in_blocks(rows: Array, bits: int, block: int, importance: Array | None = None) -> Rounded:
    """A scale and a zero point for each `block` of a row. `importance` says how much an error in each column counts."""
    length = rows.shape[1]

    def blocked(matrix: Array) -> Array:
        return np.pad(matrix, [(0, 0), (0, -length % block)]).reshape(len(matrix), -1, block)

    weights = blocked(np.ones((1, length), np.float32) if importance is None else importance[None].astype(np.float32))
    starts = range(0, len(rows), _ROWS_AT_ONCE)
    found = (_searched(blocked(rows[start : start + _ROWS_AT_ONCE]), weights, bits) for start in starts)
    codes, scales, zeros = (np.concatenate(parts).reshape(len(rows), -1) for parts in zip(*found))
    return Rounded(codes[:, :length].astype(np.int8), scales, zeros.astype(np.int8))
