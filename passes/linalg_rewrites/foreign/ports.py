"""The model's arguments and results, as the arrays that can cross the entry point.

A scalar becomes an array of rank 0. A complex tensor becomes one of pairs, with one more axis, as it does from PyTorch.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from xdsl.dialects import arith, func, memref, tensor
from xdsl.dialects.builtin import ComplexType, MemRefType, ModuleOp, StringAttr, TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineMap

from unspool.dialects.core import elements, signature
from unspool.dialects.core.builder import Builder, current
from unspool.dialects.core.errors import Refusal, quoted, require
from unspool.dialects.core.signature import Port
from unspool.dialects.core.walking import all_ops
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_rewrites.foreign.building import empty, extract, generic, position, sizes_of
from unspool.passes.linalg_rewrites.foreign.detection import NUMBERS, element_of, model_of
from unspool.passes.linalg_rewrites.foreign.rules import rejected
from unspool.passes.linalg_rewrites.generics import Access


def _as_array(port: Port, *, in_buffers: bool) -> Port:
    found: Any = port.type
    element = element_of(found)
    if isinstance(element, NUMBERS):
        try:
            elements.dtype_of(element)
        except Refusal:
            raise Refusal(f"{quoted(port.name)} has elements of type {element}, which NumPy lacks") from None
    if not isinstance(element, ComplexType):
        container = MemRefType if in_buffers else TensorType
        return replace(port, type=container(found, ())) if isinstance(found, NUMBERS) else port
    require(found == element or isinstance(found, TensorType), f"{quoted(port.name)} is complex, but no ranked tensor")
    shape = () if found == element else found.get_shape()
    attributes = {**port.attributes, signature.PART: StringAttr("pairs")}
    return Port(port.name, TensorType(element.element_type, (*shape, 2)), attributes)


def _from_pairs(pairs: SSAValue, element: ComplexType) -> SSAValue:
    from xdsl.dialects.complex import CreateOp

    found: Any = pairs.type
    rank = found.get_num_dims() - 1
    axes = AffineMap.identity(rank).results
    parts = [Access(pairs, AffineMap(rank, 0, (*axes, AffineConstantExpr(part)))) for part in (0, 1)]
    blank = empty(TensorType(element, found.get_shape()[:-1]), sizes_of(pairs)[:-1])
    return generic(parts, blank, lambda *pair: current().value(CreateOp, pair, element))


def _to_pairs(z: SSAValue, of_type: Any) -> SSAValue:
    from xdsl.dialects.complex import ImOp, ReOp

    rank = of_type.get_num_dims()

    def element(number: SSAValue) -> SSAValue:
        parts = [current().value(kind, (number,), of_type.element_type) for kind in (ReOp, ImOp)]
        is_real = Scalar(position(rank - 1)).eq(0)
        return current().value(arith.SelectOp, (is_real.value, *parts), of_type.element_type)

    numbers = Access(z, AffineMap(rank, 0, AffineMap.identity(rank).results[:-1]))
    return generic([numbers], empty(of_type, [*sizes_of(z), 2]), element)


def _read(array: SSAValue, wanted: Attribute) -> SSAValue:
    if isinstance(array.type, MemRefType):
        return current().value(memref.LoadOp, (array,), wanted)
    if isinstance(element := element_of(wanted), ComplexType):
        array = _from_pairs(array, element)
    return extract(array, ()) if isinstance(wanted, NUMBERS) else array


def _written(value: SSAValue, of_type: Attribute) -> SSAValue:
    builder = current()
    if isinstance(of_type, MemRefType):
        buffer = builder.insert(memref.AllocOp((), (), of_type)).memref
        builder.emit(memref.StoreOp, (value, buffer))
        return buffer
    if isinstance(value.type, NUMBERS):
        value = builder.value(tensor.FromElementsOp, (value,), TensorType(value.type, ()))
    return value if value.type == of_type else _to_pairs(value, of_type)


def _adapt(module: ModuleOp, main: func.FuncOp) -> None:
    declared = [*signature.inputs(main), *signature.outputs(main)]
    in_buffers = any(isinstance(port.type, MemRefType) for port in declared)
    ports = [_as_array(port, in_buffers=in_buffers) for port in declared]
    if ports == declared:
        return
    callees = (op.callee.root_reference for op in all_ops(module) if isinstance(op, func.CallOp))
    require(main.sym_name not in callees, "the model cannot be called from within, if it has scalar or complex ports")

    block = main.body.block
    count = len(block.args)
    first, end = block.first_op, block.last_op
    assert first is not None and end is not None
    with Builder() as builder:
        builder.before(first)
        for old, port in zip(block.args, ports[:count]):
            if old.type != port.type:
                old.replace_all_uses_with(_read(block.insert_arg(port.type, old.index), old.type))
                block.erase_arg(old)
        builder.before(end)
        results = zip(end.operands, ports[count:])
        end.operands = [value if value.type == port.type else _written(value, port.type) for value, port in results]
    signature.set_signature(main, ports[:count], ports[count:])


def adapt(module: ModuleOp) -> None:
    if main := model_of(module):
        try:
            _adapt(module, main)
        except Refusal as refusal:
            raise rejected([(main, refusal)]) from None
