"""Ops that xDSL has, made to accept and print what upstream MLIR does."""

from __future__ import annotations

import re
from collections.abc import Callable
from types import UnionType
from typing import Any, TypeAlias

from xdsl.dialects import arith, memref, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    ArrayAttr,
    DenseResourceAttr,
    IndexType,
    IntegerType,
    Signedness,
    StringAttr,
    TensorType,
    UnitAttr,
    VectorType,
    i1,
)
from xdsl.dialects.linalg.ops import GenericOp
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.rewriter import Rewriter
from xdsl.utils.exceptions import VerifyException

from unspool.dialects.repairs import hints
from unspool.dialects.repairs.patching import patch

_Kind: TypeAlias = type | UnionType | tuple[type, ...]
_RESULT_ARROW = re.compile(r"}\s*->\s*$")
_INTEGER = (IntegerType, IndexType)
# For each cast: the kinds of its operand and result, and whether it widens (1) or narrows (-1).
_CASTS: dict[type[Any], tuple[_Kind, _Kind, int]] = {
    arith.IndexCastOp: (_INTEGER, _INTEGER, 0),
    arith.ExtSIOp: (IntegerType, IntegerType, 1),
    arith.ExtUIOp: (IntegerType, IntegerType, 1),
    arith.TruncIOp: (IntegerType, IntegerType, -1),
    arith.SIToFPOp: (IntegerType, AnyFloat, 0),
    arith.UIToFPOp: (IntegerType, AnyFloat, 0),
    arith.FPToSIOp: (AnyFloat, IntegerType, 0),
    arith.FPToUIOp: (AnyFloat, IntegerType, 0),
}
_Verifier: TypeAlias = Callable[[tensor.ExpandShapeOp], None]


def _split(found: Attribute) -> tuple[Any, tuple[int, ...] | None]:
    if isinstance(found, VectorType | TensorType):
        return found.element_type, found.get_shape()
    return found, None


def condition_type(like: Attribute) -> Attribute:
    return type(like)(i1, like.get_shape()) if isinstance(like, VectorType | TensorType) else i1


def _verify_cast(op: Operation, like: type[Operation] | None = None) -> None:
    if len(op.operands) != 1 or len(op.results) != 1:
        raise VerifyException("expected one operand and one result")
    kind = like or type(op)
    source, source_shape = _split(op.operands[0].type)
    result, result_shape = _split(op.results[0].type)
    source_kind, result_kind, growth = _CASTS[kind]
    valid = isinstance(source, source_kind) and isinstance(result, result_kind) and source_shape == result_shape
    if valid and growth:
        valid = (result.bitwidth - source.bitwidth) * growth > 0
    if kind is arith.IndexCastOp:
        valid = valid and isinstance(source, IndexType) != isinstance(result, IndexType)
    if not valid:
        raise VerifyException(f"cannot cast {op.operands[0].type} to {op.results[0].type}")


def verify_index_cast(op: Operation) -> None:
    _verify_cast(op, arith.IndexCastOp)


def _parse_memref_op(cls: type[Operation], parser: Parser) -> Operation:
    """`memref.cast %a : A to B`, `memref.copy %a, %b : A to B` and `memref.rank %a : A`"""
    names = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    types: list[Attribute] = [parser.parse_type(), IndexType()]
    if cls is not memref.RankOp:
        parser.parse_keyword("to")
        types[1] = parser.parse_type()
    operands = parser.resolve_operands(names, types[: len(names)], parser.pos)
    return cls.create(operands=operands, result_types=types[len(names) :], attributes=attributes)


def _verify_comparison(op: Operation) -> None:
    kind = AnyFloat if isinstance(op, arith.CmpfOp) else _INTEGER
    types = op.operand_types
    if len(types) != 2 or types[0] != types[1] or not isinstance(_split(types[0])[0], kind):
        raise VerifyException("expected two operands of one type, of the kind that the op compares")
    if "predicate" not in op.properties or list(op.result_types) != [condition_type(types[0])]:
        raise VerifyException("expected a predicate, and an i1 result of the operands' shape")


def _shape_comparison(kind: type[Operation]) -> None:
    initialise = kind.__init__

    def initialise_shaped(self: Operation, *args: Any, **kwargs: Any) -> None:
        initialise(self, *args, **kwargs)
        if (result := condition_type(self.operands[0].type)) != i1:
            Rewriter.replace_value_with_new_type(self.results[0], result)

    patch(kind, __init__=initialise_shaped, verify_=_verify_comparison)


def _verify_select(op: Operation) -> None:
    types = op.operand_types
    if len(types) != 3 or not (types[1:2] == types[2:] == op.result_types):
        raise VerifyException("expected a condition, and two values of the result's type")
    if types[0] not in (i1, condition_type(types[1])):
        raise VerifyException("the condition must be an i1, or have the values' shape")


def _print_select(op: Operation, printer: Printer) -> None:
    printer.print_string(" ")
    printer.print_list(op.operands, printer.print_ssa_value)
    printer.print_op_attributes(op.attributes)
    printer.print_string(" : ")
    printer.print_list(op.operand_types[(op.operands[0].type == i1) : 2], printer.print_attribute)


def _parse_select(cls: type[Operation], parser: Parser) -> Operation:
    operands = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    *condition, result = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    resolved = parser.resolve_operands(operands, [*(condition or [i1]), result, result], parser.pos)
    return cls.create(operands=resolved, result_types=[result], attributes=attributes)


