"""Finds a softmax that is spelled out."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Tensor
from unspool.passes.matching.formulas import expanded, monomial, nearby, number, source
from unspool.passes.rewriting.driver import produced_by, require_single_use
from unspool.passes.torch_rewrites.composites.finding import RULES, is_kept, operands_of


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
def find_softmax(root: Tensor) -> Tensor:
    values = nearby(root)
    for powers, exp in ((y, found) for y in values if (found := produced_by(y, torch.exp))):
        for total in values:
            axis = _axis_reduced(total, powers, torch.sum)
            is_quotient = axis is not None and expanded(root, powers, total) == {monomial(powers, (total, -1)): 1.0}
            if axis is not None and is_quotient and root.shape == powers.shape:
                scores = _before_shift(exp["x"], axis)
                is_exact = scores is not exp["x"] and total.value.has_one_use()
                require(is_exact or is_kept("softmax") or is_kept("attention"), "its powers may overflow")
                return torch.softmax(scores, axis)
    raise Refusal("it is not a power over the sum of such powers")


@RULES["softmax"](torch.where)
def find_safe_softmax(root: Tensor) -> Tensor:
    """Zero where a softmax is NaN: a row is NaN as a whole or not at all."""
    condition, weights, zero = operands_of(root).values()
    is_number = condition
    if negated := produced_by(condition, torch.bitwise_not):
        is_number = negated["x"]
        weights, zero = zero, weights
    compared = produced_by(is_number, torch.eq)
    softmax = produced_by(weights, torch.softmax)
    if compared is None or softmax is None:
        raise Refusal("it does not test a softmax")
    require(compared["a"].value is compared["b"].value is weights.value, "the condition is not about this softmax")
    require(zero.size == 1 and number(zero) == 0 and zero.rank <= weights.rank, "NaN is not replaced by zero")
    require(len({use.operation for use in weights.value.uses}) == 2, "the softmax has other uses")
    require_single_use(is_number)
    require_single_use(condition)
    return torch.softmax(softmax["x"], softmax["axis"], safe=True)
