"""Matrix products and convolutions, each as the named op that upstream has for it, or else as a `linalg.generic`."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from xdsl.ir import Attribute

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.elements import DType, computed_in, is_narrow, is_unsigned
from unspool.dialects.core.errors import require
from unspool.dialects.repairs.linalg.named import UNSIGNED
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.builders.scalars import Scalar
from unspool.passes.functions.precision import widened
from unspool.passes.functions.windows import pad_spatial, window_indices
from unspool.passes.linalg_builder.movement import broadcast
from unspool.passes.linalg_builder.structured import (
    accumulate,
    filled,
    lowers,
    named,
    read,
    read_broadcast,
    window_steps,
)

_OF_VECTORS = {(1, 1): "dot", (2, 1): "matvec", (1, 2): "vecmat", (2, 2): "matmul"}
"""By the ranks of the factors."""
_CONVOLUTIONS = {1: "conv_1d_ncw_fcw", 2: "conv_2d_nchw_fchw", 3: "conv_3d_ncdhw_fcdhw"}
_DEPTHWISE = {1: "depthwise_conv_1d_ncw_cw", 2: "depthwise_conv_2d_nchw_chw", 3: "depthwise_conv_3d_ncdhw_cdhw"}
_GROUPED = {2: "conv_2d_ngchw_gfchw"}
_FEWEST_FILTERS_OF_A_PHASE = 16
"""With fewer, the phases of a transposed convolution have to share a product's columns, to fill its vectors."""


def _zeros(shape: Sizes, dtype: DType) -> Tensor:
    return filled(shape, Scalar.of(0, dtype))


def _widens_by_sign(wide: DType, *factors: Tensor) -> bool:
    """Whether a named op, which extends the sign of a narrower factor, would read these rightly."""
    return all(x.dtype == wide or not (is_unsigned(x.dtype) or is_narrow(x.dtype)) for x in factors)


def _contract(shape: Shape, window: Shape, dtype: DType, factors: Callable[..., tuple[Scalar, Scalar]]) -> Tensor:
    wide = computed_in(dtype)

    def step(at: Shape, tap: Shape, so_far: Scalar) -> Scalar:
        a, b = factors(at, tap)
        return so_far + a.to(wide) * b.to(wide)

    return accumulate(shape, window, [Scalar.of(0, wide)], step)[0]


def _named_product(a: Tensor, b: Tensor, batch: Shape, wide: DType) -> Tensor | None:
    """The product with its batch flattened. None if the factors differ in sign, or broadcast at run time."""
    properties: dict[str, Attribute] = {}
    if not _widens_by_sign(wide, a, b):
        if min(a.rank, b.rank) < 2 or not all(is_unsigned(x.dtype) and not is_narrow(x.dtype) for x in (a, b)):
            return None
        properties["cast"] = UNSIGNED
    if any(size not in (1, full) for x in (a, b) for size, full in zip(x.shape[-3::-1], reversed(batch))):
        return None

    rows = a.shape[-2:-1]
    columns = b.shape[1:][-1:]
    if b.rank <= 2:
        # Every matrix of the batch meets the same weights, so all their rows make one matrix.
        rows = (dims.product(a.shape[:-1]),) if rows else ()
        a = a.reshape(*rows, a.shape[-1])
        return named(_OF_VECTORS[a.rank, b.rank], [a, b], _zeros((*rows, *columns), wide), **properties)
    count = dims.product(batch)
    factors = [x.expand(*batch, *x.shape[-2:]).reshape(count, *x.shape[-2:]) for x in (a, b)]
    name = "batch_matmul" if rows else "batch_vecmat"
    return named(name, factors, _zeros((count, *rows, *columns), wide), **properties)


@lowers(torch.matmul)
def matmul(a: Tensor, b: Tensor, dtype: DType | None, result: Tensor) -> Tensor:
    a = widened(a)
    b = widened(b)
    inner = b.shape[-min(b.rank, 2)]
    rows = a.rank > 1
    columns = b.rank > 1
    batch = result.shape[: result.rank - rows - columns]
    a = a.reshape(*a.shape[:-1], inner)
    if (y := _named_product(a, b, batch, computed_in(result.dtype))) is not None:
        return y.reshape(*result.shape).to(result.dtype)

    def factors(at: Shape, k: Shape) -> tuple[Scalar, Scalar]:
        outer = at[: len(batch)]
        m = at[len(batch) :][:rows]
        n = at[len(at) - columns :]
        return (
            read_broadcast(a, (*outer, *m, *k), (*batch, *a.shape[-1 - rows :])),
            read_broadcast(b, (*outer, *k, *n), (*batch, *b.shape[-1 - columns :])),
        )

    return _contract(result.shape, (inner,), result.dtype, factors).to(result.dtype)


