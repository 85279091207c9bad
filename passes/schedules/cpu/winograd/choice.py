"""The `schedule-winograd` pass: chooses the convolutions for Winograd's method, and its variant and blocks for each.

attributes {packing = ...}   =>   attributes {packing = ..., schedule = #kernel.winograd<outputs = 4, ...>}
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from math import prod

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.linalg.ops import GenericOp
from xdsl.ir import Operation

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.kernel import FusedOp, Packing, Winograd
from unspool.passes.functions.precision import are_whole_numbers
from unspool.passes.kernels.catalogue import Catalogue, KernelPass, catalogue_of
from unspool.passes.kernels.faults import naming
from unspool.passes.kernels.loop_nests import Loop, estimate, trip_count
from unspool.passes.kernels.row_groups import Member
from unspool.passes.kernels.stored import constant_at
from unspool.passes.kernels.wrapping import kernels_in
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.remarks import Topic, remark
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.items import block_size
from unspool.passes.schedules.cpu.tiles.panels import Panels, panels_of
from unspool.passes.schedules.cpu.tiles.registers import Tile
from unspool.passes.schedules.cpu.vectors.choice import choose_vectors
from unspool.passes.schedules.cpu.winograd.convolution import Convolution
from unspool.passes.schedules.cpu.winograd.emission import FEWEST_ITEMS
from unspool.passes.schedules.cpu.winograd.transforms import VARIANTS, Variant
from unspool.passes.targets.attribute import target_of
from unspool.passes.targets.processors import Target

_BYTES_PER_MULTIPLY = 4
"""What a core reads from memory in the time of one vector multiply-add."""
_TRANSFORM_COST = 12
"""Transforming one vector, with its loads and stores, in vector multiply-adds."""
_MOST_PRODUCTS = 8 / 3
"""For each lane, in the time of a pair. Without a dot product, four bytes take three instructions, and a pair two."""
_RESIDENT_WEIGHTS = 5 / 8
"""Weights of up to this share of the second-level cache can stay there from one block to the next."""
_CACHE_WITH_WEIGHTS = 7 / 8
"""The share that such weights and a block fill together. The rest is for the image, as it streams through."""
_CACHE_WITHOUT_WEIGHTS = 3 / 4
"""The share that a block fills when the weights stream through as well."""
_REGISTER_TILES = (2, 9)
"""The fewest and the most in a block. One does not pay for a pass over the weights, and ten gain nothing more."""
_MANY_BLOCKS = 8
"""With so many, it matters little that one thread gets a block more than another."""


@dataclass(frozen=True)
class ScheduleWinograd(KernelPass):
    """Schedule convolutions of stride 1 with packed weights as F(4, 3) or F(2, 3), where that should be faster."""

    name = "schedule-winograd"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = target_of(op)
        for function in functions(op):
            catalogue = catalogue_of(ctx, function)
            delicate = _before_a_choice(function)
            for fused in kernels_in(function):
                if fused.schedules or not (convolution := _convolution(fused, catalogue, target)):
                    continue
                try:
                    schedule = catalogue.once((Winograd, convolution), partial(_choose, convolution, target))
                    if not convolution.is_exact:
                        require(fused not in delicate, "a later pool chooses between near ties, which it would change")
                        _require_accuracy(convolution, constant_at(fused, convolution.product.weights_tensor))
                except Refusal as refusal:
                    remark(fused, Topic.WINOGRAD, str(refusal))
                else:
                    fused.set_schedules([schedule])
                    fused.set_packing(_plain_packing(convolution.panels))


def _plain_packing(panels: Panels) -> Packing:
    """The transforms would magnify the error of bfloat16 many times, and they make 16 bits of bytes."""
    if panels.is_rounded or panels.packing.spills:
        return replace(panels.packing, group=1, storage=None, pairs_fit=False, spills=0)
    return panels.packing


def _convolution(op: FusedOp, catalogue: Catalogue, target: Target) -> Convolution | None:
    with naming(op):
        member = Member.of(op, catalogue)
        panels = panels_of(member, target) if member else None
    return catalogue.once((Convolution, panels), partial(Convolution.of, panels)) if panels else None


def _before_a_choice(function: func.FuncOp) -> set[Operation]:
    """The ops that lead to a pool with indices, whose choice between near ties coarser rounding would change."""
    pending: list[Operation] = [op for op in kernels_in(function) if _is_pool_with_indices(op)]
    found = set(pending)
    while pending:
        op = pending.pop()
        users = [op] if isinstance(op, FusedOp) else op.walk()
        for owner in {value.owner for user in users for value in user.operands} - found:
            if isinstance(owner, Operation):
                found.add(owner)
                pending.append(owner)
    return found


def _is_pool_with_indices(op: FusedOp) -> bool:
    pairs = [inner for inner in op.body.block.ops if isinstance(inner, GenericOp) and len(inner.results) > 1]
    maps = [indexing.data for pair in pairs for indexing in pair.indexing_maps]
    return any(len(index.used_dims()) > 1 for indexing in maps for index in indexing.results)


def _require_accuracy(convolution: Convolution, weights: Array | None) -> None:
    assert weights is not None
    require(not are_whole_numbers(weights), "its weights are small whole numbers, so a direct sum can be exact")
    taps = tuple(range(3, 3 + len(convolution.axes)))
    connected = (convolution.filters(weights) != 0).any(axis=(1, *taps)).mean()
    require(connected >= 1 / 2, "most filters ignore most channels, so many results would be summed twice")


def _choose(convolution: Convolution, target: Target) -> Winograd:
    tile = convolution.panels.tile(target)
    convolution.check(tile.lanes)
    has_dot_product = target.has_vnni or target.has("dotprod")
    require(convolution.panels.packing.group <= 2 or not has_dot_product, "a dot product of bytes is as fast")
    variants = (VARIANTS[outputs] for outputs in reversed(convolution.variants))
    variant = min((None, *variants), key=partial(_cost, convolution, tile.lanes))
    if variant is None:
        raise Refusal("at these sizes the transforms would cost more than they save")

    image_tiles = trip_count(convolution.tile_loops(variant.outputs))
    block = _block(convolution, variant, tile, target)
    height = tile.rows
    if isinstance(image_tiles, int):
        height, block = _balanced(image_tiles, block, tile.rows)
    blocks = dims.ceildiv(image_tiles, block_size(image_tiles, block, height))
    shares = _shares(convolution, convolution.parts * blocks)
    patch = convolution.patch(Loop.over(image_tiles).index, Loop.over(convolution.panels.count).index, variant.outputs)
    epilogue = choose_vectors(*patch.epilogue(Frame(target, convolution.product.kernel)), threads=False)
    return Winograd(variant.outputs, height, block, epilogue, shares)


def _likely_tiles(convolution: Convolution, outputs: int) -> int:
    """An unknown batch is taken for one image."""
    images = prod(loop.size for loop in convolution.images if isinstance(loop.size, int))
    return images * prod(estimate(axis.tiles(outputs, estimate(axis.position.size))) for axis in convolution.axes)


def _cost(convolution: Convolution, lanes: int, variant: Variant | None) -> float:
    """In vector multiply-adds; None is a direct sum. Transformed weights are larger, and come from memory each run."""
    filters = estimate(convolution.panels.count) * convolution.width
    if variant is None:
        weights = estimate(trip_count(convolution.panels.depth)) * filters
        arithmetic = _likely_tiles(convolution, 1) * weights / min(convolution.panels.packing.group, _MOST_PRODUCTS)
        fetched = weights * convolution.panels.dtype.itemsize
    else:
        points = convolution.points(variant.outputs)
        weights = points * convolution.depth * filters
        transforms = _TRANSFORM_COST * points * (convolution.depth / convolution.group + filters)
        arithmetic = _likely_tiles(convolution, variant.outputs) * (weights / convolution.group + transforms)
        fetched = weights * convolution.dtype.itemsize
    return arithmetic / lanes + fetched / _BYTES_PER_MULTIPLY


def _balanced(image_tiles: int, block: int, tallest: int) -> tuple[int, int]:
    """The height of a register tile, and the block. A few blocks become an even number, of nearly one size."""
    blocks = -(-image_tiles // block)
    if blocks >= _MANY_BLOCKS:
        return tallest, block
    if blocks > 1:
        blocks = 2 * max(round(image_tiles / block / 2 + 1 / 4), 1)  # Blocks may outgrow the cache a little.
    size = -(-image_tiles // blocks)
    register_tiles = -(-size // tallest)
    height = -(-size // register_tiles)
    return height, height * register_tiles


def _shares(convolution: Convolution, blocks: Dim) -> int:
    """With few blocks, threads share out the panels instead, and each transforms the data for itself."""
    if blocks == 2 or dims.bounds(blocks)[0] >= FEWEST_ITEMS:
        return 1
    wanted = -(-FEWEST_ITEMS // blocks) if isinstance(blocks, int) else FEWEST_ITEMS
    return min(wanted, estimate(convolution.panels.count))


def _block(convolution: Convolution, variant: Variant, tile: Tile, target: Target) -> int:
    """As many image tiles as fit in the second-level cache: beside the weights, if those can stay there."""
    channels = convolution.depth
    bytes_per_channel = convolution.points(variant.outputs) * convolution.dtype.itemsize
    weights = bytes_per_channel * channels * estimate(convolution.product.column.size)
    if weights <= target.l2_bytes * _RESIDENT_WEIGHTS:
        room = target.l2_bytes * _CACHE_WITH_WEIGHTS - weights
    else:
        room = target.l2_bytes * _CACHE_WITHOUT_WEIGHTS
    image_tiles = int(room) // (bytes_per_channel * (channels + tile.columns * convolution.group))
    fewest, most = _REGISTER_TILES
    return min(max(image_tiles // tile.rows, fewest), most) * tile.rows
