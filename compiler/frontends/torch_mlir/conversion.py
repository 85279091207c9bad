"""Each function of torch-mlir's text, as a function of the `onnx` or the `torch` stage."""

from __future__ import annotations

import importlib.util

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr

from unspool.dialects.core.errors import require
from unspool.frontends.torch_mlir.source import Source, blaming, unreadable
from unspool.frontends.torch_mlir.syntax import operator_of

_OPSETS = "onnx.opsets"


def convert(source: Source) -> ModuleOp:
    """Raises `Rejected` for the first op that cannot be read. A private function that is called is inlined."""
    called = {op.callee.root_reference for op in source.module.walk() if isinstance(op, func.CallOp)}
    converted = ModuleOp([])
    for op in source.module.ops:
        if not isinstance(op, func.FuncOp):
            raise unreadable(op, "only functions may stand in a module of torch-mlir's")
        is_inlined = op.sym_visibility == StringAttr("private") and op.sym_name in called
        if op.body.blocks and not is_inlined:
            with blaming(op):
                _adopt(converted, _convert_function(op, source), like=op)
    return converted


def _convert_function(function: func.FuncOp, source: Source) -> ModuleOp:
    """Each form loads only its own library."""
    if _is_onnx(function):
        from unspool.frontends.torch_mlir import onnx_form

        return onnx_form.convert(function, source)
    require(importlib.util.find_spec("torch"), "ATen's operators need PyTorch: pip install 'unspool[torch]'")
    from unspool.frontends.torch_mlir import aten_form

    return aten_form.convert(function, source)


def _is_onnx(function: func.FuncOp) -> bool:
    operators = {operator_of(op) for op in function.body.walk()}
    if any(name.startswith("onnx.") for name in operators):
        return True
    # These attributes stay when torch-mlir turns the nodes into ATen's operators, so they alone do not decide.
    has_metadata = any(name.startswith("torch.onnx_meta.") for name in function.attributes)
    return has_metadata and operators <= {"func.call", "func.return", "constant.none"}


def _adopt(module: ModuleOp, single: ModuleOp, like: func.FuncOp) -> None:
    """Move the one function of `single` into `module`."""
    (function,) = single.ops
    function.detach()
    function.location = like.location
    function.properties |= {
        key: like.properties[key] for key in ("sym_name", "sym_visibility") if key in like.properties
    }
    module.attributes = single.attributes | module.attributes
    if _OPSETS in single.attributes and single.attributes[_OPSETS] != module.attributes[_OPSETS]:
        function.attributes[_OPSETS] = single.attributes[_OPSETS]
    module.body.block.add_op(function)
