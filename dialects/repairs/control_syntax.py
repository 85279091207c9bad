"""The ops of `scf` that xDSL has, made to accept all of upstream's syntax."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType, i1
from xdsl.ir import Operation, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from unspool.dialects.repairs.linalg.operands import parse_results
from unspool.dialects.repairs.patching import patch

_parse_while_with_operands = scf.WhileOp.parse


def parse_carried(parser: Parser, keyword: str) -> tuple[list[Parser.Argument], Sequence[SSAValue]]:
    """`iter_args(%sum = %zero) -> (f32)`, which may be left out: the arguments, and the values that they start from."""

    def parse_pair() -> tuple[Parser.UnresolvedArgument, UnresolvedOperand]:
        argument = parser.parse_argument(expect_type=False)
        parser.parse_punctuation("=")
        return argument, parser.parse_unresolved_operand()

    if not parser.parse_optional_keyword(keyword):
        return [], ()
    position = parser.pos
    pairs = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_pair)
    starts = parser.resolve_operands([start for _, start in pairs], parse_results(parser), position)
    return [argument.resolve(start.type) for (argument, _), start in zip(pairs, starts)], starts


def _parse_for(cls: type[scf.ForOp], parser: Parser) -> Operation:
    """xDSL wants parentheses around even one type, here and in an `scf.if`."""
    if parser.parse_optional_keyword("unsigned"):
        parser.raise_error("an scf.for that compares without signs is not supported")
    index = parser.parse_argument(expect_type=False)
    names = []
    for word in ("=", "to", "step"):
        parser.parse_characters(word)
        names.append(parser.parse_unresolved_operand())
    arguments, starts = parse_carried(parser, "iter_args")
    counter = parser.parse_type() if parser.parse_optional_punctuation(":") else IndexType()
    limits = [parser.resolve_operand(name, counter) for name in names]
    body = parser.parse_region([index.resolve(counter), *arguments])
    if not starts and not isinstance(body.blocks[-1].last_op, scf.YieldOp):
        body.blocks[-1].add_op(scf.YieldOp())
    types = [start.type for start in starts]
    attributes = parser.parse_optional_attr_dict()
    return cls.create(operands=[*limits, *starts], result_types=types, attributes=attributes, regions=[body])


def _parse_if(cls: type[scf.IfOp], parser: Parser) -> Operation:
    condition = parser.parse_operand(i1)
    types = parse_results(parser)
    then = cls.parse_region_with_yield(parser)
    otherwise = cls.parse_region_with_yield(parser) if parser.parse_optional_keyword("else") else Region()
    return cls(condition, types, then, otherwise, parser.parse_optional_attr_dict())


def _parse_while(cls: type[scf.WhileOp], parser: Parser) -> Operation:
    """Upstream leaves out an empty list of operands."""
    if not parser.parse_optional_punctuation(":"):
        return _parse_while_with_operands(parser)
    types = parser.parse_function_type().outputs.data
    before = parser.parse_region()
    parser.parse_keyword("do")
    op = cls((), types, before, parser.parse_region())
    if attributes := parser.parse_optional_attr_dict_with_keyword():
        op.attributes |= attributes.data
    return op


def _print_parallel(op: scf.ParallelOp, printer: Printer) -> None:
    groups = {" ": op.body.block.args, " = ": op.lowerBound, " to ": op.upperBound, " step ": op.step}
    for prefix, values in {**groups, **({" init ": op.initVals} if op.initVals else {})}.items():
        printer.print_string(prefix)
        with printer.in_parens():
            printer.print_list(values, printer.print_ssa_value)
    if op.results:
        printer.print_string(" -> ")
        with printer.in_parens():
            printer.print_list(op.result_types, printer.print_attribute)
    printer.print_string(" ")
    printer.print_region(op.body, print_entry_block_args=False)
    printer.print_op_attributes(op.attributes)


def _parse_parallel(cls: type[scf.ParallelOp], parser: Parser) -> Operation:
    def operands() -> list[SSAValue]:
        return parser.parse_comma_separated_list(parser.Delimiter.PAREN, lambda: parser.parse_operand(IndexType()))

    names = parser.parse_comma_separated_list(parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False))
    limits = []
    for word in ("=", "to", "step"):
        parser.parse_characters(word)
        limits.append(operands())
    initial: Sequence[SSAValue] = ()
    if parser.parse_optional_keyword("init"):
        given = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_unresolved_operand)
        parser.parse_punctuation("->")
        types = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
        initial = parser.resolve_operands(given, types or [parser.parse_type()], parser.pos)
    body = parser.parse_region([name.resolve(IndexType()) for name in names])
    if not isinstance(body.block.last_op, scf.ReduceOp):
        body.block.add_op(scf.ReduceOp())
    op = cls(limits[0], limits[1], limits[2], body, initial)
    op.attributes |= parser.parse_optional_attr_dict()
    return op


def repair() -> None:
    patch(scf.ForOp, parse=classmethod(_parse_for))
    patch(scf.IfOp, parse=classmethod(_parse_if))
    patch(scf.WhileOp, parse=classmethod(_parse_while))
    patch(scf.ParallelOp, print=_print_parallel, parse=classmethod(_parse_parallel))
