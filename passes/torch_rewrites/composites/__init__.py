"""The `torch-find-composites` pass: finds the composites, however a model spells them out."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr

from unspool.dialects.core import kept
from unspool.dialects.core.walking import all_ops
from unspool.passes.rewriting.context import CarefulPass
from unspool.passes.rewriting.driver import RuleSet
from unspool.passes.rewriting.remarks import Topic, remark
from unspool.passes.torch_rewrites.composites import attention, gelu, norms, rotary, softmax  # noqa: F401  (rules)
from unspool.passes.torch_rewrites.composites.finding import RULES, find


@dataclass(frozen=True)
class FindComposites(CarefulPass):
    """Form attention, GELU, norms, rotary embeddings and softmax. Mark those that `keep-ops` has named as kept."""

    name = "torch-find-composites"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        missed = find(ctx, op, RuleSet(*RULES.values()))
        for name in kept.wanted_composites(op):
            found = [inner for inner in all_ops(op) if inner.name == f"torch.{name}" and inner not in missed]
            for composite in found:
                composite.attributes[kept.KEPT] = StringAttr(name)
            if not found:
                remark(op, Topic.KEEP, f"the model has no {name}")
