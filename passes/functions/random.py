"""Random numbers. A draw is a hash of the seed, the call, the enclosing iterations and the element's position.

So the number of threads does not matter. A draw without a seed gets a new one in each call.
"""

from __future__ import annotations

import hashlib
import math

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, FLOAT64, UINT64, DType
from unspool.dialects.torch import Sizes, Tensor

# The constants of the SplitMix64 generator.
_INCREMENT = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
_STEP_OF_A_CALL = 0x2545F4914F6CDD1D
"""Any large odd number will do but a small multiple of the increment, which would only shift the same draws."""


def _drawn(key: Tensor, counter: Tensor) -> Tensor:
    bits = key + (counter.to(UINT64) + 1) * _INCREMENT
    for shift, factor in _ROUNDS:
        bits = (bits ^ torch.bitwise_right_shift(bits, bits.like(shift))) * factor
    return bits


def uniform(shape: Sizes, dtype: DType, seed: float | None, names: object, stream: int = 0) -> Tensor:
    """Numbers in [0, 1), as float32 or float64. Without a seed, a node's `names` tell its numbers from the others'."""
    digest = hashlib.sha256(repr((names if seed is None else float(seed), stream)).encode()).digest()
    key = torch.constant(np.uint64(int.from_bytes(digest[:8], "little")))
    key = key ^ torch.entropy() if seed is None else key + torch.call_number() * _STEP_OF_A_CALL
    for index in torch.enclosing_iterations():
        key = _drawn(key, torch.sizes(index))
    bits = _drawn(key, torch.arange([dims.product(shape)]))
    digits = 53 if dtype == FLOAT64 else 24
    leading = torch.bitwise_right_shift(bits, bits.like(64 - digits)).to("int64" if dtype == FLOAT64 else "int32")
    return (leading.to(FLOAT64 if dtype == FLOAT64 else FLOAT32) * 2.0**-digits).reshape(*shape)


def uniform_between(shape: Sizes, dtype: DType, low: float, high: float, seed: float | None, names: object) -> Tensor:
    y = (low + (high - low) * uniform(shape, dtype, seed, names)).to(dtype)
    # Rounding may reach the upper bound, which the range excludes.
    return (y < high).where(y, low) if low < high else y


def normal(shape: Sizes, dtype: DType, mean: float, scale: float, seed: float | None, names: object) -> Tensor:
    """The Box-Muller transform."""
    radius, turn = (uniform(shape, dtype, seed, names, stream) for stream in (0, 1))
    return (mean + scale * torch.sqrt(-2 * torch.log(1 - radius)) * torch.cos(2 * math.pi * turn)).to(dtype)
