"""Attribute literals of upstream MLIR that xDSL spells differently or cannot read."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, TensorType, i64
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr
from xdsl.parser import AffineParser, AttrParser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRToken, MLIRTokenKind, StringLiteral

from unspool.dialects.repairs import constants
from unspool.dialects.repairs.patching import patch

STRING_TENSORS: dict[type[Attribute], Callable[[list[bytes], TensorType], Attribute]] = {}
"""For an element type of strings, what makes the attribute of `dense<["a", "b"]>` from its values and its type."""

_STRINGS = (MLIRTokenKind.STRING_LIT, MLIRTokenKind.BYTES_LIT)
_combine_affine = AffineParser._create_binop_expr
_parse_dense = AttrParser._parse_builtin_dense_attr


def _print_array(self: ArrayAttr[Attribute], printer: Printer) -> None:
    """Upstream leaves out the default integer type in an array: `[1, 1]`."""

    def print_item(item: Attribute) -> None:
        if isinstance(item, IntegerAttr) and item.type == i64:
            printer.print_int(item.value.data)
        else:
            printer.print_attribute(item)

    with printer.in_square_brackets():
        printer.print_list(self.data, print_item)


def _parse_strings(parser: AttrParser) -> list[bytes]:
    rows = parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, lambda: _parse_strings(parser))
    if rows is not None:
        return [text for row in rows for text in row]
    if parser._current_token.kind not in _STRINGS:
        parser.raise_error("expected a string")
    return [StringLiteral.from_span(parser._consume_token().span).bytes_contents]


def _parse_dense_or_strings(self: AttrParser) -> Attribute:
    start = self.pos
    self.parse_punctuation("<", " in dense attribute")
    first = self.pos
    while self.parse_optional_punctuation("["):
        pass
    token = self._current_token
    if token.kind not in _STRINGS or (token.span.start == first and token.text.startswith('"0x')):
        self._resume_from(start)
        return _parse_dense(self)
    self._resume_from(first)
    values = _parse_strings(self)
    self.parse_punctuation(">", " in dense attribute")
    self.parse_punctuation(":", " in dense attribute")
    shaped = self.parse_type()
    if not (isinstance(shaped, TensorType) and type(shaped.element_type) in STRING_TENSORS):
        self.raise_error("expected numbers, or a hexadecimal string that starts with 0x", start)
    if len(values) == 1 and shaped.has_static_shape():
        constants.check_size(self, 1024 * shaped.element_count())  # about what an attribute of its own takes
        values *= shaped.element_count()
    return STRING_TENSORS[type(shaped.element_type)](values, shaped)


def _combine(self: AffineParser, a: AffineExpr, b: AffineExpr, operator: MLIRToken) -> AffineExpr:
    """A map may multiply and divide by a symbol."""
    try:
        return _combine_affine(self, a, b, operator)
    except NotImplementedError:
        return AffineBinaryOpExpr(next(kind for kind in AffineBinaryOpKind if kind.get_token() == operator.text), a, b)


def repair() -> None:
    patch(AffineParser, _create_binop_expr=_combine)
    patch(ArrayAttr, print_builtin=_print_array)
    patch(AttrParser, _parse_builtin_dense_attr=_parse_dense_or_strings)
