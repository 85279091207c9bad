"""The `index` dialect, which xDSL lacks."""

from __future__ import annotations

from enum import auto

from xdsl.dialects.builtin import BoolAttr, IndexType, IntegerAttr, IntegerType, i1
from xdsl.ir import EnumAttribute, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import (
    IRDLOperation,
    base,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure
from xdsl.utils.str_enum import StrEnum

from unspool.dialects.repairs.upstream_syntax import verify_index_cast

IN_ARITH = {
    **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    **{name + sign: f"{name}{sign}i" for name in ("div", "ceildiv", "rem", "max", "min", "shr") for sign in "su"},
    "floordivs": "floordivsi",
}
"""The ops on two indices, each with the name of the op of `arith` that does the same."""


class Predicate(StrEnum):
    EQ = auto()
    NE = auto()
    SLT = auto()
    SLE = auto()
    SGT = auto()
    SGE = auto()
    ULT = auto()
    ULE = auto()
    UGT = auto()
    UGE = auto()


@irdl_attr_definition
class PredicateAttr(EnumAttribute[Predicate], SpacedOpaqueSyntaxAttribute):
    name = "index.cmp_predicate"


class _Binary(IRDLOperation):
    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "$lhs `,` $rhs attr-dict"


class _Cast(IRDLOperation):
    input = operand_def(base(IntegerType) | base(IndexType))
    result = result_def(base(IntegerType) | base(IndexType))

    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"

    def verify_(self) -> None:
        verify_index_cast(self)


@irdl_op_definition
class CmpOp(IRDLOperation):
    name = "index.cmp"

    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(i1)
    pred = prop_def(PredicateAttr)

    traits = traits_def(Pure())
    assembly_format = "$pred `(` $lhs `,` $rhs `)` attr-dict"


@irdl_op_definition
class ConstantOp(IRDLOperation):
    name = "index.constant"

    result = result_def(IndexType)
    value = prop_def(IntegerAttr[IndexType])

    traits = traits_def(Pure())
    assembly_format = "attr-dict $value"


@irdl_op_definition
class BoolConstantOp(IRDLOperation):
    name = "index.bool.constant"

    result = result_def(i1)
    value = prop_def(BoolAttr)

    traits = traits_def(Pure())
    assembly_format = "attr-dict $value"


@irdl_op_definition
class SizeOfOp(IRDLOperation):
    name = "index.sizeof"

    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "attr-dict"


def _defined(name: str, parent: type[IRDLOperation]) -> type[IRDLOperation]:
    return irdl_op_definition(type(name, (parent,), {"name": f"index.{name}"}))


ATTRIBUTES = (PredicateAttr,)
OPS = (
    *(_defined(name, _Binary) for name in IN_ARITH),
    *(_defined(name, _Cast) for name in ("casts", "castu")),
    *(CmpOp, ConstantOp, BoolConstantOp, SizeOfOp),
)
