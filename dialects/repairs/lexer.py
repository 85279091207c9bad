"""A lexer that gives the tokens of xDSL's, and finds each usual one with a single regular expression."""

from __future__ import annotations

import re

from xdsl.utils.lexer import Input, Span, Token
from xdsl.utils.mlir_lexer import KIND_BY_PUNCTUATION_SPELLING, MLIRLexer, MLIRTokenKind

SPACE = r"\s*+(?://[^\n]*+\s*+)*+"
"""What may stand between two tokens."""

_SUFFIX = r"(?:\d++|[a-zA-Z$._-][\w$.-]*+)"
_LONGEST_FIRST = sorted(KIND_BY_PUNCTUATION_SPELLING, key=len, reverse=True)
_FORMS: dict[MLIRTokenKind | None, str] = {
    None: "|".join(map(re.escape, _LONGEST_FIRST)),  # Punctuation, whose text tells its kind.
    MLIRTokenKind.PERCENT_IDENT: f"%{_SUFFIX}",
    MLIRTokenKind.BARE_IDENT: r"[a-zA-Z_][\w$.]*+",
    MLIRTokenKind.STRING_LIT: r'"[^"\\\n\v\f]*+"',
    MLIRTokenKind.FLOAT_LIT: r"\d++\.\d*+(?:[eE][+-]?\d++)?",
    MLIRTokenKind.INTEGER_LIT: r"0x[0-9a-fA-F]++|\d++",
    MLIRTokenKind.HASH_IDENT: f"#{_SUFFIX}",
    MLIRTokenKind.CARET_IDENT: rf"\^{_SUFFIX}",
    MLIRTokenKind.EXCLAMATION_IDENT: f"!{_SUFFIX}",
}
_KIND_OF_GROUP = (None, *_FORMS)
_USUAL_TOKEN = re.compile(f"{SPACE}(?:{'|'.join(f'({form})' for form in _FORMS.values())})", re.ASCII)


class QuickToken(Token[MLIRTokenKind, str]):
    """It holds its text, which the parser always asks for, and makes its span only on demand."""

    __slots__ = ("_input", "kind", "start", "text")
    text: str

    def __init__(self, kind: MLIRTokenKind, text: str, start: int, source: Input[str]) -> None:
        self.kind = kind
        self.text = text
        self.start = start
        self._input = source

    @property
    def span(self) -> Span[str]:  # type: ignore[override]
        span = Span.__new__(Span)
        # The constructor of a frozen dataclass takes three times as long.
        vars(span).update(start=self.start, end=self.start + len(self.text), input=self._input)
        return span


class QuickLexer(MLIRLexer):
    def lex(self) -> QuickToken:
        source = self.input
        found = _USUAL_TOKEN.match(source.content, self.pos)
        if found is None:
            # A symbol, a string with escapes, the end of the text, or a fault.
            token = super().lex()
            return QuickToken(token.kind, token.text, token.span.start, source)
        group = found.lastindex or 0
        text = found[group]
        start, self.pos = found.span(group)
        return QuickToken(_KIND_OF_GROUP[group] or KIND_BY_PUNCTUATION_SPELLING[text], text, start, source)
