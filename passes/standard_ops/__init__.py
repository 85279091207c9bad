"""The `onnx-to-standard-ops` pass: ONNX Runtime's own ops, as standard ones.

    %y = "onnx.Custom"(%x) {function_name = "QuickGelu", ...}   =>   %s = "onnx.Sigmoid"(... %x ...)
                                                                     %y = "onnx.Mul"(%x, %s)

An op has one definition, its lowering. Here that is run by a builder which writes each `torch` op as ONNX nodes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects import onnx, torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import INT8
from unspool.dialects.core.errors import Diagnostic, Refusal, Rejected
from unspool.dialects.onnx.base import opsets_attribute, recorded_opsets
from unspool.dialects.onnx.bookkeeping import OPSETS, OUTPUTS
from unspool.dialects.torch import Tensor
from unspool.passes.onnx_to_torch import contrib
from unspool.passes.onnx_to_torch.registry import describe_node, lower_op
from unspool.passes.onnx_to_torch.tracing import OnnxAnalysis
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.dead_code import erase, remove_dead_code
from unspool.passes.standard_ops.building import OnnxBuilder
from unspool.passes.standard_ops.recurrent import dequantized_lstm
from unspool.passes.standard_ops.spellings import spell

_LEAST_OPSET_WITH_NIBBLES = 21
_LEAST_OPSET = 18
"""The first with bitwise ops, and in which every reduction takes its axes as an input."""


def _is_contrib(op: Operation) -> bool:
    if not isinstance(op, onnx.OnnxOp):
        return False
    return op.domain.startswith(contrib.DOMAIN) or (op.domain, op.op_type) == ("", "SimplifiedLayerNormalization")


def _operand(analysis: OnnxAnalysis, value: SSAValue) -> Tensor:
    """Its open sizes are read from itself. Large constants are not folded, so that packed weights stay packed."""
    fact = analysis.fact(value)
    if not isinstance(fact, Tensor):
        raise Refusal("the type or the rank of an input is unknown")
    shape = [
        size if isinstance(size, int) else dims.Symbol("size", source=(value, axis)).dim
        for axis, size in enumerate(fact.shape)
    ]
    is_small = fact.array is not None and fact.array.size <= torch.SMALL_CONSTANT
    x = Tensor(fact.dtype, shape, value, fact.array if is_small else None)
    # Few tools can do more with four bits than cast them.
    return x.to(INT8) if x.dtype.name in ("int4", "uint4") else x


def _replacements(op: onnx.OnnxOp, analysis: OnnxAnalysis) -> list[SSAValue | None]:
    with OnnxBuilder(onnx.opsets(op), spell) as builder:
        builder.before(op)
        operands = {value: _operand(analysis, value) for value in op.inputs if value is not None}
        if op.op_type == "DynamicQuantizeLSTM":
            return list(dequantized_lstm(op, [operands.get(value) for value in op.operands]))
        results: Sequence[Any] = lower_op(op, operands.__getitem__)
        used = [new if old.first_use else None for old, new in zip(op.results, results)]
        return [None if x is None else builder.node("Identity", x) for x in used]


def _replace(op: onnx.OnnxOp, replacements: Sequence[SSAValue | None]) -> None:
    """The tensors keep their names."""
    names = getattr(op.attributes.get(OUTPUTS), "data", ())
    for position, (old, new) in enumerate(zip(op.results, replacements)):
        if new is not None:
            old.replace_all_uses_with(new)
            if position < len(names):
                new.owner.attributes[OUTPUTS] = onnx.bookkeeping.texts([names[position].data])  # type: ignore[union-attr]
    erase(op)


def to_standard_ops(module: ModuleOp) -> None:
    if not (found := list(filter(_is_contrib, module.walk()))):
        return
    elements = {getattr(of_type, "element_type", None) for op in found for of_type in op.operand_types}
    has_nibbles = any(getattr(element, "bitwidth", None) == 4 for element in elements)
    if onnx.opsets(module)[""] < (least := _LEAST_OPSET_WITH_NIBBLES if has_nibbles else _LEAST_OPSET):
        onnx.raise_opset(module, least)

    refused = []
    for function in functions(module):
        analysis = OnnxAnalysis(function)
        # All are built before any is replaced, since only the old nodes tell the analysis of what follows them.
        planned = {}
        for op in [op for op in function.walk() if _is_contrib(op)]:
            assert isinstance(op, onnx.OnnxOp)
            try:
                planned[op] = _replacements(op, analysis)
            except Refusal as refusal:
                refused.append(Diagnostic(op, f"{describe_node(op)}: {refusal}"))
        for op, replacements in planned.items():
            _replace(op, replacements)
        remove_dead_code(function)
    if refused:
        raise Rejected(f"cannot write {len(refused)} of the nodes as standard ops", refused)

    used = {"", *(op.domain for op in module.walk() if isinstance(op, onnx.OnnxOp))}
    versions = {domain: version for domain, version in recorded_opsets(module).items() if domain in used}
    module.attributes[OPSETS] = opsets_attribute(versions)


@dataclass(frozen=True)
class ToStandardOps(ModulePass):
    """Write every op of `com.microsoft` as standard ops, of opset 18 or later, or list those that cannot be."""

    name = "onnx-to-standard-ops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        to_standard_ops(op)
