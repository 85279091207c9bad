"""The `torch-decompose` pass: composites, spelled with other ops.

%y = torch.clamp %x, %low, %high    =>    %below = torch.lt %x, %low
                                          %raised = torch.where %below, %low, %x
                                          ...
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from unspool.dialects import torch
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.passes.functions.decompositions import DECOMPOSITIONS
from unspool.passes.rewriting.context import CarefulPass
from unspool.passes.rewriting.driver import Rule, RuleSet


@dataclass(frozen=True)
class Decompose(CarefulPass):
    """Replace every composite by its parts, but for those that are kept and those that `legal` names."""

    name = "torch-decompose"

    legal: tuple[str, ...] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        legal = {name.removeprefix("torch.") for name in self.legal}
        if unknown := sorted(legal - torch.DEFINITIONS.keys()):
            composites = ", ".join(sorted(definition.name for definition in DECOMPOSITIONS))
            raise UnspoolError(f"there is no torch op {quoted(unknown[0])}; the composites are {composites}")
        rules = RuleSet()
        for definition, spell in DECOMPOSITIONS.items():
            if definition.name not in legal:
                rules.by_root[definition] = [Rule(f"decompose-{definition.name}", spell)]
        rules.apply(ctx, op)
