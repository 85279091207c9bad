"""Weights in the order in which register tiles read them, as a `#kernel.packing` describes it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import Array, DType
from unspool.dialects.core.errors import require
from unspool.dialects.kernel import Packing
from unspool.passes.kernels.loop_nests import Loop, LoopNest, Result, Store, trip_count
from unspool.passes.kernels.products import Product
from unspool.passes.kernels.row_groups import Member
from unspool.passes.schedules.cpu.frames import Frame, Placement
from unspool.passes.schedules.cpu.limits import MOST_UNROLLED, require_count
from unspool.passes.targets.processors import CACHE_LINE, Target

_GROUPS = (1, 2, 4)
"""Dot-product instructions take pairs of 16-bit integers, or four bytes."""


def aligned_zeros(shape: tuple[int, ...], dtype: DType) -> Array:
    """An array that starts on a cache line, so that a model can use it where it lies."""
    size = int(np.prod(shape)) * dtype.itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def has_seven_bits(weights: Array | None) -> bool:
    """Whether they are constant signed bytes from -64 to 64.

    Quantisers offer such weights, because x86 without VNNI has a fast product that saturates with larger ones.
    """
    if weights is None or weights.dtype != elements.INT8:
        return False
    return bool(weights.min(initial=0) >= -64 and weights.max(initial=0) <= 64)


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
        groups = _GROUPS if self.product.weights.dtype.itemsize == 1 else _GROUPS[:1]
        require(packing.group in groups, f"'group' must be one of {list(groups)}")
        require(self.depth[-1].size % packing.group == 0, "'group' must divide the last loop of 'depth'")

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
        shape = (*batch, self.count, *taps, run // group, self.packing.width)
        return shape if group == 1 else (*shape, group)

    def start(self, nest: LoopNest, panel: Dim) -> Dim:
        """The offset of a panel, for a nest in which the batch loops are bound."""
        batch = self.product.batch
        indices = (*(nest.point[loop.number] for loop in batch), panel)
        number = dims.linearize(indices, (*(loop.size for loop in batch), self.count))
        return number * trip_count(self.depth) * self.packing.width

    def unpacked(self, weights: Array) -> Array:
        """A view of constant weights as [batch..., depth..., columns]."""
        indices = self.product.indices(self.product.weights)
        loops = (*self.product.batch, *self.depth, self.product.column)
        axes = [indices.index(loop.index) for loop in loops]
        unit_axes = [axis for axis in range(weights.ndim) if axis not in axes]
        return weights.transpose(*unit_axes, *axes)[(0,) * len(unit_axes)]

    def packing_nest(self, frame: Frame) -> tuple[Frame, LoopNest]:
        """The loops that pack weights at run time, into the frame's first result. They count the panels' axes."""
        product = self.product
        loops = [Loop.over(size, numbers=(axis,)) for axis, size in enumerate(self.shape)]
        point = tuple(loop.index for loop in loops)

        axes = iter(point)
        at = {loop.symbol: next(axes) for loop in product.batch}
        panel = next(axes)
        at |= {loop.symbol: next(axes) for loop in self.depth}
        column = panel * self.packing.width + next(axes)
        run = self.depth[-1].symbol
        at[run] = at[run] * self.packing.group + next(axes, 0)

        weights = product.weights_tensor
        source = product.indices(product.weights, product.nest.bound(at | {product.column.symbol: column}))
        # The last panel is multiplied whole, but nothing is stored from beyond the last column.
        is_whole = product.column.size % self.packing.width == 0
        guards = () if is_whole else (dims.less(column, product.column.size),)
        store = Store(Result(0), point, weights, source, guards)
        reads = tuple(frame.kernel.reads(weights, source))
        nest = LoopNest(tuple(loop for loop in loops if loop.size != 1), None, point, (store,), reads)
        return frame.with_block(Result(0), Placement(self.shape)), nest


def panels_of(member: Member, target: Target) -> Panels | None:
    """If the kernel has a packing. One that does not fit it is refused."""
    if member.product is None or member.op.packing is None:
        return None
    panels = Panels(member.product, member.op.packing)
    panels.check(target)
    return panels


def pack(weights: Array, batch_axes: int, width: int, group: int) -> Array:
    """[batch..., depth..., columns] as panels, in one pass over the weights. The last panel is filled with zeros."""
    *outer, run, columns = weights.shape
    batch = outer[:batch_axes]
    taps = outer[batch_axes:]
    packed = aligned_zeros((*batch, -(-columns // width), *taps, run // group, width, group), weights.dtype)
    grouped = weights.reshape(*outer, run // group, group, columns).swapaxes(-1, -2)
    for number, panel in enumerate(np.moveaxis(packed, batch_axes, 0)):
        part = grouped[..., number * width : (number + 1) * width, :]
        panel[..., : part.shape[-2], :] = part
    return packed
