"""Padding that a convolution can do itself."""

from __future__ import annotations

import numpy as np

from unspool.dialects.core.errors import require
from unspool.passes.onnx_rewrites.building import rebuilt
from unspool.passes.onnx_rewrites.nodes import Node, Value
from unspool.passes.onnx_rewrites.registry import rewrites


def _pads(pad: Node, rank: int) -> tuple[list[int], list[int]]:
    """What a Pad adds before each axis, and after it."""
    amounts = pad.ints("pads") or []
    axes = pad.ints("axes") or range(rank)
    require(
        len(amounts) == 2 * len(axes) and all(-rank <= axis < rank for axis in axes), "the pads do not fit the axes"
    )
    before = [0] * rank
    after = [0] * rank
    for position, axis in enumerate(axes):
        before[axis] = amounts[position]
        after[axis] = amounts[len(axes) + position]
    return before, after


@rewrites("Conv")
def pad_into_conv(conv: Node) -> Value:
    """Zeros around the spatial axes are a convolution's own padding."""
    x, weight, *bias = conv.inputs
    pad = x.producer("Pad")
    fill = pad.get("constant_value")
    is_zero = fill.scalar == 0 if fill else pad.get("value", 0) == 0
    require(pad.mode == "constant" and is_zero, "the Pad does not fill with zeros")
    before, after = _pads(pad, weight.rank)
    require(not any(before[:2] + after[:2]), "the Pad adds to the batch or the channels")
    require(min(before + after) >= 0, "the Pad crops")
    require(conv.auto_pad in ("NOTSET", "VALID"), "the Conv's own padding depends on the size of its input")
    # A runtime may skip a convolution's own padding, where zero times infinity would have been NaN.
    require(weight.array is None or np.isfinite(weight.array).all(), "a weight is infinite or NaN")
    added = before[2:] + after[2:]
    own = conv.pads if conv.pads and conv.auto_pad == "NOTSET" else [0] * len(added)
    return rebuilt(conv, [pad.inputs[0], weight, *bias], pads=[a + b for a, b in zip(own, added)], auto_pad=None)
