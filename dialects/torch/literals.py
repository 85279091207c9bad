"""Constants, and the bridges between tensors and the index values that sizes are computed in."""

from __future__ import annotations

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    TensorType,
    i64,
)
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    ParamAttrConstraint,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

_TYPE = VarConstraint("type", AnyAttr())


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """A constant tensor."""

    name = "torch.constant"

    value = prop_def(
        ParamAttrConstraint(DenseIntOrFPElementsAttr, (_TYPE, AnyAttr()))
        | ParamAttrConstraint(DenseResourceAttr, (AnyAttr(), _TYPE))
    )
    result = result_def(_TYPE)

    traits = traits_def(Pure())
    assembly_format = "attr-dict $value"


@irdl_op_definition
class FromSizesOp(IRDLOperation):
    """An integer tensor of index values, in row-major order."""

    name = "torch.from_sizes"

    sizes = var_operand_def(IndexType)
    result = result_def(TensorType[IntegerType])

    traits = traits_def(Pure())
    assembly_format = "` ` `[` $sizes `]` attr-dict `:` type($result)"

    def verify_(self) -> None:
        if min(self.result.type.get_shape(), default=0) < 0 or self.result.type.element_count() != len(self.sizes):
            raise VerifyException("expected one size for each element of the result")


@irdl_op_definition
class ItemOp(IRDLOperation):
    """One element of a vector of i64, as an index value."""

    name = "torch.item"

    vector = operand_def(TensorType.constr(i64))
    position = prop_def(IntegerAttr.constr(i64))
    result = result_def(IndexType())

    traits = traits_def(Pure())
    assembly_format = "$vector `[` $position `]` attr-dict `:` type($vector)"

    def verify_(self) -> None:
        shape = self.vector.type.get_shape()  # type: ignore[attr-defined]
        if len(shape) != 1 or not 0 <= self.position.value.data < shape[0]:
            raise VerifyException("expected a position inside a vector of static length")
