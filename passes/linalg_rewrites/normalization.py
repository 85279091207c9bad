"""The `normalize-linalg` pass: one spelling for each computation, whichever front end wrote it.

%b = linalg.broadcast ins(%bias) ...                     %0 = linalg.fill ins(%zero) ...
%y = linalg.conv_2d_nchw_fchw ins(%x, %w) outs(%b)  =>   %s = linalg.generic ins(%x, %w) outs(%0) ...
                                                         %y = linalg.generic ins(%s, %bias) ...
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.linalg.ops import BroadcastOp, ReduceOp
from xdsl.passes import ModulePass

from unspool.dialects.kernel import FusedOp, RowsOp
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.linalg_rewrites import bodies, flattening, narrowing, operands, tables
from unspool.passes.linalg_rewrites.editing import Editor, statements
from unspool.passes.linalg_rewrites.generics import generalize
from unspool.passes.linalg_rewrites.sizes import respell_sizes
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.dead_code import remove_dead_code


def normalize(function: func.FuncOp) -> None:
    ops = list(statements(function))
    if any(isinstance(op, FusedOp | RowsOp | scf.ExecuteRegionOp) for op in ops):
        return  # Its kernels are formed, and their decisions rest on the maps as they are.
    for op in ops:
        if isinstance(op, BroadcastOp | ReduceOp):
            generalize(op)
    if respell_sizes(function):
        remove_dead_code(function)
    Editor(function, Analysis(function)).sweep(
        operands.fold_moved_constant,
        operands.drop_unused_results,
        operands.drop_kept_axes,
        operands.inline_numbers,
        bodies.simplify_body,
        flattening.unflatten,
        narrowing.multiply_bytes,
        operands.read_factors_directly,
        operands.start_sums_at_zero,
        tables.narrow_table,
    )
    remove_dead_code(function)


@dataclass(frozen=True)
class NormalizeLinalg(ModulePass):
    """Undo what named ops and other front ends spell out: flattened batches, broadcast factors, and sizes in i64.

    `fuse-kernels` does this first.
    """

    name = "normalize-linalg"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            normalize(function)
