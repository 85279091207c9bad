"""The attributes that convolutions and pools share."""

from __future__ import annotations

from typing import TypedDict

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.functions.windows import Window


class Sliding(TypedDict, total=False):
    """The attributes that a lowering hands on to `window`."""

    auto_pad: str
    strides: Ints | None
    pads: Ints | None
    dilations: Ints | None


def window(
    x: Tensor,
    kernel: Sizes,
    auto_pad: str = "NOTSET",
    strides: Ints | None = None,
    pads: Ints | None = None,
    dilations: Ints | None = None,
) -> Window:
    """The attributes with their defaults, and with `auto_pad` as explicit pads."""
    count = x.rank - 2
    validate(auto_pad in ("", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"), f"{quoted(auto_pad)} is no auto_pad")
    strides = strides or [1] * count
    dilations = dilations or [1] * count
    validate(len(kernel) == len(strides) == len(dilations) == count, f"the window must have {count} axes")
    validate(all(stride > 0 for stride in strides), "strides must be positive")
    if not auto_pad.startswith("SAME"):
        return Window(strides, pads if pads and auto_pad != "VALID" else [0] * 2 * count, dilations)
    totals = [
        dims.maximum((dims.ceildiv(size, stride) - 1) * stride + (taps - 1) * dilation + 1 - size, 0)
        for size, taps, stride, dilation in zip(x.shape[2:], kernel, strides, dilations)
    ]
    return Window(strides, split_pads(totals, auto_pad), dilations)


def split_pads(totals: Sizes, auto_pad: str) -> list[Dim]:
    """Half of each total at each end. SAME_UPPER puts the odd one last, anything else first."""
    smaller = [total // 2 for total in totals]
    larger = [total - half for total, half in zip(totals, smaller)]
    return smaller + larger if auto_pad == "SAME_UPPER" else larger + smaller
