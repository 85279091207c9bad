"""The ops of `math` that xDSL lacks."""

from __future__ import annotations

from typing import ClassVar, Self

from xdsl.dialects import arith
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from unspool.dialects.repairs.upstream_syntax import condition_type

_FLAGS = "(`fastmath` `` $fastmath^)? attr-dict `:`"


class _OnFloats(IRDLOperation):
    T: ClassVar = VarConstraint("T", arith.floatingPointLike)

    operand = operand_def(T)
    fastmath = opt_prop_def(arith.FastMathFlagsAttr)

    traits = traits_def(Pure())


@irdl_op_definition
class ErfcOp(_OnFloats):
    name = "math.erfc"

    result = result_def(_OnFloats.T)

    assembly_format = f"$operand {_FLAGS} type($operand)"


@irdl_op_definition
class SincosOp(_OnFloats):
    name = "math.sincos"

    sin = result_def(_OnFloats.T)
    cos = result_def(_OnFloats.T)

    assembly_format = f"$operand {_FLAGS} type($operand)"


@irdl_op_definition
class ClampFOp(IRDLOperation):
    name = "math.clampf"

    T: ClassVar = VarConstraint("T", arith.floatingPointLike)

    value = operand_def(T)
    low = operand_def(T)
    high = operand_def(T)
    result = result_def(T)
    fastmath = opt_prop_def(arith.FastMathFlagsAttr)

    traits = traits_def(Pure())
    assembly_format = f"$value `to` ` ` `[` $low `,` $high `]` {_FLAGS} type($result)"


class _Classification(_OnFloats):
    """Its flags are among its attributes, and have no keyword."""

    result = result_def()

    def verify_(self) -> None:
        if self.result.type != condition_type(self.operand.type):
            raise VerifyException("expected an i1 result of the operand's shape")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        attributes = parser.parse_optional_attr_dict()
        properties = {"fastmath": attributes.pop("fastmath")} if "fastmath" in attributes else {}
        parser.parse_punctuation(":")
        operand = parser.resolve_operand(name, parser.parse_type())
        result = condition_type(operand.type)
        return cls.create(operands=[operand], result_types=[result], properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.operand)
        flags = {"fastmath": self.fastmath} if self.fastmath and self.fastmath.data else {}
        printer.print_op_attributes(flags | self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.operand.type)


_CLASSIFICATIONS: list[type[IRDLOperation]] = [
    irdl_op_definition(type(name, (_Classification,), {"name": f"math.{name}"}))
    for name in ("isfinite", "isinf", "isnan", "isnormal")
]
OPS = (ClampFOp, ErfcOp, SincosOp, *_CLASSIFICATIONS)
