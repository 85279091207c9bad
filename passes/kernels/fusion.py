"""The `fuse-kernels` pass: groups ops into kernels, so that what passes between them never reaches memory.

%sums = linalg.generic ... "reduction" ...       %y = kernel.fused (%a = %x : ...) -> (...) {
%y = linalg.generic ins(%sums) ...         =>      %sums = linalg.generic ... "reduction" ...
                                                   %b = linalg.generic ins(%sums) ...
                                                   kernel.yield %b
                                                 }
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, update_wrapper

from xdsl.context import Context
from xdsl.dialects import tensor
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from unspool.dialects.core import provenance
from unspool.dialects.core.walking import all_ops
from unspool.dialects.kernel import FusedOp
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.kernels.byte_signs import match_byte_signs
from unspool.passes.kernels.byte_tables import look_up_byte_functions
from unspool.passes.kernels.byte_windows import lengthen_byte_sums, lengthen_byte_windows
from unspool.passes.kernels.catalogue import KernelPass, catalogue_of
from unspool.passes.kernels.grouping import Grouping
from unspool.passes.kernels.indexing import Indexing, Role
from unspool.passes.kernels.wrapping import blocks_of, statements_in, wrap
from unspool.passes.linalg_rewrites.editing import Editor
from unspool.passes.linalg_rewrites.normalization import normalize
from unspool.passes.linalg_rewrites.shuffles import select_shuffled_parts
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.dead_code import remove_dead_code
from unspool.passes.targets.attribute import target_of


@dataclass(frozen=True)
class FuseKernels(KernelPass):
    """Wrap each reduction with the elementwise ops after it, and each other chain of them, in a `kernel.fused`.

    Slices, reshapes, transposes, broadcasts and pads are repeated in every kernel that reads them. It runs
    `normalize-linalg` first.
    """

    name = "fuse-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        match_signs = update_wrapper(partial(match_byte_signs, target_of(op)), match_byte_signs)
        for function in functions(op):
            normalize(function)
            analysis = catalogue_of(ctx, function).analysis
            editor = Editor(function, analysis)
            editor.sweep(select_shuffled_parts, match_signs, lengthen_byte_sums, lengthen_byte_windows)
            look_up_byte_functions(editor)
            blocks = [block for owner in (function, *statements_in(function)) for block in blocks_of(owner)]
            # Every block is grouped before any op moves, while the analysis can still follow all of them.
            indexing = Indexing(analysis)
            for block, grouping in [(block, Grouping(block, indexing)) for block in blocks]:
                _wrap_groups(block, grouping, analysis)
            remove_dead_code(function)


def _wrap_groups(block: Block, grouping: Grouping, analysis: Analysis) -> None:
    position = {op: at for at, op in enumerate(block.ops)}
    # A view may be in several groups, so it is copied. Any other op is in one.
    moved = {op for op, role in grouping.roles.items() if role is not Role.VIEW}
    stored: dict[SSAValue, SSAValue] = {}
    for group in reversed(grouping.groups):
        ops = _with_empties_where_used(sorted(group.ops, key=position.__getitem__))
        following = group.root.next_op
        assert following is not None
        kernel = wrap(ops, group.root.results, moved=moved, replaced=stored)
        # Many nodes share one empty tensor.
        kernel.location = provenance.fused(op.location for op in ops if not isinstance(op, tensor.EmptyOp))
        Rewriter.insert_op(kernel, InsertPoint.before(following))
        for old, new in zip(group.root.results, kernel.results):
            stored[old] = new
            analysis.record_shape(new, analysis.shape(old))
    for inside, outside in stored.items():
        _use_outside(inside, outside)


def _with_empties_where_used(ops: list[Operation]) -> list[Operation]:
    """A shared empty tensor stands at its first user of all, which would make equal kernels differ in order."""
    empties = {op for op in ops if isinstance(op, tensor.EmptyOp)}
    ordered: dict[Operation, None] = {}
    for op in ops:
        if op not in empties:
            used = (value.owner for inner in all_ops(op) for value in inner.operands)
            ordered |= dict.fromkeys([*(owner for owner in used if owner in empties), op])  # type: ignore[list-item]
    return list(ordered)


def _use_outside(old: SSAValue, new: SSAValue) -> None:
    kernel = new.owner
    assert isinstance(kernel, FusedOp)
    new.name_hint = old.name_hint
    for use in list(old.uses):
        user: Operation = use.operation
        if user.parent is not kernel.body.block:
            user.operands[use.index] = new
