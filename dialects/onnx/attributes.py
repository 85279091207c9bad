"""Node attributes as protobuf messages, MLIR attributes and Python values."""

from __future__ import annotations

from functools import lru_cache
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from onnx import AttributeProto, TensorProto, TypeProto, helper
from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    Signedness,
    StringAttr,
    f32,
    i1,
    i64,
)
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition

from unspool.dialects.core.errors import Invalid
from unspool.dialects.onnx import tensors, types

SI64 = IntegerType(64, Signedness.SIGNED)
_LONGEST_LIST = 256
"""A longer list of numbers, such as the nodes of a forest, is one array and not an attribute for each."""
_A = AttributeProto
_LIST_OF: dict[int, int] = {_A.INT: _A.INTS, _A.FLOAT: _A.FLOATS, _A.STRING: _A.STRINGS, _A.TENSOR: _A.TENSORS}
_LIST_OF[_A.TYPE_PROTO] = _A.TYPE_PROTOS
_ITEM_OF = {many: one for one, many in _LIST_OF.items()}
_FIELDS: dict[int, str] = {
    _A.INT: "i",
    _A.FLOAT: "f",
    _A.STRING: "s",
    _A.TENSOR: "t",
    _A.TYPE_PROTO: "tp",
    _A.INTS: "ints",
    _A.FLOATS: "floats",
    _A.STRINGS: "strings",
    _A.TENSORS: "tensors",
    _A.TYPE_PROTOS: "type_protos",
}
_BY_NAME = {name: kind for kind, name in _FIELDS.items()}
AttributeValues: TypeAlias = dict[str, Any]
"""A node's attributes by name, as `to_python` gives them. The schema says what type each has."""


@irdl_attr_definition
class EmptyListAttr(ParametrizedAttribute):
    """`#onnx.empty<"floats">`. A plain `[]` is a list of ints where no schema says otherwise."""

    name = "onnx.empty"
    field: StringAttr


@lru_cache(maxsize=4096)
def _integer(value: int, in_list: bool) -> Attribute:
    return IntegerAttr(value, i64 if in_list else SI64)


def _single(value: float | Real) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(value))


def from_python(value: Any, kind: int | None = None, in_list: bool = False) -> Attribute:
    """`kind` is the schema's attribute type, which tells whether 1 is meant as a float."""
    if isinstance(value, Attribute):
        return value
    if isinstance(value, str | bytes):
        return tensors.text_attribute(value)
    if isinstance(value, TypeProto):
        return types.type_from_proto(value)
    if isinstance(value, TensorProto):
        return tensors.tensor_attribute(tensors.read_tensor(value))
    if isinstance(value, np.ndarray | np.generic):
        if kind == _A.TENSOR or (kind is None and isinstance(value, np.ndarray)):
            return tensors.tensor_attribute(np.asarray(value))
        value = value.tolist()
    if isinstance(value, Integral) and kind != _A.FLOAT:
        return _integer(int(value), in_list)
    if isinstance(value, Real):
        return FloatAttr(_single(value), f32)
    return ArrayAttr([from_python(item, _ITEM_OF.get(kind or 0), True) for item in value])


def kind_of_proto(proto: AttributeProto) -> int:
    """The first files left `type` out."""
    return proto.type or next((_BY_NAME[f.name] for f, _ in proto.ListFields() if f.name in _BY_NAME), _A.UNDEFINED)


def from_proto(proto: AttributeProto, has_schema: bool, external: tensors.ExternalData | None = None) -> Attribute:
    kind = kind_of_proto(proto)
    if kind == _A.TENSOR:
        return tensors.tensor_attribute(tensors.read_tensor(proto.t, external))
    if kind == _A.TENSORS and proto.tensors:
        return from_python([tensors.read_tensor(tensor, external) for tensor in proto.tensors])
    if kind == _A.SPARSE_TENSOR:
        return tensors.tensor_attribute(tensors.read_sparse(proto.sparse_tensor, external))
    if kind not in _FIELDS:
        raise Invalid(f"attributes of type {kind_name(kind)} are not supported")
    value = getattr(proto, _FIELDS[kind])
    if kind in _ITEM_OF and kind != _A.INTS and not value and not has_schema:
        return EmptyListAttr(StringAttr(_FIELDS[kind]))
    if kind in (_A.INTS, _A.FLOATS) and len(value) > _LONGEST_LIST:
        dtype, element = (np.int64, i64) if kind == _A.INTS else (np.float32, f32)
        return DenseArrayBase(element, BytesAttr(np.fromiter(value, dtype, len(value)).tobytes()))
    if kind == _A.STRINGS:
        texts = list(value)
        distinct = {text: tensors.text_attribute(text) for text in set(texts)}
        return ArrayAttr(map(distinct.__getitem__, texts))
    return from_python(value, kind)


def kind_name(kind: int) -> str:
    return _A.AttributeType.Name(kind).lower()


def kind_of(attribute: Attribute) -> int | None:
    """The ONNX type of an attribute, if it has one."""
    if isinstance(attribute, IntegerAttr):
        return _A.INT if -(1 << 63) <= attribute.value.data < 1 << 63 else None
    if isinstance(attribute, FloatAttr):
        return _A.FLOAT
    if isinstance(attribute, StringAttr | BytesAttr):
        return _A.STRING
    if isinstance(attribute, ArrayAttr):
        distinct = {id(item): item for item in attribute.data}
        kinds = set(map(kind_of, distinct.values())) or {_A.INT}
        return _LIST_OF.get(kinds.pop() or 0) if len(kinds) == 1 else None
    if isinstance(attribute, DenseIntOrFPElementsAttr | DenseResourceAttr | tensors.StringsAttr):
        return _A.TENSOR
    if isinstance(attribute, DenseArrayBase):
        return _A.INTS if isinstance(attribute.elt_type, IntegerType) else _A.FLOATS
    if isinstance(attribute, EmptyListAttr):
        return _BY_NAME.get(attribute.field.data)
    return _A.TYPE_PROTO if isinstance(attribute, TypeAttribute) else None


def fits(attribute: Attribute, kind: int) -> bool:
    if isinstance(attribute, ArrayAttr) and not attribute.data:
        return kind in _ITEM_OF
    return kind_of(attribute) == kind


def to_python(attribute: Attribute) -> Any:
    if isinstance(attribute, IntegerAttr):
        return attribute.value.data & 1 if attribute.type == i1 else attribute.value.data
    if isinstance(attribute, FloatAttr):
        return _single(attribute.value.data)
    if isinstance(attribute, StringAttr | BytesAttr):
        return attribute.data
    if isinstance(attribute, ArrayAttr):
        return tuple(map(to_python, attribute.data))
    if isinstance(attribute, DenseArrayBase):
        return tuple(attribute.get_values())
    if isinstance(attribute, EmptyListAttr):
        return ()
    if isinstance(attribute, TypeAttribute):
        return types.type_to_proto(attribute)
    return tensors.tensor_array(attribute)


def to_proto(name: str, attribute: Attribute, kind: int | None = None) -> AttributeProto:
    kind = kind or kind_of(attribute)
    if kind is None or not fits(attribute, kind):
        raise Invalid(f"ONNX cannot express the attribute {name} = {attribute}")
    value = to_python(attribute)
    if kind not in (_A.TENSOR, _A.TENSORS):
        return helper.make_attribute(name, value, attr_type=kind)
    proto = AttributeProto(name=name, type=kind)  # type: ignore[arg-type]
    for array in [value] if kind == _A.TENSOR else value:
        tensors.write_tensor(array, proto.t if kind == _A.TENSOR else proto.tensors.add())
    return proto
