"""The `pack-weights` pass: chooses how the weights of each product are laid out for its register tiles.

kernel.fused (...)   =>   kernel.fused (...)
                              attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [2], width = 64>}
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT8, UINT8, DType
from unspool.dialects.kernel import Packing
from unspool.passes.drivers.conversion import functions
from unspool.passes.drivers.remarks import Topic, remark
from unspool.passes.kernels.catalogue import catalogue_of
from unspool.passes.kernels.loop_nests import Loop, Read, estimate
from unspool.passes.kernels.products import Product, best_product
from unspool.passes.kernels.stored import constant_at
from unspool.passes.kernels.wrapping import kernels_in
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.tiles.panels import has_seven_bits
from unspool.passes.schedules.cpu.tiles.registers import Tile
from unspool.passes.targets.attribute import peers_of, target_of
from unspool.passes.targets.processors import Target

_LEAST_SHARE_OF_LANES = 1 / 4
"""With fewer columns than this share of a vector, vectorising along the depth wastes less."""
_MOST_VECTORS = 4
"""A wider tile has so few rows that it streams its weights faster than the second-level cache supplies them."""
_SUMS_IN_FLIGHT = 8
"""Two multiply-add units with a latency of four cycles need this many independent sums."""


@dataclass(frozen=True)
class PackWeights(ModulePass):
    """Give each product a `#kernel.packing`: its weights are to lie in panels as wide as a register tile.

    `emit-kernels` then packs constants at once, and other weights, such as attention's keys, at run time.
    """

    name = "pack-weights"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = target_of(op)
        peers = peers_of(op)
        for function in functions(op):
            catalogue = catalogue_of(function)
            for fused in kernels_in(function):
                kernel = None if fused.packing or fused.schedules else catalogue.find(fused)
                product = catalogue.once((best_product, kernel), partial(best_product, kernel)) if kernel else None
                if product is None:
                    continue
                pairs_fit = has_seven_bits(constant_at(fused, product.weights_tensor))
                choose = partial(_choose, product, target, peers, pairs_fit=pairs_fit)
                choice = catalogue.once((Packing, product, pairs_fit), choose)
                if isinstance(choice, Packing):
                    fused.set_packing(choice)
                else:
                    remark(fused, Topic.PACKING, choice)


def _choose(product: Product, target: Target, peers: Sequence[Target], *, pairs_fit: bool) -> Packing | str:
    """The packing, or why there is none."""
    data = product.data_read()
    if data is None:
        return "its data is not read as it lies in memory"
    columns = estimate(product.column.size)
    # Weights that are packed at run time take no room in a library.
    sharing = peers if product.has_constant_weights and target in peers else [target]
    tile = Tile.of_width(target, product.accumulates_in, _best_width(sharing, product.accumulates_in, columns))
    if columns < tile.lanes * _LEAST_SHARE_OF_LANES:
        return f"it has only {columns} columns"

    depth = _depth_order(product, data)
    run = depth[-1]
    is_contiguous = dims.stride(Frame(target, product.kernel).offset(data), run.symbol) == 1
    if data.guards and not (is_contiguous and pads_whole_runs(data, run)):
        return "its padding cuts through the runs of its data"
    packing = Packing(
        product.weights.operand, product.column.number, tuple(loop.number for loop in depth), tile.columns
    )
    if product.weights.dtype.itemsize > 1 or not is_contiguous:
        return packing
    return replace(packing, group=_group(target, product, run.size, pairs_fit=pairs_fit), pairs_fit=pairs_fit)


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
