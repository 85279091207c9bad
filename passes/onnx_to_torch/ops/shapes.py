"""Ops that read or change a shape, and leave the order of the elements alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import require, validate
from unspool.dialects.torch import Tensor
from unspool.dialects.torch.context import COMPUTED_ZERO, assume, follows_from_inputs
from unspool.passes.onnx_to_torch.registry import Node, lowers

if TYPE_CHECKING:
    from unspool.dialects.torch.forms import Carried


@lowers("Identity")
def identity(x: Carried) -> Carried:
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
        sizes = _with_copies(sizes, x.shape)
    validate(sizes.count(-1) < 2, "the shape has more than one -1")
    inferred = [dims.equal(size, -1) for size in sizes]
    if -1 in sizes:
        inferred = [int(size == -1) for size in sizes]
    if any(flag != 0 for flag in inferred):
        sizes = _with_inferred(sizes, inferred, x.shape)
    return x.reshape(*sizes)


def _with_copies(target: Sequence[Dim], source: Sequence[Dim]) -> list[Dim]:
    """The target with each 0 replaced by the input's size.

    An entry that is itself a size is 0 only for an empty tensor, and allowing for that would hide every equality of
    sizes after it. So compiled code assumes that it copies nothing, and checks that. It cannot if the size depends on
    data, since no variant would then do better. Nor can a rewritten file, which has no checks.
    """
    exact = [dims.where(dims.equal(size, 0), original, size) for size, original in zip(target, source)]
    exact += target[len(exact) :]
    usual = [
        size if isinstance(size, dims.Expr) and dims.bounds(size)[0] >= 0 else own for size, own in zip(target, exact)
    ]
    unsure = [axis for axis in range(len(target)) if usual[axis] != exact[axis] and _may_copy(target, source, axis)]
    assumed = [axis for axis in unsure if torch.builder().may_assume and follows_from_inputs(target[axis])]
    if assumed:
        differs = dims.any_of(*(dims.all_of(dims.equal(target[at], 0), dims.less(0, source[at])) for at in assumed))
        is_valid = dims.any_of(dims.less(0, dims.product(source)), *(dims.less(size, 1) for size in exact))
        torch.check_assumption(dims.negate(dims.all_of(differs, is_valid)), COMPUTED_ZERO)
    return [exact[axis] if axis in unsure and axis not in assumed else size for axis, size in enumerate(usual)]


def _may_copy(target: Sequence[Dim], source: Sequence[Dim], axis: int) -> bool:
    """Whether a valid call might have a 0 at `axis` of the target, and another size there in the input."""
    factors, *other_terms = dims.terms(target[axis])
    if other_terms or not all(isinstance(factor, dims.Symbol) for factor in factors):
        return True
    for factor in factors:
        assert isinstance(factor, dims.Symbol)
        entries, sizes = ([dims.substitute(size, {factor: 0}) for size in shape] for shape in (target, source))
        if factor.low > 0 or sizes[axis] == 0:
            continue
        # An empty input needs another entry that is 0 or -1.
        is_empty = dims.product(sizes) == 0
        others = [at for at in range(len(target)) if at != axis]
        if not is_empty or any(dims.bounds(entries[at])[0] < 1 for at in others):
            return True
    return False


def _with_inferred(sizes: Sequence[Dim], inferred: Sequence[Dim], source: Sequence[Dim]) -> list[Dim]:
    known = [dims.where(flag, 1, size) for flag, size in zip(inferred, sizes)]
    left = list(source)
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
def squeeze(x: Tensor, axes: Tensor | None = None, *, node: Node) -> Tensor:
    if axes is not None and axes.size != 0:
        return x.squeeze(*axes.ints("the axes"))

    def stays(axis: int, size: Dim) -> bool:
        if isinstance(is_one := dims.equal(size, 1), int):
            return not is_one
        require(torch.builder().may_assume, "the rank is unknown")  # A rewritten file has no checks.
        return assume(dims.negate(is_one), f"with no axes, a size of 1 on axis {axis} changes the rank", node.op)

    return x.reshape(*(size for axis, size in enumerate(x.shape) if stays(axis, size)))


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
