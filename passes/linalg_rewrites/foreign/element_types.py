"""Elements that processors do not compute in.

Arithmetic on a float of 16 bits or fewer is done in float32, and each result is rounded. Any other type is stored in
the next integer of 8, 16, 32 or 64 bits, as unspool's own lowerings store it. The spare bits are written as zeros, and
never read.

    %c = arith.divsi %a, %b : i4     =>     %c = andi(divsi(shrsi(shli(%a, 4), 4), shrsi(shli(%b, 4), 4)), 15) : i8
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    UnrealizedConversionCastOp,
    bf16,
    f8E8M0FNU,
    f32,
    f64,
    i8,
)
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.ops import BroadcastOp, GenericOp, ReduceOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from unspool.dialects.core import elements, signature
from unspool.dialects.core.builder import current
from unspool.dialects.core.elements import FLOAT32, UINT8, UINT32
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.core.walking import all_ops, block_arguments
from unspool.dialects.repairs.linalg.operands import tensor_types
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_builder import narrow
from unspool.passes.linalg_rewrites.foreign.building import Values, with_element
from unspool.passes.linalg_rewrites.foreign.detection import (
    NATIVE,
    NUMBERS,
    element_of,
    is_arithmetic,
    values_of,
)
from unspool.passes.linalg_rewrites.foreign.rules import Rule, rejected, sweep
from unspool.passes.linalg_rewrites.foreign.scalars import converted, in_one_row
from unspool.passes.linalg_rewrites.generics import generalize

_SIGNED = {f"arith.{name}" for name in ("divsi", "remsi", "floordivsi", "ceildivsi", "maxsi", "minsi", "shrsi")}
_SIGNED |= {"arith.extsi", "arith.sitofp", "arith.index_cast", "math.absi", "math.ipowi", "math.fpowi"}
"""The ops that read integers with their signs, beside some comparisons."""
_RESIZING = (arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp, arith.BitcastOp)
_BY_WIDTH = {"math.ctlz", "math.cttz", "arith.addui_extended", "arith.mulsi_extended", "arith.mului_extended"}
_BY_WIDTH |= {"vector.reduction", "vector.contract"}
"""These would give other results in a wider integer."""
_BY_LAYOUT = {"vector.bitcast", "vector.load", "vector.store", "vector.maskedload", "vector.maskedstore", "memref.view"}
"""These would see that upstream packs the lanes of a vector bit against bit."""


def _is_foreign(found: Attribute) -> bool:
    element = element_of(found)
    return isinstance(element, NUMBERS) and element not in NATIVE


def _is_small_float(found: Attribute) -> bool:
    return isinstance(element := element_of(found), AnyFloat) and element.bitwidth <= 16


def _needs_widening(op: Operation) -> bool:
    return is_arithmetic(op.name) and any(_is_small_float(value.type) for value in values_of(op))


def spell_out_named_ops(module: ModuleOp) -> None:
    """The text of a named op does not show its body, so one whose body is about to change becomes a generic."""
    for op in all_ops(module):
        is_named = isinstance(op, LinalgStructuredOperation | BroadcastOp | ReduceOp) and not isinstance(op, GenericOp)
        if not is_named:
            continue
        if not any(_is_foreign(found) for found in op.operand_types) and not any(map(_needs_widening, all_ops(op))):
            continue
        if isinstance(op, BroadcastOp | ReduceOp):
            generalize(op)
        elif isinstance(op, LinalgStructuredOperation):
            indexing = (op.get_indexing_maps(), op.get_iterator_types())
            spelled = GenericOp(op.inputs, op.outputs, op.detach_region(0), *indexing, tensor_types(op.outputs))
            spelled.location = op.location
            Rewriter.replace_op(op, spelled)


def _widen(op: Operation) -> Values:
    """float32 has so many more bits that to round a sum, a product, a quotient or a root twice is as good as once."""
    source = element_of(op.operands[0].type)
    is_long_integer = isinstance(source, IntegerType) and source.bitwidth > 16
    would_round_twice = op.name.endswith(".fma") or (is_long_integer and element_of(op.results[0].type) == bf16)
    wide = f64 if would_round_twice else f32
    operands = {
        x: converted(arith.ExtFOp, x, wide) if _is_small_float(x.type) else x for x in dict.fromkeys(op.operands)
    }
    types = [with_element(found, wide) if _is_small_float(found) else found for found in op.result_types]
    new = current().emit(type(op), [operands[x] for x in op.operands], *types, **op.properties)
    return [converted(arith.TruncFOp, y, element_of(found)) for y, found in zip(new.results, op.result_types)]


def _width(found: Attribute) -> int:
    element: Any = element_of(found)
    return element.bitwidth


def _storage(element: Attribute) -> IntegerType:
    if isinstance(element, AnyFloat) and element.bitwidth <= 8:
        elements.dtype_of(element)  # It refuses a format that nothing here decodes.
        return i8
    require(isinstance(element, IntegerType) and 0 < _width(element) <= 64, f"{element} is not supported")
    return IntegerType(next(bits for bits in (1, 8, 16, 32, 64) if bits >= _width(element)))


def _stored(found: Attribute) -> Attribute:
    return with_element(found, _storage(element_of(found))) if _is_foreign(found) else found


def _spare_bits(found: Attribute) -> int:
    return _storage(element_of(found)).bitwidth - _width(found) if _is_foreign(found) else 0


def _check(op: Operation) -> None:
    """Refuse what cannot be done in the type that stores the elements."""
    if narrowed := [value for value in values_of(op) if _spare_bits(value.type)]:
        counts_in_it = op.name == "scf.for" and op.operands[0] in narrowed
        is_possible = op.name not in _BY_WIDTH and op.name not in _BY_LAYOUT and not counts_in_it
        require(is_possible, f"it is not supported on {element_of(narrowed[0].type)}")


def _stored_constant(attribute: Attribute) -> Attribute:
    if not isinstance(attribute, IntegerAttr | FloatAttr | DenseIntOrFPElementsAttr):
        return attribute  # Its values are not in the file, and `bufferize` says so.
    element: Any = element_of(attribute.type)
    storage = _storage(element)
    mask = (1 << element.bitwidth) - 1
    if isinstance(attribute, IntegerAttr):
        return IntegerAttr(attribute.value.data & mask, storage, truncate_bits=True)
    if isinstance(attribute, FloatAttr):
        code = np.array(attribute.value.data, elements.dtype_of(element)).view(UINT8)
        return IntegerAttr(int(code), storage, truncate_bits=True)
    codes = np.frombuffer(attribute.data.data, f"u{element.compile_time_size}") & mask
    return elements.dense(codes.astype(elements.dtype_of(storage)), _stored(attribute.type))


def _stored_port(port: signature.Port) -> signature.Port:
    if not _is_foreign(port.type):
        return port
    return replace(port, type=_stored(port.type), attributes={signature.TYPE: element_of(port.type), **port.attributes})


def _retype(op: Operation) -> None:
    for value in (*op.results, *block_arguments(op)):
        value._type = _stored(value.type)
    if isinstance(op, arith.ConstantOp) and _is_foreign(op.value.type):
        op.properties["value"] = _stored_constant(op.value)
    elif isinstance(op, memref.GlobalOp) and _is_foreign(op.type):
        op.properties |= {"type": _stored(op.type), "initial_value": _stored_constant(op.initial_value)}
    elif isinstance(op, func.FuncOp):
        inputs, outputs = (list(map(_stored_port, side)) for side in (signature.inputs(op), signature.outputs(op)))
        signature.set_signature(op, inputs, outputs)


def _without_spare_bits(value: SSAValue, declared: Attribute, *, signed: bool = False) -> SSAValue:
    """The spare bits become zeros, or copies of the sign."""
    spare = _spare_bits(declared)

    def cleaned(row: SSAValue) -> SSAValue:
        x = Scalar(row)
        return (x << spare >> spare if signed else x & (1 << _width(declared)) - 1).value

    return in_one_row(cleaned, value) if spare else value


def _convert_float(source: Attribute, target: Attribute, row: SSAValue) -> SSAValue:
    x = Scalar(row, elements.dtype_of(source))
    if element_of(target) != f8E8M0FNU:
        return narrow.converted(x, elements.dtype_of(target)).value
    # It has no mantissa to round to. As in upstream's lowering, it is the exponent's bits.
    return (narrow.converted(x, FLOAT32).bitcast(UINT32) >> np.finfo(FLOAT32).nmant).to(UINT8).value


def _reads_signs(op: Operation) -> bool:
    if isinstance(op, arith.CmpiOp):
        return arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data].startswith("s")
    return op.name in _SIGNED


def _compute_in_storage(sources: Sequence[Attribute], target: Attribute, op: Operation) -> Values:
    """The op has its new types already. `sources` and `target` are those that its operands and its result had."""
    if isinstance(op, arith.ExtFOp | arith.TruncFOp):
        return [in_one_row(partial(_convert_float, sources[0], target), op.input)]
    operands = [_without_spare_bits(x, found, signed=_reads_signs(op)) for x, found in zip(op.operands, sources)]
    stored = op.results[0].type
    if isinstance(op, _RESIZING) and operands[0].type == stored:
        return [_without_spare_bits(operands[0], target)]
    # A promise not to overflow is about the narrow type, whose sign is another bit.
    properties = {name: value for name, value in op.properties.items() if name != "overflowFlags"}
    return [_without_spare_bits(current().value(type(op), operands, stored, **properties), target)]


def _only_changes_signs(op: Operation) -> bool:
    """This is how upstream's own conversions go between integers with and without a sign."""
    if not isinstance(op, UnrealizedConversionCastOp) or len(op.operands) != 1 or len(op.results) != 1:
        return False
    source, target = op.operands[0].type, op.results[0].type
    are_integers = all(isinstance(element_of(found), IntegerType) for found in (source, target))
    return are_integers and _width(source) == _width(target) and _stored(source) == _stored(target)


def _rule_in_storage(op: Operation) -> Rule | None:
    if not any(_is_foreign(value.type) for value in values_of(op)):
        return None
    if _only_changes_signs(op):
        return lambda cast: cast.operands
    computes = op.name.startswith(("arith.", "math.")) and not isinstance(op, arith.ConstantOp | arith.SelectOp)
    return partial(_compute_in_storage, op.operand_types, op.results[0].type) if computes else None


def make_native(module: ModuleOp) -> None:
    sweep(module, lambda op: _widen if _needs_widening(op) else None)
    sweep(module, lambda op: _check)
    ops = all_ops(module)
    rules = {op: _rule_in_storage(op) for op in ops}
    for op in ops:
        try:
            _retype(op)
        except Refusal as refusal:  # For a global or a declaration. The ops of functions have been checked.
            raise rejected([(op, refusal)]) from None
    sweep(module, rules.get)
