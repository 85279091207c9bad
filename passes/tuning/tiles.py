"""The register tile: a few rows of data times a few vectors of weights, summed in registers."""

from __future__ import annotations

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
    i16,
    i32,
    i64,
)
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineMap

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT8, UINT8, DType
from unspool.dialects.repairs.missing_ops import ContractOp, ShapeCastOp
from unspool.passes.builders.scalars import Scalar, literal, splat
from unspool.passes.targets.processors import CACHE_LINE, Target
from unspool.passes.tuning.buffers import load, load_vector, prefetch, scratch, store_vector

_MOST_VECTORS = 4
"""A wider tile has so few rows that it streams its weights faster than the second-level cache supplies them."""
_MOST_ROWS = 12
_LONGEST_WIDENED_RUN = 16384
_INT16 = elements.dtype_of(i16)
_SUMS_IN_FLIGHT = 8
"""Two multiply-add units with a latency of four cycles need this many independent sums."""


def depth_group(target: Target, data: DType, weights: DType, depth: Dim, pairs_fit: bool) -> int:
    """How many consecutive products of 8-bit integers are summed into each lane at once."""
    if data.itemsize > 1:
        return 1
    mixes_signs = target.has("avx512vnni") or target.has("avxvnni") or (pairs_fit and target.has("avx2"))
    in_bytes = (mixes_signs and {data, weights} == {UINT8, INT8}) or (target.has("dotprod") and data == weights)
    return next(group for group in ((4, 2, 1) if in_bytes else (2, 1)) if depth % group == 0)


