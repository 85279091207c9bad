"""The convolutions that Winograd's method applies to.

The method itself takes three taps along one or two axes. A longer window is cut into runs of three, and any other axis
is summed tap by tap. Each such *slice* of the window counts as so many more channels.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import FLOAT32, INT8, INT16, INT32, UINT8, Array, DType
from unspool.dialects.core.errors import require
from unspool.passes.kernels.loop_nests import Loop, LoopNest, estimate, trip_count, unflattened
from unspool.passes.kernels.products import Product, pads_in_place
from unspool.passes.schedules.cpu.frames import Frame, Placement
from unspool.passes.schedules.cpu.items import Indices, Span, block_of
from unspool.passes.schedules.cpu.tiles.panels import Panels, aligned_zeros
from unspool.passes.schedules.cpu.winograd.transforms import TAPS, VARIANTS, Variant

_MOST_AXES = 2
"""A third would make the weights eight times as large, and the rounding coarser still."""


class Patch(NamedTuple):
    """The results of one image tile, for one panel of filters. Its nest has only these parallel loops left."""

    nest: LoopNest
    pixels: list[Loop]
    column: Loop
    placement: Placement
    """Of its sums, while they wait for the epilogue."""

    def epilogue(self, frame: Frame) -> tuple[Frame, LoopNest]:
        nest = self.nest.after_reduction(tuple(loop.index for loop in (*self.pixels, self.column)))
        assert nest.sums is not None
        return frame.with_block(nest.sums.tensor, self.placement), nest


@dataclass(frozen=True, eq=False)
class Axis:
    """One along which the window slides with a stride of 1. The results of a tile lie `dilation` apart."""

    position: Loop
    tap: Loop
    dilation: int

    @staticmethod
    def of(index: Dim, product: Product) -> Axis | None:
        for tap in product.nest.window:
            dilation = dims.stride(index, tap.symbol)
            if isinstance(dilation, int) and dilation > 0 and estimate(tap.size) >= TAPS:
                rest = index - dilation * tap.index
                return next((Axis(row, tap, dilation) for row in product.rows if row.index == rest), None)
        return None

    @cached_property
    def runs(self) -> Loop:
        """Over the runs of three taps."""
        return Loop.over(dims.ceildiv(self.tap.size, TAPS))

    def tiles(self, outputs: int, size: Dim | None = None) -> Dim:
        """How many cover the axis, or one of another `size`. A stretch has a tile for each phase of the dilation."""
        size = self.position.size if size is None else size
        if self.dilation == 1:
            return dims.ceildiv(size, outputs)
        stretch = outputs * self.dilation
        return size // stretch * self.dilation + dims.minimum(size % stretch, self.dilation)

    def tile(self, number: Dim, outputs: int) -> Span:
        """A tile's first result, and how many it has."""
        if self.dilation == 1:
            return block_of(self.position.size, outputs, number)
        stretch = outputs * self.dilation
        start = number // self.dilation * stretch + number % self.dilation
        if self.position.size % stretch == 0:
            return Span(start, outputs)
        return Span(start, dims.minimum(outputs, dims.ceildiv(self.position.size - start, self.dilation)))

    def source(self, tile: Span, run: Dim, element: Dim, outputs: int) -> Dim:
        """Where in the padded data a tile finds one of the elements that a run of taps takes."""
        offset = run * TAPS + element
        if self.tap.size % TAPS != 0:
            # The last run is filled with zero weights. What only they meet would add noise that no result shows.
            offset = dims.minimum(offset, outputs + self.tap.size - 2)
        return tile.start + self.dilation * offset

    def has(self, source: Dim) -> Dim:
        """Whether some window reaches that far."""
        return dims.less(source, self.position.size + self.dilation * (self.tap.size - 1))

    def within_last_window(self, source: Dim, tile: Span) -> Dim:
        """What lies beyond the last window only reaches results that are not stored, so any element will do.

        It is taken from the image, because results made of padding alone would make the tile look uneven.
        """
        last = self.position.size - 1 if self.dilation == 1 else tile.start + self.dilation * (tile.length - 1)
        return dims.where(self.has(source), source, last)


