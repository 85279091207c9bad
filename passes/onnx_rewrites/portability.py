"""Valid forms that ONNX Runtime gets wrong, spelled so that it gets them right."""

from __future__ import annotations

import numpy as np

from unspool.dialects.core import dims
from unspool.dialects.core.errors import require
from unspool.passes.onnx_rewrites.building import rebuilt
from unspool.passes.onnx_rewrites.nodes import Node, Value, match
from unspool.passes.onnx_rewrites.registry import rewrites


@rewrites("Slice")
def clamp_backward_slice(node: Node) -> Value:
    """Backwards to the greatest integer is an empty slice, as it is to one less. ONNX Runtime reverses the axis."""
    x, starts, ends, *others = [node.input(position) for position in range(5)]
    steps = others[-1]
    match(ends is not None and steps is not None, "it has no steps")
    assert ends is not None and steps is not None
    last = ends.constant("'ends'")
    strides = steps.constant("'steps'")
    is_misread = (strides < 0) & np.isin(last, [np.iinfo(np.int32).max, np.iinfo(np.int64).max])
    match(is_misread.any(), "it does not run backwards to the greatest integer")
    return rebuilt(node, [x, starts, last - is_misread.astype(last.dtype), *others])


@rewrites("MaxUnpool")
def shrink_unpool_window(node: Node) -> Value:
    """With `output_shape` the window decides nothing, but ONNX Runtime refuses a shape smaller than it implies."""
    match(node.input(2) is not None, "it has no output_shape")
    x = node.inputs[0]
    sizes = node.output.shape[2:]
    count = len(sizes)
    strides = node.strides or [1] * count
    pads = node.pads or [0] * 2 * count
    axes = zip(x.shape[2:], node.kernel_shape, strides, pads, pads[count:])
    implied = dims.product((size - 1) * stride + taps - begin - end for size, taps, stride, begin, end in axes)
    match(
        dims.less(dims.product(sizes), implied) == 1, "output_shape is not known to be smaller than the window implies"
    )
    require(
        dims.at_least(dims.product(sizes), dims.product(x.shape[2:])) == 1, "output_shape is smaller than the input"
    )
    return rebuilt(node, node.inputs, kernel_shape=[1] * count, strides=[1] * count, pads=None)
