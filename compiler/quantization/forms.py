"""The narrow forms of a layer, and how each is spelled in ONNX."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import ml_dtypes
import numpy as np
from onnx import ModelProto

from unspool.dialects.core.elements import Array
from unspool.passes.targets import processors
from unspool.quantization import rounding
from unspool.quantization.calibration import Grid, Statistics
from unspool.quantization.graph import Graph, attribute
from unspool.quantization.layers import Layer
from unspool.quantization.rounding import Rounded

BLOCKS = {4: 32, 8: 128}
"""By the bits of a weight: how many share a scale. With its zero point, that adds 28% to 4 bits, and 4% to 8."""
_DOT_PRODUCTS = ("avxvnni", "avx512vnni", "dotprod")
_HEADROOM = 1.3
"""Other inputs reach further than the samples did, and one value that is cut off costs more than many rounded ones."""
_LARGEST_BIAS = 2**29
"""In steps of the sums. It leaves most of their 32 bits to the products."""


def rounded_to(graph: Graph, x: str, grid: Grid, output: str | None = None) -> str:
    """`x` quantised, and dequantised again."""
    parameters = [graph.constant(f"{x}_scale", grid.scale), graph.constant(f"{x}_zero_point", grid.zero)]
    return graph.add("DequantizeLinear", [graph.add("QuantizeLinear", [x, *parameters]), *parameters], output)


def dequantized(graph: Graph, name: str, codes: Array, scales: Array, axis: int) -> str:
    """With one scale for each position along `axis`."""
    stored = [graph.constant(f"{name}_codes", codes), graph.constant(f"{name}_scales", scales)]
    return graph.add("DequantizeLinear", stored, axis=axis)


def _from_blocks(graph: Graph, name: str, rounded: Rounded, bits: int, axis: int, output: str | None = None) -> str:
    """A matrix whose blocks lie along `axis`."""
    assert rounded.zeros is not None
    dtype = ml_dtypes.int4 if bits == 4 else np.int8
    parts = {"codes": rounded.codes.astype(dtype), "scales": rounded.scales, "zero_points": rounded.zeros.astype(dtype)}
    stored = [graph.constant(f"{name}_{role}", np.moveaxis(part, 1, axis)) for role, part in parts.items()]
    return graph.add("DequantizeLinear", stored, output, axis=axis, block_size=BLOCKS[bits])


@dataclass(frozen=True)
class NarrowWeights:
    """The layer computes in floats, on weights that are stored in few bits."""

    layer: Layer
    rounded: Rounded
    bits: int

    @staticmethod
    def of(layer: Layer, bits: int, inputs: Statistics | None) -> NarrowWeights:
        """A convolution has few weights for the work that it does, so it keeps 8 bits."""
        if layer.is_convolution:
            return NarrowWeights(layer, rounding.by_rows(layer.rows, 127), 8)
        # An error counts by the size of the input that it multiplies. No channel is left to count for nothing.
        importance = None if inputs is None else inputs.squares / (inputs.squares.mean() or 1) + 0.01
        return NarrowWeights(layer, rounding.in_blocks(layer.rows, bits, BLOCKS[bits], importance), bits)

    @property
    def gain(self) -> float:
        """What a layer is worth narrowing for: here, its bytes."""
        return self.layer.weight.size

    def operands(self, graph: Graph, x: str) -> list[str]:
        layer = self.layer
        name = layer.node.input[1]
        if layer.is_convolution:
            weight = dequantized(graph, name, layer.shaped(self.rounded.codes), self.rounded.scales[:, 0], axis=0)
        else:
            weight = _from_blocks(graph, name, self.rounded, self.bits, axis=1 - layer.output_axis)
        return [x, weight, *layer.node.input[2:]]


@dataclass(frozen=True)
class Bytes:
    """The layer multiplies bytes. Its input is first multiplied by `factors`, and its weight divided by them."""

    layer: Layer
    factors: Array | None
    grid: Grid
    rounded: Rounded
    bias: Array
    gain: float
    """Its multiply-adds."""

    @staticmethod
    def of(layer: Layer, inputs: Statistics, factors: Array | None = None, grid: Grid | None = None) -> Bytes:
        # Without an instruction for dot products, x86 adds two products in 16 bits, which holds them only up to 64.
        limit = 127 if any(map(processors.host().has, _DOT_PRODUCTS)) else 64
        scaling = np.ones_like(inputs.high) if factors is None else factors
        grid = grid or inputs.grid(scaling * _HEADROOM)
        rows = layer.rows / layer.for_each_weight(scaling)
        bias = np.zeros(len(rows), np.float32) if layer.bias is None else layer.bias
        rounded = rounding.by_rows(rows, limit, np.abs(bias) / _LARGEST_BIAS / grid.scale)
        # Rounding the weights moves the mean of each output, and the bias moves it back.
        lost = rows - rounded.values(rows.shape[1])
        corrected = bias + (lost * layer.for_each_weight(inputs.mean * scaling)).sum(1)
        return Bytes(layer, factors, grid, rounded, corrected, layer.weight.size * inputs.positions)

    def operands(self, graph: Graph, x: str, *, is_rounded: bool = False) -> list[str]:
        """With `is_rounded`, `x` is on the grid already. A MatMul takes no bias, and so gets no correction."""
        layer = self.layer
        if self.factors is not None:
            shape = (-1, *[1] * (layer.weight.ndim - 2)) if layer.is_convolution else (-1,)
            x = graph.add("Mul", [x, graph.constant(f"{x}_factors", self.factors.reshape(shape))])
        x = x if is_rounded else rounded_to(graph, x, self.grid)
        codes, scales, _ = self.rounded
        weight = dequantized(graph, layer.node.input[1], layer.shaped(codes), scales[:, 0], axis=layer.output_axis)
        if layer.node.op_type == "MatMul":
            return [x, weight]
        steps = scales[:, 0] * self.grid.scale
        return [
            x,
            weight,
            dequantized(graph, f"{layer.name}_bias", np.rint(self.bias / steps).astype(np.int32), steps, axis=0),
        ]


def smoothing(layer: Layer, inputs: Statistics) -> Array:
    """Factors for the channels of a layer's input. They share the spread of their sizes evenly with the weight."""
    sizes = np.maximum(inputs.largest, inputs.largest.max() * _LEAST_SHARE or 1)
    shares = np.maximum(layer.largest_by_channel(), _LEAST_SHARE)
    is_depthwise = layer.is_convolution and layer.weight.shape[1] == 1
    # There each channel has filters of its own, whose scales take up the whole spread.
    return np.asarray(1 / sizes if is_depthwise else np.sqrt(shares / sizes), np.float32)


