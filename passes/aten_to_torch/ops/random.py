"""Random operators. They have PyTorch's distributions, and not its numbers."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import provenance
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32, FLOAT64, INT64, DType
from unspool.dialects.torch import Operand, Sizes, Tensor
from unspool.passes.aten_to_torch.operands import cast
from unspool.passes.aten_to_torch.registry import Result, lowers
from unspool.passes.functions import random as shared
from unspool.passes.functions.precision import widened


def _names() -> object:
    return provenance.origins(torch.builder().location)


def _uniform(shape: Sizes, dtype: DType = FLOAT32) -> Tensor:
    return shared.uniform(shape, dtype, None, _names())


@lowers("prims.uniform")
def uniform(
    shape: Sizes, *, low: float = 0.0, high: float = 1.0, stride: Sizes | None = None, result: Result
) -> Tensor:
    return shared.uniform_between(shape, result.dtype, low, high, None, _names())


@lowers("prims.normal")
def normal(shape: Sizes, *, mean: float = 0.0, std: float = 1.0, result: Result) -> Tensor:
    return shared.normal(shape, result.dtype, mean, std, None, _names())


lowers("aten.rand")(uniform)
lowers("aten.randn")(normal)
lowers("aten.rand_like")(lambda x, *, result: uniform(x.shape, result=result))
lowers("aten.randn_like")(lambda x, *, result: normal(x.shape, result=result))
lowers("aten.normal_functional")(lambda x, mean, std, *, result: normal(x.shape, mean=mean, std=std, result=result))


@lowers("aten.randint.low")
def random_integers(low: Dim, high: Dim, shape: Sizes) -> Tensor:
    return (_uniform(shape, FLOAT64) * (high - low)).to(INT64).clamp(high=high - low - 1) + low


lowers("aten.randint.default")(lambda high, shape: random_integers(0, high, shape))
lowers("aten.randint_like.default")(lambda x, high: random_integers(0, high, x.shape))
lowers("aten.randint_like.low_dtype")(lambda x, low, high: random_integers(low, high, x.shape))


@lowers("aten.randperm")
def random_permutation(count: Dim) -> Tensor:
    return torch.topk(_uniform([count], FLOAT64), [count], 0)[1]


@lowers("aten.bernoulli")
def bernoulli(x: Tensor, chance: Operand | None = None) -> Tensor:
    return _uniform(x.shape) < cast(x if chance is None else chance, FLOAT32)


@lowers("aten.native_dropout")
def dropout(x: Tensor, ratio: float, is_training: bool | None) -> list[Tensor]:
    if is_training is False or ratio == 0:
        return [x, torch.full(x.shape, torch.constant(True))]
    kept = _uniform(x.shape) >= ratio
    return [kept.where(widened(x) * (1 / (1 - ratio) if ratio < 1 else 0.0), 0), kept]


@lowers("aten.multinomial")
def multinomial(weights: Tensor, count: Dim, replacement: bool) -> Tensor:
    """Each class has a clock that rings after an exponential time, at the rate of its weight."""
    rates = weights.to(FLOAT64)
    if replacement:
        rates = rates.unsqueeze(-2).expand(*weights.shape[:-1], count, weights.shape[-1])
    times = -torch.log1p(-_uniform(rates.shape, FLOAT64)) / rates
    first = torch.topk(times, [1 if replacement else count], -1)[1]
    return first.squeeze(-1) if replacement else first


@lowers("aten.rrelu_with_noise_functional")
def random_leaky_relu(x: Tensor, noise: Tensor, low: float, high: float, is_training: bool) -> list[Tensor]:
    wide = widened(x)
    if not is_training:
        return [(wide > 0).where(wide, wide * ((low + high) / 2)), noise]
    slopes = (wide > 0).where(1, low + (high - low) * _uniform(x.shape, wide.dtype))
    return [wide * slopes, slopes]
