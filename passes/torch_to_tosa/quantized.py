"""Quantised ops with constant scales, as integers alone. Any other is lowered as its decomposition."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT32, FLOAT64, INT32
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Tensor
from unspool.passes.functions import integer_products
from unspool.passes.functions.decompositions import DECOMPOSITIONS
from unspool.passes.functions.quantization import is_zero
from unspool.passes.functions.windows import Window
from unspool.passes.torch_to_tosa.building import lowers, rescale
from unspool.passes.torch_to_tosa.planes import channels_first
from unspool.passes.torch_to_tosa.products import convolve, multiply
from unspool.passes.torch_to_tosa.scaled import Grid, codes_of, only_number

_LARGEST_BIAS = 2**30
"""It leaves half of the 32 bits' range to the sum of the products."""


@lowers(torch.quantize)
def quantize(x: Tensor, scale: Tensor, zero_point: Tensor, **others: object) -> Tensor:
    with suppress(Refusal):
        return codes_of(x, Grid.of(zero_point.dtype, scale, zero_point))
    return DECOMPOSITIONS[torch.quantize](x, scale, zero_point, **others)


def _product(given: torch.Arguments, sums_of: Callable[[Tensor, tuple[int, int]], Tensor]) -> Tensor:
    """`sums_of` takes the bias and the two zero points. The outputs are its last axis."""
    x = Grid.of(given["x"].dtype, given["x_scale"], given["x_zero_point"])
    zeros = x.zero, int(only_number(given["weight_zero_point"]))
    scales = given["weight_scale"].constant("the weight's scale").astype(FLOAT64) * x.scale
    require(bool((scales > 0).all()), "a scale is not positive")
    bias = given["bias"]
    if given["y_scale"] is None and bias.dtype == FLOAT32:
        return sums_of(torch.constant([0], INT32), zeros).to(FLOAT32) * torch.constant(scales, FLOAT32) + bias
    if bias.dtype == FLOAT32:
        steps = np.rint(bias.constant("the bias") / scales)
        require(bool((np.abs(steps) < _LARGEST_BIAS).all()), "its bias is too large for its scale")
        bias = torch.constant(steps, INT32)
    sums = sums_of(bias.reshape(bias.size), zeros)
    if given["y_scale"] is None:
        return sums.to(FLOAT32) * torch.constant(scales, FLOAT32)
    y = Grid.of(given["y_zero_point"].dtype, given["y_scale"], given["y_zero_point"])
    return rescale(sums, scales / y.scale, y.dtype, y_zero=y.zero)


@lowers(torch.CHANNELS_LAST[torch.quantized_conv])
def quantized_conv(result: Tensor, **given: Any) -> Tensor:
    window = Window(given["strides"], given["pads"], given["dilations"])

    def sums_of(bias: Tensor, zeros: tuple[int, int]) -> Tensor:
        return convolve(given["x"], given["weight"], bias, window, given["groups"], result.shape[1:-1], zeros)

    with suppress(Refusal):
        return _product(given, sums_of)
    return integer_products.quantized_conv(**torch.with_images_moved(given, channels_first)).movedim(1, -1)


@lowers(torch.quantized_matmul)
def quantized_matmul(result: Tensor, **given: Any) -> Tensor:
    """A constant weight makes it a convolution, which has a bias, and which every NPU has."""
    x = given["x"]
    weight = given["weight"]

    def sums_of(bias: Tensor, zeros: tuple[int, int]) -> Tensor:
        if weight.array is None or weight.rank > 2:
            sums = multiply(x, weight, zeros)
            return sums if is_zero(bias) else sums + bias
        inputs, outputs = weight.shape
        rows = x.size // inputs
        filters = weight.T.reshape(outputs, 1, 1, inputs)
        return convolve(
            x.reshape(1, rows, 1, inputs), filters, bias, Window([1, 1], [0] * 4, [1, 1]), 1, [rows, 1], zeros
        )

    with suppress(Refusal):
        return _product(given, sums_of).reshape(*result.shape)
    return integer_products.quantized_matmul(**given)
