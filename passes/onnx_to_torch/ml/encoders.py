"""Categories as numbers and back, and maps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, FLOAT64, INT64, Array, is_float
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions.conditions import check_every
from unspool.passes.functions.lookups import position_in
from unspool.passes.onnx_to_torch import strings
from unspool.passes.onnx_to_torch.boundary import Maps
from unspool.passes.onnx_to_torch.ml import lowers
from unspool.passes.onnx_to_torch.ml.scores import as_matrix, class_labels
from unspool.passes.onnx_to_torch.registry import Node

if TYPE_CHECKING:
    from unspool.dialects.onnx.attributes import AttributeValues

Texts = Sequence[str]
_KINDS = {"strings": np.dtype(object), "int64s": INT64, "floats": FLOAT32}


def _as_numbers(array: Array) -> Array:
    return strings.numbered(array) if array.dtype == object else array


def _mapped(x: Tensor, keys: Array, values: Array, default: float | str | Array, node: Node) -> Tensor:
    validate(keys.size == values.size, "the keys and the values differ in number")
    is_same_kind = (keys.dtype == object, keys.dtype.kind == "f") == (node.reads_strings(), is_float(x.dtype))
    validate(is_same_kind, "the keys are not of the input's type")
    table = np.append(values, np.array(default, values.dtype))
    return torch.index(torch.constant(_as_numbers(table)), [position_in(_as_numbers(keys.reshape(-1)), x)])


@lowers("CategoryMapper")
def category_mapper(
    x: Tensor, *, cats_strings: Texts = (), cats_int64s: Ints = (), default_int64: int, default_string: str, node: Node
) -> Tensor:
    texts = np.array(cats_strings, object)
    integers = np.array(cats_int64s, INT64)
    if node.reads_strings():
        return _mapped(x, texts, integers, default_int64, node)
    return _mapped(x, integers, texts, default_string, node)


@lowers("LabelEncoder")
def label_encoder_1(x: Tensor, *, classes_strings: Texts = (), node: Node, **defaults: Any) -> Tensor:
    return category_mapper(
        x, cats_strings=classes_strings, cats_int64s=range(len(classes_strings)), node=node, **defaults
    )


def _listed(attributes: AttributeValues, role: str) -> Array:
    given = [
        np.array(attributes[name], dtype) for kind, dtype in _KINDS.items() if (name := f"{role}_{kind}") in attributes
    ]
    if f"{role}_tensor" in attributes:
        given.append(attributes[f"{role}_tensor"])
    validate(len(given) == 1, f"expected one attribute with the {role}")
    return given[0]


@lowers("LabelEncoder", since=2)
def label_encoder(x: Tensor, *, node: Node, **attributes: Any) -> Tensor:
    values = _listed(attributes, "values")
    number_kind = "float" if is_float(values.dtype) else "int64"
    kind = "string" if values.dtype == object else number_kind
    default = attributes.get("default_tensor", attributes[f"default_{kind}"])
    validate(np.size(default) == 1, "default_tensor must have one element")
    return _mapped(x, _listed(attributes, "keys"), values, default, node)


@lowers("OneHotEncoder")
def one_hot_encoder(x: Tensor, *, cats_int64s: Ints, cats_strings: Texts, zeros: int, node: Node) -> Tensor:
    listed = cats_strings if node.reads_strings() else cats_int64s
    validate(listed, "it has no categories of the input's type")
    categories = strings.numbered(listed) if node.reads_strings() else np.array(listed, INT64)
    positions = position_in(categories, x.to(INT64))
    if is_float(x.dtype):
        positions = (torch.abs(x) < 2.0**63).where(positions, len(categories))
    if not zeros:
        check_every(positions < len(categories), "an element is in none of the categories")
    return positions.unsqueeze(-1).eq(torch.arange([len(categories)])).to(FLOAT32)


@lowers("ZipMap")
def zip_map(x: Tensor, *, classlabels_int64s: Ints, classlabels_strings: Texts) -> Maps:
    labels = class_labels(classlabels_strings, classlabels_int64s)
    rows = as_matrix(x)
    torch.check(dims.equal(rows.shape[1], len(labels)), f"expected a column for each of the {len(labels)} labels")
    return Maps(torch.constant(labels), rows.reshape(rows.shape[0], len(labels)))


def _spread(values: Tensor, positions: Tensor, width: int) -> Tensor:
    """One row of `width`, with each value at its position. A position of `width` is for those to leave out."""
    return (
        torch.index_put(torch.full([width + 1], values.like(0)), values, [positions]).narrow(0, 0, width).unsqueeze(0)
    )


@lowers("DictVectorizer")
def dict_vectorizer(x: Maps, *, int64_vocabulary: Ints, string_vocabulary: Texts) -> Tensor:
    validate(int64_vocabulary or string_vocabulary, "it has no vocabulary")
    words = strings.numbered(string_vocabulary) if string_vocabulary else np.array(int64_vocabulary, INT64)
    return _spread(x.values, position_in(words, x.keys), len(words))


@lowers("CastMap")
def cast_map(x: Maps, *, cast_to: str, map_form: str, max_map: int, node: Node) -> Tensor:
    validate(cast_to in ("TO_FLOAT", "TO_INT64", "TO_STRING"), f"{quoted(cast_to)} is no cast_to")
    validate(map_form in ("DENSE", "SPARSE") and max_map > 0, "expected DENSE or SPARSE, and a positive max_map")
    values = x.values
    has_strings = strings.is_text(node.op.operands[0].type.element)  # type: ignore[attr-defined]
    if has_strings and cast_to != "TO_STRING":
        wide = FLOAT64 if cast_to == "TO_FLOAT" else INT64
        (values,) = strings.in_python("parse", [values], (wide, values.shape), dtype=wide.name)

    if map_form == "DENSE":
        _, order = torch.topk(x.keys, x.keys.shape, 0)
        y = torch.index(values, [order]).unsqueeze(0)
    else:
        check_every(x.keys >= 0, "a key is negative")
        y = _spread(values, x.keys.clamp(high=max_map), max_map)
    if cast_to != "TO_STRING":
        return y.to(FLOAT32 if cast_to == "TO_FLOAT" else INT64)
    return y if has_strings else strings.in_python("spell", [y.to(FLOAT64)], (INT64, y.shape))[0]
