"""Weights that are stored in 8 or 4 bits, with a scale for each block."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from onnx import ModelProto, TensorProto

from unspool.dialects.core.elements import Array
from unspool.quantization import rounding
from unspool.quantization.calibration import Statistics
from unspool.quantization.graph import Graph
from unspool.quantization.layers import Layer
from unspool.quantization.rounding import Rounded
from unspool.quantization.tokens import lookups

BLOCKS = {4: 32, 8: 64}
"""By the bits of a weight: how many share a scale. In a file, that adds 25% to 4 bits, and 6% to 8."""
_SHARE_OF_SMALL_LAYERS = 1 / 16
"""Of all weights. A layer adds about as much error whatever its size, so the smallest are the cheapest to spare."""
_MASSIVE = 100
"""Times a usual channel. Language models have a few such activations, and each magnifies the errors of one column."""
_BITS_BESIDE_BYTES = 7
"""Two products of such weights with bytes sum to 16 bits, as x86 without VNNI needs for its fastest instruction."""
_LEAST_IMPORTANCE = 0.1
"""Of a usual channel's, for one that the samples have hardly stirred."""


def dequantized(graph: Graph, name: str, codes: Array, scales: Array, axis: int) -> str:
    """With one scale for each position along `axis`."""
    stored = [graph.constant(f"{name}_codes", codes), graph.constant(f"{name}_scales", scales)]
    return graph.add("DequantizeLinear", stored, axis=axis)


def _stored(graph: Graph, name: str, rounded: Rounded, bits: int, axis: int) -> list[str]:
    """The codes and the scales of a matrix whose blocks lie along `axis`."""
    parts = {"codes": rounded.codes.astype(ml_dtypes.int4 if bits == 4 else np.int8), "scales": rounded.scales}
    return [graph.constant(f"{name}_{role}", np.moveaxis(part, 1, axis)) for role, part in parts.items()]


def _rounded_in_blocks(graph: Graph, x: str, channels: int, block: int) -> str:
    """`x` rounded to bytes and back. The largest element of each block of its last axis becomes 127 or -127."""

    def constant(role: str, value: Array | np.generic) -> str:
        return graph.shared((role, value.tobytes()), lambda: graph.constant(role, value))

    last_sizes = constant("blocks", np.array([channels // block, block], np.int64))
    shape = graph.add("Concat", [graph.add("Shape", [x], end=-1), last_sizes], axis=0)
    split = graph.add("Reshape", [x, shape], graph.fresh(f"{x}_split"), allowzero=1)
    largest = graph.add("ReduceMax", [graph.add("Abs", [split]), constant("axis", np.array([-1], np.int64))])
    steps = graph.add("Div", [largest, constant("limit", np.float32(127))])
    # A block of zeros must not be divided by 0.
    scales = graph.add("Add", [steps, constant("least_scale", np.finfo(np.float32).tiny)], graph.fresh(f"{x}_scales"))
    codes = graph.add("QuantizeLinear", [split, scales], axis=-1, block_size=block, output_dtype=TensorProto.INT8)
    rounded = graph.add("DequantizeLinear", [codes, scales], graph.fresh(f"{x}_rounded"), axis=-1, block_size=block)
    # ONNX Runtime keeps a product's weights narrow only if its other factor does not come from a DequantizeLinear.
    return graph.add("Reshape", [rounded, graph.add("Shape", [x])], allowzero=1)


def _importance(inputs: Statistics) -> Array:
    """How much an error in each column counts. The root trusts the samples only halfway."""
    return np.sqrt(inputs.squares / (np.median(inputs.squares) or 1) + _LEAST_IMPORTANCE)


@dataclass(frozen=True)
class NarrowWeights:
    """The layer's weights are stored in few bits. With the blocks of 4 bits, its input is rounded to bytes too."""

    layer: Layer
    rounded: Rounded
    bits: int
    block: int
    noise = 1.0
    """It is a layer's only form, so it needs no comparing."""

    @staticmethod
    def of(layer: Layer, bits: int, block: int, inputs: Statistics | None) -> NarrowWeights:
        """A convolution has few weights for the work that it does, so it keeps 8 bits."""
        if layer.is_convolution:
            return NarrowWeights(layer, rounding.by_rows(layer.rows, 127), 8, block)
        importance = None if inputs is None else _importance(inputs)
        used = min(bits, _BITS_BESIDE_BYTES) if block == BLOCKS[4] else bits
        return NarrowWeights(layer, rounding.in_blocks(layer.rows, used, block, importance), bits, block)

    @property
    def name(self) -> str:
        return f"weights of {self.bits} bits"

    def add_to(self, graph: Graph, output: str) -> str:
        layer = self.layer
        x, name, *bias = layer.node.input
        if layer.is_convolution:
            weight = dequantized(graph, name, layer.shaped(self.rounded.codes), self.rounded.scales[:, 0], axis=0)
        else:
            x = self._input(graph)
            axis = 1 - layer.output_axis
            parts = _stored(graph, name, self.rounded, self.bits, axis)
            weight = graph.add("DequantizeLinear", parts, axis=axis, block_size=self.block)
        return graph.keep(layer.node, [x, weight, *bias], output)

    def _input(self, graph: Graph) -> str:
        """Bytes lose little beside weights of 4 bits, and let the products be of integers. Layers share them."""
        x: str = self.layer.node.input[0]
        channels = self.layer.channels
        if self.block != BLOCKS[4] or channels % self.block:
            return x
        return graph.shared((_rounded_in_blocks, x), lambda: _rounded_in_blocks(graph, x, channels, self.block))


def _is_massive(inputs: Statistics) -> bool:
    return bool(inputs.largest.max() > _MASSIVE * np.sqrt(np.median(inputs.mean_square)) > 0)


def narrow_weights(layers: Sequence[Layer], bits: int, inputs: Mapping[Layer, Statistics]) -> list[NarrowWeights]:
    """All layers in so many `bits`, but that those keep 8 which gain most by it for their size."""
    sizes = np.array([layer.weight.size for layer in layers])

    def bits_of(layer: Layer) -> int:
        is_small = sizes[sizes <= layer.weight.size].sum() <= _SHARE_OF_SMALL_LAYERS * sizes.sum()
        return 8 if is_small or (layer in inputs and _is_massive(inputs[layer])) else bits

    return [NarrowWeights.of(layer, bits_of(layer), BLOCKS[bits], inputs.get(layer)) for layer in layers]


def with_narrow_tables(model: ModelProto) -> ModelProto:
    """Each large table that a Gather picks rows of is in 8 bits. No sum averages its error, so never in 4.

    A lookup dequantises only its own rows. Another reader, such as a tied last layer, gets the whole table.
    """
    graph = Graph(model)
    gathers = lookups(graph)
    block = BLOCKS[8]
    parts = {}
    for name, count in Counter(node.input[0] for node in gathers).items():
        table = graph.array(name)
        if table is None or not np.isfinite(table).all():
            continue
        del graph.stored[name]
        parts[name] = _stored(graph, name, rounding.in_blocks(table, 8, block), 8, axis=1)
        if graph.readers[name] > count:
            graph.add("DequantizeLinear", parts[name], name, axis=1, block_size=block)
    for node in model.graph.node:
        if node in gathers and node.input[0] in parts:
            table_name, indices = node.input
            picked = [graph.add("Gather", [part, indices]) for part in parts[table_name]]
            graph.add("DequantizeLinear", picked, node.output[0], axis=-1, block_size=block)
        else:
            graph.keep(node)
    return graph.finish()
