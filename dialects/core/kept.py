"""How a module says which ops are kept whole, and what the declaration of one holds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import (
    ArrayAttr,
    BoolAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    f32,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation

from unspool.dialects.core import elements
from unspool.dialects.core.errors import Refusal, quoted, require

COMPOSITES = (
    *("attention", "gelu", "layer_norm", "quantized_conv", "quantized_matmul"),
    *("rms_norm", "rotary_embedding", "softmax"),
)
"""Ops of the `torch` dialect that are found however a model spells them out."""
WANTED = "unspool.keep"
"""On a module before the `linalg` stage: the composites to keep."""
KEPT = "unspool.kept"
"""The name that an op is kept under: on the op before the `linalg` stage, and from then on on its declaration."""
OMITTED = "unspool.omitted"
"""The positions of the optional inputs that are absent, although later ones are there."""
DEFAULTED = "unspool.defaulted"
"""The attributes that have their default values."""
_OF_EVERY_FUNCTION = ("arg_attrs", "function_type", "no_inline", "res_attrs", "sym_name", "sym_visibility")
AttributeValue: TypeAlias = "bool | int | float | str | elements.Array | list[AttributeValue]"
"""An attribute of a kept op, as its external function gets it."""


def wanted_composites(module: ModuleOp) -> list[str]:
    return list(to_python(module.attributes.get(WANTED, ArrayAttr([]))))


def kept_name(op: Operation | None) -> str | None:
    name = None if op is None else op.attributes.get(KEPT)
    return name.data if isinstance(name, StringAttr) else None


def declarations(module: Operation) -> dict[str, func.FuncOp]:
    """The declarations of kept ops, by their symbols. One that has been given a body is a function like any other."""
    functions = (op for op in module.regions[0].ops if isinstance(op, func.FuncOp))
    return {op.sym_name.data: op for op in functions if kept_name(op) and not op.body.blocks}


def description(
    name: str, attributes: Mapping[str, object], defaults: Mapping[str, object], omitted: list[int]
) -> dict[str, Attribute]:
    """The attributes of a declaration."""
    found: dict[str, Attribute] = {KEPT: StringAttr(name)}
    for key, value in sorted(attributes.items()):
        require(key not in _OF_EVERY_FUNCTION and "." not in key, f"no function can have an attribute {quoted(key)}")
        found[key] = _from_python(key, value)
    defaulted = [
        key for key in sorted(attributes) if key in defaults and _from_python(key, defaults[key]) == found[key]
    ]
    lists = {OMITTED: omitted, DEFAULTED: defaulted}
    return found | {key: _from_python(key, entries) for key, entries in lists.items() if entries}


def own_attributes(declaration: Operation) -> dict[str, AttributeValue]:
    """Those of the op itself, as Python values."""
    return {key: to_python(value) for key, value in declaration.attributes.items() if "." not in key}


def _from_python(name: str, value: object) -> Attribute:
    match value:
        case bool():
            return BoolAttr.from_bool(value)
        case int():
            return IntegerAttr(value, i64)
        case float():
            with np.errstate(over="ignore"):
                return FloatAttr(value, f32 if float(np.float32(value)) == value else f64)
        case str():
            return StringAttr(value)
        case list() | tuple():
            return ArrayAttr(_from_python(name, entry) for entry in value)
        case np.ndarray() if value.dtype != object:
            return elements.dense(value)
    raise Refusal(f"its attribute {quoted(name)} is not a number, a string, a list of those or a tensor of numbers")


def to_python(attribute: Attribute) -> Any:
    match attribute:
        case IntegerAttr():
            return bool(attribute.value.data) if attribute.type == i1 else attribute.value.data
        case FloatAttr():
            return attribute.value.data
        case StringAttr():
            return attribute.data
        case ArrayAttr():
            return [to_python(entry) for entry in attribute.data]
        case DenseArrayBase():
            return list(attribute.get_values())
        case DenseIntOrFPElementsAttr():
            return elements.array_of(attribute)
    raise Refusal(f"{attribute} cannot be handed to an external function")
