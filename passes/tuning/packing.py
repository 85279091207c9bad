"""Lays the weights of each product out in the order in which its register tiles read them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, ModuleOp
from xdsl.dialects.linalg.ops import GenericOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap
from xdsl.passes import ModulePass

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import Array
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.drivers.conversion import functions
from unspool.passes.drivers.dead_code import remove_dead_code
from unspool.passes.targets.attribute import target_of
from unspool.passes.targets.processors import CACHE_LINE, Target
from unspool.passes.torch_to_linalg.structured import LinalgBuilder, empty, segments
from unspool.passes.tuning.indexing import Indexing
from unspool.passes.tuning.kernels import Kernel, Loop, Read, close_region, estimate, kernel_of, regions_in
from unspool.passes.tuning.products import Product, product_of
from unspool.passes.tuning.tiles import Tile, depth_group

_LEAST_SHARE_OF_LANES = 1 / 4
"""With fewer columns than this share of a vector, vectorising along the depth wastes less."""


def aligned_copy(array: Array) -> Array:
    """A contiguous copy that starts on a cache line, so that it can be used where it lies."""
    raw = np.empty(array.nbytes + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    result = raw[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    result[...] = array
    return result


def _depth_order(product: Product, data: Read) -> list[Loop]:
    """The reduction loops, ending with the one along which the data is most nearly contiguous."""

    def innermost_axis(loop: Loop) -> int:
        return max((axis for axis, index in enumerate(data.indices) if loop.symbol in dims.symbols(index)), default=-1)

    return sorted(product.stage.window, key=innermost_axis)


def _packed(x: Tensor, batch: int, width: int, group: int | None) -> Tensor:
    """[batch..., depth..., columns] as [batch..., panels, depth..., width], and for integers [..., width, group]."""
    *outer, columns = x.shape
    panels = dims.ceildiv(columns, width)
    pads: list[Dim] = [*[0] * (2 * x.rank - 1), panels * width - columns]
    if x.array is not None and pads[-1] != 0:
        x = torch.constant(np.pad(x.array, [(0, 0)] * len(outer) + [(0, pads[-1])]))
    elif x.array is None:
        x = torch.constant_pad(x, x.like(0), pads)
    if group is None:
        x = x.reshape(*outer, panels, width).movedim(-2, batch)
    else:
        x = x.reshape(*outer[:-1], outer[-1] // group, group, panels, width)
        x = x.permute(*range(batch), x.rank - 2, *range(batch, x.rank - 3), x.rank - 1, x.rank - 3)
    return x if x.array is None else torch.constant(aligned_copy(x.array))


class _Packer:
    def __init__(self, indexing: Indexing, target: Target) -> None:
        self.indexing, self.target, self.builder = indexing, target, LinalgBuilder()
        self.constants: dict[object, SSAValue] = {}

    def pack(self, product: Product) -> None:
        kernel, column = product.stage.kernel, product.column
        data = kernel.source(product.tensor(product.data), product.indices(product.data))
        tile = Tile.best(self.target, product.accumulates_in, estimate(column.size))
        if data is None or estimate(column.size) < tile.lanes * _LEAST_SHARE_OF_LANES:
            return
        depth, group = _depth_order(product, data), None
        offset = dims.linearize(data.indices, self.indexing.shape(data.tensor))
        is_run = dims.stride(offset, depth[-1].symbol) == 1
        if data.guards and not (is_run and isinstance(depth[-1].size, int)):
            return
        if depth[-1].symbol in dims.symbols(*data.guards):
            return
        if product.weights.dtype.itemsize == 1:
            types = product.data.dtype, product.weights.dtype
            group = depth_group(self.target, *types, depth[-1].size, product.pairs_fit) if is_run else 1
        loops = [*product.batch, *depth, column]
        packed = self._pack_tensor(kernel, product, loops, tile.columns, group)
        *outer, last, n = (AffineDimExpr(product.stage.point.index(loop.index)) for loop in loops)
        inner = [last, n % tile.columns] if group is None else [last // group, n % tile.columns, last % group]
        batch = len(product.batch)
        self._use(product, packed, [*outer[:batch], n // tile.columns, *outer[batch:], *inner])

    def _pack_tensor(
        self, kernel: Kernel, product: Product, loops: list[Loop], width: int, group: int | None
    ) -> SSAValue:
        weights, indices = product.tensor(product.weights), product.indices(product.weights)
        axes = [indices.index(loop.index) for loop in loops]

        def pack(x: Tensor) -> Tensor:
            x = x.permute(*(axis for axis in range(x.rank) if axis not in axes), *axes)
            return _packed(x.reshape(*x.shape[x.rank - len(axes) :]), len(product.batch), width, group)

        self.builder.before(kernel.op)
        x = self.indexing.analysis.tensor(weights)
        if x.array is not None:
            key = (weights, tuple(axes), len(product.batch), width, group)
            if key not in self.constants:
                self.constants[key] = pack(x).value
            return self.constants[key]
        with self.builder.inside(Block()) as block:
            mapping: dict[SSAValue, SSAValue] = {}
            block.add_ops(op.clone(mapping) for op in _views_of(kernel, weights))
            packed = pack(Tensor(x.dtype, x.shape, mapping.get(weights, weights)))
        return close_region(block, [packed.value]).results[0]

    def _use(self, product: Product, packed: SSAValue, results: Sequence[AffineExpr]) -> None:
        nest, position = product.nest, product.weights.operand
        op, maps = nest.op, list(nest.maps)
        maps[position] = AffineMap(len(nest.sizes), 0, tuple(results))
        op.operands[position] = packed
        plain = {index.position for m in maps for index in m.results if isinstance(index, AffineDimExpr)}
        if unsized := [loop for loop in range(len(nest.sizes)) if loop not in plain]:
            # An operand that is never read gives their sizes to the loops that no longer index an axis by themselves.
            self.builder.before(op)
            sizes = empty([nest.sizes[loop] for loop in unsized], product.accumulates_in).value
            count = len(nest.inputs)
            maps.insert(count, AffineMap(len(nest.sizes), 0, tuple(map(AffineDimExpr, unsized))))
            op.operands = [*op.operands[:count], sizes, *op.operands[count:]]
            op.body.block.insert_arg(op.body.block.args[-1].type, count)
            op.properties["operandSegmentSizes"] = segments(count + 1, 1)
        op.properties["indexing_maps"] = ArrayAttr(map(AffineMapAttr, maps))


def _views_of(kernel: Kernel, value: SSAValue) -> list[Operation]:
    """The kernel's ops that `value` is made by."""
    needed = {value.owner}
    for op in reversed(kernel.roles):
        if op in needed:
            needed.update(operand.owner for inner in op.walk() for operand in inner.operands)
    return [op for op in kernel.roles if op in needed]


@dataclass(frozen=True)
class PackWeights(ModulePass):
    """Cut the weights of each product into panels as wide as a register tile.

    Constants are packed now. Other weights, such as attention's keys, get a kernel that packs them at run time.
    """

    name = "pack-weights"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            packer = _Packer(Indexing(Analysis(function)), target_of(op))
            with packer.builder:
                for region in regions_in(function):
                    kernel = kernel_of(region, packer.indexing)
                    product = kernel and product_of(kernel.stages[0])
                    if product and isinstance(product.nest.op, GenericOp):
                        packer.pack(product)
            remove_dead_code(function)
