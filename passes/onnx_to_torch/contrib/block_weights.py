"""Weights of a few bits each, with a scale for every block of them."""

from __future__ import annotations

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, UINT8
from unspool.dialects.core.errors import require, validate
from unspool.dialects.torch import Tensor
from unspool.passes.onnx_to_torch.contrib import lowers
from unspool.passes.onnx_to_torch.ops.quantization import bit_fields, dequantize_linear

_FP4_SIZES = np.array([0, 1 / 16, 8, 12, 4, 6, 2, 3]) / 12
_NORMAL_QUANTILES = [
    *(-1.0, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453),
    *(-0.28444138169288635, -0.18477343022823334, -0.09105003625154495, 0.0),
    *(0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224),
    *(0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1.0),
]
_BNB_LEVELS = ([*_FP4_SIZES, *-_FP4_SIZES], _NORMAL_QUANTILES)
"""What the sixteen codes of bitsandbytes stand for, by `quant_type`: FP4, then NF4."""


def _codes(packed: Tensor, bits: int, count: dims.Dim) -> Tensor:
    """The first `count` codes along the last axis, of which each byte holds several, the lowest bits first."""
    validate(bits in (2, 4, 8), "bits must be 2, 4 or 8")
    codes = torch.stack(bit_fields(packed, bits), -1)
    return codes.reshape(*packed.shape[:-1], packed.shape[-1] * (8 // bits)).narrow(-1, 0, count)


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
    """`accuracy_level` is only the least precision that is allowed: the product is always of floats."""
    require(not weight_prepacked, "its weights are packed for one GPU kernel")
    validate(min(K, N, block_size) > 0, "K, N and block_size must be positive")
    blocks = dims.ceildiv(K, block_size)
    codes = _codes(b.reshape(N, blocks, block_size * bits // 8), bits, block_size).to(FLOAT32)
    if zeros is None:
        zeros = torch.constant(np.full((N, blocks), 2 ** (bits - 1), FLOAT32))
    elif zeros.dtype == UINT8:
        zeros = _codes(zeros.reshape(N, dims.ceildiv(blocks * bits, 8)), bits, blocks)
    scales, zeros = (parameter.to(FLOAT32).reshape(N, blocks, 1) for parameter in (scales, zeros))
    if groups is not None:
        codes = codes.reshape(N, blocks * block_size, 1).narrow(1, 0, K)
        scales, zeros = (torch.index(parameter, [groups.narrow(0, 0, K)], 1) for parameter in (scales, zeros))
    weight = ((codes - zeros) * scales).reshape(N, dims.product(codes.shape[1:])).narrow(1, 0, K)
    y = a @ weight.to(a.dtype).T
    return y if bias is None else y + bias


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
    picked = x.axis(gather_axis)
    blocked = x.axis(quantize_axis)
    is_packed = x.dtype == UINT8
    validate(not is_packed or picked < blocked == x.rank - 1, "bytes must be quantised along their last axis")
    if picked == blocked:
        return torch.index(dequantize_linear(x, scales, zeros, axis=blocked, block_size=block_size), [indices], picked)
    # Only the rows that are gathered are dequantised.
    x = torch.index(x, [indices], picked)
    scales = torch.index(scales, [indices], picked)
    zeros = None if zeros is None else torch.index(zeros, [indices], picked)
    if is_packed:
        x = _codes(x, bits, x.shape[-1] * 8 // max(bits, 1))
        zeros = x.like(2 ** (bits - 1)) if zeros is None else _codes(zeros, bits, scales.shape[-1])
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
    in_blocks = torch.constant_pad(levels, levels.like(0), [0, blocks * block_size - N * K]).reshape(blocks, block_size)
    scaled = in_blocks * scales.to(FLOAT32).reshape(blocks, 1)
    weight = scaled.reshape(scaled.size).narrow(0, 0, N * K).reshape(N, K).to(a.dtype)
    return a @ (weight.T if transB else weight)
