"""Reading images at the points of a grid."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.functions.interpolation import (
    Pixels,
    Taps,
    as_floats,
    as_type_of,
    neighbours,
    sampled,
    to_index,
    zero_padded,
)
from unspool.passes.functions.precision import widened


def _reflected(at: Tensor, size: Dim, align_corners: int) -> Tensor:
    low, span = (0.0, at.like(size - 1)) if align_corners else (-0.5, at.like(size))
    folded = at - low - 2 * span * torch.floor((at - low) / (2 * span))
    return (span > 0).where(low + torch.minimum(folded, 2 * span - folded), 0)


def _grid_taps(unit: Tensor, size: Dim, radius: int, padding: str, align_corners: int) -> Taps:
    at = (unit + 1) / 2 * (size - 1) if align_corners else ((unit + 1) * size - 1) / 2

    if padding == "border" and radius < 2:
        at = at.clamp(0, size - 1)
    position, weight = neighbours(at, radius) if radius else (torch.round(at).unsqueeze(0), None)
    if padding == "zeros":
        return zero_padded(position, size, weight)
    position = _reflected(position, size, align_corners) if padding == "reflection" else position
    return Taps(to_index(position, 0, size - 1), weight)


def sample_grid(x: Tensor, grid: Tensor, radius: int, padding: str, align_corners: int) -> Tensor:
    """A `radius` of 0 is the nearest pixel, 1 linear and 2 cubic. `padding` is "zeros", "border" or "reflection"."""
    validate(x.rank == grid.rank > 2, "the input and the grid must have one rank, of 3 or more")
    count = x.rank - 2
    fits = dims.all_of(dims.equal(grid.shape[0], x.shape[0]), dims.equal(grid.shape[-1], count))
    torch.check(fits, f"the grid must have the input's batch, and {count} coordinates for each point")
    points = widened(grid).reshape(x.shape[0], dims.product(grid.shape[1:-1]), count)
    # A point lists its coordinates from the last axis to the first.
    taps = [
        _grid_taps(points.select(2, count - 1 - axis), size, radius, padding, align_corners)
        for axis, size in enumerate(x.shape[2:])
    ]
    y = sampled(Pixels.of(as_floats(x) if radius else x), torch.arange([x.shape[0], 1]), taps)
    return (as_type_of(y, x) if radius else y).movedim(-1, 1).reshape(*x.shape[:2], *grid.shape[1:-1])
