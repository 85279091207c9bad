"""Panels of weights that lie in a narrow type, and become float32 only in registers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.ir import SSAValue

from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32
from unspool.passes.builders.scalars import Scalar
from unspool.passes.schedules.cpu.buffers import Place, load_vector, prefetch_stream
from unspool.passes.schedules.cpu.tiles.panels import Panels
from unspool.passes.schedules.cpu.tiles.registers import Tile

Sums: TypeAlias = Sequence[SSAValue]
_Visit: TypeAlias = Callable[[Dim, list[SSAValue], Sums], Sums]
"""Takes a place in the depth, the panel's row there, and the sums so far."""

BYTES_IN_A_WORD = 4


@dataclass(frozen=True)
class NarrowPanel:
    """One panel. Places in the depth count its weights, however many of them an element holds."""

    panels: Panels
    tile: Tile
    weights: Place
    scales: Place | None

    def row(self, place: Dim) -> list[Scalar]:
        """The vectors of elements that hold the weights at `place`."""
        memory, start = self.weights
        first = start + place // self.panels.per_element * self.tile.columns
        prefetch_stream(memory, first, self.tile.columns)
        return self._vectors(memory, first)

    def parameters(self, place: Dim) -> list[list[Scalar]]:
        """The scales of the weights at `place`, and then their zero points if they have any."""
        assert self.scales is not None
        memory, start = self.scales
        count = len(self.panels.product.parameters)
        first = start + place // self.panels.block * count * self.tile.columns
        prefetch_stream(memory, first, count * self.tile.columns)
        rows = (self._vectors(memory, first + at * self.tile.columns) for at in range(count))
        return [[vector.to(FLOAT32) for vector in row] for row in rows]

    def _vectors(self, memory: SSAValue, first: Dim) -> list[Scalar]:
        lanes = self.tile.lanes
        return [Scalar(load_vector(memory, first + at * lanes, lanes)) for at in range(self.tile.vectors)]

    def widen(self, first: Dim, depth: Dim, visit: _Visit, sums: Sums = ()) -> Sums:
        """Visit `depth` rows as float32, from the place `first` on. `visit` gets places that count from there."""
        if not self.panels.is_scaled:

            def halves(at: Dim, *sums: SSAValue) -> Sums:
                return visit(at, [vector.to(FLOAT32).value for vector in self.row(first + at)], sums)

            return current().loop(0, depth, halves, sums)

        unit = self.panels.unit
        group = self.panels.packing.group

        def piece(number: Dim, *sums: SSAValue) -> Sums:
            decoders = list(map(self._decoder, *self.parameters(first + number * unit)))

            def words(at: Dim, *sums: SSAValue) -> Sums:
                place = number * unit + at * group
                return self._visit_words(self.row(first + place), place, decoders, visit, sums)

            return current().loop(0, unit // group, words, sums)

        return current().loop(0, depth // unit, piece, sums)

    def _decoder(self, scale: Scalar, zero: Scalar | None = None) -> Callable[[Scalar], Scalar]:
        """From stored codes to weights."""
        bias = self.panels.bias
        if zero is not None:
            centre = zero + bias if bias else zero
            return lambda code: (code.to(FLOAT32) - centre) * scale
        # The bias is a power of two, so this is exact, and the weight is rounded once.
        offset = scale * -bias
        return lambda code: code.to(FLOAT32).fma(scale, offset)

    def _visit_words(
        self, words: list[Scalar], place: Dim, decoders: list[Callable[[Scalar], Scalar]], visit: _Visit, sums: Sums
    ) -> Sums:
        """Byte by byte, from the lowest. The high half of a byte comes four places after the low half."""
        halves = self.panels.packing.group // BYTES_IN_A_WORD
        bits = 8 // halves

        def one_byte(at: Dim, *carried: SSAValue) -> Sums:
            left = list(map(Scalar, carried[: len(words)]))
            sums: Sums = carried[len(words) :]
            for half in range(halves):
                row = [decode(word & (1 << bits) - 1).value for decode, word in zip(decoders, left)]
                sums = visit(place + at + half * BYTES_IN_A_WORD, row, sums)
                left = [word >> bits for word in left]
            return [*(word.value for word in left), *sums]

        return current().loop(0, BYTES_IN_A_WORD, one_byte, [*(word.value for word in words), *sums])[len(words) :]
