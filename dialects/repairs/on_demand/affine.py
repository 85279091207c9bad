"""The ops of `affine` that xDSL lacks, and the syntax that it lacks for others. To import this repairs those.

`if`, `parallel` and the two ops on indices are printed in the generic form.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, Self

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    AffineMapAttr,
    AffineSetAttr,
    ArrayAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    TensorType,
    UnitAttr,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.parser.affine_parser import AffineParser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, NoMemoryEffect, Pure

from unspool.dialects.repairs.effects import give
from unspool.dialects.repairs.linalg.operands import parse_results
from unspool.dialects.repairs.memory_rules import (
    add_rule,
    expect,
    expect_an_operand_for_each_unknown,
    shape_of,
    yielded_types,
)
from unspool.dialects.repairs.on_demand.mixed_lists import MixedList, parse_mixed_list
from unspool.dialects.repairs.patching import patch

REDUCTIONS = ["addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"]
REDUCTIONS += ["minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"]
"""`affine.parallel` names each of its reductions by a position among these."""
_INDEX = IndexType()


@irdl_op_definition
class MaxOp(IRDLOperation):
    name = "affine.max"

    arguments = var_operand_def(IndexType)
    result = result_def(IndexType)
    map = prop_def(AffineMapAttr)

    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        indexing = parser.parse_attribute()
        return cls.create(operands=_parse_map_operands(parser), result_types=[_INDEX], properties={"map": indexing})

    def print(self, printer: Printer) -> None:
        affine.MinOp.print(self, printer)  # type: ignore[arg-type]

    def verify_(self) -> None:
        _expect_operands(self.map.data, self.arguments)


def _expect_basis(basis: MixedList, count: int) -> None:
    """The first index needs no size."""
    expect_an_operand_for_each_unknown(basis.static.get_values(), basis.dynamic)
    expect(count and count - len(basis.static) in (0, 1), "expected a size for each index, or for all but the first")
    expect(all(isinstance(size, SSAValue) or size > 0 for size in basis.entries), "a size is not positive")


@irdl_op_definition
class DelinearizeIndexOp(IRDLOperation):
    """`%row, %column = affine.delinearize_index %position into (4, %n) : index, index`"""

    name = "affine.delinearize_index"

    position = operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    indices = var_result_def(IndexType)
    static_basis = prop_def(DenseArrayBase.constr(i64))

    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position = parser.parse_operand(_INDEX)
        parser.parse_keyword("into")
        static, dynamic = parse_mixed_list(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        properties = {"static_basis": static}
        return cls.create(
            operands=[position, *dynamic], result_types=types, properties=properties, attributes=attributes
        )

    def verify_(self) -> None:
        _expect_basis(MixedList(self.static_basis, self.dynamic_basis), len(self.indices))


@irdl_op_definition
class LinearizeIndexOp(IRDLOperation):
    """`%position = affine.linearize_index disjoint [%row, %column] by (4, %n) : index`"""

    name = "affine.linearize_index"

    indices = var_operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    position = result_def(IndexType)
    static_basis = prop_def(DenseArrayBase.constr(i64))
    disjoint = opt_prop_def(Attribute)  # A unit, or in upstream's generic form `false` for none.

    traits = traits_def(Pure())
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        disjoint = UnitAttr() if parser.parse_optional_keyword("disjoint") else None
        indices = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, lambda: parser.parse_operand(_INDEX))
        parser.parse_keyword("by")
        static, dynamic = parse_mixed_list(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.build(
            operands=[indices, dynamic],
            result_types=[parser.parse_type()],
            properties={"static_basis": static, "disjoint": disjoint},
            attributes=attributes,
        )

    def verify_(self) -> None:
        _expect_basis(MixedList(self.static_basis, self.dynamic_basis), len(self.indices))


def _parse_map_operands(parser: Parser) -> list[SSAValue]:
    """`(%i, %j)[%n]`, in which the symbols may be left out."""
    dimensions = parser.parse_comma_separated_list(parser.Delimiter.PAREN, lambda: parser.parse_operand(_INDEX))
    symbols = parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, lambda: parser.parse_operand(_INDEX))
    return [*dimensions, *(symbols or ())]


def _expect_operands(space: Any, operands: Sequence[SSAValue]) -> None:
    expect(len(operands) == space.num_dims + space.num_symbols, "expected an operand for each dimension and symbol")


class _Expressions:
    """Reads expressions that name values, such as `%i + symbol(%n)`, into one map."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._dimensions: dict[SSAValue, int] = {}
        self._symbols: dict[SSAValue, int] = {}
        self._results: list[AffineExpr] = []

    def _parse_value(self) -> AffineExpr | None:
        parser = self._parser
        if parser.parse_optional_keyword("symbol"):
            with parser.in_parens():
                return AffineExpr.symbol(self._symbols.setdefault(parser.parse_operand(_INDEX), len(self._symbols)))
        if (value := parser.parse_optional_operand(_INDEX)) is None:
            return None
        return AffineExpr.dimension(self._dimensions.setdefault(value, len(self._dimensions)))

    def parse_one(self) -> None:
        self._results.append(AffineParser(self._parser._parser_state)._parse_affine_expr(self._parse_value))

    def finish(self) -> tuple[AffineMap, list[SSAValue]]:
        indexing = AffineMap(len(self._dimensions), len(self._symbols), tuple(self._results))
        return indexing, [*self._dimensions, *self._symbols]


