"""Normalisation layers."""

from __future__ import annotations

from typing import Any

from unspool.dialects import torch
from unspool.dialects.torch import Tensor
from unspool.passes.onnx_to_torch.registry import Node, expand_function, lowers
from unspool.passes.scalars import computed_in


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
    wide, axes = channels.to(computed_in(x.dtype)), [0, *range(2, channels.rank)]
    own_mean = torch.mean(wide, axes)
    centred = wide - own_mean.along(1, wide.rank)
    own = own_mean, torch.mean(centred * centred, axes)
    running = [old * momentum + new.to(old.dtype) * (1 - momentum) for old, new in zip((mean, variance), own)]
    y = torch.batch_norm(channels, scale, shift, *own, epsilon).reshape(*x.shape)
    return y, *running, *(statistic.to(x.dtype) for statistic in own)


@lowers("LayerNormalization")
def layer_normalization(
    x: Tensor, scale: Tensor, shift: Tensor | None = None, *, axis: int, epsilon: float, stash_type: int, node: Node
) -> Any:
    if node.wants(1) or node.wants(2):
        return expand_function(node, [x, scale, shift][: len(node.op.operands)])
    return torch.layer_norm(x, scale, shift, axis=x.axis(axis), eps=epsilon)
