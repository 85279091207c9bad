"""Sequences and optionals, as composites of tensors that exist only while a graph is lowered."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, INT64, DType
from unspool.dialects.core.errors import require, validate
from unspool.dialects.torch import Tensor
from unspool.dialects.torch.forms import Carried, Form, Known, PartialShape, TensorForm, agreed, form_of, where_known
from unspool.passes.functions.conditions import truth


@dataclass(frozen=True)
class Elements:
    """What is known of the shapes in a sequence: one partial shape for each rank that may occur.

    If any rank may occur, `shapes` is None.
    """

    dtype: DType
    shapes: frozenset[PartialShape] | None = frozenset()

    def including(self, others: Sequence[PartialShape] | frozenset[PartialShape] | None) -> Elements:
        if self.shapes is None or others is None:
            return Elements(self.dtype, None)
        by_rank: dict[int, PartialShape] = {}
        for shape in (*self.shapes, *others):
            by_rank[len(shape)] = agreed(shape, by_rank.get(len(shape), shape))
        return Elements(self.dtype, frozenset(by_rank.values()))

    @property
    def columns(self) -> int | None:
        return None if self.shapes is None else max(map(len, self.shapes), default=0)

    @property
    def common(self) -> TensorForm:
        validate(self.shapes != frozenset(), "the sequence is empty")
        require(self.shapes and len(self.shapes) == 1, "the sequence's elements must be known to have one rank")
        assert self.shapes is not None
        return TensorForm(self.dtype, next(iter(self.shapes)))


@dataclass(frozen=True, eq=False)
class Listed:
    """A sequence whose length is known."""

    dtype: DType
    items: tuple[Tensor, ...] = ()

    @property
    def count(self) -> Dim:
        return len(self.items)

    def form(self, known: Known) -> Form:
        return ListedForm(self.dtype, tuple(form_of(item, known) for item in self.items))

    def packed(self) -> Packed:
        # Packing beside the elements keeps it out of any loop that only reads them.
        builder = torch.builder()
        return builder.shared(self, self._pack, builder.depth_of(*(item.value for item in self.items)))

    def _pack(self) -> Packed:
        elements = Elements(self.dtype).including([item.shape for item in self.items])
        if not self.items:
            return replace(PackedForm(elements).blank(), count=0, used=0)
        *starts, used = accumulate([0, *(item.size for item in self.items)])
        data = torch.cat([item.reshape(item.size) for item in self.items], 0)
        shapes = torch.cat([_widened(_shape_row(item), elements.columns) for item in self.items], 0)
        return Packed(elements, data, shapes, torch.sizes(starts), len(self.items), used)


def _shape_row(x: Tensor) -> Tensor:
    return torch.sizes(x.shape).reshape(1, x.rank)


def _widened(shapes: Tensor, columns: Dim | None) -> Tensor:
    missing = 0 if columns is None else columns - shapes.shape[1]
    return torch.constant_pad(shapes, shapes.like(-1), [0, 0, 0, missing])


@dataclass(frozen=True, eq=False)
class Packed:
    """A sequence as its elements, flattened and joined, with the shape and the start of each.

    The tensors may have room to spare after `used` numbers and `count` rows. A short shape is padded with -1.
    """

    elements: Elements
    data: Tensor
    shapes: Tensor
    starts: Tensor
    count: Dim
    used: Dim

    @property
    def dtype(self) -> DType:
        return self.elements.dtype

    def form(self, known: Known) -> Form:
        shapes = self.elements.shapes
        return PackedForm(Elements(self.dtype).including(shapes and [where_known(shape, known) for shape in shapes]))

    def packed(self) -> Packed:
        return self

    def start(self, position: Dim) -> Dim:
        """Where an element starts. The position after the last one is allowed."""
        inside = dims.less(position, self.count)
        return torch.cond(inside, lambda: [self.starts.select(0, position)], lambda: [torch.sizes(self.used)])[0].item()

    def at(self, position: Dim) -> Tensor:
        form = self.elements.common
        stored = self.shapes.select(0, position).dims() if None in form.shape else [0] * len(form.shape)
        shape = form.sizes([dims.maximum(size, 0) for size in stored])
        return self.data.narrow(0, self.starts.select(0, position).item(), dims.product(shape)).reshape(*shape)

    def appended(self, x: Tensor) -> Packed:
        columns = dims.maximum(self.shapes.shape[1], x.rank)
        table = _widened(self.shapes, columns) if self.elements.shapes is not None else self._table_for(x.rank)
        return Packed(
            self.elements.including([x.shape]),
            torch.appended(self.data, self.used, x.reshape(x.size)),
            torch.appended(table, self.count, _widened(_shape_row(x), table.shape[1])),
            torch.appended(self.starts, self.count, torch.sizes([self.used])),
            self.count + 1,
            self.used + x.size,
        )

    def _table_for(self, rank: int) -> Tensor:
        narrow = dims.less(self.shapes.shape[1], rank)
        return torch.cond(narrow, lambda: [_widened(self.shapes, rank)], lambda: [self.shapes])[0]

    def spliced(self, first: Dim, last: Dim, middle: Packed) -> Packed:
        """The sequence with `middle` in place of the elements from `first` up to `last`."""
        begin = self.start(first)
        end = self.start(last)
        columns = dims.maximum(self.shapes.shape[1], middle.shapes.shape[1])
        shift = middle.used - (end - begin)

        def splice(x: Tensor, new: Tensor, low: Dim, high: Dim, total: Dim, moved: Dim = 0) -> Tensor:
            return torch.cat([x.narrow(0, 0, low), new, x.narrow(0, high, total - high) + moved], 0)

        return Packed(
            self.elements.including(middle.elements.shapes),
            splice(self.data, middle.data, begin, end, self.used),
            splice(_widened(self.shapes, columns), _widened(middle.shapes, columns), first, last, self.count),
            splice(self.starts, middle.starts + begin, first, last, self.count, shift),
            self.count + middle.count - (last - first),
            self.used + shift,
        )


@dataclass(frozen=True, eq=False)
class Optional:
    """A value and the condition that it is there. One that is known to be absent needs no value."""

    value: Carried | None
    present: Dim

    def form(self, known: Known) -> Form:
        return OptionalForm(None if self.value is None else form_of(self.value, known))


def unwrapped(value: Any) -> Any:
    """The element of an optional, which must be there, or any other value itself."""
    if not isinstance(value, Optional):
        return value
    torch.check(value.present, "the optional is empty")
    return value.value


@dataclass(frozen=True)
class PackedForm(Form):
    elements: Elements

    def __str__(self) -> str:
        return f"a sequence of {self.elements.dtype}"

    def slots(self) -> list[TensorForm]:
        tables = [TensorForm(INT64, shape) for shape in ((None, self.elements.columns), (None,), (2,))]
        return [TensorForm(self.elements.dtype, (None,)), *tables]

    def flatten(self, value: Listed | Packed) -> list[Tensor]:
        own = value.packed()
        return [own.data, _widened(own.shapes, self.elements.columns), own.starts, torch.sizes([own.count, own.used])]

    def rebuild(self, parts: Iterator[Tensor]) -> Packed:
        data, shapes, starts, lengths = (next(parts) for _ in range(4))
        count, used = (dims.maximum(length, 0) for length in lengths.dims())
        return Packed(self.elements, data, shapes, starts, count, used)

    def join(self, other: Form) -> Form | None:
        if not isinstance(other, PackedForm | ListedForm) or other.elements.dtype != self.elements.dtype:
            return None
        return PackedForm(self.elements.including(other.elements.shapes))


@dataclass(frozen=True)
class ListedForm(Form):
    dtype: DType
    items: tuple[TensorForm, ...]

    def __str__(self) -> str:
        return f"a sequence of {self.dtype}"

    @property
    def elements(self) -> Elements:
        return Elements(self.dtype).including([item.shape for item in self.items])

    def slots(self) -> list[TensorForm]:
        return list(self.items)

    def flatten(self, value: Listed) -> list[Tensor]:
        return list(value.items)

    def rebuild(self, parts: Iterator[Tensor]) -> Listed:
        return Listed(self.dtype, tuple(next(parts) for _ in self.items))

    def join(self, other: Form) -> Form | None:
        if isinstance(other, ListedForm) and (self.dtype, len(self.items)) == (other.dtype, len(other.items)):
            items = tuple(filter(None, map(TensorForm.join, self.items, other.items)))
            if len(items) == len(self.items):
                return ListedForm(self.dtype, items)
        return PackedForm(self.elements).join(other)


@dataclass(frozen=True)
class OptionalForm(Form):
    inner: Form | None

    def __str__(self) -> str:
        return f"optionally {self.inner or 'nothing'}"

    def slots(self) -> list[TensorForm]:
        return [] if self.inner is None else [*self.inner.slots(), TensorForm(BOOL, ())]

    def flatten(self, value: Carried) -> list[Tensor]:
        if self.inner is None:
            return []
        own = value if isinstance(value, Optional) else Optional(value, 1)
        parts = self.inner.flatten(self.inner.blank() if own.value is None else own.value)
        return [*parts, torch.sizes(own.present, BOOL)]

    def rebuild(self, parts: Iterator[Tensor]) -> Optional:
        return Optional(None, 0) if self.inner is None else Optional(self.inner.rebuild(parts), truth(next(parts)))

    def join(self, other: Form) -> Form | None:
        inner = other.inner if isinstance(other, OptionalForm) else other
        if self.inner is None or inner is None:
            return OptionalForm(self.inner or inner)
        both = self.inner.join(inner)
        return both and OptionalForm(both)
