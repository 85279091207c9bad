"""Numbers of a few bits each, several to a byte."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import UINT8
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor


def bit_fields(words: Tensor, bits: int, count: int | None = None) -> list[Tensor]:
    """The lowest `count` fields of `bits` bits in each word, by default all that a byte holds."""
    shifts = range(0, bits * count if count else 8, bits)
    return [torch.bitwise_right_shift(words, words.like(shift)) & (1 << bits) - 1 for shift in shifts]


def unpacked(packed: Tensor, bits: int, count: Dim | None = None) -> Tensor:
    """The codes along the last axis, or the first `count` of them. A byte's lowest bits come first."""
    validate(bits in (2, 4, 8), "bits must be 2, 4 or 8")
    codes = packed
    if bits == 4 and packed.array is not None and packed.dtype == UINT8 and packed.rank:
        # NumPy interleaves bytes slowly, and a model has hundreds of millions of these.
        pairs = packed.array.astype("<u2", order="C")
        codes = torch.constant(((pairs | pairs << 4) & 0x0F0F).astype("<u2", copy=False).view(UINT8))
    elif bits < 8:
        codes = torch.stack(bit_fields(packed, bits), -1).reshape(*packed.shape[:-1], packed.shape[-1] * (8 // bits))
    return codes if count is None else codes.narrow(-1, 0, count)


def dequantized_rows(codes: Tensor, scales: Tensor, zeros: Tensor, bits: int) -> Tensor:
    """The weight of a `torch.scaled_linear`, as [outputs, inputs]."""
    weight = (unpacked(codes, bits).to(scales.dtype) - zeros.unsqueeze(-1)) * scales.unsqueeze(-1)
    return weight.reshape(weight.shape[0], weight.shape[1] * weight.shape[2])


def padded_to(x: Tensor, length: Dim) -> Tensor:
    """`x` with zeros at the end of its last axis, which fill its last block."""
    return torch.constant_pad(x, x.like(0), [*[0] * (2 * x.rank - 1), length - x.shape[-1]])
