"""Chooses how a product with packed weights is cut into register tiles and cache blocks."""

from __future__ import annotations

import math
from dataclasses import replace

from unspool.dialects.core import dims
from unspool.dialects.kernel import Tiles
from unspool.passes.kernels.bodies import Body
from unspool.passes.kernels.indexing import Role
from unspool.passes.kernels.loop_nests import Loop, LoopNest, estimate, trip_count
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.items import any_block, block_size, likely_items
from unspool.passes.schedules.cpu.lanes import Lanes
from unspool.passes.schedules.cpu.strides import are_contiguous, in_memory_order, is_one_access
from unspool.passes.schedules.cpu.tiles.live import choose_packing
from unspool.passes.schedules.cpu.tiles.panels import Panels
from unspool.passes.schedules.cpu.tiles.tiling import Tiling, without_weights
from unspool.passes.schedules.cpu.vectors.choice import choose_vectors

_TILES_PER_BLOCK = 16
"""Enough to make one pass over a panel pay for fetching it."""
_TILES_PER_PACKING = 64
"""Packing a panel takes about as long as one tile does, and each block of rows does that again."""
_FEWEST_TILES_PER_BLOCK = 4
"""With fewer, fetching the panel costs more than an idle thread does."""
_FEWEST_ITEMS = 8
"""A few for each thread, so that one which starts late does not hold the others up."""
_MOST_GUARDED_ROWS = 8
"""Each row of a padded convolution needs a general register of its own."""
_MOST_OPS_IN_REGISTERS = 8
"""A longer epilogue needs more registers than the tile leaves, and is run as a loop instead."""
_PANEL_SHARE_OF_L2 = 8
"""The panel in use and the next one, which is prefetched, leave most of the cache to the data."""


def choose_tiles(frame: Frame, nest: LoopNest, panels: Panels, *, threads: bool) -> Tiles:
    product = panels.product
    plain = without_weights(panels, nest)
    height = panels.tile(frame.target).rows
    if plain.reads[0].guards:
        height = min(height, _MOST_GUARDED_ROWS)

    parallel = in_memory_order(frame, plain)
    candidates = plain.numbered(loop.number for loop in product.rows)
    rows = _rows(frame, plain, [loop for loop in parallel if loop in candidates], height)
    outer = [loop for loop in parallel if loop not in (*rows, product.column)]
    run = _run(frame, plain, panels.depth)
    tiles = Tiles(
        height=height,
        rows=tuple(loop.number for loop in rows),
        row_block=_row_block(panels, outer, rows, height) if threads else height * _TILES_PER_BLOCK,
        outer=tuple(loop.number for loop in outer),
        run=run,
        depth_block=_depth_block(frame, panels, run),
    )

    tiling = Tiling.of(frame, nest, panels, tiles)
    if not _finishes_in_registers(tiling):
        block = tiling.block(
            outer={loop.symbol: loop.index for loop in tiling.outer},
            rows=any_block(tiling.rows.size, tiling.row_block),
            columns=any_block(product.column.size, panels.packing.width),
        )
        tiles = replace(tiles, epilogue=choose_vectors(*tiling.epilogue(block), threads=False))
    if panels.packing.by_panel:
        return replace(tiles, pack=choose_packing(frame, panels))
    if not product.has_constant_weights:
        whole_kernel = Frame(frame.target, frame.kernel)
        tiles = replace(tiles, pack=choose_vectors(*panels.packing_nest(whole_kernel), threads=True))
    return tiles


def _rows(frame: Frame, nest: LoopNest, candidates: list[Loop], height: int) -> list[Loop]:
    """Tiles run on from one line of an image into the next where that is free, or where lines are short.

    A line along the data's first axis is likely to be: it is a batch that has been transposed.
    """
    first_axis = dims.symbols(*nest.reads[0].indices[:1])
    rows = candidates[-1:]
    for loop in reversed(candidates[:-1]):
        line = trip_count(rows)
        is_short = line < height * _TILES_PER_BLOCK if isinstance(line, int) else rows[0].symbol in first_axis
        if not is_short and not are_contiguous(frame, nest.accesses, loop, rows[0]):
            break
        rows.insert(0, loop)
    return rows


def _run(frame: Frame, nest: LoopNest, depth: list[Loop]) -> int:
    """How many of the last depth loops the data is contiguous along, as the packed weights are."""
    run = 1
    while run < len(depth) and are_contiguous(frame, nest.reads[:1], depth[-run - 1], depth[-run]):
        run += 1
    return run


def _row_block(panels: Panels, outer: list[Loop], rows: list[Loop], height: int) -> int:
    """A small product gets smaller blocks, so that threads have some to share."""
    most = height * (_TILES_PER_PACKING if panels.packing.by_panel else _TILES_PER_BLOCK)
    if not dims.is_static(panels.count, *(loop.size for loop in (*outer, *rows))):
        return most
    work = estimate(trip_count(rows) * panels.count) * likely_items(outer)
    return min(most, max(work // _FEWEST_ITEMS, height * _FEWEST_TILES_PER_BLOCK))


def _depth_block(frame: Frame, panels: Panels, run: int) -> int | None:
    """None if a whole panel stays in the cache, or nearly."""
    is_one_run = run == len(panels.depth)
    total = trip_count(panels.depth)
    first = total if is_one_run else panels.depth[0].size
    if not isinstance(total, int) or not isinstance(first, int):
        return None
    unit = panels.unit if is_one_run else 1
    bytes_per_iteration = math.ceil(total // first * panels.packing.width * panels.depth_bytes)
    most = max(frame.target.l2_bytes // _PANEL_SHARE_OF_L2 // bytes_per_iteration, unit)
    return None if first < 2 * most else estimate(block_size(first, most, unit))


def _finishes_in_registers(tiling: Tiling) -> bool:
    lanes = Lanes(tiling.tile.lanes)
    offsets = map(tiling.frame.offset, tiling.nest.accesses[1:])
    is_contiguous = all(is_one_access(offset, tiling.column, lanes) for offset in offsets)
    return tiling.has_whole_tiles and is_contiguous and _has_light_epilogue(tiling.frame.kernel.body)


def _has_light_epilogue(body: Body) -> bool:
    maps = (op for op, role in body.roles.items() if role is Role.MAP)
    ops = [inner for op in maps for inner in list(op.regions[0].block.ops)[:-1]]
    return len(ops) <= _MOST_OPS_IN_REGISTERS and all(op.name.startswith("arith.") for op in ops)
