"""Constant tensors as protobuf messages, arrays and attributes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from onnx import SparseTensorProto, TensorProto, numpy_helper
from xdsl.dialects.builtin import ArrayAttr, BytesAttr, StringAttr, TensorType
from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.utils.exceptions import VerifyException

from unspool.dialects.core import elements
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import Invalid, validate
from unspool.dialects.onnx.limits import MAX_EXPANDED_BYTES, MAX_RANK
from unspool.dialects.onnx.types import CODES, DTYPES, STRING, StringType
from unspool.dialects.repairs import literals

_VARINT_FIELDS = {"int64": "int64_data", "uint64": "uint64_data", "uint32": "uint64_data"}
_VARINT_FIELDS |= dict.fromkeys(("int32", "int16", "uint16"), "int32_data")
_LONGEST_VARINT_LIST = 1 << 16

ExternalData: TypeAlias = Callable[[TensorProto], bytes | memoryview | Array]
"""Gives the bytes of a tensor that is stored outside the model's file."""


@irdl_attr_definition
class StringsAttr(ParametrizedAttribute):
    """A tensor of strings: `#onnx.strings<["a", "b"], tensor<2x!onnx.String>>`."""

    name = "onnx.strings"
    values: ArrayAttr[StringAttr | BytesAttr]
    type: TensorType

    def verify(self) -> None:
        if not self.type.has_static_shape() or len(self.values) != self.type.element_count():
            raise VerifyException(f"{len(self.values)} strings cannot be the elements of {self.type}")


def text_attribute(text: str | bytes) -> StringAttr | BytesAttr:
    """ONNX's strings are bytes, which ought to be UTF-8."""
    try:
        return StringAttr(text if isinstance(text, str) else text.decode())
    except UnicodeDecodeError as error:
        return BytesAttr(error.object)


literals.STRING_TENSORS[StringType] = lambda texts, shaped: StringsAttr(ArrayAttr(map(text_attribute, texts)), shaped)


def tensor_attribute(array: Array) -> Attribute:
    if array.dtype.kind in "OSU":
        strings = ArrayAttr(text_attribute(text) for text in array.reshape(-1).tolist())
        return StringsAttr(strings, elements.tensor_type(STRING, array.shape))
    return elements.dense(array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("=")))


def tensor_array(attribute: Attribute) -> Array:
    if isinstance(attribute, StringsAttr):
        return np.array([text.data for text in attribute.values], object).reshape(attribute.type.get_shape())
    return elements.array_of(attribute)


def _bits(dtype: elements.DType) -> int:
    return elements.bits(dtype) if elements.is_narrow(dtype) else 8 * dtype.itemsize


def stored_size(dtype: elements.DType, count: int) -> int:
    return (count * _bits(dtype) + 7) // 8


def _checked_shape(dims: Sequence[int]) -> tuple[int, ...]:
    validate(len(dims) <= MAX_RANK, f"its rank is {len(dims)}, and the limit is {MAX_RANK}")
    if min(dims, default=0) < 0 or math.prod(filter(None, dims)) >= 1 << 58:
        raise Invalid(f"its shape {list(dims)} is impossible")
    return tuple(dims)


def read_tensor(tensor: TensorProto, external: ExternalData | None = None) -> Array:
    """The values of a tensor. Raw bytes are viewed, not copied, unless several elements share a byte."""
    validate(tensor.data_type in DTYPES, f"{tensor.data_type} is not one of ONNX's element types")
    dtype = DTYPES[tensor.data_type]
    shape = _checked_shape(tensor.dims)
    count = math.prod(shape)
    if tensor.data_type == TensorProto.STRING:
        validate(len(tensor.string_data) == count, f"it has {len(tensor.string_data)} strings for shape {list(shape)}")
        return np.array([text_attribute(text).data for text in tensor.string_data], object).reshape(shape)
    if tensor.data_location == TensorProto.EXTERNAL:
        if external is None:
            raise Invalid("its values are in an external file, so the model must be given by its path")
        raw = external(tensor)
    elif not (raw := tensor.raw_data):
        try:
            return numpy_helper.to_array(tensor)
        except (ValueError, IndexError):
            raise Invalid(f"the number of its values does not match its shape {list(shape)}") from None
    if len(raw) != stored_size(dtype, count):
        raise Invalid(f"it has {len(raw)} bytes, but {dtype} of shape {list(shape)} needs {stored_size(dtype, count)}")
    if _bits(dtype) < 8:
        return numpy_helper.to_array(TensorProto(data_type=tensor.data_type, dims=shape, raw_data=bytes(raw)))
    return np.frombuffer(raw, dtype).reshape(shape)


def read_sparse(sparse: SparseTensorProto, external: ExternalData | None = None) -> Array:
    shape = _checked_shape(sparse.dims)
    values = read_tensor(sparse.values, external).reshape(-1)
    indices = read_tensor(sparse.indices, external) if values.size else np.zeros(0, np.int64)
    return densify(shape, indices, values)


def densify(shape: tuple[int, ...], indices: Array, values: Array) -> Array:
    """`indices` has one row of coordinates for each value, or one position in the flattened tensor."""
    count = math.prod(shape)
    validate(count * values.itemsize <= MAX_EXPANDED_BYTES, f"made dense, it is over {MAX_EXPANDED_BYTES >> 30} GiB")
    matching = indices.dtype.kind == "i" and indices.shape in ((len(values),), (len(values), len(shape)))
    validate(matching, "its indices do not match its values")
    limits = shape if indices.ndim == 2 else count
    validate(((indices >= 0) & (indices < limits)).all(), "an index is outside its shape")
    dense = np.full(shape, "", object) if values.dtype == object else np.zeros(shape, values.dtype)
    dense.reshape(-1)[np.ravel_multi_index(tuple(indices.T), shape) if indices.ndim == 2 else indices] = values
    return dense


def raw_bytes(array: Array) -> memoryview:
    """A numeric tensor as ONNX stores it."""
    if _bits(array.dtype) < 8:
        return memoryview(numpy_helper.from_array(array).raw_data)
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def write_tensor(array: Array, tensor: TensorProto) -> None:
    tensor.data_type = CODES[array.dtype]
    tensor.dims.extend(array.shape)
    if array.dtype == object:
        tensor.string_data.extend(text.encode() if isinstance(text, str) else text for text in array.flat)
    elif (field := _varint_field(array)) is not None:
        getattr(tensor, field).extend(array.reshape(-1).tolist())
    else:
        tensor.raw_data = bytes(raw_bytes(array))


def _varint_field(array: Array) -> str | None:
    """The field that holds these integers in fewer bytes than their raw form, as it does most shapes and indices."""
    if array.dtype.name not in _VARINT_FIELDS or array.size > _LONGEST_VARINT_LIST:
        return None
    unsigned = array.astype(np.uint64)
    size = array.size + sum(np.count_nonzero(unsigned >> np.uint64(shift)) for shift in range(7, 64, 7))
    return _VARINT_FIELDS[array.dtype.name] if size < array.nbytes or not array.size else None


def write_sparse(array: Array, sparse: SparseTensorProto) -> None:
    flat = np.ascontiguousarray(array).reshape(-1)
    # By bytes, so that -0.0 is kept.
    indices = np.flatnonzero(flat.view(np.uint8).reshape(flat.size, flat.itemsize).any(axis=1))
    sparse.dims.extend(array.shape)
    write_tensor(flat[indices], sparse.values)
    write_tensor(indices.astype(np.int64), sparse.indices)