def _require_signless(kind: type[Operation]) -> None:
    verify = kind.verify_

    def verify_signless(op: Operation) -> None:
        verify(op)
        element = _split(op.results[0].type)[0]
        if isinstance(element, IntegerType) and element.signedness.data != Signedness.SIGNLESS:
            raise VerifyException(f"expected signless integers, not {element}")

    patch(kind, verify_=verify_signless)


def _parse_generic_with_results(parse: Callable[[Parser], GenericOp]) -> classmethod[Operation, [Parser], Operation]:
    def parse_generic(cls: type[Operation], parser: Parser) -> Operation:
        # The results are the last attribute that xDSL's parser asks for, and the only one that follows an arrow.
        def parse_attribute() -> Attribute:
            start = parser._current_token.span.start
            after_region = _RESULT_ARROW.search(parser.lexer.input.content, max(start - 200, 0), start)
            if after_region and parser._current_token.text == "(":
                return ArrayAttr(parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type))
            return Parser.parse_attribute(parser)

        outer = parser.__dict__.get("parse_attribute")
        parser.__dict__["parse_attribute"] = parse_attribute
        try:
            op = parse(parser)
        finally:
            if outer is None:
                del parser.__dict__["parse_attribute"]
        if len(op.results) == 1 and isinstance(types := op.results[0].type, ArrayAttr):
            whole = cls.create(
                operands=op.operands,
                result_types=types.data,
                properties=op.properties,
                attributes=op.attributes,
                regions=[op.detach_region(0)],
            )
            op.drop_all_references()
            return whole
        return op

    return classmethod(parse_generic)


def _print_global(op: memref.GlobalOp, printer: Printer) -> None:
    printer.print_string(f" {op.sym_visibility}{' constant' if op.constant else ''} ")
    printer.print_symbol_name(op.sym_name.data)
    printer.print_string(f" : {op.type} = ")
    if isinstance(op.initial_value, UnitAttr):
        printer.print_string("uninitialized")
    else:
        op.initial_value.print_without_type(printer)
    printer.print_op_attributes(({"alignment": op.alignment} if op.alignment else {}) | op.attributes)


def _parse_global(cls: type[Operation], parser: Parser) -> Operation:
    properties: dict[str, Attribute] = {"sym_visibility": StringAttr(parser.parse_optional_str_literal() or "public")}
    if parser.parse_optional_keyword("constant"):
        properties["constant"] = UnitAttr()
    properties["sym_name"] = parser.parse_symbol_name()
    parser.parse_punctuation(":")
    shaped: Any = parser.parse_type()
    parser.parse_punctuation("=")
    properties |= {"type": shaped, "initial_value": UnitAttr()}
    as_tensor = TensorType(shaped.element_type, shaped.get_shape())
    if parser.parse_optional_keyword("dense_resource"):
        with parser.in_angle_brackets():
            properties["initial_value"] = DenseResourceAttr.from_params(parser.parse_identifier(), as_tensor)
    elif not parser.parse_optional_keyword("uninitialized"):
        parser.parse_keyword("dense")
        properties["initial_value"] = parser.parse_dense_int_or_fp_elements_attr(as_tensor)
    attributes = parser.parse_optional_attr_dict()
    if "alignment" in attributes:
        properties["alignment"] = attributes.pop("alignment")
    return cls.create(properties=properties, attributes=attributes)


def _verify_reshape(op: tensor.ReshapeOp) -> None:
    source, shape, result = (value.type for value in (*op.operands, *op.results))
    if not (isinstance(source, TensorType) and isinstance(shape, TensorType) and isinstance(result, TensorType)):
        raise VerifyException("expected ranked tensors")
    if source.element_type != result.element_type or shape.get_shape() != (result.get_num_dims(),):
        raise VerifyException("expected the source's element type, and one size for each dimension of the result")
    static = DYNAMIC_INDEX not in (*source.get_shape(), *result.get_shape())
    if static and source.element_count() != result.element_count():
        raise VerifyException("source and result must have the same number of elements")


def _allow_expansion_of_scalars(verify: _Verifier) -> _Verifier:
    def verify_expansion(op: tensor.ExpandShapeOp) -> None:
        # A tensor of rank 0 has no axis to group the result's axes under.
        if op.reassociation.data or op.src.type != TensorType(op.result.type.element_type, ()):
            verify(op)
        elif op.result.type.element_count() != 1:
            raise VerifyException("a tensor of rank 0 expands only to sizes of 1")

    return verify_expansion


def repair() -> None:
    for cast in _CASTS:
        patch(cast, verify_=_verify_cast)
        hints.give_syntax(cast, is_cast=True)
    for comparison in (arith.CmpiOp, arith.CmpfOp):
        _shape_comparison(comparison)
    for kind in arith.Arith.operations:
        if issubclass(kind, arith.SignlessIntegerBinaryOperation):
            _require_signless(kind)
    patch(arith.SelectOp, verify_=_verify_select, print=_print_select, parse=classmethod(_parse_select))
    patch(GenericOp, parse=_parse_generic_with_results(GenericOp.parse))
    patch(memref.GlobalOp, print=_print_global, parse=classmethod(_parse_global))
    for kind in (memref.CastOp, memref.CopyOp, memref.RankOp):
        patch(kind, parse=classmethod(_parse_memref_op))
    patch(tensor.ReshapeOp, verify_=_verify_reshape)
    patch(tensor.ExpandShapeOp, verify_=_allow_expansion_of_scalars(tensor.ExpandShapeOp.verify_))
