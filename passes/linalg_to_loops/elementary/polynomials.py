"""Horner's scheme."""

from __future__ import annotations

from collections.abc import Sequence

from unspool.passes.builders.scalars import Scalar


def polynomial(x: Scalar, coefficients: Sequence[float]) -> Scalar:
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result.fma(x, coefficient)
    return result


def odd_series(x: Scalar, square: Scalar, coefficients: Sequence[float]) -> Scalar:
    """x + x^3 P(x^2). Its largest term is added last, so the others' rounding hardly counts."""
    return (x * square).fma(polynomial(square, coefficients), x)
