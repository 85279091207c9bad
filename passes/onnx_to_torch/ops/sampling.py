"""Ops that read an image where their other inputs say: grids, regions of interest and deformable convolutions."""

from __future__ import annotations

import math
from functools import reduce
from typing import Unpack

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Ints, Step, Tensor
from unspool.passes.functions.conditions import check_every, truth
from unspool.passes.functions.grids import sample_grid
from unspool.passes.functions.interpolation import (
    Pixels,
    Taps,
    neighbours,
    sampled,
    to_index,
    zero_padded,
)
from unspool.passes.functions.precision import in_full_precision
from unspool.passes.onnx_to_torch.ops.convolution import with_kernel_shape
from unspool.passes.onnx_to_torch.ops.windows import Sliding, window
from unspool.passes.onnx_to_torch.registry import lowers

_RADII = {"nearest": 0, "linear": 1, "bilinear": 1, "cubic": 2, "bicubic": 2}
_LARGEST_BIN = 1 << 16
"""A region this much larger than its output is a mistake, and sampling it would exhaust the memory."""


@lowers("GridSample")
def grid_sample(x: Tensor, grid: Tensor, *, mode: str, padding_mode: str, align_corners: int) -> Tensor:
    validate(mode in _RADII, f"{quoted(mode)} is no mode")
    validate(padding_mode in ("zeros", "border", "reflection"), f"{quoted(padding_mode)} is no padding_mode")
    return sample_grid(x, grid, _RADII[mode], padding_mode, align_corners)


@lowers("AffineGrid")
@in_full_precision
def affine_grid(theta: Tensor, size: Tensor, *, align_corners: int) -> Tensor:
    validate(theta.rank == 3, "theta must have rank 3")
    count = theta.shape[1] if isinstance(theta.shape[1], int) else len(size.dims()) - 2
    batch, _, *spatial = size.reshape(count + 2).dims()
    torch.check(dims.equal(batch, theta.shape[0]), "theta and size differ in their batch")
    columns = theta.reshape(theta.shape[0], *[1] * count, count, count + 1)

    def term(axis: int, extent: Dim) -> Tensor:
        at = torch.arange([extent]).to(theta.dtype)
        length = theta.like(extent)
        unit = 2 * at / (length - 1).clamp(low=1) - 1 if align_corners else (2 * at + 1) / length - 1
        return unit.along(1 + axis, count + 2) * columns.select(-1, count - 1 - axis)

    return reduce(torch.add, (term(*pair) for pair in enumerate(spatial)), columns.select(-1, count))


def _check_images(images: Tensor, count: Dim) -> None:
    check_every((images >= 0) & (images < count), "a region names an image that is not in the batch")


@lowers("RoiAlign")
@in_full_precision
def roi_align(
    x: Tensor,
    rois: Tensor,
    images: Tensor,
    *,
    mode: str,
    output_height: int,
    output_width: int,
    sampling_ratio: int,
    spatial_scale: float,
    coordinate_transformation_mode: str = "output_half_pixel",
) -> Tensor:
    validate(x.rank == 4 and rois.rank == 2, "expected an input of rank 4 and a matrix of regions")
    validate(mode.lower() in ("avg", "max"), f"{quoted(mode)} is no mode")
    validate(coordinate_transformation_mode in ("half_pixel", "output_half_pixel"), "unknown coordinate transformation")
    validate(min(output_height, output_width) > 0 <= sampling_ratio, "a size or the sampling ratio is negative")
    count = rois.shape[0]
    centred = coordinate_transformation_mode == "half_pixel"
    corners = rois.reshape(count, 4) * spatial_scale - 0.5 * centred
    images = images.reshape(count)
    pixels = Pixels.of(x)
    _check_images(images, x.shape[0])

    def axis_taps(start: Tensor, end: Tensor, bins: int, size: Dim, *trailing: int) -> Taps:
        width = (end - start if centred else (end - start).clamp(low=1)) / bins
        samples: Dim = sampling_ratio
        if not sampling_ratio:
            torch.check(truth(width < _LARGEST_BIN), "a region is too large, or not a number")
            samples = dims.maximum(to_index(torch.ceil(width), 0, _LARGEST_BIN).item(), 0)
        first = torch.arange([bins, 1]).to(x.dtype)
        within = torch.arange([samples]).to(x.dtype)
        at = (start + first * width + (within + 0.5) * width / samples).reshape(bins, samples, *trailing)
        inside = (at >= -1) & (at <= size)
        near, weight = neighbours(at.clamp(0, size - 1), 1)
        return Taps(to_index(near, 0, size - 1), weight, inside.unsqueeze(0))

    def pool(index: Dim) -> Step:
        left, top, right, bottom = (torch.row(corners, index).select(0, at) for at in range(4))
        taps = [
            axis_taps(top, bottom, output_height, x.shape[2], 1, 1),
            axis_taps(left, right, output_width, x.shape[3]),
        ]
        # The specification takes the maximum over the weighted corners, not over the interpolated samples.
        values = sampled(pixels, torch.row(images, index), taps, torch.sum if mode.lower() == "avg" else torch.amax)
        samples = values.shape[1] * values.shape[3]
        if mode.lower() == "avg":
            y = torch.sum(values, [1, 3]) / dims.maximum(samples, 1)
        else:
            y = (torch.sizes(samples) > 0).where(torch.amax(values, [1, 3]), 0)
        return Step([], [y.permute(2, 0, 1)])

    return torch.loop(count, [], pool)[0]


