"""Forms layer norm and RMS norm, each with the scale and the shift that follow it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from unspool.dialects import torch
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Tensor
from unspool.passes.matching.formulas import (
    ARITHMETIC,
    NearMiss,
    expanded,
    monomial,
    nearby,
    number,
    other_factors,
    source,
)
from unspool.passes.matching.norms import Term, match_norm
from unspool.passes.rewriting.driver import produced_by
from unspool.passes.torch_rewrites.composites.finding import RULES, in_place_of, is_kept, operands_of


def _per_feature(vector: Tensor, x: Tensor, axis: int) -> Tensor:
    """`vector` without the axes that are not normalised."""
    features = x.shape[axis:]
    leading, own = vector.shape[: -len(features)], vector.shape[-len(features) :]
    fits = vector.rank <= x.rank and all(size in (1, full) for size, full in zip(reversed(own), reversed(features)))
    require(fits and all(size == 1 for size in leading), "its scale or its shift varies along another axis")
    return vector.reshape(*own)


def _formed(root: Tensor, composite: str) -> Tensor:
    found = match_norm(root, is_centred=composite == "layer_norm")
    require(is_kept(composite) or found.mean_square.value.has_one_use(), "its variance is needed anyway")
    x = found.x

    def vector(terms: Sequence[Term]) -> Tensor:
        parts = [x.like(times) if factor is None else factor * times for times, factor in terms]
        return _per_feature(reduce(torch.add, parts), x, found.axis)

    scale = vector([found.scale])
    if not found.is_centred:
        return in_place_of(root, torch.rms_norm(x, scale, axis=found.axis, eps=found.eps))
    shift = vector(found.shifts) if found.shifts else None
    return in_place_of(root, torch.layer_norm(x, scale, shift, axis=found.axis, eps=found.eps))


@RULES["layer_norm"](*ARITHMETIC)
def find_layer_norm(root: Tensor) -> Tensor:
    return _formed(root, "layer_norm")


@RULES["rms_norm"](*ARITHMETIC)
def find_rms_norm(root: Tensor) -> Tensor:
    return _formed(root, "rms_norm")


@RULES["layer_norm"](torch.layer_norm)
@RULES["rms_norm"](torch.rms_norm)
def give_whole_vectors(root: Tensor) -> Tensor:
    """A kept norm has its scale, and a layer norm its shift too, in the shape of the normalised axes."""
    norm = operands_of(root)
    definition = torch.layer_norm if "shift" in norm else torch.rms_norm
    require(is_kept(definition.name), "it is not kept")
    x = norm["x"]
    features = x.shape[norm["axis"] :]
    given: dict[str, Tensor] = {
        role: x.like(0) if norm[role] is None else norm[role] for role in ("scale", "shift") if role in norm
    }
    require(any(vector.shape != features for vector in given.values()), "it has them")
    try:
        whole = {role: _per_feature(vector, x, norm["axis"]).expand(*features) for role, vector in given.items()}
    except Refusal as refusal:
        raise NearMiss(root, definition.name, str(refusal)) from None
    return torch.builder().apply(definition, {**norm, **whole})[0]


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
