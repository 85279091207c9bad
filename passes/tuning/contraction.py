"""The one schedule for matrix products and convolutions, driven by their indexing maps.

An item of work is a block of rows times one panel of packed weights. Register tiles cover the block; a long depth is
cut so that the part of the panel in use stays in cache.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import product

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Symbol
from unspool.passes.builders.scalars import splat
from unspool.passes.targets.processors import CACHE_LINE
from unspool.passes.tuning import loop_order
from unspool.passes.tuning.blocking import Blocking
from unspool.passes.tuning.buffers import Buffer, flattened, load_vector, prefetch, scratch, store_vector
from unspool.passes.tuning.evaluation import Evaluator, Lanes
from unspool.passes.tuning.kernels import Loop, Read, constant_array, unflattened
from unspool.passes.tuning.tiles import Place
from unspool.passes.tuning.vectorization import emit_vectorized


def emit_product(plan: Blocking, threads: bool) -> None:
    total, size = plan.rows.size, plan.row_block(threads)
    blocks = dims.ceildiv(total, size)
    items = Loop.over(blocks * plan.panels)

    def item(at: dict[Symbol, Dim]) -> None:
        # Each thread takes a run of items, and so its own part of whichever operand is the larger.
        position, by_rows = at.pop(items.symbol), dims.less(plan.column.size, total)
        rows_first = dims.delinearize(position, (blocks, plan.panels))
        panels_first = dims.delinearize(position, (plan.panels, blocks))[::-1]
        block, panel = (dims.where(by_rows, *choices) for choices in zip(rows_first, panels_first))
        rows = loop_order.block_of(total, size, _as_symbol(block, blocks)) if blocks != 1 else (0, total)
        with _padding(plan) as padding:
            _Block(plan, at, rows, _as_symbol(panel, plan.panels), padding).emit(most_rows=dims.bounds(size)[1])

    loops = [*plan.outer, items]
    if threads:
        current().parallel(dims.product(loop.size for loop in loops), lambda index: item(unflattened(index, loops)))
    else:
        loop_order.iterate(loops, item, threads=False)


def _as_symbol(index: Dim, limit: Dim) -> Dim:
    """An index whose range is known, and whose spelling no longer matters."""
    return index if isinstance(index, int) else current().symbol(current().index(index), limit=limit)


@contextmanager
def _padding(plan: Blocking) -> Iterator[SSAValue | None]:
    """A run of the pad value, which stands in for the data of a tap that falls outside."""
    data, run, lanes = plan.stage.reads[0], plan.depth[-1].size, plan.tile.lanes
    if not data.guards:
        yield None
        return
    fill, vectors = plan.frame.scalars[data.fills[0]], dims.ceildiv(run, lanes)
    assert isinstance(fill, SSAValue)
    with scratch(fill.type, vectors * lanes) as memory:
        filled = splat(fill, elements.vector_type(fill.type, lanes))
        current().loop(0, vectors, lambda at: store_vector(filled, memory, at * lanes))
        yield flattened(memory, run)


class _Block:
    """One item of work. Its stage has only the block's rows and columns left as parallel loops."""

    def __init__(
        self, plan: Blocking, at: dict[Symbol, Dim], rows: tuple[Dim, Dim], panel: Dim, padding: SSAValue | None
    ) -> None:
        self.plan, self.frame, self.tile, self.padding = plan, plan.frame, plan.tile, padding
        columns = loop_order.block_of(plan.column.size, self.tile.columns, panel)
        stage, self.rows = plan.stage.bound(at).restricted(plan.rows, *rows)
        self.stage, self.columns = stage.restricted(plan.column, *columns)
        self.panel_start = self.frame.offset(plan.weights.bound(at | {plan.column.symbol: columns[0]}))

    def emit(self, most_rows: int) -> None:
        cover = partial(self.tile.cover, self.rows.size, self.plan.rows.size)
        if self.plan.finishes_in_registers:
            return cover(self._whole_tile)
        depth, size, nest = self.plan.depth[0].size, self.plan.depth_block, self.stage.reduction
        assert nest is not None
        with scratch(elements.storage_type(self.plan.multiplier.sums), most_rows * self.tile.columns) as sums:
            parts = 1 if size == depth else dims.ceildiv(depth, size)
            current().loop(0, parts, lambda part: cover(partial(self._partial_tile, sums, part)))
            frame = self.frame.including({nest.op.results[0]: Buffer(sums, (most_rows, self.tile.columns))})
            emit_vectorized(frame, self.stage.after_reduction((self.rows.index, self.columns.index)), threads=False)

    def _whole_tile(self, row: Dim, height: int) -> None:
        sums = self._multiply(row, self._first_sums(row, height), 0, self.plan.depth[0].size)
        lanes, stage = Lanes(self.tile.lanes), replace(self.stage, reads=())
        evaluator = Evaluator(self.frame, stage.kernel, lanes)
        for (r, v), value in zip(product(range(height), range(self.tile.vectors)), sums):
            at = {self.rows.symbol: row + r, self.columns.symbol: v * lanes.count + lanes.index}
            evaluator.finish(stage.bound(at), [value])

    def _partial_tile(self, memory: SSAValue, part: Dim, row: Dim, height: int) -> None:
        """Add one block of the depth to a tile of sums that waits in `memory`."""
        offsets = [row * self.tile.columns + at * self.tile.lanes for at in range(height * self.tile.vectors)]
        sums = current().branch(
            dims.equal(part, 0),
            lambda: self._first_sums(row, height),
            lambda: [load_vector(memory, offset, self.tile.lanes) for offset in offsets],
        )
        start, count = loop_order.block_of(self.plan.depth[0].size, self.plan.depth_block, part)
        for value, offset in zip(self._multiply(row, sums, start, count), offsets):
            store_vector(value, memory, offset)

    def _first_sums(self, row: Dim, height: int) -> list[SSAValue]:
        """Zeros. While the tile is multiplied, the lines that its epilogue will touch are fetched."""
        for access in loop_order.accesses(self.stage)[1:]:
            offset, buffer = self.frame.offset(access), self.frame.buffers[access.tensor]
            is_stream = dims.stride(offset, self.columns.symbol) == 1 and self.rows.symbol in dims.symbols(offset)
            if is_stream and not buffer.is_scratch:
                line = CACHE_LINE // elements.dtype_of(buffer.memory.type).itemsize
                for r, column in product(range(height), range(0, self.tile.columns, line)):
                    at = {self.rows.symbol: row + r, self.columns.symbol: column}
                    prefetch(buffer.memory, dims.substitute(offset, at))
        return self.plan.multiplier.zeros(height)

    def _multiply(self, row: Dim, sums: Sequence[SSAValue], start: Dim, count: Dim) -> Sequence[SSAValue]:
        """Add to a tile the products of `count` iterations of the outermost depth loop, from `start`."""
        plan, multiplier, depth = self.plan, self.plan.multiplier, self.plan.depth
        group, weights = multiplier.group, self.frame.buffers[plan.weights.tensor].memory
        rows = [self.stage.reads[0].bound({self.rows.symbol: row + r}) for r in range(len(sums) // self.tile.vectors)]
        ranges = [(start, count), *((0, loop.size) for loop in depth[1:])]
        first_step, steps = start * plan.inner_depth // group, count * plan.inner_depth // group
        # Constant weights come from memory, so the block's tiles between them fetch the next block.
        following = self.panel_start + (first_step + steps) * self.tile.columns * group
        pace = multiplier.prefetch_step(dims.ceildiv(self.rows.size, self.tile.rows))
        is_constant = constant_array(plan.weights.tensor) is not None

        def nest(taps: tuple[Dim, ...], sums: Sequence[SSAValue]) -> Sequence[SSAValue]:
            first, number = ranges[len(taps)]
            if len(taps) < len(depth) - 1:
                return current().loop(0, number, lambda at, *inner: nest((*taps, first + at), inner), sums)
            step = dims.linearize((*taps, first), (loop.size for loop in depth)) // group
            runs = [self._run(read.bound(dict(zip((loop.symbol for loop in depth), taps)))) for read in rows]

            def data(at: Dim) -> list[Place]:
                position = {depth[-1].symbol: first + at}
                return [(memory, dims.substitute(offset, position)) for memory, offset in runs]

            def ahead(at: Dim) -> Dim:
                return following + (row // self.tile.rows * steps + step - first_step + at) * pace

            panel = weights, self.panel_start + step * self.tile.columns * group
            return multiplier.run(sums, number, data, panel, ahead if is_constant else None)

        return nest((), sums)

    def _run(self, read: Read) -> Place:
        """Where one row's run of data is, in terms of the innermost depth loop."""
        buffer = self.frame.buffers[read.tensor]
        memory, offset = buffer.memory, self.frame.offset(read)
        inside, along = dims.all_of(*read.guards), self.plan.depth[-1].index
        if inside == 1 or self.padding is None:
            return memory, offset
        if memory.type != self.padding.type:  # scratch memory has its size in its type
            memory = flattened(memory, dims.product(buffer.shape))
        chosen = current().value(arith.SelectOp, (current().condition(inside), memory, self.padding), memory.type)
        return chosen, dims.where(inside, offset - along, 0) + along
