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
from unspool.dialects.core.elements import FLOAT32, INT8, UINT8, DType
from unspool.dialects.kernel import FusedOp, Packing, Storage
from unspool.passes.builders.storage import FEWEST_TO_NARROW, narrowest
from unspool.passes.kernels.catalogue import KernelPass, catalogue_of
from unspool.passes.kernels.loop_nests import Loop, Read, estimate, trip_count
from unspool.passes.kernels.products import Product, best_product, has_seven_bits
from unspool.passes.kernels.wrapping import kernels_in
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.remarks import Topic, remark
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.tiles.panels import Panels, codes_in_a_word, parameters_of, weights_of
from unspool.passes.schedules.cpu.tiles.registers import Tile
from unspool.passes.schedules.cpu.winograd.convolution import Convolution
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
                if isinstance(choice, Packing):
                    fused.set_packing(choice)
                else:
                    remark(fused, Topic.PACKING, choice)


class _Values(NamedTuple):
    """What a packing takes from the values of constant weights."""

    pairs_fit: bool = False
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
        return _Values(has_seven_bits(weights), narrowest(weights) if is_streamed else None)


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
    if target.has(processors.BFLOAT16) and is_contiguous and _gains_from_bfloat16(product, packing, run):
        return replace(packing, group=2, storage=Storage.bf16)
    if product.weights.dtype.itemsize > 1 or not is_contiguous:
        return replace(packing, storage=values.storage)
    group = _group(target, product, run.size, pairs_fit=values.pairs_fit)
    return replace(packing, group=group, pairs_fit=values.pairs_fit)


def _gains_from_bfloat16(product: Product, packing: Packing, run: Loop) -> bool:
    """Pairs of bfloat16 halve the multiplications, where Winograd's method along two axes leaves a quarter of them."""
    is_eligible = product.weights.dtype == FLOAT32 and product.has_constant_weights and run.size % 2 == 0
    convolution = Convolution.of(Panels(product, packing)) if is_eligible else None
    return is_eligible and (convolution is None or len(convolution.axes) < 2)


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


def _group(target: Target, product: Product, run: Dim, *, pairs_fit: bool) -> int:
    """How many consecutive products of 8-bit integers are summed into each lane at once."""
    if {product.data.dtype, product.weights.dtype} == {UINT8, INT8}:
        multiplies_bytes = target.has("avx512vnni") or target.has("avxvnni") or (pairs_fit and target.has("avx2"))
    else:
        multiplies_bytes = target.has("dotprod")
    groups = (4, 2, 1) if multiplies_bytes else (2, 1)
    return next(group for group in groups if run % group == 0)
