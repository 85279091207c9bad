"""Joins kernels that work on the same rows, as those of a softmax, a layer norm or an attention do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects.core import dims, provenance
from unspool.dialects.core.builder import Builder
from unspool.dialects.core.dims import Shape
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.drivers.conversion import functions
from unspool.passes.targets.attribute import target_of
from unspool.passes.targets.processors import Target
from unspool.passes.tuning.indexing import Indexing
from unspool.passes.tuning.kernels import (
    Kernel,
    Loop,
    close_region,
    constant_array,
    estimate,
    kernel_of,
    regions_in,
)
from unspool.passes.tuning.products import product_of

_FEWEST_ROWS = 4
_MOST_KERNELS = 16
_MOST_TRIES = 2 * _MOST_KERNELS
"""A try takes time in proportion to the group, and a group can have hundreds of producers."""
_ROW_SHARE_OF_L2 = 4


@dataclass(frozen=True)
class RowGroup:
    """Kernels in order, of which each but the last makes a temporary. Row by row, they need nothing else of those."""

    kernels: Sequence[Kernel]
    shape: Shape
    """The sizes of the leading axes of every temporary, which number the rows."""
    loops: Sequence[Sequence[Loop]]
    """For each kernel, its loops over the rows: one for each of those axes whose size is not 1."""

    @property
    def temporaries(self) -> list[SSAValue]:
        return [kernel.op.results[0] for kernel in self.kernels[:-1]]

    def row_size(self, temporary: SSAValue) -> dims.Dim:
        return dims.product(self.kernels[0].indexing.shape(temporary)[len(self.shape) :])

    @staticmethod
    def of(kernels: Sequence[Kernel]) -> RowGroup | None:
        temporaries = [kernel.op.results[0] for kernel in kernels[:-1]]
        simple = all(len(k.stages) == 1 and not any(v in temporaries for v in k.gathered) for k in kernels)
        if not temporaries or not simple or any(len(kernel.op.results) > 1 for kernel in kernels[:-1]):
            return None
        products = (product_of(kernel.stage, packed=True) for kernel in kernels)
        if any(product and product.tensor(product.weights) in temporaries for product in products):
            # Packed weights have a layout of their own, and serve every row.
            return None
        shapes = [kernels[0].indexing.shape(temporary) for temporary in temporaries]
        accesses = [
            [read.indices for read in kernel.stage.reads if read.tensor in temporaries]
            + [store.target for store in kernel.stage.stores if store.tensor in temporaries]
            for kernel in kernels
        ]
        if not all(accesses):
            return None
        rank, loops = 0, [list[Loop]() for _ in kernels]
        while rank < min(map(len, shapes)) and len({shape[rank] for shape in shapes}) == 1:
            if shapes[0][rank] != 1:
                found = [
                    _row_loop(kernel, {at[rank] for at in own}, shapes[0][rank])
                    for kernel, own in zip(kernels, accesses)
                ]
                if any(loop is None or loop in earlier for loop, earlier in zip(found, loops)):
                    break
                loops = [[*earlier, loop] for earlier, loop in zip(loops, found) if loop]
            rank += 1
        while rank and shapes[0][rank - 1] == 1:
            rank -= 1
        return RowGroup(kernels, shapes[0][:rank], loops) if rank else None


def _row_loop(kernel: Kernel, indices: set[dims.Dim], size: dims.Dim) -> Loop | None:
    product = product_of(kernel.stage, packed=True)
    candidates = [loop for loop in kernel.stage.parallel if not product or loop != product.column]
    return next((loop for loop in candidates if indices == {loop.index} and loop.size == size), None)


def _runs_across_rows(kernel: Kernel, loops: Sequence[Loop]) -> bool:
    """Whether neighbours in memory belong to different rows, so that a block of rows would cut vectors short."""
    rows = {loop.symbol for loop in loops}
    for indices in (*(read.indices for read in kernel.stage.reads), kernel.stage.stores[0].target):
        moving = [found for index in indices if (found := {s for s in dims.symbols(index) if s.limit is not None})]
        if moving and moving[-1] <= rows and not all(symbols <= rows for symbols in moving):
            return True
    return False


def _is_worthwhile(group: RowGroup, target: Target) -> bool:
    plain = [pair for pair in zip(group.kernels, group.loops) if not product_of(pair[0].stage, packed=True)]
    if any(_runs_across_rows(kernel, loops) for kernel, loops in plain):
        return False
    for kernel in group.kernels:
        product = product_of(kernel.stage, packed=True)
        if product and constant_array(product.tensor(product.weights)) is not None:
            # A few rows at a time would stream the weights again and again.
            return False
    for temporary in group.temporaries:
        rest = [size for size in group.kernels[0].indexing.shape(temporary)[len(group.shape) :] if size != 1]
        size = dims.product(rest)
        if size * 4 > target.l2_bytes // _ROW_SHARE_OF_L2 if isinstance(size, int) else len(rest) > 1:
            return False
    return estimate(dims.product(group.shape)) >= _FEWEST_ROWS


def _grow(last: Kernel, free: dict[SSAValue, Kernel], position: dict[object, int], target: Target) -> RowGroup | None:
    """The group that ends in `last`, with every producer that only feeds it and has the same rows."""
    group, members, tried = None, [last], set[SSAValue]()
    while len(members) < _MOST_KERNELS and len(tried) < _MOST_TRIES:
        inputs = {value for kernel in members for value in kernel.inputs if value in free} - tried
        if not inputs:
            break
        tried.add(value := max(inputs, key=lambda found: position[found.owner]))
        private = all(any(kernel.op.is_ancestor(use.operation) for kernel in members) for use in value.uses)
        candidate = RowGroup.of([free[value], *members]) if private and value.owner.parent is last.op.parent else None
        if candidate and _is_worthwhile(candidate, target):
            whole_rows = (
                group is None
                or candidate.shape == group.shape
                or all(group.row_size(t) == 1 for t in group.temporaries)
            )
            if whole_rows:
                group, members = candidate, list(candidate.kernels)
    return group if group and any(kernel.stage.reduction for kernel in group.kernels) else None


def row_group_of(op: scf.ExecuteRegionOp, indexing: Indexing) -> RowGroup | None:
    """The group that `fuse-rows` made this region of."""
    *inner, terminator = op.region.blocks[-1].ops
    kernels = [kernel for nested in inner if (kernel := kernel_of(nested, indexing))]
    is_group = len(op.region.blocks) == 1 and len(kernels) == len(inner) > 1
    return RowGroup.of(kernels) if is_group and list(terminator.operands) == list(inner[-1].results) else None


def _wrap(group: RowGroup, builder: Builder) -> None:
    last, block = group.kernels[-1].op, Block()
    assert last.next_op is not None
    builder.before(last.next_op)
    builder.location = provenance.fused(kernel.op.location for kernel in group.kernels)
    uses = [list(result.uses) for result in last.results]
    for kernel in group.kernels:
        kernel.op.detach()
        block.add_op(kernel.op)
    for result, found in zip(close_region(block, last.results).results, uses):
        for use in found:
            use.operation.operands[use.index] = result


@dataclass(frozen=True)
class FuseRows(ModulePass):
    """Nest kernels that only hand each other rows in one `scf.execute_region`, to be run a block of rows at a time."""

    name = "fuse-rows"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            indexing, target, groups = Indexing(Analysis(function)), target_of(op), []
            kernels = [kernel for region in regions_in(function) if (kernel := kernel_of(region, indexing))]
            position: dict[object, int] = {kernel.op: at for at, kernel in enumerate(kernels)}
            free: dict[SSAValue, Kernel] = {kernel.op.results[0]: kernel for kernel in kernels}
            for kernel in reversed(kernels):
                if free.pop(kernel.op.results[0], None) and (group := _grow(kernel, free, position, target)):
                    groups.append(group)
                    for temporary in group.temporaries:
                        del free[temporary]
            with Builder() as builder:
                for group in groups:
                    _wrap(group, builder)
