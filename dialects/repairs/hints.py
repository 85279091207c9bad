"""The keywords between an arith op's operands and its type, where xDSL lacks them.

%y = arith.truncf %x to_nearest_even fastmath<contract> : f32 to f16
%q = arith.divsi %a, %b exact : i32
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, UnitAttr, i32
from xdsl.ir import Attribute, Operation
from xdsl.irdl import AttrConstraint, AttrSetConstraint, BaseAttr, IRDLOperation, OptPropertyDef
from xdsl.parser import Parser
from xdsl.printer import Printer

from unspool.dialects.repairs.patching import patch

ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
"""The property `roundingmode` is a position among these."""
_CONSTRAINTS: dict[str, AttrConstraint] = {
    "roundingmode": AttrSetConstraint.get(*(IntegerAttr(mode, i32) for mode in range(len(ROUNDING_MODES)))),
    "isExact": BaseAttr(UnitAttr),
    "fastmath": BaseAttr(arith.FastMathFlagsAttr),
    "overflowFlags": BaseAttr(arith.IntegerOverflowAttr),
}
"""By the name of the keyword's property."""


def _parse_rounding(parser: Parser) -> Attribute | None:
    mode = parser.parse_optional_keyword_in(ROUNDING_MODES)
    return None if mode is None else IntegerAttr(ROUNDING_MODES.index(mode), i32)


def _parse_flags(keyword: str, kind: Any, parser: Parser) -> Attribute | None:
    return kind(kind.parse_parameter(parser)) if parser.parse_optional_keyword(keyword) else None


_PARSERS: dict[str, Callable[[Parser], Attribute | None]] = {
    "roundingmode": _parse_rounding,
    "isExact": lambda parser: UnitAttr() if parser.parse_optional_keyword("exact") else None,
    "fastmath": partial(_parse_flags, "fastmath", arith.FastMathFlagsAttr),
    "overflowFlags": partial(_parse_flags, "overflow", arith.IntegerOverflowAttr),
}


def _print_hint(printer: Printer, name: str, value: Any) -> None:
    if name == "roundingmode":
        printer.print_string(f" {ROUNDING_MODES[value.value.data]}")
    elif name == "isExact":
        printer.print_string(" exact")
    elif value.data:
        printer.print_string(" fastmath" if name == "fastmath" else " overflow")
        value.print_parameter(printer)


def give_syntax(kind: type[IRDLOperation], *hints: str, is_cast: bool) -> None:
    """A cast spells the type of each operand and of its result. Any other op has one type."""

    def parse(cls: type[Operation], parser: Parser) -> Operation:
        names = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)
        properties = {name: found for name in hints if (found := _PARSERS[name](parser)) is not None}
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        if is_cast:
            types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
            parser.parse_keyword("to")
        result = parser.parse_type()
        operands = parser.resolve_operands(names, types if is_cast else [result] * len(names), parser.pos)
        return cls.create(operands=operands, result_types=[result], properties=properties, attributes=attributes)

    def print_op(op: Operation, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(op.operands, printer.print_ssa_value)
        for name in hints:
            if name in op.properties:
                _print_hint(printer, name, op.properties[name])
        printer.print_op_attributes(op.attributes)
        printer.print_string(" : ")
        if is_cast:
            printer.print_list(op.operand_types, printer.print_attribute)
            printer.print_string(" to ")
        printer.print_attribute(op.results[0].type)

    for name in hints:
        kind.get_irdl_definition().properties[name] = OptPropertyDef(_CONSTRAINTS[name])
    patch(kind, parse=classmethod(parse), print=print_op)


def repair() -> None:
    give_syntax(arith.ExtFOp, "fastmath", is_cast=True)
    give_syntax(arith.TruncFOp, "roundingmode", "fastmath", is_cast=True)
    give_syntax(arith.TruncIOp, "overflowFlags", is_cast=True)
    for kind in (arith.DivSIOp, arith.DivUIOp, arith.ShRSIOp, arith.ShRUIOp):
        give_syntax(kind, "isExact", is_cast=False)
