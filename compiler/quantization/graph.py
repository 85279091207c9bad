"""An ONNX graph that is being edited."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper

from unspool.dialects.core.elements import Array


def _names_in(graph: GraphProto) -> Iterator[str]:
    """Those that it and its subgraphs read."""
    yield from (port.name for port in graph.output)
    for node in graph.node:
        yield from node.input
        for attribute in node.attribute:
            for inner in (attribute.g, *attribute.graphs):
                yield from _names_in(inner)


def attribute(node: NodeProto, name: str, default: float) -> float:
    return next((helper.get_attribute_value(found) for found in node.attribute if found.name == name), default)


class Graph:
    """The nodes of `model` are visited in order, and each is kept or replaced. The model itself stays as it is."""

    def __init__(self, model: ModelProto) -> None:
        self.model = model
        self.stored = {tensor.name: tensor for tensor in model.graph.initializer}
        self.outputs = [port.name for port in model.graph.output]
        self.readers = Counter(_names_in(model.graph))
        """How often each tensor is read."""
        self._taken = {*self.readers, *self.stored, *(name for node in model.graph.node for name in node.output)}
        self._taken.update(port.name for port in model.graph.input)
        self._nodes: list[NodeProto] = []
        self._shared: dict[Hashable, str] = {}
        self._transposes = {
            node.output[0]: self.stored[node.input[0]]
            for node in model.graph.node
            if node.op_type == "Transpose" and not node.domain and node.input[0] in self.stored
            if [list(found.ints) for found in node.attribute] in ([], [[1, 0]])
        }

    def array(self, name: str) -> Array | None:
        return numpy_helper.to_array(self.stored[name]) if name in self.stored else None

    def transposed_array(self, name: str) -> Array | None:
        """If the tensor is a constant matrix transposed, as the last weight of a language model is its table."""
        return None if name not in self._transposes else np.transpose(numpy_helper.to_array(self._transposes[name]))

    def fresh(self, stem: str) -> str:
        numbered = (f"{stem}_{number}" for number in itertools.count(1))
        name = next(name for name in itertools.chain([stem], numbered) if name not in self._taken)
        self._taken.add(name)
        return name

    def constant(self, stem: str, array: Array | np.generic) -> str:
        name = self.fresh(stem)
        self.stored[name] = numpy_helper.from_array(np.asarray(array), name)
        return name

    def shared(self, key: Hashable, make: Callable[[], str]) -> str:
        """The tensor that `make` gave the first time that this `key` was asked for."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def add(self, op_type: str, inputs: Sequence[str], output: str | None = None, **attributes: int) -> str:
        """Append a new node, and return its output."""
        output = output or self.fresh(f"{inputs[0]}_{op_type}")
        node = helper.make_node(op_type, inputs, [output])
        node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
        self._nodes.append(node)
        return output

    def keep(self, node: NodeProto, inputs: Sequence[str] | None = None, output: str | None = None) -> str:
        """Append one of the model's nodes, perhaps with other inputs or another first output, which it returns."""
        kept = NodeProto()
        kept.CopyFrom(node)
        kept.input[:] = node.input if inputs is None else inputs
        kept.output[0] = output or node.output[0]
        self._nodes.append(kept)
        return kept.output[0]

    def finish(self) -> ModelProto:
        """The model of the appended nodes, with only the constants that they read."""
        source = self.model.graph
        graph = helper.make_graph(self._nodes, source.name, source.input, source.output, doc_string=source.doc_string)
        unread_transposes = self._transposes.keys() - set(_names_in(graph))
        for node in [node for node in graph.node if set(node.output) <= unread_transposes]:
            graph.node.remove(node)
        read = set(_names_in(graph))
        graph.initializer.extend(tensor for name, tensor in self.stored.items() if name in read)
        graph.sparse_initializer.extend(source.sparse_initializer)
        result = ModelProto(graph=graph)
        for field, value in self.model.ListFields():
            if field.name != "graph":
                result.MergeFrom(ModelProto(**{field.name: value}))
        return result
