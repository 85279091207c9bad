"""Pooling, and its inverse."""

from __future__ import annotations

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.elements import INT64
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import windows
from unspool.dialects.torch.context import expect
from unspool.dialects.torch.definition import Definition, operation
from unspool.dialects.torch.movement import expect_sizes, same_size
from unspool.dialects.torch.pointwise import common_type
from unspool.dialects.torch.rules import Ints, Sizes
from unspool.dialects.torch.tensor import Tensor


def validate_window(x: Tensor, kernel: Sizes, strides: Ints, pads: Sizes, dilations: Ints) -> None:
    spatial = x.rank - 2
    validate(spatial > 0, "expected a batch, a channel and at least one spatial axis")
    for name, entries in (("kernel", kernel), ("strides", strides), ("dilations", dilations)):
        validate(len(entries) == spatial, f"{name} must have {spatial} entries, one for each spatial axis")
        for entry in entries:
            expect(dims.at_least(entry, 1), f"{name} must be positive")
    validate(len(pads) == 2 * spatial, f"pads must have {2 * spatial} entries, two for each spatial axis")
    for pad in pads:
        expect(dims.at_least(pad, 0), "pads must not be negative")


def window_count(
    x: Tensor, kernel: Sizes, strides: Ints, pads: Sizes, dilations: Ints, ceil_mode: bool = False
) -> Shape:
    """How many windows there are along each spatial axis."""
    counts = []
    for size, taps, stride, dilation, begin, end in zip(
        x.shape[2:], kernel, strides, dilations, pads, pads[len(kernel) :]
    ):
        room = size + begin + end - (taps - 1) * dilation - 1
        count = (dims.ceildiv(room, stride) if ceil_mode else room // stride) + 1
        if ceil_mode:
            # A last window that would start in the end padding is dropped.
            count -= dims.at_least((count - 1) * stride, size + begin)
        expect(dims.at_least(count, 0), f"the window is larger than the padded input {dims.shown(x.shape)}")
        counts.append(count)
    return tuple(counts)


def _pooled(x: Tensor, kernel: Ints, strides: Ints, pads: Sizes, dilations: Ints, ceil_mode: bool) -> Tensor:
    validate_window(x, kernel, strides, pads, dilations)
    counts = window_count(x, kernel, strides, pads, dilations, ceil_mode)
    return Tensor(common_type("numbers", x), (*x.shape[:2], *counts))


def _validate_span(span: str) -> None:
    validate(span in ("plane", "tensor"), 'indices count over a "plane" or the whole "tensor"')


@operation(fold=windows.max_pool)
def max_pool(x: Tensor, kernel: Ints, strides: Ints, pads: Sizes, dilations: Ints, ceil_mode: bool = False) -> Tensor:
    """The greatest element of each window of [N, C, ...]; NaN is greatest. `pads` lists beginnings, then ends."""
    return _pooled(x, kernel, strides, pads, dilations, ceil_mode)


@operation(fold=windows.sum_pool)
def sum_pool(x: Tensor, kernel: Ints, strides: Ints, pads: Sizes, dilations: Ints, ceil_mode: bool = False) -> Tensor:
    """The sum of each window."""
    return _pooled(x, kernel, strides, pads, dilations, ceil_mode)


@operation()
def avg_pool(
    x: Tensor,
    kernel: Ints,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    ceil_mode: bool = False,
    count_include_pad: bool = False,
) -> Tensor:
    """The mean of each window. The pads count only with `count_include_pad`, and what overhangs them never does."""
    return _pooled(x, kernel, strides, pads, dilations, ceil_mode)


@operation(fold=windows.max_pool_with_indices)
def max_pool_with_indices(
    x: Tensor,
    kernel: Ints,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    ceil_mode: bool = False,
    indices_over: str = "plane",
    column_major: bool = False,
) -> tuple[Tensor, Tensor]:
    """`max_pool`, and where in `x` the first greatest element of each window is.

    Indices count over one channel's plane, or over the whole tensor. `column_major` reverses the spatial axes.
    """
    _validate_span(indices_over)
    values = _pooled(x, kernel, strides, pads, dilations, ceil_mode)
    return values, Tensor(INT64, values.shape)


def unpooled_size(x: Tensor, kernel: Ints, strides: Ints, pads: Ints, output_size: Sizes | None) -> Shape:
    if output_size is not None:
        return tuple(output_size)
    axes = zip(x.shape[2:], kernel, strides, pads, pads[len(kernel) :])
    return tuple((size - 1) * stride - begin - end + taps for size, taps, stride, begin, end in axes)


@operation(fold=windows.max_unpool)
def max_unpool(
    x: Tensor,
    indices: Tensor,
    kernel: Ints,
    strides: Ints,
    pads: Ints,
    output_size: Sizes | None = None,
    indices_over: str = "plane",
) -> Tensor:
    """Zeros, with each element of `x` at its index, for any number of spatial axes.

    Indices count over one channel's plane of the result, as PyTorch's do, or over the whole result, as ONNX's do. Of
    repeated indices the last wins, and one out of range is an error.
    """
    validate_window(x, kernel, strides, pads, [1] * (x.rank - 2))
    _validate_span(indices_over)
    validate((indices.dtype, indices.rank) == (INT64, x.rank), "the indices must be i64, of the input's rank")
    for size, other in zip(x.shape, indices.shape):
        same_size(size, other, "the input and the indices differ in shape")
    spatial = unpooled_size(x, kernel, strides, pads, output_size)
    validate(len(spatial) == len(kernel), f"output_size must have {len(kernel)} entries, one for each spatial axis")
    expect_sizes(spatial)
    return Tensor(common_type("numbers", x), (*x.shape[:2], *spatial))


def unify_unpool(
    spatial: int,
    unpool: Definition[..., Tensor] | None,
    x: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None,
    padding: Ints | None,
    output_size: Sizes | None,
) -> Tensor:
    """The arguments of `torch.nn.functional.max_unpoolNd` handed to `unpool`, or else to the unified op's rule."""
    validate(x.rank in (spatial + 1, spatial + 2), f"expected an input of rank {spatial + 1} or {spatial + 2}")

    def per_axis(entries: Ints) -> list[int]:
        return list(entries) * spatial if len(entries) == 1 else list(entries)

    if output_size is not None and len(output_size) == x.rank:
        output_size = output_size[-spatial:]
    window = per_axis(kernel_size), per_axis(stride or kernel_size), per_axis(padding or [0]) * 2
    apply = unpool or max_unpool.rule
    if x.rank == spatial + 2:
        return apply(x, indices, *window, output_size)
    if unpool is None:
        batched = apply(
            Tensor(x.dtype, (1, *x.shape)), Tensor(indices.dtype, (1, *indices.shape)), *window, output_size
        )
        return Tensor(batched.dtype, batched.shape[1:])
    return apply(x.unsqueeze(0), indices.unsqueeze(0), *window, output_size).squeeze(0)


def _fixed_rank_unpool(spatial: int) -> Definition[..., Tensor]:
    def rule(
        x: Tensor,
        indices: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints | None = None,
        output_size: Sizes | None = None,
    ) -> Tensor:
        """As in `torch.nn.functional`. Decomposes into `max_unpool`."""
        return unify_unpool(spatial, None, x, indices, kernel_size, stride, padding, output_size)

    return operation(f"max_unpool{spatial}d")(rule)


max_unpool1d, max_unpool2d, max_unpool3d = map(_fixed_rank_unpool, (1, 2, 3))
