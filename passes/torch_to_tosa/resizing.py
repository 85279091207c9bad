"""Resizing by TOSA's own op, which reads position `i` at `(i * step + offset) / unit`, all of them integers."""

from __future__ import annotations

import math
from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core import elements
from unspool.dialects.core.elements import INT8, INT32, is_float
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.dialects.tosa import ResizeMode
from unspool.passes.functions.decompositions import DECOMPOSITIONS
from unspool.passes.torch_to_tosa.building import lowers, op, shape_operand
from unspool.passes.torch_to_tosa.storage import held_as

_LARGEST_UNIT = 2048
_LARGEST_SIZE = 16383
_MOST_SHRINKING = 16
_MOST_GROWTH = 256


class _Axis(NamedTuple):
    old: int
    new: int
    unit: int = 1
    step: int = 1
    offset: int = 0

    @property
    def border(self) -> int:
        """How far the last position lies past the last element."""
        return (self.new - 1) * self.step + self.offset - (self.old - 1) * self.unit

    @property
    def is_within_limits(self) -> bool:
        reach = _MOST_SHRINKING * self.unit
        return (
            max(self.old, self.new) <= _LARGEST_SIZE
            and self.unit <= min(_LARGEST_UNIT, _MOST_GROWTH * self.step)
            and self.step < reach
            and -self.unit <= self.offset < reach
            and -reach <= self.border < self.unit
        )


def _axis(old: int, new: int, mode: str, coordinates: str, rounding: str) -> _Axis:
    if coordinates == "align_corners" and new > 1:
        fraction = (new - 1, old - 1, 0)
    elif coordinates == "half_pixel" or (coordinates == "pytorch_half_pixel" and new > 1):
        fraction = (2 * new, 2 * old, old - new)
    else:
        fraction = (new, old, 0)
    unit, step, offset = (term // math.gcd(*fraction) for term in fraction)
    if mode == "nearest":
        # TOSA rounds a half up. Once the unit is even, each other rounding is that of a shifted position.
        unit, step, offset = 2 * unit, 2 * step, 2 * offset
        shifts = {"round_prefer_ceil": 0, "round_prefer_floor": -1, "floor": -unit // 2, "ceil": unit // 2 - 1}
        offset += shifts[rounding]
    return _Axis(old, new, unit, step, offset)


def resized(
    x: Tensor, axes: Ints, sizes: Sizes, mode: str, coordinates: str, rounding: str
) -> tuple[Tensor, int] | None:
    """None unless TOSA has such an op. Interpolated bytes come as sums, which are the second result times too large."""
    new = dict(zip(axes, elements.static_shape(sizes)))
    first = min(axes)
    end = max(axes) + 1
    if mode == "cubic" or end - first > 2 or not (is_float(x.dtype) or held_as(x.dtype) == INT8):
        return None
    old = elements.static_shape(x.shape)
    plan = [_axis(old[axis], new[axis], mode, coordinates, rounding) for axis in range(first, end)]
    rows, columns = [_Axis(1, 1), *plan][-2:]
    if not (rows.is_within_limits and columns.is_within_limits):
        return None
    batch = math.prod(old[:first])
    channels = math.prod(old[end:])
    gives_sums = mode == "linear" and not is_float(x.dtype)
    settings = [
        [rows.unit, rows.step, columns.unit, columns.step],
        [rows.offset, columns.offset],
        [rows.border, columns.border],
    ]
    y = op(
        "resize",
        [x.reshape(batch, rows.old, columns.old, channels), *map(shape_operand, settings)],
        Tensor(INT32 if gives_sums else x.dtype, (batch, rows.new, columns.new, channels)),
        mode=ResizeMode("BILINEAR" if mode == "linear" else "NEAREST_NEIGHBOR"),
    )
    return y.reshape(*(new.get(axis, size) for axis, size in enumerate(old))), rows.unit * columns.unit


@lowers(torch.resize)
def resize(x: Tensor, axes: Ints, sizes: Sizes, mode: str, coordinates: str, rounding: str) -> Tensor:
    if (is_float(x.dtype) or mode == "nearest") and (found := resized(x, axes, sizes, mode, coordinates, rounding)):
        return found[0]
    return DECOMPOSITIONS[torch.resize](x, axes, sizes, mode, coordinates, rounding)
