"""A nest of loops, described by what each iteration reads and where it stores. Nothing here builds an op."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from xdsl.ir import SSAValue

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape, Symbol
from unspool.passes.builders.nests import Nest

Binding: TypeAlias = Mapping[Symbol, Dim]

TYPICAL_SIZE = 64
"""What an unknown size is taken for when schedules are compared: a short sequence, or the side of a small image."""


def estimate(size: Dim) -> int:
    if isinstance(size, int):
        return size
    found = dims.substitute(size, dict.fromkeys(dims.symbols(size), TYPICAL_SIZE))
    assert isinstance(found, int)
    return max(found, TYPICAL_SIZE)


def bound(indices: Sequence[Dim], binding: Binding) -> Shape:
    return tuple(dims.substitute(index, binding) for index in indices)


@dataclass(frozen=True, eq=False)
class Loop:
    symbol: Symbol
    size: Dim
    reduces: bool
    numbers: tuple[int, ...]
    """The kernel's loops that this one runs through, or through a part of. Schedules name it by these."""

    @staticmethod
    def over(size: Dim, *, reduces: bool = False, numbers: tuple[int, ...] = ()) -> Loop:
        return Loop(Symbol("r" if reduces else "p", limit=size), size, reduces, numbers)

    @property
    def index(self) -> Dim:
        return 0 if self.size == 1 else self.symbol.dim

    @property
    def number(self) -> int:
        return self.numbers[0]


def anywhere_in(shape: Shape) -> Shape:
    """An index that stands for every element of a tensor."""
    return tuple(Loop.over(size).index for size in shape)


def trip_count(loops: Iterable[Loop]) -> Dim:
    return dims.product(loop.size for loop in loops)


def unflattened(position: Dim, loops: Sequence[Loop]) -> dict[Symbol, Dim]:
    """The indices of nested loops at their iteration number `position`."""
    indices = dims.delinearize(position, (loop.size for loop in loops))
    return {loop.symbol: index for loop, index in zip(loops, indices)}


class Result(NamedTuple):
    """One of a kernel's results."""

    position: int


Port: TypeAlias = SSAValue | Result
"""A tensor in memory, as a kernel knows it: an argument of its body, or a result."""


class Read(NamedTuple):
    """An element of one of the kernel's inputs, which is only there where the guards hold."""

    tensor: SSAValue
    indices: Shape
    guards: Shape = ()
    fills: tuple[SSAValue, ...] = ()
    """What stands in for it where a guard fails, for each pad on the way."""
    reduced: bool = False
    """Whether it is read inside the reduction."""

    def bound(self, binding: Binding) -> Read:
        return self._replace(indices=bound(self.indices, binding), guards=bound(self.guards, binding))


class Store(NamedTuple):
    """The element of `value` at `source` goes to `tensor`, at `indices`. Where a guard fails, any value may."""

    tensor: Result
    indices: Shape
    value: SSAValue
    source: Shape
    guards: Shape = ()

    def bound(self, binding: Binding) -> Store:
        return self._replace(
            indices=bound(self.indices, binding), source=bound(self.source, binding), guards=bound(self.guards, binding)
        )


Access: TypeAlias = Read | Store


@dataclass(frozen=True, eq=False)
class LoopNest:
    """At most one reduction, whose iteration is `point`, and then the stores. Loops of one iteration are left out."""

    loops: tuple[Loop, ...]
    reduction: Nest | None
    point: Shape
    stores: tuple[Store, ...]
    reads: tuple[Read, ...]
    sums: Read | None = None
    """Where the reduction's result is, if a schedule has computed it already."""

    @property
    def parallel(self) -> list[Loop]:
        return [loop for loop in self.loops if not loop.reduces]

    @property
    def window(self) -> list[Loop]:
        return [loop for loop in self.loops if loop.reduces]

    @property
    def accesses(self) -> list[Access]:
        return [*self.reads, *self.stores]

    def numbered(self, numbers: Iterable[int | None]) -> list[Loop]:
        """The loops that have these numbers, in that order and each once."""
        return list(dict.fromkeys(loop for number in numbers for loop in self.loops if number in loop.numbers))

    def loop(self, number: int | None) -> Loop | None:
        return next(iter(self.numbered([number])), None)

    def ordered(self, numbers: Iterable[int]) -> LoopNest:
        """The nest with these loops innermost, in this order."""
        named = self.numbered(numbers)
        return replace(self, loops=(*(loop for loop in self.loops if loop not in named), *named))

    def bound(self, binding: Binding, added: Sequence[Loop] = ()) -> LoopNest:
        """The nest with some loops replaced by expressions, which may use `added` loops."""
        if not binding:
            return self
        first = next((at for at, loop in enumerate(self.loops) if loop.symbol in binding), 0)
        loops = (*self.loops[:first], *added, *self.loops[first:])
        return LoopNest(
            loops=tuple(loop for loop in loops if loop.symbol not in binding and loop.size != 1),
            reduction=self.reduction,
            point=bound(self.point, binding),
            stores=tuple(store.bound(binding) for store in self.stores),
            reads=tuple(read.bound(binding) for read in self.reads),
            sums=self.sums and self.sums.bound(binding),
        )

    def without_reads(self) -> LoopNest:
        """An evaluator finds its own loads, so emission need not pay for binding these again and again."""
        return replace(self, reads=())

    def after_reduction(self, indices: Shape) -> LoopNest:
        """What is left to do once the reduction's result is in a buffer, at `indices`."""
        assert self.reduction is not None
        sums = Read(self.reduction.op.results[0], indices)
        reads = (sums, *(read for read in self.reads if not read.reduced))
        return replace(self, loops=tuple(self.parallel), reduction=None, reads=reads, sums=sums)

    def restricted(self, loop: Loop, start: Dim, count: Dim) -> tuple[LoopNest, Loop]:
        """The nest with a loop cut down to `count` iterations from `start`, and the loop that counts those."""
        part = Loop.over(count, reduces=loop.reduces, numbers=loop.numbers)
        return self.bound({loop.symbol: start + part.index}, [part]), part

    def flattened(self, loops: Sequence[Loop]) -> tuple[LoopNest, Loop]:
        """The nest with one loop in place of several, and that loop."""
        if len(loops) == 1:
            return self, loops[0]
        numbers = tuple(number for loop in loops for number in loop.numbers)
        whole = Loop.over(trip_count(loops), reduces=any(loop.reduces for loop in loops), numbers=numbers)
        return self.bound(unflattened(whole.index, loops), [whole]), whole
