"""A generated graph, with the value of each of its tensors in each of its runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import onnxruntime
from onnx import GraphProto, ModelProto, NodeProto, ValueInfoProto, helper, numpy_helper

Dim: TypeAlias = tuple[int, ...]
"""The size of an axis in each run."""
Feed: TypeAlias = dict[str, np.ndarray]

_SIZED_BY_DATA = {"Compress", "If", "Loop", "NonZero"}


@dataclass(eq=False)
class Value:
    name: str
    arrays: list[np.ndarray]
    """One for each run."""
    shadows: list[np.ndarray]
    """The same, computed with made-up rounding errors."""
    exact: bool = True
    """Whether every right implementation gives these very numbers."""
    constant: bool = False
    unnamed: frozenset[int] = frozenset()
    """The axes that an input declares with neither a size nor a name."""
    is_judged: bool = False
    """Whether NumPy has computed it, because ONNX Runtime is too inexact."""
    steps: int = 0
    """By how much these quantised integers may differ. No node reads such a value, since it would magnify that."""

    @property
    def dtype(self) -> np.dtype:
        return self.arrays[0].dtype

    @property
    def rank(self) -> int:
        return self.arrays[0].ndim

    @property
    def shape(self) -> list[Dim]:
        return list(zip(*(array.shape for array in self.arrays)))

    def always(self, condition: Callable[[np.ndarray], np.ndarray | int]) -> bool:
        return all(np.all(condition(array)) for array in self.arrays)

    def with_sizes(self) -> ValueInfoProto:
        """Axes that have the same size in every run get the same name."""
        sizes = [dim[0] if is_fixed(dim) else "n" + "_".join(map(str, dim)) for dim in self.shape]
        return self._declared([None if axis in self.unnamed else size for axis, size in enumerate(sizes)])

    def with_rank(self) -> ValueInfoProto:
        return self._declared([None] * self.rank)

    def _declared(self, sizes: Sequence[int | str | None]) -> ValueInfoProto:
        return helper.make_tensor_value_info(self.name, helper.np_dtype_to_tensor_dtype(self.dtype), sizes)


def is_fixed(*dims: Dim) -> bool:
    return all(len(set(dim)) == 1 for dim in dims)


def names_read(node: NodeProto) -> list[str]:
    """The node's inputs, and what its subgraphs take from outside."""
    names = [name for name in node.input if name]
    for graph in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
        own = {info.name for info in graph.input} | set(names_made(graph.node))
        names += [name for inner in graph.node for name in names_read(inner) if name not in own]
    return list(dict.fromkeys(names))


def names_made(nodes: Sequence[NodeProto]) -> list[str]:
    return [name for node in nodes for name in node.output]


@dataclass
class Case:
    """Whatever the outputs need and no node makes is a constant or an input."""

    opset: int
    runs: int
    nodes: list[NodeProto] = field(default_factory=list)
    values: dict[str, Value] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    declares_sizes: bool = False
    """Whether the model states the shape of every tensor, as one that is exported with fixed sizes does."""

    def live_nodes(self) -> list[NodeProto]:
        needed = set(self.outputs)
        live = []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(names_read(node))
                live.append(node)
        return live[::-1]

    def needs_numpy(self) -> bool:
        return any(self.values[name].is_judged for name in names_made(self.live_nodes()))

    def expected(self) -> list[list[np.ndarray]]:
        """The outputs of each run, as they were computed node by node."""
        return [[self.values[name].arrays[run] for name in self.outputs] for run in range(self.runs)]

    def sources(self) -> list[Value]:
        nodes = self.live_nodes()
        made = set(names_made(nodes))
        read = dict.fromkeys([*(name for node in nodes for name in names_read(node)), *self.outputs])
        return [self.values[name] for name in read if name not in made]

    def feeds(self) -> list[Feed]:
        """The inputs of each run, in the model's order."""
        inputs = [value for value in self.sources() if not value.constant]
        return [{value.name: value.arrays[run] for value in inputs} for run in range(self.runs)]

    def with_constant_inputs(self) -> Case:
        """The first run alone, with its inputs as initializers."""
        values = {name: replace(value, arrays=value.arrays[:1], constant=True) for name, value in self.values.items()}
        return replace(self, runs=1, values=values)

    def model(self) -> ModelProto:
        nodes = self.live_nodes()
        sources = self.sources()
        inputs = [value.with_sizes() for value in sources if not value.constant]
        constants = [numpy_helper.from_array(value.arrays[0], value.name) for value in sources if value.constant]
        if self.declares_sizes and not any(node.op_type in _SIZED_BY_DATA for node in nodes):
            outputs = [self.values[name].with_sizes() for name in self.outputs]
            inner = [self.values[name].with_sizes() for name in names_made(nodes) if name not in self.outputs]
        else:
            outputs = [self.values[name].with_rank() for name in self.outputs]
            inner = []
        return make_model(helper.make_graph(nodes, "random", inputs, outputs, constants, value_info=inner), self.opset)


def make_model(graph: GraphProto, opset: int) -> ModelProto:
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def reference_session(model: ModelProto) -> onnxruntime.InferenceSession:
    """ONNX Runtime, running each node as it is written."""
    onnxruntime.set_default_logger_severity(4)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_reuse = False
    options.enable_mem_pattern = False
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
