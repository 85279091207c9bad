"""What each instruction computes, in `torch` ops. With it unspool can run the dialect, and so check its passes."""

import math

import unspool
from toy_npu.dialect import AddOp, ByteConvOp, ConvOp, CopyOp, DenseOp
from unspool import Tensor
from unspool.dialects import torch


@unspool.lowers(CopyOp)
def clamped(x: Tensor, *, low: float = -math.inf, high: float = math.inf) -> Tensor:
    return x.clamp(low, high)


@unspool.lowers(AddOp)
def add(x: Tensor, other: Tensor, **limits: float) -> Tensor:
    return clamped(x + other, **limits)


@unspool.lowers(DenseOp)
def dense(x: Tensor, weight: Tensor, bias: Tensor, **limits: float) -> Tensor:
    return clamped(x @ weight + bias, **limits)


@unspool.lowers(ConvOp)
def conv(
    x: Tensor, weight: Tensor, bias: Tensor, *, strides: list[int], pads: list[int], groups: int, **limits: float
) -> Tensor:
    y = torch.convolution(x, weight, bias, strides=strides, pads=pads, dilations=[1, 1], groups=groups)
    return clamped(y, **limits)


@unspool.lowers(ByteConvOp)
def byte_conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    scales: Tensor,
    x_zero: Tensor,
    y_zero: Tensor,
    *,
    strides: list[int],
    pads: list[int],
    groups: int,
) -> Tensor:
    one = scales.like(1)
    operands = x, one, x_zero, weight, scales, weight.like(0), bias, one, y_zero
    return torch.quantized_conv(*operands, strides=strides, pads=pads, dilations=[1, 1], groups=groups)
