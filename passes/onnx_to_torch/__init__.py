"""The conversion from `onnx` to `torch`. A lowering binds a node to ops, or to a function of `passes.functions`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from unspool.passes.onnx_to_torch.conversion import convert_module


@dataclass(frozen=True)
class ConvertOnnxToTorch(ModulePass):
    """Lower every `onnx` op to `torch` ops, or list each node that cannot be lowered and why."""

    name = "convert-onnx-to-torch"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        convert_module(op)
