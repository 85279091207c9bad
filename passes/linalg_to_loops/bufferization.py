"""The `bufferize` pass: functions on tensors become functions on memrefs.

%empty = tensor.empty() : tensor<8xf32>                 %y = memref.alloc() : memref<8xf32>
%y = linalg.generic ins(%x) outs(%empty) ...       =>   linalg.generic ins(%x) outs(%y) ...
%z = linalg.generic ins(%y) outs(%empty) ...            linalg.generic ins(%y) outs(%y) ...
return %z                                               return %y
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FunctionType,
    MemRefType,
    ModuleOp,
    TensorType,
    UnrankedTensorType,
)
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.ops import BroadcastOp, ReduceOp
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from unspool.dialects.core.walking import all_ops, block_arguments
from unspool.passes.kernels.inlining import inline_kernels
from unspool.passes.kernels.wrapping import inline, replace
from unspool.passes.linalg_rewrites.generics import generalize
from unspool.passes.linalg_to_loops.buffers import buffer_type, remove_unread_buffers
from unspool.passes.linalg_to_loops.conversion import CARRIERS, TERMINATORS, Constants, Conversion
from unspool.passes.linalg_to_loops.legality import rejection
from unspool.passes.linalg_to_loops.tensor_ops import RULES
from unspool.passes.rewriting.dead_code import remove_dead_code

_KNOWN: tuple[type, ...] = (*RULES, *CARRIERS, *TERMINATORS, LinalgStructuredOperation, func.CallOp, arith.ConstantOp)


@dataclass(frozen=True)
class Bufferize(ModulePass):
    """Turn tensors into memrefs of identity layout, updated in place where that is safe and freed after their last use.

    A function never writes its arguments, and each of its results is a distinct allocation that the caller owns.
    """

    name = "bufferize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = [f for f in op.ops if isinstance(f, func.FuncOp) and _has_tensors(f)]
        for function in functions:
            _simplify(function)
        obstacles = [(inner, _obstacle(inner)) for function in functions for inner in all_ops(function)]
        if refused := [(inner, reason) for inner, reason in obstacles if reason]:
            raise rejection("cannot bufferize", refused)
        constants = Constants(op)
        for function in functions:
            _retype(function)
            if function.body.blocks:
                Conversion(function, constants).run()
                remove_unread_buffers(function)
        constants.define_used()


def _types(op: Operation) -> Iterable[Attribute]:
    if isinstance(op, func.FuncOp):
        return (*op.function_type.inputs, *op.function_type.outputs)
    return (*op.operand_types, *op.result_types)


def _has_tensors(root: Operation) -> bool:
    return any(isinstance(found, TensorType | UnrankedTensorType) for op in root.walk() for found in _types(op))


def _simplify(function: func.FuncOp) -> None:
    inline_kernels(function)
    remove_dead_code(function)
    for op in all_ops(function):
        if isinstance(op, BroadcastOp | ReduceOp):
            generalize(op)
        elif isinstance(op, scf.ExecuteRegionOp) and len(op.region.blocks) == 1:
            replace(op, inline(op))


def _obstacle(op: Operation) -> str | None:
    types = _types(op)
    if any(len(region.blocks) > 1 for region in op.regions):
        return "regions of several blocks are not supported"
    if any(isinstance(found, UnrankedTensorType) for found in types):
        return "the rank of a tensor is not known"
    if isinstance(op, CARRIERS) and any(isinstance(found, MemRefType) for found in types):
        return "control flow among tensors cannot carry memrefs"
    if any(isinstance(found, TensorType) for found in types):
        if not isinstance(op, (*_KNOWN, func.FuncOp)):
            return "this op is not supported on tensors"
        if isinstance(op, arith.ConstantOp) and not isinstance(op.value, DenseIntOrFPElementsAttr):
            return "the values of this constant are not in the file (were they elided?)"
    return None


def _retype(function: func.FuncOp) -> None:
    """Give memref types to the values that cross the edge of a region or a call."""
    old = function.function_type
    function.function_type = FunctionType.from_lists([*map(buffer_type, old.inputs)], [*map(buffer_type, old.outputs)])
    for op in all_ops(function):
        if isinstance(op, (*CARRIERS, func.FuncOp, func.CallOp)):
            for value in (*block_arguments(op), *op.results):
                if isinstance(value.type, TensorType):
                    Rewriter.replace_value_with_new_type(value, buffer_type(value.type))
