"""The conversion from `onnx` to `torch`. A lowering binds a node to ops, or to a function of `passes.functions`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from unspool.passes.onnx_to_torch.calls import rank_results_of_calls
from unspool.passes.onnx_to_torch.conversion import convert_module
from unspool.passes.onnx_to_torch.declared_types import require_declared_types
from unspool.passes.onnx_to_torch.tracing import OnnxAnalysis
from unspool.passes.rewriting.conversion import converting, functions


@dataclass(frozen=True)
class ConvertOnnxToTorch(ModulePass):
    """Lower every `onnx` op to `torch` ops, or list each node that cannot be lowered and why."""

    name = "convert-onnx-to-torch"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with converting(op, "torch", ("onnx.",)):
            rank_results_of_calls(op)
            for function in functions(op):
                require_declared_types(OnnxAnalysis(function))
            convert_module(op)
