"""Ops that move elements and compute nothing."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT64, UINT64, Array, is_integer
from unspool.dialects.core.errors import validate
from unspool.dialects.torch.context import expect
from unspool.dialects.torch.definition import operation
from unspool.dialects.torch.pointwise import broadcast_shapes
from unspool.dialects.torch.rules import Ints, Sizes
from unspool.dialects.torch.tensor import Tensor, replaced


def _moves(compute: Callable[..., Any]) -> dict[str, Any]:
    return {"fold": compute, "symbolic": compute}


def expect_sizes(shape: Sizes) -> None:
    for size in shape:
        expect(dims.at_least(size, 0), f"a size in {dims.shown(shape)} is negative")


def same_size(a: Dim, b: Dim, reason: str) -> Dim:
    """The better known of two sizes that must be equal."""
    expect(dims.equal(a, b), f"{reason} ({a} and {b})")
    return b if isinstance(b, int) else a


def validate_axes(axes: Ints, rank: int) -> None:
    distinct = len(set(axes)) == len(axes)
    validate(distinct and all(0 <= axis < rank for axis in axes), f"{list(axes)} are not distinct axes of rank {rank}")


@operation(**_moves(np.reshape))
def reshape(x: Tensor, shape: Sizes) -> Tensor:
    """The same elements in row-major order. Every size is given: there is no -1."""
    if tuple(shape) == x.shape:
        return x
    expect_sizes([size for size in shape if size not in x.shape])
    expect(dims.equal(x.size, dims.product(shape)), f"{dims.shown(x.shape)} cannot be reshaped to {dims.shown(shape)}")
    return Tensor(x.dtype, shape)


@operation(**_moves(np.transpose))
def permute(x: Tensor, order: Ints) -> Tensor:
    """Axis `i` of the result is axis `order[i]` of `x`."""
    validate(sorted(order) == list(range(x.rank)), f"{list(order)} is not a permutation of {x.rank} axes")
    return x if list(order) == sorted(order) else Tensor(x.dtype, [x.shape[axis] for axis in order])


@operation(**_moves(np.broadcast_to))
def expand(x: Tensor, shape: Sizes) -> Tensor:
    """Broadcasts to exactly `shape`."""
    if tuple(shape) == x.shape:
        return x
    reason = f"{dims.shown(x.shape)} cannot be expanded to {dims.shown(shape)}"
    validate(len(shape) >= x.rank, reason)
    expect_sizes(shape)
    for size, wanted in zip(reversed(x.shape), reversed(shape)):
        expect(dims.any_of(dims.equal(size, wanted), dims.equal(size, 1)), reason)
    return Tensor(x.dtype, shape)


def _window(starts: Ints, sizes: Ints, steps: Ints) -> tuple[builtins.slice, ...]:
    return tuple(builtins.slice(start, start + size * step, step) for start, size, step in zip(starts, sizes, steps))


def _expect_inside(shape: Sizes, starts: Sizes, sizes: Sizes, steps: Ints) -> None:
    validate(len(starts) == len(sizes) == len(steps) == len(shape), f"expected {len(shape)} starts, sizes and steps")
    validate(all(step > 0 for step in steps), "steps must be positive")
    for extent, start, size, step in zip(shape, starts, sizes, steps):
        if (start, size, step) != (0, extent, 1):
            inside = dims.all_of(dims.at_least(start, 0), dims.less(start + (size - 1) * step, extent))
            fits = dims.all_of(dims.at_least(size, 0), dims.any_of(inside, dims.equal(size, 0)))
            expect(fits, "the slice is out of range")


@operation(**_moves(lambda x, starts, sizes, steps: x[_window(starts, sizes, steps)]))
def slice(x: Tensor, starts: Sizes, sizes: Sizes, steps: Ints) -> Tensor:
    """Along each axis, `size` elements from `start`, `step` apart. Nothing is clamped."""
    _expect_inside(x.shape, starts, sizes, steps)
    whole = tuple(sizes) == x.shape and all(start == 0 for start in starts) and set(steps) <= {1}
    return x if whole else Tensor(x.dtype, sizes)


def _overwrite(x: Array, part: Array, starts: Ints, steps: Ints) -> Array:
    result = x.copy()
    result[_window(starts, part.shape, steps)] = part
    return result


@operation(**_moves(_overwrite))
def slice_scatter(x: Tensor, part: Tensor, starts: Sizes, steps: Ints) -> Tensor:
    """`x` with a slice replaced by `part`."""
    validate(x.dtype == part.dtype, "the operands' element types differ")
    _expect_inside(x.shape, starts, part.shape, steps)
    return Tensor(x.dtype, x.shape)


@operation(**_moves(lambda x, axes: np.flip(x, tuple(axes))))
def flip(x: Tensor, axes: Ints) -> Tensor:
    """Reverses the order of the elements along `axes`."""
    validate_axes(axes, x.rank)
    return x if all(x.shape[axis] in (0, 1) for axis in axes) else Tensor(x.dtype, x.shape)


@operation(**_moves(np.concatenate))
def cat(parts: Sequence[Tensor], axis: int) -> Tensor:
    """Joins tensors along `axis`."""
    validate(parts, "expected at least one operand")
    first = parts[0]
    shape = list(parts[0].shape)
    validate_axes([axis], first.rank)
    for part in parts[1:]:
        validate((part.dtype, part.rank) == (first.dtype, first.rank), "the operands' element types or ranks differ")
        shape = [
            a + b if at == axis else same_size(a, b, f"the sizes of axis {at} differ")
            for at, (a, b) in enumerate(zip(shape, part.shape))
        ]
    return first if len(parts) == 1 else Tensor(first.dtype, shape)


def _padded(x: Array, fill: Array, pads: Ints) -> Array:
    shape = [size + pads[axis] + pads[x.ndim + axis] for axis, size in enumerate(x.shape)]
    return _overwrite(np.broadcast_to(fill, shape), x, pads[: x.ndim], [1] * x.ndim)


@operation(**_moves(_padded))
def constant_pad(x: Tensor, fill: Tensor, pads: Sizes) -> Tensor:
    """Pads with the scalar `fill`. `pads` lists the beginning of every axis, then the end of every axis."""
    validate(len(pads) == 2 * x.rank, f"expected {2 * x.rank} pads")
    validate((fill.dtype, fill.rank) == (x.dtype, 0), "the fill must be a scalar of the operand's type")
    if all(pad == 0 for pad in pads):
        return x
    expect_sizes(pads)
    return Tensor(x.dtype, [size + pads[axis] + pads[x.rank + axis] for axis, size in enumerate(x.shape)])


@operation(fold=lambda shape, axis: np.indices(shape, INT64)[axis])
def arange(shape: Sizes, axis: int = 0) -> Tensor:
    """A tensor of i64 in which each element is its own index along `axis`."""
    validate_axes([axis], len(shape))
    expect_sizes(shape)
    return Tensor(INT64, shape)


@operation()
def entropy() -> Tensor:
    """A ui64 of rank 0 that is drawn anew in each call of the model. Two of these ops may give the same number."""
    return Tensor(UINT64, ())


@operation()
def call_number() -> Tensor:
    """A ui64 of rank 0: how many calls of the model came before this one. With it a seeded draw moves on."""
    return Tensor(UINT64, ())


def _indexed(x: Array, indices: Sequence[Array], axis: int) -> Array | None:
    for size, positions in zip(x.shape[axis:], indices):
        # An index out of range is left to fail at run time.
        known = positions.dtype != object or dims.is_static(*positions.flat)
        if not known or (positions.size and not -size <= int(positions.min()) <= int(positions.max()) < size):
            return None
    subscript: list[Any] = [builtins.slice(None)] * axis
    return x[(*subscript, *(positions.astype(INT64) for positions in indices))]


def indexed_shape(x: Tensor, indices: Sequence[Tensor], axis: int) -> dims.Shape:
    validate(indices and 0 <= axis <= x.rank - len(indices), "expected one index tensor for each indexed axis")
    validate(all(is_integer(positions.dtype) for positions in indices), "indices must be integers")
    common = broadcast_shapes(*(positions.shape for positions in indices))
    return (*x.shape[:axis], *common, *x.shape[axis + len(indices) :])


@operation(**_moves(_indexed))
def index(x: Tensor, indices: Sequence[Tensor], axis: int = 0) -> Tensor:
    """NumPy's `x[:, ..., i, j]`: consecutive axes from `axis` on, indexed by tensors that broadcast together.

    A negative index counts from the end, and one out of range is an error.
    """
    return Tensor(x.dtype, indexed_shape(x, indices, axis))


def full(shape: Sizes, fill: Tensor) -> Tensor:
    return fill.reshape().expand(*shape)


def stack(parts: Sequence[Tensor], axis: int) -> Tensor:
    return cat([part.unsqueeze(axis) for part in parts], parts[0].axis(axis, extra=1))


def positions(shape: Sizes, axis: int) -> Tensor:
    """Each element's index along `axis`, in the smallest tensor that broadcasts to `shape`."""
    axis %= len(shape)
    return arange(replaced([1] * (len(shape) - axis), 0, shape[axis]))
