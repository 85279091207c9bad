"""The passes that run the rewrites."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.passes import ModulePass

from unspool.dialects import onnx
from unspool.dialects.core import kept
from unspool.dialects.onnx.bookkeeping import RELIES_ON_NAMES
from unspool.dialects.onnx.versions import consistent_opset
from unspool.passes.onnx_rewrites.registry import catalogue, checked_names
from unspool.passes.onnx_rewrites.rewriter import History, OnnxRewriter
from unspool.passes.onnx_rewrites.shapes import write_types
from unspool.passes.rewriting.conversion import functions


def simplify(
    module: ModuleOp,
    disable: Iterable[str] = (),
    history: History | None = None,
    for_comparison: bool = False,
    exact: bool = False,
) -> None:
    """Apply every rewrite that is not disabled, to a fixed point, and bring the types up to date."""
    # A GELU that ends in its factor of one half would lose that to the convolution after it.
    in_the_way = ["fold-input-scale"] if "gelu" in kept.wanted_composites(module) else []
    disabled = checked_names([*disable, *in_the_way])
    opsets = {**onnx.opsets(module), "": consistent_opset(module)}
    for function in functions(module):
        if len(function.body.blocks) == 1:
            rewriter = OnnxRewriter(function, opsets, disabled, history, for_comparison=for_comparison, exact=exact)
            has_changed = rewriter.run()
            write_types(rewriter.analysis)
            if has_changed and rewriter.analysis.repeated_sizes:
                function.attributes[RELIES_ON_NAMES] = UnitAttr()


@dataclass(frozen=True)
class Simplify(ModulePass):
    """Clean up and rewrite the graph to a fixed point. `disable` switches rewrites off; `only` keeps just these.

    With `exact`, no scale is folded into weights that it would round.
    """

    name = "onnx-simplify"

    disable: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    exact: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        others = catalogue().keys() - checked_names(self.only) if self.only else ()
        simplify(op, [*self.disable, *others], exact=self.exact)


@dataclass(frozen=True)
class FoldConstants(ModulePass):
    """Replace every node whose result is known by a constant, unless that would make the model larger."""

    name = "onnx-fold-constants"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        Simplify(only=("fold-constants",)).apply(ctx, op)
