"""The `torch-fuse-quantized` pass: what stands between `dequantize` and `quantize` reads the integers themselves.

%a = torch.dequantize %x, ...
%b = torch.dequantize %w, ...       =>      %y = torch.quantized_conv %x, ..., %w, ..., %bias, %y_scale, %y_zero_point
%c = torch.convolution %a, %b, ...
%y = torch.quantize %c, ...
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from unspool.dialects import torch
from unspool.dialects.core.walking import all_ops
from unspool.passes.rewriting.context import CarefulPass
from unspool.passes.rewriting.driver import RuleSet
from unspool.passes.torch_rewrites.composites.finding import find
from unspool.passes.torch_rewrites.quantized import products, stored


@dataclass(frozen=True)
class FuseQuantized(CarefulPass):
    """Form quantised convolutions and products, and let products and lookups read quantised weights as they are."""

    name = "torch-fuse-quantized"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kinds = (torch.dequantize.op, torch.quantized_conv.op, torch.quantized_matmul.op)
        if any(isinstance(inner, kinds) for inner in all_ops(op)):
            find(ctx, op, RuleSet(products.rules, stored.rules))
            find(ctx, op, products.kept_forms)
