"""Sequences and optionals as arguments and results: consecutive ports with one name, told apart by `onnx.part`.

A sequence is "data", its elements flattened and joined, and "shapes", a row for each element, padded with -1. An
optional is its value's parts ("value" for a tensor) and then "present".
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX, StringAttr, TensorType, UnrankedTensorType
from xdsl.ir import Attribute

from unspool.dialects import onnx, torch
from unspool.dialects.core import elements, signature
from unspool.dialects.core.elements import BOOL
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Tensor
from unspool.dialects.torch.forms import TensorForm
from unspool.passes.onnx_to_torch.containers import Elements, Optional, Packed, PackedForm, truth, unwrapped

PART = "onnx.part"


def is_container(of_type: Attribute) -> bool:
    return isinstance(of_type, onnx.SeqType | onnx.OptType)


def _form(of_type: Attribute) -> TensorForm | PackedForm:
    """The form of a tensor or a sequence. A tensor of unknown rank can only be absent, and is given rank 0."""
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
    if isinstance(of_type, onnx.OptType):
        require(not isinstance(of_type.element, UnrankedTensorType), "the rank of an optional input must be declared")
        return {**part_types(of_type.element), "present": TensorType(elements.element_type(BOOL), [])}
    form = _form(of_type)
    return {
        part: TensorType(elements.element_type(slot.dtype), [DYNAMIC_INDEX if n is None else n for n in slot.shape])  # type: ignore[misc]
        for part, slot in zip(("data", "shapes") if isinstance(form, PackedForm) else ("value",), form.slots())
    }


def from_parts(of_type: Attribute, parts: Iterator[Tensor]) -> Any:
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
    if isinstance(value := unwrapped(value), Tensor):
        return {"": value}
    packed = value.packed()
    return {"data": packed.data.narrow(0, 0, packed.used), "shapes": packed.shapes.narrow(0, 0, packed.count)}


def part_port(port: signature.Port, part: str, of_type: Attribute) -> signature.Port:
    if not part:
        return replace(port, type=of_type)
    kept = {key: found for key, found in port.attributes.items() if key != signature.DIM_PARAMS}
    return signature.Port(port.name, of_type, {**kept, signature.NAME: StringAttr(port.name), PART: StringAttr(part)})