def _parse_subscripts(parser: Parser) -> tuple[AffineMap, list[SSAValue]]:
    """xDSL takes every value for a symbol, and cannot read `symbol(%n)`."""
    expressions = _Expressions(parser)
    parser.parse_comma_separated_list(parser.Delimiter.SQUARE, expressions.parse_one)
    return expressions.finish()


def _print_subscripts(printer: Printer, indexing: AffineMap, operands: Sequence[SSAValue]) -> None:
    text = ", ".join(map(str, indexing.results))
    for piece in re.split(r"\b([ds]\d+)\b", f"[{text}]"):
        if re.fullmatch(r"d\d+", piece):
            printer.print_ssa_value(operands[int(piece[1:])])
        elif re.fullmatch(r"s\d+", piece):
            printer.print_string("symbol")
            with printer.in_parens():
                printer.print_ssa_value(operands[indexing.num_dims + int(piece[1:])])
        else:
            printer.print_string(piece)


def _verify_access(op: affine.LoadOp | affine.StoreOp) -> None:
    _expect_operands(op.map.data, op.indices)
    expect(len(op.map.data.results) == len(shape_of(op.memref)), "expected an index for each axis")


def _parse_body(parser: Parser, arguments: Sequence[Parser.Argument] = ()) -> Region:
    """The `affine.yield` of nothing may be left out."""
    body = parser.parse_region(arguments)
    if not body.blocks:
        body.add_block(Block())
    if not isinstance(body.block.last_op, affine.YieldOp):
        body.block.add_op(affine.YieldOp.get())
    return body


def _verify_yields(op: Operation) -> None:
    for region in op.regions:
        expect(len(region.blocks) <= 1, "expected a region of one block")
        ends_well = not region.blocks or isinstance(region.block.last_op, affine.YieldOp)
        yielded = yielded_types(region.block) if region.blocks else []
        expect(ends_well and yielded == list(op.result_types), "a region does not yield the types of the results")


def _verify_for(op: affine.ForOp) -> None:
    expect(op.step.value.data > 0, "the step is not positive")
    _verify_yields(op)


def _parse_if(cls: type[Operation], parser: Parser) -> Operation:
    properties = {"condition": parser.parse_attribute()}
    operands = _parse_map_operands(parser)
    types = parse_results(parser)
    regions = [_parse_body(parser), _parse_body(parser) if parser.parse_optional_keyword("else") else Region()]
    attributes = parser.parse_optional_attr_dict()
    return cls.create(
        operands=operands, result_types=types, properties=properties, attributes=attributes, regions=regions
    )


def _verify_if(op: affine.IfOp) -> None:
    assert isinstance(op.condition, AffineSetAttr)
    _expect_operands(op.condition.data, op.args)
    _verify_yields(op)


