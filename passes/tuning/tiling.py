"""Gives every kernel its schedule."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Shape
from unspool.passes.drivers.conversion import functions
from unspool.passes.drivers.dead_code import remove_dead_code
from unspool.passes.tuning import loop_order
from unspool.passes.tuning.blocking import Blocking
from unspool.passes.tuning.buffers import Buffer, scratch
from unspool.passes.tuning.contraction import emit_product
from unspool.passes.tuning.evaluation import Frame
from unspool.passes.tuning.kernels import Kernel, Stage, estimate, kernel_of, regions_in
from unspool.passes.tuning.outlining import Outliner
from unspool.passes.tuning.products import product_of
from unspool.passes.tuning.rows import RowGroup, row_group_of
from unspool.passes.tuning.vectorization import emit_vectorized

_ROWS_WITH_A_PRODUCT = 24
"""A whole number of register tiles of every height, and enough of them to pay for a pass over the weights."""
_MOST_ROWS = 16


def _emit_stage(frame: Frame, stage: Stage, threads: bool) -> None:
    product = product_of(stage, packed=True)
    if plan := product and Blocking.of(frame, product):
        emit_product(plan, threads)
    else:
        emit_vectorized(frame, stage, threads)


def _emit_kernel(kernel: Kernel, frame: Frame) -> None:
    for stage in kernel.stages:
        _emit_stage(frame, stage, threads=True)


def _has_product(kernel: Kernel) -> bool:
    return product_of(kernel.stages[0], packed=True) is not None


def _rows_per_block(group: RowGroup, frame: Frame) -> int:
    if any(map(_has_product, group.kernels)):
        return _ROWS_WITH_A_PRODUCT
    # Several rows at a time hide the latency of each one's reduction, as long as they stay in the first-level cache.
    row_bytes = 4 * sum(estimate(group.row_size(temporary)) for temporary in group.temporaries)
    return max(min(frame.target.l1_bytes // 4 // row_bytes, _MOST_ROWS, estimate(group.shape[-1]) // 4), 1)


def _overwritten(group: RowGroup, position: int) -> SSAValue | None:
    """A temporary that a kernel is the last to read, and reads just where it writes its own."""
    stage, shape = group.kernels[position].stage, group.kernels[0].indexing.shape
    later = {read.tensor for kernel in group.kernels[position + 1 :] for read in kernel.stage.reads}
    (store,) = stage.stores
    for old in group.temporaries[:position]:
        indices = {read.indices for read in stage.reads if read.tensor is old}
        alike = old.type == store.tensor.type and shape(old) == shape(store.tensor)
        if alike and old not in later and indices == {store.target} and not stage.reduction:
            return old
    return None


def _emit_rows(group: RowGroup, frame: Frame) -> None:
    *outer, total = group.shape
    most = _rows_per_block(group, frame)
    counts = (*outer, dims.ceildiv(total, most))

    def block_shape(temporary: SSAValue) -> Shape:
        *inner, last = group.kernels[0].indexing.shape(temporary)[len(outer) :]
        if not inner:
            return (*[1] * len(outer), most)
        # Rows start on a vector, so that no load straddles two cache lines.
        pitch = last if last == 1 else dims.ceildiv(last, frame.target.lanes) * frame.target.lanes
        return (*[1] * len(outer), most, *inner[1:], pitch)

    def item(index: Dim) -> None:
        *leading, block = dims.delinearize(index, counts)
        start, count = loop_order.block_of(total, most, block)
        buffers: dict[SSAValue, Buffer] = {}
        with ExitStack() as stack:
            for position, temporary in enumerate(group.temporaries):
                if (old := _overwritten(group, position)) is not None:
                    buffers[temporary] = buffers[old]
                    continue
                shape = block_shape(temporary)
                memory = stack.enter_context(scratch(elements.element_of(temporary.type), dims.product(shape)))
                buffers[temporary] = Buffer(memory, shape, (*leading, start, *[0] * (len(shape) - len(counts))))
            for kernel, loops in zip(group.kernels, group.loops):
                fixed = zip(loops[:-1], (at for at, size in zip(leading, outer) if size != 1))
                stage, _ = kernel.stage.bound({loop.symbol: at for loop, at in fixed}).restricted(
                    loops[-1], start, count
                )
                _emit_stage(frame.including(buffers), stage, threads=False)

    current().parallel(dims.product(counts), item)


def _emit_group(group: RowGroup, results: list[SSAValue], frame: Frame) -> None:
    inner = dict(zip(group.kernels[-1].op.results, map(frame.buffers.__getitem__, results)))
    _emit_rows(group, frame.including(inner))  # type: ignore[arg-type]


def _kind(kernel: Kernel) -> str:
    stage = kernel.stages[0]
    if _has_product(kernel):
        return "convolution" if len(stage.window) > 1 else "matmul"
    return "reduction" if stage.reduction else "elementwise"


@dataclass(frozen=True)
class TileAndVectorize(ModulePass):
    """Turn each kernel into a function of vectorised loops on buffers; products get register tiles."""

    name = "tile-and-vectorize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            outliner = Outliner(op, function)
            for region in regions_in(function):
                if kernel := kernel_of(region, outliner.indexing):
                    outliner.outline(region, _kind(kernel), partial(_emit_kernel, kernel))
                elif group := row_group_of(region, outliner.indexing):
                    kind = "attention" if any(map(_has_product, group.kernels)) else "rows"
                    outliner.outline(region, kind, partial(_emit_group, group, list(region.results)))
            remove_dead_code(function)
