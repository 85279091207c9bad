"""Weights in the order in which register tiles read them, as a `#kernel.packing` describes it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import FLOAT32, INT8, INT32, UINT8, UINT32, Array, DType
from unspool.dialects.core.errors import require
from unspool.dialects.kernel import FusedOp, Packing, Storage
from unspool.passes.builders.storage import CODE_BITS, HALF_TYPES
from unspool.passes.kernels.loop_nests import Loop, LoopNest, Result, Store, estimate, trip_count
from unspool.passes.kernels.products import PAIRED, Product
from unspool.passes.kernels.row_groups import Member
from unspool.passes.kernels.stored import constant_at
from unspool.passes.schedules.cpu.frames import Frame, Placement
from unspool.passes.schedules.cpu.limits import MOST_UNROLLED, require_count
from unspool.passes.schedules.cpu.tiles.registers import Tile
from unspool.passes.targets.processors import CACHE_LINE, Target

_GROUPS = (1, 2, 4)
"""Dot-product instructions take pairs of 16-bit integers, or four bytes."""
_WORD_BITS = 32
_LONGEST_PIECE = 64
"""Widening loads a scale for each piece of the depth. Longer ones would save nothing, and be too coarse to cut by."""


def codes_in_a_word(storage: Storage | None) -> int:
    return _WORD_BITS // (4 if storage in (Storage.i4, Storage.ui4) else 8)


def aligned_zeros(shape: tuple[int, ...], dtype: DType) -> Array:
    """An array that starts on a cache line, so that a model can use it where it lies."""
    size = int(np.prod(shape)) * dtype.itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def weights_of(op: FusedOp, product: Product) -> Array | None:
    """If they are constant."""
    weights = constant_at(op, product.weights_tensor)
    return None if weights is None else weights.view(product.weights.dtype)


def parameters_of(op: FusedOp, product: Product) -> list[Array]:
    """The scales and the zero points of the weights, as far as they have any."""
    found = (constant_at(op, product.reduction.inputs[operand]) for operand in product.parameters)
    return [array for array in found if array is not None]


@dataclass(frozen=True)
class Panels:
    """[batch..., panels, depth..., width], and with groups [batch..., panels, depth... / group, width, group]."""

    product: Product
    packing: Packing

    def check(self, target: Target) -> None:
        packing = self.packing
        window = sorted(loop.number for loop in self.product.nest.window)
        require(sorted(packing.depth) == window, f"'depth' must be an order of the reduction loops {window}")
        lanes = target.vector_bytes // self.product.accumulates_in.itemsize
        require_count("width", packing.width, MOST_UNROLLED * lanes)
        require(packing.width < lanes or packing.width % lanes == 0, f"'width' must be a multiple of {lanes} lanes")
        require(packing.group in self._groups, f"'group' must be one of {list(self._groups)}")
        are_halves = packing.storage in HALF_TYPES
        require(not packing.storage or are_halves != self.is_scaled, f"its weights do not fit in {packing.storage}")
        is_constant = self.product.has_constant_weights
        require(packing.storage is None or is_constant or self.is_rounded, "'storage' needs constant weights")
        require(not self.is_rounded or self.product.weights.dtype == FLOAT32, "only float32 is rounded to pairs")
        require(not (packing.by_panel and self.product.has_constant_weights), "'by_panel' is not for constant weights")
        require(not (packing.by_panel and self.product.batch), "'by_panel' needs one matrix of weights for all rows")
        require(not self.is_scaled or list(packing.depth) == window, f"'depth' must be {window}, blocks first")
        can_spill = packing.pairs_fit and packing.group == 4 and not self.product.batch
        require(can_spill or not packing.spills, "'spills' needs 'pairs_fit', a 'group' of 4 and one matrix of weights")
        require(not (self.is_scaled and packing.pairs_fit), "'pairs_fit' is for weights without scales")
        # Pairs that are packed at run time get a zero after an odd depth.
        is_filled_up = self.is_rounded and len(self.depth) == 1 and not is_constant
        require(
            is_filled_up or self.depth[-1].size % packing.group == 0, "'group' must divide the last loop of 'depth'"
        )

    @property
    def _groups(self) -> tuple[int, ...]:
        if self.is_scaled:
            return (codes_in_a_word(self.packing.storage),)
        if self.packing.storage is Storage.bf16 or self.product.weights.dtype in PAIRED:
            return (1, 2)
        return _GROUPS if self.product.weights.dtype.itemsize == 1 else (1,)

    @property
    def is_scaled(self) -> bool:
        """Whether the weights are codes with scales. A group of them is then one word of the panels."""
        return self.product.weights.scale is not None

    @property
    def is_rounded(self) -> bool:
        """Whether both factors are rounded to bfloat16, and multiplied in pairs."""
        return self.packing.storage is Storage.bf16 and self.packing.group == 2

    @property
    def is_widened(self) -> bool:
        """Whether the weights become float32 before they are multiplied."""
        is_narrow = self.is_scaled or self.packing.storage is not None
        return is_narrow and self.product.data.dtype == FLOAT32 and not self.is_rounded

    @property
    def dtype(self) -> DType:
        """Of the panels' elements."""
        if self.is_scaled:
            return INT32
        return HALF_TYPES[self.packing.storage] if self.packing.storage else self.product.weights.dtype

    @property
    def per_element(self) -> int:
        """How many weights one of the panels' elements holds."""
        return self.packing.group if self.is_scaled else 1

    @property
    def code_bits(self) -> int:
        return CODE_BITS[self.packing.storage] if self.packing.storage else 8

    @property
    def bias(self) -> int:
        """What is added to each code, since all are stored without a sign."""
        return 1 << self.code_bits - 1 if self.product.weights.dtype == INT8 else 0

    @property
    def block(self) -> int:
        """How many weights of a column have one scale."""
        return estimate(self.depth[-1].size)

    @property
    def unit(self) -> int:
        """The depth can be cut at multiples of this."""
        if not self.is_scaled:
            return self.packing.group
        return math.gcd(self.block, _LONGEST_PIECE) if self.is_widened else self.block

    @property
    def depth_bytes(self) -> float:
        """The size of a weight, as the register tiles read it."""
        return FLOAT32.itemsize if self.is_widened else self.dtype.itemsize / self.per_element

    def tile(self, target: Target, height: int | None = None) -> Tile:
        """Without `height`, the tallest that fits in the registers."""
        if self.packing.pairs_fit:
            target = replace(target, registers=target.registers - 1)  # One holds the ones that widen the pairs' sums.
        tile = Tile.of_width(target, self.product.accumulates_in, self.packing.width, height)
        if height is None and self.product.data.scale is not None:
            return Tile.for_blocks(target, tile)
        return tile

    @property
    def depth(self) -> list[Loop]:
        return self.product.nest.numbered(self.packing.depth)

    @property
    def count(self) -> Dim:
        return dims.ceildiv(self.product.column.size, self.packing.width)

    @property
    def shape(self) -> Shape:
        *taps, run = (loop.size for loop in self.depth)
        batch = (loop.size for loop in self.product.batch)
        group = self.packing.group
        shape = (
            *batch,
            self.count,
            *taps,
            dims.ceildiv(run, group) if self.is_rounded else run // group,
            self.packing.width,
        )
        return shape if group == self.per_element else (*shape, group)

    @property
    def scales_shape(self) -> Shape:
        """[panels, blocks, scale and perhaps zero point, width]"""
        return self.count, trip_count(self.depth[:-1]), len(self.product.parameters), self.packing.width

    @property
    def scales_dtype(self) -> DType:
        return HALF_TYPES[self.packing.scales] if self.packing.scales else FLOAT32

    def start(self, nest: LoopNest, panel: Dim) -> Dim:
        """The offset of a panel, for a nest in which the batch loops are bound."""
        batch = self.product.batch
        indices = (*(nest.point[loop.number] for loop in batch), panel)
        number = dims.linearize(indices, (*(loop.size for loop in batch), self.count))
        return number * dims.product(self.shape[len(indices) :])

    def unpacked(self, weights: Array, operand: int | None = None) -> Array:
        """A view of constant weights as [batch..., depth..., columns], or of the `operand` that holds their scales."""
        product = self.product
        indices = product.reduction.indices(product.weights.operand if operand is None else operand, product.nest.point)
        loops = (*product.batch, *(self.depth if operand is None else self.depth[:-1]), product.column)
        axes = [indices.index(loop.index) for loop in loops]
        unit_axes = [axis for axis in range(weights.ndim) if axis not in axes]
        return weights.transpose(*unit_axes, *axes)[(0,) * len(unit_axes)]

    @property
    def packed_shape(self) -> Shape:
        """Of what is packed at once."""
        return (1, *self.shape[1:]) if self.packing.by_panel else self.shape

    def packing_nest(self, frame: Frame, first_panel: Dim = 0) -> tuple[Frame, LoopNest]:
        """The loops that pack weights at run time, into the frame's first result. They count the panels' axes."""
        product = self.product
        loops = [Loop.over(size, numbers=(axis,)) for axis, size in enumerate(self.packed_shape)]
        point = tuple(loop.index for loop in loops)

        axes = iter(point)
        at = {loop.symbol: next(axes) for loop in product.batch}
        panel = first_panel + next(axes)
        at |= {loop.symbol: next(axes) for loop in self.depth}
        column = panel * self.packing.width + next(axes)
        run = self.depth[-1].symbol
        at[run] = at[run] * self.packing.group + next(axes, 0)

        weights = product.weights_tensor
        source = product.indices(product.weights, product.nest.bound(at | {product.column.symbol: column}))
        # The last panel is multiplied whole, but nothing is stored from beyond the last column.
        is_whole = product.column.size % self.packing.width == 0
        guards: Shape = () if is_whole else (dims.less(column, product.column.size),)
        if self.depth[-1].size % self.packing.group != 0:
            guards += (dims.less(at[run], self.depth[-1].size),)
        store = Store(Result(0), point, weights, source, guards)
        reads = tuple(frame.kernel.reads(weights, source))
        nest = LoopNest(tuple(loop for loop in loops if loop.size != 1), None, point, (store,), reads)
        return frame.with_block(Result(0), Placement(self.packed_shape)), nest


