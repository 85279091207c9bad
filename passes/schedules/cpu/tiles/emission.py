"""The loops that a `#kernel.tiles` describes.

parallel for each outer loop, each block of rows, and each panel:
    for each block of the depth:
        for each tile of `height` rows:
            for each depth loop:
                add one element of each row, times one row of the panel, to the tile
            finish the tile in its registers, or keep its sums
    run the epilogue over the sums that were kept
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import f32
from xdsl.ir import SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import FLOAT32
from unspool.dialects.kernel import Tiles, Vectors
from unspool.passes.builders.scalars import Scalar, splat
from unspool.passes.builders.summation import Summation, Sums
from unspool.passes.kernels.loop_nests import Access, Loop, LoopNest, Read, estimate, trip_count, unflattened
from unspool.passes.schedules.cpu.buffers import Place, flattened, load_vector, prefetch, scratch, store_vector
from unspool.passes.schedules.cpu.evaluation import Evaluator
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.items import Indices, Span, block_of, in_sequence
from unspool.passes.schedules.cpu.lanes import Lanes
from unspool.passes.schedules.cpu.tiles.blocks import BlockMultiplier, block_sums
from unspool.passes.schedules.cpu.tiles.live import NextPanel, choose_packing, packed_panel
from unspool.passes.schedules.cpu.tiles.narrow import NarrowPanel
from unspool.passes.schedules.cpu.tiles.panels import Panels
from unspool.passes.schedules.cpu.tiles.registers import Multiplier
from unspool.passes.schedules.cpu.tiles.spills import Spills
from unspool.passes.schedules.cpu.tiles.tiling import Block, Tiling
from unspool.passes.schedules.cpu.vectors.emission import emit_vectors
from unspool.passes.targets.processors import CACHE_LINE


class Packed(NamedTuple):
    """The buffers that hold a product's panels."""

    weights: SSAValue
    scales: SSAValue | None = None
    spills: Spills | None = None


def emit_tiles(
    frame: Frame, nest: LoopNest, panels: Panels, tiles: Tiles, packed: Packed | None, *, threads: bool
) -> None:
    """Without `packed` weights, each item of work packs its own panel."""
    tiling = Tiling.of(frame, nest, panels, tiles)
    total = tiling.rows.size
    blocks = dims.ceildiv(total, tiling.row_block)
    items = Loop.over(blocks * panels.count)
    epilogue = tiles.epilogue
    if epilogue is None and not tiling.has_whole_tiles:
        epilogue = Vectors(along=tiling.column.number)  # A width or a block was edited, and sums must now be kept.

    def item(at: Indices) -> None:
        block_number, panel = _block_and_panel(tiling, at.pop(items.symbol), blocks)
        rows = Span(0, total) if blocks == 1 else block_of(total, tiling.row_block, block_number)
        block = tiling.block(at, rows, block_of(tiling.column.size, tiling.tile.columns, panel))
        with _padding(tiling) as padding, _panel(tiling, tiles, packed, block, panel) as weights:
            following = NextPanel.after(frame, panels, panel) if panels.packing.by_panel else None
            spills = (packed.spills, panel) if packed and packed.spills else None
            emitter = _BlockEmitter(tiling, block, weights, following, padding, totals, spills)
            if epilogue:
                emitter.with_epilogue(epilogue)
            else:
                emitter.in_registers()

    loops = [*tiling.outer, items]
    with _totals(tiling) as totals:
        if threads:
            current().parallel(trip_count(loops), lambda index: item(unflattened(index, loops)))
        else:
            in_sequence(loops, item)


@contextmanager
def _panel(tiling: Tiling, tiles: Tiles, packed: Packed | None, block: Block, number: Dim) -> Iterator[NarrowPanel]:
    panels = tiling.panels
    if packed:
        scales = (packed.scales, number * dims.product(panels.scales_shape[1:])) if packed.scales else None
        yield NarrowPanel(panels, tiling.tile, (packed.weights, panels.start(block.nest, number)), scales)
        return
    with packed_panel(tiling.frame, panels, tiles.pack or choose_packing(tiling.frame, panels), number) as memory:
        yield NarrowPanel(panels, tiling.tile, (memory, 0), None)


