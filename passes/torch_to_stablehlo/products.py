"""Matrix products and convolutions."""

from __future__ import annotations

import numpy as np
from xdsl.dialects.builtin import ArrayAttr

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import integer
from unspool.dialects.core.elements import INT64, DType, computed_in
from unspool.dialects.stablehlo import ConvDimensions, DotDimensions, Precision
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.exits.building import integers
from unspool.passes.functions.precision import widened
from unspool.passes.functions.windows import Window, as_convolution, pad_spatial, turned_filters
from unspool.passes.torch_to_stablehlo.building import lowers, op

_FULL_PRECISION = ArrayAttr([Precision("HIGHEST")] * 2)
"""By default a GPU or a TPU would round the factors of float32 to fewer digits."""


def _of_one_type(a: Tensor, b: Tensor, sums: DType) -> tuple[Tensor, Tensor]:
    return (a, b) if a.dtype == b.dtype else (a.to(sums), b.to(sums))


@lowers(torch.matmul)
def matmul(a: Tensor, b: Tensor, dtype: DType | None, result: Tensor) -> Tensor:
    sums = Tensor(computed_in(result.dtype), result.shape)
    a, b = _of_one_type(a, b, sums.dtype)
    batch: list[int] = []
    if min(a.rank, b.rank) > 1 and b.rank > 2:
        batch = list(range(result.rank - 2))
        a, b = (x.expand(*result.shape[:-2], *x.shape[-2:]) for x in (a, b))
    numbers = DotDimensions(
        f"lhs_batching_dimensions = {batch}, rhs_batching_dimensions = {batch}, "
        f"lhs_contracting_dimensions = [{a.rank - 1}], rhs_contracting_dimensions = [{max(b.rank - 2, 0)}]"
    )
    return op("dot_general", [a, b], sums, dot_dimension_numbers=numbers, precision_config=_FULL_PRECISION).to(
        result.dtype
    )


def _convolve(
    x: Tensor, weight: Tensor, bias: Tensor | None, window: Window, spread: Ints, groups: int, result: Tensor
) -> Tensor:
    """`spread` is the distance between the elements of `x`, with zeros between them."""
    sums = Tensor(computed_in(result.dtype), result.shape)
    count = x.rank - 2
    axes = ", ".join(map(str, range(count)))
    # Steps of 1 are the default, and the converter to Core ML takes a transposed convolution only without them.
    steps = {"window_strides": window.strides, "lhs_dilation": spread, "rhs_dilation": window.dilations}
    y = op(
        "convolution",
        _of_one_type(x, weight, sums.dtype),
        sums,
        padding=elements.dense(np.array(window.pads, INT64).reshape(2, count).T),
        dimension_numbers=ConvDimensions(f"[b, f, {axes}]x[o, i, {axes}]->[b, f, {axes}]"),
        feature_group_count=integer(groups),
        batch_group_count=integer(1),
        precision_config=_FULL_PRECISION,
        **{name: integers(entries) for name, entries in steps.items() if set(entries) != {1}},
    )
    return (y if bias is None else y + widened(bias).along(1, y.rank)).to(result.dtype)


@lowers(torch.convolution)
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
    if not dims.is_static(*pads):
        x = pad_spatial(x, pads, 0)
        pads = [0] * len(pads)
    return _convolve(x, weight, bias, Window(strides, pads, dilations), [1] * len(strides), groups, result)


@lowers(torch.conv_transpose)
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
    spans = [(taps - 1) * dilation for taps, dilation in zip(weight.shape[2:], dilations)]
    margins = [span - pad for span, pad in zip(spans * 2, pads)]
    if not dims.is_static(*margins):
        return as_convolution(x, weight, bias, Window(strides, pads, dilations), groups, result.shape[2:])
    window = Window([1] * len(strides), margins, dilations)
    return _convolve(x, turned_filters(weight, groups), bias, window, strides, groups, result)
