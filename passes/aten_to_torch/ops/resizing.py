"""Interpolation and grid sampling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32, FLOAT64
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.aten_to_torch.operands import cast
from unspool.passes.aten_to_torch.registry import lowers
from unspool.passes.functions.grids import sample_grid
from unspool.passes.functions.interpolation import cubic_weight, to_index
from unspool.passes.functions.resizing import FILTERS, Axis, Filter, filtered, nearest, resized

_LARGEST_EXACT_DENOMINATOR = 1024
_LINEAR = FILTERS["linear"]
_FILTERS = {
    **dict.fromkeys(("upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d"), _LINEAR),
    "upsample_bicubic2d": FILTERS["cubic"],
    "_upsample_bilinear2d_aa": replace(_LINEAR, antialias=True, exclude_outside=True),
    "_upsample_bicubic2d_aa": Filter(partial(cubic_weight, a=-0.5), 2, antialias=True, exclude_outside=True),
}
_Scale: TypeAlias = float | list[float] | None


def _scaled_size(size: Dim, scale: float) -> Dim:
    exact = Fraction(scale)
    if exact.denominator <= _LARGEST_EXACT_DENOMINATOR:
        return size * exact.numerator // exact.denominator
    return dims.maximum(to_index(cast(size, FLOAT64) * scale, 0, dims.MAX_SIZE).item(), 0)


def _plan(x: Tensor, plane: Sizes | None, scales: Sequence[Any]) -> list[Axis]:
    """One overload has a list of scales, and the other an argument for each."""
    listed = scales[0] if isinstance(scales[0], list) else scales
    axes = []
    for at, size in enumerate(x.shape[2:]):
        scale = listed[at] if at < len(listed) else None
        new_size = _scaled_size(size, scale) if plane is None else plane[at]  # type: ignore[arg-type]
        axes.append(Axis(2 + at, size, new_size, None if scale is None else cast(scale, FLOAT64)))
    return axes


def _nearest(shift: float, x: Tensor, plane: Sizes | None, *scales: _Scale) -> Tensor:
    def rounding(_: Tensor, axis: Axis) -> Tensor:
        """Ties fall as PyTorch's only with its own arithmetic: a product with a float32 step."""
        step = (1 / axis.ratio(FLOAT64)).to(FLOAT32)
        at = torch.arange([axis.resized]).to(FLOAT64) + shift
        return torch.floor((at * step.to(FLOAT64)).to(FLOAT32))

    axes = [axis for axis in _plan(x, plane, scales) if axis.whole_factor != 1]
    if all(axis.whole_factor for axis in axes):
        return resized(x, axes, "nearest", "asymmetric")
    return nearest(x, axes, "asymmetric", rounding)


def _with_corners(axis: Axis) -> Axis:
    """An antialiasing filter takes its scale from the corners, and still centres on half pixels."""
    steps = cast(axis.resized - 1, FLOAT64)
    return replace(axis, scale=(steps > 0).where(steps / cast(axis.size - 1, FLOAT64), math.inf))


def _interpolate(how: Filter, x: Tensor, plane: Sizes | None, align_corners: bool, *scales: _Scale) -> Tensor:
    axes = _plan(x, plane, scales)
    # PyTorch copies an axis that keeps its size, whatever the scale, but for plain cubic interpolation.
    copies = how.radius == 1 or how.antialias
    axes = [axis for axis in axes if axis.whole_factor != 1 and not (copies and axis.resized == axis.size)]
    if align_corners and how.antialias:
        return filtered(x, [_with_corners(axis) for axis in axes], "half_pixel", how)
    if how.antialias:
        return filtered(x, axes, "half_pixel", how)
    mode = "linear" if how is _LINEAR else "cubic"
    return resized(x, axes, mode, "align_corners" if align_corners else "half_pixel")


lowers(*(f"aten.upsample_nearest{rank}d" for rank in (1, 2, 3)))(partial(_nearest, 0.0))
lowers(*(f"aten._upsample_nearest_exact{rank}d" for rank in (1, 2, 3)))(partial(_nearest, 0.5))
for _name, _filter in _FILTERS.items():
    lowers(f"aten.{_name}")(partial(_interpolate, _filter))


@lowers("aten.grid_sampler_2d", "aten.grid_sampler_3d")
def grid_sampler(x: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool) -> Tensor:
    radius = (1, 0, 2)[mode]  # PyTorch counts linear, nearest, cubic.
    return sample_grid(x, grid, radius, ("zeros", "border", "reflection")[padding], align_corners)
