"""Products of bytes with codes, where each block of the depth has a scale for each row and for each column.

for each block:
    sum the products of its bytes and its codes as integers, by dot-product instructions
    take off what the codes' bias and zero points added: those times the sum of the row's bytes
    add the integer sums, times both scales, to the tile
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from xdsl.dialects import vector
from xdsl.dialects.builtin import f32, i8, i16, i32
from xdsl.ir import Attribute, SSAValue

from unspool.dialects.core import elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32, INT8, INT16, INT32, UINT8
from unspool.passes.builders.scalars import Scalar, literal, splat
from unspool.passes.schedules.cpu.buffers import Place, load, load_vector, scratch, store
from unspool.passes.schedules.cpu.tiles.narrow import BYTES_IN_A_WORD, NarrowPanel, Sums
from unspool.passes.schedules.cpu.tiles.panels import Panels
from unspool.passes.schedules.cpu.tiles.registers import Multiplier
from unspool.passes.targets.processors import Target

_LOW_HALVES = 0x0F0F0F0F
_SIGN_BITS = 0x80808080
_DEEPEST_SHORT_SUM = 32
"""Each sum of 16 bits takes half of these products, which are at most 15 * 128."""
_LONGEST_LOAD = 32
"""Bytes that are summed at once: a usual block."""


def _reads_signed_codes(target: Target) -> bool:
    """Arm multiplies bytes of one signedness, and x86 unsigned bytes with signed ones."""
    return target.has("dotprod")


def _has_short_sums(panels: Panels, target: Target) -> bool:
    """Without VNNI, x86 makes sums of 16 bits first. Those of 4-bit codes can wait long for the second step."""
    return panels.code_bits == 4 and target.has("avx2") and not target.has_vnni


def _starts_short(panels: Panels, target: Target) -> bool:
    """Whether a lane's two short sums each start at half of the bias's correction, which saves an addition.

    They then stay within 15 * 128 for each product, as the plain sums do.
    """
    is_one_piece = _DEEPEST_SHORT_SUM % panels.block == 0
    return _has_short_sums(panels, target) and is_one_piece and panels.product.weights.zero is None


def _bias(panels: Panels, target: Target) -> int:
    """What the codes are too large by, as they are multiplied."""
    flips_sign = _reads_signed_codes(target) and panels.packing.group == BYTES_IN_A_WORD
    return panels.bias - (128 if flips_sign else 0)


@contextmanager
def block_sums(panels: Panels, target: Target, data: SSAValue, size: Dim) -> Iterator[SSAValue]:
    """For each block of the `size` bytes in `data`: its sum as a float, or without zero points what a sum starts at."""
    has_zeros = panels.product.weights.zero is not None
    length = math.gcd(panels.block, _LONGEST_LOAD)
    count = size // panels.block

    def as_read(total: Scalar) -> Scalar:
        if has_zeros:
            return total.to(FLOAT32)
        correction = total * -_bias(panels, target)
        if not _starts_short(panels, target):
            return correction
        half = (correction >> 1) & 0xFFFF
        return half << 16 | half

    def add_up(block: Dim) -> None:
        def add(at: Dim, so_far: SSAValue) -> Sums:
            run = load_vector(data, block * panels.block + at * length, length)
            return [(Scalar(so_far) + Scalar(run, INT8).to(INT32)).value]

        (lanes,) = current().loop(0, panels.block // length, add, [literal(0, elements.vector_type(i32, length))])
        total = Scalar(lanes).across_lanes("add")
        store(as_read(total).value, sums, block)

    with scratch(f32 if has_zeros else i32, count) as sums:
        current().parallel(count, add_up)
        yield sums


@dataclass(frozen=True)
class BlockMultiplier:
    panel: NarrowPanel
    target: Target
    totals: SSAValue
    """What `block_sums` gives."""

    @cached_property
    def _dots(self) -> Multiplier:
        codes = INT8 if _reads_signed_codes(self.target) else UINT8
        pairs_fit = self.panel.panels.code_bits < 8
        return Multiplier(self.panel.tile, INT8, codes, INT32, BYTES_IN_A_WORD, pairs_fit=pairs_fit)

    def run(
        self,
        sums: Sums,
        first: Dim,
        depth: Dim,
        rows: Callable[[Dim], Sequence[Place]],
        row_scales: Callable[[Dim], Sequence[Place]],
    ) -> Sums:
        """Add the `depth` products from the place `first` on. The two functions take places that count from there."""
        panels = self.panel.panels

        def block(number: Dim, *sums: SSAValue) -> Sums:
            place = number * panels.block
            totals = [self._in_lanes((self.totals, offset // panels.block)) for _, offset in rows(place)]
            integers = self._integer_sums(first + place, lambda at: rows(place + at), totals)
            return self._scaled(sums, integers, first + place, totals, row_scales(place))

        return current().loop(0, depth // panels.block, block, sums)

    def _vector_of(self, element: Attribute) -> Attribute:
        return elements.vector_type(element, self.panel.tile.lanes)

    def _in_lanes(self, place: Place) -> SSAValue:
        value = load(*place)
        return splat(value, self._vector_of(value.type))

    def _integer_sums(self, first: Dim, rows: Callable[[Dim], Sequence[Place]], totals: Sums) -> Sums:
        panels = self.panel.panels
        group = panels.packing.group

        def add_words(dots: Multiplier, start: Dim, depth: int, sums: Sums) -> Sums:
            def words(at: Dim, *sums: SSAValue) -> Sums:
                place = start + at * group
                updated: Sums = sums
                for half, codes in enumerate(zip(*map(self._bytes, self.panel.row(first + place)))):
                    updated = dots.add(updated, rows(place + half * BYTES_IN_A_WORD), codes)
                return updated

            return current().loop(0, depth // group, words, sums)

        if panels.product.weights.zero is None:
            starts = [total for total in totals for _ in range(self.panel.tile.vectors)]
        else:
            starts = self._dots.zeros(len(totals))
        if not _has_short_sums(panels, self.target):
            return add_words(self._dots, 0, panels.block, starts)

        short = replace(self._dots, sums=INT16)
        if _starts_short(panels, self.target):
            halves = elements.vector_type(i16, 2 * self.panel.tile.lanes)
            starts = [current().value(vector.BitcastOp, (start,), halves) for start in starts]
            return self._dots.add_halves(self._dots.zeros(len(totals)), add_words(short, 0, panels.block, starts))

        depth = math.gcd(panels.block, _DEEPEST_SHORT_SUM)

        def piece(at: Dim, *sums: SSAValue) -> Sums:
            return self._dots.add_halves(sums, add_words(short, at * depth, depth, short.zeros(len(totals))))

        return current().loop(0, panels.block // depth, piece, starts)

    def _bytes(self, words: Scalar) -> list[SSAValue]:
        """The codes of a vector of words, four to a lane at a time."""
        if self.panel.panels.packing.group > BYTES_IN_A_WORD:
            parts = [words & _LOW_HALVES, words >> 4 & _LOW_HALVES]
        else:
            parts = [words ^ _SIGN_BITS if _reads_signed_codes(self.target) else words]
        of_type = elements.vector_type(i8, BYTES_IN_A_WORD * self.panel.tile.lanes)
        return [current().value(vector.BitcastOp, (part.value,), of_type) for part in parts]

    def _scaled(self, sums: Sums, integers: Sums, place: Dim, totals: Sums, row_scales: Sequence[Place]) -> Sums:
        scales, *zeros = self.panel.parameters(place)
        offsets = [-_bias(self.panel.panels, self.target) - zero for row in zeros for zero in row]
        pairs = zip(sums, integers)
        updated = []
        for total, row_scale in zip(totals, map(self._in_lanes, row_scales)):
            for column, scale in enumerate(scales):
                so_far, integer = next(pairs)
                term = Scalar(integer).to(FLOAT32)
                if offsets:
                    term = offsets[column].fma(Scalar(total), term)
                updated.append(term.fma(scale * Scalar(row_scale), Scalar(so_far)).value)
        return updated
