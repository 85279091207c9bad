"""Activation functions."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT64, is_float
from unspool.dialects.torch import Tensor
from unspool.passes.functions import activations
from unspool.passes.functions.precision import widened
from unspool.passes.onnx_to_torch.registry import Node, lowers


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
def gelu(x: Tensor, *, approximate: str) -> Tensor:
    return torch.gelu(x, approximate)


# Their keywords are the nodes' attributes.
lowers("Celu")(activations.celu)
lowers("Elu")(activations.elu)
lowers("HardSigmoid")(activations.hard_sigmoid)
lowers("HardSwish")(activations.hard_swish)
lowers("Mish")(activations.mish)
lowers("Selu")(activations.selu)
lowers("Softplus")(activations.softplus)
lowers("Softsign")(activations.softsign)
lowers("ThresholdedRelu")(activations.thresholded_relu)


@lowers("PRelu")
def prelu(x: Tensor, slope: Tensor, *, node: Node) -> Tensor:
    if node.version < 7 and slope.rank == 1 and x.rank > 1:
        # Before broadcasting came, a vector held one slope for each channel.
        slope = slope.along(1, x.rank)
    return (x < 0).where(x * slope, x).reshape(*x.shape)


@lowers("Shrink")
def shrink(x: Tensor, *, bias: float, lambd: float) -> Tensor:
    wide = widened(x) if is_float(x.dtype) else x.to(FLOAT64)
    return (wide < -lambd).where(wide + bias, (wide > lambd).where(wide - bias, 0)).to(x.dtype)


def along_softmax_axis(x: Tensor, axis: int, node: Node) -> tuple[Tensor, int]:
    """Before opset 13, Softmax and its kin work on every axis from `axis` on."""
    at = x.axis(axis)
    return (x.reshape(*x.shape[:at], dims.product(x.shape[at:])) if node.version < 13 else x), at


@lowers("Softmax")
def softmax(x: Tensor, *, axis: int, node: Node) -> Tensor:
    return torch.softmax(*along_softmax_axis(x, axis, node)).reshape(*x.shape)
