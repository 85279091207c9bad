"""The activation functions whose decompositions would be slower, or would hide a composite."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.torch import Tensor
from unspool.passes.aten_to_torch.operands import elementwise, for_arithmetic, with_an_axis
from unspool.passes.aten_to_torch.registry import Result, lowers
from unspool.passes.functions import activations
from unspool.passes.functions.precision import widened

elementwise("aten.relu")(torch.relu)
elementwise("aten.gelu")(torch.gelu)
elementwise("aten.silu")(lambda x: x * torch.sigmoid(x))
elementwise("aten.mish")(activations.mish)
elementwise("aten.hardswish")(activations.hard_swish)
elementwise("aten.hardsigmoid")(lambda x: activations.hard_sigmoid(x, alpha=1 / 6, beta=0.5))


@lowers("aten.leaky_relu")
def leaky_relu(x: Tensor, slope: float) -> Tensor:
    return torch.leaky_relu(widened(x), float(slope))


@elementwise("aten.elu", scales=True)
def elu(x: Tensor, alpha: Tensor, scale: Tensor, input_scale: Tensor) -> Tensor:
    return (x > 0).where(x * scale, alpha * scale * torch.expm1(x * input_scale))


def _rows(x: Tensor, result: Result) -> Tensor:
    return with_an_axis(x).to(result.dtype).to(for_arithmetic(result.dtype))


@lowers("aten._softmax")
def softmax(x: Tensor, axis: int, *_: bool, result: Result) -> Tensor:
    return torch.softmax(_rows(x, result), axis)


@lowers("aten._safe_softmax")
def safe_softmax(x: Tensor, axis: int, *, result: Result) -> Tensor:
    """Only a row that is all minus infinity is zero. One with a NaN stays NaN."""
    rows = _rows(x, result)
    return torch.amax(rows, axis, keepdim=True).eq(float("-inf")).where(0, torch.softmax(rows, axis))


@lowers("aten._log_softmax")
def log_softmax(x: Tensor, axis: int, *_: bool, result: Result) -> Tensor:
    rows = _rows(x, result)
    return torch.log_softmax(rows, rows.axis(axis))
