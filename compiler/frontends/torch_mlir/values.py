"""What the values of ATen's form are while they are converted, and how each is held to the type that the text declares.

A tensor is a `Tensor` or a `Complex`, a number is as in `aten_to_torch.scalars`, and a list or a tuple is a list.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX, BytesAttr, DenseResourceAttr, FloatAttr, IntegerAttr, TensorType
from xdsl.ir import Attribute

from unspool.dialects.core import dims, elements
from unspool.dialects.core.elements import BOOL, FLOAT64, INT64, Array, DType
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Operand, Tensor
from unspool.frontends.torch.walking import with_shape
from unspool.frontends.torch_mlir.source import Source
from unspool.frontends.torch_mlir.syntax import UNKNOWN_ELEMENT, kind_of
from unspool.passes.aten_to_torch.operands import cast, promoted
from unspool.passes.aten_to_torch.ops.complex_numbers import as_complex
from unspool.passes.aten_to_torch.scalars import FUNCTIONS, number_in
from unspool.passes.functions.fourier import Complex

NUMBER_TYPES = {"bool": BOOL, "int": INT64, "float": FLOAT64}
"""A number enters and leaves a function or a loop as a tensor without axes."""
_PYTHON_TYPES = {"bool": bool, "int": int, "float": float}


def declared_dtype(declared: Attribute) -> DType | None:
    is_known = kind_of(declared) == "vtensor" and elements.element_of(declared) != UNKNOWN_ELEMENT
    return elements.dtype_of(declared) if is_known else None


def declared_shape(declared: Attribute) -> list[int | None] | None:
    if not isinstance(declared, TensorType):
        return None
    return [None if size == DYNAMIC_INDEX else size for size in declared.get_shape()]


def dtype_of(x: Tensor | Complex) -> DType:
    return np.promote_types(x.real.dtype, np.complex64) if isinstance(x, Complex) else x.dtype


def shape_of(x: Tensor | Complex) -> dims.Shape:
    return x.real.shape if isinstance(x, Complex) else x.shape


def python_constant(value: Any) -> object:
    """The value of a `torch.constant.*`. That of none has no attribute."""
    if isinstance(value, IntegerAttr | FloatAttr):
        return value.value.data
    require(not isinstance(value, BytesAttr), "it is not UTF-8 text")
    return value and value.data


def literal(value: Attribute, source: Source) -> Array:
    if not isinstance(value, DenseResourceAttr):
        return elements.array_of(value)
    raw = source.bytes_of(value)
    dtype = elements.dtype_of(value.type)
    shape = value.type.get_shape()
    require(raw.size == math.prod(shape) * dtype.itemsize, f"{raw.size:,} bytes cannot be a {value.type}")
    return (raw != 0 if dtype == BOOL else raw.view(dtype)).reshape(shape)


def conformed(value: Any, declared: Attribute) -> Any:
    """`value` in the declared type. A tensor of one element becomes a number, and the other way round."""
    kind = kind_of(declared)
    if kind not in ("vtensor", "number", *NUMBER_TYPES):
        return value
    require(isinstance(value, Tensor | Complex | int | float | dims.Expr), f"it gives no {declared}")
    return _as_tensor(value, declared) if kind == "vtensor" else _as_number(value, kind)


def _as_tensor(value: Operand | Complex, declared: Attribute) -> Tensor | Complex:
    shape = declared_shape(declared)
    dtype = declared_dtype(declared)
    if dtype is None:
        dtype = dtype_of(value) if isinstance(value, Complex) else promoted(value)

    def shaped(x: Tensor) -> Tensor:
        return x if shape is None else with_shape(x, shape, f"the text says {declared}")

    if dtype.kind == "c":
        return as_complex(value, dtype).map(shaped)
    return shaped(cast(value.real if isinstance(value, Complex) else value, dtype))


def _as_number(value: Any, kind: str) -> Operand:
    if isinstance(value, Tensor):
        value = number_in(value)
    if kind == "number":
        return value
    if isinstance(value, int | float):
        return _PYTHON_TYPES[kind](value)
    return FUNCTIONS["ne"](value, 0) if kind == "bool" else FUNCTIONS[kind](value)


def as_tensors(values: list[Any], declared: list[Attribute]) -> list[Tensor]:
    """For what a branch or a loop carries."""
    tensors = [
        cast(value, NUMBER_TYPES[kind_of(found)]) if kind_of(found) in NUMBER_TYPES else value
        for value, found in zip(values, declared, strict=True)
    ]
    require(all(isinstance(x, Tensor) for x in tensors), "it carries more than real tensors and numbers")
    return tensors
