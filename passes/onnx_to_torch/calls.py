"""Gives a rank to the results of calls that declare none, since no op on them could be lowered without it."""

from __future__ import annotations

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnrankedTensorType
from xdsl.ir import Attribute, Operation, SSAValue

from unspool.dialects import torch
from unspool.dialects.core.walking import all_ops
from unspool.passes.analysis.shapes import yielded
from unspool.passes.onnx_to_torch.tracing import OnnxAnalysis
from unspool.passes.rewriting.additions import cast_operand
from unspool.passes.rewriting.conversion import functions


def rank_results_of_calls(module: ModuleOp) -> None:
    """The signatures stay as they are, for the conversion to replace."""
    defined = {function.sym_name.data: function for function in functions(module)}
    waiting = dict(defined)

    def visit(name: str) -> None:
        """What a function returns may come from its own calls, so those go first."""
        if (function := waiting.pop(name, None)) is None:
            return
        for call in all_ops(function):
            if isinstance(call, func.CallOp) and (callee := call.callee.string_value()) in defined:
                visit(callee)
                _take_ranks(call, defined[callee])

    for name in defined:
        visit(name)


def _take_ranks(call: func.CallOp, callee: func.FuncOp) -> None:
    analysis = OnnxAnalysis(callee)
    for result, returned in zip(call.results, yielded(callee.body.block)):
        if isinstance(result.type, UnrankedTensorType) and isinstance(found := analysis.fact(returned), torch.Tensor):
            _retype(result, torch.type_of(found))


def _retype(value: SSAValue, ranked: Attribute) -> None:
    declared = value.type
    value._type = ranked
    for use in list(value.uses):
        if not _takes_any_shape(use.operation):
            cast_operand(use.operation, use.index, declared, before=use.operation)


def _takes_any_shape(reader: Operation) -> bool:
    return reader.name.startswith("onnx.") or isinstance(reader, func.ReturnOp)
