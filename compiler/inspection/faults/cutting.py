"""A part of an ONNX graph as a model of its own."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, ValueInfoProto, helper, numpy_helper

from unspool.api.compiling import compile
from unspool.dialects.core.errors import UnspoolError
from unspool.inspection.references import Subject, run_reference

if TYPE_CHECKING:
    from unspool.runtime.values import Feed


def reads(node: NodeProto) -> Iterator[str]:
    """Its inputs, and the names that its subgraphs use, some of which are their own."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for graph in (attribute.g, *attribute.graphs):
            yield from (name for inner in graph.node for name in reads(inner))
            yield from (output.name for output in graph.output)


def _is_for_indices(dtype: np.dtype) -> bool:
    """Smaller integers are quantised data."""
    return dtype.kind == "b" or (dtype.kind in "iu" and dtype.itemsize >= 4)


def _inner_values(subject: Subject, feed: Feed) -> dict[str, Any]:
    """From whichever engine can run the model, if one can."""
    names = [name for node in subject.model.graph.node for name in node.output if name]
    probe = subject.exposing(names)
    with suppress(UnspoolError):
        return dict(zip(names, run_reference(probe, feed)[1]))
    with suppress(Exception):  # That it crashes may be just what is being reduced.
        return dict(zip(names, compile(probe, tuned=False, cache=False).run(feed)))
    return {}


class Cutter:
    def __init__(self, subject: Subject, feed: Feed) -> None:
        self.model = subject.model
        graph = self.model.graph
        self._values = {**_inner_values(subject, feed), **feed}
        inferred = onnx.shape_inference.infer_shapes(self.model).graph
        self._types = {info.name: info for info in (*inferred.value_info, *graph.output, *graph.input)}
        self._readers: dict[str, set[int]] = {}
        self._varying = {info.name for info in graph.input} - {tensor.name for tensor in graph.initializer}
        self._made = {name for node in graph.node for name in node.output}
        for position, node in enumerate(graph.node):
            for name in reads(node):
                self._readers.setdefault(name, set()).add(position)
            if not self._varying.isdisjoint(reads(node)):
                self._varying.update(node.output)

    def _port(self, name: str) -> ValueInfoProto | None:
        """An input of the part has the sizes that it had in the whole, since the names of sizes no longer tie it."""
        if isinstance(value := self._values.get(name), np.ndarray):
            return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        return self._types.get(name)

    def _is_stored(self, name: str) -> bool:
        """Made-up values would not do for indices and sizes."""
        value = self._values.get(name)
        return isinstance(value, np.ndarray) and (name not in self._varying or _is_for_indices(value.dtype))

    def part(self, positions: Collection[int], hidden: Collection[str] = ()) -> ModelProto | None:
        """The model of these nodes, less the outputs `hidden`. None if the type of a tensor at its edge is unknown."""
        graph = self.model.graph
        nodes = [graph.node[position] for position in sorted(positions)]
        made = [name for node in nodes for name in node.output if name]
        read = dict.fromkeys(name for node in nodes for name in reads(node))
        outside = read.keys() - set(made)
        cut = [name for name in read if name in outside and name in self._made]

        stored = [tensor for tensor in graph.initializer if tensor.name in outside]
        stored += [numpy_helper.from_array(self._values[name], name) for name in cut if self._is_stored(name)]
        inputs: list[Any] = [info for info in graph.input if info.name in outside]
        inputs += [self._port(name) for name in cut if not self._is_stored(name)]
        results = {info.name for info in graph.output}
        leaving = [name for name in made if name in results or self._readers.get(name, set()).difference(positions)]
        outputs: list[Any] = [self._output(name) for name in leaving if name not in hidden]
        if not outputs or None in (*inputs, *outputs):
            return None

        sparse = [tensor for tensor in graph.sparse_initializer if tensor.values.name in outside]
        part = helper.make_graph(nodes, graph.name or "reduced", inputs, outputs, stored, sparse_initializer=sparse)
        # Before version 4, every initializer had to be an input too.
        version = max(self.model.ir_version, 4)
        return helper.make_model(
            part, functions=self.model.functions, opset_imports=self.model.opset_import, ir_version=version
        )

    def _output(self, name: str) -> ValueInfoProto | None:
        """Its sizes are left open, as those of an input of the whole may be."""
        if (port := self._port(name)) is None:
            return None
        output = ValueInfoProto()
        output.CopyFrom(port)
        for size in output.type.tensor_type.shape.dim:
            size.Clear()
        return output

    def feed_of(self, part: ModelProto) -> Feed:
        """The values that the part's inputs had in the whole."""
        return {info.name: self._values[info.name] for info in part.graph.input if info.name in self._values}
