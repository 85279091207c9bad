"""The ops of `arith` that xDSL lacks."""

from __future__ import annotations

from xdsl.dialects import arith
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, traits_def
from xdsl.traits import Pure

from unspool.dialects.repairs import hints
from unspool.dialects.repairs.memory_rules import expect_one_shape
from unspool.dialects.repairs.upstream_syntax import verify_index_cast


@irdl_op_definition
class IndexCastUIOp(IRDLOperation):
    name = "arith.index_castui"

    input = operand_def()
    result = result_def()

    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"

    def verify_(self) -> None:
        verify_index_cast(self)


class _Scaling(IRDLOperation):
    """A conversion between floats, with a power of two for each element."""

    input = operand_def(arith.floatingPointLike)
    scale = operand_def(arith.floatingPointLike)
    result = result_def(arith.floatingPointLike)

    traits = traits_def(Pure())

    def verify_(self) -> None:
        expect_one_shape(self)


@irdl_op_definition
class ScalingExtFOp(_Scaling):
    name = "arith.scaling_extf"


@irdl_op_definition
class ScalingTruncFOp(_Scaling):
    name = "arith.scaling_truncf"


hints.give_syntax(ScalingExtFOp, "fastmath", is_cast=True)
hints.give_syntax(ScalingTruncFOp, "roundingmode", "fastmath", is_cast=True)
OPS = (IndexCastUIOp, ScalingExtFOp, ScalingTruncFOp)
