"""The narrow types in which a layer can compute, and how each is spelled in ONNX."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import ml_dtypes
import numpy as np
from onnx import ModelProto, TensorProto

from unspool.dialects.core.elements import Array
from unspool.quantization import rounding, speeds
from unspool.quantization.calibration import Grid, Statistics
from unspool.quantization.graph import Graph
from unspool.quantization.layers import Layer
from unspool.quantization.rounding import Rounded
from unspool.quantization.weights import NarrowWeights, dequantized

_HEADROOM = 1.3
"""Other inputs reach further than the samples did, and one value that is cut off costs more than many rounded ones."""
_HEADROOM_OF_INT16 = 3
_LIMITS_OF_INT16 = [2**bits - 2 for bits in range(10, 16)]
_LARGEST_BIAS = 2**29
"""In steps of the sums. It leaves most of their 32 bits to the products."""
_LEAST_SHARE = 0.02
"""A channel that the samples have hardly stirred may be larger on other inputs, so it is taken to be at least this."""
_TINY = np.float32(1e-30)


def smoothing(layers: Sequence[Layer], inputs: Statistics) -> Array:
    """Factors for the channels of the layers' one input. They share the spread of their sizes with the weights."""
    sizes = np.maximum(inputs.largest, inputs.largest.max() * _LEAST_SHARE or 1)
    shares = np.max([layer.largest_by_channel() for layer in layers], 0, initial=_LEAST_SHARE)
    are_depthwise = all(layer.is_convolution and layer.weight.shape[1] == 1 for layer in layers)
    # There each channel has filters of its own, whose scales take up the whole spread.
    return np.asarray(1 / sizes if are_depthwise else np.sqrt(shares / sizes), np.float32)


def rounded_to(graph: Graph, x: str, grid: Grid, output: str | None = None) -> str:
    """`x` quantised, and dequantised again."""
    parameters = [graph.constant(f"{x}_scale", grid.scale), graph.constant(f"{x}_zero_point", grid.zero)]
    return graph.add("DequantizeLinear", [graph.add("QuantizeLinear", [x, *parameters]), *parameters], output)


def _noise(layer: Layer, rows: Array, lost_of_rows: Array, x: Array, lost_of_x: Array) -> float:
    """The mean square of what rounding both factors changes in a layer's result, with examples `x` of its input."""
    by_input = layer.for_each_weight(np.square(lost_of_x, dtype=np.float64).mean(0))
    by_weights = layer.for_each_weight(np.square(x, dtype=np.float64).mean(0))
    return float((by_input * np.square(rows) + by_weights * np.square(lost_of_rows)).sum())


@dataclass(frozen=True)
class Integers:
    """The weights of a layer whose input is first multiplied by `factors`, and so are divided by them."""

    layer: Layer
    factors: Array | None
    rounded: Rounded
    bias: Array
    """Rounding the weights moves the mean of each output, and this bias moves it back."""

    @staticmethod
    def of(layer: Layer, inputs: Statistics, factors: Array | None, rounded: Rounded) -> Integers:
        scaling = np.ones_like(inputs.high) if factors is None else factors
        lost = layer.rows - rounded.codes * rounded.scales * layer.for_each_weight(scaling)
        moved = (lost * layer.for_each_weight(inputs.mean)).sum(1)
        bias = moved if layer.bias is None else layer.bias + moved
        return Integers(layer, factors, rounded, bias.astype(np.float32))

    def noise(self, x: Array, lost: Array) -> float:
        """`x` is examples of the input once it is scaled, and `lost` is what rounding takes from them."""
        rows = scaled_rows(self.layer, self.factors)
        spread = x - x.mean(0) if len(x) > 1 else x
        return _noise(self.layer, rows, rows - self.rounded.codes * self.rounded.scales, spread, lost)

    def scaled_input(self, graph: Graph) -> str:
        x = self.layer.node.input[0]
        if self.factors is None:
            return x
        return graph.add("Mul", [x, graph.constant(f"{x}_factors", self.layer.along_channels(self.factors))])

    def product(self, graph: Graph, x: str, bias: str | None = None, output: str | None = None) -> str:
        layer = self.layer
        codes, scales = self.rounded
        weight = dequantized(graph, layer.node.input[1], layer.shaped(codes), scales[:, 0], axis=layer.output_axis)
        if bias and layer.node.op_type != "MatMul":
            return graph.keep(layer.node, [x, weight, bias], output)
        y = graph.keep(layer.node, [x, weight], graph.fresh(f"{layer.name}_product"))
        return graph.add("Add", [y, bias], output) if bias else y


