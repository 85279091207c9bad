"""Edits to the end of AOTAutograd's graph, so that its results lie in memory as eager PyTorch's do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch as pytorch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols

from unspool.frontends.torch.decompositions import reads_storage
from unspool.frontends.torch.sizes import expression
from unspool.frontends.torch.tensors import hint, is_strided, memory_order
from unspool.frontends.torch.walking import is_view

if TYPE_CHECKING:
    import sympy

COPY_INTO = pytorch.ops.aten.copy_.default


def view_changed_inputs(graph: Graph) -> None:
    """A result that is a view of an input's new value becomes one of the input, so no second copy is computed."""
    updates = {update.args[1]: update for update in graph.find_nodes(op="call_function", target=COPY_INTO)}
    end = graph.output_node()

    def rebased(node: Node) -> Node:
        if node in updates and node.op == "call_function":
            return updates[node]
        if not is_view(node) or reads_storage(node.target):
            return node
        source = node.all_input_nodes[0]
        moved = rebased(source)
        return node if moved is source else graph.node_copy(node, lambda used: moved if used is source else used)

    with graph.inserting_before(end):
        end.args = pytorch.fx.map_arg(end.args, rebased)


def lone_results(traced: Graph) -> list[pytorch.Tensor | None]:
    """For each result of Dynamo's graph: its example, if it fills a storage that no input or other result has."""
    results = [getattr(node, "meta", {}).get("example_value") for node in traced.output_node().args[0]]
    inputs = [node.meta.get("example_value") for node in traced.find_nodes(op="placeholder")]
    tensors = [x for x in (*inputs, *results) if isinstance(x, pytorch.Tensor)]
    if any(not is_strided(x) or hasattr(x, "__tensor_flatten__") for x in tensors):
        return []  # AOTAutograd takes these apart, so its results are not Dynamo's.
    sharers = Counter(map(pytorch._C._storage_address, tensors))

    def is_lone(x: object) -> bool:
        if not isinstance(x, pytorch.Tensor) or has_free_unbacked_symbols(x) or x.is_conj() or x.is_neg():
            return False
        is_whole = hint(x.untyped_storage().nbytes()) == hint(x.numel()) * x.itemsize
        return sharers[pytorch._C._storage_address(x)] == 1 and is_whole and memory_order(x) is not None

    return [x if is_lone(x) else None for x in results]


def store_as_eager(graph: Graph, lone: Sequence[pytorch.Tensor | None]) -> None:
    """Decompositions change strides, and turn copies into views. A lone result is simply stored as it should be."""
    end = graph.output_node()
    results = list(end.args[0])
    if len(results) != len(lone):
        return

    def layout(x: pytorch.Tensor) -> list[int | sympy.Expr]:
        return list(map(expression, (*x.shape, *x.stride())))

    for position, (node, wanted) in enumerate(zip(results, lone)):
        if wanted is None or not isinstance(node, Node) or not is_strided(found := node.meta.get("val")):
            continue
        is_fresh = node.op == "call_function" and not is_view(node) and results.count(node) == 1
        is_same_tensor = layout(found)[: found.dim()] == layout(wanted)[: wanted.dim()] and found.dtype == wanted.dtype
        if is_same_tensor and not (is_fresh and layout(found) == layout(wanted)):
            # It goes before the changes to inputs, since it may be a view of one as it was.
            with graph.inserting_before(next(iter(graph.find_nodes(op="call_function", target=COPY_INTO)), end)):
                results[position] = graph.call_function(pytorch.ops.aten.clone.default, (node,))
            results[position].meta = node.meta | {"val": wanted}
    end.args = (tuple(results),)