def _with_bias(y: Tensor, bias: Tensor | None, dtype: DType) -> Tensor:
    return (y if bias is None else y + widened(bias).reshape(y.shape[1]).along(1, y.rank)).to(dtype)


def _starting_sums(bias: Tensor | None, shape: Shape, filters: Shape, wide: DType) -> Tensor:
    """`filters` are the axes of `shape` after the first, along which the bias varies."""
    if bias is None:
        return _zeros(shape, wide)
    axes = [0, *range(1 + len(filters), len(shape))]
    return broadcast(widened(bias).reshape(*filters), shape, axes)


@lowers(torch.convolution)
def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    groups: int,
    dtype: DType | None,
    result: Tensor,
) -> Tensor:
    filters, channels, *kernel = weight.shape
    batch, _, *spatial = result.shape
    x = widened(x)
    weight = widened(weight)
    x = pad_spatial(x.reshape(batch, channels * groups, *x.shape[2:]), pads, 0)
    depthwise = filters == groups and channels == 1
    # A loop over groups, and one over the filters in a group, each only where there are several.
    outer = (filters,) if groups == 1 or depthwise else (groups, filters // groups)
    weight = weight.reshape(*outer, *weight.shape[1:])
    wide = computed_in(result.dtype)
    names = _CONVOLUTIONS if groups == 1 else _DEPTHWISE if depthwise else _GROUPED
    if len(kernel) in names and _widens_by_sign(wide, x, weight):
        if names is _DEPTHWISE:
            weight = weight.reshape(filters, *kernel)
        elif names is _GROUPED:
            x = x.reshape(batch, groups, channels, *x.shape[2:])
        start = _starting_sums(bias, (batch, *outer, *spatial), outer, wide)
        y = named(names[len(kernel)], [x, weight], start, **window_steps(strides, dilations))
        return y.reshape(*result.shape).to(result.dtype)

    def factors(at: Shape, tap: Shape) -> tuple[Scalar, Scalar]:
        which = at[1 : 1 + len(outer)]
        position = at[1 + len(outer) :]
        channel, offset = (0, tap) if depthwise else (tap[0], tap[1:])
        source = channel if groups == 1 else which[0] * channels + channel
        return (
            read(x, [at[0], source, *window_indices(position, offset, strides, dilations)]),
            read(weight, [*which, channel, *offset]),
        )

    window = tuple(kernel) if depthwise else (channels, *kernel)
    y = _contract((batch, *outer, *spatial), window, result.dtype, factors)
    return _with_bias(y.reshape(*result.shape), bias, result.dtype)


@lowers(torch.conv_transpose)
def conv_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    groups: int,
    result: Tensor,
) -> Tensor:
    """Each phase of the stride is an ordinary convolution, with the taps that reach it; the phases then interleave."""
    x = widened(x)
    weight = widened(weight)
    count = len(strides)
    kernel = [taps for taps in weight.shape[2:] if isinstance(taps, int)]
    require(len(kernel) == count, "the kernel's size must be known at compile time")
    for axis, (stride, dilation) in enumerate(zip(strides, dilations), start=2):
        x = _spread(x, axis, stride) if dilation > 1 else x
    strides = [1 if dilation > 1 else stride for stride, dilation in zip(strides, dilations)]
    runs = [_phase_runs(taps, stride) for taps, stride in zip(kernel, strides)]
    steps = [size + (run[0][2] - 1) * dilation for size, run, dilation in zip(x.shape[2:], runs, dilations)]
    whole = [n * stride for n, stride in zip(steps, strides)]
    before = [dims.maximum(-begin, 0) for begin in pads[:count]]
    after = [dims.maximum(b + size - have, 0) for b, size, have in zip(pads, result.shape[2:], whole)]
    starts = [0, 0, *(begin + extra for begin, extra in zip(pads, before))]

    def cropped(y: Tensor) -> Tensor:
        return torch.slice(pad_spatial(y, [*before, *after], 0), starts, result.shape, [1] * y.rank)

    has_like_phases = all(taps in (stride, 2 * stride) for taps, stride in zip(kernel, strides))
    is_wide = groups == 1 and dims.bounds(weight.shape[1])[0] >= _FEWEST_FILTERS_OF_A_PHASE
    if has_like_phases and is_wide and max(strides) > 1 and max(dilations) == 1 and {*before, *after} == {0}:
        return cropped(_with_bias(_phases_in_place(x, weight, strides, steps), bias, result.dtype))

    parts = [_phases(x, weight, run, strides, dilations, groups, steps) for run in itertools.product(*runs)]
    for axis in reversed(range(count)):
        width = len(runs[axis])
        parts = [torch.cat(parts[at : at + width], 2 + axis) for at in range(0, len(parts), width)]
    # [N, F, phases..., steps...] to [N, F, step, phase, step, phase, ...]
    order = itertools.chain.from_iterable((2 + count + axis, 2 + axis) for axis in range(count))
    y = parts[0].permute(0, 1, *order).reshape(*result.shape[:2], *whole)
    return _with_bias(cropped(y), bias, result.dtype)


