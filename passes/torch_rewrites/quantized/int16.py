"""The `torch-multiply-int16` pass: a product of two dequantised tensors of int16 multiplies the integers.

%a = torch.dequantize %x, ...               %s = torch.matmul %x, %w dtype i32
%b = torch.dequantize %w, ...        =>     %f = torch.to %s ...
%y = torch.matmul %a, %b                    %y = torch.mul %f, %scales

Processors multiply pairs of them, but the exits have no such op, so it is done only on the way to linalg.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT32, INT16, INT32, INT64, dtype_of, extremes
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.core.walking import all_ops
from unspool.dialects.torch import Tensor
from unspool.passes.functions.integer_products import per_filter
from unspool.passes.functions.quantization import is_zero
from unspool.passes.matching.formulas import source
from unspool.passes.rewriting.context import CarefulPass
from unspool.passes.rewriting.driver import RuleSet, produced_by
from unspool.passes.torch_rewrites.composites.finding import find, operands_of
from unspool.passes.torch_rewrites.quantized.operands import Quantized, behind, columns_last, factors_of

rules = RuleSet()


def _symmetric(factor: Quantized | None, outputs_axis: int | None = None) -> Quantized:
    if factor is None or factor.x.dtype != INT16:
        raise Refusal("it is not dequantised from int16")
    require(is_zero(factor.zero_point) and factor.scale.dtype == FLOAT32, "it has a zero point, or a narrow scale")
    require(factor.axis in (None, outputs_axis) and not factor.block_size, "its scale varies within a sum")
    return factor


def _largest_code(codes: Tensor) -> float:
    """A bound on their magnitudes. It is tighter than their type's if they are quantised after a clamp."""
    of_type = -extremes(INT16)[0]
    made = produced_by(source(codes, torch.permute, torch.reshape), torch.quantize)
    clamp = made and produced_by(made["x"], torch.clamp)
    if not made or not clamp or not is_zero(made["zero_point"]):
        return of_type
    low, high, scale = clamp["low"].array, clamp["high"].array, made["scale"].array
    if low is None or high is None or scale is None:
        return of_type
    with np.errstate(all="ignore"):
        steps = np.maximum(np.abs(low).max(), np.abs(high).max()) / np.abs(scale).min()
    return float(np.fmin(np.ceil(steps), of_type))


def _require_no_overflow(x: Quantized, weight: Quantized, outputs_axis: int) -> None:
    """A NaN is quantised to the least code, whatever a clamp says. Its sums may wrap, and mean nothing either way."""
    codes = np.moveaxis(weight.x.constant("the weights"), outputs_axis, 0)
    largest_sum = np.abs(codes, dtype=INT32).sum(tuple(range(1, codes.ndim)), INT64).max(initial=0)
    require(largest_sum * _largest_code(x.x) <= extremes(INT32)[1], "its sums might overflow")


@rules(torch.convolution)
def convolve_int16(root: Tensor) -> Tensor:
    found = operands_of(root)
    x = _symmetric(behind(found["x"]))
    weight = _symmetric(behind(found["weight"]), 0)
    _require_no_overflow(x, weight, 0)
    sliding = {name: found[name] for name in ("strides", "pads", "dilations", "groups")}
    sums = torch.convolution(x.x, weight.x, dtype=INT32, **sliding)
    y = sums.to(FLOAT32) * per_filter(x.scale * weight.scale, weight.x)
    return y if found["bias"] is None else y + per_filter(found["bias"], weight.x)


@rules(torch.matmul, torch.linear)
def multiply_int16(root: Tensor) -> Tensor:
    a, b, bias = factors_of(root)
    require(b.rank == 2, "its weight is no matrix")
    x = _symmetric(behind(a))
    found = behind(b)
    weight = _symmetric(found and columns_last(found, root), 1)
    _require_no_overflow(x, weight, 1)
    y = torch.matmul(x.x, weight.x, dtype=INT32).to(FLOAT32) * (x.scale * weight.scale)
    return y if bias is None else y + bias


@dataclass(frozen=True)
class MultiplyInt16(CarefulPass):
    """Multiply the integers behind two operands of int16 without zero points, where no sum can overflow 32 bits."""

    name = "torch-multiply-int16"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        dequantized = (inner.operands[0] for inner in all_ops(op) if isinstance(inner, torch.dequantize.op))
        if any(dtype_of(codes.type) == INT16 for codes in dequantized):
            find(ctx, op, rules)
