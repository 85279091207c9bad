"""The `verify-torch` pass: checks that a module is what a back end of the `torch` stage may count on."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IndexType, ModuleOp, TensorType, i1
from xdsl.ir import Operation, SSAValue

from unspool.dialects import torch
from unspool.dialects.core import elements, provenance
from unspool.dialects.core.errors import Diagnostic, Refusal, Rejected, require
from unspool.dialects.core.walking import all_ops, block_arguments
from unspool.passes.rewriting.context import CarefulPass

STRUCTURE = ("func.func", "func.return", "scf.if", "scf.for", "scf.while", "scf.yield", "scf.condition")
ON_SIZES = (
    *("arith.constant", "arith.addi", "arith.subi", "arith.muli", "arith.floordivsi", "arith.divui", "arith.minsi"),
    *("arith.maxsi", "arith.cmpi", "arith.select", "arith.andi", "arith.ori", "arith.xori", "cf.assert"),
)
ON_SHAPES = ("tensor.dim", "tensor.cast")
OTHER_SPELLINGS = (torch.max_unpool1d.op, torch.max_unpool2d.op, torch.max_unpool3d.op)


def _is_size(value: SSAValue) -> bool:
    return value.type in (IndexType(), i1)


def _require_legal(op: Operation) -> None:
    values = [*op.operands, *op.results, *block_arguments(op)]
    if op.name in ON_SIZES:
        require(all(map(_is_size, values)), "it may only compute on index and i1 values")
    elif op.name not in (*STRUCTURE, *ON_SHAPES):
        require(op.name.startswith("torch."), "it is no op of the torch stage")
        require(not isinstance(op, OTHER_SPELLINGS), "it must be torch.max_unpool; run canonicalize")
    require(all(len(region.blocks) <= 1 for region in op.regions), "a region has several blocks")
    for value in values:
        require(_is_size(value) or isinstance(value.type, TensorType), f"{value.type} is no tensor of known rank")
        elements.dtype_of(value.type)


def breaches(module: ModuleOp) -> list[Diagnostic]:
    found = []
    for op in all_ops(module)[1:]:
        try:
            _require_legal(op)
        except Refusal as refusal:
            found.append(Diagnostic(op, f"{provenance.describe(op)}: {op.name}: {refusal}"))
    return found


@dataclass(frozen=True)
class VerifyTorch(CarefulPass):
    """List every op that breaks [the contract](#the-contract-of-the-torch-stage) of the `torch` stage."""

    name = "verify-torch"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if found := breaches(op):
            raise Rejected("the module is not at the torch stage", found)
