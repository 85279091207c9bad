"""Weights of a few bits each, with a scale for every block of them."""

from __future__ import annotations

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, INT64, UINT8, is_float
from unspool.dialects.core.errors import require, validate
from unspool.dialects.torch import Tensor
from unspool.passes.functions.codes import bit_fields, padded_to, unpacked
from unspool.passes.onnx_to_torch.contrib import lowers
from unspool.passes.onnx_to_torch.ops.quantization import dequantize_linear

_ACCURACY_OF_BYTES = 4
_FP4_SIZES = np.array([0, 1 / 16, 8, 12, 4, 6, 2, 3]) / 12
_NORMAL_QUANTILES = [
    *(-1.0, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453),
    *(-0.28444138169288635, -0.18477343022823334, -0.09105003625154495, 0.0),
    *(0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224),
    *(0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1.0),
]
_BNB_LEVELS = ([*_FP4_SIZES, *-_FP4_SIZES], _NORMAL_QUANTILES)
"""What the sixteen codes of bitsandbytes stand for, by `quant_type`: FP4, then NF4."""


@lowers("MatMulNBits")
def matmul_n_bits(
    a: Tensor,
    b: Tensor,
    scales: Tensor,
    zeros: Tensor | None = None,
    groups: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    K: int = 0,
    N: int = 0,
    block_size: int = 0,
    bits: int = 4,
    accuracy_level: int = 0,
    weight_prepacked: int = 0,
) -> Tensor:
    """`accuracy_level` is the least precision that is allowed for `a`. Only bytes are faster than float32."""
    require(not weight_prepacked, "its weights are packed for one GPU kernel")
    validate(min(K, N, block_size) > 0, "K, N and block_size must be positive")
    validate(a.rank > 0, "A must have a last axis")
    if b.size == 0:
        return torch.full([*a.shape[:-1], N], a.like(0))
    blocks = dims.ceildiv(K, block_size)
    b = b.reshape(N, blocks, block_size * bits // 8)
    scales = scales.to(FLOAT32).reshape(N, blocks)
    if zeros is None:
        zeros = torch.constant(2 ** (bits - 1), FLOAT32)
    else:
        is_packed = zeros.dtype == UINT8
        zeros = unpacked(zeros.reshape(N, dims.ceildiv(blocks * bits, 8)), bits, blocks) if is_packed else zeros
        zeros = zeros.to(FLOAT32).reshape(N, blocks)

    if groups is None:
        x = padded_to(a.reshape(*a.shape[:-1], K).to(FLOAT32), blocks * block_size)
        y = torch.scaled_linear(x, b, scales, zeros, bits=bits, may_round=accuracy_level == _ACCURACY_OF_BYTES)
    else:
        codes = unpacked(b.reshape(N, blocks * b.shape[2]), bits, K).to(FLOAT32)
        groups = groups.narrow(0, 0, K)
        centred = codes - (torch.index(zeros, [groups], 1) if zeros.rank else zeros)
        y = a.to(FLOAT32) @ (centred * torch.index(scales, [groups], 1)).T
    return (y if bias is None else y + bias.to(FLOAT32)).to(a.dtype)


@lowers("GatherBlockQuantized")
def gather_block_quantized(
    x: Tensor,
    indices: Tensor,
    scales: Tensor,
    zeros: Tensor | None = None,
    *,
    gather_axis: int = 0,
    quantize_axis: int = 1,
    block_size: int = 128,
    bits: int = 4,
) -> Tensor:
    """Unlike Gather, it gives zeros for an index that is out of range."""
    picked = x.axis(gather_axis)
    blocked = x.axis(quantize_axis)
    if block_size == 0:
        length = x.shape[blocked]
        validate(is_float(x.dtype) and isinstance(length, int), "only constant floats may have one block for an axis")
        block_size = max(length, 1) if isinstance(length, int) else 0
    validate(scales.rank == x.rank, "the scales must have the rank of the data")
    if is_float(x.dtype):
        scales = scales.expand(*torch.replaced(x.shape, blocked, scales.shape[blocked]))
    wide = indices.to(INT64)
    is_inside = (wide >= -x.shape[picked]) & (wide < x.shape[picked])
    y = _gathered_blocks(x, is_inside.where(wide, 0), scales, zeros, picked, blocked, block_size, bits)
    return is_inside.reshape(*indices.shape, *[1] * (x.rank - 1 - picked)).where(y, 0)


def _gathered_blocks(
    x: Tensor,
    indices: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
    picked: int,
    blocked: int,
    block_size: int,
    bits: int,
) -> Tensor:
    is_packed = x.dtype == UINT8
    validate(not is_packed or picked < blocked == x.rank - 1, "bytes must be quantised along their last axis")
    if picked == blocked:
        return torch.index(dequantize_linear(x, scales, zeros, axis=blocked, block_size=block_size), [indices], picked)
    # Only the rows that are gathered are dequantised.
    x = torch.index(x, [indices], picked)
    scales = torch.index(scales, [indices], picked)
    zeros = None if zeros is None else torch.index(zeros, [indices], picked)
    if is_packed:
        x = unpacked(x, bits, x.shape[-1] * 8 // max(bits, 1))
        zeros = x.like(2 ** (bits - 1)) if zeros is None else unpacked(zeros, bits, scales.shape[-1])
    axis = blocked + indices.rank - 1 if blocked > picked else blocked
    return dequantize_linear(x, scales, zeros, axis=axis, block_size=block_size)


@lowers("MatMulBnb4")
def matmul_bnb4(
    a: Tensor,
    b: Tensor,
    scales: Tensor,
    *,
    K: int = 0,
    N: int = 0,
    block_size: int = 0,
    quant_type: int = -1,
    transB: int = 1,
    training_mode: int = 0,
) -> Tensor:
    """The blocks run through the rows of the [N, K] weight, and a byte's high bits come first."""
    validate(min(K, N, block_size) > 0, "K, N and block_size must be positive")
    validate(quant_type in (0, 1), "quant_type must be 0 or 1")
    codes = torch.stack(bit_fields(b.reshape(b.size), 4)[::-1], -1).reshape(2 * b.size).narrow(0, 0, N * K)
    levels = torch.index(torch.constant(_BNB_LEVELS[quant_type], FLOAT32), [codes])
    blocks = dims.ceildiv(N * K, block_size)
    in_blocks = padded_to(levels, blocks * block_size).reshape(blocks, block_size)
    scaled = in_blocks * scales.to(FLOAT32).reshape(blocks, 1)
    weight = scaled.reshape(scaled.size).narrow(0, 0, N * K).reshape(N, K).to(a.dtype)
    return a @ (weight.T if transB else weight)
