"""Activation functions."""

from __future__ import annotations

import math

from unspool.dialects import torch
from unspool.dialects.torch import Tensor
from unspool.passes.functions.precision import in_full_precision

GELU_SLOPE = math.sqrt(2 / math.pi)
GELU_CUBIC = 0.044715
"""With the slope, what gives the argument of tanh in the approximation of GELU."""


def gelu(x: Tensor, approximate: str) -> Tensor:
    return torch.fused_pointwise(_gelu_by_tanh if approximate == "tanh" else _gelu_by_erf, x)


@in_full_precision
def _gelu_by_erf(x: Tensor) -> Tensor:
    return 0.5 * x * (1 + torch.erf(x * math.sqrt(0.5)))


@in_full_precision
def _gelu_by_tanh(x: Tensor) -> Tensor:
    return 0.5 * x * (1 + torch.tanh(GELU_SLOPE * (x + GELU_CUBIC * x * x * x)))


@in_full_precision
def elu(x: Tensor, *, alpha: float) -> Tensor:
    return (x < 0).where(alpha * torch.expm1(x), x)


@in_full_precision
def selu(x: Tensor, *, alpha: float, gamma: float) -> Tensor:
    return gamma * elu(x, alpha=alpha)


@in_full_precision
def celu(x: Tensor, *, alpha: float) -> Tensor:
    return (x < 0).where(alpha * torch.expm1(x / alpha), x)


@in_full_precision
def hard_sigmoid(x: Tensor, *, alpha: float, beta: float) -> Tensor:
    return (alpha * x + beta).clamp(0, 1)


@in_full_precision
def hard_swish(x: Tensor) -> Tensor:
    return x * hard_sigmoid(x, alpha=1 / 6, beta=0.5)


@in_full_precision
def softplus(x: Tensor) -> Tensor:
    """The schema's log(exp(x) + 1) overflows for large x, and loses every digit for very negative x."""
    return torch.relu(x) + torch.log1p(torch.exp(-torch.abs(x)))


@in_full_precision
def softsign(x: Tensor) -> Tensor:
    return x / (1 + torch.abs(x))


@in_full_precision
def mish(x: Tensor) -> Tensor:
    return x * torch.tanh(softplus(x))


def thresholded_relu(x: Tensor, *, alpha: float) -> Tensor:
    return (x > alpha).where(x, 0)
