"""Strings, as i64 that number them. Equal strings have one number, so moving and comparing them is ordinary code.

The strings in the model are numbered while it is converted, and listed in an attribute of the module. Each call
numbers those that it is given or makes. Ops that look inside a string are calls of `runtime.string_ops`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute

from unspool.dialects import onnx
from unspool.dialects.core import calling, dims, kept, signature
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT64, Array, DType, element_type
from unspool.dialects.core.errors import require
from unspool.dialects.onnx import types
from unspool.dialects.torch import Tensor
from unspool.passes.functions.external import external_call

_numbers: ContextVar[dict[str, int] | None] = ContextVar("numbers of strings", default=None)


@contextmanager
def numbering(module: ModuleOp) -> Iterator[None]:
    """The empty string is 0, which is what ops pad with."""
    numbers = {text: number for number, text in enumerate(signature.strings_of(module) or [""])}
    token = _numbers.set(numbers)
    try:
        yield
    finally:
        _numbers.reset(token)
    if len(numbers) > 1:
        module.attributes[signature.STRINGS] = ArrayAttr(map(StringAttr, numbers))


def _table() -> dict[str, int]:
    numbers = _numbers.get()
    # The analysis would fold the numbers into the graph, as if they were the values.
    require(numbers is not None, "strings are not followed at compile time")
    assert numbers is not None
    return numbers


def numbered(texts: str | Sequence[object] | Array) -> Array:
    """A string, or an array or a list of them."""
    numbers = _table()
    given = np.array(texts, object)
    require(all(isinstance(text, str) for text in given.flat), "a string is not UTF-8")
    return np.array([numbers.setdefault(text, len(numbers)) for text in given.flat], INT64).reshape(given.shape)


def is_text(of_type: Attribute) -> bool:
    """Whether a string, or a tensor, sequence or optional of them."""
    while isinstance(of_type, onnx.SeqType | onnx.OptType):
        of_type = of_type.element
    return getattr(of_type, "element_type", of_type) == types.STRING


def as_numbers(of_type: Attribute) -> Attribute:
    """The type with i64 in the place of strings."""
    if isinstance(of_type, onnx.SeqType | onnx.OptType):
        return type(of_type)(as_numbers(of_type.element))
    return types.tensor_of(element_type(INT64), types.shape_of(of_type)) if is_text(of_type) else of_type


def in_python(
    name: str, inputs: Sequence[Tensor], *results: tuple[DType, Sequence[Dim | None]], **attributes: object
) -> list[Tensor]:
    """A call of a function of `runtime.string_ops`, which decides the sizes of `results` that are None."""
    _table()

    def find_results() -> list[Tensor]:
        return [
            Tensor(dtype, [dims.Symbol("count").dim if size is None else size for size in shape])
            for dtype, shape in results
        ]

    describe = partial(kept.description, calling.STRING_OPS + name, attributes, {})
    found = external_call(describe, inputs, find_results)
    return [
        x.reshape(*(own if size is None else size for own, size in zip(x.shape, shape)))
        for x, (_, shape) in zip(found, results)
    ]
