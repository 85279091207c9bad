"""Writes what the shape analysis knows into the types."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Attribute
from xdsl.passes import ModulePass

from unspool.dialects import onnx, torch
from unspool.passes.onnx_to_torch.declared_types import require_declared_types
from unspool.passes.onnx_to_torch.tracing import OnnxAnalysis
from unspool.passes.rewriting.conversion import functions


def write_types(analysis: OnnxAnalysis) -> None:
    require_declared_types(analysis)
    for op in analysis.function.walk():
        if isinstance(op, onnx.OnnxOp):
            for result in op.results:
                found = None if result.type.name == "none" else analysis.fact(result)
                # `func.return` needs the signature's very types; `onnx.Return` takes more exact ones.
                if isinstance(found, torch.Tensor) and all(use.operation.name[:5] == "onnx." for use in result.uses):
                    result._type = _with_encoding(torch.type_of(found), like=result.type)


def _with_encoding(inferred: TensorType, like: Attribute) -> TensorType:
    if not isinstance(like, TensorType) or like.encoding == inferred.encoding:
        return inferred
    return TensorType(inferred.element_type, inferred.shape, like.encoding)


@dataclass(frozen=True)
class InferShapes(ModulePass):
    """Give every result the most exact type that the shape analysis can prove."""

    name = "onnx-infer-shapes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            write_types(OnnxAnalysis(function))
