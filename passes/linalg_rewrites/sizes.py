"""Sizes that another front end computes in i64, spelled as index arithmetic that the analysis follows."""

from __future__ import annotations

from typing import Any

import numpy as np
from xdsl.dialects import arith, cf, func, tensor
from xdsl.dialects.builtin import IntegerAttr, i1, i64
from xdsl.ir import Operation, SSAValue

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.builder import INDEX
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import require
from unspool.passes.analysis.shapes import Analysis, Inferred, integer_rule
from unspool.passes.linalg_rewrites.editing import Editor, statements
from unspool.passes.rewriting.dead_code import erase

_UNFOLLOWED = (arith.IndexCastOp, arith.DivSIOp, arith.MaxUIOp)


class _Sizes(Analysis):
    """Follows i64 too, as long as it comes from sizes and so cannot wrap."""

    def _merge_with_type(self, value: SSAValue, fact: Any) -> Any:
        if value.type != i64:
            return super()._merge_with_type(value, fact)
        is_followed = fact is not None and not dims.is_too_deep(fact)
        return fact if is_followed else dims.Symbol("n", dims.INT64_MIN, dims.INT64_MAX, source=value).dim

    def infer(self, op: Operation) -> Inferred | tuple[Inferred, ...]:
        scalars = (INDEX, i1, i64)
        if isinstance(op, tensor.FromElementsOp) and all(value.type == i64 for value in op.operands):
            entries = np.array([self.size(value) for value in op.operands], object)
            return torch.sizes(entries.reshape(op.result.type.get_shape()))
        if len(op.results) != 1 or any(value.type not in scalars for value in (*op.operands, *op.results)):
            return super().infer(op)
        if isinstance(op, arith.ConstantOp) and isinstance(op.value, IntegerAttr) and op.result.type == i64:
            return op.value.value.data
        if not isinstance(op, _UNFOLLOWED) and all(value.type != i64 for value in (*op.operands, *op.results)):
            return super().infer(op)
        operands = [self.size(value) for value in op.operands]
        return _computed(op, operands) if _are_sizes(*operands) else None


def _are_sizes(*found: Dim) -> bool:
    return all(symbol.high <= dims.MAX_SIZE for symbol in dims.symbols(*found))


def _computed(op: Operation, operands: list[Dim]) -> Dim | None:
    is_natural = all(dims.bounds(operand)[0] >= 0 for operand in operands)
    match op:
        case arith.IndexCastOp() | arith.ExtUIOp() if op.operands[0].type != i1 or isinstance(op, arith.ExtUIOp):
            return operands[0] if op.results[0].type != i1 else None
        case arith.DivSIOp():
            return operands[0] // operands[1] if is_natural and dims.bounds(operands[1])[0] > 0 else None
        case arith.MaxUIOp():
            return dims.maximum(*operands) if is_natural else None
    rule = integer_rule(op)
    has_huge_number = any(abs(factor) > dims.MAX_SIZE for x in operands for factor in dims.terms(x).values())
    may_wrap = has_huge_number and isinstance(op, arith.AddiOp | arith.SubiOp | arith.MuliOp)
    return rule(*operands) if rule and not may_wrap else None


def _is_foreign(op: Operation) -> bool:
    if isinstance(op, tensor.ReshapeOp):
        return op.shape.type.element_type != INDEX  # type: ignore[attr-defined]
    if not isinstance(op, _UNFOLLOWED) or op.results[0].type != INDEX:
        return False
    return not isinstance(op.operands[0].owner, tensor.ExtractOp)  # A size that is data is beyond any analysis.


def _compares_inputs(check: cf.AssertOp, function: func.FuncOp) -> bool:
    """The analysis takes input sizes of one name as equal, and it is such checks that make them so."""
    comparison = check.arg.owner
    if not isinstance(comparison, arith.CmpiOp):
        return False
    sizes = [value.owner for value in comparison.operands]
    return all(isinstance(size, tensor.DimOp) and size.source in function.args for size in sizes)


def _respell(editor: Editor, op: Operation) -> None:
    analysis = editor.analysis
    if isinstance(op, cf.AssertOp):
        if analysis.size(op.arg) == 1 and not _compares_inputs(op, editor.function):
            erase(op)
    elif isinstance(op, tensor.ReshapeOp) and _is_foreign(op):
        shape = editor.shape(op.result)
        require(analysis.tensor(op.shape).content is not None and _are_sizes(*shape), "its sizes are data")
        editor.builder.before(op)
        editor.replace_op(op, [analysis.tensor(op.source).reshape(*shape)])
    elif _is_foreign(op):
        size = analysis.size(op.results[0])
        require(_are_sizes(size), "it is data")
        editor.builder.before(op)
        editor.replace_op(op, [editor.builder.index(size)])


def respell_sizes(function: func.FuncOp) -> bool:
    """Whether there was anything to do."""
    if not any(map(_is_foreign, statements(function))):
        return False
    Editor(function, _Sizes(function)).sweep(_respell)
    return True
