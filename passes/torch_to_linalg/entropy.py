"""Entropy. Upstream dialects have no source of it, so it comes from a function that a back end may replace."""

from __future__ import annotations

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp, SymbolRefAttr, i64
from xdsl.ir import Block, Region
from xdsl.traits import SymbolTable

from unspool.dialects import torch
from unspool.dialects.core.builder import Builder, current
from unspool.dialects.core.elements import UINT64
from unspool.dialects.core.signature import ENTROPY
from unspool.dialects.core.walking import all_ops
from unspool.dialects.torch import Tensor
from unspool.passes.builders.scalars import Scalar, literal
from unspool.passes.torch_to_linalg.structured import filled, lowers


@lowers(torch.entropy)
def entropy() -> Tensor:
    return filled((), Scalar(current().value(func.CallOp, (), i64, callee=SymbolRefAttr(ENTROPY)), UINT64))


def define_source(module: ModuleOp) -> None:
    """Add the function, if it is called. Its body returns 0, so that other compilers can run the module as it is."""
    calls = (op for op in all_ops(module) if isinstance(op, func.CallOp))
    if any(call.callee.string_value() == ENTROPY for call in calls) and not SymbolTable.lookup_symbol(module, ENTROPY):
        with Builder(block := Block()) as builder:
            builder.emit(func.ReturnOp, [literal(0, i64)])
        module.body.block.add_op(func.FuncOp(ENTROPY, FunctionType.from_lists([], [i64]), Region(block), "private"))
