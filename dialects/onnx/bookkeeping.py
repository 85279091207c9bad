"""Attributes that say nothing of what a model computes, and are kept so that it can be exported as it came."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.ir import Attribute

from unspool.dialects.onnx import attributes

OPSETS = "onnx.opsets"  # on the module, and on an op that came from a function with other opsets
EXTERNAL_DATA = "onnx.external_data"  # on the module
RELIES_ON_NAMES = "onnx.relies_on_size_names"  # on a function that was rewritten with sizes of one name taken as equal
NODE_NAME = "onnx_node_name"
OUTPUTS = "onnx.outputs"  # the names of an op's results
INPUTS = "onnx.inputs"  # on a Yield, the names of the subgraph's inputs
DECLARED = "onnx.declared"  # on a Yield, the types that the subgraph declares, which nothing relies on
GRAPH_NAME = "onnx.graph_name"  # on the function, or on a Yield
SPARSE = "onnx.sparse"  # on a constant that was stored as a sparse tensor
DEFAULT = "onnx.default"  # on an argument that has an initializer
DOC = "onnx.doc_string"
METADATA = "onnx.metadata_props"

BOOKKEEPING = frozenset({OPSETS, NODE_NAME, OUTPUTS, INPUTS, DECLARED, GRAPH_NAME, SPARSE, DOC, METADATA})
MODEL_FIELDS = ("ir_version", "producer_name", "producer_version", "domain", "model_version")


def as_text(text: str | bytes) -> str:
    """Protobuf hands over a string that is not UTF-8 as bytes."""
    return text if isinstance(text, str) else text.decode(errors="backslashreplace")


def text(value: str | bytes) -> StringAttr:
    return StringAttr(as_text(value))


def texts(values: Iterable[str]) -> ArrayAttr[StringAttr]:
    return ArrayAttr([text(value) for value in values])


def strings_in(attribute: Attribute | None) -> list[str]:
    items = attribute.data if isinstance(attribute, ArrayAttr) else [attribute]
    return [item.data for item in items if isinstance(item, StringAttr)]


def read_notes(proto: Any, fields: tuple[str, ...] = ()) -> dict[str, Attribute]:
    """The doc string, the metadata and the given fields of a model, graph, node, tensor or value."""
    notes: dict[str, Attribute] = {}
    for field in (*fields, "doc_string"):
        if value := getattr(proto, field):
            notes[f"onnx.{field}"] = attributes.from_python(value) if isinstance(value, int) else text(value)
    if proto.metadata_props:
        notes[METADATA] = ArrayAttr([texts((entry.key, entry.value)) for entry in proto.metadata_props])
    return notes


def write_notes(notes: Mapping[str, Attribute], proto: Any, fields: tuple[str, ...] = ()) -> None:
    for field in (*fields, "doc_string"):
        if (note := notes.get(f"onnx.{field}")) is not None:
            value = attributes.to_python(note)
            if isinstance(value, type(getattr(proto, field))):
                setattr(proto, field, value)
    if isinstance(entries := notes.get(METADATA), ArrayAttr):
        for pair in map(strings_in, entries.data):
            if len(pair) == 2:
                proto.metadata_props.add(key=pair[0], value=pair[1])
