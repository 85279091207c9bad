"""Rounds weights to small integers, with the scales that lose least."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from unspool.dialects.core.elements import BFLOAT16, Array

_STRETCHES = (-1.0, -0.5, 0.0, 0.5, 1.0)
"""The largest weight of a block is tried as so many steps beyond the least integer."""
_ROWS_AT_ONCE = 256
"""So the work stays in the cache."""


class Rounded(NamedTuple):
    codes: Array
    """Signed integers, in the shape of the rows."""
    scales: Array
    """[rows, blocks]."""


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


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("...k,...k", a, b))


def _searched(blocks: Array, importance: Array, bits: int) -> tuple[Array, Array]:
    """The codes and the scales. There is one more negative integer than positive, so the largest weight gets that."""
    half = 2 ** (bits - 1)
    tiny = np.finfo(np.float32).tiny
    largest = np.take_along_axis(blocks, np.abs(blocks).argmax(-1, keepdims=True), -1)
    largest = np.where(np.abs(largest) > tiny * half, largest, 1)
    shares = blocks / -largest
    weighted = shares * importance

    def codes_of(steps: Array | np.float32) -> Array:
        return np.clip(np.rint(shares * steps), -half, half - 1)

    def explained(codes: Array) -> Array:
        """How much of the weights' square the best multiple of these codes holds."""
        return np.square(_dot(weighted, codes)) / np.maximum(_dot(codes * importance, codes), tiny)

    candidates = np.array(_STRETCHES, np.float32) + half
    best = np.argmax([explained(codes_of(steps)) for steps in candidates], 0)
    codes = codes_of(candidates[best, None])
    # Least squares would shrink every block a little, and that adds up over layers. This scale keeps their size.
    steps = _dot(weighted, shares) / np.maximum(_dot(weighted, codes), tiny)
    scales = np.where(codes.any(-1), steps, 1) * -largest[..., 0]
    return codes, scales.astype(BFLOAT16 if bits < 8 else np.float32).astype(np.float32)


def in_blocks(rows: Array, bits: int, block: int, importance: Array | None = None) -> Rounded:
    """A scale for each `block` of a row. `importance` says how much an error in each column counts.

    A scale may be negative. Below 8 bits it is a number that bfloat16 holds, so a compiled model keeps it in two bytes.
    """
    length = rows.shape[1]

    def blocked(matrix: Array) -> Array:
        return np.pad(matrix, [(0, 0), (0, -length % block)]).reshape(len(matrix), -1, block)

    weights = blocked(np.ones((1, length), np.float32) if importance is None else importance[None].astype(np.float32))
    starts = range(0, len(rows), _ROWS_AT_ONCE)
    found = (_searched(blocked(rows[start : start + _ROWS_AT_ONCE]), weights, bits) for start in starts)
    codes, scales = (np.concatenate(parts).reshape(len(rows), -1) for parts in zip(*found))
    return Rounded(codes[:, :length].astype(np.int8), scales)
