"""The signature of a function as plain data, which needs no xDSL to read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX, AnyFloat, ComplexType, IndexType, IntegerType, ShapedType, StringAttr

from unspool.dialects.core import signature
from unspool.dialects.core.errors import Refusal
from unspool.runtime.program import Port, Shape
from unspool.runtime.values import ValueInfo, map_of

PART = "onnx.part"


def _shape(port: signature.Port) -> Shape | None:
    if isinstance(port.type, AnyFloat | IntegerType | IndexType | ComplexType):
        return ()  # A scalar crosses as an array of rank 0.
    if not isinstance(port.type, ShapedType):
        return None
    names = {axis: name for axis, name in port.size_names.items() if signature.identifies_a_size(name)}
    return tuple(names.get(axis) if size == DYNAMIC_INDEX else size for axis, size in enumerate(port.type.get_shape()))


def _part(port: signature.Port) -> str:
    part = port.attributes.get(PART)
    return part.data if isinstance(part, StringAttr) else ""


def ports_of(ports: Sequence[signature.Port]) -> list[Port]:
    """The arrays that cross the entry point."""
    return [
        Port(port.name, port.dtype.name, _shape(port) or (), _part(port), signature.TEXT in port.attributes)
        for port in ports
    ]


def _dtype(port: signature.Port) -> np.dtype:
    try:
        return np.dtype(object) if signature.TEXT in port.attributes else port.dtype
    except Refusal:
        return np.dtype(object)  # Strings, or what the pipeline refuses with a better reason.


def _value_info(port: signature.Port) -> ValueInfo:
    found: Any = port.type
    containers = []
    while found.name in ("onnx.Seq", "onnx.Opt"):
        containers.append(found.name)
        found = found.element
    if found.name == "onnx.Map":
        dtype = map_of(_dtype(replace(port, type=found.key)), _dtype(replace(port, type=found.element)))
        return ValueInfo(port.name, dtype, (), "onnx.Seq" in containers)
    tensor = replace(port, type=found)
    dtype = _dtype(tensor)
    if _part(port) == "pairs":
        return ValueInfo(port.name, np.result_type(dtype, np.complex64), (_shape(tensor) or ())[:-1])
    if _part(port) == "data":
        return ValueInfo(port.name, dtype, None, sequence=True)
    return ValueInfo(port.name, dtype, _shape(tensor), "onnx.Seq" in containers, "onnx.Opt" in containers)


def value_infos(ports: Sequence[signature.Port]) -> list[ValueInfo]:
    """The inputs or outputs as the user sees them, from a signature of any stage."""
    infos: list[ValueInfo] = []
    for port in ports:
        if infos and _part(port) == "present":
            infos[-1] = infos[-1]._replace(optional=True)
        elif infos and _part(port) == "values":
            is_sequence = len(_shape(port) or ()) == 2
            infos[-1] = ValueInfo(port.name, map_of(infos[-1].dtype, _dtype(port)), (), is_sequence)
        elif _part(port) != "shapes":
            infos.append(_value_info(port))
    return infos
