"""Places boxes, the frames around them and the arrows between them, with Graphviz's `dot`. It is told no names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pygraphviz import AGraph  # type: ignore[import-untyped]

_INCH = 72
"""Graphviz takes sizes in inches, and gives places in points, which the page takes as pixels."""
_GAP = 18
"""Between two boxes of a row, and between a frame and its boxes, where the frame's name goes."""
_ROW_GAP = 24
_SPINE_WEIGHT = 8
"""A heavy arrow is kept upright. If all weigh the same, each layer's side inputs push the next layer further aside."""
_EFFORT = {"mclimit": 0.3, "nslimit": 2}
"""Limits on the rounds that untangle and straighten arrows. The last rounds take long and show little."""


class Block(NamedTuple):
    width: int
    height: int
    frame: int | None
    """The position of the innermost frame around it."""


class Rectangle(NamedTuple):
    left: int
    top: int
    width: int
    height: int


class Layout(NamedTuple):
    bounds: Rectangle
    blocks: list[Rectangle]
    frames: list[Rectangle]
    arrows: list[list[tuple[int, int]]]
    """For each: the points of a cubic spline, and then the tip of its head."""


def lay_out(blocks: Sequence[Block], frames: Sequence[int | None], arrows: Sequence[tuple[int, int]]) -> Layout:
    """`frames` gives the frame around each frame, which comes before it. An arrow joins two blocks, by position."""
    graph = AGraph(directed=True, nodesep=_GAP / _INCH, ranksep=_ROW_GAP / _INCH, **_EFFORT)
    graph.node_attr.update(shape="box", fixedsize="true", label="")
    graph.edge_attr.update(arrowsize=0.6)
    clusters: dict[int | None, AGraph] = {None: graph}
    for position, outer in enumerate(frames):
        clusters[position] = clusters[outer].add_subgraph(name=f"cluster{position}", margin=_GAP)
    for position, block in enumerate(blocks):
        clusters[block.frame].add_node(position, width=block.width / _INCH, height=block.height / _INCH)
    spine = _longest_chain(arrows)
    for arrow in arrows:
        graph.add_edge(*arrow, weight=_SPINE_WEIGHT if arrow in spine else 1)
    graph.layout("dot")

    # Graphviz's y axis points up.
    ceiling = _numbers(graph.graph_attr["bb"])[3]

    def point(text: str) -> tuple[int, int]:
        x, y = _numbers(text)
        return round(x), round(ceiling - y)

    def around(cluster: AGraph) -> Rectangle:
        left, bottom, right, top = _numbers(cluster.graph_attr["bb"])
        return Rectangle(round(left), round(ceiling - top), round(right - left), round(top - bottom))

    def placed(position: int, block: Block) -> Rectangle:
        x, y = point(graph.get_node(position).attr["pos"])
        return Rectangle(x - block.width // 2, y - block.height // 2, block.width, block.height)

    def routed(arrow: tuple[int, int]) -> list[tuple[int, int]]:
        route = graph.get_edge(*arrow).attr["pos"]
        if not route:
            # `dot` may find no way around the frames. The arrow then runs straight, under the boxes.
            tail, head = (point(graph.get_node(end).attr["pos"]) for end in arrow)
            return [tail, tail, head, head, head]
        tip, *spline = route.removeprefix("e,").split()
        return [*map(point, spline), point(tip)]

    return Layout(
        around(graph),
        [placed(position, block) for position, block in enumerate(blocks)],
        [around(clusters[position]) for position in range(len(frames))],
        [routed(arrow) for arrow in arrows],
    )


def _longest_chain(arrows: Sequence[tuple[int, int]]) -> set[tuple[int, int]]:
    """Of arrows that follow each other in their order, so a cycle does no harm."""
    ending_at: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for tail, head in arrows:
        ending_at[head] = max([*ending_at[tail], (tail, head)], ending_at[head], key=len)
    return set(max(ending_at.values(), key=len, default=()))


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]
