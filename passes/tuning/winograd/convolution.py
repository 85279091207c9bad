"""The convolutions that Winograd's method applies to, and what it would cost them."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

from unspool.dialects.core import dims, elements
from unspool.dialects.core.elements import FLOAT32
from unspool.dialects.core.errors import Refusal, require
from unspool.passes.builders.precision import are_whole_numbers
from unspool.passes.targets.processors import Target
from unspool.passes.tuning.kernels import Loop, constant_array, estimate
from unspool.passes.tuning.packing import aligned_copy
from unspool.passes.tuning.products import Product, panel_width
from unspool.passes.tuning.tiles import Tile
from unspool.passes.tuning.winograd.transforms import TAPS, Winograd

_BYTES_PER_MULTIPLY = 4
"""What a core reads from memory in the time of one vector multiply-add."""
_TRANSFORM_COST = 12
"""Transforming one vector, with its loads and stores, in vector multiply-adds."""


@dataclass(frozen=True)
class Convolution:
    product: Product
    channel: Loop
    spatial: tuple[Loop, Loop]
    taps: tuple[Loop, Loop]
    tile: Tile

    @staticmethod
    def match(product: Product, target: Target) -> Convolution:
        stage, indices = product.stage, product.indices(product.data)
        pairs = [(row, tap) for row in product.rows for tap in stage.window if row.index + tap.index in indices]
        channels = [loop for loop in stage.window if loop.index in indices]
        require((len(pairs), len(channels), len(stage.window)) == (2, 1, 3), "it is no 2-D convolution of stride 1")
        require(all(tap.size == TAPS for _, tap in pairs) and not product.batch, "it is grouped, or not 3x3")
        require(product.weights.dtype == FLOAT32, "it is not in float32")
        weights = constant_array(product.tensor(product.weights))
        if weights is None:
            raise Refusal("its weights are not constant")
        require(not are_whole_numbers(weights), "its weights are small whole numbers, so a direct sum can be exact")
        tile = Tile.of_width(target, FLOAT32, panel_width(product) or 0)
        whole = channels[0].size % tile.lanes == 0 and product.column.size % tile.columns == 0
        require(whole, "its channels do not fill whole vectors")
        (y, ky), (x, kx) = pairs
        tap_axes = tuple(product.indices(product.weights).index(tap.index) for tap in (ky, kx))
        connected = (weights != 0).any(axis=tap_axes).mean()
        # `accuracy.py` notices an outlier by the many filters that it disturbs at once.
        require(connected >= 1 / 2, "most filters ignore most channels, so an outlier could pass unnoticed")
        return Convolution(product, channels[0], (y, x), (ky, kx), tile)

    def tile_loops(self, variant: Winograd) -> list[Loop]:
        images = [loop for loop in self.product.rows if loop not in self.spatial]
        return [*images, *(Loop.over(dims.ceildiv(loop.size, variant.outputs)) for loop in self.spatial)]

    def cost(self, variant: Winograd | None) -> float:
        """In vector multiply-adds. Transformed weights are larger, and come from memory on every run."""
        channels, filters, lanes = estimate(self.channel.size), estimate(self.product.column.size), self.tile.lanes
        side = 1 if variant is None else variant.outputs
        images = (loop.size for loop in self.product.rows if loop not in self.spatial)
        count = prod(size for size in images if isinstance(size, int))
        count *= prod(-(-estimate(loop.size) // side) for loop in self.spatial)
        points = TAPS**2 if variant is None else variant.inputs**2
        transforms = 0 if variant is None else _TRANSFORM_COST * (channels + filters)
        weights = points * channels * filters * FLOAT32.itemsize / _BYTES_PER_MULTIPLY
        return count * points * (channels * filters + transforms) / lanes + weights

    def transformed_weights(self, variant: Winograd) -> elements.Array:
        """[panels, points, channels, columns]."""
        packed = constant_array(self.product.tensor(self.product.weights))
        indices = self.product.indices(self.product.weights)
        assert packed is not None
        axes = [indices.index(loop.index) for loop in (*self.taps, self.channel)]
        transformed = variant.weights(packed.transpose(*axes[:2], 0, axes[2], -1))
        return aligned_copy(transformed.astype(FLOAT32).swapaxes(0, 1))
