"""For a pass or a back end from outside: an op as plain Python values, and a kept call to put in its place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseIntOrFPElementsAttr, IndexType, NoneType, TensorType
from xdsl.ir import Block, Operation, SSAValue

from unspool.dialects import torch
from unspool.dialects.core import elements, kept
from unspool.dialects.core.elements import Array, DType
from unspool.dialects.core.errors import Refusal


class TensorInfo(NamedTuple):
    """An operand or a result of an op."""

    value: SSAValue
    dtype: DType
    shape: tuple[int | None, ...]
    """An open size is None."""
    constant: Array | None
    """Its elements, if a constant op makes it."""


class OpInfo(NamedTuple):
    kind: str
    """An ONNX op's type, such as "Conv", and else the op's name, such as "torch.convolution"."""
    inputs: list[TensorInfo | None]
    """An input of an ONNX op that is omitted is None."""
    outputs: list[TensorInfo | None]
    attributes: dict[str, kept.AttributeValue | None]
    """With the defaults. In a list of sizes, an open one is None."""


def _constant(op: Operation | Block) -> Array | None:
    if isinstance(op, torch.ConstantOp | arith.ConstantOp) and isinstance(op.value, DenseIntOrFPElementsAttr):
        return elements.array_of(op.value)
    return getattr(op, "array", None)  # `onnx.Constant` has it. That dialect is loaded only where it is used.


def _info(value: SSAValue) -> TensorInfo | None:
    if isinstance(value.type, NoneType):
        return None
    if not isinstance(value.type, TensorType):
        raise Refusal(f"{value.type} is no tensor of known rank")
    shape = tuple(None if size == DYNAMIC_INDEX else size for size in value.type.get_shape())
    return TensorInfo(value, elements.dtype_of(value.type), shape, _constant(value.owner))


def attributes_of(op: Operation) -> torch.Arguments:
    if isinstance(op, torch.TorchOp):
        arguments = op.arguments(torch.from_type, lambda _: DYNAMIC_INDEX)
        return {own.name: _plain(arguments[own.name]) for own in op.definition.attributes}
    if hasattr(op, "python_attributes"):
        return dict(op.python_attributes())
    given = {**op.attributes, **op.properties}
    return {
        name: kept.to_python(found)
        for name, found in given.items()
        if "." not in name and not name.endswith("SegmentSizes")
    }


def _plain(attribute: object) -> object:
    return (
        [None if entry == DYNAMIC_INDEX else entry for entry in attribute]
        if isinstance(attribute, tuple)
        else attribute
    )


def read(op: Operation) -> OpInfo:
    """The tensors and the attributes of an op of any dialect. It refuses an op on a sequence, or the like."""
    inputs = [_info(value) for value in op.operands if not isinstance(value.type, IndexType)]
    return OpInfo(getattr(op, "op_type", op.name), inputs, list(map(_info, op.results)), attributes_of(op))


def kept_call(name: str, operands: Sequence[SSAValue], like: Operation, **attributes: kept.AttributeValue) -> Operation:
    """A new op that calls the external function `name`, with the result types and the location of `like`."""
    description = kept.description(name, attributes, {}, omitted=[])
    return torch.ExternalOp.create(
        operands=operands, result_types=like.result_types, attributes=description, location=like.location
    )
