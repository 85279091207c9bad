"""A quicker parse of the ops that declare their syntax, such as those of `arith`.

xDSL checks and infers the types of each, and then lays out its operands. All of that follows from what the text has
spelled, so it is done once for ops that differ only in their values.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from xdsl.ir import Attribute
from xdsl.irdl import IRDLOperation
from xdsl.irdl.declarative_assembly_format import FormatProgram, ParsingState
from xdsl.parser import Parser

from unspool.dialects.repairs.patching import patch
from unspool.dialects.repairs.quick_parser import QuickParser

_slow_parse = FormatProgram.parse


class _Inferred(NamedTuple):
    operand_types: Sequence[Attribute]
    result_types: Sequence[Attribute]
    properties: dict[str, Attribute]
    attributes: dict[str, Attribute]
    spelled: ParsingState
    """Keeps the types alive, by whose identity this is found."""


def _form(state: ParsingState) -> Hashable:
    types = [None if group is None else tuple(map(id, group)) for group in state.operand_types + state.result_types]
    counts = [len(group or ()) for group in state.operands]
    return state.op_type, *counts, *types, *state.properties.items(), "attributes", *state.attributes.items()


def _build(program: FormatProgram, parser: Parser, state: Any) -> IRDLOperation:
    """The steps of xDSL's own."""
    definition = state.op_type.get_irdl_definition()
    program.resolve_constraint_variables(state, definition)
    operand_types = program.resolve_operand_types(state, definition)
    result_types = program.resolve_result_types(state, definition)
    groups = zip(state.operands, operand_types, strict=True)
    operands = [parser.resolve_operands(group, types, parser.pos) for group, types in groups]
    return state.op_type.build(
        operands=operands, result_types=result_types, properties=state.properties, attributes=state.attributes
    )


def _parse(self: FormatProgram, parser: Parser, op_type: type[IRDLOperation]) -> IRDLOperation:
    definition = op_type.get_irdl_definition()
    if not isinstance(parser, QuickParser) or definition.regions or definition.successors or not definition.operands:
        return _slow_parse(self, parser, op_type)
    state: Any = ParsingState(op_type)
    for directive in self.stmts:
        directive.parse(parser, state)

    form = _form(state)
    known = parser.remembered.get(form)
    if known is None:
        op = _build(self, parser, state)
        parser.remembered[form] = _Inferred(
            op.operand_types, op.result_types, dict(op.properties), dict(op.attributes), state
        )
        return op
    return op_type.create(
        operands=list(map(parser.resolve_operand, chain(*state.operands), known.operand_types)),
        result_types=known.result_types,
        properties=known.properties | state.properties,
        attributes=known.attributes | state.attributes,
    )


def repair() -> None:
    patch(FormatProgram, parse=_parse)