@dataclass(frozen=True, eq=False)
class Convolution:
    """A convolution in float32 or of bytes, with three taps or more and a stride of 1 along some axis."""

    panels: Panels
    channel: Loop
    axes: tuple[Axis, ...]

    @staticmethod
    def of(panels: Panels) -> Convolution | None:
        product = panels.product
        window = product.nest.window
        has_fitting_type = product.weights.dtype in (FLOAT32, INT8, UINT8) and not panels.is_scaled
        if not has_fitting_type or not dims.is_static(*(loop.size for loop in (*product.batch, *window))):
            return None
        indices = product.indices(product.data)
        axes = [axis for index in indices if (axis := Axis.of(index, product))]
        # A part's channels follow those of the part before it.
        in_first_part = [dims.substitute(index, {loop.symbol: 0 for loop in product.batch}) for index in indices]
        channels = [loop for loop in window if loop.index in in_first_part]
        is_shared = any(sum(loop.symbol in dims.symbols(index) for index in indices) > 1 for loop in product.nest.loops)
        if not axes or not channels or is_shared:
            return None
        return Convolution(panels, max(channels, key=lambda loop: estimate(loop.size)), tuple(axes[-_MOST_AXES:]))

    def check(self, lanes: int) -> None:
        require(self.product.has_constant_weights, "its weights are not constant")
        # Only then does the layout put the channels last.
        has_many_channels = pads_in_place(self.product.reduction)
        require(has_many_channels or self.channel.size % lanes == 0, "it has too few channels to fill vectors")
        if self.is_exact:
            require(self.channel.size % (lanes * self.group) == 0, "its channels are no multiple of a vector")
            factors = (self.product.data, self.product.weights)
            largest = prod(max(map(abs, elements.extremes(factor.dtype))) for factor in factors)
            scaled_sum = largest * estimate(trip_count(self.panels.depth)) << len(self.axes)
            require(scaled_sum <= elements.extremes(INT32)[1], "its sums could overflow")

    @property
    def is_exact(self) -> bool:
        """Bytes have whole numbers for points in F(2, 3), if the weights are doubled for each axis."""
        return self.product.accumulates_in == INT32

    @property
    def variants(self) -> list[int]:
        return [2] if self.is_exact else sorted(VARIANTS)

    @property
    def dtype(self) -> DType:
        """Of the transformed data and weights."""
        return INT16 if self.is_exact else FLOAT32

    @property
    def group(self) -> int:
        """How many of their products are summed into a lane at once."""
        return FLOAT32.itemsize // self.dtype.itemsize

    @property
    def product(self) -> Product:
        return self.panels.product

    @property
    def width(self) -> int:
        return self.panels.packing.width

    @property
    def parts(self) -> int:
        """How many independent convolutions it consists of: ONNX's groups."""
        return estimate(trip_count(self.product.batch))

    @property
    def images(self) -> list[Loop]:
        """The rows that no tile spans: a batch, or the planes of a volume."""
        spanned = [axis.position for axis in self.axes]
        return [loop for loop in self.product.rows if loop not in spanned]

    @property
    def _other_taps(self) -> list[Loop]:
        transformed = [self.channel, *(axis.tap for axis in self.axes)]
        return [loop for loop in self.panels.depth if loop not in transformed]

    @property
    def slices(self) -> list[Loop]:
        return [*self._other_taps, *(axis.runs for axis in self.axes)]

    @property
    def depth(self) -> int:
        """How many products each point sums."""
        return estimate(trip_count([*self.slices, self.channel]))

    def points(self, outputs: int) -> int:
        return prod(VARIANTS[outputs].inputs for _ in self.axes)

    def tile_loops(self, outputs: int) -> list[Loop]:
        """Over the image tiles of one part, which have `outputs` results along each axis."""
        return [*self.images, *(Loop.over(axis.tiles(outputs)) for axis in self.axes)]

    def tile_at(self, number: Dim, outputs: int) -> tuple[Indices, list[Span]]:
        """Which part and image a tile is in, and what it covers along each axis. Tiles count on from part to part."""
        loops = [*self.product.batch, *self.tile_loops(outputs)]
        image = unflattened(number, loops)
        positions = [image.pop(loop.symbol) for loop in loops[-len(self.axes) :]]
        return image, [axis.tile(at, outputs) for axis, at in zip(self.axes, positions)]

    def patch(self, tile: Dim, panel: Dim, outputs: int) -> Patch:
        image, spans = self.tile_at(tile, outputs)
        nest = self.product.nest.bound(image)
        pixels = []
        for axis, span in zip(self.axes, spans):
            part = Loop.over(span.length, numbers=axis.position.numbers)
            nest = nest.bound({axis.position.symbol: span.start + axis.dilation * part.index}, [part])
            pixels.append(part)
        nest, column = nest.restricted(self.product.column, *block_of(self.product.column.size, self.width, panel))
        return Patch(nest, pixels, column, Placement((*[outputs] * len(pixels), self.width)))

    def data_indices(self, outer: Indices, sources: Sequence[Dim], channel: Dim) -> Shape:
        """The element of the padded data at `sources` along the axes. `outer` says which image and which slice."""
        at = outer | {self.channel.symbol: channel}
        for axis, source in zip(self.axes, sources):
            at |= {axis.position.symbol: source, axis.tap.symbol: 0}
        return tuple(dims.substitute(index, at) for index in self.product.indices(self.product.data))

    def transformed_shape(self, outputs: int) -> Shape:
        return self.parts * self.panels.count, self.points(outputs), self.depth, self.width

    def filters(self, weights: Array) -> Array:
        """The weights as [parts, other taps, channels, taps along each axis..., columns]."""
        unpacked = self.panels.unpacked(weights)
        by_part = unpacked.reshape(self.parts, *unpacked.shape[len(self.product.batch) :])
        loops = (*self._other_taps, self.channel, *(axis.tap for axis in self.axes))
        view = by_part.transpose(0, *(1 + self.panels.depth.index(loop) for loop in loops), -1)
        return view.reshape(self.parts, -1, *view.shape[1 + len(self._other_taps) :])


