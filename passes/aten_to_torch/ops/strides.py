"""The operators that see how a tensor lies in memory. Their first argument is a `Storage`."""

from __future__ import annotations

from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT64
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.aten_to_torch.ops.movement import unpermuted
from unspool.passes.aten_to_torch.registry import lowers

READ_STORAGE = ("as_strided", "as_strided_scatter", "resize", "sym_storage_offset", "sym_stride")
"""Their names, without a namespace."""


class Storage(NamedTuple):
    """The memory that a tensor is a view of in PyTorch."""

    base: Tensor
    order: Ints
    """The axes of `base` as they lie in memory."""
    start: Dim
    """The offset of `base` in PyTorch's storage. What lies before it is no input of the model."""
    shape: Sizes
    strides: Sizes
    offset: Dim

    @property
    def elements(self) -> Tensor:
        return self.base.permute(*self.order).reshape(self.base.size)

    def places(self, shape: Sizes, strides: Sizes, offset: Dim | None) -> Tensor:
        first = (self.offset if offset is None else offset) - self.start
        last = first + dims.total((size - 1) * stride for size, stride in zip(shape, strides))
        is_inside = dims.all_of(dims.at_least(first, 0), dims.less(last, self.base.size))
        is_empty = dims.equal(dims.product(shape), 0)
        torch.check(dims.any_of(is_inside, is_empty), "it reaches memory outside the tensor")
        places = torch.sizes(first, INT64)
        for axis, stride in enumerate(strides):
            places = places + torch.positions(shape, axis) * stride
        return places


@lowers("aten.as_strided", "prims.as_strided")
def as_strided(storage: Storage, shape: Sizes, strides: Sizes, offset: Dim | None) -> Tensor:
    return torch.index(storage.elements, [storage.places(shape, strides, offset)])


@lowers("aten.as_strided_scatter", "prims.as_strided_scatter")
def as_strided_scatter(storage: Storage, values: Tensor, shape: Sizes, strides: Sizes, offset: Dim | None) -> Tensor:
    updates = values.to(storage.base.dtype).expand(*shape)
    changed = torch.index_put(storage.elements, updates, [storage.places(shape, strides, offset)])
    base = unpermuted(changed.reshape(*(storage.base.shape[axis] for axis in storage.order)), storage.order)
    return as_strided(storage._replace(base=base), storage.shape, storage.strides, None)


@lowers("aten.resize", "prims.resize")
def resize(storage: Storage, shape: Sizes) -> Tensor:
    """What is added is undefined in PyTorch, and zero here."""
    elements = storage.elements
    first = storage.offset - storage.start
    count = dims.product(shape)
    grown = torch.constant_pad(elements, elements.like(0), [0, dims.maximum(first + count - elements.size, 0)])
    return grown.narrow(0, first, count).reshape(*shape)


@lowers("aten.sym_stride.int")
def stride(storage: Storage, axis: int) -> Dim:
    return storage.strides[axis]


@lowers("aten.sym_storage_offset")
def storage_offset(storage: Storage) -> Dim:
    return storage.offset
