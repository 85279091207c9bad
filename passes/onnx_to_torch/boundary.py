"""Containers as arguments and results: consecutive ports with one name, told apart by `onnx.part`.

A sequence is "data", its elements flattened and joined, and "shapes", a row for each element, padded with -1. An
optional is its value's parts ("value" for a tensor) and then "present". A map, or a sequence of maps that share their
keys, is "keys" and "values". A port that holds the numbers of strings is marked with `unspool.text`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX, StringAttr, TensorType, UnitAttr, UnrankedTensorType
from xdsl.ir import Attribute

from unspool.dialects import onnx, torch
from unspool.dialects.core import elements, signature
from unspool.dialects.core.elements import BOOL
from unspool.dialects.core.errors import require
from unspool.dialects.core.signature import PART
from unspool.dialects.onnx.types import MapType
from unspool.dialects.torch import Tensor
from unspool.dialects.torch.forms import TensorForm
from unspool.passes.functions.conditions import truth
from unspool.passes.onnx_to_torch import strings
from unspool.passes.onnx_to_torch.containers import Elements, Optional, Packed, PackedForm, unwrapped


@dataclass(frozen=True, eq=False)
class Maps:
    """One map, or with a matrix of values a map for each row."""

    keys: Tensor
    values: Tensor


def has_parts(of_type: Attribute) -> bool:
    """Whether an input's argument is replaced."""
    return isinstance(of_type, onnx.SeqType | onnx.OptType | MapType) or strings.is_text(of_type)


def _part_of_map(of_type: Attribute, part: str) -> Attribute:
    """The element type of the keys or the values, of a map or a sequence of them."""
    found = getattr(of_type, "element", None) if isinstance(of_type, onnx.SeqType) else of_type
    assert isinstance(found, MapType)
    return found.key if part == "keys" else getattr(found.element, "element_type", found.element)


def _form(of_type: Attribute) -> TensorForm | PackedForm:
    """The form of a tensor or a sequence. A tensor of unknown rank can only be absent, and is given rank 0."""
    of_type = strings.as_numbers(of_type)
    tensor = of_type.element if isinstance(of_type, onnx.SeqType) else of_type
    require(isinstance(tensor, TensorType | UnrankedTensorType), f"values of type {of_type} are not supported")
    dtype = elements.dtype_of(tensor)
    sizes = tensor.get_shape() if isinstance(tensor, TensorType) else None
    shape = tuple(None if size == DYNAMIC_INDEX else size for size in sizes or ())
    if tensor is of_type:
        return TensorForm(dtype, shape)
    return PackedForm(Elements(dtype, None if sizes is None else frozenset([shape])))


def part_types(of_type: Attribute) -> dict[str, Attribute]:
    """The ports of an input."""
    if isinstance(of_type, MapType):
        vectors = {part: TensorType(_part_of_map(of_type, part), [DYNAMIC_INDEX]) for part in ("keys", "values")}
        return {part: strings.as_numbers(vector) for part, vector in vectors.items()}
    if isinstance(of_type, TensorType):
        return {"": strings.as_numbers(of_type)}
    require(not isinstance(of_type, UnrankedTensorType), "its rank is not declared")
    if isinstance(of_type, onnx.OptType):
        require(not isinstance(of_type.element, UnrankedTensorType), "the rank of an optional input must be declared")
        parts = {part or "value": found for part, found in part_types(of_type.element).items()}
        return {**parts, "present": TensorType(elements.element_type(BOOL), [])}
    return {
        part: TensorType(elements.element_type(slot.dtype), [DYNAMIC_INDEX if n is None else n for n in slot.shape])  # type: ignore[misc]
        for part, slot in zip(("data", "shapes"), _form(of_type).slots())
    }


def from_parts(of_type: Attribute, parts: Iterator[Tensor]) -> Any:
    if isinstance(of_type, MapType):
        keys = next(parts)
        return Maps(keys, next(parts).reshape(keys.size))
    if isinstance(of_type, onnx.OptType):
        return Optional(from_parts(of_type.element, parts), truth(next(parts)))
    if not isinstance(form := _form(of_type), PackedForm):
        return next(parts)
    data = next(parts)
    shapes = next(parts)
    sizes = torch.prod((shapes < 0).where(1, shapes), [1])
    return Packed(form.elements, data, shapes, torch.cumulative(sizes, 0, "add") - sizes, shapes.shape[0], data.size)


def to_parts(value: Any, of_type: Attribute) -> dict[str, Tensor]:
    """The tensors of an output, by part. A plain tensor's part has no name."""
    if isinstance(of_type, onnx.OptType) or (isinstance(value, Optional) and isinstance(of_type, onnx.UnknownType)):
        own = value if isinstance(value, Optional) else Optional(value, 1)
        element = getattr(of_type, "element", of_type)
        parts = to_parts(_form(element).blank() if own.value is None else own.value, element)
        return {**{part or "value": x for part, x in parts.items()}, "present": torch.sizes(own.present, BOOL)}
    if isinstance(value, Maps):
        return {"keys": value.keys, "values": value.values}
    if isinstance(value := unwrapped(value), Tensor):
        return {"": value}
    packed = value.packed()
    return {"data": packed.data.narrow(0, 0, packed.used), "shapes": packed.shapes.narrow(0, 0, packed.count)}


def part_port(port: signature.Port, part: str, of_type: Attribute) -> signature.Port:
    held = _part_of_map(port.type, part) if part in ("keys", "values") else port.type
    if strings.is_text(held) and part not in ("shapes", "present"):
        port = replace(port, attributes={**port.attributes, signature.TEXT: UnitAttr()})
    if not part:
        return replace(port, type=of_type)
    kept = {key: found for key, found in port.attributes.items() if key != signature.DIM_PARAMS}
    return signature.Port(port.name, of_type, {**kept, signature.NAME: StringAttr(port.name), PART: StringAttr(part)})
