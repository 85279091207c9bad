"""The loops of a Winograd convolution.

An item of work takes a block of tiles through all three steps (transform the data, multiply, transform back), so
that nothing transformed leaves the cache. The results that `accuracy.py` doubts are computed again, directly.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.dialects.builtin import f32
from xdsl.ir import SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Symbol
from unspool.dialects.core.elements import FLOAT32
from unspool.passes.builders.scalars import Scalar, literal, splat
from unspool.passes.targets.processors import CACHE_LINE
from unspool.passes.tuning import loop_order
from unspool.passes.tuning.buffers import Buffer, load_vector, scratch, store_vector
from unspool.passes.tuning.evaluation import Evaluator, Frame, Lanes
from unspool.passes.tuning.kernels import Loop, Stage, bound, estimate, unflattened
from unspool.passes.tuning.tiles import Multiplier
from unspool.passes.tuning.vectorization import emit_vectorized
from unspool.passes.tuning.winograd.accuracy import Spread, is_doubtful
from unspool.passes.tuning.winograd.convolution import Convolution
from unspool.passes.tuning.winograd.transforms import TAPS, Transform, Winograd

_FEWEST_ITEMS = 4
_LINE = CACHE_LINE // FLOAT32.itemsize


class Schedule:
    def __init__(self, convolution: Convolution, variant: Winograd, weights: SSAValue, frame: Frame) -> None:
        self.convolution, self.variant, self.frame = convolution, variant, frame
        self.product, self.tile, self.weights = convolution.product, convolution.tile, frame.buffers[weights].memory
        self.channels, self.points = estimate(convolution.channel.size), variant.inputs**2
        self.loops = convolution.tile_loops(variant)
        self.total = dims.product(loop.size for loop in self.loops)
        self.panels = estimate(self.product.column.size) // self.tile.columns
        self.most = self._tiles_per_block()
        # One line more than a power of two keeps the points of a tile out of each other's cache sets.
        self.data_pitch = self.most * self.channels + _LINE
        self.sums_pitch = self.most * self.tile.columns + _LINE

    def _tiles_per_block(self) -> int:
        """As many as fit in the second-level cache: beside the weights, if those can stay there."""
        cache, point_bytes = self.frame.target.l2_bytes, self.points * FLOAT32.itemsize
        weights = point_bytes * self.channels * self.panels * self.tile.columns
        room = cache * 7 // 8 - weights if weights <= cache * 5 // 8 else cache * 3 // 4
        tiles = room // (point_bytes * (self.channels + self.tile.columns))
        return min(max(tiles // self.tile.rows, 2), 9) * self.tile.rows

    def emit(self) -> None:
        size = loop_order.block_size(self.total, self.most, self.tile.rows)
        blocks = dims.ceildiv(self.total, size)
        # With few blocks, threads share out the filters instead, and each transforms the data for itself.
        wanted = dims.ceildiv(_FEWEST_ITEMS, blocks) if blocks in (1, 3) else 1
        shares = max(count for count in range(1, estimate(wanted) + 1) if self.panels % count == 0)

        def item(index: Dim) -> None:
            share, block = dims.delinearize(index, (shares, blocks))
            first, count = loop_order.block_of(self.total, size, block) if blocks != 1 else (0, self.total)
            with (
                scratch(f32, self.points * self.data_pitch) as data,
                scratch(f32, self.points * self.sums_pitch) as sums,
                scratch(f32, self.variant.outputs**2 * self.tile.columns) as results,
                scratch(f32, self.points * self.tile.lanes) as middle,
            ):
                current().loop(0, count, lambda at: self._transform_data(first + at, data, at, middle))

                def panel(at: Dim) -> None:
                    at = share * (self.panels // shares) + at
                    current().loop(0, self.points, lambda point: self._multiply(data, sums, at, point, count))
                    current().loop(0, count, lambda row: self._finish(first + row, sums, row, at, results, middle))

                current().loop(0, self.panels // shares, panel)

        current().parallel(shares * blocks, item)

    def _corner(self, tile: Dim) -> dict[Symbol, Dim]:
        """The row loops at a tile's first result."""
        at = unflattened(tile, self.loops)
        corner = [at.pop(loop.symbol) * self.variant.outputs for loop in self.loops[-2:]]
        return at | {loop.symbol: index for loop, index in zip(self.convolution.spatial, corner)}

    def _down_columns(
        self, transform: Transform, element: Callable[[int, Dim], Scalar], middle: SSAValue
    ) -> Callable[[Dim], list[Scalar]]:
        """Transform the columns of a square of vectors into `middle`. The function given back finishes one row.

        Two short loops compile in half the time of their unrolled form, which would spill its registers anyway.
        """
        size, lanes = self.variant.inputs, self.tile.lanes

        def column(x: Dim) -> None:
            for y, value in enumerate(transform([element(y, x) for y in range(size)])):
                store_vector(value.value, middle, (y * size + x) * lanes)

        current().loop(0, size, column)
        return lambda y: transform([Scalar(load_vector(middle, (y * size + x) * lanes, lanes)) for x in range(size)])

    def _transform_data(self, tile: Dim, data: SSAValue, row: Dim, middle: SSAValue) -> None:
        convolution, size, lanes = self.convolution, self.variant.inputs, Lanes(self.tile.lanes)
        kernel, source = self.product.stage.kernel, self.product.tensor(self.product.data)
        corner = self._corner(tile)

        def place(y: int, x: Dim, channel: Dim, in_bounds: bool = True) -> dims.Shape:
            """What lies beyond the last window only reaches results that are not stored, so any element will do.

            It is taken from the image, because results made of padding alone would make the tile look uneven.
            """
            at = corner | {convolution.channel.symbol: channel} | {tap.symbol: 0 for tap in convolution.taps}
            for loop, offset in zip(convolution.spatial, (y, x)):
                position = corner[loop.symbol] + offset
                if not in_bounds:
                    is_read = dims.less(position, loop.size + TAPS - 1)
                    position = dims.where(is_read, position, loop.size - 1)
                at[loop.symbol] = position
            return bound(self.product.indices(self.product.data), at)

        def transform(in_bounds: bool, vector_index: Dim) -> None:
            channel = vector_index * lanes.count

            def element(y: int, x: Dim) -> Scalar:
                evaluator = Evaluator(self.frame, kernel, lanes)
                evaluator.in_bounds = in_bounds
                found = evaluator.element(source, place(y, x, channel + lanes.index, in_bounds))
                return Scalar(splat(found, evaluator.vector_of(f32)))

            def store_row(y: Dim) -> None:
                for x, value in enumerate(finished(y)):
                    store_vector(value.value, data, (y * size + x) * self.data_pitch + row * self.channels + channel)

            finished = self._down_columns(self.variant.data, element, middle)
            current().loop(0, size, store_row)

        conditions = [dims.less(corner[loop.symbol] + size, loop.size + TAPS) for loop in convolution.spatial]
        for offset in (0, size - 1):
            conditions += (guard for read in kernel.reads(source, place(offset, offset, 0)) for guard in read.guards)
        sweep = partial(current().loop, 0, self.channels // lanes.count)
        inside, at_an_edge = partial(transform, True), partial(transform, False)
        current().branch(dims.all_of(*conditions), lambda: sweep(inside), lambda: sweep(at_an_edge))

    def _multiply(self, data: SSAValue, sums: SSAValue, panel: Dim, point: Dim, count: Dim) -> None:
        multiplier, width = Multiplier(self.tile, FLOAT32, FLOAT32, FLOAT32), self.tile.columns
        start = (panel * self.points + point) * self.channels * width
        stride = multiplier.prefetch_step(dims.ceildiv(count, self.tile.rows))

        def tile(row: Dim, height: int) -> None:
            first = point * self.data_pitch + row * self.channels
            results = multiplier.run(
                multiplier.zeros(height),
                self.channels,
                lambda at: [(data, first + r * self.channels + at) for r in range(height)],
                (self.weights, start),
                lambda at: start + self.channels * width + (row // self.tile.rows * self.channels + at) * stride,
            )
            for at, value in enumerate(results):
                store_vector(value, sums, point * self.sums_pitch + row * width + at * self.tile.lanes)

        self.tile.cover(count, self.total, tile)

    def _finish(self, tile: Dim, sums: SSAValue, row: Dim, panel: Dim, results: SSAValue, middle: SSAValue) -> None:
        builder, size, outputs = current(), self.variant.inputs, self.variant.outputs
        lanes, width = self.tile.lanes, self.tile.columns

        corner = self._corner(tile)
        starts = [corner.pop(loop.symbol) for loop in self.convolution.spatial]
        stage, pixels = self.product.stage.bound(corner), []
        for loop, start in zip(self.convolution.spatial, starts):
            count = outputs if loop.size % outputs == 0 else dims.minimum(outputs, loop.size - start)
            stage, part = stage.restricted(loop, start, count)
            pixels.append(part)
        stage, column = stage.restricted(self.product.column, panel * width, width)
        block = Buffer(results, (outputs, outputs, width))
        position = [loop.index for loop in pixels]

        def transform(at: Dim) -> None:
            def element(y: int, x: Dim) -> Scalar:
                return Scalar(load_vector(sums, (y * size + x) * self.sums_pitch + row * width + at * lanes, lanes))

            def store_row(y: Dim, *so_far: SSAValue) -> Spread:
                spread = Spread(*so_far)
                for x, value in enumerate(finished(y)):
                    store_vector(value.value, results, block.offset((y, x, at * lanes)))
                    spread = spread.including(value)
                return spread

            def mend(pixel: dict[Symbol, Dim]) -> None:
                offset = block.offset((*bound(position, pixel), at * lanes))
                found = abs(Scalar(load_vector(results, offset, lanes)))
                builder.branch(
                    is_doubtful(found, threshold),
                    lambda: store_vector(self._direct_sum(stage.bound(pixel), column, at), results, offset),
                )

            finished = self._down_columns(self.variant.results, element, middle)
            spread = Spread(*builder.loop(0, outputs, store_row, Spread.of_nothing(elements.vector_type(f32, lanes))))
            threshold = spread.threshold(outputs**2)
            builder.branch(
                is_doubtful(Scalar(spread.least), threshold), lambda: loop_order.iterate(pixels, mend, threads=False)
            )

        builder.loop(0, self.tile.vectors, transform)
        frame = self.frame.including({self.product.nest.op.results[0]: block})
        emit_vectorized(frame, stage.after_reduction((*position, column.index)), threads=False)

    def _direct_sum(self, stage: Stage, column: Loop, vector_index: Dim) -> SSAValue:
        """One vector of filters applied to one window, tap by tap."""
        lanes = Lanes(self.tile.lanes)
        stage = stage.bound({column.symbol: vector_index * lanes.count + lanes.index})
        loops = [*self.convolution.taps, self.convolution.channel]

        def add(at: dict[Symbol, Dim], so_far: SSAValue) -> Sequence[SSAValue]:
            if len(at) < len(loops):
                loop = loops[len(at)]
                return current().loop(0, loop.size, lambda i, inner: add(at | {loop.symbol: i}, inner), [so_far])
            evaluator = Evaluator(self.frame, stage.kernel, lanes)
            return evaluator.iteration(self.product.nest, bound(stage.point, at), [so_far])

        return add({}, literal(0, elements.vector_type(f32, lanes.count)))[0]
