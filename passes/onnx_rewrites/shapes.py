"""Writes what the shape analysis knows into the types."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from unspool.dialects import onnx, torch
from unspool.passes.onnx_to_torch.tracing import OnnxAnalysis
from unspool.passes.rewriting.conversion import functions


def write_types(analysis: OnnxAnalysis) -> None:
    for op in analysis.function.walk():
        if isinstance(op, onnx.OnnxOp):
            for result in op.results:
                found = None if result.type.name == "none" else analysis.fact(result)
                # `func.return` needs the signature's very types; `onnx.Return` takes more exact ones.
                if isinstance(found, torch.Tensor) and all(use.operation.name[:5] == "onnx." for use in result.uses):
                    result._type = torch.type_of(found)


@dataclass(frozen=True)
class InferShapes(ModulePass):
    """Give every result the most exact type that the shape analysis can prove."""

    name = "onnx-infer-shapes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            write_types(OnnxAnalysis(function))
