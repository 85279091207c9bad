"""The `pack-weights` pass: chooses how the weights of each product are laid out for its register tiles.

kernel.fused (...)   =>   kernel.fused (...)
                              attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [2], width = 64>}
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32, INT8, INT16, UINT8, DType
from unspool.dialects.kernel import FusedOp, Packing, Storage
from unspool.passes.builders.storage import FEWEST_TO_NARROW, narrowest
from unspool.passes.kernels.catalogue import KernelPass, catalogue_of
from unspool.passes.kernels.loop_nests import Loop, Read, estimate, trip_count
from unspool.passes.kernels.products import PAIRED, Product, best_product
from unspool.passes.kernels.wrapping import kernels_in
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.remarks import Topic, remark
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.tiles import spills
from unspool.passes.schedules.cpu.tiles.panels import Panels, codes_in_a_word, parameters_of, weights_of
from unspool.passes.schedules.cpu.tiles.registers import Tile
from unspool.passes.targets import processors
from unspool.passes.targets.attribute import peers_of, target_of
from unspool.passes.targets.processors import Target

_LEAST_SHARE_OF_LANES = 1 / 4
"""With fewer columns than this share of a vector, vectorising along the depth wastes less."""
_STEPS_PER_JOIN = 16
"""But each result then has its lanes joined, which takes as long as this many steps of a tile's row."""
_MOST_VECTORS = 4
"""A wider tile has so few rows that it streams its weights faster than the second-level cache supplies them."""
_VECTORS_OF_BLOCKS = 2
"""Scaled blocks have two sums for each result, and codes to unpack for each vector, so their tiles are narrow."""
_FEWEST_ROWS_TO_ROUND = 64
"""Weights that are rounded in each call take longer to pack, which fewer rows do not win back."""
_SUMS_IN_FLIGHT = 8
"""Two multiply-add units with a latency of four cycles need this many independent sums."""


@dataclass(frozen=True)
class PackWeights(KernelPass):
    """Give each product a `#kernel.packing`: its weights are to lie in panels as wide as a register tile.

    `emit-kernels` then packs constants at once, and other weights, at run time: attention's keys all at once, and
    the function's own arguments a panel at a time.
    """

    name = "pack-weights"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = target_of(op)
        peers = peers_of(op)
        for function in functions(op):
            catalogue = catalogue_of(ctx, function)
            for fused in kernels_in(function):
                kernel = None if fused.packing or fused.schedules else catalogue.find(fused)
                product = catalogue.once((best_product, kernel), partial(best_product, kernel)) if kernel else None
                if product is None:
                    continue
                values = _Values.of(fused, product)
                choice = catalogue.once((Packing, product, values), partial(_choose, product, target, peers, values))
                if isinstance(choice, str):
                    remark(fused, Topic.PACKING, choice)
                elif choice.pairs_fit and (weights := weights_of(fused, product)) is not None:
                    fused.set_packing(spills.with_room(Panels(product, choice), weights))
                else:
                    fused.set_packing(choice)


class _Values(NamedTuple):
    """What a packing takes from the values of constant weights."""

    storage: Storage | None = None
    scales: Storage | None = None

    @staticmethod
    def of(op: FusedOp, product: Product) -> _Values:
        weights = weights_of(op, product)
        if weights is None:
            return _Values()
        if product.parameters:
            return _Values(storage=narrowest(weights), scales=narrowest(*parameters_of(op, product)))
        # A convolution over a window uses each weight so often that its size hardly matters.
        is_streamed = weights.dtype == FLOAT32 and weights.size >= FEWEST_TO_NARROW and len(product.nest.window) == 1
        return _Values(narrowest(weights) if is_streamed else None)


