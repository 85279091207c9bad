"""The graph as pictures of bounded size: one of the whole model, and one of each module that another shows folded."""

from __future__ import annotations

import functools
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from unspool.inspection.explanation.folding import Item
from unspool.inspection.explanation.layout import Block, Layout, lay_out

_MOST_BOXES = 20
"""Modules are drawn open while the picture stays within this many boxes, which fill about two screens."""
_LEAST_SHARE = 1 / 4
"""Of a picture's nodes. A lesser module stays folded, so that a model's picture is not mostly of its embeddings."""
_WIDTH = 216
_HEIGHT = 54
"""Three lines of text."""
_NEIGHBOUR_HEIGHT = 38
"""Two lines."""


class Side(Enum):
    """Where a box lies, as seen from the picture's module."""

    BEFORE = "before"
    INSIDE = "inside"
    AFTER = "after"


class Box(NamedTuple):
    item: Item
    side: Side


class Picture(NamedTuple):
    module: Item
    frames: list[Item]
    """The modules that are drawn open."""
    boxes: list[Box]
    arrows: list[tuple[int, int]]
    """Between boxes, by position."""
    results: dict[Box, int]
    """The vertex whose shape a box shows: the last one in it that an arrow leaves, or else what the box reads."""
    layout: Layout


def _size(items: Iterable[Item]) -> int:
    return sum(len(item.vertices()) for item in items)


def _alike(items: Iterable[Item]) -> list[list[Item]]:
    """The modules among the items, with those together whose names differ only in numbers; the largest first."""
    families: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        if item.children:
            families[re.sub(r"\d+", "", item.label)].append(item)
    return sorted(families.values(), key=_size, reverse=True)


def _opened(module: Item) -> list[Item]:
    """The modules to draw open, outer ones first. The layers of a stack are all open or all folded."""
    opened = []
    boxes = len(module.children)
    nodes = _size([module])
    least_size = 0 if nodes <= _MOST_BOXES else nodes * _LEAST_SHARE
    pending = deque(_alike(module.children))
    while pending:
        family = pending.popleft()
        inner = [child for item in family for child in item.children]
        if _size(family) >= least_size and boxes + len(inner) - len(family) <= _MOST_BOXES:
            boxes += len(inner) - len(family)
            opened += family
            pending += _alike(inner)
    return opened


class _Painter:
    def __init__(self, vertices: Sequence[Item], links: Iterable[tuple[int, int]]) -> None:
        self.vertices = vertices
        self.links_at: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for link in links:
            for vertex in link:
                self.links_at[vertex].append(link)
        # The layers of a stack have one layout.
        self.lay_out = functools.cache(lay_out)

    def paint(self, module: Item) -> Picture:
        frames = _opened(module)
        inside = [child for item in (module, *frames) for child in item.children if child not in frames]
        holders = {vertex: Box(item, Side.INSIDE) for item in inside for vertex in item.vertices()}
        around = {None, *module.lineage()}

        def box_of(vertex: int, side: Side) -> Box:
            """A vertex outside the module is shown as the largest module that holds it and not this one."""
            if vertex in holders:
                return holders[vertex]
            return Box(next(item for item in self.vertices[vertex].lineage() if item.parent in around), side)

        positions = {Box(item, Side.INSIDE): position for position, item in enumerate(inside)}
        arrows: dict[tuple[int, int], None] = {}
        results: dict[Box, int] = {}
        # In the order of the readers, the arrows into a node come before those that leave it.
        reads = {(reader, source) for vertex in holders for source, reader in self.links_at[vertex]}
        for reader, source in sorted(reads):
            tail = box_of(source, Side.BEFORE)
            head = box_of(reader, Side.AFTER)
            if tail != head:
                for box in (tail, head):
                    positions.setdefault(box, len(positions))
                arrows[positions[tail], positions[head]] = None
                results[tail] = max(source, results.get(tail, 0))
                if head.side is Side.AFTER:
                    results[head] = source

        frame_at: dict[Item | None, int] = {frame: position for position, frame in enumerate(frames)}
        heights = {Side.BEFORE: _NEIGHBOUR_HEIGHT, Side.INSIDE: _HEIGHT, Side.AFTER: _NEIGHBOUR_HEIGHT}
        blocks = tuple(Block(_WIDTH, heights[side], frame_at.get(item.parent)) for item, side in positions)
        outer_frames = tuple(frame_at.get(frame.parent) for frame in frames)
        layout = self.lay_out(blocks, outer_frames, tuple(arrows))
        return Picture(module, frames, list(positions), list(arrows), results, layout)


def pictures(root: Item, vertices: Sequence[Item], links: Iterable[tuple[int, int]]) -> Iterator[Picture]:
    """The root's picture comes first. Each node is inside exactly one picture, as a box of its own."""
    painter = _Painter(vertices, links)
    pending = [root]
    while pending:
        picture = painter.paint(pending.pop())
        pending += [item for item, side in picture.boxes if side is Side.INSIDE and item.children]
        yield picture
