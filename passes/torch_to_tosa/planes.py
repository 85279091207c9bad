"""Images as TOSA's windowed ops take them: [N, H, W, C], where the last window ends just where the pads do."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.ir import Attribute

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32, INT32, DType, is_float
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.exits.building import integers
from unspool.passes.functions.padding import pad_with
from unspool.passes.functions.windows import Window, pads_to_reach
from unspool.passes.torch_to_tosa.storage import LONGEST_WINDOW


class Sliding(NamedTuple):
    """An image with at least two spatial axes, and how a window slides over it."""

    x: Tensor
    kernel: Sizes
    strides: Ints
    begins: Sizes
    ends: Sizes
    dilations: Ints
    counts: Sizes

    @staticmethod
    def of(x: Tensor, kernel: Sizes, window: Window, counts: Sizes) -> Sliding:
        """What no window reaches is cut off. A signal becomes an image of one row."""
        spatial = len(kernel)
        pads = pads_to_reach(x.shape[1:-1], counts, kernel, window)
        begins = pads[:spatial]
        cuts = [dims.minimum(end, 0) for end in pads[spatial:]]
        x = pad_with(x, x.like(0), [0] * x.rank, [0, *cuts, 0])
        ends = [end - cut for end, cut in zip(pads[spatial:], cuts)]
        if spatial > 1:
            return Sliding(x, kernel, window.strides, begins, ends, window.dilations, counts)
        return Sliding(
            x.unsqueeze(1),
            [1, *kernel],
            [1, *window.strides],
            [0, *begins],
            [0, *ends],
            [1, *window.dilations],
            [1, *counts],
        )

    @property
    def is_within_limits(self) -> bool:
        spans = [taps * dilation for taps, dilation in zip(self.kernel, self.dilations)]
        return max(elements.static_shape([*spans, *self.strides, *self.begins, *self.ends])) <= LONGEST_WINDOW

    @property
    def properties(self) -> dict[str, Attribute]:
        pairs = [pad for pair in zip(self.begins, self.ends) for pad in pair]
        return {"pad": integers(pairs), "stride": integers(self.strides)}

    def result(self, dtype: DType, channels: Dim) -> Tensor:
        return Tensor(dtype, (self.x.shape[0], *self.counts, channels))


def with_pads_in_it(x: Tensor, window: Window, fill: Tensor) -> tuple[Tensor, Window]:
    """The padded image, and the same window on that."""
    spatial = len(window.strides)
    pads = [0, *window.pads[:spatial], 0, 0, *window.pads[spatial:], 0]
    return torch.constant_pad(x, fill, pads), window._replace(pads=[0] * 2 * spatial)


def channels_first(x: Tensor) -> Tensor:
    return x.movedim(-1, 1)


def accumulator(dtype: DType) -> Attribute:
    return elements.element_type(FLOAT32 if is_float(dtype) else INT32)
