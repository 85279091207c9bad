"""Offsets in one arena for buffers of known sizes and lifetimes."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Sequence
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

_RECENT = 8
"""How many of the latest holes are tried before the best fit."""
_SLACK = 1.125
"""How much larger than the tightest plan found the plan that stays in cache may be."""
_MOST_FOR_SEARCH = 4096
"""Placing the largest first is quadratic, so it is only tried on this many buffers."""


class Lifetime(NamedTuple):
    """A buffer of `size` bytes that lives from step `start` to step `end`. No two events share a step."""

    start: int
    end: int
    size: int


def events(spans: Sequence[tuple[int, int]]) -> list[tuple[int, bool]]:
    """In order of time: a buffer's number, and whether it is allocated rather than freed."""
    found = sorted((step, number, step == span[0]) for number, span in enumerate(spans) for step in span)
    return [(number, begins) for _, number, begins in found]


def extent(lifetimes: Sequence[Lifetime], offsets: Sequence[int]) -> int:
    return max((offset + lifetime.size for lifetime, offset in zip(lifetimes, offsets)), default=0)


def pack(lifetimes: Sequence[Lifetime]) -> list[int]:
    """Offsets at which no two live buffers overlap. Each is a sum of sizes, so it is as aligned as they are."""
    order = events([lifetime[:2] for lifetime in lifetimes])
    peak = max(accumulate(lifetimes[n].size if begins else -lifetimes[n].size for n, begins in order), default=0)
    warm = _most_recent_first(lifetimes, order)
    if extent(lifetimes, warm) <= peak * _SLACK or len(lifetimes) > _MOST_FOR_SEARCH:
        return warm
    tight = _largest_first(lifetimes)
    return warm if extent(lifetimes, warm) <= extent(lifetimes, tight) * _SLACK else tight


class _Heap:
    """An allocator that prefers the memory that was freed last, which is still in cache."""

    def __init__(self) -> None:
        self._top = 0
        self._holes: dict[int, int] = {}
        """The end of each hole by its start, oldest first."""
        self._starts: dict[int, int] = {}
        self._by_size: list[tuple[int, int]] = []

    def _add(self, start: int, end: int) -> None:
        if end > start:
            self._holes[start] = end
            self._starts[end] = start
            insort(self._by_size, (end - start, start))

    def _remove(self, start: int) -> int:
        end = self._holes.pop(start)
        del self._starts[end], self._by_size[bisect_left(self._by_size, (end - start, start))]
        return end

    def take(self, size: int) -> int:
        latest = islice(reversed(self._holes.items()), _RECENT)
        start = next((start for start, end in latest if end - start >= size), None)
        if start is None and (fit := bisect_left(self._by_size, (size, 0))) < len(self._by_size):
            start = self._by_size[fit][1]
        if start is None:
            # The heap grows, from the start of the hole at its top if there is one.
            start = self._starts.get(self._top, self._top)
            self._top = start + size
        if start in self._holes:
            self._add(start + size, self._remove(start))
        return start

    def give_back(self, start: int, end: int) -> None:
        if end in self._holes:
            end = self._remove(end)
        if start in self._starts:
            start = self._starts[start]
            self._remove(start)
        self._add(start, end)


def _most_recent_first(lifetimes: Sequence[Lifetime], order: Sequence[tuple[int, bool]]) -> list[int]:
    heap = _Heap()
    offsets = [0] * len(lifetimes)
    for number, begins in order:
        if size := lifetimes[number].size:
            if begins:
                offsets[number] = heap.take(size)
            else:
                heap.give_back(offsets[number], offsets[number] + size)
    return offsets


def _largest_first(lifetimes: Sequence[Lifetime]) -> list[int]:
    """Each buffer, from the largest down, at the lowest offset that is free for all its life."""
    starts, ends, sizes = np.array(lifetimes, np.int64).T
    offsets = np.full(len(lifetimes), -1)
    for number in np.argsort(-sizes, kind="stable"):
        # Its rivals are the buffers that have a place already, and live at the same time.
        (rivals,) = np.nonzero((offsets >= 0) & (starts < ends[number]) & (ends > starts[number]))
        rivals = rivals[np.argsort(offsets[rivals])]
        # Below each rival is a gap, from the highest end of those before it. Above the last, anything fits.
        floors = np.maximum.accumulate(np.append(0, offsets[rivals] + sizes[rivals]))
        fits = np.append(offsets[rivals] - floors[:-1] >= sizes[number], True)
        offsets[number] = floors[np.argmax(fits)]
    return [int(offset) for offset in offsets]
