"""Convolutions, and their gradients."""

from __future__ import annotations

from collections.abc import Sequence

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import is_float
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.aten_to_torch.operands import per_axis
from unspool.passes.aten_to_torch.registry import lowers
from unspool.passes.functions.windows import Window, as_convolution


def _window(weight: Tensor, strides: Ints, pads: Sizes, dilations: Ints) -> Window:
    require(dims.is_static(*strides, *dilations), "its strides or dilations depend on a size")
    count = weight.rank - 2
    return Window(per_axis(strides, count), per_axis(pads, count) * 2, per_axis(dilations, count))


def _transposed(x: Tensor, weight: Tensor, bias: Tensor | None, window: Window, added: Sizes, groups: int) -> Tensor:
    count = weight.rank - 2
    ends = [end - extra for end, extra in zip(window.pads[count:], added)]
    window = window._replace(pads=[*window.pads[:count], *ends])
    if is_float(x.dtype) and dims.is_static(*weight.shape[2:]):
        return torch.conv_transpose(x, weight, bias, groups=groups, **window._asdict())
    return as_convolution(x, weight, bias, window, groups, _spread_size(x, weight, window))


def _spread_size(x: Tensor, weight: Tensor, window: Window) -> Sizes:
    floats = (Tensor(torch.constant(0.0).dtype, t.shape) for t in (x, weight))
    return torch.conv_transpose.rule(*floats, **window._asdict()).shape[2:]


@lowers("aten.convolution", "aten._convolution")
def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
    *_: bool,
) -> Tensor:
    window = _window(weight, strides, pads, dilations)
    if transposed:
        return _transposed(x, weight, bias, window, per_axis(output_padding, weight.rank - 2), groups)
    return torch.convolution(x, weight, bias, groups=groups, **window._asdict())


def _weight_gradient(x: Tensor, gradient: Tensor, kernel: Sizes, window: Window, groups: int) -> Tensor:
    """The input is convolved with the gradient, with the batch as channels, and strides and dilations exchanged."""
    batch, channels, *plane = x.shape
    members = channels // groups
    by_member = x.reshape(batch, groups, members, *plane).permute(2, 1, 0, *range(3, x.rank + 1))
    data = by_member.reshape(members, groups * batch, *plane)
    weight = gradient.movedim(0, 1)
    y = torch.convolution(
        data, weight, strides=window.dilations, pads=window.pads, dilations=window.strides, groups=groups
    )
    y = y.movedim(0, 1)
    return torch.slice(y, [0] * y.rank, [*y.shape[:2], *kernel], [1] * y.rank)


@lowers("aten.convolution_backward")
def convolution_backward(
    gradient: Tensor,
    x: Tensor,
    weight: Tensor,
    _bias_sizes: Sizes | None,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    transposed: bool,
    _output_padding: Sizes,
    groups: int,
    _wanted: Sequence[bool],
) -> list[Tensor]:
    window = _window(weight, strides, pads, dilations)
    of_bias = torch.sum(gradient, [0, *range(2, gradient.rank)])
    if transposed:
        whole = torch.convolution(gradient, weight, groups=groups, **window._asdict())
        of_input = torch.slice(whole, [0] * x.rank, x.shape, [1] * x.rank)
        return [of_input, _weight_gradient(gradient, x, weight.shape[2:], window, groups), of_bias]
    missing = [size - reached for size, reached in zip(x.shape[2:], _spread_size(gradient, weight, window))]
    of_input = _transposed(gradient, weight, None, window, missing, groups)
    return [of_input, _weight_gradient(x, gradient, weight.shape[2:], window, groups), of_bias]
