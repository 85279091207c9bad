"""Means, softmax and the normalisations."""

from __future__ import annotations

import math
from collections.abc import Callable

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT16
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions.precision import centre_of, widened


def moments(x: Tensor, axes: Ints) -> tuple[Tensor, Tensor]:
    """The mean and the variance, in two passes: one pass loses the variance beside a large mean."""
    mean = centre_of(x, axes)
    centred = x - mean
    return mean, torch.mean(centred * centred, axes, keepdim=True)


def group_norm(
    x: Tensor, scale: Tensor, shift: Tensor, num_groups: int, epsilon: float, is_per_group: bool = False
) -> Tensor:
    validate(x.rank >= 2 and num_groups > 0, "expected a batch and a channel axis, and at least one group")
    torch.check(dims.equal(x.shape[1] % num_groups, 0), f"the channels do not split into {num_groups} groups")
    members = x.shape[1] // num_groups
    grouped = x.reshape(x.shape[0], num_groups, members, dims.product(x.shape[2:]))
    scale, shift = (v.reshape(num_groups, 1 if is_per_group else members, 1) for v in (scale, shift))
    return torch.layer_norm(grouped, scale, shift, axis=2, eps=epsilon).reshape(*x.shape)


def softmax(x: Tensor, axis: int, safe: bool, *, exp: Callable[[Tensor], Tensor] = torch.exp) -> Tensor:
    if x.dtype == FLOAT16:
        return _softmax_in_halves(x, axis, safe)
    wide = widened(x)
    powers = torch.fused_pointwise(lambda x, peak: exp(x - peak), wide, torch.amax(wide, [axis], keepdim=True))
    share = 1 / torch.sum(powers, [axis], keepdim=True)
    if not safe:
        return (powers * share).to(x.dtype)
    return torch.fused_pointwise(lambda power, share: share.eq(share).where(power * share, 0), powers, share).to(
        x.dtype
    )


def layer_norm(x: Tensor, scale: Tensor, shift: Tensor | None, axis: int, eps: float) -> Tensor:
    wide = widened(x)
    axes = list(range(axis, x.rank))
    centred = wide - centre_of(wide, axes)
    return _normalised(centred, axes, eps, scale, shift).to(x.dtype)


def batch_norm(x: Tensor, scale: Tensor, shift: Tensor, mean: Tensor, variance: Tensor, eps: float) -> Tensor:
    wide = widened(x)
    scale, shift, mean, variance = (v.to(wide.dtype).along(1, x.rank) for v in (scale, shift, mean, variance))
    return ((wide - mean) * (scale / torch.sqrt(variance + eps)) + shift).to(x.dtype)


def log_softmax(x: Tensor, axis: int) -> Tensor:
    """The peaks' terms of 1 are counted apart, so that much smaller ones are not lost."""
    wide = widened(x)
    peak = torch.amax(wide, [axis], keepdim=True)

    def total_of(term: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        # Each sum subtracts for itself, since a difference that several read would be stored.
        return torch.sum(torch.fused_pointwise(term, wide, peak), [axis], keepdim=True)

    ones = total_of(lambda x, peak: x.eq(peak).to(x.dtype))
    rest = total_of(lambda x, peak: (x - peak).eq(0).where(0, torch.exp(x - peak)))
    total = ones + rest
    lost = rest - (total - ones)  # What that sum rounded away. The C library's log1p is several times slower.
    return ((wide - peak) - (torch.log(total) + lost / total)).to(x.dtype)


def rms_norm(x: Tensor, scale: Tensor, axis: int, eps: float) -> Tensor:
    return _normalised(widened(x), range(axis, x.rank), eps, scale, None).to(x.dtype)


def _normalised(x: Tensor, axes: Ints, eps: float, scale: Tensor, shift: Tensor | None) -> Tensor:
    """`x` over the root of its mean square, scaled and shifted."""
    power = torch.mean(x * x, axes, keepdim=True)
    inverse = torch.fused_pointwise(lambda power: 1 / torch.sqrt(power + eps), power)
    if shift is None:
        return torch.fused_pointwise(lambda x, inverse, scale: x * inverse * scale, x, inverse, widened(scale))
    operands = x, inverse, widened(scale), widened(shift)
    return torch.fused_pointwise(lambda x, inverse, scale, shift: x * inverse * scale + shift, *operands)


def mean(x: Tensor, axes: Ints, keepdim: bool) -> Tensor:
    return (torch.sum(widened(x), axes, keepdim) / dims.product(x.shape[axis] for axis in axes)).to(x.dtype)


def log_of_total_exp(x: Tensor, axes: Ints, keep: bool) -> Tensor:
    """`log(sum(exp(x)))`. Terms that are exactly 1 are counted apart, so that much smaller ones are not lost."""
    is_one = x.eq(0)
    ones = torch.sum(is_one.to(x.dtype), axes, keep)
    rest = torch.sum(is_one.where(0, torch.exp(x)), axes, keep)
    return ones.eq(0).where(torch.log(rest), torch.log1p(rest + (ones - 1)))


def log_sum_exp(x: Tensor, axes: Ints, keep: bool) -> Tensor:
    peak = torch.amax(x, axes, keepdim=True)
    shift = (peak - peak).eq(0).where(peak, 0)
    y = log_of_total_exp(x - shift, axes, True) + shift
    return y if keep else y.squeeze(*axes)


def _softmax_in_halves(x: Tensor, axis: int, safe: bool) -> Tensor:
    """Every step is rounded to float16. A front end that wants more widens the input first."""
    powers = widened(torch.exp(x - torch.amax(x, [axis], keepdim=True)))
    total = torch.sum(powers, [axis], keepdim=True)
    # A long row's sum may not fit in float16.
    rounded = widened(total.to(FLOAT16))
    y = (powers / (rounded < math.inf).where(rounded, total)).to(FLOAT16)
    return total.eq(total).where(y, 0) if safe else y
