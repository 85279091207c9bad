"""Normalisation layers. Those that learn their statistics go through PyTorch's decompositions."""

from __future__ import annotations

import ml_dtypes

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.aten_to_torch.registry import lowers
from unspool.passes.functions.normalization import group_norm, moments
from unspool.passes.functions.precision import widened


def _or_filled(given: Tensor | None, number: float, shape: Sizes, x: Tensor) -> Tensor:
    return torch.full(shape, x.like(number)) if given is None else given.to(x.dtype)


def _statistics(rows: Tensor, axis: int, eps: float) -> list[Tensor]:
    mean, variance = moments(rows, range(axis, rows.rank))
    return [mean, 1 / torch.sqrt(variance + eps)]


@lowers("aten._native_batch_norm_legit_no_training", "aten._batch_norm_no_update")
def batch_norm(
    x: Tensor, scale: Tensor | None, shift: Tensor | None, mean: Tensor, variance: Tensor, _momentum: float, eps: float
) -> list[Tensor]:
    wide = widened(x)
    affine = _or_filled(scale, 1, mean.shape, wide), _or_filled(shift, 0, mean.shape, wide)
    nothing = torch.full([0], wide.like(0))
    return [torch.batch_norm(wide, *affine, mean.to(wide.dtype), variance.to(wide.dtype), eps), *[nothing] * 3]


@lowers("aten.native_layer_norm")
def layer_norm(x: Tensor, shape: Sizes, scale: Tensor | None, shift: Tensor | None, eps: float) -> list[Tensor]:
    wide = widened(x)
    axis = x.rank - len(shape)
    y = torch.layer_norm(wide, _or_filled(scale, 1, shape, wide), _or_filled(shift, 0, shape, wide), axis=axis, eps=eps)
    mean, inverse = _statistics(wide, axis, eps)
    return [y, wide.like(0).expand(*mean.shape) if dims.product(shape) == 0 else mean, inverse]


@lowers("aten.rms_norm", "aten._fused_rms_norm")
def rms_norm(x: Tensor, shape: Sizes, scale: Tensor | None, eps: float | None) -> list[Tensor]:
    wide = widened(x)
    least = float(ml_dtypes.finfo(wide.dtype).eps) if eps is None else eps
    return [torch.rms_norm(wide, _or_filled(scale, 1, shape, wide), axis=x.rank - len(shape), eps=least)]


@lowers("aten.native_group_norm")
def native_group_norm(
    x: Tensor, scale: Tensor | None, shift: Tensor | None, *_: object, group: int, eps: float
) -> list[Tensor]:
    wide = widened(x)
    batch, channels, *plane = x.shape
    y = group_norm(wide, _or_filled(scale, 1, [channels], wide), _or_filled(shift, 0, [channels], wide), group, eps)
    rows = wide.reshape(batch, group, channels // group * dims.product(plane))
    return [y, *(statistic.squeeze(2) for statistic in _statistics(rows, 2, eps))]
