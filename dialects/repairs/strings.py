"""Strings of any script that parse back as strings."""

from __future__ import annotations

import re

from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral

from unspool.dialects.repairs.patching import patch

_lex_string = MLIRLexer._lex_string_literal
_NEEDS_ESCAPE = re.compile(rb'[^\x20-\x7e]|["\\]')


def _lex_utf8_string(self: MLIRLexer, start: int) -> MLIRToken:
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


def repair() -> None:
    # Possessive, so that an unclosed string fails in linear time.
    whole_string = re.compile(r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"')
    patch(MLIRLexer, _lex_string_literal=_lex_utf8_string, _unescaped_characters_regex=whole_string)
    patch(Printer, print_bytes_literal=_print_bytes)
