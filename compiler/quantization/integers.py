"""A network in which only bytes pass from layer to layer, as an NPU wants it.

A convolution's result is quantised, after its ReLU if it has one, and so is whatever an integer back end can compute
from such tensors alone. A product's result stays in floats unless only layers read it: in a transformer it goes on to
sums and norms, which bytes are too coarse for.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
from onnx import ModelProto, NodeProto

from unspool.quantization.calibration import Grid, measure
from unspool.quantization.forms import Bytes, rounded_to, smoothing
from unspool.quantization.graph import Graph
from unspool.quantization.layers import Layer, find_layers
from unspool.runtime.values import Feed

_CLAMPS = ("Clip", "Relu")
_SAME_GRID = (
    "DepthToSpace",
    "Flatten",
    "MaxPool",
    "Reshape",
    "Slice",
    "SpaceToDepth",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
)
_OWN_GRID = (
    *("Add", "AveragePool", "Concat", "GlobalAveragePool", "Mul", "Pad", "ReduceMean", "Resize", "Sub"),
    *("Elu", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Sigmoid", "Swish", "Tanh", *_CLAMPS),
)


def _only_readers(graph: Graph) -> dict[str, NodeProto]:
    """For each tensor that one node reads, as its first input, and nothing else does."""
    nodes = (node for node in graph.model.graph.node if node.input and not node.domain)
    return {node.input[0]: node for node in nodes if graph.readers[node.input[0]] == 1}


def equalized(model: ModelProto, samples: Sequence[Feed]) -> ModelProto:
    """Where one convolution feeds another, even through a ReLU, it evens its channels out, and the other undoes it."""
    graph = Graph(model)
    convolutions = [layer for layer in find_layers(graph) if layer.is_convolution]
    by_input = {layer.node.input[0]: layer for layer in convolutions if graph.readers[layer.node.input[0]] == 1}
    readers = _only_readers(graph)
    pairs = []
    for first in convolutions:
        between = readers.get(first.node.output[0])
        passed = between.output[0] if between is not None and between.op_type == "Relu" else first.node.output[0]
        if passed in by_input:
            pairs.append((first, by_input[passed]))
    if not pairs:
        return model

    measured = measure(model, ((second.node.input[0], 1) for _, second in pairs), samples)
    rows = {layer: layer.rows for layer in convolutions}
    biases = {layer: layer.bias for layer in convolutions if layer.bias is not None}
    for first, second in pairs:
        factors = smoothing([second], measured[second.node.input[0], 1])
        rows[first] = rows[first] * factors[:, None]
        rows[second] = rows[second] / second.for_each_weight(factors)
        if first in biases:
            biases[first] = biases[first] * factors
    changed = {layer.position: layer for pair in pairs for layer in pair}
    for position, node in enumerate(model.graph.node):
        inputs = None
        if (layer := changed.get(position)) is not None:
            arrays = [layer.shaped(rows[layer]), *([biases[layer]] if layer in biases else [])]
            inputs = [node.input[0], *map(graph.constant, node.input[1:], arrays)]
        graph.keep(node, inputs)
    return graph.finish()


def _quantized_results(graph: Graph, layers: Sequence[Layer]) -> dict[str, NodeProto]:
    """The tensors that become bytes, each with the node that makes it."""
    by_position = {layer.position: layer for layer in layers}
    read_by_layers = Counter(layer.node.input[0] for layer in layers)
    readers = _only_readers(graph)
    results: dict[str, NodeProto] = {}
    clamped: set[str] = set()
    for position, node in enumerate(graph.model.graph.node):
        data = node.input[:1] if node.op_type in _SAME_GRID else node.input
        varying = [name for name in data if name and name not in graph.stored]
        follows_bytes = bool(varying) and all(name in results or name in clamped for name in varying)
        is_capable = not node.domain and len(node.output) == 1 and node.op_type in (*_SAME_GRID, *_OWN_GRID)
        if position not in by_position and not (is_capable and follows_bytes):
            continue
        name = node.output[0]
        reader = readers.get(name)
        has_clamp = (
            reader is not None
            and reader.op_type in _CLAMPS
            and all(limit in graph.stored for limit in filter(None, reader.input[1:]))
        )
        last = reader.output[0] if has_clamp and reader is not None else name
        is_product = position in by_position and node.op_type != "Conv"
        if is_product and read_by_layers[last] + graph.outputs.count(last) < graph.readers[last]:
            continue
        if has_clamp and node.op_type not in _SAME_GRID:
            clamped.add(name)
        else:
            results[name] = node
    return results


def in_integers(model: ModelProto, samples: Sequence[Feed]) -> ModelProto:
    graph = Graph(equalized(model, samples))
    layers = find_layers(graph)
    results = _quantized_results(graph, layers)
    inputs = [(layer.node.input[0], layer.channel_axis) for layer in layers]
    measured = measure(graph.model, [*inputs, *((name, None) for name in results)], samples)

    grids: dict[str, Grid] = {}
    for name, node in results.items():
        found = measured.get((name, None))
        if found is not None and np.isfinite(found.largest).all():
            grids[name] = grids.get(node.input[0], found.grid()) if node.op_type in _SAME_GRID else found.grid()

    arguments = {port.name for port in model.graph.input}
    by_position = {layer.position: layer for layer in layers}
    for position, node in enumerate(graph.model.graph.node):
        name = node.output[0]
        floats = graph.fresh(f"{name}_float") if name in grids else name
        if (layer := by_position.get(position)) is not None:
            x = node.input[0]
            statistics = measured[x, layer.channel_axis]
            # Where the floats come from a norm or the like, evening out their channels costs nothing more.
            factors = None if x in grids or x in arguments else smoothing([layer], statistics)
            Bytes.of(layer, statistics, factors, grids.get(x)).add_to(graph, floats)
        else:
            graph.keep(node, output=floats)
        if name in grids:
            rounded_to(graph, floats, grids[name], name)
    return graph.finish()
