"""A parser for what other MLIR tools print, and xDSL's own cannot read."""

from __future__ import annotations

import math
import re
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    FusedLoc,
    LocationAttr,
    NoneAttr,
    TensorType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute
from xdsl.parser import AttrParser
from xdsl.utils.mlir_lexer import MLIRTokenKind

from unspool.dialects.repairs import constants
from unspool.dialects.repairs.quick_parser import QuickParser

_LOCATION_ALIAS = re.compile(r"^(#[\w$.]+) = loc\(", re.MULTILINE)
_ALIGNMENT_BYTES = 4
"""A blob starts with the alignment that its data wants."""


class UpstreamParser(QuickParser):
    @cached_property
    def _aliased_locations(self) -> dict[str, int | LocationAttr]:
        """For each alias: where its definition starts, or the location once that has been parsed."""
        return {match[1]: match.end() for match in _LOCATION_ALIAS.finditer(self.lexer.input.content)}

    def _parse_location(self) -> LocationAttr:
        """MLIR prints `loc(#loc3)` first, and defines `#loc3` at the end of the file."""
        token = self._current_token
        is_alias = token.kind == MLIRTokenKind.HASH_IDENT and token.text not in self.attribute_aliases
        if is_alias and token.text in self._aliased_locations:
            # Taking the entry out while it is parsed turns a cycle into an undefined alias.
            location = self._aliased_locations.pop(token.text)
            if isinstance(location, int):
                self._resume_from(location)
                location = self._parse_location()
            self._aliased_locations[token.text] = location
            self._resume_from(token.span.end)
            return location
        if self.parse_optional_keyword("fused"):
            if self.parse_optional_punctuation("<"):
                self.parse_attribute()  # the metadata, which nothing here reads
                self.parse_punctuation(">")
            parts = self.parse_comma_separated_list(self.Delimiter.SQUARE, self._parse_location)
            return FusedLoc(ArrayAttr(parts), NoneAttr())
        return super()._parse_location()

    def _parse_optional_builtin_parametrized_attr(self) -> Attribute | None:
        if self.parse_optional_keyword("sparse"):
            return _parse_sparse(self)
        return super()._parse_optional_builtin_parametrized_attr()

    @cached_property
    def blobs(self) -> dict[str, np.ndarray]:
        """The bytes of each resource. xDSL would keep them as text, on the dialect, for all modules together."""
        return {}

    def _parse_dialect_resource_handle(self, *where: object) -> str:
        """xDSL numbers a handle that any earlier module used."""
        return self.parse_optional_str_literal() or self.parse_identifier(context_msg=" for a resource")

    def _parse_resource(self, *where: object) -> None:
        name = self._parse_dialect_resource_handle()
        self.parse_punctuation(":")
        token = self._parse_token(MLIRTokenKind.STRING_LIT, "expected a string")
        try:
            raw = bytes.fromhex(token.text[3:-1] if token.text.startswith('"0x') else "-")
        except ValueError:
            self.raise_error("a resource must be hexadecimal, and start with 0x", token.span.start)
        self.blobs[name] = np.frombuffer(raw[_ALIGNMENT_BYTES:], np.uint8)

    def _parse_external_resources(self) -> None:
        """`{ mlir_reproducer: { pipeline: "...", verify_each: true } }`"""

        def parse_group() -> None:
            name = self.parse_identifier()
            self.parse_punctuation(":")
            self.settings[name] = dict(self.parse_comma_separated_list(self.Delimiter.BRACES, parse_entry))

        def parse_entry() -> tuple[str, Attribute]:
            name = self.parse_identifier()
            self.parse_punctuation(":")
            return name, self.parse_attribute()

        self.parse_comma_separated_list(self.Delimiter.BRACES, parse_group)

    @cached_property
    def settings(self) -> dict[str, dict[str, Attribute]]:
        """The external resources, by their group."""
        return {}

    def _parse_tensor_attrs(self) -> TensorType[Attribute] | UnrankedTensorType[Attribute]:
        start = self.pos
        found = super()._parse_tensor_attrs()
        if isinstance(found.element_type, TensorType | UnrankedTensorType):
            self.raise_error(f"{found.element_type} cannot be the element of a tensor", start)
        return found


def _parse_sparse(parser: AttrParser) -> Attribute:
    """`sparse<[[0, 1], [2, 0]], [1.5, 2.5]> : tensor<3x2xf32>`, as the dense tensor that it stands for."""
    start = parser.pos
    indices = list[constants.Literal]()
    values = list[constants.Literal]()
    with parser.in_angle_brackets():
        if parser._current_token.kind != MLIRTokenKind.GREATER:
            indices = parser._parse_tensor_literal()[0]
            parser.parse_punctuation(",")
            values = parser._parse_tensor_literal()[0]
    parser.parse_punctuation(":")
    shaped: Any = parser._parse_dense_literal_type()
    shape = shaped.get_shape()
    element = shaped.element_type
    constants.check_size(parser, math.prod(shape) * element.compile_time_size)
    rows = np.zeros((math.prod(shape), element.compile_time_size), np.uint8)
    if values:
        packed = np.frombuffer(constants.pack(parser, values, element), np.uint8).reshape(len(values), -1)
        # Equal coordinates may be written once.
        flat = [index.to_int(parser) for index in indices] * (len(shape) if len(indices) == 1 else 1)
        try:
            rows[np.ravel_multi_index(tuple(np.reshape(flat, (-1, len(shape))).T), shape)] = packed
        except (ValueError, TypeError):
            parser.raise_error(f"these indices and values do not fit {shaped}", start)
    return DenseIntOrFPElementsAttr(shaped, constants.held(rows.reshape(-1)))
