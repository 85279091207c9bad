"""What differs from call to call. Upstream dialects have no source of it, so the back end supplies two functions."""

from __future__ import annotations

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr, i64
from xdsl.traits import SymbolTable

from unspool.dialects import torch
from unspool.dialects.core.builder import current
from unspool.dialects.core.elements import UINT64
from unspool.dialects.core.signature import CALL_NUMBER, ENTROPY
from unspool.dialects.core.walking import all_ops
from unspool.dialects.torch import Tensor
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_builder.structured import filled, lowers


def _result_of(function: str) -> Tensor:
    return filled((), Scalar(current().value(func.CallOp, (), i64, callee=SymbolRefAttr(function)), UINT64))


@lowers(torch.entropy)
def entropy() -> Tensor:
    return _result_of(ENTROPY)


@lowers(torch.call_number)
def call_number() -> Tensor:
    return _result_of(CALL_NUMBER)


def declare_sources(module: ModuleOp) -> None:
    """Those that are called."""
    called = {op.callee.string_value() for op in all_ops(module) if isinstance(op, func.CallOp)}
    for name in (ENTROPY, CALL_NUMBER):
        if name in called and not SymbolTable.lookup_symbol(module, name):
            module.body.block.add_op(func.FuncOp.external(name, [], [i64]))
