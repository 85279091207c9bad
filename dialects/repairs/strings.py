"""Strings of any script that parse back as strings, and locations whose aliases are defined after their use."""

from __future__ import annotations

import re
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, FusedLoc, NoneAttr
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRTokenKind, StringLiteral

from unspool.dialects.repairs.patching import patch

_lex_string = MLIRLexer._lex_string_literal
_parse_location = AttrParser._parse_location
_NEEDS_ESCAPE = re.compile(rb'[^\x20-\x7e]|["\\]')


def _lex_utf8_string(self: MLIRLexer, start: int) -> Any:
    token = _lex_string(self, start)
    if token.kind == MLIRTokenKind.BYTES_LIT:
        try:
            StringLiteral.from_span(token.span).bytes_contents.decode()
        except UnicodeDecodeError:
            return token
        return type(token)(MLIRTokenKind.STRING_LIT, token.span)
    return token


def _print_bytes(self: Printer, raw: bytes) -> None:
    escaped = _NEEDS_ESCAPE.sub(lambda m: b"\\\\" if m[0] == b"\\" else b"\\%02X" % m[0][0], raw)
    self.print_string(f'"{escaped.decode()}"')


def _parse_aliased_location(self: AttrParser) -> Any:
    """MLIR prints `loc(#loc3)` first, and defines `#loc3` at the end of the file."""
    token = self._current_token
    if token.kind == MLIRTokenKind.HASH_IDENT and token.text not in self.attribute_aliases:
        definitions = self.__dict__.get("_location_definitions")
        if definitions is None:
            matches = re.finditer(r"^(#[\w$.]+) = loc\(", self.lexer.input.content, re.MULTILINE)
            definitions = self.__dict__["_location_definitions"] = {m[1]: m.end() for m in matches}
        # Taking the entry out while it is parsed turns a cycle into an undefined alias.
        if (position := definitions.pop(token.text, None)) is not None:
            location = position
            if isinstance(position, int):
                self._resume_from(position)
                location = self._parse_location()
            definitions[token.text] = location
            self._resume_from(token.span.end)
            return location
    if self.parse_optional_keyword("fused"):
        if self.parse_optional_punctuation("<"):
            self.parse_attribute()  # the metadata, which nothing here reads
            self.parse_punctuation(">")
        parts = self.parse_comma_separated_list(self.Delimiter.SQUARE, self._parse_location)
        return FusedLoc(ArrayAttr(parts), NoneAttr())
    return _parse_location(self)


def repair() -> None:
    # Possessive, so that an unclosed string fails in linear time.
    whole_string = re.compile(r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"')
    patch(MLIRLexer, _lex_string_literal=_lex_utf8_string, _unescaped_characters_regex=whole_string)
    patch(Printer, print_bytes_literal=_print_bytes)
    patch(AttrParser, _parse_location=_parse_aliased_location)
