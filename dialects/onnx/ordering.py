"""An order of a graph's nodes in which every value is defined before it is used."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnx import GraphProto, NodeProto

from unspool.dialects.core.errors import Invalid, quoted
from unspool.dialects.onnx.bookkeeping import as_text


def subgraphs(node: NodeProto) -> list[GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _uses(node: NodeProto) -> Iterator[str]:
    yield from node.input
    for graph in subgraphs(node):
        own = {value.name for values in (graph.input, graph.initializer) for value in values}
        own.update(sparse.values.name for sparse in graph.sparse_initializer)
        own.update(name for inner in graph.node for name in inner.output)
        yield from (name for inner in graph.node for name in _uses(inner) if name not in own)
        yield from (value.name for value in graph.output if value.name not in own)


def in_order(nodes: Sequence[NodeProto]) -> Iterator[NodeProto]:
    """The nodes in their own order, except that each comes after those it depends on."""
    producers = {name: index for index, node in enumerate(nodes) for name in node.output if name}
    done = [False] * len(nodes)
    started = [False] * len(nodes)
    for root, node in enumerate(nodes):
        if done[root]:
            continue
        started[root] = True
        stack = [(root, node, _uses(node))]
        while stack:
            index, node, uses = stack[-1]
            for name in uses:
                needed = producers.get(name)
                if needed is None or done[needed]:
                    continue
                if started[needed]:
                    raise Invalid(f"the graph has a cycle: the value {quoted(as_text(name))} depends on itself")
                started[needed] = True
                stack.append((needed, nodes[needed], _uses(nodes[needed])))
                break
            else:
                stack.pop()
                done[index] = True
                yield node
