"""Activation functions."""

from __future__ import annotations

import math

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT16, FLOAT64, is_float
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.builders.precision import in_full_precision, widened
from unspool.passes.onnx_to_torch.registry import KEPT_COMPOSITES, Node, lowers

GELU_SLOPE = math.sqrt(2 / math.pi)
GELU_CUBIC = 0.044715
"""With the slope, what gives the argument of tanh in the approximation of GELU."""


@lowers("Relu")
def relu(x: Tensor) -> Tensor:
    return torch.relu(x)


@lowers("LeakyRelu")
def leaky_relu(x: Tensor, *, alpha: float) -> Tensor:
    return torch.leaky_relu(x, alpha)


@lowers("Sigmoid")
def sigmoid(x: Tensor) -> Tensor:
    return torch.sigmoid(x)


@lowers("Gelu")
@in_full_precision
def gelu(x: Tensor, *, approximate: str) -> Tensor:
    validate(approximate in ("none", "tanh"), 'approximate must be "none" or "tanh"')
    if approximate == "tanh":
        return 0.5 * x * (1 + torch.tanh(GELU_SLOPE * (x + GELU_CUBIC * x * x * x)))
    return 0.5 * x * (1 + torch.erf(x * math.sqrt(0.5)))


@lowers("PRelu")
def prelu(x: Tensor, slope: Tensor, *, node: Node) -> Tensor:
    if node.version < 7 and slope.rank == 1 and x.rank > 1:
        # Before broadcasting came, a vector held one slope for each channel.
        slope = slope.along(1, x.rank)
    return (x < 0).where(x * slope, x).reshape(*x.shape)


@lowers("Elu")
@in_full_precision
def elu(x: Tensor, *, alpha: float) -> Tensor:
    return (x < 0).where(alpha * torch.expm1(x), x)


@lowers("Selu")
@in_full_precision
def selu(x: Tensor, *, alpha: float, gamma: float) -> Tensor:
    return gamma * elu(x, alpha=alpha)


@lowers("Celu")
@in_full_precision
def celu(x: Tensor, *, alpha: float) -> Tensor:
    return (x < 0).where(alpha * torch.expm1(x / alpha), x)


@lowers("HardSigmoid")
@in_full_precision
def hard_sigmoid(x: Tensor, *, alpha: float, beta: float) -> Tensor:
    return (alpha * x + beta).clamp(0, 1)


@lowers("HardSwish")
@in_full_precision
def hard_swish(x: Tensor) -> Tensor:
    return x * hard_sigmoid(x, alpha=1 / 6, beta=0.5)


@lowers("Softplus")
@in_full_precision
def softplus(x: Tensor) -> Tensor:
    """The schema's log(exp(x) + 1) overflows for large x, and loses every digit for very negative x."""
    return torch.relu(x) + torch.log1p(torch.exp(-torch.abs(x)))


@lowers("Softsign")
@in_full_precision
def softsign(x: Tensor) -> Tensor:
    return x / (1 + torch.abs(x))


@lowers("Mish")
@in_full_precision
def mish(x: Tensor) -> Tensor:
    return x * torch.tanh(softplus(x))


@lowers("ThresholdedRelu")
def thresholded_relu(x: Tensor, *, alpha: float) -> Tensor:
    return (x > alpha).where(x, 0)


@lowers("Shrink")
def shrink(x: Tensor, *, bias: float, lambd: float) -> Tensor:
    wide = widened(x) if is_float(x.dtype) else x.to(FLOAT64)
    return (wide < -lambd).where(wide + bias, (wide > lambd).where(wide - bias, 0)).to(x.dtype)


def along_softmax_axis(x: Tensor, axis: int, node: Node) -> tuple[Tensor, int]:
    """Before opset 13, Softmax and its kin work on every axis from `axis` on."""
    at = x.axis(axis)
    return (x.reshape(*x.shape[:at], dims.product(x.shape[at:])) if node.version < 13 else x), at


def softmax_along(x: Tensor, axis: int, safe: bool = False) -> Tensor:
    """In float16, every step of the schema's function body is rounded, which moves a result by an ulp or two."""
    if x.dtype != FLOAT16 or not KEPT_COMPOSITES.get().isdisjoint({"attention", "softmax"}):
        return torch.softmax(x, axis, safe)
    powers = torch.exp(x - torch.amax(x, [axis], keepdim=True))
    total = torch.sum(widened(powers), [axis], keepdim=True)
    # A long row's sum may not fit in float16.
    rounded = widened(total.to(FLOAT16))
    y = (widened(powers) / (rounded < math.inf).where(rounded, total)).to(FLOAT16)
    return total.eq(total).where(y, 0) if safe else y


@lowers("Softmax")
def softmax(x: Tensor, *, axis: int, node: Node) -> Tensor:
    return softmax_along(*along_softmax_axis(x, axis, node)).reshape(*x.shape)
