"""The `widen-booleans` pass: buffers of `i1` become buffers of `i8`.

A buffer has a byte for each `i1`, but upstream MLIR packs a *vector* of them into bits when it loads or stores one. So

    %flags = vector.load %buffer[%i] : memref<64xi1>, vector<8xi1>

becomes

    %bytes = vector.load %buffer[%i] : memref<64xi8>, vector<8xi8>
    %flags = arith.cmpi ne, %bytes, %zeros : vector<8xi8>
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from xdsl.context import Context
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, MemRefType, ModuleOp, VectorType, i1, i8
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects.core import elements, signature
from unspool.dialects.core.builder import Builder
from unspool.dialects.core.elements import BOOL, INT8
from unspool.dialects.core.walking import all_ops, block_arguments
from unspool.passes.builders.scalars import Scalar, shaped_like

_STORED_OPERAND = {
    **dict.fromkeys(("memref.store", "vector.store"), 0),
    **dict.fromkeys(("vector.maskedstore", "vector.scatter", "vector.maskedload", "vector.gather"), -1),
}
"""The position of the operand that holds elements: what is written, or what stands in for masked lanes."""
_LOADS = ("memref.load", "vector.load", "vector.maskedload", "vector.gather")


@dataclass(frozen=True)
class WidenBooleans(ModulePass):
    """Store booleans as `i8`, if any vector op reads or writes a buffer of them. Ports keep `onnx.type = i1`."""

    name = "widen-booleans"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        users = _users_of_booleans(op)
        if not any(isinstance(value.type, VectorType) for user in users for value in (*user.operands, *user.results)):
            return
        with Builder() as builder:
            for user in users:
                _convert_elements(user, builder)
        for inner in all_ops(op):
            _retype(inner)


def _users_of_booleans(module: ModuleOp) -> list[Operation]:
    ops = all_ops(module)
    buffers = (value for op in ops for value in _defined_by(op) if _holds_booleans(value.type))
    users = {use.operation for buffer in buffers for use in buffer.uses}
    return [op for op in ops if op in users] if users else []


def _defined_by(op: Operation) -> Sequence[SSAValue]:
    if not op.regions:
        return op.results
    return [*op.results, *block_arguments(op)]


def _holds_booleans(found: Attribute) -> bool:
    return isinstance(found, MemRefType) and found.element_type == i1


def _widened(found: Attribute) -> Attribute:
    if not isinstance(found, MemRefType) or found.element_type != i1:
        return found
    return MemRefType(i8, found.shape, found.layout, found.memory_space)


def _convert_elements(access: Operation, builder: Builder) -> None:
    if (position := _STORED_OPERAND.get(access.name)) is not None:
        position %= len(access.operands)
        builder.before(access)
        access.operands[position] = Scalar(access.operands[position], BOOL).to(INT8).value
    if access.name in _LOADS:
        loaded = access.results[0]
        readers = list(loaded.uses)
        loaded._type = shaped_like(loaded.type, i8)
        assert access.next_op is not None
        builder.before(access.next_op)
        builder.location = access.location
        flags = Scalar(loaded).ne(0).value
        for use in readers:
            use.operation.operands[use.index] = flags


def _retype(op: Operation) -> None:
    for value in _defined_by(op):
        value._type = _widened(value.type)
    if isinstance(op, func.FuncOp):
        inputs = signature.inputs(op)
        outputs = signature.outputs(op)
        signature.set_signature(op, [_widened_port(port) for port in inputs], [_widened_port(port) for port in outputs])
    elif isinstance(op, memref.GlobalOp) and _holds_booleans(op.type):
        op.properties["type"] = _widened(op.type)
        if isinstance(op.initial_value, DenseIntOrFPElementsAttr):
            op.properties["initial_value"] = elements.dense(elements.array_of(op.initial_value).astype(np.int8))


def _widened_port(port: signature.Port) -> signature.Port:
    if not _holds_booleans(port.type):
        return port
    return replace(port, type=_widened(port.type), attributes={**port.attributes, signature.TYPE: i1})