@dataclass(frozen=True)
class Tile:
    rows: int
    vectors: int
    lanes: int

    @property
    def columns(self) -> int:
        return self.vectors * self.lanes

    @staticmethod
    def of_width(target: Target, dtype: DType, columns: int) -> Tile:
        lanes = target.vector_bytes // dtype.itemsize
        vectors = max(columns // lanes, 1)
        # Beside the sums, registers hold one row of weights, one broadcast element of data, and an integer product.
        rows = (target.registers - vectors - (1 if elements.is_float(dtype) else 2)) // vectors
        return Tile(max(min(rows, _MOST_ROWS), 1), vectors, min(lanes, columns))

    @staticmethod
    def best(target: Target, dtype: DType, columns: int) -> Tile:
        """The tile that covers `columns` in the fewest cycles."""
        lanes = target.vector_bytes // dtype.itemsize

        def cost(tile: Tile) -> float:
            # A load competes a little with the multiply-adds, and more if it widens. The last panel is computed whole.
            loads = (tile.rows + tile.vectors * (1 if elements.is_float(dtype) else 2)) / 2
            per_row = (max(tile.rows * tile.vectors, _SUMS_IN_FLIGHT) + loads) / tile.rows
            return per_row * -(-columns // tile.columns)

        return min((Tile.of_width(target, dtype, n * lanes) for n in range(_MOST_VECTORS, 0, -1)), key=cost)

    def cover(self, count: Dim, total: Dim, visit: Callable[[Dim, int], None]) -> None:
        """Call `visit(first_row, height)` for tiles that cover exactly `count` rows.

        The rows are a block of `total`, of which only the last may end in a partial tile.
        """
        builder, left = current(), count % self.rows
        builder.loop(0, count // self.rows, lambda at: visit(at * self.rows, self.rows))
        if isinstance(last := left if isinstance(left, int) else total % self.rows, int):
            if last:
                builder.branch(dims.less(0, left), lambda: visit(count - last, last))
            return
        # An unknown remainder is covered by the powers of two that it is the sum of.
        for height in (1 << bit for bit in reversed(range((self.rows - 1).bit_length()))):
            builder.branch(dims.at_least(left, height), partial(visit, count - left, height))
            left = left % height


Place = tuple[SSAValue, Dim]
"""A flat buffer and an offset in it."""


@dataclass(frozen=True)
class Multiplier:
    """Adds products to a tile of sums, which is a flat list of vectors, row by row."""

    tile: Tile
    data: DType
    weights: DType
    sums: DType
    group: int = 1
    pairs_fit: bool = False

    def zeros(self, height: int) -> list[SSAValue]:
        of_type = elements.vector_type(elements.storage_type(self.sums), self.tile.lanes)
        return [literal(0, of_type)] * (height * self.tile.vectors)

    def run(
        self,
        sums: Sequence[SSAValue],
        depth: Dim,
        rows: Callable[[Dim], Sequence[Place]],
        panel: Place,
        ahead: Callable[[Dim], Dim] | None = None,
    ) -> Sequence[SSAValue]:
        """Add `depth` products to each sum.

        `rows` gives the data of each row at a depth, and `ahead` an offset in the weights to prefetch at each step.
        """
        longest = dims.bounds(depth)[1]
        if self.group == 2 and self.data.itemsize == 1 and longest <= _LONGEST_WIDENED_RUN:
            # Widening a pair each time that it is broadcast takes as long as multiplying it.
            starts = rows(0)
            with scratch(i16, len(starts) * longest) as wide:
                self._widen(starts, depth, wide, longest)

                def widened(at: Dim) -> list[Place]:
                    return [(wide, row * longest + at) for row in range(len(starts))]

                return replace(self, data=_INT16).run(sums, depth, widened, panel, ahead)
        width = self.tile.lanes * self.group

        def step(at: Dim, *sums: SSAValue) -> list[SSAValue]:
            memory, start = panel
            if ahead is not None:
                prefetch(memory, ahead(at))
            offsets = (start + (at * self.tile.vectors + v) * width for v in range(self.tile.vectors))
            columns = [self._widened(load_vector(memory, offset, width), self.weights) for offset in offsets]
            so_far, updated = iter(sums), []
            for place in rows(at * self.group):
                element = self._widened(self._broadcast(place), self.data)
                updated += [self._multiply_add(element, column, next(so_far)) for column in columns]
            return updated

        return current().loop(0, depth // self.group, step, sums)

    def _widen(self, rows: Sequence[Place], depth: Dim, wide: SSAValue, pitch: int) -> None:
        def copy(count: int, at: Dim) -> None:
            for row, (memory, start) in enumerate(rows):
                run = Scalar(load_vector(memory, start + at, count), self.data)
                store_vector(run.to(_INT16).value, wide, row * pitch + at)

        count = 2 * self.tile.lanes
        current().loop(0, depth // count, lambda at: copy(count, at * count))
        current().loop(0, depth % count // 2, lambda at: copy(2, depth - depth % count + at * 2))

    def prefetch_step(self, tiles: Dim) -> Dim:
        """How far to advance in each step, so that `tiles` tiles between them fetch the next block of weights."""
        line = CACHE_LINE // self.weights.itemsize
        return dims.minimum(dims.ceildiv(self.tile.columns * self.group, tiles), line)

    def _broadcast(self, place: Place) -> SSAValue:
        builder, lanes = current(), self.tile.lanes
        if self.group == 1:
            element = load(*place)
            return splat(element, elements.vector_type(element.type, lanes))
        run = load_vector(*place, self.group)
        return builder.value(
            vector.ShuffleOp,
            (run, run),
            elements.vector_type(elements.element_of(run.type), lanes * self.group),
            mask=DenseArrayBase.from_list(i64, list(range(self.group)) * lanes),
        )

    def _widened(self, value: SSAValue, dtype: DType) -> SSAValue:
        if self.group == 1:
            return Scalar(value, dtype).to(self.sums).value
        narrow = Scalar(value, dtype) if self.group == 4 else Scalar(value, dtype).to(_INT16)
        shape = (self.tile.lanes, self.group)
        grouped = current().value(
            ShapeCastOp, (narrow.value,), VectorType(elements.element_of(narrow.value.type), shape)
        )
        extend = arith.ExtUIOp if elements.is_unsigned(narrow.dtype) else arith.ExtSIOp
        return current().value(extend, (grouped,), VectorType(i32, shape))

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
