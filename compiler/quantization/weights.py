"""Weights that are stored in 8 or 4 bits, for arithmetic in floats."""

from __future__ import annotations

from dataclasses import dataclass

import ml_dtypes
import numpy as np

from unspool.dialects.core.elements import Array
from unspool.quantization import rounding
from unspool.quantization.calibration import Statistics
from unspool.quantization.graph import Graph, attribute
from unspool.quantization.layers import Layer
from unspool.quantization.rounding import Rounded

BLOCKS = {4: 32, 8: 128}
"""By the bits of a weight: how many share a scale. With its zero point, that adds 28% to 4 bits, and 4% to 8."""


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
    noise = 1.0
    """It is a layer's only form, so it needs no comparing."""

    @staticmethod
    def of(layer: Layer, bits: int, inputs: Statistics | None) -> NarrowWeights:
        """A convolution has few weights for the work that it does, so it keeps 8 bits."""
        if layer.is_convolution:
            return NarrowWeights(layer, rounding.by_rows(layer.rows, 127), 8)
        # An error counts by the size of the input that it multiplies. No channel is left to count for nothing.
        importance = None if inputs is None else inputs.squares / (inputs.squares.mean() or 1) + 0.01
        return NarrowWeights(layer, rounding.in_blocks(layer.rows, bits, BLOCKS[bits], importance), bits)

    @property
    def name(self) -> str:
        return f"weights of {self.bits} bits"

    def add_to(self, graph: Graph, output: str) -> str:
        layer = self.layer
        name = layer.node.input[1]
        if layer.is_convolution:
            weight = dequantized(graph, name, layer.shaped(self.rounded.codes), self.rounded.scales[:, 0], axis=0)
        else:
            weight = _from_blocks(graph, name, self.rounded, self.bits, axis=1 - layer.output_axis)
        return graph.keep(layer.node, [layer.node.input[0], weight, *layer.node.input[2:]], output)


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
