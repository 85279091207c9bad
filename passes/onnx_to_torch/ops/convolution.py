"""Conv and ConvTranspose."""

from __future__ import annotations

from typing import Unpack

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions.windows import Window, as_convolution
from unspool.passes.onnx_to_torch.ops.windows import Sliding, split_pads, window
from unspool.passes.onnx_to_torch.registry import lowers


def with_kernel_shape(w: Tensor, kernel_shape: Ints | None) -> Tensor:
    if not kernel_shape:
        return w
    validate(len(kernel_shape) == w.rank - 2, "kernel_shape and the weight differ in rank")
    torch.check(dims.all_of(*map(dims.equal, w.shape[2:], kernel_shape)), "kernel_shape is not the weight's")
    return w.reshape(*w.shape[:2], *kernel_shape)


@lowers("Conv")
def conv(
    x: Tensor, w: Tensor, b: Tensor | None = None, *, group: int, kernel_shape: Ints, **sliding: Unpack[Sliding]
) -> Tensor:
    w = with_kernel_shape(w, kernel_shape)
    strides, pads, dilations = window(x, w.shape[2:], **sliding)
    return torch.convolution(x, w, b, strides=strides, pads=pads, dilations=dilations, groups=group)


@lowers("ConvTranspose")
def conv_transpose(
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    *,
    group: int,
    kernel_shape: Ints | None,
    output_padding: Ints | None,
    output_shape: Ints | None,
    **sliding: Unpack[Sliding],
) -> Tensor:
    w = with_kernel_shape(w, kernel_shape)
    count = x.rank - 2
    auto_pad = sliding["auto_pad"]
    if auto_pad.startswith("SAME"):
        sliding["auto_pad"] = "NOTSET"  # Here it means another size of the output, which is dealt with below.
    strides, pads, dilations = window(x, w.shape[2:], **sliding)
    extra = output_padding or [0] * count
    validate(len(extra) == count, f"output_padding must have {count} entries")
    if output_shape or auto_pad.startswith("SAME"):
        validate(not output_shape or len(output_shape) in (count, x.rank), f"output_shape must have {count} entries")
        full = [
            (size - 1) * stride + (taps - 1) * dilation + 1 + added
            for size, taps, stride, dilation, added in zip(x.shape[2:], w.shape[2:], strides, dilations, extra)
        ]
        wanted = output_shape[-count:] if output_shape else [n * stride for n, stride in zip(x.shape[2:], strides)]
        begins = split_pads([dims.maximum(have - size, 0) for have, size in zip(full, wanted)], auto_pad)[:count]
        pads = begins + [have - size - begin for have, size, begin in zip(full, wanted, begins)]
    pads = [*pads[:count], *(end - added for end, added in zip(pads[count:], extra))]
    if not dims.is_static(*w.shape[2:]):
        y = torch.conv_transpose.rule(x, w, b, strides=strides, pads=pads, dilations=dilations, groups=group)
        return as_convolution(x, w, b, Window(strides, pads, dilations), group, y.shape[2:])
    return torch.conv_transpose(x, w, b, strides=strides, pads=pads, dilations=dilations, groups=group)