def _parse_bounds(parser: Parser, side: str, extreme: str) -> tuple[dict[str, Attribute], list[SSAValue]]:
    """`(0, max(%i, 1))`: one map for the bounds of all loops, and how many of its results each loop has."""
    expressions = _Expressions(parser)

    def parse_group() -> int:
        if parser.parse_optional_keyword(extreme):
            return len(parser.parse_comma_separated_list(parser.Delimiter.PAREN, expressions.parse_one))
        expressions.parse_one()
        return 1

    counts = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_group)
    indexing, operands = expressions.finish()
    groups = DenseIntOrFPElementsAttr.from_list(TensorType(i32, [len(counts)]), counts)
    return {f"{side}BoundsMap": AffineMapAttr(indexing), f"{side}BoundsGroups": groups}, operands


def _parse_numbers(parser: Parser, keyword: str, parse: Callable[[], int], default: Sequence[int]) -> Attribute:
    is_given = parser.parse_optional_keyword(keyword)
    numbers = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse) if is_given else default
    return ArrayAttr(IntegerAttr(number, i64) for number in numbers)


def _parse_parallel(cls: type[Operation], parser: Parser) -> Operation:
    def parse_reduction() -> int:
        if (name := parser.parse_str_literal()) not in REDUCTIONS:
            parser.raise_error(f"affine.parallel has no reduction '{name}'")
        return REDUCTIONS.index(name)

    names = parser.parse_comma_separated_list(parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False))
    parser.parse_punctuation("=")
    lower, lower_operands = _parse_bounds(parser, "lower", "max")
    parser.parse_keyword("to")
    upper, upper_operands = _parse_bounds(parser, "upper", "min")
    steps = _parse_numbers(parser, "step", parser.parse_integer, [1] * len(names))
    reductions = _parse_numbers(parser, "reduce", parse_reduction, [])
    return cls.create(
        operands=[*lower_operands, *upper_operands],
        result_types=parse_results(parser),
        properties={**lower, **upper, "steps": steps, "reductions": reductions},
        regions=[_parse_body(parser, [name.resolve(_INDEX) for name in names])],
        attributes=parser.parse_optional_attr_dict(),
    )


def _verify_parallel(op: Any) -> None:
    """It takes the place of xDSL's rules, which want reductions as strings, and an operand for each."""
    rank = len(op.steps)
    sides = [(op.lowerBoundsMap.data, op.lowerBoundsGroups), (op.upperBoundsMap.data, op.upperBoundsGroups)]
    for indexing, groups in sides:
        counts = groups.get_values()
        is_grouped = len(counts) == rank and min(counts, default=1) > 0 and sum(counts) == len(indexing.results)
        expect(is_grouped, "expected a start, an end and a step for each loop")
    count = sum(indexing.num_dims + indexing.num_symbols for indexing, _ in sides)
    expect(op.operand_types == (_INDEX,) * count, "expected an operand for each dimension and symbol")
    expect(op.body.block.arg_types == (_INDEX,) * rank, "expected an index for each loop")
    expect(all(step.value.data > 0 for step in op.steps), "a step is not positive")
    kinds = [kind.value.data for kind in op.reductions]
    is_reduced = len(kinds) == len(op.results) and set(kinds) <= set(range(len(REDUCTIONS)))
    expect(is_reduced, "expected a reduction for each result")
    _verify_yields(op)


def _repair() -> None:
    give(NoMemoryEffect(), affine.MinOp)
    give(MemoryReadEffect(), affine.LoadOp)
    patch(Parser, parse_affine_map_of_ssa_ids=_parse_subscripts)
    affine._print_affine_map_of_ssa_ids = _print_subscripts  # type: ignore[assignment]
    for access in (affine.LoadOp, affine.StoreOp, affine.VectorLoadOp, affine.VectorStoreOp):
        add_rule(access, _verify_access)
    add_rule(affine.ForOp, _verify_for)
    add_rule(affine.IfOp, _verify_if)
    patch(affine.IfOp, parse=classmethod(_parse_if))
    patch(affine.ParallelOp, parse=classmethod(_parse_parallel), verify_=_verify_parallel)


_repair()
OPS = (DelinearizeIndexOp, LinearizeIndexOp, MaxOp)
