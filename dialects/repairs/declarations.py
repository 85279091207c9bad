"""The attributes of the arguments and results of a function without a body, which xDSL's syntax drops."""

from __future__ import annotations

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr
from xdsl.dialects.func import FuncOp
from xdsl.dialects.utils.format import _print_func_outputs, print_func_output
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRTokenKind

from unspool.dialects.repairs.patching import patch

_parse_function = FuncOp.parse
_print_function = FuncOp.print


def _attributes_of_unnamed_arguments(parser: Parser) -> list[DictionaryAttr]:
    """It looks ahead, and leaves the parser where it was."""

    def parse_argument() -> DictionaryAttr:
        parser.parse_type()
        attributes = parser.parse_optional_dictionary_attr_dict()
        parser.parse_optional_location()
        return DictionaryAttr(attributes)

    start = parser.pos
    parser.parse_optional_visibility_keyword()
    parser.parse_symbol_name()
    parser.parse_characters("(")
    found = []
    while parser._current_token.kind not in (MLIRTokenKind.PERCENT_IDENT, MLIRTokenKind.R_PAREN):
        found.append(parse_argument())
        if not parser.parse_optional_punctuation(","):
            break
    parser._resume_from(start)
    return found


def _parse(cls: type[FuncOp], parser: Parser) -> FuncOp:
    attributes = _attributes_of_unnamed_arguments(parser)
    function = _parse_function(parser)
    if any(own.data for own in attributes):
        function.arg_attrs = ArrayAttr(attributes)
    return function


def _print(self: FuncOp, printer: Printer) -> None:
    if self.body.blocks or (self.arg_attrs is None and self.res_attrs is None):
        _print_function(self, printer)
        return
    printer.print_string(f" {self.sym_visibility.data} " if self.sym_visibility else " ")
    printer.print_symbol_name(self.sym_name)
    inputs = self.function_type.inputs.data
    arguments = zip(inputs, self.arg_attrs or [None] * len(inputs))
    with printer.in_parens():
        printer.print_list(arguments, lambda argument: print_func_output(printer, *argument))
    _print_func_outputs(printer, self.function_type.outputs.data, self.res_attrs)
    printer.print_op_attributes(self.attributes, print_keyword=True)


def repair() -> None:
    patch(FuncOp, parse=classmethod(_parse), print=_print)
