"""Pools whose windows follow from the output's size, one axis at a time."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT64
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.aten_to_torch.operands import batched, batched_like, cast, per_axis
from unspool.passes.aten_to_torch.registry import Result, lowers
from unspool.passes.functions.indexing import gather_elements, position_of
from unspool.passes.functions.precision import widened


def _limits(size: Dim, count: Dim) -> tuple[Tensor, Tensor]:
    """Where each window starts and ends."""
    which = torch.arange([count])
    divisor = dims.maximum(count, 1)
    return which * size / divisor, ((which + 1) * size + (divisor - 1)) / divisor


def _adaptive_taps(size: Dim, count: Dim) -> tuple[Tensor, Tensor]:
    """[windows, taps]: the places, of which a short window repeats its last, and whether each is a new one."""
    starts, ends = (limit.unsqueeze(1) for limit in _limits(size, count))
    places = starts + torch.arange([dims.ceildiv(size, dims.maximum(count, 1)) + 1])
    return torch.minimum(places, ends - 1), places < ends


def _even_windows(x: Tensor, plane: Sizes) -> Ints | None:
    sizes = x.shape[-len(plane) :]
    if not dims.is_static(*sizes, *plane) or 0 in plane or any(size % count != 0 for size, count in zip(sizes, plane)):
        return None
    return [dims.bounds(size // count)[0] for size, count in zip(sizes, plane)]


def _average(spatial: int, x: Tensor, plane: Sizes) -> Tensor:
    plane = per_axis(plane, spatial)
    y = widened(x)
    if all(count == 1 for count in plane):
        return torch.mean(y, range(-spatial, 0), keepdim=True)
    if kernel := _even_windows(x, plane):
        return batched_like(torch.avg_pool(batched(y, spatial), kernel, kernel, [0] * 2 * spatial, [1] * spatial), x)
    for axis, count in zip(range(x.rank - spatial, x.rank), plane):
        places, is_new = _adaptive_taps(x.shape[axis], count)
        counted = is_new.reshape(*is_new.shape, *[1] * (x.rank - 1 - axis))
        sums = torch.sum(counted.where(torch.index(y, [places], axis), 0), axis + 1)
        y = sums / torch.sum(counted.to(y.dtype), 1)
    return y


@lowers("aten._adaptive_avg_pool2d_backward")
def adaptive_average_backward(gradient: Tensor, x: Tensor) -> Tensor:
    y = widened(gradient)
    for axis in (x.rank - 2, x.rank - 1):
        starts, ends = (limit.unsqueeze(1) for limit in _limits(x.shape[axis], y.shape[axis]))
        own = torch.arange([x.shape[axis]])
        shares = y.movedim(axis, -1).unsqueeze(-1) / (ends - starts).to(y.dtype)
        y = torch.sum(((own >= starts) & (own < ends)).where(shares, 0), -2).movedim(-1, axis)
    return y


def _greatest(x: Tensor, spatial: int, taps_along: Callable[[int], Tensor]) -> list[Tensor]:
    """The maxima and their places in the plane. `taps_along(axis)` broadcasts to the windows, with the taps last."""
    values = widened(x)
    places = torch.arange([dims.product(x.shape[-spatial:])]).reshape(*x.shape[-spatial:]).expand(*x.shape)
    for axis in reversed(range(x.rank - spatial, x.rank)):
        indices = [torch.positions((*values.shape, 1), other) for other in range(x.rank)]
        indices[axis] = taps_along(axis)
        windows = [torch.index(y, indices) for y in (values, places)]
        best = position_of(torch.amax, windows[0], x.rank)
        values, places = (gather_elements(y, best, axis=-1).squeeze(-1) for y in windows)
    return [values, places]


def _maximum(spatial: int, x: Tensor, plane: Sizes, *, result: Result) -> list[Tensor]:
    plane = per_axis(plane, spatial)
    if all(count == 1 for count in plane) and 1 not in result.used:
        return [torch.amax(x, range(-spatial, 0), keepdim=True)]

    def taps_along(axis: int) -> Tensor:
        places, _ = _adaptive_taps(x.shape[axis], plane[axis - x.rank])
        return places.unsqueeze(*range(1, x.rank - axis))

    return _greatest(x, spatial, taps_along)


def _fractional(spatial: int, x: Tensor, kernel: Ints, plane: Sizes, samples: Tensor) -> list[Tensor]:
    """Each plane has a random offset for each axis. In two dimensions the first is for the width."""
    data = batched(x, spatial)

    def taps_along(axis: int) -> Tensor:
        at = axis - 2
        count = plane[at]
        last = data.shape[axis] - kernel[at]
        sample = samples.select(2, 1 - at if spatial == 2 else at).narrow(0, 0, data.shape[0])
        offset = sample.reshape(*data.shape[:2], *[1] * (spatial + 1))
        step = cast(last, offset.dtype) / dims.maximum(count - 1, 1)
        which = torch.arange([count]).along(axis, data.rank + 1)
        starts = ((which.to(offset.dtype) + offset) * step).to(INT64) - (offset * step).to(INT64)
        return which.eq(count - 1).where(last, starts) + torch.arange([kernel[at]])

    return [batched_like(y, x) for y in _greatest(data, spatial, taps_along)]


for _spatial in (1, 2, 3):
    lowers(f"aten.adaptive_avg_pool{_spatial}d", f"aten._adaptive_avg_pool{_spatial}d")(partial(_average, _spatial))
    lowers(f"aten.adaptive_max_pool{_spatial}d")(partial(_maximum, _spatial))
for _spatial in (2, 3):
    lowers(f"aten.fractional_max_pool{_spatial}d")(partial(_fractional, _spatial))
