"""The ops of `tensor` that xDSL lacks."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects import tensor
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseArrayBase,
    IndexType,
    IntegerType,
    TensorType,
    UnitAttr,
    UnrankedTensorType,
    i64,
)
from xdsl.dialects.utils.dynamic_index_list import DynamicIndexList
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure

from unspool.dialects.repairs import memory_rules as rules
from unspool.dialects.repairs.memory_rules import element_of, expect, may_be_equal, shape_of


@irdl_op_definition
class BitcastOp(IRDLOperation):
    name = "tensor.bitcast"

    source = operand_def(TensorType)
    result = result_def(TensorType)

    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        kinds = [element_of(self.source), element_of(self.result)]
        widths = [kind.bitwidth for kind in kinds if isinstance(kind, IntegerType | AnyFloat)]
        expect(len(widths) == 2 and widths[0] == widths[1], "expected integers or floats of one width")
        expect(may_be_equal(shape_of(self.source), shape_of(self.result)), "the source and the result differ in shape")


@irdl_op_definition
class RankOp(IRDLOperation):
    name = "tensor.rank"

    source = operand_def(base(TensorType) | base(UnrankedTensorType))
    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source)"


@irdl_op_definition
class GenerateOp(IRDLOperation):
    name = "tensor.generate"

    sizes = var_operand_def(IndexType)
    result = result_def(TensorType)
    body = region_def("single_block")

    assembly_format = "$sizes $body attr-dict `:` type($result)"

    def verify_(self) -> None:
        shape = shape_of(self.result)
        block = self.body.block
        rules.expect_an_operand_for_each_unknown(shape, self.sizes)
        expect(list(block.arg_types) == [IndexType()] * len(shape), "expected an index argument for each axis")
        yields = isinstance(block.last_op, tensor.YieldOp) and rules.yielded_types(block) == [element_of(self.result)]
        expect(yields, "expected to yield an element of the result")


def _expect_slices(whole: SSAValue, indices: SSAValue, slices: SSAValue, axes: tuple[int, ...]) -> None:
    """Each row of `indices` names a slice of `whole`. `slices` has them all, with or without the indexed axes."""
    shape = shape_of(whole)
    expect(axes and list(axes) == sorted(set(axes) & set(range(len(shape)))), "expected axes in increasing order")
    expect(isinstance(element_of(indices), IntegerType | IndexType), "expected indices that are integers")
    expect(shape_of(indices)[-1:] == (len(axes),), "expected a row of indices with an entry for each axis")
    expect(element_of(slices) == element_of(whole), "the slices differ in element type")
    batch = shape_of(indices)[:-1]
    kept = (*batch, *(1 if axis in axes else size for axis, size in enumerate(shape)))
    dropped = (*batch, *(size for axis, size in enumerate(shape) if axis not in axes))
    expect(shape_of(slices) in (kept, dropped), "the slices do not have the shape that the indices give them")


@irdl_op_definition
class GatherOp(IRDLOperation):
    name = "tensor.gather"

    source = operand_def(TensorType)
    indices = operand_def(TensorType)
    result = result_def(TensorType)
    gather_dims = prop_def(DenseArrayBase.constr(i64))
    unique = opt_prop_def(UnitAttr)

    traits = traits_def(Pure())
    assembly_format = (
        "$source `[` $indices `]` `gather_dims` `(` $gather_dims `)` (`unique` $unique^)? "
        "attr-dict `:` functional-type(operands, results)"
    )

    def verify_(self) -> None:
        _expect_slices(self.source, self.indices, self.result, self.gather_dims.get_values())


@irdl_op_definition
class ScatterOp(IRDLOperation):
    name = "tensor.scatter"

    T: ClassVar = VarConstraint("T", base(TensorType))

    source = operand_def(TensorType)
    dest = operand_def(T)
    indices = operand_def(TensorType)
    result = result_def(T)
    scatter_dims = prop_def(DenseArrayBase.constr(i64))
    unique = opt_prop_def(UnitAttr)

    traits = traits_def(Pure())
    assembly_format = (
        "$source `into` $dest `[` $indices `]` `scatter_dims` `(` $scatter_dims `)` (`unique` $unique^)? "
        "attr-dict `:` functional-type(operands, results)"
    )

    def verify_(self) -> None:
        expect(self.unique is not None, "expected `unique`")
        _expect_slices(self.dest, self.indices, self.source, self.scatter_dims.get_values())


@irdl_op_definition
class ParallelInsertSliceOp(IRDLOperation):
    """What one iteration of an `scf.forall` adds to a result."""

    name = "tensor.parallel_insert_slice"

    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    offsets = var_operand_def(IndexType)
    sizes = var_operand_def(IndexType)
    strides = var_operand_def(IndexType)
    static_offsets = prop_def(DenseArrayBase.constr(i64))
    static_sizes = prop_def(DenseArrayBase.constr(i64))
    static_strides = prop_def(DenseArrayBase.constr(i64))

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    custom_directives = (DynamicIndexList,)
    assembly_format = (
        "$source `into` $dest `` custom<DynamicIndexList>($offsets, $static_offsets) "
        "custom<DynamicIndexList>($sizes, $static_sizes) custom<DynamicIndexList>($strides, $static_strides) "
        "attr-dict `:` type($source) `into` type($dest)"
    )

    def verify_(self) -> None:
        parent = self.parent_op()
        expect(parent is not None and parent.name == "scf.forall.in_parallel", "expected in scf.forall.in_parallel")
        expect(element_of(self.source) == element_of(self.dest), "the source and the result differ in element type")
        rules.expect_window(self, self.dest, self.source)


OPS = (BitcastOp, GatherOp, GenerateOp, ParallelInsertSliceOp, RankOp, ScatterOp)
