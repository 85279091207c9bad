"""Resize and Upsample."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions.conditions import truth
from unspool.passes.functions.interpolation import cubic_weight, linear_weight, to_index
from unspool.passes.functions.resizing import (
    FILTERS,
    ROUNDINGS,
    SHIFT_INVARIANT,
    Axis,
    Filter,
    as_real,
    filtered,
    nearest,
    resized,
)
from unspool.passes.onnx_to_torch.registry import lowers

_CROP = "tf_crop_and_resize"
_LARGEST_EXACT_DENOMINATOR = 256
"""A scale that is such a fraction times any likely size is exact in float32, so the product is integer arithmetic."""


def _scaled_size(size: Dim, scale: Tensor) -> Dim:
    torch.check(truth((scale > 0) & (scale < dims.MAX_SIZE)), "a scale is not a positive number")
    if scale.array is not None and (exact := Fraction(float(scale.array))).denominator <= _LARGEST_EXACT_DENOMINATOR:
        return size * exact.numerator // exact.denominator
    # In float32, as other runtimes have it: 10 * 0.7 is 7 there, and just below 7 in float64.
    return dims.maximum(to_index(as_real(size, FLOAT32) * scale, 0, dims.MAX_SIZE).item(), 0)


def _by_scales(x: Tensor, scales: Tensor, chosen: Ints) -> list[Axis]:
    each = [scales.to(FLOAT32).reshape(len(chosen)).select(0, at) for at in range(len(chosen))]
    return [Axis(axis, x.shape[axis], _scaled_size(x.shape[axis], scale), scale) for axis, scale in zip(chosen, each)]


def _by_sizes(x: Tensor, sizes: Tensor, chosen: Ints, policy: str) -> list[Axis]:
    validate(policy in ("stretch", "not_larger", "not_smaller"), f"{quoted(policy)} is no keep_aspect_ratio_policy")
    axes = [Axis(axis, x.shape[axis], size) for axis, size in zip(chosen, sizes.reshape(len(chosen)).dims())]
    if policy == "stretch":
        return axes
    old, new = axes[0].size, axes[0].resized
    for axis in axes[1:]:
        own, best = axis.resized * old, new * axis.size
        leads = dims.less(own, best) if policy == "not_larger" else dims.less(best, own)
        old, new = dims.where(leads, axis.size, old), dims.where(leads, axis.resized, new)

    def following(axis: Axis) -> Axis:
        rounded = (2 * axis.size * new + old) // dims.maximum(2 * old, 1)
        return replace(axis, resized=dims.maximum(rounded, 0), leader=(old, new))

    return list(map(following, axes))


def _changed(axes: Sequence[Axis]) -> list[Axis]:
    for axis in axes:
        torch.check(dims.at_least(axis.resized, 0), "a size is negative")
        torch.check(dims.any_of(dims.less(0, axis.size), dims.equal(axis.resized, 0)), "an empty axis cannot grow")
    return sorted((a for a in axes if a.whole_factor != 1 or a.crop is not None), key=lambda axis: axis.position)


def _with_crops(axes: Sequence[Axis], roi: Tensor | None) -> list[Axis]:
    validate(roi is not None, f"{_CROP} needs a roi")
    assert roi is not None
    limits = roi.reshape(2, len(axes))
    cropped = []
    for at, axis in enumerate(axes):
        start, end = (limits.select(1, at).select(0, side) for side in (0, 1))
        is_whole = limits.array is not None and limits.array[:, at].tolist() == [0, 1] and axis.whole_factor == 1
        cropped.append(axis if is_whole else replace(axis, crop=(start, end)))
    return cropped


@lowers("Resize", since=11)
def resize(
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    *,
    mode: str,
    coordinate_transformation_mode: str,
    nearest_mode: str,
    cubic_coeff_a: float,
    exclude_outside: int,
    extrapolation_value: float,
    antialias: int = 0,
    axes: Ints | None = None,
    keep_aspect_ratio_policy: str = "stretch",
) -> Tensor:
    transform = coordinate_transformation_mode
    validate(transform in (*SHIFT_INVARIANT, "align_corners", _CROP), f"{quoted(transform)} is no transformation")
    validate(mode in ("nearest", "linear", "cubic") and nearest_mode in ROUNDINGS, "unknown mode or nearest_mode")
    chosen = [x.axis(axis) for axis in axes or range(x.rank)]
    torch.validate_axes(chosen, x.rank)
    # In opset 11, an empty tensor stands for an omitted one.
    if sizes is not None and sizes.size != 0:
        plan = _by_sizes(x, sizes, chosen, keep_aspect_ratio_policy)
    else:
        validate(scales is not None and scales.size != 0, "one of scales and sizes must be given")
        assert scales is not None
        plan = _by_scales(x, scales, chosen)
    plan = _changed(_with_crops(plan, roi) if transform == _CROP else plan)
    has_usual_filter = not antialias and not exclude_outside and (mode == "linear" or cubic_coeff_a == -0.75)
    if mode == "nearest" or has_usual_filter:
        y = resized(x, plan, mode, transform, nearest_mode)
    else:
        weight = linear_weight if mode == "linear" else partial(cubic_weight, a=cubic_coeff_a)
        y = filtered(x, plan, transform, Filter(weight, FILTERS[mode].radius, bool(antialias), bool(exclude_outside)))
    for axis in plan if transform == _CROP else ():
        sources = axis.sources(transform, FLOAT32).along(axis.position, x.rank)
        y = ((sources < 0) | (sources > axis.size - 1)).where(extrapolation_value, y)
    return y


@lowers("Resize", "Upsample", since=7)
def upsample(x: Tensor, scales: Tensor, *, mode: str) -> Tensor:
    validate(mode in ("nearest", "linear", "bilinear"), f"{quoted(mode)} is no mode")
    plan = _changed(_by_scales(x, scales, range(x.rank)))
    if mode != "nearest":
        return resized(x, plan, "linear", "asymmetric")
    if all(axis.whole_factor for axis in plan):
        return resized(x, plan, "nearest", "asymmetric")
    # These opsets name no rounding. ONNX Runtime rounds down where an axis grows, and up where it shrinks.
    return nearest(x, plan, "asymmetric", lambda at, a: (a.ratio(FLOAT32) < 1).where(torch.ceil(at), torch.floor(at)))


@lowers("Upsample")
def upsample_image(x: Tensor, *, height_scale: float, width_scale: float, mode: str) -> Tensor:
    return upsample(x, torch.constant([1, 1, height_scale, width_scale], FLOAT32), mode=mode)
