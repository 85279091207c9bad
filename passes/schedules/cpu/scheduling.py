"""The `schedule-kernels` pass: gives a schedule to every kernel that has none.

kernel.fused (...)                    =>   ... attributes {schedule = #kernel.vectors<loops = [[0, 1]], along = 0>}
kernel.fused (...) {packing = ...}    =>   ... attributes {packing = ..., schedule = #kernel.tiles<height = 6, ...>}
kernel.rows attributes {axes = 1}     =>   kernel.rows attributes {axes = 1, block = 16}
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.ops import FillOp
from xdsl.ir import Operation

from unspool.dialects.core import dims
from unspool.dialects.kernel import FusedOp, RowsOp, Schedule, Vectors
from unspool.passes.kernels.catalogue import Catalogue, KernelPass, catalogue_of
from unspool.passes.kernels.faults import naming
from unspool.passes.kernels.loop_nests import Loop, LoopNest, estimate, trip_count
from unspool.passes.kernels.products import FEWEST_ROWS_TO_PACK
from unspool.passes.kernels.row_groups import Member
from unspool.passes.kernels.wrapping import statements_in
from unspool.passes.linalg_builder.structured import INDEPENDENT
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.remarks import Topic, remark
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.tiles.choice import choose_tiles
from unspool.passes.schedules.cpu.tiles.panels import panels_of
from unspool.passes.schedules.cpu.units import WorkUnit, kernels_of
from unspool.passes.schedules.cpu.vectors.choice import choose_vectors
from unspool.passes.targets.attribute import target_of
from unspool.passes.targets.processors import Target

_FEWEST_ITERATIONS_TO_REMARK = 256
"""Shorter scalar loops take less time than the call of a kernel and the start of its threads."""


class _Choice(NamedTuple):
    schedules: list[list[Schedule]]
    """For each kernel of a unit, one for each of its nests."""
    rows_per_block: int | None = None


@dataclass(frozen=True)
class ScheduleKernels(KernelPass):
    """Choose register tiles for each product with packed weights, and vector loops for any other kernel."""

    name = "schedule-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = target_of(op)
        for function in functions(op):
            catalogue = catalogue_of(ctx, function)
            for statement in statements_in(function):
                if isinstance(statement, FusedOp | RowsOp):
                    with naming(statement):
                        _schedule(statement, catalogue, target)
                elif reason := _why_scalar(statement):
                    remark(statement, Topic.SCALAR, reason)


def _schedule(op: FusedOp | RowsOp, catalogue: Catalogue, target: Target) -> None:
    unit = WorkUnit.of(op, catalogue)
    if unit is None:
        for kernel in kernels_of(op):
            if not catalogue.find(kernel):
                remark(kernel, Topic.SCALAR, catalogue.obstacle(kernel))
        return
    if unit.is_scheduled:
        return

    choose = _choose_for_group if isinstance(op, RowsOp) else _choose_for_kernel
    choice = catalogue.once((_Choice, unit.likeness()), partial(choose, unit, target))
    if isinstance(op, RowsOp) and choice.rows_per_block:
        op.set_number("block", choice.rows_per_block)
    for member, schedules in zip(unit.members, choice.schedules):
        if not member.op.schedules:
            member.op.set_schedules(schedules)
            _remark_on_scalar_loops(member)


def _choose_for_kernel(unit: WorkUnit, target: Target) -> _Choice:
    (member,) = unit.members
    frame = Frame(target, member.kernel)
    return _Choice([[_choose_for_nest(member, frame, nest, threads=True) for nest in member.kernel.nests]])


def _choose_for_group(unit: WorkUnit, target: Target) -> _Choice:
    blocks = unit.blocks(target)
    any_block = Loop.over(blocks.count).index
    schedules = []
    for position, member in enumerate(unit.members):
        frame, nest = blocks.work(position, any_block)
        schedules.append([_choose_for_nest(member, frame, nest, threads=blocks.is_band)])
    return _Choice(schedules, None if blocks.is_band else dims.bounds(blocks.size)[1])


def _choose_for_nest(member: Member, frame: Frame, nest: LoopNest, *, threads: bool) -> Schedule:
    panels = panels_of(member, frame.target)
    if panels is None:
        return choose_vectors(frame, nest, threads=threads)
    tiles = choose_tiles(frame, nest, panels, threads=threads)
    rows = trip_count(member.nest.numbered(tiles.rows))
    if panels.product.has_constant_weights or isinstance(rows, int) or dims.bounds(rows)[0] >= FEWEST_ROWS_TO_PACK:
        return tiles
    # A decoder's units have one row, and its prompt many. So few rows are not worth doing together.
    return replace(tiles, few_rows=replace(choose_vectors(frame, nest, threads=threads), jam=None))


def _remark_on_scalar_loops(member: Member) -> None:
    for nest, schedule in zip(member.kernel.nests, member.op.schedules):
        is_scalar = isinstance(schedule, Vectors) and schedule.along is None
        if is_scalar and estimate(trip_count(nest.loops)) >= _FEWEST_ITERATIONS_TO_REMARK:
            remark(member.op, Topic.SCALAR, "along each of its loops, vectors would be too short or need gathers")


def _why_scalar(op: Operation) -> str | None:
    """For an op that is in no kernel, and that does work for each element."""
    if isinstance(op, LinalgStructuredOperation) and not isinstance(op, FillOp):
        return "its body or its indexing fits no kernel"
    is_loop = isinstance(op, scf.ForOp | scf.WhileOp) and INDEPENDENT not in op.attributes
    if is_loop and any(inner.name == "tensor.insert" for region in op.regions for inner in region.ops):
        return "it is lowered to a loop that writes one element at a time"
    return None
