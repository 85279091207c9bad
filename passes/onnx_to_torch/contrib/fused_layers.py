"""Activations, and the products and convolutions that have been joined with one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Unpack

from unspool.dialects import torch
from unspool.dialects.core.errors import quoted, require, validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions import activations
from unspool.passes.functions.linear_algebra import squared_distances
from unspool.passes.functions.precision import in_full_precision
from unspool.passes.onnx_to_torch.contrib import SLIDING, lowers, require_only
from unspool.passes.onnx_to_torch.ops.convolution import conv
from unspool.passes.onnx_to_torch.ops.matmul import gemm
from unspool.passes.onnx_to_torch.ops.recurrent import ACTIVATIONS
from unspool.passes.onnx_to_torch.ops.windows import Sliding
from unspool.passes.onnx_to_torch.registry import Node

_ACTIVATIONS: dict[str, tuple[Callable[..., Tensor], dict[str, float]]] = ACTIVATIONS | {
    "clip": (lambda x, low, high: x.clamp(low, high), {"low": -float("inf"), "high": float("inf")}),
    "hardswish": (activations.hard_swish, {}),
    "selu": (activations.selu, {"alpha": 1.6732632423543772, "gamma": 1.0507009873554805}),
    "parametricsoftplus": (lambda x, alpha, beta: alpha * activations.softplus(beta * x), {"alpha": 1.0, "beta": 1.0}),
}


@lowers("Gelu", "BiasGelu")
@in_full_precision
def gelu(x: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.gelu(x if bias is None else x + bias)


@lowers("FastGelu")
@in_full_precision
def fast_gelu(x: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.gelu(x if bias is None else x + bias, "tanh")


@lowers("QuickGelu")
@in_full_precision
def quick_gelu(x: Tensor, *, alpha: float = 1.702) -> Tensor:
    return x * torch.sigmoid(alpha * x)


def _activated(x: Tensor, name: str, parameters: Sequence[float]) -> Tensor:
    """`parameters` are in the order that the activation takes them."""
    if not name:
        return x
    require(name.lower() in _ACTIVATIONS, f"the activation {quoted(name)} is not supported")
    function, defaults = _ACTIVATIONS[name.lower()]
    return function(x, **defaults | dict(zip(defaults, parameters)))


@lowers("FusedConv")
@in_full_precision
def fused_conv(
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    addend: Tensor | None = None,
    *,
    activation: str = "",
    activation_params: Sequence[float] = (),
    group: int = 1,
    kernel_shape: Ints = (),
    **sliding: Unpack[Sliding],
) -> Tensor:
    require_only(sliding, SLIDING)
    y = conv(x, w, b, group=group, kernel_shape=kernel_shape, **sliding)
    return _activated(y if addend is None else y + addend.reshape(*y.shape), activation, activation_params)


@lowers("FusedGemm")
@in_full_precision
def fused_gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    activation: str = "",
    activation_alpha: float | None,
    activation_beta: float | None,
    activation_gamma: float | None,
    node: Node,
) -> Tensor:
    y = gemm(a, b, c, alpha=alpha, beta=beta, transA=transA, transB=transB, broadcast=1, node=node)
    given = (activation_alpha, activation_beta, activation_gamma)
    validate(not any(isinstance(parameter, tuple) for parameter in given), "the activation's parameters must be floats")
    return _activated(y, activation, [parameter for parameter in given if parameter is not None])


def _turned(x: Tensor, rows_are_first: int, is_transposed: int) -> Tensor:
    if rows_are_first:
        validate(x.rank >= 3, "an operand whose batch is transposed must have at least three axes")
        x = x.movedim(0, -2)
    return x.T if is_transposed and x.rank > 1 else x


@lowers("FusedMatMul", "TransposeMatMul")
@in_full_precision
def fused_matmul(
    a: Tensor,
    b: Tensor,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Tensor:
    return (_turned(a, transBatchA, transA) @ _turned(b, transBatchB, transB)) * alpha


@lowers("CDist")
def distances(a: Tensor, b: Tensor, *, metric: str = "sqeuclidean") -> Tensor:
    require(metric in ("euclidean", "sqeuclidean"), f"the metric {quoted(metric)} is not supported")
    validate(a.rank == b.rank == 2, "expected two matrices")
    squares = squared_distances(a, b)
    return (torch.sqrt(squares) if metric == "euclidean" else squares).to(a.dtype)
