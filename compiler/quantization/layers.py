"""The layers of a model: its convolutions and matrix products with constant weights of float32."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from onnx import NodeProto

from unspool.dialects.core.elements import Array
from unspool.quantization.graph import Graph, attribute


@dataclass(frozen=True, eq=False)
class Layer:
    position: int
    """Among the model's nodes."""
    node: NodeProto
    weight: Array
    bias: Array | None

    @property
    def name(self) -> str:
        return self.node.name or self.node.output[0]

    @property
    def is_convolution(self) -> bool:
        return self.node.op_type == "Conv"

    @property
    def channel_axis(self) -> int:
        """Of its input and of its result."""
        return 1 if self.is_convolution else -1

    @property
    def output_axis(self) -> int:
        """Of its weight."""
        return 0 if self.is_convolution or attribute(self.node, "transB", 0) else 1

    @property
    def rows(self) -> Array:
        """The weight, with a row for each output."""
        moved = np.moveaxis(self.weight, self.output_axis, 0)
        return moved.reshape(len(moved), -1)

    @property
    def is_matrix(self) -> bool:
        """Whether each position of its input makes one of its result, from all the channels."""
        if not self.is_convolution:
            return True
        is_dense = attribute(self.node, "group", 1) == 1 and not any(self.numbers("pads"))
        return is_dense and self.taps == 1 and self.stride == 1

    @property
    def channels(self) -> int:
        """Of its input."""
        return self.weight.shape[1 - self.output_axis] * int(attribute(self.node, "group", 1))

    @property
    def stride(self) -> int:
        """How many positions of its input there are for each of its result."""
        return math.prod(self.numbers("strides"))

    @property
    def taps(self) -> int:
        return math.prod(self.weight.shape[2:])

    def numbers(self, name: str) -> list[int]:
        return [number for found in self.node.attribute if found.name == name for number in found.ints]

    def along_channels(self, vector: Array) -> Array:
        """Shaped to broadcast to its input or its result."""
        return vector.reshape(-1, *[1] * (self.weight.ndim - 2))

    def shaped(self, rows: Array) -> Array:
        """The reverse of `rows`. For a matrix, the rows may be shorter."""
        return rows.reshape(self.weight.shape) if self.is_convolution else np.moveaxis(rows, 0, self.output_axis)

    def for_each_weight(self, by_channel: Array) -> Array:
        """For each element of `rows`: the number of the input channel that it multiplies."""
        if not self.is_convolution:
            return by_channel[None]
        filters, depth = self.weight.shape[:2]
        by_group = by_channel.reshape(-1, depth)
        return by_group.repeat(filters // len(by_group), 0).repeat(self.taps, 1)

    def largest_by_channel(self) -> Array:
        """For each input channel: the largest weight that multiplies it, as a share of the largest of its row."""
        sizes = np.abs(self.rows)
        shares = sizes / np.maximum(sizes.max(1, keepdims=True), np.finfo(np.float32).tiny)
        if not self.is_convolution:
            return np.asarray(shares.max(0))
        groups = int(attribute(self.node, "group", 1))
        return np.asarray(shares.reshape(groups, len(shares) // groups, self.weight.shape[1], -1).max((1, 3))).ravel()


def _as_layer(graph: Graph, position: int, node: NodeProto, *, untie: bool) -> Layer | None:
    if node.domain or node.op_type not in ("Conv", "Gemm", "MatMul") or node.input[0] in graph.stored:
        return None
    weight = graph.array(node.input[1])
    if weight is None and untie:
        weight = graph.transposed_array(node.input[1])
    if weight is None or weight.dtype != np.float32 or not weight.size or not np.isfinite(weight).all():
        return None
    is_plain = attribute(node, "alpha", 1) == attribute(node, "beta", 1) == 1 and not attribute(node, "transA", 0)
    if not is_plain or (weight.ndim != 2 and node.op_type != "Conv"):
        return None
    layer = Layer(position, node, weight, None)
    if not any(node.input[2:]):
        return layer
    bias = graph.array(node.input[2])
    is_row = bias is not None and bias.shape[-1:] == (bias.size,) == (weight.shape[layer.output_axis],)
    return replace(layer, bias=np.ravel(bias)) if is_row and bias is not None else None


def find_layers(graph: Graph, *, untie: bool = False) -> list[Layer]:
    """Those in subgraphs are not among them. With `untie`, one that reads a table transposed may get its own copy."""
    found = (_as_layer(graph, position, node, untie=untie) for position, node in enumerate(graph.model.graph.node))
    return [layer for layer in found if layer is not None]
