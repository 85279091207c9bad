"""The `fuse-rows` pass: kernels that hand each other only rows go into one `kernel.rows`.

Softmax, layer norm and attention each become one function this way, without a pattern for any of them. So does an
inverted residual, as a band.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from unspool.dialects.core import dims, provenance
from unspool.dialects.kernel import RowsOp, YieldOp
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.kernels.bands import BAND_BYTES, band_around
from unspool.passes.kernels.catalogue import Catalogue, KernelPass, catalogue_of
from unspool.passes.kernels.faults import naming
from unspool.passes.kernels.loop_nests import estimate
from unspool.passes.kernels.row_groups import Member, RowGroup, feeds_only, row_group, runs_across_rows
from unspool.passes.kernels.wrapping import kernels_in
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.remarks import Topic, remark, withdraw
from unspool.passes.targets.attribute import target_of

_FEWEST_ROWS = 4
"""With fewer, threads would have nothing to share out, where each kernel by itself cuts up its own loops."""
_MOST_KERNELS = 16
"""A masked attention has about ten. More would only make one function slow to compile."""
_MOST_TRIES = 2 * _MOST_KERNELS
"""A try takes time in proportion to the group, and a group can have hundreds of producers."""
_ROW_SHARE_OF_L2 = 4
"""A row of a temporary may fill a quarter of the cache, which leaves room for those that it is made from."""
_ELEMENT_BYTES = 4


@dataclass(frozen=True)
class FuseRows(KernelPass):
    """Nest kernels that only hand each other rows in one `kernel.rows`, to be run a block of rows at a time."""

    name = "fuse-rows"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        longest_row = target_of(op).l2_bytes // _ROW_SHARE_OF_L2 // _ELEMENT_BYTES
        for function in functions(op):
            catalogue = catalogue_of(ctx, function)
            groups = list(_groups(_unscheduled(function, catalogue), longest_row))
            for group in groups:
                _wrap(group, catalogue.analysis)
            withdraw((inner for group in groups for inner in _kept_in_cache(group)), Topic.FUSION)


def _groups(members: list[Member], longest_row: int) -> Iterator[RowGroup]:
    position = {member: at for at, member in enumerate(members)}
    free: dict[SSAValue, Member] = {member.op.results[0]: member for member in members}
    for find in (partial(_grow, position=position, longest_row=longest_row), band_around):
        for start in reversed(members):
            if start.op.results[0] in free and (group := find(start, free)):
                yield group
                for member in group.members:
                    del free[member.op.results[0]]


def _kept_in_cache(group: RowGroup) -> list[Operation]:
    return [op for member in group.members[:-1] for op in member.op.body.block.ops]


def _unscheduled(function: func.FuncOp, catalogue: Catalogue) -> list[Member]:
    members = []
    for op in kernels_in(function):
        with naming(op):
            if not op.schedules and (member := Member.of(op, catalogue)) and not member.kernel.parts:
                members.append(member)
    return members


def _grow(
    last: Member, free: Mapping[SSAValue, Member], position: Mapping[Member, int], longest_row: int
) -> RowGroup | None:
    """The group that ends in `last`, with every producer that only feeds it and has the same rows."""
    group: RowGroup | None = None
    members = [last]
    tried: set[Member] = set()
    while len(members) < _MOST_KERNELS and len(tried) < _MOST_TRIES:
        producers = {free[value] for member in members for value in member.op.operands if value in free}
        if not producers - tried:
            break
        # The latest first, since every reader of a producer must be in the group before it.
        producer = max(producers - tried, key=position.__getitem__)
        tried.add(producer)
        if not feeds_only(producer, members):
            continue  # Another reader needs the whole tensor, so it cannot be made a row at a time.
        candidate = row_group([producer, *members])
        if candidate is None:
            continue
        if reason := _drawback(candidate, longest_row):
            if not candidate.has_product:
                remark(producer.op, Topic.FUSION, reason)
        elif group is None or _keeps_rows_whole(group, candidate):
            group = candidate
            members = list(candidate.members)
    # Without a reduction, fusion has already joined whatever it pays to join.
    return group if any(member.nest.reduction for member in members) else None


def _keeps_rows_whole(group: RowGroup, larger: RowGroup) -> bool:
    """Fewer axes for the rows make each row longer. That is harmless only where a row was one element."""
    return larger.shape == group.shape or all(dims.product(shape) == 1 for shape in group.row_shapes)


def _drawback(group: RowGroup, longest_row: int) -> str | None:
    for member, loops in zip(group.members, group.loops):
        packing = member.op.packing
        if member.product and packing and (member.product.has_constant_weights or packing.by_panel):
            return "a few rows at a time would stream the weights again and again"
        if not member.product and runs_across_rows(member, loops):
            return "neighbours in memory belong to different rows, so a block of rows would cut vectors short"
    for shape in group.row_shapes:
        axes = [size for size in shape if size != 1]
        length = dims.product(axes)
        # Of an unknown length, one axis is likely to be a sequence, and several an image.
        if length > longest_row if isinstance(length, int) else len(axes) > 1:
            return "a row of its result may not fit in the cache"
    if estimate(dims.product(group.shape)) < _FEWEST_ROWS:
        return f"there are fewer than {_FEWEST_ROWS} rows"
    return None


def _wrap(group: RowGroup, analysis: Analysis) -> None:
    ops = [member.op for member in group.members]
    last = ops[-1]
    rows = RowsOp.create(result_types=last.result_types, regions=[Region(Block())])
    rows.location = provenance.fused(op.location for op in ops)
    rows.set_number("axes", len(group.shape))
    if group.reaches:
        rows.set_number("band", BAND_BYTES)
    Rewriter.insert_op(rows, InsertPoint.after(last))
    for old, new in zip(last.results, rows.results):
        analysis.record_shape(new, analysis.shape(old))
        old.replace_all_uses_with(new)
    for op in ops:
        op.detach()
    rows.body.block.add_ops([*ops, YieldOp(*last.results)])