def scaled_rows(layer: Layer, factors: Array | None) -> Array:
    return layer.rows if factors is None else layer.rows / layer.for_each_weight(factors)


def _in_bytes(layer: Layer, rows: Array, least_scales: Array | float = 0.0) -> Rounded:
    if speeds.saturates():
        least_scales = np.maximum(least_scales, rounding.largest_pairs(rows, layer.taps) / 127)
    return rounding.by_rows(rows, 127, least_scales)


@dataclass(frozen=True)
class Bytes:
    """The layer multiplies bytes, and its input has one range."""

    name = "int8"
    weights: Integers
    grid: Grid
    noise: float
    is_rounded: bool = False
    """Whether its input is on the grid already."""

    @staticmethod
    def of(layer: Layer, inputs: Statistics, factors: Array | None, given: Grid | None = None) -> Bytes:
        scaling = 1.0 if factors is None else factors
        grid = given or inputs.grid(scaling * _HEADROOM)
        least_scales = 0.0 if layer.bias is None else np.abs(layer.bias) / _LARGEST_BIAS / grid.scale
        weights = Integers.of(layer, inputs, factors, _in_bytes(layer, scaled_rows(layer, factors), least_scales))
        x = inputs.examples * scaling
        return Bytes(weights, grid, weights.noise(x, grid.rounding_error(x)), given is not None)

    @property
    def layer(self) -> Layer:
        return self.weights.layer

    def add_to(self, graph: Graph, output: str) -> str:
        x = self.weights.scaled_input(graph)
        x = x if self.is_rounded else rounded_to(graph, x, self.grid)
        steps = self.weights.rounded.scales[:, 0] * self.grid.scale
        codes = np.rint(self.weights.bias / steps).astype(np.int32)
        return self.weights.product(graph, x, dequantized(graph, f"{self.layer.name}_bias", codes, steps, 0), output)


@dataclass(frozen=True)
class DynamicBytes:
    """The layer multiplies bytes, and each position of its input has a range of its own, which a call finds.

    The input is moved and scaled to lie from 0 to 1, and the result is scaled and moved back.
    """

    name = "dynamic int8"
    weights: Integers
    noise: float

    @staticmethod
    def of(weights: Integers, inputs: Statistics) -> DynamicBytes:
        x = inputs.examples * weights.factors
        steps = np.ptp(x, axis=1, keepdims=True) / 255
        return DynamicBytes(weights, weights.noise(x, np.broadcast_to(steps / np.sqrt(12), x.shape)))

    @property
    def layer(self) -> Layer:
        return self.weights.layer

    def _extreme(self, graph: Graph, op_type: str, x: str) -> str:
        return graph.add(op_type, [x, graph.constant("axes", np.array([self.layer.channel_axis], np.int64))])

    def add_to(self, graph: Graph, output: str) -> str:
        layer = self.layer
        x = self.weights.scaled_input(graph)
        low = self._extreme(graph, "ReduceMin", x)
        span = graph.add("Sub", [self._extreme(graph, "ReduceMax", x), low])
        span = graph.add("Max", [span, graph.constant("tiny", _TINY)])
        shares = graph.add("Mul", [graph.add("Sub", [x, low]), graph.add("Reciprocal", [span])])
        y = self.weights.product(graph, rounded_to(graph, shares, Grid.covering(0, 1)))

        codes, scales = self.weights.rounded
        totals = graph.constant(f"{layer.name}_totals", layer.along_channels(codes.sum(1, np.float32) * scales[:, 0]))
        bias = graph.constant(f"{layer.name}_bias", layer.along_channels(self.weights.bias))
        y = graph.add("Add", [graph.add("Mul", [y, span]), graph.add("Mul", [low, totals])])
        return graph.add("Add", [y, bias], output)


