"""Pooling and unpooling."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.dialects.builtin import UnitAttr

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import INT64, extremes, is_float, is_unsigned
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.builders.scalars import Scalar
from unspool.passes.functions.precision import widened
from unspool.passes.functions.windows import pad_spatial, window_indices
from unspool.passes.linalg_builder.structured import (
    ANY_ZERO,
    accumulate,
    check_all,
    empty,
    extract,
    filled,
    fold_over,
    insert,
    lowers,
    named,
    read,
    window_steps,
)

_LAYOUTS = {3: "ncw", 4: "nchw"}
_MOST_TAPS_TO_KEEP = 16
"""A window up to this long keeps its constant size on an input of unknown size, so that its loop can be unrolled."""


def _taps_in_reach(x: Tensor, kernel: Ints, pads: Sizes, dilations: Ints) -> list[Dim]:
    """`kernel` without the taps that are past the input even in the first window: some global pools are so spelled."""
    reach = [dims.ceildiv(size + begin, dilation) for size, begin, dilation in zip(x.shape[2:], pads, dilations)]
    return [
        dims.clamp(most, 1, taps) if isinstance(most, int) or taps > _MOST_TAPS_TO_KEEP else taps
        for taps, most in zip(kernel, reach)
    ]


def _windows(
    x: Tensor, kernel: Ints, strides: Ints, pads: Sizes, dilations: Ints, result: Tensor, fill: float
) -> tuple[Tensor, list[Dim], Callable[[Shape, Shape], list[Dim]]]:
    """`x` padded so that every window is inside, `ceil_mode`'s too; the taps to visit; and where in it each one is."""
    taps = _taps_in_reach(x, kernel, pads, dilations)
    last = window_indices(tuple(n - 1 for n in result.shape[2:]), tuple(k - 1 for k in taps), strides, dilations)
    ends = [dims.maximum(reach + 1 - size - begin, 0) for reach, size, begin in zip(last, x.shape[2:], pads)]
    padded = pad_spatial(x, [*pads[: len(kernel)], *ends], fill)
    return padded, taps, lambda at, tap: [*at[:2], *window_indices(at[2:], tap, strides, dilations)]


def _pool(kind: str, combine: Callable[[Scalar, Scalar], Scalar], identity: Callable[[Tensor], float]) -> None:
    @lowers(getattr(torch, f"{kind}_pool"))
    def lowering(
        x: Tensor, kernel: Ints, strides: Ints, pads: Sizes, dilations: Ints, ceil_mode: bool, result: Tensor
    ) -> Tensor:
        x, taps, where = _windows(widened(x), kernel, strides, pads, dilations, result, identity(x))
        start = Scalar.of(identity(x), x.dtype)
        if x.rank not in _LAYOUTS or (kind == "max" and is_unsigned(x.dtype)):
            # Upstream has these only with the channels last.
            (y,) = accumulate(result.shape, taps, [start], lambda at, tap, own: combine(own, read(x, where(at, tap))))
            return y.to(result.dtype)
        inputs = [x, empty(taps, x.dtype)]
        name = f"pooling_{_LAYOUTS[x.rank]}_{kind}"
        y = named(name, inputs, filled(result.shape, start), **window_steps(strides, dilations))
        if kind == "max" and is_float(x.dtype):
            y.value.owner.attributes[ANY_ZERO] = UnitAttr()  # type: ignore[union-attr]
        return y.to(result.dtype)


_pool("max", Scalar.maximum, lambda x: extremes(x.dtype)[0])
_pool("sum", Scalar.__add__, lambda _: 0)


@lowers(torch.max_pool_with_indices)
def max_pool_with_indices(
    x: Tensor,
    kernel: Ints,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    ceil_mode: bool,
    indices_over: str,
    column_major: bool,
    result: Tensor,
) -> tuple[Tensor, Tensor]:
    least = extremes(x.dtype)[0]
    plane = x.shape[2:]
    order = -1 if column_major else 1
    wide = widened(x)
    padded, taps, where = _windows(wide, kernel, strides, pads, dilations, result, least)

    def step(at: Shape, tap: Shape, best: Scalar, best_index: Scalar) -> tuple[Scalar, Scalar]:
        element = read(padded, where(at, tap))
        position = [index - begin for index, begin in zip(where(at, tap)[2:], pads)]
        index = dims.linearize(position[::order], plane[::order])
        if indices_over == "tensor":
            index += dims.linearize(at[:2], x.shape[:2]) * dims.product(plane)
        better = (element > best) | (best_index < 0)
        if is_float(x.dtype):
            better |= element.ne(element) & best.eq(best)
        if padded is not wide:
            # Padding equals the least element, but must never be the one that is picked.
            for coordinate, size in zip(position, plane):
                better &= (Scalar.of(coordinate, INT64) >= 0) & (Scalar.of(coordinate, INT64) < size)
        return better.where(element, best), better.where(index, best_index)

    values, indices = accumulate(result.shape, taps, [Scalar.of(least, wide.dtype), Scalar.of(-1, INT64)], step)
    return values.to(x.dtype), indices


@lowers(torch.max_unpool)
def max_unpool(
    x: Tensor,
    indices: Tensor,
    kernel: Ints,
    strides: Ints,
    pads: Ints,
    output_size: Sizes | None,
    indices_over: str,
    result: Tensor,
) -> Tensor:
    """Fill with zeros, then scatter in order, so that the last of repeated indices wins."""
    planes = dims.product(x.shape[:2])
    plane = dims.product(result.shape[2:])
    limit, offset = (plane, plane) if indices_over == "plane" else (result.size, 0)
    check_all(lambda index: (index >= 0) & (index < limit), indices, "an index is outside the output")
    if offset != 0:
        starts = torch.arange([planes, 1]) * offset
        indices = indices.reshape(planes, dims.product(x.shape[2:])) + starts
    x, indices = (part.reshape(x.size) for part in (x, indices))

    def scatter(at: Shape, y: Tensor) -> list[Tensor]:
        return [insert(extract(x, at), y, extract(indices, at))]

    # One loop, since IREE 3.14 loses the size of a tensor that nested ones carry.
    (y,) = fold_over(x.shape, [filled([result.size], Scalar.of(0, x.dtype))], scatter)
    return y.reshape(*result.shape)
