"""The register tile: a few rows of data times a few vectors of weights, summed in registers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from xdsl.dialects import arith, vector
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    StringAttr,
    UnitAttr,
    VectorType,
    f32,
    i64,
)
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineMap

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BFLOAT16, INT16, DType
from unspool.dialects.repairs.missing_ops import ContractOp, ShapeCastOp
from unspool.passes.builders.scalars import Scalar, literal, splat
from unspool.passes.schedules.cpu.buffers import Place, load, load_vector, prefetch, scratch, store, store_vector
from unspool.passes.targets.processors import CACHE_LINE, Target

_MOST_ROWS = 12
"""More rows hardly save loads, and each needs an address."""
_MOST_ROWS_OF_BLOCKS = 6
"""With more, what is saved in unpacking codes is lost in moving float sums to and from memory."""
_LONGEST_WIDENED_RUN = 16384
"""A tile's rows of this many 16-bit numbers stay in the second-level cache."""


@dataclass(frozen=True)
class Tile:
    rows: int
    vectors: int
    lanes: int

    @property
    def columns(self) -> int:
        return self.vectors * self.lanes

    @staticmethod
    def of_width(target: Target, dtype: DType, columns: int, rows: int | None = None) -> Tile:
        """Without `rows`, the tallest tile that fits in the registers."""
        lanes = min(target.vector_bytes // dtype.itemsize, columns)
        vectors = columns // lanes
        # Beside the sums, registers hold one row of weights, one broadcast element of data, and an integer product.
        spare = vectors + (1 if elements.is_float(dtype) else 2)
        fitting = max(min((target.registers - spare) // vectors, _MOST_ROWS), 1)
        return Tile(rows or fitting, vectors, lanes)

    @staticmethod
    def for_blocks(target: Target, tile: Tile) -> Tile:
        """As wide as `tile`, for integer sums that join float ones after each block of the depth.

        The float sums may wait in memory meanwhile. Registers hold the words of codes beside their halves, a mask, a
        broadcast and a product.
        """
        fitting = (target.registers - 2 * tile.vectors - 3) // tile.vectors
        return replace(tile, rows=max(min(fitting, _MOST_ROWS_OF_BLOCKS), 1))

    def cover(self, count: Dim, total: Dim, visit: Callable[[Dim, int], None]) -> None:
        """Call `visit(first_row, height)` for tiles that cover exactly `count` rows.

        The rows are a block of `total`, of which only the last may end in a partial tile.
        """
        builder = current()
        builder.loop(0, count // self.rows, lambda at: visit(at * self.rows, self.rows))
        left = count % self.rows
        last = left if isinstance(left, int) else total % self.rows
        if isinstance(last, int):
            if last:
                builder.branch(dims.less(0, left), lambda: visit(count - last, last))
            return
        # An unknown remainder is covered by the powers of two that it is the sum of.
        for bit in reversed(range((self.rows - 1).bit_length())):
            height = 1 << bit
            builder.branch(dims.at_least(left, height), partial(visit, count - left, height))
            left = left % height


@dataclass(frozen=True)
class Multiplier:
    """Adds products to a tile of sums, which is a flat list of vectors, row by row."""

    tile: Tile
    data: DType
    weights: DType
    sums: DType
    group: int = 1
    pairs_fit: bool = False
    panel_width: int | None = None
    """If the tile is narrower than the panel."""

    @property
    def step_size(self) -> int:
        """How many weights one step of the innermost loop takes."""
        return (self.panel_width or self.tile.columns) * self.group

    def zeros(self, height: int) -> list[SSAValue]:
        lanes = self.tile.lanes * (2 if self.sums == INT16 else 1)
        of_type = elements.vector_type(elements.storage_type(self.sums), lanes)
        return [literal(0, of_type)] * (height * self.tile.vectors)

    def run(
        self,
        sums: Sequence[SSAValue],
        depth: Dim,
        rows: Callable[[Dim], Sequence[Place]],
        panel: Place,
        ahead: Callable[[Dim], Dim] | None = None,
        fetched: SSAValue | None = None,
        lines: int = 1,
    ) -> Sequence[SSAValue]:
        """Add `depth` products to each sum.

        `rows` gives the data of each row at a depth, and `ahead` an offset in the weights to prefetch at each step: in
        `fetched`, if the panel is a copy of those. So many `lines` are fetched from there.
        """
        longest = dims.bounds(depth)[1]
        longest += longest % 2
        paired = BFLOAT16 if self.weights == BFLOAT16 else INT16
        if self.group == 2 and self.data != paired and (longest <= _LONGEST_WIDENED_RUN or paired == BFLOAT16):
            # Converting a pair each time that it is broadcast takes as long as multiplying it.
            starts = rows(0)
            with scratch(elements.storage_type(paired), len(starts) * longest) as pairs:
                self._convert(starts, depth, pairs, longest)

                def converted(at: Dim) -> list[Place]:
                    return [(pairs, row * longest + at) for row in range(len(starts))]

                return replace(self, data=paired).run(sums, depth, converted, panel, ahead, fetched, lines)
        width = self.tile.lanes * self.group

        def step(at: Dim, *sums: SSAValue) -> list[SSAValue]:
            memory, start = panel
            if ahead is not None:
                source = fetched or memory
                for line in range(lines):
                    prefetch(source, ahead(at) + line * CACHE_LINE // elements.dtype_of(source.type).itemsize)
            offsets = (start + at * self.step_size + v * width for v in range(self.tile.vectors))
            return self.add(sums, rows(at * self.group), [load_vector(memory, offset, width) for offset in offsets])

        return current().loop(
            0, dims.ceildiv(depth, self.group) if self.weights == BFLOAT16 else depth // self.group, step, sums
        )

    def add(self, sums: Sequence[SSAValue], rows: Sequence[Place], weights: Sequence[SSAValue]) -> list[SSAValue]:
        """One step: a group of each row's data, times each vector of `weights`."""
        columns = [self._widened(column, self.weights) for column in weights]
        so_far = iter(sums)
        updated = []
        for place in rows:
            element = self._widened(self._broadcast(place), self.data)
            updated += [self._multiply_add(element, column, next(so_far)) for column in columns]
        return updated

    def add_halves(self, sums: Sequence[SSAValue], halves: Sequence[SSAValue]) -> list[SSAValue]:
        """Add to each lane of `sums` the two sums of 16 bits that a tile of `halves` has there."""
        pairs = replace(self, group=2, pairs_fit=False)
        ones = pairs._widened(literal(1, halves[0].type), INT16)
        return [pairs._multiply_add(pairs._widened(half, INT16), ones, total) for half, total in zip(halves, sums)]

    def _convert(self, rows: Sequence[Place], depth: Dim, pairs: SSAValue, pitch: int) -> None:
        def copy(count: int, at: Dim) -> None:
            for row, (memory, start) in enumerate(rows):
                run = Scalar(load_vector(memory, start + at, count), self.data)
                paired = run.flushing_bfloat16() if self.weights == BFLOAT16 else run.to(INT16)
                store_vector(paired.value, pairs, row * pitch + at)

        def last_of_odd_depth() -> None:
            copy(1, depth - 1)
            for row in range(len(rows)):
                store(literal(0, elements.element_of(pairs.type)), pairs, row * pitch + depth)

        count = 2 * self.tile.lanes
        current().loop(0, depth // count, lambda at: copy(count, at * count))
        left = depth % count
        piece = math.gcd(left - left % 2, count) if isinstance(left, int) else 2
        current().loop(0, left // piece, lambda at: copy(piece, depth - left + at * piece))
        if self.weights == BFLOAT16:
            current().branch(dims.equal(depth % 2, 1), last_of_odd_depth)

    def prefetch_step(self, tiles: Dim, lines: int = 1) -> Dim:
        """How far to advance in each step, so that `tiles` tiles between them fetch the next block of weights."""
        line = CACHE_LINE // self.weights.itemsize
        return dims.minimum(dims.ceildiv(self.step_size, tiles), lines * line)

    def _broadcast(self, place: Place) -> SSAValue:
        lanes = self.tile.lanes
        if self.group == 1:
            element = load(*place)
            return splat(element, elements.vector_type(element.type, lanes))
        run = load_vector(*place, self.group)
        return current().value(
            vector.ShuffleOp,
            (run, run),
            elements.vector_type(elements.element_of(run.type), lanes * self.group),
            mask=DenseArrayBase.from_list(i64, list(range(self.group)) * lanes),
        )

    def _widened(self, value: SSAValue, dtype: DType) -> SSAValue:
        if self.group == 1:
            return Scalar(value, dtype).to(self.sums).value
        narrow = Scalar(value, dtype)
        if self.group == 2 and dtype.itemsize == 1:
            narrow = narrow.to(INT16)
        # Sums of 16 bits lie two to a lane, and each takes half of a group.
        shape = (2 * self.tile.lanes, self.group // 2) if self.sums == INT16 else (self.tile.lanes, self.group)
        in_groups = VectorType(elements.element_of(narrow.value.type), shape)
        grouped = current().value(ShapeCastOp, (narrow.value,), in_groups)
        if elements.is_float(dtype):
            return current().value(arith.ExtFOp, (grouped,), VectorType(f32, shape))
        extend = arith.ExtUIOp if elements.is_unsigned(narrow.dtype) else arith.ExtSIOp
        return current().value(extend, (grouped,), VectorType(elements.storage_type(self.sums), shape))

    def _multiply_add(self, a: SSAValue, b: SSAValue, so_far: SSAValue) -> SSAValue:
        if self.group == 1:
            return Scalar(a).fma(Scalar(b), Scalar(so_far)).value
        op = current().emit(ContractOp, (a, b, so_far), so_far.type, **_DOT_IN_EACH_LANE)
        if self.pairs_fit:
            op.attributes[ContractOp.PAIRS_FIT] = UnitAttr()
        return op.results[0]


_DOT_IN_EACH_LANE = {
    "indexing_maps": ArrayAttr(
        map(AffineMapAttr, [*[AffineMap.identity(2)] * 2, AffineMap.from_callable(lambda lane, _: (lane,))])
    ),
    "iterator_types": ArrayAttr([StringAttr("parallel"), StringAttr("reduction")]),
}
