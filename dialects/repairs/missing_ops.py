"""Upstream ops that xDSL lacks, in upstream syntax."""

from __future__ import annotations

from typing import Any, ClassVar, Self, cast

from xdsl.dialects import arith, memref, vector
from xdsl.dialects.builtin import (
    ArrayAttr,
    BoolAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    VectorType,
    i1,
    i32,
)
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure
from xdsl.utils.exceptions import VerifyException

_ADD = "#vector.kind<add>"


def _verify_lanes(op: GatherOp | ScatterOp, values: Any) -> None:
    base: Any = op.base.type
    if len(op.offsets) != base.get_num_dims():
        raise VerifyException("expected one offset for each dimension of the buffer")
    shape = values.get_shape()
    if cast(Any, op.indices.type).get_shape() != shape or op.mask.type != VectorType(i1, shape):
        raise VerifyException("expected one index and one i1 for each lane")
    if values.element_type != base.element_type:
        raise VerifyException("expected the buffer's element type")


@irdl_op_definition
class GatherOp(IRDLOperation):
    name = "vector.gather"
    NEARBY: ClassVar[str] = "unspool.within_two_vectors"
    """A unit attribute: the two vectors that start at `offsets` may be read, and hold every wanted element."""

    base = operand_def(MemRefType)
    offsets = var_operand_def(IndexType)
    indices = operand_def(VectorType)
    mask = operand_def(VectorType)
    pass_thru = operand_def(VectorType)
    result = result_def(VectorType)

    traits = traits_def(MemoryReadEffect())
    assembly_format = (
        "$base `[` $offsets `]` ` ` `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:` "
        "type($base) `,` type($indices) `,` type($mask) `,` type($pass_thru) `into` type($result)"
    )

    def verify_(self) -> None:
        _verify_lanes(self, self.result.type)


@irdl_op_definition
class ScatterOp(IRDLOperation):
    name = "vector.scatter"

    base = operand_def(MemRefType)
    offsets = var_operand_def(IndexType)
    indices = operand_def(VectorType)
    mask = operand_def(VectorType)
    value = operand_def(VectorType)

    traits = traits_def(MemoryWriteEffect())
    assembly_format = (
        "$base `[` $offsets `]` ` ` `[` $indices `]` `,` $mask `,` $value attr-dict `:` "
        "type($base) `,` type($indices) `,` type($mask) `,` type($value)"
    )

    def verify_(self) -> None:
        _verify_lanes(self, self.value.type)


@irdl_op_definition
class ShapeCastOp(IRDLOperation):
    name = "vector.shape_cast"

    source = operand_def(VectorType)
    result = result_def(VectorType)

    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        source = cast(Any, self.source.type)
        result = self.result.type
        if (source.element_type, source.element_count()) != (result.element_type, result.element_count()):
            raise VerifyException("source and result must have the same elements")


@irdl_op_definition
class ContractOp(IRDLOperation):
    """`iterator_types` holds the strings "parallel" and "reduction", as upstream's custom syntax does."""

    name = "vector.contract"
    PAIRS_FIT: ClassVar[str] = "unspool.pairs_fit_i16"
    """A unit attribute: no sum of two adjacent products leaves the range of i16."""

    lhs = operand_def(VectorType)
    rhs = operand_def(VectorType)
    acc = operand_def()
    result = result_def()
    indexing_maps = prop_def(ArrayAttr)
    iterator_types = prop_def(ArrayAttr)

    traits = traits_def(Pure())
    irdl_options = (ParsePropInAttrDict(),)

    def verify_(self) -> None:
        if len(self.indexing_maps) != 3 or StringAttr("reduction") not in self.iterator_types.data:
            raise VerifyException("expected three indexing maps and at least one reduction")

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.properties | self.attributes)
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_ssa_value)
        printer.print_string(f" : {self.lhs.type}, {self.rhs.type} into {self.acc.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties = parser.parse_optional_attr_dict()
        if str(properties.pop("kind", _ADD)) != _ADD:
            parser.raise_error("only a contraction that adds is supported")
        operands = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        parser.parse_keyword("into")
        result = parser.parse_type()
        resolved = parser.resolve_operands(operands, [*types, result], parser.pos)
        attributes = {name: properties.pop(name) for name in list(properties) if "." in name}
        return cls.create(operands=resolved, result_types=[result], properties=properties, attributes=attributes)


@irdl_op_definition
class PrefetchOp(IRDLOperation):
    """A hint only: the address need not be inside the buffer."""

    name = "memref.prefetch"

    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    isWrite = prop_def(BoolAttr)
    localityHint = prop_def(IntegerAttr)
    isDataCache = prop_def(BoolAttr)

    @staticmethod
    def hints(write: bool, locality: int, data: bool = True) -> dict[str, IntegerAttr]:
        flags = {"isWrite": BoolAttr.from_bool(write), "isDataCache": BoolAttr.from_bool(data)}
        return {**flags, "localityHint": IntegerAttr(locality, i32)}

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.memref)
        with printer.in_square_brackets():
            printer.print_list(self.indices, printer.print_ssa_value)
        access = "write" if self.isWrite.value.data else "read"
        cache = "data" if self.isDataCache.value.data else "instr"
        printer.print_string(f", {access}, locality<{self.localityHint.value.data}>, {cache} : {self.memref.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        base = parser.parse_unresolved_operand()
        indices = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, lambda: parser.parse_operand(IndexType()))
        parser.parse_punctuation(",")
        write = parser.parse_identifier() == "write"
        parser.parse_punctuation(",")
        parser.parse_keyword("locality")
        with parser.in_angle_brackets():
            locality = parser.parse_integer()
        parser.parse_punctuation(",")
        data = parser.parse_identifier() == "data"
        parser.parse_punctuation(":")
        resolved = parser.resolve_operand(base, parser.parse_type())
        return cls.create(operands=[resolved, *indices], properties=cls.hints(write, locality, data))


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    name = "arith.remf"

    traits = traits_def(Pure())


def register() -> None:
    arith.Arith._operations.append(RemfOp)
    vector.Vector._operations.extend([GatherOp, ScatterOp, ShapeCastOp, ContractOp])
    memref.MemRef._operations.append(PrefetchOp)
