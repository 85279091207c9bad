"""Keeping rounding small: 16-bit floats computed in float32, exact means, and sums that need not round at all."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core.elements import Array, computed_in
from unspool.dialects.torch import Ints, Tensor

_Function = TypeVar("_Function", bound=Callable[..., Tensor | Sequence[Tensor]])
_SAMPLE = 256
_WHOLE_NUMBER_BITS = 8
"""Filters that people write by hand (box, Sobel, binomial) need no more; trained ones use all of their type's bits."""


def are_whole_numbers(weights: Array) -> bool:
    """Whether the weights are small whole numbers, but for a power of two that they share."""
    if weights.size > _SAMPLE and not are_whole_numbers(weights.flat[:_SAMPLE]):
        return False  # What holds for all holds for any of them, and trained weights fail at once.
    wide = np.asarray(weights, np.float32)
    _, exponent = math.frexp(float(np.abs(wide).max(initial=0)))
    scaled = np.ldexp(wide, _WHOLE_NUMBER_BITS - exponent)
    return bool((scaled == np.rint(scaled)).all())


def centre_of(x: Tensor, axes: Ints) -> Tensor:
    """The mean that a normalisation subtracts, with the axes kept. Of equal values it is exactly that value.

    A normalisation divides by the deviation, so where there is none it would magnify the rounding of the sum. A second
    pass finds what the first one lost.
    """
    rough = torch.mean(x, axes, keepdim=True)
    return rough + torch.mean(x - rough, axes, keepdim=True)


def widened(x: Tensor) -> Tensor:
    return x.to(computed_in(x.dtype))


def in_full_precision(lowering: _Function) -> _Function:
    """Widen a lowering's inputs, and give its results the type of the first one."""

    @functools.wraps(lowering)
    def wrapper(*inputs: Tensor | None, **attributes: object) -> Tensor | list[Tensor]:
        assert inputs[0] is not None
        results = lowering(*(None if x is None else widened(x) for x in inputs), **attributes)
        dtype = inputs[0].dtype
        return results.to(dtype) if isinstance(results, Tensor) else [result.to(dtype) for result in results]

    return cast(_Function, wrapper)