def transformed(filters: Array, variant: Variant, width: int) -> Array:
    """What `Convolution.filters` gives, as [panels of each part, points, depth, width], computed in float64.

    Those of bytes are doubled for each axis, and each pair of places in the depth lies side by side.
    """
    _, others, channels, *taps, columns = filters.shape
    runs = [-(-count // TAPS) for count in taps]
    depth = others * prod(runs) * channels
    dtype, group = (FLOAT32, 1) if filters.dtype == FLOAT32 else (INT16, 2)
    matrix = variant.weights(len(taps)) * (1 if dtype == FLOAT32 else 2 ** len(taps))
    pieces = [part[..., first : first + width] for part in filters for first in range(0, columns, width)]
    result = aligned_zeros((len(pieces), len(matrix), depth, width), dtype)
    for piece, panel in zip(pieces, result):
        filled = np.zeros((others, channels, *(count * TAPS for count in runs), width))
        filled[tuple(map(slice, piece.shape))] = piece
        cut = filled.reshape(others, channels, *(size for count in runs for size in (count, TAPS)), width)
        run_axes = range(2, cut.ndim - 1, 2)
        by_slice = np.moveaxis(cut, run_axes, range(1, 1 + len(runs))).reshape(depth, -1, width)
        # One small product for each channel, for which NumPy starts no threads of its own.
        points = (matrix @ by_slice).reshape(depth // group, group, -1, width)
        panel.reshape(-1, depth // group, width, group)[...] = points.transpose(2, 0, 3, 1)
    return result
