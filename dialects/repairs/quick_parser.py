"""xDSL's parser with quicker forms of its most frequent steps. They change no result, and no error."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, FunctionType, IntAttr, LocationAttr, StringAttr
from xdsl.ir import Attribute, AttributeInvT, Region, SSAValue, TypeAttribute
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import KIND_BY_PUNCTUATION_SPELLING, MLIRToken, MLIRTokenKind, PunctuationSpelling

from unspool.dialects.repairs.lexer import SPACE, QuickLexer

_Parsed = TypeVar("_Parsed")

# Each of these ends in a bracket or a whole word, so that what follows it cannot change how it parses.
_SHAPED = r"(?:tensor|memref|vector)<(?:[^<>\n]++|<[^<>\n]*+>)*+>"
_TYPE = re.compile(rf"{_SHAPED}|(?:[fi]\d++|index)(?![\w$.])")
_FUNCTION_TYPE = re.compile(rf"\([^()\n]*+\) -> (?:{_TYPE.pattern}|\([^()\n]*+\))")
_DICTIONARY = re.compile(r"\{[^{}\n]{0,400}+\}")  # A longer one has a constant, which will hardly come again.
_LOCATION = re.compile(r"loc\((?:[^()\n]++|\([^()\n]*+\))*+\)")
_SPACE = re.compile(SPACE, re.ASCII)


def file_location(name: StringAttr, line: int, column: int) -> FileLineColLoc:
    """It skips the checks of the constructors, which would take a tenth of the time that parsing an op takes."""
    location = FileLineColLoc.__new__(FileLineColLoc)
    vars(location).update(filename=name, line=_number(line), column=_number(column))
    return location


def _number(value: int) -> IntAttr:
    number = IntAttr.__new__(IntAttr)
    vars(number)["data"] = value
    return number


class _Operand(UnresolvedOperand):
    """It holds its token, since only an error needs its span."""

    def __init__(self, token: MLIRToken) -> None:
        self.token = token
        self.index = 0

    @property
    def span(self) -> Span:  # type: ignore[override]
        return self.token.span

    @property
    def operand_name(self) -> str:
        return self.token.text[1:]


class _Values(dict[str, tuple[SSAValue, ...]]):
    """The values by name. xDSL copies them for each region, which is quadratic; here a region takes its own out."""

    def copy(self) -> Self:
        return self


class QuickParser(Parser):
    """It parses each spelling of a type, a dictionary or a location once, and shares the result."""

    def __init__(self, ctx: Context, text: str, name: str = "<unknown>") -> None:
        super().__init__(ctx, "", name)
        self._parser_state.lexer = QuickLexer(Input(text, name))
        self._resume_from(0)
        self.ssa_values = _Values()
        self.remembered: dict[Hashable, Any] = {}
        """What has been parsed, by its spelling or its form."""

    def _once(self, spelling: re.Pattern[str], parse: Callable[[], _Parsed]) -> _Parsed:
        """What `parse` gives here, or gave where the same `spelling` stood before."""
        state = self._parser_state
        lexer = state.lexer
        found = spelling.match(lexer.input.content, self.pos)
        if found is None:
            return parse()
        if (known := self.remembered.get(found[0])) is not None:
            lexer.pos = found.end()
            state.current_token = lexer.lex()
            return known
        parsed = parse()
        # The expression knows nothing of strings or arrows, so it may have ended elsewhere than the parser.
        if _SPACE.fullmatch(lexer.input.content, found.end(), self.pos) and found.end() <= self.pos:
            self.remembered[found[0]] = parsed
        return parsed

    def parse_optional_type(self) -> TypeAttribute | None:
        return self._once(_TYPE, super().parse_optional_type)

    def parse_optional_function_type(self) -> FunctionType | None:
        return self._once(_FUNCTION_TYPE, super().parse_optional_function_type)

    def parse_optional_dictionary_attr_dict(self) -> dict[str, Attribute]:
        if self._parser_state.current_token.text != "{":
            return {}
        return dict(self._once(_DICTIONARY, super().parse_optional_dictionary_attr_dict))

    def parse_optional_location(self) -> LocationAttr | None:
        if self._parser_state.current_token.text != "loc":
            return None
        return self._once(_LOCATION, super().parse_optional_location)

    def parse_optional_attribute(self) -> Attribute | None:
        """xDSL tries seven other kinds before a type, which is how it reads the arguments of a block."""
        if _TYPE.match(self.lexer.input.content, self.pos):
            return self.parse_optional_type()
        return super().parse_optional_attribute()

    def parse_optional_region(self, arguments: Sequence[Parser.Argument] | None = None) -> Region | None:
        outside = len(self.ssa_values)
        region = super().parse_optional_region(arguments)
        while len(self.ssa_values) > outside:
            self.ssa_values.popitem()
        return region

    def parse_optional_unresolved_operand(self) -> UnresolvedOperand | None:
        token = self._parse_optional_token(MLIRTokenKind.PERCENT_IDENT)
        if token is None:
            return None
        if self._parser_state.current_token.kind is not MLIRTokenKind.HASH_IDENT:
            return _Operand(token)
        self._resume_from(token.span.start)
        return super().parse_optional_unresolved_operand()

    def parse_unresolved_operand(self, msg: str = "operand expected") -> UnresolvedOperand:
        return self.parse_optional_unresolved_operand() or self.raise_error(msg)

    def resolve_operand(self, operand: UnresolvedOperand, type: AttributeInvT) -> SSAValue[AttributeInvT]:
        values: Any = self.ssa_values.get(operand.operand_name)
        if values and operand.index == 0 and values[0].type is type:
            return values[0]
        return super().resolve_operand(operand, type)

    def parse_comma_separated_list(
        self, delimiter: Parser.Delimiter, parse: Callable[[], _Parsed], context_msg: str = ""
    ) -> list[_Parsed]:
        brackets = delimiter._value_
        if brackets:
            self.parse_characters(brackets[0], context_msg)
            if self.parse_optional_characters(brackets[1]):
                return []
        items = [parse()]
        while self.parse_optional_characters(","):
            items.append(parse())
        if brackets:
            self.parse_characters(brackets[1], context_msg)
        return items

    # Below are xDSL's steps on single tokens, each without the several calls that it is made of there.

    @property
    def pos(self) -> int:
        return self._parser_state.current_token.start  # type: ignore[attr-defined]

    def _parse_optional_token(self, expected_kind: MLIRTokenKind) -> MLIRToken | None:
        state = self._parser_state
        token = state.current_token
        if token.kind is not expected_kind:
            return None
        state.current_token = state.lexer.lex()
        return token

    def parse_optional_characters(self, text: str) -> str | None:
        state = self._parser_state
        if state.current_token.text != text:
            return None
        state.current_token = state.lexer.lex()
        return text

    def parse_optional_punctuation(self, punctuation: PunctuationSpelling) -> PunctuationSpelling | None:
        return punctuation if self._parse_optional_token(KIND_BY_PUNCTUATION_SPELLING[punctuation]) else None

    def parse_punctuation(self, punctuation: PunctuationSpelling, context_msg: str = "") -> PunctuationSpelling:
        return self.parse_optional_punctuation(punctuation) or super().parse_punctuation(punctuation, context_msg)

    def parse_optional_str_literal(self) -> str | None:
        text = self._parser_state.current_token.text
        if "\\" in text or not text.isascii():
            return super().parse_optional_str_literal()
        return text[1:-1] if self._parse_optional_token(MLIRTokenKind.STRING_LIT) else None
