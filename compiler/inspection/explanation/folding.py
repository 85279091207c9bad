"""The nodes of a model as a tree of modules, such as encoder > layer.0 > attention."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

_STEP = re.compile(r"/|\.(?!\d+(?:[./]|$))")
"""What divides a path. An index stays with its list, as in "layer.0"."""
_DEEPEST = 32
"""The functions here recurse, so the rest of a longer path is one step."""
MOST_CHILDREN = 120
"""A picture of more boxes is hard to read, and the time of its layout grows faster than their number."""


@dataclass(eq=False)
class Item:
    """A vertex of the graph, or a module."""

    label: str
    """Its path from its parent."""
    vertex: int | None = None
    children: list[Item] = field(default_factory=list)
    parent: Item | None = None

    def walk(self) -> Iterator[Item]:
        yield self
        for child in self.children:
            yield from child.walk()

    def vertices(self) -> list[int]:
        return [item.vertex for item in self.walk() if item.vertex is not None]

    def lineage(self) -> Iterator[Item]:
        """The item, and then each module around it."""
        item: Item | None = self
        while item is not None:
            yield item
            item = item.parent


def fold(names: Sequence[str], modules: Mapping[int, str]) -> Item:
    """The root of the tree of the nodes that have these names, and lie in the modules of these paths."""
    root = Item("")
    known: dict[tuple[Item, str], Item] = {}
    for node, name in enumerate(names):
        module = root
        for step in filter(None, _STEP.split(modules.get(node, ""), _DEEPEST)):
            if (module, step) not in known:
                known[module, step] = Item(step)
                module.children.append(known[module, step])
            module = known[module, step]
        module.children.append(Item(name.rpartition("/")[2] or name, node))

    root.children = _in_runs([_simplified(child) for child in root.children])
    if len(root.children) == 1 and root.children[0].children:
        root.children = root.children[0].children  # A module that holds everything says nothing.
    for item in root.walk():
        for child in item.children:
            child.parent = item
    return root


def _simplified(item: Item) -> Item:
    """A module with one child is that child, under a longer name."""
    item.children = _in_runs([_simplified(child) for child in item.children])
    if len(item.children) != 1:
        return item
    (child,) = item.children
    child.label = f"{item.label}/{child.label}"
    return child


def _in_runs(children: list[Item]) -> list[Item]:
    """Too many children are folded into runs of about equal length, in the file's order."""
    while len(children) > MOST_CHILDREN:
        count = math.ceil(len(children) / MOST_CHILDREN)
        ends = [len(children) * run // count for run in range(count + 1)]
        children = [_run(children[start:end]) for start, end in itertools.pairwise(ends)]
    return children


def _run(children: list[Item]) -> Item:
    run = Item("", children=children)
    nodes = run.vertices()
    run.label = f"nodes {min(nodes):,} to {max(nodes):,}"
    return run
