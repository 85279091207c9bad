"""The `plan-threads` pass: each iteration of an `scf.parallel` that is left is one task of the thread pool.

scf.parallel (%i) = (0) to (1000) {          scf.parallel (%task) = (0) to (8) {
  ...                                   =>     scf.for %i = 125 * %task to 125 * (%task + 1) { ... }
}                                            }
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from unspool.dialects.core import dims
from unspool.dialects.core.builder import INDEX, Builder, current
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import UnspoolError
from unspool.dialects.core.walking import all_ops
from unspool.passes.linalg_to_loops.work import Work
from unspool.passes.rewriting.dead_code import erase, remove_dead_code
from unspool.passes.targets.attribute import target_of


@dataclass(frozen=True)
class PlanThreads(ModulePass):
    """Cut each `scf.parallel` into even, contiguous tasks, and make small or nested ones sequential.

    A task has at least `grain` instructions, a few microseconds, which repays the microsecond that a parallel region
    takes to start. A region has at most `tasks`: enough for stealing to even out the threads, however many there are.
    """

    name = "plan-threads"

    grain: int = 12_000
    tasks: int = 96

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.grain < 1 or self.tasks < 1:
            raise UnspoolError("plan-threads: grain and tasks must be positive")
        lanes = target_of(op).lanes
        functions = {f.sym_name.data: f for f in op.ops if isinstance(f, func.FuncOp) and f.body.blocks}
        in_tasks = _called_from_tasks(functions)
        callees: dict[str, int] = {}
        for name in in_tasks:
            estimate = Work(functions[name], lanes, callees).of_block(functions[name].body.blocks[0], op)
            callees[name] = dims.bounds(estimate)[1]
        for name, function in functions.items():
            loops = [inner for inner in all_ops(function) if isinstance(inner, scf.ParallelOp) and not inner.results]
            if loops:
                self._plan(function, loops, Work(function, lanes, callees), sequential=name in in_tasks)

    def _plan(self, function: func.FuncOp, loops: list[scf.ParallelOp], work: Work, *, sequential: bool) -> None:
        outermost = [loop for loop in loops if not sequential and not _is_in_task(loop)]
        plans = {loop: self._task_count(loop, work) for loop in outermost}
        for loop in reversed(loops):
            if loop not in plans:
                with Builder() as builder:
                    builder.before(loop)
                    _run_in_order(loop, loop.lowerBound[0], loop.upperBound[0])
                erase(loop)
        with Builder() as builder:
            for loop, (count, tasks) in plans.items():
                builder.before(loop)
                if tasks == 1:
                    _run_in_order(loop, loop.lowerBound[0], loop.upperBound[0])
                elif tasks == count and len(loop.step) == 1:
                    continue
                else:
                    _run_in_chunks(loop, count, tasks, work)
                erase(loop)
        remove_dead_code(function)

    def _task_count(self, loop: scf.ParallelOp, work: Work) -> tuple[Dim, Dim]:
        """How many items the loop's first axis has, and how many tasks they make."""
        count, *others = (work.trips(*limits) for limits in zip(loop.lowerBound, loop.upperBound, loop.step))
        each = work.of_block(loop.body.block, loop) * dims.product(others)
        if dims.bounds(each)[0] >= self.grain:
            return count, dims.clamp(count, 1, self.tasks)
        # An even number, because a few tasks are most often shared by two, four or eight threads.
        worthwhile = count * each // (2 * self.grain) * 2
        return count, dims.clamp(dims.minimum(worthwhile, count), 1, self.tasks)


def _is_in_task(op: Operation) -> bool:
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, scf.ParallelOp):
        parent = parent.parent_op()
    return parent is not None


def _called_from_tasks(functions: dict[str, func.FuncOp]) -> list[str]:
    """The functions that run inside a parallel loop, each after those that it calls."""
    calls = {name: [op for op in all_ops(f) if isinstance(op, func.CallOp)] for name, f in functions.items()}
    seen: set[str] = set()

    def reach(call: func.CallOp) -> Iterator[str]:
        name = call.callee.root_reference.data
        if name in functions and name not in seen:
            seen.add(name)
            for inner in calls[name]:
                yield from reach(inner)
            yield name

    return [name for found in calls.values() for call in found if _is_in_task(call) for name in reach(call)]


def _run_in_chunks(loop: scf.ParallelOp, count: Dim, tasks: Dim, work: Work) -> None:
    start = work.analysis.size(loop.lowerBound[0])
    step = work.analysis.size(loop.step[0])

    def task(number: Dim) -> None:
        first, last = (start + dims.maximum(count, 0) * edge // tasks * step for edge in (number, number + 1))
        _run_in_order(loop, current().index(first), current().index(last))

    current().parallel(tasks, task)


def _run_in_order(loop: scf.ParallelOp, start: SSAValue, stop: SSAValue) -> None:
    """Move the body into `scf.for` loops that run the first axis from `start` to `stop`, and share one scratch."""
    builder = current()
    body = loop.body.block
    allocations, deallocations = _scratch(loop)
    for op in (*allocations, *deallocations):
        op.detach()
    limits = [(start, stop, loop.step[0]), *list(zip(loop.lowerBound, loop.upperBound, loop.step))[1:]]
    blocks = [Block(arg_types=[INDEX]) for _ in limits]
    erase(body.ops.last)  # type: ignore[arg-type]
    Rewriter.inline_block(body, InsertPoint.at_end(blocks[-1]), [block.args[0] for block in blocks])

    def nest(blocks: Sequence[Block]) -> None:
        with builder.inside(blocks[0]):
            if len(blocks) > 1:
                nest(blocks[1:])
            builder.emit(scf.YieldOp, ())
        builder.insert(scf.ForOp.create(operands=limits[-len(blocks)], regions=[Region(blocks[0])]))

    for op in allocations:
        builder.insert(op)
    nest(blocks)
    for op in deallocations:
        builder.insert(op)


def _scratch(loop: scf.ParallelOp) -> tuple[list[Operation], list[Operation]]:
    """The allocations that live for one iteration and have the same size in all, and their deallocations."""
    body = loop.body.block
    allocations: list[Operation] = []
    deallocations: list[Operation] = []
    for op in body.ops:
        if isinstance(op, memref.AllocOp | memref.AllocaOp) and not any(loop.is_ancestor(v.owner) for v in op.operands):
            frees = [use.operation for use in op.memref.uses if isinstance(use.operation, memref.DeallocOp)]
            if isinstance(op, memref.AllocaOp) or (len(frees) == 1 and frees[0].parent is body):
                allocations.append(op)
                deallocations += frees
    return allocations, deallocations
