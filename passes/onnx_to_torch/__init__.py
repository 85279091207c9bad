"""The conversion from `onnx` to `torch`. It may import the drivers and the builders."""

from __future__ import annotations

import importlib
import pkgutil
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from unspool.passes.onnx_to_torch import contrib, ml, ops
from unspool.passes.onnx_to_torch.conversion import convert_module
from unspool.passes.onnx_to_torch.registry import Node, lowers

__all__ = ["ConvertOnnxToTorch", "Node", "lowers"]

for _domain in (ops, contrib, ml):
    for _family in pkgutil.iter_modules(_domain.__path__):
        importlib.import_module(f"{_domain.__name__}.{_family.name}")


@dataclass(frozen=True)
class ConvertOnnxToTorch(ModulePass):
    """Lower every `onnx` op to `torch` ops, or list each node that cannot be lowered and why."""

    name = "convert-onnx-to-torch"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        convert_module(op)
