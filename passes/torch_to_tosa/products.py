"""Matrix products and convolutions, of floats and of bytes."""

from __future__ import annotations

from functools import partial

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.elements import FLOAT32, INT8, INT32, UINT8, DType, is_float
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.exits.building import integers
from unspool.passes.functions.decompositions import with_channels_last
from unspool.passes.functions.integer_products import as_matrices
from unspool.passes.functions.windows import Window, as_convolution
from unspool.passes.torch_to_tosa.building import lowers, op, zero_point
from unspool.passes.torch_to_tosa.planes import Sliding, accumulator, channels_first, with_pads_in_it
from unspool.passes.torch_to_tosa.storage import LONGEST_WINDOW, held_as

for _original in torch.CHANNELS_LAST:
    lowers[_original] = partial(with_channels_last, _original)


def are_bytes(*tensors: Tensor) -> bool:
    return all(x.dtype in (INT8, UINT8) for x in tensors)


def multiply(a: Tensor, b: Tensor, zeros: tuple[int, int] = (0, 0)) -> Tensor:
    """NumPy's `matmul` of floats, or of bytes less their zero points. The sums have 32 bits."""
    a, b, added = as_matrices(a, b)
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape = (*batch, a.shape[-2], b.shape[-1])
    if dims.product(b.shape[:-2]) == 1:
        factors = [a.reshape(1, a.size // a.shape[-1], a.shape[-1]), b.reshape(1, *b.shape[-2:])]
    else:
        factors = [x.expand(*batch, *x.shape[-2:]).reshape(dims.product(batch), *x.shape[-2:]) for x in (a, b)]
    sums = Tensor(FLOAT32 if is_float(a.dtype) else INT32, (*factors[0].shape[:2], shape[-1]))
    y = op("matmul", [*factors, *map(zero_point, (a.dtype, b.dtype), zeros)], sums)
    return y.reshape(*shape).squeeze(*added)


@lowers(torch.matmul)
def matmul(a: Tensor, b: Tensor, dtype: DType | None, result: Tensor) -> Tensor:
    if is_float(a.dtype) or are_bytes(a, b):
        return multiply(a, b).to(result.dtype)
    a, b, added = as_matrices(a.to(result.dtype), b.to(result.dtype))
    products = a.unsqueeze(-1) * b.unsqueeze(-3)
    return torch.sum(products, [products.rank - 2]).squeeze(*added)


def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    window: Window,
    groups: int,
    counts: Sizes,
    zeros: tuple[int, int] = (0, 0),
) -> Tensor:
    """With the channels last. Bytes count from their zero points, and give sums of 32 bits."""
    require(x.rank <= 5, "TOSA convolves along at most three axes")
    filters, *kernel, depth = weight.shape
    dtype = x.dtype if is_float(x.dtype) else INT32
    bias = torch.constant([0], dtype) if bias is None else bias
    is_depthwise = groups > 1 and depth == 1 and x.rank < 5
    if groups > 1 and not is_depthwise:
        share = filters // groups
        parts = [
            (
                x.narrow(-1, group * depth, depth),
                weight.narrow(0, group * share, share),
                bias.expand(filters).narrow(0, group * share, share),
            )
            for group in range(groups)
        ]
        return torch.cat([convolve(*part, window, 1, counts, zeros) for part in parts], -1)
    if any(
        pad >= (taps - 1) * dilation + 1
        for pad, taps, dilation in zip(
            elements.static_shape(window.pads), elements.static_shape(kernel) * 2, [*window.dilations] * 2
        )
    ):
        # Some window sees only the pads, so cutting off what no window reaches might leave nothing.
        x, window = with_pads_in_it(x, window, x.like(zeros[0]))
    sliding = Sliding.of(x, kernel, window, counts)
    require(sliding.is_within_limits, f"a window or a stride of TOSA spans at most {LONGEST_WINDOW} elements")
    name = f"conv{len(sliding.kernel)}d"
    weight = weight.reshape(filters, *sliding.kernel, depth)
    if is_depthwise:
        name = "depthwise_conv2d"
        weight = weight.permute(1, 2, 0, 3).reshape(*sliding.kernel, groups, filters // groups)
    y = op(
        name,
        [sliding.x, weight, bias, *map(zero_point, (x.dtype, weight.dtype), zeros)],
        sliding.result(dtype, filters),
        dilation=integers(sliding.dilations),
        acc_type=accumulator(dtype),
        **sliding.properties,
    )
    return y.reshape(x.shape[0], *counts, filters)


@lowers(torch.CHANNELS_LAST[torch.convolution])
def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    groups: int,
    dtype: DType | None,
    result: Tensor,
) -> Tensor:
    require(
        is_float(x.dtype) or (are_bytes(x, weight) and held_as(result.dtype) == INT32),
        "TOSA convolves only floats and bytes",
    )
    return convolve(x, weight, bias, Window(strides, pads, dilations), groups, result.shape[1:-1]).to(result.dtype)


@lowers(torch.CHANNELS_LAST[torch.conv_transpose])
def conv_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    groups: int,
    result: Tensor,
) -> Tensor:
    """TOSA's own has two axes, no groups and no dilation, and cuts off less than a kernel."""
    kernel = elements.static_shape(weight.shape[1:-1])
    cuts_little = all(pad < taps for pad, taps in zip(elements.static_shape(pads), kernel * 2))
    if x.rank > 4 or groups > 1 or set(dilations) != {1} or not cuts_little or max(*kernel, *strides) > LONGEST_WINDOW:
        window = Window(strides, pads, dilations)
        y = as_convolution(channels_first(x), channels_first(weight), bias, window, groups, result.shape[1:-1])
        return y.movedim(1, -1)
    if x.rank == 3:
        begin, end = pads
        row = Tensor(result.dtype, (result.shape[0], 1, *result.shape[1:]))
        y = conv_transpose(x.unsqueeze(1), weight.unsqueeze(1), bias, [1, *strides], [0, begin, 0, end], [1, 1], 1, row)
        return y.squeeze(1)
    top, left, bottom, right = pads
    zero = zero_point(x.dtype)
    return op(
        "transpose_conv2d",
        [x, weight.permute(3, 1, 2, 0), zero if bias is None else bias, zero, zero],
        result,
        out_pad=integers([-top, -bottom, -left, -right]),
        stride=integers(strides),
        acc_type=accumulator(x.dtype),
    )
