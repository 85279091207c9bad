"""What the passes of one run share, so that each need not analyse the module again."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar, TypeVar, cast

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from unspool.passes.analysis.shapes import Analysis

_Analysis = TypeVar("_Analysis")


class Run(Context):
    """The context that the pipeline gives its passes. Given any other, a pass analyses for itself."""

    def __init__(self, library: object = None) -> None:
        super().__init__()
        self.library = library
        """Where `emit-kernels` puts its functions, if not into the module."""
        self.analyses: dict[tuple[object, func.FuncOp], object] = {}

    def run(self, current: ModulePass, module: ModuleOp) -> None:
        """Afterwards, only the analysis that the pass vouches for is left."""
        current.apply(self, module)
        kept = current.keeps if isinstance(current, CarefulPass) else None
        self.analyses = {key: found for key, found in self.analyses.items() if key[0] is kept}


class CarefulPass(ModulePass):
    """A pass that leaves an analysis true of the module, whatever it changes."""

    keeps: ClassVar[type] = Analysis


def analysis_of(ctx: Context, function: func.FuncOp, kind: Callable[[func.FuncOp], _Analysis]) -> _Analysis:
    """`kind(function)`, or the one that an earlier pass of this run has kept."""
    if not isinstance(ctx, Run):
        return kind(function)
    if (kind, function) not in ctx.analyses:
        ctx.analyses[kind, function] = kind(function)
    return cast(_Analysis, ctx.analyses[kind, function])
