"""The product with weights that have a scale for each block. One op holds all of it, so no weight is ever stored."""

from __future__ import annotations

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.elements import FLOAT32, INT8, UINT8
from unspool.dialects.torch import Tensor
from unspool.passes.builders.scalars import Scalar
from unspool.passes.functions.codes import unpacked
from unspool.passes.linalg_builder.structured import accumulate, lowers, read


def _centred(codes: Tensor, zeros: Tensor) -> tuple[Tensor, Tensor | None]:
    """The codes and their zero points. One zero point for all goes into the codes, if they stay bytes."""
    if zeros.array is None or not zeros.array.size or (zeros.array != (zero := zeros.array.flat[0])).any():
        return codes, zeros
    if zero == 0:
        return codes, None
    if codes.array is not None and codes.array.size and float(zero).is_integer():
        low, high = (int(extreme) - int(zero) for extreme in (codes.array.min(), codes.array.max()))
        if low >= -128 and high < 128:
            return torch.constant((codes.array.view(UINT8) - UINT8.type(int(zero) % 256)).view(INT8)), None
    return codes, zeros


@lowers(torch.scaled_linear)
def scaled_linear(
    x: Tensor,
    codes: Tensor,
    scales: Tensor,
    zeros: Tensor,
    x_scales: Tensor | None,
    bits: int,
    may_round: bool,
    result: Tensor,
) -> Tensor:
    codes, zero_points = _centred(unpacked(codes, bits), zeros)
    if zero_points is not None and zero_points.array is not None and scales.array is not None:
        zero_points = torch.constant(np.broadcast_to(zero_points.array, scales.array.shape))
    _, blocks, length = codes.shape

    def step(at: Shape, tap: Shape, so_far: Scalar) -> Scalar:
        *row, column = at
        block, place = tap
        element = read(x, [*row, block * length + place]).to(FLOAT32)
        if x_scales is not None:
            element = element * read(x_scales, [*row, block])
        weight = read(codes, [column, block, place]).to(FLOAT32)
        if zero_points is not None:
            weight = weight - read(zero_points, [column, block][: zero_points.rank])
        return so_far + element * (weight * read(scales, [column, block]))

    return accumulate(result.shape, (blocks, length), [Scalar.of(0, FLOAT32)], step)[0]