_LEAST_SHARE = 0.02
"""A channel that the samples have hardly stirred may be larger on other inputs, so it is taken to be at least this."""

Form: TypeAlias = NarrowWeights | Bytes


def with_forms(graph: Graph, forms: Iterable[Form]) -> ModelProto:
    """The model with these layers narrow."""
    by_position = {form.layer.position: form for form in forms}
    for position, node in enumerate(graph.model.graph.node):
        form = by_position.get(position)
        graph.keep(node, None if form is None else form.operands(graph, node.input[0]))
    return graph.finish()


_SMALLEST_TABLE = 2**16


def narrow_tables(graph: Graph) -> None:
    """Store each large table that a Gather picks rows of in 8 bits. No sum averages its error, so never in 4.

    All its readers get those, such as a last layer whose weight is the table transposed.
    """
    lookups = (node for node in graph.model.graph.node if node.op_type == "Gather" and not attribute(node, "axis", 0))
    for name in (node.input[0] for node in lookups):
        table = graph.array(name)
        if table is None or table.ndim != 2 or table.dtype != np.float32 or table.size < _SMALLEST_TABLE:
            continue
        if np.isfinite(table).all():
            del graph.stored[name]
            _from_blocks(graph, name, rounding.in_blocks(table, 8, BLOCKS[8]), 8, axis=1, output=name)