@lowers("MaxRoiPool")
@in_full_precision
def max_roi_pool(x: Tensor, rois: Tensor, *, pooled_shape: Ints, spatial_scale: float) -> Tensor:
    validate(x.rank == 4 and rois.rank == 2, "expected an input of rank 4 and a matrix of regions")
    validate(len(pooled_shape) == 2 and min(pooled_shape) > 0, "pooled_shape must be two positive sizes")
    rois = rois.reshape(rois.shape[0], 5)
    _check_images(rois.select(1, 0), x.shape[0])
    images = to_index(rois.select(1, 0), 0, x.shape[0])
    scaled = rois.narrow(1, 1, 4) * spatial_scale
    # Halves are rounded away from zero.
    corners = (scaled < 0).where(torch.ceil(scaled - 0.5), torch.floor(scaled + 0.5))

    def bins(start: Tensor, end: Tensor, count: int, size: Dim) -> tuple[Dim, Dim, Tensor]:
        """The first position that any bin has, the number of them, and which bins have each."""
        width = (end - start + 1).clamp(low=1) / count
        which = torch.arange([count, 1]).to(x.dtype)
        lows = to_index(torch.floor(which * width) + start, 0, size)
        highs = to_index(torch.ceil((which + 1) * width) + start, 0, size)
        first = lows.select(0, 0).item()
        length = dims.maximum(highs.select(0, count - 1).item() - first, 0)
        at = torch.arange([length]) + first
        return first, length, (at >= lows) & (at < highs)

    def pool(index: Dim) -> Step:
        left, top, right, bottom = (torch.row(corners, index).select(0, at) for at in range(4))
        row, height, in_row = bins(top, bottom, pooled_shape[0], x.shape[2])
        column, width, in_column = bins(left, right, pooled_shape[1], x.shape[3])
        starts = [torch.row(images, index).item(), 0, row, column]
        region = torch.slice(x, starts, [1, x.shape[1], height, width], [1] * 4).reshape(x.shape[1], 1, height, width)
        strips = torch.amax(in_row.unsqueeze(2).where(region, -math.inf), [2])
        y = torch.amax(in_column.where(strips.unsqueeze(2), -math.inf), [3])
        return Step([], [(torch.amax(in_row, [1], keepdim=True) & torch.amax(in_column, [1])).where(y, 0)])

    return torch.loop(rois.shape[0], [], pool)[0]


@lowers("DeformConv")
@in_full_precision
def deform_conv(
    x: Tensor,
    w: Tensor,
    offsets: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    *,
    group: int,
    offset_group: int,
    kernel_shape: Ints | None,
    **sliding: Unpack[Sliding],
) -> Tensor:
    """Every window is sampled into a row, and the rows are multiplied with the weights."""
    validate(x.rank == w.rank == offsets.rank > 2, "the input, the weight and the offsets must have one rank")
    validate(group > 0 and offset_group > 0, "the numbers of groups must be positive")
    w = with_kernel_shape(w, kernel_shape)
    batch, channels, *spatial = x.shape
    filters, depth, *kernel = w.shape
    strides, pads, dilations = window(x, kernel, **sliding)
    torch.validate_window(x, kernel, strides, pads, dilations)
    counts = torch.window_count(x, kernel, strides, pads, dilations)
    rank = len(spatial)
    torch.check(dims.all_of(*map(dims.equal, offsets.shape[2:], counts)), "the offsets do not have the output's size")
    torch.check(dims.equal(channels, depth * group), "the input and the weight differ in channels")
    planes = batch * offset_group
    samples = [dims.product(kernel), dims.product(counts)]
    offsets = offsets.reshape(planes, samples[0], rank, samples[1])

    def axis_taps(axis: int) -> Taps:
        tap = torch.arange(kernel, axis).reshape(samples[0], 1) * dilations[axis]
        start = torch.arange(counts, axis).reshape(samples[1]) * strides[axis] - pads[axis]
        at = (start + tap).to(x.dtype) + offsets.select(2, axis)
        near, weight = neighbours(at, 1)
        return zero_padded(near, spatial[axis], weight)

    images = Pixels.of(x.reshape(planes, channels // offset_group, *spatial))
    values = sampled(images, torch.arange([planes, 1, 1]), [axis_taps(axis) for axis in range(rank)])
    if mask is not None:
        values = values * mask.reshape(planes, *samples, 1)
    rows = values.movedim(-1, 1).reshape(batch, group, depth * samples[0], samples[1])
    y = (w.reshape(group, filters // group, depth * samples[0]) @ rows).reshape(batch, filters, *counts)
    return y if bias is None else y + bias.reshape(filters).along(1, y.rank)
