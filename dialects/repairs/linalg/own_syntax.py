"""The structured ops that have a syntax of their own: `map`, `reduce`, `transpose` and `broadcast`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, DenseArrayBase, ShapedType
from xdsl.dialects.linalg import Linalg
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import BroadcastOp, GenericOp, ReduceOp, TransposeOp, YieldOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import irdl_op_definition, operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from unspool.dialects.repairs.linalg import operands
from unspool.dialects.repairs.linalg.bodies import element_type
from unspool.dialects.repairs.patching import patch


class _Payload:
    """The short form of a body: `{ arith.addf }`."""

    def __init__(self, parser: Parser) -> None:
        self._kind = parser._get_op_by_name(parser.parse_identifier())
        self._properties = parser.parse_optional_attr_dict()
        parser.parse_punctuation("}")

    def region(self, values: Sequence[SSAValue], order: Sequence[int]) -> Region:
        """A body that applies the op to the elements of `values` at these positions."""
        block = Block(arg_types=[element_type(value) for value in values])
        arguments = [block.args[position] for position in order]
        op = self._kind.create(operands=arguments, result_types=[block.args[-1].type], properties=self._properties)
        block.add_ops([op, YieldOp(*op.results)])
        return Region(block)


def _parse_payload(parser: Parser) -> _Payload | None:
    return _Payload(parser) if parser.parse_optional_punctuation("{") else None


def _parse_body(parser: Parser) -> Region:
    return parser.parse_region(parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_argument))


def _print_body(printer: Printer, op: Operation) -> None:
    printer.print_op_attributes(op.attributes)
    printer.print_string(" ")
    with printer.in_parens():
        printer.print_list(op.regions[0].block.args, printer.print_block_argument)
    printer.print_string(" ")
    printer.print_region(op.regions[0], print_entry_block_args=False)


def _rank(value: SSAValue) -> int:
    assert isinstance(value.type, ShapedType)
    return value.type.get_num_dims()


@irdl_op_definition
class MapOp(LinalgStructuredOperation):
    name = "linalg.map"

    outputs = operand_def(ShapedType)  # type: ignore[assignment]

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        return ArrayAttr([AffineMapAttr(AffineMap.identity(_rank(self.operands[-1])))] * len(self.operands))

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        return ArrayAttr([IteratorTypeAttr.parallel()] * _rank(self.operands[-1]))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = _parse_payload(parser)
        inputs = operands.parse_operands(parser, "ins")
        outputs = operands.parse_operands(parser, "outs")
        values = [*inputs, *outputs]
        attributes = parser.parse_optional_attr_dict()
        body = payload.region(values, range(len(inputs))) if payload else _parse_body(parser)
        if len(body.block.args) == len(inputs):  # Before MLIR 22, the output had no argument.
            body.block.insert_arg(element_type(values[-1]), len(inputs))
        results = operands.tensor_types(outputs)
        return cls.create(operands=values, result_types=results, attributes=attributes, regions=[body])

    def print(self, printer: Printer) -> None:
        operands.print_operands(printer, self.operands[:-1], self.operands[-1:])
        _print_body(printer, self)


def as_generic(
    inputs: Sequence[SSAValue], outputs: Sequence[SSAValue], body: Region, axes: Sequence[int], *, reduces: bool
) -> GenericOp:
    """A reduction over `axes`, or a broadcast along them."""
    rank = _rank(inputs[0] if reduces else outputs[0])
    whole = AffineMapAttr(AffineMap.identity(rank))
    part = AffineMapAttr(AffineMap(rank, 0, tuple(AffineDimExpr(axis) for axis in range(rank) if axis not in axes)))
    maps = [whole if reduces else part] * len(inputs) + [part if reduces else whole] * len(outputs)
    is_reduced = [reduces and axis in axes for axis in range(rank)]
    kinds = [IteratorTypeAttr.reduction() if flag else IteratorTypeAttr.parallel() for flag in is_reduced]
    return GenericOp(inputs, outputs, body, maps, kinds, operands.tensor_types(outputs))


def _parse_reduce(cls: type[ReduceOp], parser: Parser) -> Operation:
    payload = _parse_payload(parser)
    inputs = operands.parse_operands(parser, "ins")
    outputs = operands.parse_operands(parser, "outs")
    parser.parse_keyword("dimensions")
    axes: DenseArrayBase[Any] = operands.parse_axes(parser)
    attributes = parser.parse_optional_attr_dict()
    body = payload.region([*inputs, *outputs], [1, 0]) if payload else _parse_body(parser)
    # xDSL's class has room for one input.
    op = cls(*inputs, *outputs, axes, body) if len(inputs) == 1 else None  # type: ignore[call-arg, arg-type]
    found = op or as_generic(inputs, outputs, body, axes.get_values(), reduces=True)
    found.attributes |= attributes
    return found


def _print_reduce(op: ReduceOp, printer: Printer) -> None:
    operands.print_operands(printer, [op.input], [op.init])
    operands.print_axes(printer, op, "dimensions")
    _print_body(printer, op)


def _repair_movement(kind: type[Operation], axes: str) -> None:
    def parse(cls: Callable[..., Operation], parser: Parser) -> Operation:
        (source,) = operands.parse_operands(parser, "ins")
        (destination,) = operands.parse_operands(parser, "outs")
        parser.parse_keyword(axes)
        op = cls(source, destination, operands.parse_axes(parser))
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print_op(op: Operation, printer: Printer) -> None:
        operands.print_operands(printer, op.operands[:1], op.operands[1:])
        operands.print_axes(printer, op, axes)
        printer.print_op_attributes(op.attributes)

    patch(kind, parse=classmethod(parse), print=print_op)


def repair() -> None:
    # Upstream's text has no sizes of segments for a map, so its one output is defined as a single operand.
    # xDSL then takes that one for the first.
    patch(MapOp, inputs=property(lambda op: op.operands[:-1]), outputs=property(lambda op: op.operands[-1:]))
    Linalg._operations.append(MapOp)
    patch(ReduceOp, parse=classmethod(_parse_reduce), print=_print_reduce)
    _repair_movement(TransposeOp, "permutation")
    _repair_movement(BroadcastOp, "dimensions")
