"""A `#kernel.tiles` applied to a nest: its loops as rows, columns and depth."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.kernel import Tiles
from unspool.passes.kernels.loop_nests import Access, Loop, LoopNest, Read
from unspool.passes.schedules.cpu.frames import Frame, Placement
from unspool.passes.schedules.cpu.items import Indices, Span, block_size
from unspool.passes.schedules.cpu.limits import LONGEST_BLOCK, MOST_UNROLLED, require_count, require_loops
from unspool.passes.schedules.cpu.tiles.packing import has_whole_blocks, pads_whole_runs
from unspool.passes.schedules.cpu.tiles.panels import Panels
from unspool.passes.schedules.cpu.tiles.registers import Tile


def without_weights(panels: Panels, nest: LoopNest) -> LoopNest:
    """The nest with the data as its first read, and then only the reads of its epilogue."""
    data = panels.product.data_read(nest)
    if data is None:
        raise Refusal("its data is not read as it lies in memory")
    return replace(nest, reads=(data._replace(reduced=True), *(read for read in nest.reads if not read.reduced)))


class Block(NamedTuple):
    """One item of work. Its nest has only the block's rows and columns left as parallel loops."""

    nest: LoopNest
    rows: Loop
    columns: Loop

    @property
    def data(self) -> Read:
        return self.nest.reads[0]

    @property
    def epilogue_accesses(self) -> list[Access]:
        return self.nest.accesses[1:]


@dataclass(frozen=True)
class Tiling:
    frame: Frame
    panels: Panels
    tile: Tile
    nest: LoopNest
    """As `without_weights` gives it."""
    outer: list[Loop]
    rows: Loop
    depth: list[Loop]
    """In the order of the panels. The data's runs lie along the last."""
    row_block: Dim
    depth_block: Dim
    """How many iterations of the first depth loop make one block."""

    @staticmethod
    def of(frame: Frame, nest: LoopNest, panels: Panels, tiles: Tiles) -> Tiling:
        _check(panels, tiles)
        product = panels.product
        nest = without_weights(panels, nest)
        if product.data.scale is not None:
            are_whole = has_whole_blocks(nest.reads[0], frame.offset(nest.reads[0]), panels.depth[-1])
            require(are_whole, "the blocks of its data do not lie one after another")
        nest, run = nest.flattened(panels.depth[-tiles.run :])
        nest, rows = nest.flattened(nest.numbered(tiles.rows))
        nest = nest.ordered(tiles.outer)
        depth = [*panels.depth[: -tiles.run], run]

        group = 1 if panels.is_widened else panels.packing.group
        data = nest.reads[0]
        is_contiguous = dims.stride(frame.offset(data), run.symbol) == 1
        require(is_contiguous or not (data.guards or group > 1), "its data is not contiguous along the last depth loop")
        require(not data.guards or pads_whole_runs(data, run), "its padding cuts through the runs of its data")
        require(
            len(depth) > 1 or (tiles.depth_block or 0) % panels.unit == 0,
            f"'depth_block' must be a multiple of {panels.unit}",
        )
        return Tiling(
            frame=frame,
            panels=panels,
            tile=panels.tile(frame.target, tiles.height),
            nest=nest,
            outer=[loop for loop in nest.parallel if loop not in (rows, product.column)],
            rows=rows,
            depth=depth,
            row_block=block_size(rows.size, tiles.row_block, tiles.height),
            depth_block=tiles.depth_block or depth[0].size,
        )

    @property
    def column(self) -> Loop:
        return self.panels.product.column

    @property
    def has_whole_tiles(self) -> bool:
        """Whether every tile gets all of its terms at once, and has no lanes beyond the last column to mask dearly."""
        masks_for_free = self.frame.target.has("avx512bw") and isinstance(self.column.size, int)
        is_filled = self.column.size % self.tile.columns == 0
        return (is_filled or masks_for_free) and self.depth_block == self.depth[0].size

    @property
    def sums(self) -> Placement:
        """Where the sums of a block wait for its epilogue."""
        return Placement((dims.bounds(self.row_block)[1], self.tile.columns))

    def block(self, outer: Indices, rows: Span, columns: Span) -> Block:
        nest, row = self.nest.bound(outer).restricted(self.rows, *rows)
        nest, column = nest.restricted(self.column, *columns)
        return Block(nest, row, column)

    def epilogue(self, block: Block) -> tuple[Frame, LoopNest]:
        """What is left to do once the block's sums are in memory."""
        nest = block.nest.after_reduction((block.rows.index, block.columns.index))
        return self.frame.with_block(self.panels.product.sums, self.sums), nest


def _check(panels: Panels, tiles: Tiles) -> None:
    product = panels.product
    require_count("height", tiles.height, MOST_UNROLLED)
    require_count("row_block", tiles.row_block, LONGEST_BLOCK)
    require_count("run", tiles.run, len(panels.depth))
    require(tiles.depth_block != 0, "'depth_block' must be positive")
    require_loops(product.nest, tiles.outer)
    rows = [loop.number for loop in product.rows]
    require(set(tiles.rows) <= set(rows), f"'rows' must be among {rows}, the loops that do not move the weights")