def _choose(product: Product, target: Target, peers: Sequence[Target], values: _Values) -> Packing | str:
    """The packing, or why there is none."""
    data = product.data_read()
    if data is None:
        return "its data is not read as it lies in memory"
    columns = estimate(product.column.size)
    # Weights that are packed at run time take no room in a library.
    sharing = peers if product.has_constant_weights and target in peers else [target]
    width = _best_width(sharing, product.accumulates_in, columns)
    if product.data.scale is not None:
        width = min(width, _VECTORS_OF_BLOCKS * max(peer.lanes for peer in sharing))
    tile = Tile.of_width(target, product.accumulates_in, width)
    # A convolution's depth comes in short runs, and with a packing it may get Winograd's method.
    is_convolution = len(product.nest.window) > 1 and not product.batch
    is_shallow = not product.batch and estimate(trip_count(product.nest.window)) <= columns * _STEPS_PER_JOIN
    if columns < tile.lanes * _LEAST_SHARE_OF_LANES and not (is_convolution or is_shallow):
        return f"it has only {columns} columns"

    depth = product.nest.window if product.parameters else _depth_order(product, data)
    run = depth[-1]
    offset = Frame(target, product.kernel).offset(data)
    is_contiguous = dims.stride(offset, run.symbol) == 1
    if data.guards and not (is_contiguous and pads_whole_runs(data, run)):
        return "its padding cuts through the runs of its data"
    numbers = tuple(loop.number for loop in depth)
    packing = Packing(product.weights.operand, product.column.number, numbers, tile.columns)
    if product.has_live_weights:
        packing = replace(packing, by_panel=True)
    if product.parameters:
        group = codes_in_a_word(values.storage)
        if run.size % group != 0:
            return f"its blocks are no multiple of {group} weights"
        if product.data.scale is not None and not has_whole_blocks(data, offset, run):
            return "the blocks of its data do not lie one after another"
        return replace(packing, group=group, storage=values.storage, scales=values.scales)
    if target.rounds_to_bfloat16 and is_contiguous and _gains_from_bfloat16(product, run):
        return replace(packing, group=2, storage=Storage.bf16)
    if product.weights.dtype.itemsize > 2 or not is_contiguous:
        return replace(packing, storage=values.storage)
    group = _group(target, product, run.size)
    if group == 2 and run.size % spills.GROUP == 0 and _has_saturating_product(target, product):
        return replace(packing, group=spills.GROUP, pairs_fit=True)
    return replace(packing, group=group)


def _has_saturating_product(target: Target, product: Product) -> bool:
    is_mixed = (product.data.dtype, product.weights.dtype) == (UINT8, INT8)
    return target.has("avx2") and is_mixed and product.has_constant_weights


def _gains_from_bfloat16(product: Product, run: Loop) -> bool:
    """`schedule-winograd` takes a convolution back to float32, where that method saves more than pairs do."""
    if product.weights.dtype != FLOAT32:
        return False
    if product.has_constant_weights:
        return run.size % 2 == 0
    has_many_rows = estimate(trip_count(product.rows)) >= _FEWEST_ROWS_TO_ROUND
    return has_many_rows and len(product.nest.window) == 1 and not product.has_live_weights


def has_whole_blocks(data: Read, offset: Dim, run: Loop) -> bool:
    """Whether the buffer of the data is a row of blocks, so that each can be summed beforehand."""
    return (
        not data.guards and (offset - run.index) % run.size == 0 and run.symbol not in dims.symbols(offset - run.index)
    )


def pads_whole_runs(data: Read, run: Loop) -> bool:
    """A tile reads a tap in the padding from a run of the pad value, so a run is all inside or all outside."""
    return isinstance(run.size, int) and run.symbol not in dims.symbols(*data.guards)


def _cycles(tile: Tile, dtype: DType, columns: int) -> float:
    """A load competes a little with the multiply-adds, and more if it widens. The last panel is computed whole."""
    loads = (tile.rows + tile.vectors * (1 if elements.is_float(dtype) else 2)) / 2
    per_row = (max(tile.rows * tile.vectors, _SUMS_IN_FLIGHT) + loads) / tile.rows
    return per_row * -(-columns // tile.columns)


def _best_width(targets: Sequence[Target], dtype: DType, columns: int) -> int:
    """The width of the tiles that cover `columns` in the fewest cycles, on all of these processors alike."""
    lanes = [target.vector_bytes // dtype.itemsize for target in targets]
    widest_first = range(max(_MOST_VECTORS * min(lanes) // max(lanes), 1) * max(lanes), 0, -max(lanes))

    def cost(width: int) -> float:
        return math.prod(_cycles(Tile.of_width(target, dtype, width), dtype, columns) for target in targets)

    return min(widest_first, key=cost)


def _depth_order(product: Product, data: Read) -> list[Loop]:
    """The reduction loops, ending with the one along which the data is most nearly contiguous."""

    def innermost_axis(loop: Loop) -> int:
        return max((axis for axis, index in enumerate(data.indices) if loop.symbol in dims.symbols(index)), default=-1)

    return sorted(product.nest.window, key=innermost_axis)


def _group(target: Target, product: Product, run: Dim) -> int:
    """How many consecutive products of narrow factors are summed into each lane at once."""
    if product.weights.dtype in PAIRED:
        has_instruction = product.weights.dtype == INT16 or target.has(processors.BFLOAT16)
        return 2 if has_instruction and run % 2 == 0 else 1
    if {product.data.dtype, product.weights.dtype} == {UINT8, INT8}:
        multiplies_bytes = target.has_vnni
    else:
        multiplies_bytes = target.has("dotprod")
    groups = (4, 2, 1) if multiplies_bytes else (2, 1)
    return next(group for group in groups if run % group == 0)
