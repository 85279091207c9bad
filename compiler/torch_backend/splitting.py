"""Cuts a graph into segments, which are compiled, and the nodes that PyTorch runs between them.

    a = mm(x, w); b = relu(a)                 b, = segment(x, w)
    c = linalg_svdvals(b)              =>     c = linalg_svdvals(b)
    d = exp(c); return d, b[0]                d, = segment(c); return d, b[0]

A segment takes and gives only bases, never views. A view is repeated wherever it is needed: in each segment that reads
it, and in PyTorch if it is a result. So results share memory exactly as they do in eager PyTorch.
"""

from __future__ import annotations

import logging
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

import torch as pytorch
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import is_nested_int

from unspool.dialects.core import provenance
from unspool.dialects.core.errors import Refusal, UnspoolError, require
from unspool.frontends.torch import decompositions
from unspool.frontends.torch.locations import location_of
from unspool.frontends.torch.sizes import expression
from unspool.frontends.torch.tensors import dtype_of, is_strided, memory_order
from unspool.frontends.torch.traced import TracedGraph
from unspool.frontends.torch.walking import ORDERED, UNSUPPORTED, NodeRefusal, base_of, is_supported, is_view
from unspool.torch_backend.results import COPY_INTO
from unspool.torch_backend.segments import Segment
from unspool.torch_backend.settings import Settings

if TYPE_CHECKING:
    from torch.fx.node import Target

_NUMBERS = (bool, int, float, pytorch.SymBool, pytorch.SymInt, pytorch.SymFloat)
_log = logging.getLogger("unspool")


def split(graph: GraphModule, frozen: Mapping[int, pytorch.Tensor], settings: Settings) -> GraphModule:
    """A graph that does the same. The inputs at the positions in `frozen` are compiled in."""
    return _Splitter(graph, frozen, settings).run()


def _is_repeated(node: Node) -> bool:
    return node.op == "get_attr" or is_view(node)


def _require_plain(example: object) -> None:
    """That a value can be an input or an output of compiled code."""
    if not isinstance(example, pytorch.Tensor):
        require(isinstance(example, _NUMBERS), f"it has a {type(example).__name__} for an operand or a result")
        return
    require(example.is_cpu, "it has a tensor on another device")
    require(is_strided(example), "it has a sparse or nested tensor")
    dtype_of(example.dtype)


def _is_size(example: object) -> bool:
    """The ragged size of a jagged tensor is a SymInt too, and is no number."""
    return isinstance(example, pytorch.SymInt) and not is_nested_int(example)


def _is_dense(example: object) -> bool:
    return not isinstance(example, pytorch.Tensor) or memory_order(example) is not None