def _totals(tiling: Tiling) -> AbstractContextManager[SSAValue | None]:
    """The sums of the data's blocks, if it has scales."""
    if tiling.panels.product.data.scale is None:
        return nullcontext()
    frame = tiling.frame
    data = tiling.nest.reads[0].tensor
    return block_sums(tiling.panels, frame.target, frame.memory[data], dims.product(frame.placement(data).shape))


def _block_and_panel(tiling: Tiling, item: Dim, blocks: Dim) -> tuple[Dim, Dim]:
    """Each thread takes a run of items, and so its own part of whichever operand is the larger."""
    panels = tiling.panels.count
    data_is_larger = dims.less(tiling.column.size, tiling.rows.size)
    slow_block, fast_panel = dims.delinearize(item, (blocks, panels))
    slow_panel, fast_block = dims.delinearize(item, (panels, blocks))
    block = dims.where(data_is_larger, slow_block, fast_block)
    panel = dims.where(data_is_larger, fast_panel, slow_panel)
    return _as_symbol(block, blocks), _as_symbol(panel, panels)


def _as_symbol(index: Dim, limit: Dim) -> Dim:
    """An index whose range is known, and whose spelling no longer matters."""
    return index if isinstance(index, int) else current().symbol(current().index(index), limit=limit)


@contextmanager
def _padding(tiling: Tiling) -> Iterator[SSAValue | None]:
    """A run of the pad value, which stands in for the data of a tap that falls outside."""
    data = tiling.nest.reads[0]
    if not data.guards:
        yield None
        return
    fill = tiling.frame.scalars[data.fills[0]]
    assert isinstance(fill, SSAValue)
    run = tiling.depth[-1].size
    lanes = tiling.tile.lanes
    vectors = dims.ceildiv(run, lanes)
    with scratch(fill.type, vectors * lanes) as memory:
        filled = splat(fill, elements.vector_type(fill.type, lanes))
        current().loop(0, vectors, lambda at: store_vector(filled, memory, at * lanes))
        yield flattened(memory, run)


