"""The `expand-outside-ops` pass: an op of someone's own dialect becomes what their `@unspool.lowers` says it means."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from unspool.dialects import torch
from unspool.dialects.core import dims, provenance
from unspool.dialects.core.builder import cast_to_shape
from unspool.dialects.core.errors import Diagnostic, Refusal, require
from unspool.dialects.core.walking import all_ops
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.functions.decompositions import FOLDS
from unspool.passes.rewriting import extensions
from unspool.passes.rewriting.context import CarefulPass, analysis_of
from unspool.passes.rewriting.conversion import functions, rejection
from unspool.passes.rewriting.dead_code import erase, remove_dead_code
from unspool.passes.rewriting.reading import attributes_of


def _expand(op: Operation, meaning: Callable[..., object], analysis: Analysis) -> None:
    try:
        bound = inspect.signature(meaning).bind(*map(analysis.tensor, op.operands), **attributes_of(op))
    except TypeError as error:
        raise Refusal(f"its lowering does not take its operands and attributes: {error}") from None
    results = torch.as_tuple(meaning(*bound.args, **bound.kwargs))
    require(len(results) == len(op.results), f"its lowering gives {len(results)} results, not {len(op.results)}")
    for old, new in zip(op.results, results):
        require(isinstance(new, Tensor), f"its lowering must return a Tensor, not {type(new).__name__}")
        declared = torch.from_type(old)
        differs = any(dims.is_static(a, b) and a != b for a, b in zip(new.shape, declared.shape))
        is_alike = (new.dtype, new.rank) == (declared.dtype, declared.rank) and not differs
        require(is_alike, f"its lowering gives {torch.type_of(new)}, not {old.type}")
    for old, new in zip(op.results, results):
        analysis.forget_what_follows(old)
        old.replace_all_uses_with(cast_to_shape(new.value, old.type))
    erase(op)


@dataclass(frozen=True)
class ExpandOutsideOps(CarefulPass):
    """Replace each op of another dialect that has a lowering from `@unspool.lowers` by `torch` ops."""

    name = "expand-outside-ops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        refused = []
        for function in functions(op):
            found = [(inner, meaning) for inner in all_ops(function) if (meaning := extensions.meaning_of(inner.name))]
            with torch.TorchBuilder(decompositions=FOLDS) as builder:
                for inner, meaning in found:
                    builder.before(inner)
                    try:
                        _expand(inner, meaning, analysis_of(ctx, function, Analysis))
                    except Refusal as refusal:
                        refused.append(Diagnostic(inner, f"{provenance.describe(inner)}: {inner.name}: {refusal}"))
            if found:
                remove_dead_code(function)
        if refused:
            raise rejection("torch", refused)
