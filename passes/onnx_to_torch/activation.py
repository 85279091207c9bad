"""Activation functions."""

from __future__ import annotations

import math

from unspool.dialects import dims, torch
from unspool.dialects.errors import validate
from unspool.dialects.torch import Tensor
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
    validate(approximate in ("none", "tanh"), 'approximate must be "none" or "tanh"')
    if approximate == "tanh":
        return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + torch.erf(x * math.sqrt(0.5)))


def along_softmax_axis(x: Tensor, axis: int, node: Node) -> tuple[Tensor, int]:
    """Before opset 13, Softmax and its kin work on every axis from `axis` on."""
    at = x.axis(axis)
    return (x.reshape(*x.shape[:at], dims.product(x.shape[at:])) if node.version < 13 else x), at


@lowers("Softmax")
def softmax(x: Tensor, *, axis: int, node: Node) -> Tensor:
    return torch.softmax(*along_softmax_axis(x, axis, node)).reshape(*x.shape)
