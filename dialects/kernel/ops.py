"""A kernel, and a group of kernels that run a block of rows at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self, TypeVar

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, TensorType, i64
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove, IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException

from unspool.dialects.core import elements
from unspool.dialects.kernel.attributes import (
    Order,
    Orders,
    Packing,
    Part,
    Schedule,
    as_attribute,
    decision_in,
    parse_value,
)

_Item = TypeVar("_Item")
_MOST_ROWS = 1 << 20


def in_order(axes: Sequence[_Item], order: Order) -> tuple[_Item, ...]:
    """A shape or an index of a tensor, as that of the memory which holds it in `order`."""
    return tuple(axes[axis] for axis in order) if order else tuple(axes)


def inverse(order: Order) -> Order:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def stored_type(found: Attribute, order: Order) -> Attribute:
    if not order:
        return found
    if not isinstance(found, TensorType) or sorted(order) != list(range(found.get_num_dims())):
        raise VerifyException(f"{list(order)} is no order of the axes of {found}")
    return elements.tensor_type(found.element_type, in_order(found.get_shape(), order))


@irdl_op_definition
class YieldOp(AbstractYieldOperation[Attribute]):
    """Ends the body of a `kernel.fused` or a `kernel.rows`, and gives its results."""

    name = "kernel.yield"

    traits = traits_def(IsTerminator())


def _yielded(op: Operation) -> Sequence[SSAValue]:
    end = op.regions[0].block.last_op
    if not isinstance(end, YieldOp):
        raise VerifyException("expected kernel.yield at the end")
    return end.operands


@irdl_op_definition
class FusedOp(IRDLOperation):
    """Ops on tensors that become one nest of loops, so that only the kernel's inputs and results are in memory.

        %y = kernel.fused (%a = %x : tensor<1x8x8x3xf32> order [0, 2, 3, 1]) -> (tensor<1x3x8x8xf32>)
            attributes {schedule = #kernel.vectors<loops = [[1], [2, 3]], along = 2>} {
          ...
          kernel.yield %b : tensor<1x3x8x8xf32>
        }

    The types outside are those of the memory, and the body sees each tensor with its own axes. So no decision
    changes the body.
    """

    name = "kernel.fused"

    inputs = var_operand_def()
    outputs = var_result_def(TensorType)
    body = region_def("single_block")
    layout = opt_prop_def()

    traits = traits_def(IsolatedFromAbove(), Pure())

    @property
    def orders(self) -> Orders:
        return decision_in(self.properties.get("layout")) or Orders(
            ((),) * len(self.operands), ((),) * len(self.results)
        )

    def set_orders(self, orders: Orders) -> None:
        if any((*orders.inputs, *orders.results)):
            self.properties["layout"] = as_attribute(orders)
        else:
            self.properties.pop("layout", None)

    @property
    def packing(self) -> Packing | None:
        return decision_in(self.attributes.get("packing"))

    def set_packing(self, packing: Packing | None) -> None:
        if packing is None:
            self.attributes.pop("packing", None)
        else:
            self.attributes["packing"] = as_attribute(packing)

    @property
    def part(self) -> Part | None:
        return decision_in(self.attributes.get("part"))

    def set_part(self, part: Part) -> None:
        self.attributes["part"] = as_attribute(part)

    @property
    def schedules(self) -> tuple[Schedule, ...]:
        """One for each nest of loops, once they are chosen. A concatenation has a nest for each part."""
        found = self.attributes.get("schedule")
        if found is None:
            return ()
        return tuple(map(decision_in, found.data if isinstance(found, ArrayAttr) else [found]))

    def set_schedules(self, schedules: Sequence[Schedule]) -> None:
        attributes = [as_attribute(schedule) for schedule in schedules]
        self.attributes["schedule"] = attributes[0] if len(attributes) == 1 else ArrayAttr(attributes)

    def verify_(self) -> None:
        orders = self.orders
        counts = len(self.operands), len(self.results)
        if not isinstance(orders, Orders) or (len(orders.inputs), len(orders.results)) != counts:
            raise VerifyException("expected an order for each input and each result")
        inner = (*self.body.block.args, *_yielded(self))
        if (len(self.body.block.args), len(_yielded(self))) != counts:
            raise VerifyException("expected an argument for each input, and a yielded value for each result")
        for value, order, outer in zip(inner, (*orders.inputs, *orders.results), (*self.operands, *self.results)):
            if stored_type(value.type, order) != outer.type:
                raise VerifyException(f"{value.type} is stored as {stored_type(value.type, order)}, not {outer.type}")
        if "packing" in self.attributes and not isinstance(self.packing, Packing):
            raise VerifyException("'packing' must be a #kernel.packing")
        if "part" in self.attributes:
            ranks = [result.type.get_num_dims() for result in self.outputs]
            if not isinstance(self.part, Part) or len(ranks) != 1 or self.part.axis >= ranks[0]:
                raise VerifyException("'part' must be a #kernel.part along an axis of the one result")
        if not all(isinstance(schedule, Schedule) for schedule in self.schedules):
            raise VerifyException("'schedule' must be a #kernel.vectors, #kernel.tiles or #kernel.winograd")

    def print(self, printer: Printer) -> None:
        def print_type(value: SSAValue, order: Order) -> None:
            printer.print_attribute(value.type)
            printer.print_string(f" order {list(order)}" if order else "")

        def print_input(position: int) -> None:
            printer.print_ssa_value(self.body.block.args[position])
            printer.print_string(" = ")
            printer.print_ssa_value(self.operands[position])
            printer.print_string(" : ")
            print_type(self.operands[position], self.orders.inputs[position])

        printer.print_string(" (")
        printer.print_list(range(len(self.operands)), print_input)
        printer.print_string(") -> (")
        printer.print_list(zip(self.results, self.orders.results), lambda pair: print_type(*pair))
        printer.print_string(")")
        _print_body(self, printer)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_type() -> tuple[Attribute, Order]:
            found = parser.parse_type()
            order = parse_value(parser, Order) if parser.parse_optional_keyword("order") else ()
            stored_type(found, order)  # It refuses what is no order of this type.
            return found, order

        def parse_input() -> tuple[Parser.Argument, SSAValue, Order]:
            argument = parser.parse_argument(expect_type=False)
            parser.parse_punctuation("=")
            operand = parser.parse_unresolved_operand()
            parser.parse_punctuation(":")
            stored, order = parse_type()
            own_type = stored_type(stored, inverse(order))
            return argument.resolve(own_type), parser.resolve_operand(operand, stored), order

        inputs = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_input)
        parser.parse_punctuation("->")
        results = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_type)
        attributes = _parse_attributes(parser)
        op = cls.create(
            operands=[operand for _, operand, _ in inputs],
            result_types=[found for found, _ in results],
            attributes=attributes,
            regions=[parser.parse_region([argument for argument, _, _ in inputs])],
        )
        op.set_orders(Orders(tuple(order for _, _, order in inputs), tuple(order for _, order in results)))
        return op


@irdl_op_definition
class RowsOp(IRDLOperation):
    """Kernels that hand each other only rows, and so run a block of rows at a time, with what passes between in cache.

        %y = kernel.rows -> (tensor<8x100xf32>) attributes {axes = 1, block = 4} {
          %greatest = kernel.fused ...
          %y = kernel.fused ...
          kernel.yield %y : tensor<8x100xf32>
        }

    The first `axes` axes of what passes between the kernels number the rows. With `band` in place of `block`, a kernel
    may read them through a window. Blocks of about so many bytes then run in turn, and each kernel has threads, unless
    a call has a batch of small images to share out.
    """

    name = "kernel.rows"

    outputs = var_result_def(TensorType)
    body = region_def("single_block")

    traits = traits_def(Pure())

    @property
    def members(self) -> list[FusedOp]:
        return [op for op in self.body.block.ops if isinstance(op, FusedOp)]

    def _number(self, name: str) -> int | None:
        found = self.attributes.get(name)
        return found.value.data if isinstance(found, IntegerAttr) else None

    @property
    def axes(self) -> int:
        return self._number("axes") or 0

    @property
    def block(self) -> int | None:
        """How many rows make a block, once that is chosen."""
        return self._number("block")

    @property
    def band(self) -> int | None:
        return self._number("band")

    def set_number(self, name: str, number: int) -> None:
        self.attributes[name] = IntegerAttr(number, i64)

    def verify_(self) -> None:
        members = self.members
        if len(members) < 2 or len(members) + 1 != len(self.body.block.ops) or self.body.block.args:
            raise VerifyException("expected two or more kernels, and nothing else")
        if list(_yielded(self)) != list(members[-1].results) or self.result_types != members[-1].result_types:
            raise VerifyException("expected the results of the last kernel")
        if self.axes < 1 or ("block" in self.attributes and not 0 < (self.block or 0) <= _MOST_ROWS):
            raise VerifyException(f"'axes' must be positive, and 'block' from 1 to {_MOST_ROWS}")
        if "band" in self.attributes and ((self.band or 0) < 1 or self.axes != 2 or self.block):
            raise VerifyException("'band' must be positive, and needs two 'axes' and no 'block'")

    def print(self, printer: Printer) -> None:
        printer.print_string(" -> (")
        printer.print_list(self.result_types, printer.print_attribute)
        printer.print_string(")")
        _print_body(self, printer)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.parse_punctuation("->")
        types = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
        attributes = _parse_attributes(parser)
        return cls.create(result_types=types, attributes=attributes, regions=[parser.parse_region()])


def _print_body(op: Operation, printer: Printer) -> None:
    printer.print_op_attributes(op.attributes, print_keyword=True)
    printer.print_string(" ")
    printer.print_region(op.regions[0], print_entry_block_args=False)


def _parse_attributes(parser: Parser) -> dict[str, Attribute]:
    found = parser.parse_optional_attr_dict_with_keyword()
    return dict(found.data) if found else {}
