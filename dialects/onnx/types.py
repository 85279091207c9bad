"""ONNX's types as MLIR types, and back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from onnx import TensorProto, TypeProto, helper
from xdsl.dialects.builtin import DYNAMIC_INDEX, NoneType, StringAttr, TensorType, UnrankedTensorType
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition

from unspool.dialects.core import elements
from unspool.dialects.core.errors import Invalid, validate
from unspool.dialects.onnx.limits import MAX_RANK


@irdl_attr_definition
class StringType(ParametrizedAttribute, TypeAttribute):
    name = "onnx.String"


@irdl_attr_definition
class SeqType(ParametrizedAttribute, TypeAttribute):
    name = "onnx.Seq"
    element: Attribute


@irdl_attr_definition
class OptType(ParametrizedAttribute, TypeAttribute):
    name = "onnx.Opt"
    element: Attribute


@irdl_attr_definition
class MapType(ParametrizedAttribute, TypeAttribute):
    name = "onnx.Map"
    key: Attribute
    element: Attribute


@irdl_attr_definition
class SparseType(ParametrizedAttribute, TypeAttribute):
    name = "onnx.Sparse"
    dense: Attribute


@irdl_attr_definition
class OpaqueType(ParametrizedAttribute, TypeAttribute):
    name = "onnx.Opaque"
    domain: StringAttr
    type_name: StringAttr


@irdl_attr_definition
class UnknownType(ParametrizedAttribute, TypeAttribute):
    """A value of which not even the element type is known, such as an undeclared result of an unknown op."""

    name = "onnx.Unknown"


NONE = NoneType()
STRING = StringType()
UNKNOWN = UnknownType()
AnyTensor = TensorType | UnrankedTensorType

DTYPES: dict[int, elements.DType] = {
    code: np.dtype(helper.tensor_dtype_to_np_dtype(code)) for code in TensorProto.DataType.values() if code
}
CODES: dict[elements.DType, int] = {dtype: code for code, dtype in DTYPES.items()}
_ELEMENTS = {
    code: STRING if code == TensorProto.STRING else elements.element_type(dtype) for code, dtype in DTYPES.items()
}


def element_from_code(code: int) -> Attribute:
    validate(code in _ELEMENTS, f"{code} is not one of ONNX's element types")
    return _ELEMENTS[code]


def code_of_element(element: Attribute) -> int:
    return TensorProto.STRING if isinstance(element, StringType) else CODES[elements.dtype_of(element)]


def shape_of(found: Attribute) -> tuple[int, ...] | None:
    return found.get_shape() if isinstance(found, TensorType) else None


def tensor_of(element: Attribute, shape: Sequence[int] | None) -> Attribute:
    return UnrankedTensorType(element) if shape is None else elements.tensor_type(element, shape)


def _tensor_from_proto(tensor: TypeProto.Tensor | TypeProto.SparseTensor) -> Attribute:
    if not tensor.elem_type:
        return UNKNOWN
    if not tensor.HasField("shape"):
        return tensor_of(element_from_code(tensor.elem_type), None)
    dims = tensor.shape.dim
    validate(len(dims) <= MAX_RANK, f"its rank is {len(dims)}, and the limit is {MAX_RANK}")
    shape = [dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else DYNAMIC_INDEX for dim in dims]
    return tensor_of(element_from_code(tensor.elem_type), shape)


def type_from_proto(proto: TypeProto) -> Attribute:
    match proto.WhichOneof("value"):
        case "tensor_type":
            return _tensor_from_proto(proto.tensor_type)
        case "sequence_type":
            return SeqType(type_from_proto(proto.sequence_type.elem_type))
        case "optional_type":
            return OptType(type_from_proto(proto.optional_type.elem_type))
        case "map_type":
            return MapType(element_from_code(proto.map_type.key_type), type_from_proto(proto.map_type.value_type))
        case "sparse_tensor_type":
            return SparseType(_tensor_from_proto(proto.sparse_tensor_type))
        case "opaque_type":
            return OpaqueType(StringAttr(str(proto.opaque_type.domain)), StringAttr(str(proto.opaque_type.name)))
    return UNKNOWN


def size_names(proto: TypeProto) -> dict[int, str]:
    """The names of the sizes of a tensor, or of the tensors in a container."""
    while (kind := proto.WhichOneof("value")) in ("sequence_type", "optional_type"):
        proto = getattr(proto, kind).elem_type
    return {axis: str(dim.dim_param) for axis, dim in enumerate(proto.tensor_type.shape.dim) if dim.dim_param}


def _fill_tensor(proto: TypeProto.Tensor | TypeProto.SparseTensor, found: AnyTensor, names: Mapping[int, str]) -> None:
    proto.elem_type = code_of_element(found.element_type)
    if (shape := shape_of(found)) is not None:
        validate(max(shape, default=0) < 1 << 63, f"a size of {found} is too large")
        proto.shape.SetInParent()
        for axis, size in enumerate(shape):
            dim = proto.shape.dim.add()
            if size >= 0:
                dim.dim_value = size
            elif axis in names:
                dim.dim_param = names[axis]


def type_to_proto(found: Attribute, names: Mapping[int, str] | None = None) -> TypeProto:
    proto = TypeProto()
    if isinstance(found, AnyTensor):
        _fill_tensor(proto.tensor_type, found, names or {})
    elif isinstance(found, SeqType):
        proto.sequence_type.elem_type.CopyFrom(type_to_proto(found.element, names))
    elif isinstance(found, OptType):
        proto.optional_type.elem_type.CopyFrom(type_to_proto(found.element, names))
    elif isinstance(found, MapType):
        proto.map_type.key_type = code_of_element(found.key)
        proto.map_type.value_type.CopyFrom(type_to_proto(found.element))
    elif isinstance(found, SparseType) and isinstance(found.dense, AnyTensor):
        _fill_tensor(proto.sparse_tensor_type, found.dense, names or {})
    elif isinstance(found, OpaqueType):
        proto.opaque_type.domain = found.domain.data
        proto.opaque_type.name = found.type_name.data
    elif not isinstance(found, UnknownType):
        raise Invalid(f"{found} is not one of ONNX's types")
    return proto


@lru_cache(maxsize=256)
def _element_name(element: Attribute) -> str:
    return TensorProto.DataType.Name(code_of_element(element)).lower()


def constraint_name(found: Attribute) -> str | None:
    """A type as schemas spell it, such as "seq(tensor(float))". None where a schema could not tell."""
    if isinstance(found, AnyTensor):
        return f"tensor({_element_name(found.element_type)})"
    if isinstance(found, SeqType | OptType):
        inner = constraint_name(found.element)
        return inner and f"{'seq' if isinstance(found, SeqType) else 'optional'}({inner})"
    if isinstance(found, MapType | SparseType | OpaqueType | UnknownType):
        return None
    raise Invalid(f"{found} is not one of ONNX's types")


TENSORS_BY_NAME = {f"tensor({_element_name(element)})": tensor_of(element, None) for element in _ELEMENTS.values()}


def without_shape(found: Attribute) -> Attribute:
    if isinstance(found, SeqType | OptType):
        return type(found)(without_shape(found.element))
    return tensor_of(found.element_type, None) if isinstance(found, TensorType) else found


def join(a: Attribute, b: Attribute) -> Attribute:
    """What holds of a value that has one type or the other."""
    if isinstance(a, SeqType | OptType) and isinstance(b, type(a)):
        return type(a)(join(a.element, b.element))
    if isinstance(a, TensorType) and isinstance(b, TensorType) and a.get_num_dims() == b.get_num_dims():
        return tensor_of(a.element_type, [m if m == n else DYNAMIC_INDEX for m, n in zip(a.get_shape(), b.get_shape())])
    return without_shape(b if isinstance(a, UnknownType) else a)


def refine(known: Attribute, claimed: Attribute) -> Attribute:
    """`known`, completed from `claimed` unless the two contradict each other."""
    if isinstance(known, UnknownType):
        return claimed
    if isinstance(known, SeqType | OptType) and isinstance(claimed, type(known)):
        return type(known)(refine(known.element, claimed.element))
    if not isinstance(known, AnyTensor) or not isinstance(claimed, TensorType):
        return known
    ours = shape_of(known)
    theirs = claimed.get_shape()
    if ours is None:
        return tensor_of(known.element_type, theirs)
    if len(ours) != len(theirs) or any(m != n and min(m, n) >= 0 for m, n in zip(ours, theirs)):
        return known
    return tensor_of(known.element_type, [max(m, n) for m, n in zip(ours, theirs)])