def _phases_in_place(x: Tensor, weight: Tensor, strides: Ints, steps: Sizes) -> Tensor:
    """One product over [N, step, phase, step, phase, ..., F], which writes each pixel's filters where they belong."""
    count = len(strides)
    channels, filters, *kernel = weight.shape
    taps = [size // stride for size, stride in zip(kernel, strides)]
    x = pad_spatial(x.reshape(x.shape[0], channels, *x.shape[2:]), [n - 1 for n in taps] * 2, 0)
    weight = weight.reshape(channels, filters, *itertools.chain(*zip(taps, strides)))
    weight = torch.flip(weight, [2 + 2 * axis for axis in range(count) if taps[axis] != 1])

    def factors(at: Shape, tap: Shape) -> tuple[Scalar, Scalar]:
        image, *place, which = at
        channel, *offsets = tap
        return (
            read(x, [image, channel, *(step + offset for step, offset in zip(place[::2], offsets))]),
            read(weight, [channel, which, *itertools.chain(*zip(offsets, place[1::2]))]),
        )

    y = _contract((x.shape[0], *itertools.chain(*zip(steps, strides)), filters), (channels, *taps), x.dtype, factors)
    return y.reshape(x.shape[0], *(n * stride for n, stride in zip(steps, strides)), filters).movedim(-1, 1)


def _spread(x: Tensor, axis: int, stride: int) -> Tensor:
    """`x` with `stride - 1` zeros between its elements along `axis`."""
    if stride == 1:
        return x
    zeros = torch.full(torch.replaced(x.shape, axis, (x.shape[axis] - 1) * stride + 1), x.like(0))
    return torch.slice_scatter(zeros, x, [0] * x.rank, [stride if at == axis else 1 for at in range(x.rank)])


def _phase_runs(taps: int, stride: int) -> list[tuple[int, int, int]]:
    """The first phase, the number of phases and their taps, for the phases with one tap more and for the others."""
    longer = taps % stride
    return [run for run in ((0, longer, taps // stride + 1), (longer, stride - longer, taps // stride)) if run[1]]


def _phases(
    x: Tensor,
    weight: Tensor,
    runs: tuple[tuple[int, int, int], ...],
    strides: Ints,
    dilations: Ints,
    groups: int,
    steps: Sizes,
) -> Tensor:
    """The part [N, F, phases..., steps...] of a transposed convolution, for one run of phases along each axis."""
    firsts, widths, taps = zip(*runs)
    count = len(runs)
    channels = weight.shape[0] // groups
    filters = weight.shape[1]
    shape = (x.shape[0], groups * filters, *widths, *steps)
    if 0 in taps:
        return torch.full(shape, x.like(0))
    rounded = [-size % stride for size, stride in zip(weight.shape[2:], strides)]
    weight = pad_spatial(weight, [0] * count + rounded, 0)
    split = itertools.chain.from_iterable((size // stride, stride) for size, stride in zip(weight.shape[2:], strides))
    weight = weight.reshape(groups, channels, filters, *split)
    weight = weight.permute(0, 2, *range(4, weight.rank, 2), 1, *range(3, weight.rank, 2))
    sizes = [groups, filters, *widths, channels, *taps]
    weight = torch.slice(weight, [0, 0, *firsts, 0, *[0] * count], sizes, [1] * weight.rank)
    weight = torch.flip(weight.reshape(groups * filters * dims.product(widths), channels, *taps), range(2, 2 + count))
    pads = [(n - 1) * dilation for n, dilation in zip(taps, dilations)]
    pads += [wanted - size for wanted, size in zip(steps, x.shape[2:])]
    y = torch.convolution(x, weight, strides=[1] * count, pads=pads, dilations=dilations, groups=groups)
    return y.reshape(*shape)
