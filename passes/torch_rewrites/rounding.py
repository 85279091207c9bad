"""The `torch-round-activations` pass: a product that may round its input gets bytes, with a scale for each block.

%y = torch.scaled_linear %x, %codes, ... may_round   =>   %x_scales = ... amax of each block of %x / 127
                                                          %bytes = ... round(%x / %x_scales)
                                                          %y = torch.scaled_linear %bytes, %codes, ..., %x_scales
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from unspool.dialects import torch
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT8
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Tensor
from unspool.passes.rewriting.context import CarefulPass
from unspool.passes.rewriting.driver import RuleSet

rewrites = RuleSet()
_GREATEST_BYTE = 127


def _rounded(x: Tensor, blocks: Dim, length: Dim) -> tuple[Tensor, Tensor]:
    """The bytes and their scales. A block with a NaN or an infinity has such a scale, which spreads to the sums."""
    split = x.reshape(*x.shape[:-1], blocks, length)
    largest = torch.amax(torch.abs(split), [split.rank - 1])
    steps = torch.round(split * (_GREATEST_BYTE / largest).unsqueeze(-1))
    # A block of zeros gives NaN here, and one of subnormal numbers infinities.
    is_byte = torch.abs(steps) <= _GREATEST_BYTE
    return is_byte.where(steps, 0).to(INT8).reshape(*x.shape), largest / _GREATEST_BYTE


@rewrites(torch.scaled_linear)
def round_activations(
    x: Tensor, codes: Tensor, scales: Tensor, zeros: Tensor, x_scales: Tensor | None, bits: int, may_round: bool
) -> Tensor:
    """Products of one input, as attention's three projections are, share its bytes."""
    require(may_round and x_scales is None, "its input must stay as it is")
    blocks = codes.shape[1]
    length = codes.shape[2] * (8 // bits)
    require(length != 0, "its blocks are empty")
    rounded, x_scales = torch.builder().shared_here((x.value, blocks), lambda: _rounded(x, blocks, length))
    return torch.scaled_linear(rounded, codes, scales, zeros, x_scales, bits=bits)


@dataclass(frozen=True)
class RoundActivations(CarefulPass):
    """Round the input of a `torch.scaled_linear` that allows it to bytes, so that its products are of integers."""

    name = "torch-round-activations"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrites.apply(ctx, op)