@dataclass(frozen=True)
class Int16:
    """The layer multiplies integers of about 12 bits, which are so limited that no sum overflows 32."""

    name = "int16"
    weights: Integers
    grid: Grid
    limit: int
    """Of the input's integers."""
    noise: float

    @staticmethod
    def of(layer: Layer, inputs: Statistics, factors: Array) -> Int16:
        rows = scaled_rows(layer, factors)
        x = inputs.examples * factors
        reach = float((inputs.largest * factors).max() or 1) * _HEADROOM_OF_INT16
        sizes = np.abs(rows).sum(1, np.float64)
        # The input's steps shrink with the limit and the weights' grow, so the least error has equal shares of both.
        by_input = reach**2 * np.square(rows).sum()
        by_weights = np.square(sizes / 2**31).sum() * layer.for_each_weight(x.var(0))[0].sum()
        limits = [limit for limit in _LIMITS_OF_INT16 if rows.shape[1] * limit < 2**30] or _LIMITS_OF_INT16[:1]
        limit = min(limits, key=lambda limit: by_input / limit**2 + by_weights * limit**2)
        # Rounding may add a half to each weight.
        room = max(2**31 // (limit + 2) - rows.shape[1] / 2, 1)
        weights = Integers.of(layer, inputs, factors, rounding.by_rows(rows, 2**15 - 1, sizes / room))
        grid = Grid(np.float32(reach / limit), np.int16(0))
        return Int16(weights, grid, limit, weights.noise(x, grid.rounding_error(x)))

    @property
    def layer(self) -> Layer:
        return self.weights.layer

    def add_to(self, graph: Graph, output: str) -> str:
        ends = [graph.constant("limit", np.float32(sign * self.limit * self.grid.scale)) for sign in (-1, 1)]
        x = rounded_to(graph, graph.add("Clip", [self.weights.scaled_input(graph), *ends]), self.grid)
        return self.weights.product(graph, x, graph.constant(f"{self.layer.name}_bias", self.weights.bias), output)


@dataclass(frozen=True)
class Bfloat16:
    """Both factors are cast to bfloat16 and back, and the sums are float32."""

    name = "bfloat16"
    layer: Layer
    noise: float

    @staticmethod
    def of(layer: Layer, inputs: Statistics) -> Bfloat16:
        def lost(x: Array) -> Array:
            return x - x.astype(ml_dtypes.bfloat16).astype(np.float32)

        return Bfloat16(layer, _noise(layer, layer.rows, lost(layer.rows), inputs.examples, lost(inputs.examples)))

    def add_to(self, graph: Graph, output: str) -> str:
        x, name, *bias = self.layer.node.input
        weight = graph.constant(f"{name}_bfloat16", self.layer.weight.astype(ml_dtypes.bfloat16))
        narrow = [graph.add("Cast", [x], to=TensorProto.BFLOAT16), weight]
        return graph.keep(
            self.layer.node, [*(graph.add("Cast", [x], to=TensorProto.FLOAT) for x in narrow), *bias], output
        )


Form: TypeAlias = NarrowWeights | Bytes | DynamicBytes | Int16 | Bfloat16
"""Its `noise` is the mean square of the change in the layer's own result. `add_to` appends its nodes to a graph."""


def with_forms(graph: Graph, forms: Iterable[Form]) -> ModelProto:
    """The model with these layers narrow."""
    by_position = {form.layer.position: form for form in forms}
    for position, node in enumerate(graph.model.graph.node):
        if position in by_position:
            by_position[position].add_to(graph, node.output[0])
        else:
            graph.keep(node)
    return graph.finish()
