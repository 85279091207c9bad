"""PyTorch's product with packed 4-bit weights, spelled by operators that reach `torch.scaled_linear`."""

from __future__ import annotations

from functools import cache
from itertools import product
from typing import NamedTuple

import torch as pytorch
import torch.ao.quantization.fx._decomposed
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

OPERATOR = pytorch.ops.aten._weight_int4pack_mm_for_cpu.default
_PROBE = (144, 32)
"""Whole blocks of every width, and a last one that is shorter."""


class _Packing(NamedTuple):
    """Blocks of `width` outputs lie one after another, each input by input."""

    width: int
    by_halves: bool
    """Whether a byte of a whole block holds outputs that are half a block apart, and not neighbours."""

    def codes(self, packed: Tensor) -> Tensor:
        """As [outputs, inputs]."""
        left = packed.shape[0] % self.width
        whole, last = packed.split([packed.shape[0] - left, left])
        parts = [(self, whole), (_Packing(left, by_halves=False), last)]
        return pytorch.cat([packing._of_whole_blocks(part) for packing, part in parts if part.shape[0]])

    def _of_whole_blocks(self, packed: Tensor) -> Tensor:
        pairs = packed.reshape(-1, 2 * packed.shape[1], self.width // 2)
        codes = pytorch.stack([pairs & 15, pairs >> 4], 2 if self.by_halves else 3)
        return codes.flatten(2).transpose(1, 2).flatten(0, 1)


@cache
def _packing() -> _Packing | None:
    """It follows the processor and the compiler that built PyTorch, so PyTorch is asked to pack an example."""
    with _disable_current_modes():
        codes = pytorch.randint(16, _PROBE, dtype=pytorch.int32, generator=pytorch.Generator().manual_seed(0))
        packed = pytorch.ops.aten._convert_weight_to_int4pack_for_cpu(codes, 1)
        candidates = map(_Packing._make, product((16, 32, 64), (True, False)))
        return next((packing for packing in candidates if (packing.codes(packed) == codes).all()), None)


def decomposition(x: Tensor, packed: Tensor, group_size: int, scales_and_offsets: Tensor) -> object:
    """A weight is `(code - 8) * scale + offset`. The offsets get a product of their own, with each group's sum."""
    packing = _packing()
    if packing is None:
        return NotImplemented
    scales, offsets = scales_and_offsets.float().unbind(2)
    codes = packing.codes(packed).to(pytorch.int8) - 8
    dequantize = pytorch.ops.quantized_decomposed.dequantize_per_channel_group
    weight = dequantize(codes, scales.T, None, -8, 7, pytorch.int8, group_size, pytorch.float32)
    sums = x.float().unflatten(1, (-1, group_size)).sum(2)
    return (x.float() @ weight.T + sums @ offsets).to(x.dtype)
