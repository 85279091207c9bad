"""The one schedule for matrix products and convolutions, driven by their indexing maps.

An item of work is a block of rows times one panel of packed weights. Register tiles cover the block; a long depth is
cut so that the part of the panel in use stays in cache.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from unspool.dialects import dims, elements
from unspool.dialects.builder import current
from unspool.dialects.dims import Dim, Symbol
from unspool.passes.processors import CACHE_LINE
from unspool.passes.scalars import splat
from unspool.passes.tuning import loop_order
from unspool.passes.tuning.buffers import Buffer, flattened, load_vector, prefetch, scratch, store_vector
from unspool.passes.tuning.evaluation import Evaluator, Frame, Lanes
from unspool.passes.tuning.indexing import Role
from unspool.passes.tuning.kernels import Loop, Read, Stage, constant_array, estimate, unflattened
from unspool.passes.tuning.products import Product, panel_width
from unspool.passes.tuning.tiles import Multiplier, Place, Tile
from unspool.passes.tuning.vectorization import emit_vectorized

_TILES_PER_BLOCK = 16
"""Enough to make one pass over a panel pay for fetching it."""
_MOST_OPS_IN_REGISTERS = 8
"""A longer epilogue needs more registers than the tile leaves, and is run as a loop instead."""
_PANEL_SHARE_OF_L2 = 8
"""The panel in use and the next one, which is prefetched, leave most of the cache to the data."""


def emit_product(frame: Frame, product: Product, threads: bool) -> bool:
    """Emit a product whose weights are packed, unless its data cannot be read row by row."""
    kernel = product.stage.kernel
    data, weights = (kernel.source(product.tensor(f), product.indices(f)) for f in (product.data, product.weights))
    if data is None or weights is None or weights.tensor is not product.tensor(product.weights):
        return False
    schedule = _Schedule(frame, product, data, weights)
    if schedule.is_possible:
        schedule.emit(threads)
    return schedule.is_possible


@dataclass(frozen=True)
class _Block:
    """One item of work."""

    stage: Stage
    """With only the rows and the columns of the block left as parallel loops."""
    rows: Loop
    columns: Loop
    panel: Dim
    """Where the panel starts in the weights."""
    padding: SSAValue | None


class _Schedule:
    def __init__(self, frame: Frame, product: Product, data: Read, weights: Read) -> None:
        self.frame, self.column, self.width = frame, product.column, panel_width(product) or 0
        self.tile = Tile.of_width(frame.target, product.accumulates_in, self.width)
        self.weights = weights.bound({loop.symbol: 0 for loop in product.stage.window})
        is_integer = product.weights.dtype.itemsize == 1
        group = frame.buffers[weights.tensor].shape[-1] if is_integer else 1
        assert isinstance(group, int)
        self.multiplier = Multiplier(
            self.tile, product.data.dtype, product.weights.dtype, product.accumulates_in, group
        )
        if data.guards:
            # Each row of a padded convolution needs a general register of its own.
            self.tile = replace(self.tile, rows=min(self.tile.rows, 8))
        epilogue = [read for read in product.stage.reads if not read.reduced]
        stage = replace(product.stage, reads=(data._replace(reduced=True), *epilogue))
        packed_order = [symbol for index in weights.indices for symbol in dims.symbols(index)]
        self.depth = sorted(stage.window, key=lambda loop: packed_order.index(loop.symbol))
        while len(self.depth) > 1 and loop_order.are_contiguous(frame, stage.reads[:1], *self.depth[-2:]):
            stage, run = stage.flattened(self.depth[-2:])
            self.depth[-2:] = [run]
        rows = [loop for loop in loop_order.in_memory_order(frame, stage) if loop in product.rows]
        self.stage, self.rows = stage.flattened(self._rows_to_flatten(stage, rows))
        self.outer = [
            loop for loop in loop_order.in_memory_order(frame, self.stage) if loop not in (self.rows, self.column)
        ]
        step = dims.stride(frame.offset(self.stage.reads[0]), self.depth[-1].symbol)
        whole_runs = step == 1 and self.depth[-1].symbol not in dims.symbols(*data.guards)
        self.is_possible = self.tile.columns == self.width and (whole_runs or (group == 1 and not data.guards))
        self.is_possible &= not data.guards or isinstance(self.depth[-1].size, int)

    def _rows_to_flatten(self, stage: Stage, rows: list[Loop]) -> list[Loop]:
        """Tiles run on from one line of an image into the next where that is free, or where lines are short."""
        count = 1
        while count < len(rows):
            inner = dims.product(loop.size for loop in rows[-count:])
            short = isinstance(inner, int) and inner < self.tile.rows * _TILES_PER_BLOCK
            if not short and not loop_order.are_contiguous(
                self.frame, loop_order.accesses(stage), *rows[-count - 1 :][:2]
            ):
                break
            count += 1
        return rows[-count:]

    @property
    def depth_size(self) -> Dim:
        return dims.product(loop.size for loop in self.depth)

    @property
    def depth_block(self) -> Dim:
        """How many iterations of the outermost depth loop make one block."""
        first, unit = self.depth[0].size, self.multiplier.group if len(self.depth) == 1 else 1
        if not isinstance(self.depth_size, int) or not isinstance(first, int):
            return first
        per_iteration = self.depth_size // first * self.width * self.multiplier.weights.itemsize
        most = max(self.frame.target.l2_bytes // _PANEL_SHARE_OF_L2 // per_iteration, unit)
        return first if first < 2 * most else loop_order.block_size(first, most, unit)

    @property
    def finishes_in_registers(self) -> bool:
        kernel, stage = self.stage.kernel, self.stage
        ops = [op for root, role in kernel.roles.items() if role is Role.MAP for op in list(root.walk())[1:-1]]
        light = len(ops) <= _MOST_OPS_IN_REGISTERS and all(op.name.startswith("arith.") for op in ops)
        lanes = Lanes(self.tile.lanes)
        vector = {self.column.symbol: Symbol("vector").dim * lanes.count + lanes.index}
        offsets = [dims.substitute(self.frame.offset(access), vector) for access in (*stage.reads[1:], *stage.stores)]
        contiguous = all(dims.stride(offset, lanes.symbol) in (0, 1) for offset in offsets)
        return light and contiguous and self.column.size % self.width == 0 and self.depth_block == self.depth[0].size

    def emit(self, threads: bool) -> None:
        total, columns = self.rows.size, self.column.size
        most = self.tile.rows * _TILES_PER_BLOCK
        panels = dims.ceildiv(columns, self.width)
        if threads and dims.is_static(total, panels, *(loop.size for loop in self.outer)):
            others = estimate(panels) * loop_order.likely_items(self.outer)
            most = min(most, max(estimate(total) * others // 8, 4 * self.tile.rows))
        size = loop_order.block_size(total, most, self.tile.rows)
        blocks = dims.ceildiv(total, size)
        items = Loop.over(blocks * panels)
        # Each thread takes a run of items, and so its own part of whichever operand is the larger.
        by_rows = dims.less(columns, total)

        def item(at: dict[Symbol, Dim]) -> None:
            position = at.pop(items.symbol)
            orders = dims.delinearize(position, (blocks, panels)), dims.delinearize(position, (panels, blocks))[::-1]
            block, panel = (dims.where(by_rows, *choices) for choices in zip(*orders))
            panel = _as_symbol(panel, panels)
            rows = loop_order.block_of(total, size, _as_symbol(block, blocks)) if blocks != 1 else (0, total)
            stage, rows_loop = self.stage.bound(at).restricted(self.rows, *rows)
            stage, columns_loop = stage.restricted(self.column, *loop_order.block_of(columns, self.width, panel))
            start = self.frame.offset(self.weights.bound(at | {self.column.symbol: panel * self.width}))
            with self._padding() as padding:
                self._emit_block(_Block(stage, rows_loop, columns_loop, start, padding), dims.bounds(size)[1])

        loops = [*self.outer, items]
        if threads:
            count = dims.product(loop.size for loop in loops)
            current().parallel(count, lambda index: item(unflattened(index, loops)))
        else:
            loop_order.iterate(loops, item, threads=False)

    @contextmanager
    def _padding(self) -> Iterator[SSAValue | None]:
        """A run of the pad value, which stands in for the data of a tap that falls outside."""
        data, run = self.stage.reads[0], self.depth[-1].size
        if not data.guards:
            yield None
            return
        fill, builder = self.frame.scalars[data.fills[0]], current()
        assert isinstance(fill, SSAValue)
        lanes = self.tile.lanes
        count = dims.ceildiv(run, lanes)
        with scratch(fill.type, count * lanes) as memory:
            filled = splat(fill, elements.vector_type(fill.type, lanes))
            builder.loop(0, count, lambda at: store_vector(filled, memory, at * lanes))
            yield flattened(memory, run)

    def _emit_block(self, block: _Block, most_rows: int) -> None:
        if self.finishes_in_registers:
            self.tile.cover(block.rows.size, self.rows.size, lambda row, height: self._whole_tile(block, row, height))
            return
        first, size, nest = self.depth[0].size, self.depth_block, block.stage.reduction
        assert nest is not None
        with scratch(elements.storage_type(self.multiplier.sums), most_rows * self.width) as memory:

            def part(index: Dim) -> None:
                start, count = loop_order.block_of(first, size, index)

                def tile(row: Dim, height: int) -> None:
                    offsets = [row * self.width + at * self.tile.lanes for at in range(height * self.tile.vectors)]
                    sums = current().branch(
                        dims.equal(index, 0),
                        lambda: self._first_sums(block, row, height),
                        lambda: [load_vector(memory, offset, self.tile.lanes) for offset in offsets],
                    )
                    for value, offset in zip(self._multiply(block, row, sums, start, count), offsets):
                        store_vector(value, memory, offset)

                self.tile.cover(block.rows.size, self.rows.size, tile)

            current().loop(0, 1 if size == first else dims.ceildiv(first, size), part)
            rest = block.stage.after_reduction((block.rows.index, block.columns.index))
            frame = self.frame.including({nest.op.results[0]: Buffer(memory, (most_rows, self.width))})
            emit_vectorized(frame, rest, threads=False)

    def _first_sums(self, block: _Block, row: Dim, height: int) -> list[SSAValue]:
        """Zeros. While the tile is multiplied, the lines that its epilogue will touch are fetched."""
        for access in (*block.stage.reads[1:], *block.stage.stores):
            offset, memory = self.frame.offset(access), self.frame.buffers[access.tensor].memory
            is_stream = dims.stride(offset, block.columns.symbol) == 1 and block.rows.symbol in dims.symbols(offset)
            if is_stream and not self.frame.buffers[access.tensor].origin:
                line = CACHE_LINE // elements.dtype_of(memory.type).itemsize
                for r in range(height):
                    for column in range(0, self.width, line):
                        prefetch(
                            memory, dims.substitute(offset, {block.rows.symbol: row + r, block.columns.symbol: column})
                        )
        return self.multiplier.zeros(height)

    def _whole_tile(self, block: _Block, row: Dim, height: int) -> None:
        sums = iter(self._multiply(block, row, self._first_sums(block, row, height), 0, self.depth[0].size))
        lanes, stage = Lanes(self.tile.lanes), replace(block.stage, reads=())
        evaluator = Evaluator(self.frame, stage.kernel, lanes)
        for r in range(height):
            for v in range(self.tile.vectors):
                at = {block.rows.symbol: row + r, block.columns.symbol: v * lanes.count + lanes.index}
                evaluator.finish(stage.bound(at), [next(sums)])

    def _multiply(
        self, block: _Block, row: Dim, sums: Sequence[SSAValue], start: Dim, count: Dim
    ) -> Sequence[SSAValue]:
        """Add to a tile the products of `count` iterations of the outermost depth loop, from `start`."""
        group, height, weights = (
            self.multiplier.group,
            len(sums) // self.tile.vectors,
            self.frame.buffers[self.weights.tensor],
        )
        rows = [block.stage.reads[0].bound({block.rows.symbol: row + r}) for r in range(height)]
        ranges = [(start, count), *((0, loop.size) for loop in self.depth[1:])]
        per_iteration = self.depth_size // self.depth[0].size if len(self.depth) > 1 else 1
        block_steps, done = count * per_iteration // group, start * per_iteration // group
        stride = self.multiplier.prefetch_step(dims.ceildiv(block.rows.size, self.tile.rows))
        streams = constant_array(self.weights.tensor) is not None

        def nest(indices: tuple[Dim, ...], sums: Sequence[SSAValue]) -> Sequence[SSAValue]:
            first, number = ranges[len(indices)]
            if len(indices) < len(self.depth) - 1:
                return current().loop(0, number, lambda at, *inner: nest((*indices, first + at), inner), sums)
            step = dims.linearize((*indices, first), (loop.size for loop in self.depth)) // group
            taps = dict(zip((loop.symbol for loop in self.depth), indices))
            places = [self._row(block, read.bound(taps)) for read in rows]

            def data(at: Dim) -> list[Place]:
                return [
                    (m, dims.substitute(offset, {self.depth[-1].symbol: first + at * group})) for m, offset in places
                ]

            def ahead(at: Dim) -> Dim:
                following = block.panel + (done + block_steps) * self.width * group
                return following + (row // self.tile.rows * block_steps + step - done + at) * stride

            panel = weights.memory, block.panel + step * self.width * group
            return self.multiplier.run(sums, number // group, data, panel, ahead if streams else None)

        return nest((), sums)

    def _row(self, block: _Block, read: Read) -> Place:
        """Where one row's run of data is, in terms of the innermost depth loop."""
        memory, offset = self.frame.buffers[read.tensor].memory, self.frame.offset(read)
        inside, run = dims.all_of(*read.guards), self.depth[-1].index
        if inside == 1 or block.padding is None:
            return memory, offset
        chosen = current().value(arith.SelectOp, (current().condition(inside), memory, block.padding), memory.type)
        return chosen, dims.where(inside, offset - run, 0) + run


def _as_symbol(index: Dim, limit: Dim) -> Dim:
    """An index whose range is known, and whose spelling no longer matters."""
    return index if isinstance(index, int) else current().symbol(current().index(index), limit=limit)
