"""The convolutions that Winograd's method applies to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import FLOAT32, Array
from unspool.dialects.core.errors import Refusal, require
from unspool.passes.kernels.loop_nests import Loop, LoopNest, unflattened
from unspool.passes.kernels.products import Product
from unspool.passes.schedules.cpu.frames import Frame, Placement
from unspool.passes.schedules.cpu.items import Indices, Span, block_of
from unspool.passes.schedules.cpu.tiles.panels import Panels, aligned_zeros
from unspool.passes.schedules.cpu.winograd.transforms import TAPS, VARIANTS, Variant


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
class Convolution:
    """A 3x3 convolution in float32, of stride 1 and one group."""

    panels: Panels
    channel: Loop
    spatial: tuple[Loop, Loop]
    taps: tuple[Loop, Loop]

    @staticmethod
    def of(panels: Panels) -> Convolution | None:
        product = panels.product
        window = product.nest.window
        indices = product.indices(product.data)
        sliding = [(row, tap) for row in product.rows for tap in window if row.index + tap.index in indices]
        channels = [loop for loop in window if loop.index in indices]
        is_planar = (len(sliding), len(channels), len(window)) == (2, 1, 3)
        if not is_planar or product.batch or product.weights.dtype != FLOAT32:
            return None
        (y, tap_y), (x, tap_x) = sliding
        return Convolution(panels, channels[0], (y, x), (tap_y, tap_x)) if tap_y.size == tap_x.size == TAPS else None

    def check(self, lanes: int) -> None:
        if not self.product.has_constant_weights:
            raise Refusal("its weights are not constant")
        require(self.channel.size % lanes == 0, f"its channels are no multiple of a vector's {lanes} lanes")
        require(self.product.column.size % self.width == 0, f"its filters are no multiple of a panel's {self.width}")

    @property
    def product(self) -> Product:
        return self.panels.product

    @property
    def width(self) -> int:
        return self.panels.packing.width

    @property
    def images(self) -> list[Loop]:
        return [loop for loop in self.product.rows if loop not in self.spatial]

    def tile_loops(self, outputs: int) -> list[Loop]:
        """Over the image tiles of `outputs` by `outputs` results."""
        return [*self.images, *(Loop.over(dims.ceildiv(loop.size, outputs)) for loop in self.spatial)]

    def tile_at(self, number: Dim, outputs: int) -> tuple[Indices, list[Span]]:
        """Which image a tile is in, and what it covers along each spatial loop."""
        loops = self.tile_loops(outputs)
        image = unflattened(number, loops)
        positions = [image.pop(loop.symbol) for loop in loops[-2:]]
        return image, [block_of(loop.size, outputs, at) for loop, at in zip(self.spatial, positions)]

    def patch(self, tile: Dim, panel: Dim, outputs: int) -> Patch:
        image, spans = self.tile_at(tile, outputs)
        nest = self.product.nest.bound(image)
        pixels = []
        for loop, span in zip(self.spatial, spans):
            nest, part = nest.restricted(loop, *span)
            pixels.append(part)
        nest, column = nest.restricted(self.product.column, panel * self.width, self.width)
        return Patch(nest, pixels, column, Placement((outputs, outputs, self.width)))

    def transformed_shape(self, outputs: int) -> Shape:
        return self.panels.count, VARIANTS[outputs].inputs ** 2, self.channel.size, self.width

    def filters(self, weights: Array) -> Array:
        """A view of the weights as [channels, 3, 3, columns]."""
        axes = [self.panels.depth.index(loop) for loop in (self.channel, *self.taps)]
        return self.panels.unpacked(weights).transpose(*axes, -1)


def transformed(filters: Array, variant: Variant, width: int) -> Array:
    """[channels, 3, 3, columns] as [panels, points, channels, width], computed in float64."""
    channels, *_, columns = filters.shape
    result = aligned_zeros((columns // width, variant.inputs**2, channels, width), FLOAT32)
    for number, panel in enumerate(result):
        taps = np.ascontiguousarray(filters[..., number * width : (number + 1) * width], np.float64)
        # One small product for each channel, for which NumPy starts no threads of its own.
        panel[...] = (variant.weights @ taps.reshape(channels, TAPS * TAPS, width)).swapaxes(0, 1)
    return result