class _Splitter:
    def __init__(self, graph: GraphModule, frozen: Mapping[int, pytorch.Tensor], settings: Settings) -> None:
        self._root = graph
        self._settings = settings
        placeholders = graph.graph.find_nodes(op="placeholder")
        self._frozen = {placeholders[at]: weight for at, weight in frozen.items()}
        self._sizes = [node for node in placeholders if _is_size(node.meta.get("val"))]
        """A segment takes those that no input of it shows, to tell which of its sizes are equal."""
        self._outer = Graph()
        self._values = {node: self._outer.node_copy(node) for node in placeholders}
        """What stands for a node in the outer graph."""
        self._left: set[Node] = set()
        """The nodes that are left to PyTorch."""
        self._remarked: set[tuple[Target, str]] = set()

    def run(self) -> GraphModule:
        nodes = [node for node in self._root.graph.nodes if node.op == "call_function"]
        for node in nodes:
            self._leave_if_unfit(node)
        start = 0
        while start < len(nodes):
            run = list(takewhile(lambda node: node not in self._left, nodes[start:]))
            if not run:
                self._outer_value(nodes[start])
                start += 1
            elif self._add_segment(run):
                start += len(run)
        self._outer.node_copy(self._root.graph.output_node(), self._outer_value)
        return GraphModule(self._root, self._outer)

    def _leave_if_unfit(self, node: Node) -> None:
        """For the reasons that show before the node is lowered."""
        source: Node = node.args[0] if node.args else None
        if node.target is operator.getitem and source in self._left:
            self._left.add(node)
        elif node.target is COPY_INTO:
            if source.op != "placeholder":
                self._left.add(node)
        elif decompositions.reads_storage(node.target) and self._is_from_outside(base_of(source)):
            self._left.add(node)  # Only PyTorch knows what lies round such a tensor, and at which offset it is.
        elif not is_supported(node.target, self._settings.externals) or decompositions.name_of(node.target) == ORDERED:
            self._leave(node, UNSUPPORTED)
        else:
            examples = pytorch.utils._pytree.tree_leaves(
                [used.meta.get("val") for used in (node, *node.all_input_nodes)]
            )
            try:
                for example in examples:
                    if isinstance(example, pytorch.Tensor):
                        _require_plain(example)
            except Refusal as refusal:
                self._leave(node, str(refusal))

    def _is_from_outside(self, node: Node) -> bool:
        return node.op == "placeholder" or node in self._left

    def _leave(self, node: Node, reason: str) -> None:
        if node.target is operator.getitem:
            node = node.all_input_nodes[0]
        self._left |= {node, *(user for user in node.users if user.target is operator.getitem)}
        # A view costs as little in PyTorch.
        if (node.target, reason) not in self._remarked and not is_view(node):
            self._remarked.add((node.target, reason))
            _log.warning("remark: %s: runs in PyTorch: %s", provenance.describe(location_of(node)), reason)

    def _outer_value(self, node: Node) -> Node:
        if node not in self._values:
            self._values[node] = self._outer.node_copy(node, self._outer_value)
        return self._values[node]

    def _add_segment(self, run: Sequence[Node]) -> bool:
        """Whether the run is done with. If not, some of it is now left to PyTorch."""
        members = [node for node in run if not _is_repeated(node)]
        if not any(isinstance(node.meta.get("val"), pytorch.Tensor) for node in members):
            self._left.update(members)  # Python is quicker at arithmetic on a few sizes than a call is.
            return not members
        cut = _Cut(members, self._sizes, is_repeated=lambda node: _is_repeated(node) and node not in self._left)
        try:
            cut.require_plain_edges()
            frozen = {at: self._frozen[node] for at, node in enumerate(cut.inputs) if node in self._frozen}
            traced = TracedGraph(GraphModule(self._root, cut.graph), frozen, cut.updates)
            unguarded = [at for at, node in enumerate(cut.inputs) if node.op != "placeholder"]
            segment = Segment(traced, self._settings, unguarded)
        except NodeRefusal as refusal:
            self._leave(cut.originals.get(refusal.node, refusal.node), refusal.reason)
            return False
        except UnspoolError as error:
            # A later stage has refused it, where ops no longer stand for single nodes.
            self._leave(members[0], f"so do the {len(members) - 1} operators after it: {error}")
            self._left.update(members)
            return False

        call = self._outer.call_function(_as_function(segment), tuple(map(self._outer_value, cut.inputs)))
        for position, node in enumerate(cut.outputs):
            if node.users:
                self._values[node] = self._outer.call_function(operator.getitem, (call, position))
        return True


def _as_function(call: Segment) -> Callable[..., object]:
    """FX wants what it calls to have a name."""

    def segment(*arguments: object) -> list[object]:
        return call(arguments)

    return segment


class _Cut:
    """Some nodes as a graph of their own. A copy into an input becomes an output."""

    def __init__(self, members: Sequence[Node], sizes: Iterable[Node], is_repeated: Callable[[Node], bool]) -> None:
        self._members = set(members)
        self._is_repeated = is_repeated
        self.graph = Graph()
        self.inputs: list[Node] = []
        self._copies: dict[Node, Node] = {}
        self._start = self.graph.output(())
        """Until the graph is complete, its inputs stand before this node, and the rest after it."""
        for node in members:
            self._copy(node)
        shown = {expression(size) for node in self.inputs for size in getattr(node.meta.get("val"), "shape", ())}
        for node in sizes:
            if expression(node.meta["val"]) not in shown:
                self._copy(node)
        self.outputs = [node for node in members if node.target is COPY_INTO or self._is_read_outside(node)]
        self.updates = {
            at: self.inputs.index(node.all_input_nodes[0])
            for at, node in enumerate(self.outputs)
            if node.target is COPY_INTO
        }
        """For each output that is the new value of an input: that input. Both go by their positions."""
        self.graph.erase_node(self._start)
        self.graph.output([self._copies[node] for node in self.outputs])
        self.originals = {copy: node for node, copy in self._copies.items()}

    def _copy(self, node: Node) -> Node:
        if node in self._copies:
            return self._copies[node]
        if node in self._members or self._is_repeated(node):
            copy = self.graph.node_copy(node, self._copy)
            if node.target is COPY_INTO:
                copy.target = pytorch.ops.aten.copy.default
        else:
            with self.graph.inserting_before(self._start):
                copy = self.graph.placeholder(node.name)
            copy.meta["val"] = node.meta.get("val")
            self.inputs.append(node)
        self._copies[node] = copy
        return copy

    def _is_read_outside(self, node: Node) -> bool:
        others = (user for user in node.users if user not in self._members)
        return any(not self._is_repeated(user) or self._is_read_outside(user) for user in others)

    def require_plain_edges(self) -> None:
        for node in (*self.inputs, *self.outputs):
            example = node.meta.get("val")
            try:
                _require_plain(example)
                is_new = node in self._members and node.target is not COPY_INTO
                require(not is_new or _is_dense(example), "its result has gaps in memory")
            except Refusal as refusal:
                blamed = node if node in self._members else next(iter(self._copies[node].users))
                raise NodeRefusal(blamed, str(refusal)) from None