class _BlockEmitter:
    def __init__(
        self,
        tiling: Tiling,
        block: Block,
        panel: NarrowPanel,
        following: NextPanel | None,
        padding: SSAValue | None,
        totals: SSAValue | None,
        spills: tuple[Spills, Dim] | None,
    ) -> None:
        self._tiling = tiling
        self._frame = tiling.frame
        self._tile = tiling.tile
        self._block = block
        self._panel = panel
        self._following = following
        self._padding = padding
        self._totals = totals
        self._spills = spills
        """With the number of the panel."""
        self._widened: SSAValue | None = None
        """The part of the panel that is in use, as float32, if whole tiles read it from such a copy."""
        panels = tiling.panels
        self._product = panels.product
        self._multiplier = Multiplier(tiling.tile, FLOAT32, FLOAT32, FLOAT32)
        if not panels.is_widened and not panels.is_scaled:
            self._multiplier = Multiplier(
                tiling.tile,
                data=self._product.data.dtype,
                weights=panels.dtype,
                sums=self._product.accumulates_in,
                group=panels.packing.group,
                pairs_fit=panels.packing.pairs_fit,
            )

    def in_registers(self) -> None:
        self._cover(Span(0, self._tiling.depth[0].size), self._whole_tile)

    def _cover(self, part: Span, visit: Callable[[Dim, int], None]) -> None:
        """Visit the block's tiles. If there are several, narrow weights are widened once for all the whole ones."""
        tile = self._tile
        rows = self._block.rows.size
        with ExitStack() as lifetime:
            if self._tiling.panels.is_widened and dims.bounds(rows)[1] > tile.rows:
                per_iteration = trip_count(self._tiling.depth[1:])
                longest = self._tiling.depth_block * per_iteration
                wide = self._widened = lifetime.enter_context(scratch(f32, longest * tile.columns))

                def keep(place: Dim, row: list[SSAValue], sums: Sums) -> Sums:
                    for at, vector in enumerate(row):
                        store_vector(vector, wide, place * tile.columns + at * tile.lanes)
                    return sums

                widen = partial(self._panel.widen, part.start * per_iteration, part.length * per_iteration, keep)
                current().branch(dims.at_least(rows, tile.rows), widen)
            tile.cover(rows, self._tiling.rows.size, visit)

    def with_epilogue(self, epilogue: Vectors) -> None:
        tiling = self._tiling
        depth = tiling.depth[0].size
        parts = 1 if tiling.depth_block == depth else dims.ceildiv(depth, tiling.depth_block)
        with scratch(elements.storage_type(self._multiplier.sums), dims.product(tiling.sums.shape)) as sums:

            def add_part(part: Dim) -> None:
                span = block_of(depth, tiling.depth_block, part)
                current().branch(
                    self._is_mostly_empty(),
                    lambda: self._by_vector(sums, span),
                    lambda: self._cover(span, partial(self._partial_tile, (sums, 0), span)),
                )

            current().loop(0, parts, add_part)
            frame, nest = tiling.epilogue(self._block)
            emit_vectors(frame.with_memory(self._product.sums, sums), nest, epilogue, threads=False)

    def _is_mostly_empty(self) -> Dim:
        """Whether this is a last panel with few columns. Only a known number of columns gets a width that suits it."""
        if isinstance(self._tiling.column.size, int) or self._tile.vectors == 1:
            return 0
        return dims.at_least(self._tile.columns // 2, self._block.columns.size)

    def _by_vector(self, sums: SSAValue, part: Span) -> None:
        """Tiles of one vector, for only the columns that there are."""
        tile = replace(self._tile, vectors=1)
        memory, start = self._panel.weights

        def one_vector(at: Dim) -> None:
            narrow = copy(self)
            narrow._tile = tile
            narrow._multiplier = replace(self._multiplier, tile=tile, panel_width=self._tile.columns)
            narrow._panel = replace(self._panel, weights=(memory, start + at * tile.lanes * self._multiplier.group))
            narrow._cover(part, partial(narrow._partial_tile, (sums, at * tile.lanes), part))

        current().loop(0, dims.ceildiv(self._block.columns.size, tile.lanes), one_vector)

    def _whole_tile(self, row: Dim, height: int) -> None:
        block = self._block
        self._prefetch_epilogue(row, height)
        sums = self._multiply(row, height, Span(0, self._tiling.depth[0].size))
        lanes = Lanes(self._tile.lanes)
        # Vectors that are whole in every panel share an evaluator, and so what is the same along a row.
        last_panel = estimate(self._tiling.column.size % self._tile.columns) or self._tile.columns
        whole = Evaluator(self._frame, lanes)
        evaluators = [
            whole
            if first + lanes.count <= last_panel
            else Evaluator(self._frame, lanes, dims.maximum(block.columns.size - first, 0))
            for first in range(0, self._tile.columns, lanes.count)
        ]
        nest = block.nest.without_reads()
        remaining = iter(sums)
        for down in range(height):
            in_row = nest.bound({block.rows.symbol: row + down})
            for vector, evaluator in enumerate(evaluators):
                evaluator.finish(in_row.bound({block.columns.symbol: lanes.of_vector(vector)}), [next(remaining)])

    def _partial_tile(self, waiting: Place, part: Span, row: Dim, height: int) -> None:
        """Add one block of the depth to a tile of sums that is `waiting` in memory."""
        tile = self._tile
        memory, start = waiting
        row_starts = (start + (row + down) * self._tiling.tile.columns for down in range(height))
        offsets = [first + at * tile.lanes for first in row_starts for at in range(tile.vectors)]
        is_first = dims.equal(part.start, 0)
        current().branch(is_first, lambda: self._prefetch_epilogue(row, height))
        # Each part is summed by itself, so that its roundings are not those of all the terms before it.
        own = self._multiply(row, height, part)

        def with_earlier_parts() -> Sums:
            earlier = (load_vector(memory, offset, tile.lanes) for offset in offsets)
            return [(Scalar(so_far) + Scalar(value)).value for so_far, value in zip(earlier, own)]

        for value, offset in zip(current().branch(is_first, lambda: own, with_earlier_parts), offsets):
            store_vector(value, memory, offset)

    def _prefetch_epilogue(self, row: Dim, height: int) -> None:
        """While the tile is multiplied, the lines that its epilogue will touch are fetched."""
        streams = [access for access in self._block.epilogue_accesses if self._is_stream(access)]
        if streams:
            current().loop(0, height, lambda down: self._prefetch_row(streams, row + down))

    def _is_stream(self, access: Access) -> bool:
        """Whether each row of the block has a run of its own in memory. Anything else is in the cache already."""
        offset = self._frame.offset(access)
        is_run = dims.stride(offset, self._block.columns.symbol) == 1
        return is_run and self._block.rows.symbol in dims.symbols(offset) and access.tensor not in self._frame.blocks

    def _prefetch_row(self, streams: Sequence[Access], row: Dim) -> None:
        start = {self._block.rows.symbol: row, self._block.columns.symbol: 0}
        for access in streams:
            memory = self._frame.memory[access.tensor]
            first = dims.substitute(self._frame.offset(access), start)
            line = CACHE_LINE // elements.dtype_of(memory.type).itemsize
            for column in range(0, self._tile.columns, line):
                prefetch(memory, first + column)

    def _multiply(self, row: Dim, height: int, part: Span) -> Sums:
        """A tile of the sums of products over a `part` of the first depth loop, and over all of the others."""
        *taps, run = [part, *(Span(0, loop.size) for loop in self._tiling.depth[1:])]

        summation = Summation.of(self._product.reduction)

        def at_tap(point: Shape, sums: Sums) -> Sums:
            tap = tuple(span.start + at for span, at in zip(taps, point))

            def add(start: Dim, length: Dim, sums: Sums) -> Sums:
                return self._multiply_run(row, sums, part, tap, Span(run.start + start, length))

            return summation.in_runs(run.length, add, sums, unit=self._tiling.panels.unit)

        first = self._first_sums(row, height, part)
        return summation.over([span.length for span in taps], at_tap, first, summation.roundings([run.length]))

    def _first_sums(self, row: Dim, height: int, part: Span) -> Sums:
        """Zeros, but that the first part of the depth starts with all of the panel's spills."""
        zeros = self._multiplier.zeros(height)
        if self._spills is None:
            return zeros
        spills, panel = self._spills

        def rows(place: Dim) -> list[Place]:
            *tap, start = dims.delinearize(place, (loop.size for loop in self._tiling.depth))
            return self._along_run(self._block.data, row, height, tuple(tap), start)(0)

        spilled = partial(spills.sums, self._tiling.panels, self._multiplier, panel, zeros, rows)
        return current().branch(dims.equal(part.start, 0), spilled, lambda: zeros)

    def _along_run(self, read: Read, row: Dim, height: int, tap: Shape, start: Dim) -> Callable[[Dim], list[Place]]:
        """Where each row of a tile finds what it reads at a `tap`, so many places after `start` in the run."""
        depth = self._tiling.depth
        at_tap = {loop.symbol: index for loop, index in zip(depth, tap)}
        points = (at_tap | {self._block.rows.symbol: row + down} for down in range(height))
        places = [self._run_of(read.bound(point)) for point in points]
        return lambda at: [
            (memory, dims.substitute(offset, {depth[-1].symbol: start + at})) for memory, offset in places
        ]

    def _multiply_run(self, row: Dim, sums: Sums, part: Span, tap: Shape, run: Span) -> Sums:
        """The innermost loop: at one `tap` of the outer depth loops, a `run` of each row's data."""
        depth = self._tiling.depth
        height = len(sums) // self._tile.vectors
        first = dims.linearize((*tap, run.start), (loop.size for loop in depth))
        data = self._along_run(self._block.data, row, height, tap, run.start)
        if self._totals and (scales := self._product.data_scale(self._block.nest)):
            blocks = BlockMultiplier(self._panel, self._frame.target, self._totals)
            return blocks.run(sums, first, run.length, data, self._along_run(scales, row, height, tap, run.start))
        multiplier = self._multiplier
        # Weights that were packed at run time are still in the cache.
        ahead = partial(self._ahead, row, part, first) if self._product.has_constant_weights else None
        weights, panel_start = self._panel.weights
        if self._widened and height == self._tile.rows:
            wide = self._widened, (first - part.start * trip_count(depth[1:])) * self._tile.columns
            return multiplier.run(sums, run.length, data, wide, ahead, fetched=weights)
        if self._tiling.panels.is_widened:
            return self._panel.widen(first, run.length, lambda at, row, sums: multiplier.add(sums, data(at), row), sums)
        panel = weights, panel_start + first // multiplier.group * multiplier.step_size
        if following := self._following:
            ahead = partial(self._live_ahead, following, row, part, first)
            return multiplier.run(sums, run.length, data, panel, ahead, following.memory, following.lines)
        return multiplier.run(sums, run.length, data, panel, ahead)

    def _live_ahead(self, following: NextPanel, row: Dim, part: Span, first: Dim, step: Dim) -> Dim:
        per_iteration = trip_count(self._tiling.depth[1:])
        part_start = part.start * per_iteration
        tiles = dims.ceildiv(self._block.rows.size, self._tile.rows)
        by_earlier_tiles = part_start * tiles + row // self._tile.rows * part.length * per_iteration
        return following.offset(by_earlier_tiles + first - part_start + step * self._multiplier.group, tiles)

    def _ahead(self, row: Dim, part: Span, first: Dim, step: Dim) -> Dim:
        """What to prefetch at a step of a run, so that the block's tiles between them fetch the next weights."""
        panels = self._tiling.panels
        multiplier = replace(self._multiplier, weights=panels.dtype)
        per_iteration = trip_count(self._tiling.depth[1:])
        part_start = part.start * per_iteration // multiplier.group
        part_steps = part.length * per_iteration // multiplier.group
        following = (part_start + part_steps) * multiplier.step_size

        earlier_steps = row // self._tile.rows * part_steps + first // multiplier.group - part_start
        pace = multiplier.prefetch_step(dims.ceildiv(self._block.rows.size, self._tile.rows))
        _, panel_start = self._panel.weights
        run_start = panel_start + (following + earlier_steps * pace) // panels.per_element
        # Within a run the pace is rounded up to whole elements, which spares the innermost loop a division.
        return run_start + step * dims.ceildiv(pace, panels.per_element)

    def _run_of(self, read: Read) -> Place:
        """Where one row's run of data is, in terms of the innermost depth loop."""
        memory = self._frame.memory[read.tensor]
        offset = self._frame.offset(read)
        inside = dims.all_of(*read.guards)
        if inside == 1 or self._padding is None:
            return memory, offset
        if memory.type != self._padding.type:  # Scratch memory has its size in its type.
            memory = flattened(memory, dims.product(self._frame.placement(read.tensor).shape))
        chosen = current().value(arith.SelectOp, (current().condition(inside), memory, self._padding), memory.type)
        along = self._tiling.depth[-1].index
        return chosen, dims.where(inside, offset - along, 0) + along
