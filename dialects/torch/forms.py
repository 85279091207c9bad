"""What is known of a value where paths of control meet, and the tensors that carry it there."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import DType
from unspool.dialects.core.errors import Refusal
from unspool.dialects.torch.movement import full
from unspool.dialects.torch.tensor import Tensor, constant

PartialShape: TypeAlias = tuple[Dim | None, ...]
Known: TypeAlias = Callable[[Dim], bool]
"""Whether a size still means something where the paths meet."""


class Unjoinable(Refusal):
    """Two values differ in more than their sizes."""


class Container(Protocol):
    """A composite of tensors, such as a sequence or an optional of the `onnx` stage."""

    def form(self, known: Known) -> Form: ...


Carried: TypeAlias = Tensor | Container
"""What a branch gives, and what a loop carries."""


class Form:
    def slots(self) -> list[TensorForm]:
        """The forms of the tensors that carry a value of this form."""
        raise NotImplementedError

    def flatten(self, value: Any) -> list[Tensor]:
        raise NotImplementedError

    def rebuild(self, parts: Iterator[Tensor]) -> Carried:
        raise NotImplementedError

    def join(self, other: Form) -> Form | None:
        """A form that holds the values of both, if this class can tell one."""
        raise NotImplementedError

    def blank(self) -> Any:
        """A value of this form: zeros, with every unknown size 0."""
        return self.rebuild(full(slot.sizes([0] * len(slot.shape)), constant(0, slot.dtype)) for slot in self.slots())


@dataclass(frozen=True)
class TensorForm(Form):
    dtype: DType
    shape: PartialShape

    def __str__(self) -> str:
        return f"{self.dtype} of rank {len(self.shape)}"

    def slots(self) -> list[TensorForm]:
        return [self]

    def flatten(self, value: Tensor) -> list[Tensor]:
        return [value]

    def rebuild(self, parts: Iterator[Tensor]) -> Tensor:
        return next(parts)

    def join(self, other: Form) -> TensorForm | None:
        if not isinstance(other, TensorForm) or (self.dtype, len(self.shape)) != (other.dtype, len(other.shape)):
            return None
        return TensorForm(self.dtype, agreed(self.shape, other.shape))

    def sizes(self, unknown: Sequence[Dim]) -> list[Dim]:
        """The shape, completed from `unknown`."""
        return [other if size is None else size for size, other in zip(self.shape, unknown)]


def agreed(a: PartialShape, b: PartialShape) -> PartialShape:
    return tuple(m if m == n else None for m, n in zip(a, b, strict=True))


def where_known(shape: PartialShape, known: Known) -> PartialShape:
    return tuple(size if size is not None and known(size) else None for size in shape)


def form_of(value: Carried, known: Known = lambda _: True) -> Any:
    return TensorForm(value.dtype, where_known(value.shape, known)) if isinstance(value, Tensor) else value.form(known)


def joined(a: Form, b: Form, subject: str) -> Form:
    found = a.join(b) or b.join(a)
    if found is None:
        raise Unjoinable(f"{subject} is {a} on one path and {b} on another")
    return found


def known_so_far() -> Known:
    """The test for sizes that depend on nothing that is built after this call."""
    newest = dims.Symbol("").serial
    return lambda size: all(symbol.serial < newest for symbol in dims.symbols(size))
