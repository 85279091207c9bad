"""Convolutions and pools on NumPy arrays: what these ops fold to when their operands are constant."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import Any, TypeAlias

import numpy as np

from unspool.dialects.core.elements import FLOAT64, INT64, Array, DType, extremes, is_float

Ints = Sequence[int]

MOST_FOLDED_STEPS = 1 << 28
"""Multiplications or comparisons: NumPy does this many in about a second."""
_MOST_TAPS = 1 << 12
"""Each tap is a trip of a Python loop."""
_Subscript: TypeAlias = tuple[EllipsisType | int | slice, ...]


def _wide(x: Array, dtype: DType | None = None) -> Array:
    return x.astype(dtype or (FLOAT64 if is_float(x.dtype) else x.dtype))


def _is_affordable(kernel: Ints, steps_per_tap: int) -> bool:
    taps = math.prod(kernel)
    return taps <= _MOST_TAPS and taps * steps_per_tap <= MOST_FOLDED_STEPS


def _taps(kernel: Ints, counts: Ints, strides: Ints, dilations: Ints) -> Iterator[tuple[_Subscript, _Subscript]]:
    """For each tap, in row-major order: its place in the weights, and its place in every window of a padded input."""
    for tap in np.ndindex(*kernel):
        starts = [at * dilation for at, dilation in zip(tap, dilations)]
        places = [slice(start, start + count * step, step) for start, count, step in zip(starts, counts, strides)]
        yield (..., *tap), (..., *places)


def _padded(x: Array, kernel: Ints, counts: Ints, strides: Ints, pads: Ints, dilations: Ints, fill: float) -> Array:
    """`x` with its spatial axes padded as far as any window reaches."""
    widths = [(0, 0), (0, 0)]
    for size, taps, count, stride, begin, dilation in zip(x.shape[2:], kernel, counts, strides, pads, dilations):
        reach = (count - 1) * stride + (taps - 1) * dilation + 1
        widths.append((begin, max(reach - size - begin, 0)))
    return np.pad(x, widths, constant_values=fill)


def _grouped(x: Array, axis: int, groups: int) -> Array:
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])


def _with_bias(y: Array, bias: Array | None) -> Array:
    return y if bias is None else y + _wide(bias).reshape(-1, *[1] * (y.ndim - 2))


def convolution(
    x: Array,
    weight: Array,
    bias: Array | None,
    strides: Ints,
    pads: Ints,
    dilations: Ints,
    groups: int,
    dtype: DType | None,
    *,
    shape: Ints,
) -> Array | None:
    kernel = weight.shape[2:]
    counts = shape[2:]
    if not _is_affordable(kernel, math.prod(shape) * weight.shape[1]):
        return None
    data = _grouped(_padded(_wide(x, dtype), kernel, counts, strides, pads, dilations, 0), 1, groups)
    filters = _grouped(_wide(weight, dtype), 0, groups)
    y = np.zeros(shape, data.dtype)
    for tap, places in _taps(kernel, counts, strides, dilations):
        y += np.einsum("ngc...,gfc->ngf...", data[places], filters[tap]).reshape(shape)
    return _with_bias(y, bias)


def conv_transpose(
    x: Array, weight: Array, bias: Array | None, strides: Ints, pads: Ints, dilations: Ints, groups: int, *, shape: Ints
) -> Array | None:
    kernel = weight.shape[2:]
    counts = x.shape[2:]
    if not _is_affordable(kernel, x.size * weight.shape[1]) or 0 in counts:
        return None
    data = _grouped(_wide(x), 1, groups)
    filters = _grouped(_wide(weight), 0, groups)
    begins = pads[: len(kernel)]
    ends = pads[len(kernel) :]
    whole = np.zeros([*shape[:2], *(size + begin + end for size, begin, end in zip(shape[2:], begins, ends))])
    for tap, places in _taps(kernel, counts, strides, dilations):
        whole[places] += np.einsum("ngc...,gcf->ngf...", data, filters[tap]).reshape(*shape[:2], *counts)
    # A negative pad adds cells, and a positive one cuts them.
    grown = np.pad(whole, [(0, 0), (0, 0), *((max(-begin, 0), max(-end, 0)) for begin, end in zip(begins, ends))])
    kept: list[Any] = [slice(max(begin, 0), max(begin, 0) + size) for begin, size in zip(begins, shape[2:])]
    return _with_bias(grown[..., *kept], bias)


def _windows(
    x: Array, kernel: Ints, strides: Ints, pads: Ints, dilations: Ints, shape: Ints, fill: float
) -> list[Array]:
    """For each tap, the element that every window has there."""
    padded = _padded(x, kernel, shape[2:], strides, pads, dilations, fill)
    return [padded[places] for _, places in _taps(kernel, shape[2:], strides, dilations)]


def sum_pool(
    x: Array, kernel: Ints, strides: Ints, pads: Ints, dilations: Ints, ceil_mode: bool, *, shape: Ints
) -> Array | None:
    if not _is_affordable(kernel, math.prod(shape)):
        return None
    first, *others = _windows(_wide(x), kernel, strides, pads, dilations, shape, 0)
    return sum(others, first)


def max_pool_with_indices(
    x: Array,
    kernel: Ints,
    strides: Ints,
    pads: Ints,
    dilations: Ints,
    ceil_mode: bool,
    indices_over: str = "plane",
    column_major: bool = False,
    *,
    shape: Ints,
) -> tuple[Array, Array] | None:
    if not _is_affordable(kernel, math.prod(shape)):
        return None
    plane = math.prod(x.shape[2:])
    within = np.arange(plane, dtype=INT64).reshape(x.shape[2:], order="F" if column_major else "C")
    before = np.arange(math.prod(x.shape[:2])).reshape(*x.shape[:2], *[1] * len(kernel)) * plane
    positions = within + (before if indices_over == "tensor" else np.zeros_like(before))

    wide = _wide(x)
    least = extremes(x.dtype)[0]
    best = np.full(shape, least, wide.dtype)
    best_index = np.full(shape, -1, INT64)
    elements = _windows(wide, kernel, strides, pads, dilations, shape, least)
    for element, index in zip(elements, _windows(positions, kernel, strides, pads, dilations, shape, -1)):
        is_first_nan = (element != element) & (best == best)
        is_better = ((element > best) | (best_index < 0) | is_first_nan) & (index >= 0)
        best = np.where(is_better, element, best)
        best_index = np.where(is_better, index, best_index)
    return best, best_index


def max_pool(*arguments: Any, shape: Ints) -> Array | None:
    found = max_pool_with_indices(*arguments, shape=shape)
    return None if found is None else found[0]


def max_unpool(
    x: Array,
    indices: Array,
    kernel: Ints,
    strides: Ints,
    pads: Ints,
    output_size: Ints | None,
    indices_over: str,
    *,
    shape: Ints,
) -> Array | None:
    rows = math.prod(shape[:2]) if indices_over == "plane" else 1
    y = np.zeros(shape, x.dtype)
    if not x.size:
        return y
    if indices.min() < 0 or indices.max() >= y.size // rows:
        return None  # It is left to fail at run time.
    y.reshape(rows, -1)[np.arange(rows)[:, None], indices.reshape(rows, -1)] = x.reshape(rows, -1)
    return y
