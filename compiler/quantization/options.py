"""The forms that each layer may take under a tolerance, and what each saves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from unspool.quantization import speeds
from unspool.quantization.calibration import Statistics
from unspool.quantization.forms import Bfloat16, Bytes, DynamicBytes, Int16, smoothing
from unspool.quantization.layers import Layer
from unspool.quantization.selection import Option
from unspool.quantization.weights import BLOCKS, NarrowWeights

_FEWEST_CHANNELS = 8
"""A filter with fewer, such as a depthwise one, is no faster in a narrow type."""
_FEWEST_POSITIONS = 48
_LEAST_GAIN = 0.05
"""Of a layer's time. An estimate of less may well be a loss."""


def for_size(inputs: dict[Layer, Statistics]) -> list[list[Option]]:
    return [
        [Option(NarrowWeights.of(layer, 4, BLOCKS[4], found), layer.weight.size)] for layer, found in inputs.items()
    ]


def for_speed(inputs: dict[Layer, Statistics], calls: int) -> list[list[Option]]:
    """`inputs` are measured over so many `calls`. A model in which nothing would be faster still gets smaller."""
    readers = defaultdict(list)
    for layer in inputs:
        readers[layer.node.input[0], layer.channel_axis].append(layer)
    met = [layer for layer in inputs if inputs[layer].positions]
    each = (_of_layer(layer, readers[layer.node.input[0], layer.channel_axis], inputs[layer], calls) for layer in met)
    faster = [options for options in each if options]
    return faster or [[Option(Bytes.of(x, inputs[x], smoothing([x], inputs[x])), x.weight.size)] for x in met]


def _of_layer(layer: Layer, readers: Sequence[Layer], inputs: Statistics, calls: int) -> list[Option]:
    """The first is in bytes. All the `readers` of an input smooth it alike, so that it is converted once for them."""
    positions = inputs.positions / calls
    wide = speeds.time_of(layer, positions, speeds.FLOAT32)

    def saving(arithmetic: speeds.Arithmetic | None) -> float:
        if arithmetic is None:
            return 0
        shared = arithmetic._replace(per_input=arithmetic.per_input / len(readers))
        found = wide - speeds.time_of(layer, positions, shared)
        return found if found > _LEAST_GAIN * wide else 0

    channels = layer.weight.shape[1 - layer.output_axis]
    if channels < _FEWEST_CHANNELS or channels % 2 or not (gain := saving(speeds.of_bytes(is_dynamic=False))):
        return []
    factors = smoothing(readers, inputs)
    static = Bytes.of(layer, inputs, factors)
    # A range from few numbers would cut off other inputs. Such a form then only shows how much the layer matters.
    knows_ranges = inputs.positions >= _FEWEST_POSITIONS or not layer.is_matrix
    options = [Option(static, gain if knows_ranges else 0)]
    if layer.is_matrix and (gain := saving(speeds.of_bytes(is_dynamic=True))):
        options.append(Option(DynamicBytes.of(static.weights, inputs), gain))
    if layer.is_matrix and (gain := saving(speeds.of_bfloat16())):
        options.append(Option(Bfloat16.of(layer, inputs), gain))
    if knows_ranges and (gain := saving(speeds.of_int16())):
        options.append(Option(Int16.of(layer, inputs, factors), gain))
    return options if any(option.saving for option in options) else []
