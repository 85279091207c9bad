"""The `torch-canonicalize` pass."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from unspool.dialects import torch
from unspool.dialects.core.errors import Refusal
from unspool.dialects.core.kept import KEPT
from unspool.dialects.torch.canonical import simplified
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.rewriting.context import CarefulPass, analysis_of
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.driver import Rewriter, Rule, RuleSet, produced_by

_SIMPLIFY = Rule("simplify", simplified)


class _Canonicalizer(Rewriter):
    def rules_for(self, op: Operation) -> Iterable[Rule]:
        return [_SIMPLIFY] if isinstance(op, torch.TorchOp) and KEPT not in op.attributes else []

    def invoke(self, rule: Rule, op: Operation) -> Sequence[SSAValue | None]:
        assert isinstance(op, torch.TorchOp)
        results = simplified(op.definition, op.arguments(self.analysis.tensor, self.analysis.size), produced_by)
        if results is None:
            raise Refusal("it is as simple as it can be")
        return [y.value for y in results]


@dataclass(frozen=True)
class Canonicalize(CarefulPass):
    """As `canonicalize` on `torch` ops, with what the shape analysis knows of open sizes. It folds composites too."""

    name = "torch-canonicalize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            _Canonicalizer(function, RuleSet(), analysis_of(ctx, function, Analysis)).run()
