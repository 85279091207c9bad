"""Tensors as conditions of branches and of run-time checks."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL
from unspool.dialects.torch import Tensor


def truth(x: Tensor) -> Dim:
    """A tensor of one element as a condition."""
    return dims.negate(dims.equal(x.item(), 0))


def check_every(holds: Tensor, reason: str) -> None:
    """Fail with `reason` unless every element of `holds` is true."""
    assert holds.dtype == BOOL
    torch.check(dims.negate(dims.equal(torch.amin(holds, range(holds.rank)).item(), 0)), reason)
