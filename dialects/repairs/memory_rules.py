"""Upstream's verifier rules that guard memory, where xDSL lacks them.

Generated code trusts types. Without these rules, an op whose own types disagree would read or write past a buffer.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from xdsl.dialects import arith, memref, scf, tensor, vector
from xdsl.dialects.builtin import DYNAMIC_INDEX, ComplexType, ShapedType, TensorType
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.traits import SymbolTable
from xdsl.utils.exceptions import VerifyException

from unspool.dialects.repairs.linalg import compound
from unspool.dialects.repairs.patching import patch

_Rule = TypeVar("_Rule", bound=Callable[..., None])
_RULES: list[tuple[type[Operation], Callable[..., None]]] = []
_Regrouping: TypeAlias = tensor.ExpandShapeOp | tensor.CollapseShapeOp | memref.ExpandShapeOp | memref.CollapseShapeOp


def _verifies(*kinds: type[Operation]) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        _RULES.extend((kind, rule) for kind in kinds)
        return rule

    return register


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise VerifyException(complaint)


def shape_of(value: SSAValue) -> tuple[int, ...]:
    expect(isinstance(value.type, ShapedType), f"expected a type of known rank, not {value.type}")
    assert isinstance(value.type, ShapedType)
    return value.type.get_shape()


def element_of(value: SSAValue) -> Attribute:
    return value.type if isinstance(value.type, ComplexType) else getattr(value.type, "element_type", value.type)


def may_be_equal(a: Sequence[int], b: Sequence[int]) -> bool:
    return len(a) == len(b) and all(m == n or DYNAMIC_INDEX in (m, n) for m, n in zip(a, b))


def _combined(function: Callable[[Sequence[int]], int], sizes: Sequence[int]) -> int:
    return DYNAMIC_INDEX if DYNAMIC_INDEX in sizes else function(sizes)


def expect_an_operand_for_each_unknown(entries: Sequence[int], operands: Sequence[SSAValue]) -> None:
    unknown = entries.count(DYNAMIC_INDEX)
    expect(len(operands) == unknown, f"expected {unknown} operands for what is unknown, not {len(operands)}")


@_verifies(tensor.CastOp, tensor.CollapseShapeOp, tensor.ExpandShapeOp, tensor.ExtractSliceOp, tensor.InsertSliceOp)
@_verifies(memref.CastOp, memref.CollapseShapeOp, memref.ExpandShapeOp, memref.SubviewOp, memref.ReinterpretCastOp)
@_verifies(tensor.PadOp, vector.MaskedLoadOp)
def _keeps_the_element_type(op: Operation) -> None:
    expect(element_of(op.operands[0]) == element_of(op.results[0]), "the source and the result differ in element type")


@_verifies(memref.CastOp, compound.SoftmaxOp)
def _keeps_the_shape(op: Operation) -> None:
    source = op.operands[0]
    result = op.results[0]
    if isinstance(source.type, ShapedType) and isinstance(result.type, ShapedType):
        expect(may_be_equal(shape_of(source), shape_of(result)), "the source and the result differ in shape")


@_verifies(arith.ExtFOp, arith.TruncFOp)
def expect_one_shape(op: Operation) -> None:
    types = (*op.operand_types, *op.result_types)
    shapes = {(type(found), found.get_shape()) if isinstance(found, ShapedType) else () for found in types}
    expect(len(shapes) == 1, "the operands and the result differ in shape")


def expect_window(op: Any, whole: SSAValue, part: SSAValue) -> None:
    """`op` has offsets, sizes and strides, as `tensor.extract_slice` does."""
    offsets, sizes, strides = (found.get_values() for found in (op.static_offsets, op.static_sizes, op.static_strides))
    shape = shape_of(whole)
    expect(
        len(offsets) == len(sizes) == len(strides) == len(shape), "expected an offset, size and stride for each axis"
    )
    for entries, operands in ((offsets, op.offsets), (sizes, op.sizes), (strides, op.strides)):
        expect_an_operand_for_each_unknown(entries, operands)
    for axis, (offset, size, stride, length) in enumerate(zip(offsets, sizes, strides, shape)):
        expect(size >= 0 or size == DYNAMIC_INDEX, f"the size on axis {axis} is negative")
        expect(_may_fit(offset, size, stride, length), f"the slice runs out of bounds on axis {axis}")

    # The part's type has the slice's sizes, but may leave out those of 1.
    left = list(shape_of(part))
    for size in sizes:
        if left[:1] == [size]:
            left.pop(0)
        else:
            expect(size == 1, f"the slice's sizes are not those of {part.type}")
    expect(not left, f"the slice's sizes are not those of {part.type}")


def _may_fit(offset: int, size: int, stride: int, length: int) -> bool:
    if size == 0 or offset == DYNAMIC_INDEX:
        return True
    end = math.inf if length == DYNAMIC_INDEX else length
    if size == DYNAMIC_INDEX:
        return 0 <= offset <= end  # It may be empty.
    last = offset if stride == DYNAMIC_INDEX else offset + (size - 1) * stride
    return 0 <= offset < end and 0 <= last < end


@_verifies(tensor.ExtractSliceOp, memref.SubviewOp)
def _reads_a_window(op: tensor.ExtractSliceOp | memref.SubviewOp) -> None:
    expect_window(op, op.source, op.result)


@_verifies(tensor.InsertSliceOp)
def _writes_a_window(op: tensor.InsertSliceOp) -> None:
    expect_window(op, op.dest, op.source)


@_verifies(tensor.InsertSliceOp, tensor.InsertOp)
def _gives_its_destination(op: tensor.InsertSliceOp | tensor.InsertOp) -> None:
    expect(op.dest.type == op.result.type, "the destination and the result differ in type")


@_verifies(tensor.ExtractOp)
def _reads_an_element(op: tensor.ExtractOp) -> None:
    expect(len(op.indices) == len(shape_of(op.tensor)), "expected an index for each axis")
    expect(op.result.type == element_of(op.tensor), "expected the tensor's element type")


@_verifies(tensor.InsertOp)
def _writes_an_element(op: tensor.InsertOp) -> None:
    expect(len(op.indices) == len(shape_of(op.dest)), "expected an index for each axis")
    expect(op.scalar.type == element_of(op.dest), "expected the tensor's element type")


def _expect_groups(op: _Regrouping, fine: Sequence[int], coarse: Sequence[int]) -> None:
    groups = [[axis.value.data for axis in group] for group in op.reassociation]
    if not groups:
        expect(not coarse and may_be_equal(fine, [1] * len(fine)), "only sizes of 1 collapse to a rank of 0")
        return
    listed = [axis for group in groups for axis in group]
    expect(listed == list(range(len(fine))), "the groups must hold each axis once, in order")
    products = [_combined(math.prod, [fine[axis] for axis in group]) for group in groups]
    expect(may_be_equal(products, coarse), "the sizes of a group do not multiply to that of its axis")


@_verifies(tensor.CollapseShapeOp, memref.CollapseShapeOp)
def _collapses(op: tensor.CollapseShapeOp | memref.CollapseShapeOp) -> None:
    _expect_groups(op, shape_of(op.operands[0]), shape_of(op.results[0]))


@_verifies(tensor.ExpandShapeOp, memref.ExpandShapeOp)
def _expands(op: tensor.ExpandShapeOp | memref.ExpandShapeOp) -> None:
    sizes = op.static_output_shape.get_values()
    expect(may_be_equal(sizes, shape_of(op.results[0])), "the output shape is not that of the result")
    expect_an_operand_for_each_unknown(sizes, op.operands[1:])
    for fine in (sizes, shape_of(op.results[0])):
        _expect_groups(op, fine, shape_of(op.operands[0]))


@_verifies(tensor.PadOp)
def _pads(op: tensor.PadOp) -> None:
    parts = zip(shape_of(op.source), op.static_low.get_values(), op.static_high.get_values(), strict=True)
    padded = [_combined(sum, sizes) for sizes in parts]
    expect(may_be_equal(padded, shape_of(op.result)), "the result's sizes are not those of the source and its padding")
    expect(yielded_types(op.region.block) == [element_of(op.result)], "expected a padding of the element type")


@_verifies(tensor.EmptyOp)
def _has_its_sizes(op: tensor.EmptyOp) -> None:
    expect_an_operand_for_each_unknown(shape_of(op.tensor), op.dynamic_sizes)


@_verifies(tensor.FromElementsOp)
def _has_its_elements(op: tensor.FromElementsOp) -> None:
    expect(len(op.elements) == _combined(math.prod, shape_of(op.result)), "expected an operand for each element")


def yielded_types(block: Block) -> list[Attribute]:
    return list(block.last_op.operand_types) if block.last_op else []


@_verifies(linalg.GenericOp, linalg.FillOp)
def _gives_its_outputs(op: linalg.GenericOp | linalg.FillOp) -> None:
    tensors = [output.type for output in op.outputs if isinstance(output.type, TensorType)]
    expect(list(op.result_types) == tensors, "expected a result of the type of each output that is a tensor")
    expect(
        yielded_types(op.body.block) == list(map(element_of, op.outputs)), "expected to yield an element of each output"
    )


@_verifies(compound.PackOp, compound.UnpackOp)
def _holds_whole_tiles(op: compound.TilingOp) -> None:
    is_packing = isinstance(op, compound.PackOp)
    plain, packed = map(shape_of, op.operands[:2] if is_packing else op.operands[1::-1])
    axes = op.numbers("inner_dims_pos")
    tiles = op.numbers("static_inner_tiles")
    order = op.numbers("outer_dims_perm") or range(len(plain))
    is_valid = sorted(order) == list(range(len(plain))) and set(axes) <= set(order) and len(set(axes)) == len(tiles)
    expect(is_valid and 0 not in tiles, "expected an order of the axes, and a tile for each axis that is cut")
    counts = list(plain)
    for axis, tile in zip(axes, tiles):
        counts[axis] = _combined(lambda sizes: -(-sizes[0] // sizes[1]), (plain[axis], tile))
    expected = [*(counts[axis] for axis in order), *tiles]
    expect(may_be_equal(expected, packed), "the packed shape does not hold the tiles of the plain one")


@_verifies(memref.GetGlobalOp)
def _has_the_globals_type(op: memref.GetGlobalOp) -> None:
    found = SymbolTable.lookup_symbol(op, op.name_) if op.parent else None
    expect(not isinstance(found, memref.GlobalOp) or found.type == op.memref.type, "the global has another type")


@_verifies(vector.MaskedLoadOp, vector.MaskedStoreOp)
def _masks_each_lane(op: vector.MaskedLoadOp | vector.MaskedStoreOp) -> None:
    expect(shape_of(op.mask) == shape_of(op.operands[-1]), "expected one i1 for each lane")


@_verifies(vector.ExtractOp, vector.InsertOp)
def _names_a_lane(op: vector.ExtractOp | vector.InsertOp) -> None:
    whole = op.operands[1 if isinstance(op, vector.InsertOp) else 0]
    for position, size in zip(op.static_position.get_values(), shape_of(whole)):
        # Upstream's -1 stands for poison.
        expect(-1 <= position < size or position == DYNAMIC_INDEX, f"there is no lane {position}")


@_verifies(scf.IfOp, scf.ExecuteRegionOp)
def _yields_its_results(op: Operation) -> None:
    for region in op.regions:
        if len(region.blocks) <= 1:
            yielded = yielded_types(region.block) if region.blocks else []
            expect(yielded == list(op.result_types), "a region does not yield the types of the results")


@_verifies(scf.WhileOp)
def _carries_its_types(op: scf.WhileOp) -> None:
    before = op.before_region.block
    after = op.after_region.block
    expect(list(op.operand_types) == list(before.arg_types) == yielded_types(after), "the carried types differ")
    expect(yielded_types(before)[1:] == list(after.arg_types) == list(op.result_types), "the forwarded types differ")


def add_rule(kind: type[Operation], rule: Callable[..., None]) -> None:
    verify = kind.verify_

    def verify_with_rule(op: Operation) -> None:
        verify(op)
        rule(op)

    patch(kind, verify_=verify_with_rule)


def repair() -> None:
    for kind, rule in _RULES:
        add_rule(kind, rule)
