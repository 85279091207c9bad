"""Bessel functions of order 0 and 1, and Airy's: power series near zero, and Hankel's expansions beyond.

Each changes over where the series' cancellation and the expansion's error meet, at 1e-8 or less.
"""

from __future__ import annotations

import math

import numpy as np

from unspool.dialects import torch
from unspool.dialects.torch import Tensor
from unspool.passes.aten_to_torch.special.series import polynomial

_TERMS = 45
_HANKEL_TERMS = 18
_WAVES_FROM = 12
_GROWTH_FROM = 20
_DECAY_FROM = 9
_AIRY_FROM = 5.6


def _hankel(order: float) -> list[float]:
    """The coefficients of the powers of 1/x."""
    coefficients = [1.0]
    for k in range(1, _HANKEL_TERMS):
        coefficients.append(coefficients[-1] * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k))
    return coefficients


def _series(order: int, x: Tensor, sign: int, *, with_digammas: bool = False) -> Tensor:
    """The sum of `(sign * x^2 / 4)^k / (k! (k + order)!)`, times `(x / 2)^order`."""

    def digamma(n: int) -> float:
        return sum(1 / k for k in range(1, n + 1)) - np.euler_gamma

    weights = [digamma(k) + digamma(k + order) if with_digammas else 1 for k in range(_TERMS)]
    coefficients = [weight / (math.factorial(k) * math.factorial(k + order)) for k, weight in enumerate(weights)]
    y = polynomial(x * x * (sign / 4), coefficients)
    return y * x / 2 if order else y


def _waves(order: float, x: Tensor, phase: float) -> Tensor:
    """`P cos(x - phase) - Q sin(x - phase)`."""
    coefficients = _hankel(order)
    step = -1 / (x * x)
    even = polynomial(step, coefficients[::2])
    odd = polynomial(step, coefficients[1::2]) / x
    return even * torch.cos(x - phase) - odd * torch.sin(x - phase)


def _oscillating(order: int, x: Tensor, quarter_turns: int) -> Tensor:
    return torch.sqrt(2 / math.pi / x) * _waves(order, x, (2 * (order + quarter_turns) + 1) * math.pi / 4)


def _with_parity(order: int, x: Tensor, y: Tensor) -> Tensor:
    return (x < 0).where(-y, y) if order else y


def first_kind(order: int, x: Tensor) -> Tensor:
    size = torch.abs(x)
    return (size < _WAVES_FROM).where(_series(order, x, -1), _with_parity(order, x, _oscillating(order, size, 0)))


def second_kind(order: int, x: Tensor) -> Tensor:
    near = 2 * torch.log(x / 2) * _series(order, x, -1) - _series(order, x, -1, with_digammas=True)
    near = (near - 2 / x if order else near) / math.pi
    return x.eq(0).where(-math.inf, (x < _WAVES_FROM).where(near, _oscillating(order, x, 1)))


def scaled_growing(order: int, x: Tensor) -> Tensor:
    """`exp(-|x|) I(x)`."""
    size = torch.abs(x)
    far = polynomial(-1 / size, _hankel(order)) / torch.sqrt(2 * math.pi * size)
    return (size < _GROWTH_FROM).where(_series(order, x, 1) * torch.exp(-size), _with_parity(order, x, far))


def growing(order: int, x: Tensor) -> Tensor:
    return scaled_growing(order, x) * torch.exp(torch.abs(x))


def scaled_decaying(order: int, x: Tensor) -> Tensor:
    """`exp(x) K(x)`."""
    near = _series(order, x, 1, with_digammas=True) / 2 - torch.log(x / 2) * _series(order, x, 1)
    near = (1 / x - near if order else near) * torch.exp(x)
    far = polynomial(1 / x, _hankel(order)) * torch.sqrt(math.pi / 2 / x)
    return x.eq(0).where(math.inf, (x < _DECAY_FROM).where(near, far))


def decaying(order: int, x: Tensor) -> Tensor:
    return scaled_decaying(order, x) * torch.exp(-x)


def airy(x: Tensor) -> Tensor:
    def solution(lowest: int) -> Tensor:
        """The series that solves `y'' = x y` and starts with this power, without that factor."""
        coefficients = [1.0]
        for power in range(lowest + 3, 3 * _TERMS, 3):
            coefficients.append(coefficients[-1] / (power * (power - 1)))
        return polynomial(x * x * x, coefficients)

    near = solution(0) / (3 ** (2 / 3) * math.gamma(2 / 3)) - x * solution(1) / (3 ** (1 / 3) * math.gamma(1 / 3))
    root = torch.sqrt(torch.abs(x))
    z = 2 / 3 * root * root * root
    far = (x > 0).where(torch.exp(-z) * polynomial(1 / z, _hankel(1 / 3)) / 2, _waves(1 / 3, z, math.pi / 4))
    return (torch.abs(x) < _AIRY_FROM).where(near, far / torch.sqrt(math.pi * root))
