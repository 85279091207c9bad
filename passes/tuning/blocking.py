"""How a product with packed weights is cut into register tiles and cache blocks."""

from __future__ import annotations

from dataclasses import dataclass, replace

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.passes.tuning import loop_order
from unspool.passes.tuning.evaluation import Frame, Lanes
from unspool.passes.tuning.indexing import Role
from unspool.passes.tuning.kernels import Loop, Read, Stage, estimate
from unspool.passes.tuning.products import Product, panel_width
from unspool.passes.tuning.tiles import Multiplier, Tile

_TILES_PER_BLOCK = 16
"""Enough to make one pass over a panel pay for fetching it."""
_FEWEST_TILES_PER_BLOCK = 4
_FEWEST_ITEMS = 8
_MOST_GUARDED_ROWS = 8
"""Each row of a padded convolution needs a general register of its own."""
_MOST_OPS_IN_REGISTERS = 8
"""A longer epilogue needs more registers than the tile leaves, and is run as a loop instead."""
_PANEL_SHARE_OF_L2 = 8
"""The panel in use and the next one, which is prefetched, leave most of the cache to the data."""


@dataclass(frozen=True)
class Blocking:
    frame: Frame
    stage: Stage
    """Its first read is the data; the others are the epilogue's."""
    weights: Read
    """The first element of a column's depth."""
    multiplier: Multiplier
    outer: list[Loop]
    rows: Loop
    column: Loop
    depth: list[Loop]

    @staticmethod
    def of(frame: Frame, product: Product) -> Blocking | None:
        """None if the data cannot be read row by row."""
        kernel, width = product.stage.kernel, panel_width(product)
        data, weights = (kernel.source(product.tensor(f), product.indices(f)) for f in (product.data, product.weights))
        if not (data and weights and width) or weights.tensor is not product.tensor(product.weights):
            return None
        tile = Tile.of_width(frame.target, product.accumulates_in, width)
        tile = replace(tile, rows=min(tile.rows, _MOST_GUARDED_ROWS)) if data.guards else tile
        group = estimate(frame.buffers[weights.tensor].shape[-1]) if product.weights.dtype.itemsize == 1 else 1
        epilogue = [read for read in product.stage.reads if not read.reduced]
        stage, depth = _with_long_runs(frame, replace(product.stage, reads=(data, *epilogue)), weights)
        if tile.columns != width or not _has_usable_runs(frame, stage.reads[0], depth[-1], group):
            return None
        stage, rows = stage.flattened(_rows_to_flatten(frame, stage, product, tile))
        types = product.data.dtype, product.weights.dtype, product.accumulates_in
        return Blocking(
            frame,
            stage,
            weights.bound({loop.symbol: 0 for loop in product.stage.window}),
            Multiplier(tile, *types, group, product.pairs_fit),
            [loop for loop in loop_order.in_memory_order(frame, stage) if loop not in (rows, product.column)],
            rows,
            product.column,
            depth,
        )

    @property
    def tile(self) -> Tile:
        return self.multiplier.tile

    @property
    def panels(self) -> Dim:
        return dims.ceildiv(self.column.size, self.tile.columns)

    @property
    def inner_depth(self) -> Dim:
        """How many products one iteration of the outermost depth loop stands for."""
        return dims.product(loop.size for loop in self.depth[1:])

    def row_block(self, threads: bool) -> Dim:
        """How many rows make one block. A small product gets smaller blocks, so that threads have some to share."""
        most = self.tile.rows * _TILES_PER_BLOCK
        if threads and dims.is_static(self.rows.size, self.panels, *(loop.size for loop in self.outer)):
            work = estimate(self.rows.size * self.panels) * loop_order.likely_items(self.outer)
            most = min(most, max(work // _FEWEST_ITEMS, self.tile.rows * _FEWEST_TILES_PER_BLOCK))
        return loop_order.block_size(self.rows.size, most, self.tile.rows)

    @property
    def depth_block(self) -> Dim:
        """How many iterations of the outermost depth loop make one block."""
        first, inner = self.depth[0].size, self.inner_depth
        if not isinstance(first, int) or not isinstance(inner, int):
            return first
        unit = self.multiplier.group if len(self.depth) == 1 else 1
        per_iteration = inner * self.tile.columns * self.multiplier.weights.itemsize
        most = max(self.frame.target.l2_bytes // _PANEL_SHARE_OF_L2 // per_iteration, unit)
        return first if first < 2 * most else loop_order.block_size(first, most, unit)

    @property
    def finishes_in_registers(self) -> bool:
        roles, lanes = self.stage.kernel.roles, Lanes(self.tile.lanes)
        ops = [op for root in roles if roles[root] is Role.MAP for op in list(root.walk())[1:-1]]
        light = len(ops) <= _MOST_OPS_IN_REGISTERS and all(op.name.startswith("arith.") for op in ops)
        offsets = map(self.frame.offset, loop_order.accesses(self.stage)[1:])
        contiguous = all(loop_order.is_one_access(offset, self.column, lanes) for offset in offsets)
        whole = self.column.size % self.tile.columns == 0 and self.depth_block == self.depth[0].size
        return light and contiguous and whole


def _with_long_runs(frame: Frame, stage: Stage, weights: Read) -> tuple[Stage, list[Loop]]:
    """The depth loops in the order of the packed weights, the last ones merged where the data is contiguous too."""
    packed_order = [symbol for index in weights.indices for symbol in dims.symbols(index)]
    depth = sorted(stage.window, key=lambda loop: packed_order.index(loop.symbol))
    while len(depth) > 1 and loop_order.are_contiguous(frame, stage.reads[:1], *depth[-2:]):
        stage, run = stage.flattened(depth[-2:])
        depth[-2:] = [run]
    return stage, depth


def _has_usable_runs(frame: Frame, data: Read, run: Loop, group: int) -> bool:
    """Groups of bytes are loaded together, and padding replaces whole runs of a known length."""
    contiguous = dims.stride(frame.offset(data), run.symbol) == 1
    if data.guards:
        return contiguous and isinstance(run.size, int) and run.symbol not in dims.symbols(*data.guards)
    return contiguous or group == 1


def _rows_to_flatten(frame: Frame, stage: Stage, product: Product, tile: Tile) -> list[Loop]:
    """Tiles run on from one line of an image into the next where that is free, or where lines are short."""
    candidates = [loop for loop in loop_order.in_memory_order(frame, stage) if loop in product.rows]
    rows = candidates[-1:]
    for loop in reversed(candidates[:-1]):
        line = dims.product(inner.size for inner in rows)
        short = isinstance(line, int) and line < tile.rows * _TILES_PER_BLOCK
        if not short and not loop_order.are_contiguous(frame, loop_order.accesses(stage), loop, rows[0]):
            break
        rows.insert(0, loop)
    return rows
