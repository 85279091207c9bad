"""The ops of `scf` that xDSL lacks."""

from __future__ import annotations

from typing import Self

from xdsl.dialects.builtin import DYNAMIC_INDEX, ArrayAttr, DenseArrayBase, IndexType, TensorType, i64
from xdsl.dialects.utils import print_assignment, print_dynamic_index_list
from xdsl.ir import Block, Region
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, NoTerminator

from unspool.dialects.repairs.control_syntax import parse_carried
from unspool.dialects.repairs.memory_rules import expect, expect_an_operand_for_each_unknown
from unspool.dialects.repairs.on_demand.mixed_lists import MixedList, parse_mixed_list

_STATIC_LIMITS = ("staticLowerBound", "staticUpperBound", "staticStep")


@irdl_op_definition
class InParallelOp(IRDLOperation):
    name = "scf.forall.in_parallel"

    body = region_def("single_block")

    traits = traits_def(IsTerminator(), NoTerminator())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        body = parser.parse_region()
        return cls.create(
            regions=[body if body.blocks else Region(Block())], attributes=parser.parse_optional_attr_dict()
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_region(self.body, print_empty_block=False)
        printer.print_op_attributes(self.attributes)

    def verify_(self) -> None:
        expect(isinstance(self.parent_op(), ForallOp), "expected at the end of an scf.forall")


@irdl_op_definition
class ForallOp(IRDLOperation):
    """`scf.forall (%i) = (0) to (%n) step (4) shared_outs(%y = %start) -> (tensor<?xf32>) { ... }`"""

    name = "scf.forall"

    dynamicLowerBound = var_operand_def(IndexType)
    dynamicUpperBound = var_operand_def(IndexType)
    dynamicStep = var_operand_def(IndexType)
    outputs = var_operand_def(TensorType)
    res = var_result_def()
    staticLowerBound = prop_def(DenseArrayBase.constr(i64))
    staticUpperBound = prop_def(DenseArrayBase.constr(i64))
    staticStep = prop_def(DenseArrayBase.constr(i64))
    mapping = opt_prop_def(ArrayAttr)
    body = region_def("single_block")

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    @property
    def limits(self) -> list[MixedList]:
        """The starts of the loops, their ends and their steps."""
        return [
            MixedList(self.staticLowerBound, self.dynamicLowerBound),
            MixedList(self.staticUpperBound, self.dynamicUpperBound),
            MixedList(self.staticStep, self.dynamicStep),
        ]

    def verify_(self) -> None:
        block = self.body.block
        rank = len(self.staticStep)
        for static, dynamic in self.limits:
            expect(len(static) == rank, "expected a start, an end and a step for each loop")
            expect_an_operand_for_each_unknown(static.get_values(), dynamic)
        expect(
            all(step > 0 or step == DYNAMIC_INDEX for step in self.staticStep.get_values()), "a step is not positive"
        )
        expect(self.outputs.types == self.result_types, "expected a result of the type of each output")
        expect(block.arg_types == (*[IndexType()] * rank, *self.result_types), "expected the indices and the outputs")
        expect(isinstance(block.last_op, InParallelOp), "expected scf.forall.in_parallel at the end")
        assert isinstance(block.last_op, InParallelOp)
        for update in block.last_op.body.ops:
            is_update = update.name == "tensor.parallel_insert_slice" and update.operands[1] in block.args[rank:]
            expect(is_update, "scf.forall.in_parallel may only insert slices into the shared outputs")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        indices = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False)
        )
        limits = _parse_limits(parser, len(indices))
        shared, outputs = parse_carried(parser, "shared_outs")
        body = parser.parse_region([*(index.resolve(IndexType()) for index in indices), *shared])
        if not isinstance(body.block.last_op, InParallelOp):
            body.block.add_op(InParallelOp.create(regions=[Region(Block())]))
        attributes = parser.parse_optional_attr_dict()
        return cls.build(
            operands=[*(limit.dynamic for limit in limits), outputs],
            result_types=[[output.type for output in outputs]],
            properties={
                **{name: limit.static for name, limit in zip(_STATIC_LIMITS, limits)},
                "mapping": attributes.pop("mapping", None),
            },
            attributes=attributes,
            regions=[body],
        )

    def print(self, printer: Printer) -> None:
        rank = len(self.staticStep)
        arguments = self.body.block.args
        printer.print_string(" ")
        with printer.in_parens():
            printer.print_list(arguments[:rank], printer.print_ssa_value)
        for word, (static, dynamic) in zip(("=", "to", "step"), self.limits):
            printer.print_string(f" {word} ")
            print_dynamic_index_list(
                printer, DYNAMIC_INDEX, dynamic, static.get_values(), delimiter=Parser.Delimiter.PAREN
            )
        if self.outputs:
            printer.print_string(" shared_outs")
            with printer.in_parens():
                printer.print_list(zip(arguments[rank:], self.outputs), lambda pair: print_assignment(printer, *pair))
            printer.print_string(" -> ")
            with printer.in_parens():
                printer.print_list(self.result_types, printer.print_attribute)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False, print_block_terminators=bool(self.outputs))
        printer.print_op_attributes(({"mapping": self.mapping} if self.mapping else {}) | self.attributes)


def _parse_limits(parser: Parser, rank: int) -> list[MixedList]:
    """`= (0) to (8) step (1)`, or `in (8)`, which means the same."""
    if parser.parse_optional_keyword("in"):
        zeros, ones = (MixedList(DenseArrayBase.from_list(i64, [number] * rank), ()) for number in (0, 1))
        return [zeros, parse_mixed_list(parser), ones]
    limits = []
    for word in ("=", "to", "step"):
        parser.parse_characters(word)
        limits.append(parse_mixed_list(parser))
    return limits


OPS = (ForallOp, InParallelOp)
