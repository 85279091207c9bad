"""NumPy's types and arrays as xDSL's types and attributes, and back."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from xdsl.dialects import builtin
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseIntOrFPElementsAttr, IntegerType, Signedness
from xdsl.ir import Attribute

from unspool.dialects import repairs
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import Refusal
from unspool.dialects.repairs.constants import held

repairs.apply()

Array: TypeAlias = np.ndarray[Any, Any]
DType: TypeAlias = np.dtype

BOOL, INT8, UINT8, INT32, INT64, UINT64 = map(np.dtype, ("bool", "int8", "uint8", "int32", "int64", "uint64"))
UINT32 = np.dtype(np.uint32)
INT16 = np.dtype(np.int16)
# Each type is stated: what mypy infers for a tuple of several scalar classes changes with the hash seed.
FLOAT16: DType = np.dtype(np.float16)
BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)

MOST_BYTE_PRODUCTS = 2**31 // 255**2
"""So many products of two differences of bytes always fit in an int32."""

_FLOATS: dict[DType, Attribute] = {
    FLOAT16: builtin.f16,
    BFLOAT16: builtin.bf16,
    FLOAT32: builtin.f32,
    FLOAT64: builtin.f64,
    np.dtype(ml_dtypes.float8_e4m3fn): builtin.f8E4M3FN,
    np.dtype(ml_dtypes.float8_e4m3fnuz): builtin.f8E4M3FNUZ,
    np.dtype(ml_dtypes.float8_e5m2): builtin.f8E5M2,
    np.dtype(ml_dtypes.float8_e5m2fnuz): builtin.f8E5M2FNUZ,
    np.dtype(ml_dtypes.float8_e8m0fnu): builtin.f8E8M0FNU,
    np.dtype(ml_dtypes.float6_e2m3fn): builtin.f6E2M3FN,
    np.dtype(ml_dtypes.float6_e3m2fn): builtin.f6E3M2FN,
    np.dtype(ml_dtypes.float4_e2m1fn): builtin.f4E2M1FN,
}
_WIDTHS = (2, 4, 8, 16, 32, 64)
_SIGNED: dict[DType, Attribute] = {np.dtype(f"int{n}"): IntegerType(n) for n in _WIDTHS}
_UNSIGNED: dict[DType, Attribute] = {np.dtype(f"uint{n}"): IntegerType(n, Signedness.UNSIGNED) for n in _WIDTHS}
_TYPES: dict[DType, Attribute] = {
    BOOL: builtin.i1,
    **_FLOATS,
    **_SIGNED,
    **_UNSIGNED,
    np.dtype("complex64"): builtin.ComplexType(builtin.f32),
    np.dtype("complex128"): builtin.ComplexType(builtin.f64),
}
_DTYPES: dict[Attribute, DType] = {
    **{element: dtype for dtype, element in _TYPES.items()},
    **{IntegerType(n, Signedness.SIGNED): np.dtype(f"int{n}") for n in _WIDTHS},
    builtin.IndexType(): INT64,
}


def is_float(dtype: DType) -> bool:
    return dtype in _FLOATS


def is_integer(dtype: DType) -> bool:
    return dtype in _SIGNED or dtype in _UNSIGNED


def is_unsigned(dtype: DType) -> bool:
    return dtype in _UNSIGNED or dtype == BOOL


def bits(dtype: DType) -> int:
    element = element_type(dtype)
    assert isinstance(element, builtin.FixedBitwidthType)
    return element.bitwidth


def is_narrow(dtype: DType) -> bool:
    """Whether this is a type of at most 8 bits that processors do not compute in."""
    return dtype.itemsize == 1 and dtype not in (BOOL, INT8, UINT8)


def extremes(dtype: DType) -> tuple[Any, Any]:
    """The least and the greatest value of a type, infinities included."""
    if is_float(dtype):
        return -np.inf, np.inf
    if dtype == BOOL:
        return False, True
    info = ml_dtypes.iinfo(dtype)
    return int(info.min), int(info.max)


def element_type(dtype: DType) -> Attribute:
    """The type at the `onnx` and `torch` stages: signed integers are signless, unsigned ones say so."""
    if dtype not in _TYPES:
        raise Refusal(f"elements of type {dtype} are not supported")
    return _TYPES[dtype]


@cache
def storage_type(dtype: DType) -> Attribute:
    """The type from `linalg` on: integers are signless, and a narrow type is the byte that `ml_dtypes` stores."""
    if is_narrow(dtype) or dtype in _UNSIGNED:
        return IntegerType(8 * dtype.itemsize)
    return element_type(dtype)


def dtype_of(found: Attribute) -> DType:
    """The NumPy type of a scalar type, or of the elements of a shaped one."""
    element = getattr(found, "element_type", found) if not isinstance(found, builtin.ComplexType) else found
    dtype = _DTYPES.get(element)
    if dtype is None:
        raise Refusal(f"elements of type {element} are not supported")
    return dtype


def static_shape(shape: Iterable[Dim]) -> tuple[int, ...]:
    return tuple(size if isinstance(size, int) else DYNAMIC_INDEX for size in shape)


@lru_cache(maxsize=4096)
def _shaped(kind: Any, element: Attribute, shape: tuple[int, ...]) -> Any:
    return kind(element, shape)


def tensor_type(element: Attribute, shape: Iterable[Dim]) -> builtin.TensorType:
    return _shaped(builtin.TensorType, element, static_shape(shape))


def memref_type(element: Attribute, shape: Iterable[Dim]) -> builtin.MemRefType:
    return _shaped(builtin.MemRefType, element, static_shape(shape))


def vector_type(element: Attribute, lanes: int) -> builtin.VectorType:
    return _shaped(builtin.VectorType, element, (lanes,))


def element_of(found: Attribute) -> Attribute:
    """The element type of a shaped type; a scalar type is its own."""
    return found.get_element_type() if isinstance(found, builtin.ContainerType) else found


def dense(array: Array, of_type: Attribute | None = None) -> DenseIntOrFPElementsAttr:
    """An attribute that holds `array` by reference, as a tensor of its own type unless `of_type` names another."""
    shaped: Any = of_type or tensor_type(element_type(array.dtype), array.shape)
    raw = np.ascontiguousarray(array).reshape(-1).view(UINT8)
    if array.dtype == BOOL:
        raw = np.where(raw, np.uint8(0xFF), np.uint8(0))  # xDSL keeps an i1 sign-extended
    elif array.dtype in _SIGNED and is_narrow(array.dtype) and shaped.element_type != builtin.i8:
        raw = array.astype(INT8).reshape(-1).view(UINT8)
    return DenseIntOrFPElementsAttr(shaped, held(raw))


def array_of(attribute: Attribute, dtype: DType | None = None) -> Array:
    """The values of a dense attribute, as a read-only view where the encodings agree."""
    if not isinstance(attribute, DenseIntOrFPElementsAttr):
        raise Refusal("the values of a constant are not in the file (were they elided?)")
    stored = dtype_of(attribute.type)
    shape = attribute.get_shape()
    if stored == BOOL:
        return np.asarray(np.frombuffer(attribute.data.data, UINT8).reshape(shape) != 0)
    if stored in _SIGNED and is_narrow(stored):
        return np.frombuffer(attribute.data.data, INT8).reshape(shape).astype(stored)
    return np.frombuffer(attribute.data.data, dtype or stored).reshape(shape)


def computed_in(dtype: DType) -> DType:
    """16-bit floats are only stored; arithmetic on them is done in float32."""
    return FLOAT32 if dtype in (FLOAT16, BFLOAT16) else dtype
