"""Normalisation layers."""

from __future__ import annotations

import math

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import computed_in
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions.normalization import group_norm, moments
from unspool.passes.functions.precision import in_full_precision, widened
from unspool.passes.onnx_to_torch.ops.casts import dtype_from_code
from unspool.passes.onnx_to_torch.registry import Node, lowers


@lowers("BatchNormalization")
def batch_normalization(
    x: Tensor,
    scale: Tensor,
    shift: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float,
    momentum: float,
    training_mode: int = 0,
    spatial: int = 1,
    is_test: int = 1,
    node: Node,
) -> tuple[Tensor, ...]:
    # With spatial = 0 every position has its own statistics; a vector is a batch with one channel.
    channels = x.reshape(x.shape[0], scale.size) if x.rank < 2 or not spatial else x
    scale, shift, mean, variance = (v.reshape(v.size) for v in (scale, shift, mean, variance))
    if not training_mode and not node.wants(1):
        return (torch.batch_norm(channels, scale, shift, mean, variance, epsilon).reshape(*x.shape),)
    axes = [0, *range(2, channels.rank)]
    own = [statistic.reshape(channels.shape[1]) for statistic in moments(widened(channels), axes)]
    running = [_moving_average(old, new, momentum) for old, new in zip((mean, variance), own)]
    y = torch.batch_norm(channels, scale, shift, own[0], own[1], epsilon).reshape(*x.shape)
    return y, *running, *(statistic.to(x.dtype) for statistic in own)


def _moving_average(old: Tensor, new: Tensor, momentum: float) -> Tensor:
    wide = widened(old)
    return (wide * momentum + new.to(wide.dtype) * (1 - momentum)).to(old.dtype)


@lowers("LayerNormalization")
def layer_normalization(
    x: Tensor, scale: Tensor, shift: Tensor | None = None, *, axis: int, epsilon: float, stash_type: int, node: Node
) -> tuple[Tensor, ...]:
    y = torch.layer_norm(x, scale, shift, axis=x.axis(axis), eps=epsilon)
    if not node.wants(1) and not node.wants(2):
        return (y,)
    mean, variance = moments(widened(x), range(x.axis(axis), x.rank))
    stashed = dtype_from_code(stash_type)
    return y, mean.to(stashed), (1 / torch.sqrt(variance + epsilon)).to(stashed)


@lowers("RMSNormalization")
def rms_normalization(x: Tensor, scale: Tensor, *, axis: int, epsilon: float, stash_type: int) -> Tensor:
    # The two may differ in type, and the result has the scale's.
    dtype = x.dtype if x.dtype == scale.dtype else computed_in(x.dtype)
    return torch.rms_norm(x.to(dtype), scale.to(dtype), axis=x.axis(axis), eps=epsilon).to(scale.dtype)


def _per_channel(x: Tensor, vector: Tensor) -> Tensor:
    validate(x.rank >= 2, "expected a batch and a channel axis")
    return vector.reshape(x.shape[1]).along(1, x.rank)


@lowers("InstanceNormalization")
def instance_normalization(x: Tensor, scale: Tensor, shift: Tensor, *, epsilon: float) -> Tensor:
    validate(x.rank >= 3, "expected a batch, a channel and at least one spatial axis")
    return torch.layer_norm(x, _per_channel(x, scale), _per_channel(x, shift), axis=2, eps=epsilon)


@lowers("GroupNormalization")
def group_normalization(
    x: Tensor, scale: Tensor, shift: Tensor, *, num_groups: int, epsilon: float, stash_type: int, node: Node
) -> Tensor:
    # Opset 18 has a scale and a shift for each group, later ones for each channel.
    return group_norm(x, scale, shift, num_groups, epsilon, is_per_group=node.version < 21)


@lowers("MeanVarianceNormalization")
@in_full_precision
def mean_variance_normalization(x: Tensor, *, axes: Ints, epsilon: float = 1e-9) -> Tensor:
    mean, variance = moments(x, sorted({x.axis(axis) for axis in axes}) or range(x.rank))
    return (x - mean) / (torch.sqrt(variance) + epsilon)


@lowers("LpNormalization")
@in_full_precision
def lp_normalization(x: Tensor, *, axis: int, p: int) -> Tensor:
    validate(p in (1, 2), "p must be 1 or 2")
    axes = [x.axis(axis)]
    # Dividing by the largest magnitude first keeps the sum from overflowing or vanishing.
    peak = torch.amax(torch.abs(x), axes, keepdim=True)
    unit = x / ((peak > 0) & (peak < math.inf)).where(peak, 1)
    total = torch.sum(torch.abs(unit) if p == 1 else unit * unit, axes, keepdim=True)
    return unit / total.eq(0).where(1, total if p == 1 else torch.sqrt(total))


@lowers("LRN")
@in_full_precision
def local_response_normalization(x: Tensor, *, alpha: float, beta: float, bias: float, size: int) -> Tensor:
    validate(x.rank >= 2 and size > 0, "expected a batch and a channel axis, and a positive size")
    squares = (x * x).reshape(x.shape[0], 1, x.shape[1], dims.product(x.shape[2:]))
    sums = torch.sum_pool(squares, [size, 1], [1, 1], [(size - 1) // 2, 0, size // 2, 0], [1, 1]).reshape(*x.shape)
    base = bias + alpha / size * sums
    # The usual exponent, 3/4, needs two square roots and no power function.
    return x / (torch.sqrt(base * torch.sqrt(base)) if beta == 0.75 else torch.pow(base, x.like(beta)))
