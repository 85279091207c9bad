"""Ops that read or change a shape, and leave the order of the elements alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from unspool.dialects import dims, torch
from unspool.dialects.dims import Dim
from unspool.dialects.elements import Array
from unspool.dialects.errors import FIX_SIZES, validate
from unspool.dialects.torch import Tensor
from unspool.passes.onnx_to_torch.registry import lowers


@lowers("Identity")
def identity(x: Any) -> Any:
    return x


@lowers("Shape")
def shape(x: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    return torch.sizes(x.shape[start:end])


@lowers("Size")
def size(x: Tensor) -> Tensor:
    return torch.sizes(x.size)


@lowers("Reshape")
def reshape(x: Tensor, shape: Tensor, *, allowzero: int = 0) -> Tensor:
    sizes = shape.dims()
    if not allowzero:
        validate(0 not in sizes[x.rank :], "a 0 in the shape has no axis of the input to copy")
        sizes[: x.rank] = map(_or_copied, sizes, x.shape)
        _check_no_size_is_copied(sizes, x.shape)
    validate(sizes.count(-1) < 2, "the shape has more than one -1")
    inferred = [dims.equal(size, -1) for size in sizes]
    if -1 in sizes:
        inferred = [int(size == -1) for size in sizes]
    if any(flag != 0 for flag in inferred):
        sizes = _with_inferred(sizes, inferred, x.shape)
    return x.reshape(*sizes)


def _or_copied(size: Dim, original: Dim) -> Dim:
    """A 0 stands for the input's size. Where the entry is itself a size, only an empty tensor could tell."""
    if isinstance(size, int) or dims.bounds(size)[0] < 0:
        return dims.where(dims.equal(size, 0), original, size)
    return size


def _check_no_size_is_copied(sizes: Sequence[Dim], source: Sequence[Dim]) -> None:
    """Fail where copying for a size that is 0 at run time might give a valid shape, but another one."""
    exact = [dims.where(dims.equal(size, 0), original, size) for size, original in zip(sizes, source)]
    differs = dims.any_of(*(dims.all_of(dims.equal(a, 0), dims.less(0, b)) for a, b in zip(sizes, source) if a != b))
    exact += sizes[len(exact) :]
    valid = dims.any_of(dims.less(0, dims.product(source)), *(dims.less(size, 1) for size in exact))
    torch.check(dims.negate(dims.all_of(differs, valid)), f"a computed size is 0{FIX_SIZES}")


def _with_inferred(sizes: Sequence[Dim], inferred: Sequence[Dim], source: Sequence[Dim]) -> list[Dim]:
    known, left = [dims.where(flag, 1, size) for flag, size in zip(inferred, sizes)], list(source)
    # Sizes on both sides cancel, which keeps the quotient meaningful when one of them is 0.
    for size in list(known):
        if size in left:
            known.remove(size)
            left.remove(size)
    validate(0 not in known, "-1 cannot be inferred beside a size of 0")
    rest = dims.product(left) // dims.product(known)
    return [dims.where(flag, rest, size) for flag, size in zip(inferred, sizes)]


@lowers("Flatten")
def flatten(x: Tensor, *, axis: int) -> Tensor:
    validate(-x.rank <= axis <= x.rank, f"axis {axis} is out of range for rank {x.rank}")
    return x.reshape(dims.product(x.shape[:axis]), dims.product(x.shape[axis:]))


@lowers("Squeeze")
def squeeze(x: Tensor, axes: Tensor | None = None) -> Tensor:
    if axes is not None and axes.size != 0:
        return x.squeeze(*axes.ints("the axes"))
    for size in x.shape:
        if not isinstance(size, int):
            torch.check(dims.negate(dims.equal(size, 1)), f"with no axes, a size of 1 changes the rank{FIX_SIZES}")
    return x.squeeze(*(axis for axis, size in enumerate(x.shape) if size == 1))


@lowers("Unsqueeze")
def unsqueeze(x: Tensor, axes: Tensor) -> Tensor:
    return x.unsqueeze(*axes.ints("the axes"))


@lowers("Expand")
def expand(x: Tensor, shape: Tensor) -> Tensor:
    return x.expand(*torch.broadcast_shapes(x.shape, shape.dims()))


@lowers("ConstantOfShape")
def constant_of_shape(shape: Tensor, *, value: Array | None) -> Tensor:
    validate(value is None or value.size == 1, "the value must have one element")
    return torch.full(shape.dims(), torch.constant(np.float32(0) if value is None else value))
