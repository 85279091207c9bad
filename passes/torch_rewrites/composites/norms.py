"""Finds layer norm and RMS norm, each with the scale and the shift that follow it."""

from __future__ import annotations

from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Tensor
from unspool.passes.drivers.rewriting import produced_by
from unspool.passes.torch_rewrites.composites.matching import (
    ARITHMETIC,
    RULES,
    Monomial,
    NearMiss,
    expanded,
    in_place_of,
    monomial,
    nearby,
    number,
    other_factors,
    source,
)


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
    squares = _mean(difference["a"] if difference else y)
    if squares is None or (x := _squared(squares.x)) is None:
        raise Refusal("what is under the root is not a mean of squares")
    if difference:
        centre = _squared(difference["b"])
        require(centre is not None and _is_mean_of(centre, x, squares.axis), "its variance is of another mean")
    if (centred := produced_by(x, torch.sub)) and _mean(centred["b"]):
        require(_is_mean_of(centred["b"], centred["a"], squares.axis), "its mean and its variance differ in axes")
        return _Statistics(centred["a"], squares.axis, eps, is_centred=True)
    return _Statistics(x, squares.axis, eps, is_centred=difference is not None)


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


def _per_feature(vector: Tensor, x: Tensor, axis: int) -> Tensor:
    """`vector` with exactly the sizes of the normalised axes."""
    features = x.shape[axis:]
    leading, own = vector.shape[: -len(features)], vector.shape[-len(features) :]
    fits = vector.rank <= x.rank and all(size in (1, full) for size, full in zip(reversed(own), reversed(features)))
    require(fits and all(size == 1 for size in leading), "its scale or its shift varies along another axis")
    return vector.reshape(*own).expand(*features)


def _norm(root: Tensor, found: _Statistics, inverse_root: Monomial, deviation: Tensor) -> Tensor:
    """The norm that `root` is, if it is `(x - mean) * inverse_root * scale + shift`, multiplied out in any way."""
    x = found.x
    means = [y for y in nearby(root) if found.is_centred and _is_mean_of(y, x, found.axis)][:1]
    formula = expanded(root, x, deviation, *means)
    scaled = [term for term in formula if other_factors(term, monomial(x) | inverse_root) is not None]
    require(len(scaled) == 1, "its input is not divided by the root alone")
    (term,) = scaled
    coefficient = formula.pop(term)
    scales = other_factors(term, monomial(x) | inverse_root) or []
    if found.is_centred:
        subtracted = formula.pop(term - monomial(x) | monomial(*means), None)
        require(means and subtracted == -coefficient, "its mean is not subtracted")
    require(len(scales) < 2, "it has several scales")
    scale = _per_feature(scales[0] * coefficient if scales else x.like(coefficient), x, found.axis)
    if not found.is_centred:
        require(not formula, "something is added to it")
        return torch.rms_norm(x, scale, axis=found.axis, eps=found.eps)

    shift = x.like(formula.pop(frozenset(), 0.0))
    for term, coefficient in formula.items():
        factors = other_factors(term, frozenset()) or []
        require(len(factors) == 1, "something else is added to it")
        shift = factors[0] * coefficient if number(shift) == 0 else shift + factors[0] * coefficient
    return torch.layer_norm(x, scale, _per_feature(shift, x, found.axis), axis=found.axis, eps=found.eps)


def _find(root: Tensor, composite: str) -> Tensor:
    for deviation in nearby(root):
        if (inverse := _inverse_root(deviation)) is None:
            continue
        under_root, power = inverse
        clamped = (pair["a"] for y in nearby(under_root) if (pair := produced_by(y, torch.maximum)))
        if not any(map(_has_a_mean, (under_root, *clamped))):
            continue
        try:
            found = _statistics(under_root)
            if found.is_centred == (composite == "layer_norm"):
                return in_place_of(root, _norm(root, found, monomial((deviation, power)), deviation))
        except Refusal as refusal:
            raise NearMiss(deviation, "norm", str(refusal)) from None
    raise Refusal("it does not divide by the root of a mean")


@RULES["layer_norm"](*ARITHMETIC)
def find_layer_norm(root: Tensor) -> Tensor:
    return _find(root, "layer_norm")


@RULES["rms_norm"](*ARITHMETIC)
def find_rms_norm(root: Tensor) -> Tensor:
    return _find(root, "rms_norm")


@RULES["layer_norm"](torch.layer_norm)
def give_scale_and_shift(root: Tensor) -> Tensor:
    """A kept layer norm always has both, in the shape of the normalised axes."""
    norm = produced_by(root, torch.layer_norm)
    assert norm is not None
    x, axis = norm["x"], norm["axis"]
    given = [norm["scale"], x.like(0) if norm["shift"] is None else norm["shift"]]
    require(any(vector.shape != x.shape[axis:] for vector in given), "it has both")
    try:
        scale, shift = (_per_feature(vector, x, axis) for vector in given)
    except Refusal as refusal:
        raise NearMiss(root, "layer_norm", str(refusal)) from None
    return torch.layer_norm(x, scale, shift, axis=axis, eps=norm["eps"])


def _everywhere(vector: Tensor | None, value: float) -> bool:
    return vector is None or number(source(vector, torch.expand)) == value


def _is_only_for(y: Tensor, root: Tensor) -> bool:
    """Two norms of one input are merged up to their scales, and each then gets its own again."""
    users = [use.operation for use in y.value.uses]
    are_scalings = all(isinstance(user, (torch.mul.op, torch.axpy.op)) for user in users)
    return root.value.owner in users and (len(users) == 1 or are_scalings)


@RULES["layer_norm"](torch.mul, torch.add, torch.axpy)
@RULES["rms_norm"](torch.mul)
def take_scale_and_shift(root: Tensor) -> Tensor:
    """What follows a norm that has no scale or no shift, with a number for each feature, is its own."""
    for y in nearby(root)[:3]:
        norm = produced_by(y, torch.layer_norm) or produced_by(y, torch.rms_norm)
        if norm is None or not _is_only_for(y, root):
            continue
        x, axis = norm["x"], norm["axis"]
        formula = expanded(root, y)
        require(_everywhere(norm.get("shift"), 0) and len(formula) <= 2, "it has a shift already")
        for term, coefficient in formula.items():
            role = "scale" if monomial(y) <= term else "shift"
            factors = other_factors(term, monomial(y) if role == "scale" else frozenset())
            if factors is None or len(factors) > 1 or role not in norm:
                raise Refusal("it is no scale and no shift")
            vector = factors[0] * coefficient if factors else x.like(coefficient)
            if role == "shift" or number(vector) != 1:
                require(role == "shift" or _everywhere(norm["scale"], 1), "it has a scale already")
                norm[role] = _per_feature(vector, x, axis)
        return in_place_of(root, torch.layer_norm(**norm) if "shift" in norm else torch.rms_norm(**norm))
    raise Refusal("it does not follow a norm")
