"""Finds layer norm and RMS norm, multiplied out in any way."""

from __future__ import annotations

from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.errors import Mismatch, Refusal, require
from unspool.dialects.torch import Tensor
from unspool.passes.matching.formulas import (
    Monomial,
    NearMiss,
    expanded,
    monomial,
    nearby,
    number,
    other_factors,
    source,
)
from unspool.passes.rewriting.driver import produced_by


class _Mean(NamedTuple):
    x: Tensor
    axis: int
    """The first of the axes, which are the last ones."""


def _mean(y: Tensor) -> _Mean | None:
    """What `y` is the mean of. It may be spelled as a sum over a count, and its axes may be put back by a reshape."""
    count = None
    if (divided := produced_by(y, torch.div)) and (count := number(divided["b"])):
        found = produced_by(source(divided["a"], torch.reshape), torch.sum)
    else:
        found = produced_by(source(y, torch.reshape), torch.mean)
    if found is None:
        return None
    x, axis = found["x"], min(found["axes"])
    require(axis + len(found["axes"]) == x.rank, "its mean is not over the last axes")
    require(y.shape == torch.reduced_shape(x, found["axes"], keepdim=True), "its mean does not keep the axes")
    require(count is None or count == dims.product(x.shape[axis:]), "its sum is not divided by the number of terms")
    return _Mean(x, axis)


def _squared(y: Tensor) -> Tensor | None:
    if (power := produced_by(y, torch.pow)) and number(power["b"]) == 2:
        return power["a"]
    product = produced_by(y, torch.mul)
    return product["a"] if product and product["a"].value is product["b"].value else None


class _Statistics(NamedTuple):
    x: Tensor
    axis: int
    eps: float
    is_centred: bool
    mean_square: Tensor


def _is_mean_of(y: Tensor, x: Tensor, axis: int) -> bool:
    found = _mean(y)
    return found is not None and found.x.value is x.value and found.axis == axis


def _statistics(y: Tensor) -> _Statistics:
    """Of the value under the square root."""
    eps = 0.0
    if added := produced_by(y, torch.add):
        y, constant = sorted(added.values(), key=lambda term: term.array is not None)
        require(number(constant) is not None, "what is added under the root is not one constant")
        eps = number(constant) or 0.0
    if (clamped := produced_by(y, torch.maximum)) and number(clamped["b"]) == 0:
        y = clamped["a"]  # A variance that is a difference may round to below zero.
    difference = produced_by(y, torch.sub)
    mean_square = difference["a"] if difference else y
    squares = _mean(mean_square)
    if squares is None or (x := _squared(squares.x)) is None:
        raise Refusal("what is under the root is not a mean of squares")
    if difference:
        centre = _squared(difference["b"])
        require(centre is not None and _is_mean_of(centre, x, squares.axis), "its variance is of another mean")
    if (centred := produced_by(x, torch.sub)) and _mean(centred["b"]):
        require(_is_mean_of(centred["b"], centred["a"], squares.axis), "its mean and its variance differ in axes")
        return _Statistics(centred["a"], squares.axis, eps, is_centred=True, mean_square=mean_square)
    return _Statistics(x, squares.axis, eps, is_centred=difference is not None, mean_square=mean_square)


def _inverse_root(y: Tensor) -> tuple[Tensor, int] | None:
    """`v`, and the power of `y` that is `1 / sqrt(v)`."""
    if root := produced_by(y, torch.sqrt):
        return root["x"], -1
    power = produced_by(y, torch.pow)
    exponent = power and number(power["b"])
    return (power["a"], round(-2 * exponent)) if power and exponent in (0.5, -0.5) else None


def _has_a_mean(y: Tensor) -> bool:
    values = [y, *nearby(y)]
    return any(produced_by(source(x, torch.reshape), kind) for x in values for kind in (torch.mean, torch.sum))


class Term(NamedTuple):
    coefficient: float
    factor: Tensor | None = None


class Norm(NamedTuple):
    """`(x - mean) / sqrt(variance + eps) * scale + sum(shifts)`. An RMS norm has no mean, and no shifts."""

    x: Tensor
    axis: int
    eps: float
    is_centred: bool
    mean_square: Tensor
    scale: Term
    shifts: list[Term]


def _norm(root: Tensor, found: _Statistics, inverse_root: Monomial, deviation: Tensor) -> Norm:
    x = found.x
    means = [y for y in nearby(root) if found.is_centred and _is_mean_of(y, x, found.axis)][:1]
    formula = expanded(root, x, deviation, *means)
    scaled = [term for term in formula if other_factors(term, monomial(x) | inverse_root) is not None]
    require(len(scaled) == 1, "its input is not divided by the root alone")
    (term,) = scaled
    coefficient = formula.pop(term)
    scales = other_factors(term, monomial(x) | inverse_root) or []
    require(len(scales) < 2, "it has several scales")
    if found.is_centred:
        subtracted = formula.pop(term - monomial(x) | monomial(*means), None)
        require(means and subtracted == -coefficient, "its mean is not subtracted")
    require(found.is_centred or not formula, "something is added to it")

    shifts = []
    for added, times in formula.items():
        factors = other_factors(added, frozenset())
        if factors is None or len(factors) > 1:
            raise Refusal("something else is added to it")
        shifts.append(Term(times, *factors))
    return Norm(*found, Term(coefficient, *scales), shifts)


def match_norm(root: Tensor, *, is_centred: bool) -> Norm:
    for deviation in nearby(root):
        if (inverse := _inverse_root(deviation)) is None:
            continue
        under_root, power = inverse
        clamped = (pair["a"] for y in nearby(under_root) if (pair := produced_by(y, torch.maximum)))
        if not any(map(_has_a_mean, (under_root, *clamped))):
            continue
        try:
            found = _statistics(under_root)
            if found.is_centred == is_centred:
                return _norm(root, found, monomial((deviation, power)), deviation)
        except Refusal as refusal:
            raise NearMiss(deviation, "norm", str(refusal)) from None
    raise Mismatch("it does not divide by the root of a mean")
