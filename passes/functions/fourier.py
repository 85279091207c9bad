"""The discrete Fourier transform of the rows of a matrix, in O(n log n) for every length."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT64, Array, DType
from unspool.dialects.torch import Step, Tensor

_LONGEST_DIRECT = 64
"""Up to this length, one product with the transform's matrix costs less than the passes of a further split."""
_LONGEST_DIRECT_PRIME = 512
"""Bluestein's algorithm takes two transforms of up to four times the length, so the matrix wins for longer."""


class Complex(NamedTuple):
    real: Tensor
    imag: Tensor

    def map(self, function: Callable[[Tensor], Tensor]) -> Complex:
        return Complex(function(self.real), function(self.imag))

    def times(self, other: Complex, product: Callable[[Tensor, Tensor], Tensor] = torch.mul) -> Complex:
        a, b = self
        c, d = other
        return Complex(product(a, c) - product(b, d), product(a, d) + product(b, c))

    def conjugate(self) -> Complex:
        return Complex(self.real, -self.imag)


def _roots(steps: Array, order: int, dtype: DType) -> Complex:
    """exp(-2 pi i steps / order), as constants. At a quarter turn the zero is exact."""
    steps = steps % order
    turned = np.exp(-2j * np.pi * steps / order)
    turned = np.where(4 * steps % order == 0, np.round(turned), turned)
    return Complex(torch.constant(turned.real, dtype), torch.constant(turned.imag, dtype))


def _run_time_roots(steps: Tensor, order: Dim, dtype: DType) -> Complex:
    angles = torch.fmod(steps, steps.like(dims.maximum(order, 1))).to(FLOAT64) * (-2 * math.pi) / order
    return Complex(torch.cos(angles).to(dtype), torch.sin(angles).to(dtype))


def transform(x: Complex) -> Complex:
    """The forward transform along the last axis of a matrix."""
    rows, length = x.real.shape
    dtype = x.real.dtype
    if not isinstance(length, int):
        return _bluestein(x)
    factor = max(f for f in range(1, math.isqrt(length) + 1) if length % f == 0)
    if length <= _LONGEST_DIRECT or (factor == 1 and length <= _LONGEST_DIRECT_PRIME):
        return x.times(_roots(np.outer(np.arange(length), np.arange(length)), length, dtype), torch.matmul)
    if factor == 1:
        return _bluestein(x)
    # Cooley and Tukey: transform the columns of a factor x other matrix, turn them, and transform its rows.
    other = length // factor
    columns = transform(x.map(lambda t: t.reshape(rows, factor, other).T.reshape(rows * other, factor)))
    twiddles = _roots(np.outer(np.arange(other), np.arange(factor)), length, dtype)
    turned = columns.map(lambda t: t.reshape(rows, other, factor)).times(twiddles)
    result = transform(turned.map(lambda t: t.T.reshape(rows * factor, other)))
    return result.map(lambda t: t.reshape(rows, factor, other).T.reshape(rows, length))


def _bluestein(x: Complex) -> Complex:
    """A transform of any length as a circular convolution with a chirp, whose length is a power of two."""
    length = x.real.shape[1]
    dtype = x.real.dtype
    powers = torch.constant(2 ** np.arange(48))
    too_short = powers < 2 * length - 1
    stages = torch.sum(too_short.to("int64"), [0]).item()
    padded = dims.maximum(torch.amax(too_short.where(2 * powers, 1), [0]).item(), 1)

    def fast(y: Complex) -> Complex:
        return transform(y) if isinstance(padded, int) else _radix_two(y, stages)

    at = torch.arange([1, padded], 1)
    distance = torch.minimum(at, padded - at)
    response = _run_time_roots(distance * distance, 2 * length, dtype).conjugate()
    steps = torch.arange([length])
    chirp = _run_time_roots(steps * steps, 2 * length, dtype)
    signal = x.times(chirp).map(lambda t: torch.constant_pad(t, t.like(0), [0, 0, 0, padded - length]))
    signal = signal.map(lambda t: t.reshape(t.shape[0], padded))
    convolved = fast(fast(signal).times(fast(response)).conjugate()).conjugate()
    return convolved.map(lambda t: t.narrow(1, 0, length) / padded).times(chirp)


def _radix_two(x: Complex, stages: Dim) -> Complex:
    """Stockham's transform: each stage doubles the length of the finished transforms, and halves their number."""
    rows, length = x.real.shape
    dtype = x.real.dtype

    def stage(_: Dim, both: Tensor) -> Step:
        done = both.shape[2]
        half = both.shape[3] // 2
        even, odd = (Complex(*(both.select(0, part).narrow(2, at, half) for part in (0, 1))) for at in (0, half))
        odd = odd.times(_run_time_roots(torch.arange([done, 1]), 2 * done, dtype))
        return Step([torch.stack([torch.cat([a + b, a - b], 1) for a, b in zip(even, odd)], 0)])

    (both,) = torch.loop(stages, [torch.stack(x, 0).unsqueeze(2)], stage)
    return Complex(*(both.select(0, part).reshape(rows, length) for part in (0, 1)))
