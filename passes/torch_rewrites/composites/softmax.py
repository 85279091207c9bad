"""Finds a softmax that is spelled out, by itself or for the attention around it."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core.errors import Refusal
from unspool.dialects.torch import Tensor
from unspool.passes.drivers.rewriting import produced_by
from unspool.passes.torch_rewrites.composites.matching import RULES, expanded, monomial, nearby, source


def _axis_reduced(y: Tensor, x: Tensor, kind: torch.Definition[..., Tensor]) -> int | None:
    """The one axis of `x` that `kind` reduces to make `y`, where `y` has size 1."""
    found = produced_by(source(y, torch.reshape), kind)
    if not found or found["x"].value is not x.value or len(found["axes"]) != 1:
        return None
    (axis,) = found["axes"]
    return axis if y.shape == (*x.shape[:axis], 1, *x.shape[axis + 1 :]) else None


def _before_shift(x: Tensor, axis: int) -> Tensor:
    """Softmax subtracts the maximum itself."""
    if found := produced_by(x, torch.sub):
        scores, shift = found.values()
        if _axis_reduced(shift, scores, torch.amax) == axis:
            return scores
    return x


@RULES["softmax"](torch.div, torch.mul)
@RULES["attention"](torch.div, torch.mul)
def find_softmax(root: Tensor) -> Tensor:
    values = nearby(root)
    for powers, exp in ((y, found) for y in values if (found := produced_by(y, torch.exp))):
        for total in values:
            axis = _axis_reduced(total, powers, torch.sum)
            is_quotient = axis is not None and expanded(root, powers, total) == {monomial(powers, (total, -1)): 1.0}
            if axis is not None and is_quotient and root.shape == powers.shape:
                return torch.softmax(_before_shift(exp["x"], axis), axis)
    raise Refusal("it is not a power over the sum of such powers")
