"""Stores whose vectors run across those in which the elements are computed. The vectors are transposed in registers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import i1
from xdsl.ir import SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim
from unspool.passes.kernels.loop_nests import Loop, LoopNest
from unspool.passes.schedules.cpu.accesses import shuffle
from unspool.passes.schedules.cpu.buffers import load_vector, prefetch, scratch, store_vector
from unspool.passes.schedules.cpu.evaluation import Evaluator
from unspool.passes.schedules.cpu.frames import Frame, Placement
from unspool.passes.schedules.cpu.items import Span, block_of
from unspool.passes.schedules.cpu.lanes import Lanes

Complete = Callable[[Frame, Lanes, LoopNest, Dim], None]
"""Computes and stores one vector of a nest's results, with so many active lanes."""

_MOST_INTERLEAVED = 4
"""Interleaving takes a shuffle for each pair of an input and a result. With more, a whole square takes fewer."""
_VECTORS_AHEAD = 4
"""Each column is a stream of stores, and they are too many for the processor to follow. So they are prefetched."""


@dataclass(frozen=True)
class Transposition:
    """A nest that is evaluated in vectors `along` one loop, and whose store is contiguous `across` another."""

    frame: Frame
    along: Loop
    across: Loop
    interleaves: bool
    """Whether `across` is so short that several of its runs, which follow each other in memory, make one vector."""

    @staticmethod
    def of(frame: Frame, nest: LoopNest, along: Loop, across: Loop) -> Transposition | None:
        if along.reduces or len(nest.stores) > 1 or elements.element_of(nest.stores[0].value.type) == i1:
            return None
        offset = frame.offset(nest.stores[0])
        if dims.stride(offset, across.symbol) != 1:
            return None
        is_short = isinstance(across.size, int) and across.size <= _MOST_INTERLEAVED
        return Transposition(frame, along, across, is_short and dims.stride(offset, along.symbol) == across.size)

    def emit(self, nest: LoopNest, tall: Span, wide: Span, complete: Complete) -> None:
        """The part of a nest, which has no other loop left, that spans `tall` of `across` and `wide` of `along`."""
        lanes = Lanes(self.frame.target.lanes)

        def over_vectors(span: Span, visit: Callable[[Span], None]) -> None:
            def one_vector(at: Dim) -> None:
                part = block_of(span.length, lanes.count, at)
                visit(Span(span.start + part.start, part.length))

            current().loop(0, dims.ceildiv(span.length, lanes.count), one_vector)

        if self.interleaves and tall.length == self.across.size:
            over_vectors(wide, lambda columns: self._interleave(nest, lanes, columns, complete))
        else:
            over_vectors(
                tall,
                lambda rows: over_vectors(wide, lambda columns: self._square(nest, lanes, rows, columns, complete)),
            )

    def _evaluate(
        self, nest: LoopNest, lanes: Lanes, rows: Span, columns: Span, square: SSAValue, complete: Complete
    ) -> None:
        """Into `square`, a vector for each of `rows`. Lanes beyond the last column are left as they are."""
        (store,) = nest.stores
        frame = self.frame.with_block(store.tensor, Placement((lanes.count,) * 2)).with_memory(store.tensor, square)

        def one_row(row: Dim) -> None:
            at = {self.across.symbol: rows.start + row, self.along.symbol: columns.start + lanes.index}
            diverted = replace(nest, stores=(store._replace(indices=(row, lanes.index)),)).bound(at)
            _whole_or_partial(columns.length, lanes, lambda active: complete(frame, lanes, diverted, active))

        current().loop(0, rows.length, one_row)

    def _store(self, nest: LoopNest, lanes: Lanes, value: SSAValue, offset: Dim, active: Dim) -> None:
        memory = self.frame.memory[nest.stores[0].tensor]

        def store(active: Dim) -> None:
            Evaluator(self.frame, lanes, active).accesses.store(value, memory, offset + lanes.index)

        _whole_or_partial(active, lanes, store)

    def _offset(self, nest: LoopNest, row: Dim, column: Dim) -> Dim:
        return dims.substitute(self.frame.offset(nest.stores[0]), {self.across.symbol: row, self.along.symbol: column})

    def _square(self, nest: LoopNest, lanes: Lanes, rows: Span, columns: Span, complete: Complete) -> None:
        """It passes through scratch memory, so that the same short loops serve squares that are cut off."""
        count = lanes.count
        with scratch(elements.element_of(nest.stores[0].value.type), count * count) as square:
            self._evaluate(nest, lanes, rows, columns, square, complete)
            for at, value in enumerate(_transposed([load_vector(square, at * count, count) for at in range(count)])):
                store_vector(value, square, at * count)

            def store_column(at: Dim) -> None:
                offset = self._offset(nest, rows.start, columns.start + at)
                prefetch(self.frame.memory[nest.stores[0].tensor], offset + _VECTORS_AHEAD * count)
                self._store(nest, lanes, load_vector(square, at * count, count), offset, rows.length)

            current().loop(0, columns.length, store_column)

    def _interleave(self, nest: LoopNest, lanes: Lanes, columns: Span, complete: Complete) -> None:
        count = lanes.count
        ways = self.across.size
        assert isinstance(ways, int)
        with scratch(elements.element_of(nest.stores[0].value.type), ways * count) as rows:
            self._evaluate(nest, lanes, Span(0, ways), columns, rows, complete)
            values = [load_vector(rows, at * count, count) for at in range(ways)]
            for first in range(0, ways * count, count):
                active = dims.clamp(columns.length * ways - first, 0, count)
                offset = self._offset(nest, 0, columns.start) + first
                self._store(nest, lanes, _interleaved(values, first, count), offset, active)


def _whole_or_partial(active: Dim, lanes: Lanes, emit: Callable[[Dim], None]) -> None:
    """Masked stores are slow on some processors, even with every lane on."""
    current().branch(dims.less(active, lanes.count), lambda: emit(active), lambda: emit(lanes.count))


def _transposed(rows: list[SSAValue]) -> list[SSAValue]:
    """Each round exchanges one bit of the row's number with the same bit of the lane's."""
    count = len(rows)
    for bit in (1 << power for power in range(count.bit_length() - 1)):
        low = [count + lane - bit if lane & bit else lane for lane in range(count)]
        high = [pick + bit for pick in low]
        rows = [shuffle(rows[at & ~bit], rows[at | bit], high if at & bit else low) for at in range(count)]
    return rows


def _interleaved(values: Sequence[SSAValue], first: int, count: int) -> SSAValue:
    """`count` elements from `first` on, of the sequence that takes a lane from each of `values` in turn."""
    sources = [divmod(first + lane, len(values)) for lane in range(count)]
    result = shuffle(values[0], values[0], [lane for lane, _ in sources])
    for number, value in enumerate(values[1:], start=1):
        picks = [count + lane if way == number else at for at, (lane, way) in enumerate(sources)]
        result = shuffle(result, value, picks)
    return result
