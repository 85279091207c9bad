"""The rules that form composites, and the rewriter that runs them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from unspool.dialects import torch
from unspool.dialects.core import kept
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.matching.formulas import NearMiss
from unspool.passes.rewriting.context import analysis_of
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.driver import Rewriter, Rule, RuleSet, maker, produced_by, running
from unspool.passes.rewriting.remarks import Topic, remark

RULES: dict[str, RuleSet] = defaultdict(RuleSet)
"""By the composite that they find."""


def reshaped(x: Tensor, shape: Sizes) -> Tensor:
    """`x` in another shape, without the reshapes that this makes needless."""
    while x.shape != tuple(shape) and (found := produced_by(x, torch.reshape)):
        x = found["x"]
    return x.reshape(*shape)


def in_place_of(root: Tensor, y: Tensor) -> Tensor:
    """`y`, unless the constants of the formula broadcast its result to a larger shape."""
    if y.shape != root.shape[root.rank - y.rank :] or any(size != 1 for size in root.shape[: root.rank - y.rank]):
        raise Refusal("its operands broadcast")
    return y.reshape(*root.shape)


class Finder(Rewriter):
    """A rule takes the result of its op, and looks back from there. Near misses of what is kept become remarks."""

    def __init__(self, function: func.FuncOp, rules: RuleSet, analysis: Analysis, kept_names: Collection[str]) -> None:
        super().__init__(function, rules, analysis)
        self.kept_names = kept_names
        self.misses: dict[Operation, NearMiss] = {}

    def invoke(self, rule: Rule, op: Operation) -> Sequence[SSAValue | None]:
        root = self.analysis.tensor(op.results[0])
        require(root.content is None, "its result is known")
        (y,) = torch.as_tuple(rule.function(root))
        return [y.value]

    def declined(self, rule: Rule, op: Operation, reason: Refusal) -> None:
        if isinstance(reason, NearMiss) and any(name.endswith(reason.composite) for name in self.kept_names):
            self.misses[reason.anchor] = reason


def find(ctx: Context, module: ModuleOp, rules: RuleSet) -> set[Operation]:
    """Run the rules, and return the ops that are almost a composite which the module keeps."""
    missed = set()
    for function in functions(module):
        finder = Finder(function, rules, analysis_of(ctx, function, Analysis), kept.wanted_composites(module))
        finder.run()
        for op, miss in finder.misses.items():
            if op.parent is not None:
                remark(op, Topic.KEEP, str(miss))
                missed.add(op)
    return missed


def is_kept(composite: str) -> bool:
    """Whether the user has asked for it. It is then formed even where it only nearly equals what it replaces."""
    finder = running()
    return isinstance(finder, Finder) and composite in finder.kept_names


def operands_of(root: Tensor) -> torch.Arguments:
    """The arguments of the op that a rule starts from."""
    made = maker(root)
    assert made is not None
    return dict(made.arguments)