def panels_of(member: Member, target: Target) -> Panels | None:
    """If the kernel has a packing. One that does not fit it is refused."""
    if member.product is None or member.op.packing is None:
        return None
    panels = Panels(member.product, member.op.packing)
    panels.check(target)
    return panels


def pack(weights: Array, batch_axes: int, width: int, group: int, dtype: DType) -> Array:
    """[batch..., depth..., columns] as panels, in one pass over the weights. The last panel is filled with zeros."""
    *outer, run, columns = weights.shape
    batch = outer[:batch_axes]
    taps = outer[batch_axes:]
    packed = aligned_zeros((*batch, -(-columns // width), *taps, run // group, width, group), dtype)
    grouped = weights.reshape(*outer, run // group, group, columns).swapaxes(-1, -2)
    for number, panel in enumerate(np.moveaxis(packed, batch_axes, 0)):
        part = grouped[..., number * width : (number + 1) * width, :]
        panel[..., : part.shape[-2], :] = part
    return packed


def pack_codes(codes: Array, width: int, group: int, bias: int) -> Array:
    """[depth..., columns] as panels of words. Of eight codes, the bytes' low halves hold the first four."""
    by_column = np.moveaxis(codes, -1, 0).view(UINT8).reshape(codes.shape[-1], -1)
    words: Array = np.ascontiguousarray(by_column + UINT8.type(bias)).view(UINT32)
    if group == codes_in_a_word(Storage.ui4):
        words = words[:, ::2] | words[:, 1::2] << 4
    return pack(words.T, 0, width, 1, UINT32)


def pack_scales(parameters: Sequence[Array], width: int, dtype: DType) -> Array:
    """Scales and zero points, each [blocks, columns] or [columns], in the order in which a panel needs them."""
    return pack(np.stack(parameters, -2), 0, width, 1, dtype)
