"""Each complex value becomes two: its real part and its imaginary part. So does each tensor or buffer of them.

%w = tensor.extract_slice %z ... : tensor<8xcomplex<f32>>    =>    %w_re = tensor.extract_slice %z_re ...
                                                                   %w_im = tensor.extract_slice %z_im ...
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import ComplexType, DenseIntOrFPElementsAttr, ModuleOp
from xdsl.dialects.linalg.ops import GenericOp, YieldOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from unspool.dialects.core import elements, signature
from unspool.dialects.core.builder import Builder, current
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.core.walking import all_ops
from unspool.dialects.repairs.linalg.operands import tensor_types
from unspool.passes.linalg_rewrites.foreign import complex_functions
from unspool.passes.linalg_rewrites.foreign.building import Values, with_element
from unspool.passes.linalg_rewrites.foreign.detection import element_of, values_of
from unspool.passes.linalg_rewrites.foreign.rules import rejected
from unspool.passes.linalg_rewrites.generics import reduced_loops
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.dead_code import erase

_Item = TypeVar("_Item")
_PASSING_ON = {f"scf.{name}" for name in ("for", "if", "while", "execute_region", "condition", "yield")}
_PASSING_ON |= {"func.call", "func.return", "linalg.yield", "tensor.yield"}
"""These take any number of values, so they take both parts."""
_MOVING = {f"tensor.{name}" for name in ("cast", "collapse_shape", "concat", "empty", "expand_shape", "extract")}
_MOVING |= {f"tensor.{name}" for name in ("extract_slice", "from_elements", "insert", "insert_slice", "pad")}
_MOVING |= {f"memref.{name}" for name in ("alloc", "alloca", "cast", "collapse_shape", "copy", "dealloc")}
_MOVING |= {f"memref.{name}" for name in ("expand_shape", "load", "store")}
_MOVING |= {"arith.select", "linalg.pack", "linalg.unpack", "tensor.reshape", "tensor.splat"}
"""These only move elements, so they are done once for each part."""
_PURE = ("arith.", "math.", "linalg.", "tensor.extract")


def _is_complex(found: Attribute) -> bool:
    return isinstance(element_of(found), ComplexType)


def _part_type(found: Attribute) -> Attribute:
    element = element_of(found)
    return with_element(found, element.element_type) if isinstance(element, ComplexType) else found


def _doubled(items: Iterable[_Item], types: Iterable[Attribute]) -> list[_Item]:
    """`items`, with each one twice whose type is complex."""
    return [same for item, found in zip(items, types) for same in [item] * (2 if _is_complex(found) else 1)]


def _part_types(types: Sequence[Attribute]) -> list[Attribute]:
    return _doubled(map(_part_type, types), types)


class _Splitter:
    """Converts the ops of one function in order. The old ones stay until the end, for their users to ask about."""

    def __init__(self) -> None:
        self._parts: dict[SSAValue, Values] = {}
        self._old_ops: list[Operation] = []
        self._old_arguments: list[Any] = []
        self.refused: list[tuple[Operation, Refusal]] = []

    def run(self, function: func.FuncOp) -> None:
        with Builder():
            self._convert_block(function.body.block)
        if not self.refused:
            for op in self._old_ops:
                erase(op)
            for argument in self._old_arguments:
                argument.block.erase_arg(argument)

    def _flat(self, values: Values) -> list[SSAValue]:
        return [part for value in values for part in self._parts.get(value, [value])]

    def _convert_block(self, block: Block) -> None:
        for argument in block.args:
            if _is_complex(argument.type):
                self._parts[argument] = [block.insert_arg(_part_type(argument.type), argument.index) for _ in range(2)]
                self._old_arguments.append(argument)
        for op in list(block.ops):
            is_complex = any(_is_complex(value.type) for value in (*op.operands, *op.results))
            for inner in (inner for region in op.regions for inner in region.blocks):
                self._convert_block(inner)
            if is_complex and not self.refused:
                current().before(op)
                try:
                    self._replace(op, self._convert(op))
                except Refusal as refusal:
                    self.refused.append((op, refusal))

    def _replace(self, op: Operation, flat: Values) -> None:
        new = iter(flat)
        for result in op.results:
            if _is_complex(result.type):
                self._parts[result] = [next(new), next(new)]
            else:
                result.replace_all_uses_with(next(new))
        self._old_ops.append(op)

    def _convert(self, op: Operation) -> Values:
        """What the op's results become, in one list."""
        if op.name.startswith("complex."):
            return complex_functions.computed(op, [self._parts.get(value, [value]) for value in op.operands])
        if isinstance(op, arith.ConstantOp):
            return _constant_parts(op)
        if isinstance(op, GenericOp):
            return self._generic(op)
        if op.name in ("tensor.dim", "memref.dim"):
            return self._for_part(op, 0)
        if op.name in _MOVING:
            return [*self._for_part(op, 0), *self._for_part(op, 1)]
        require(op.name in _PASSING_ON, "it is not supported on complex numbers")
        new = op.create(
            operands=self._flat(op.operands),
            result_types=_part_types(op.result_types),
            properties=op.properties,
            attributes=op.attributes,
            regions=[op.detach_region(region) for region in list(op.regions)],
        )
        return current().insert(new).results

    def _for_part(self, op: Operation, part: int) -> Values:
        operands = [self._parts[value][part] if value in self._parts else value for value in op.operands]
        types = [_part_type(found) for found in op.result_types]
        new = op.create(operands=operands, result_types=types, properties=op.properties, attributes=op.attributes)
        if op.regions:  # That of a pad, which now yields both parts.
            self._tidy(op)
            new.add_region(op.regions[0].clone())
            end = new.regions[0].block.last_op
            assert end is not None
            end.operands = [end.operands[part]]
        return current().insert(new).results

    def _tidy(self, op: Operation) -> None:
        """Erase what is old inside `op` now, because it is about to be copied."""
        inside = [inner for inner in self._old_ops if op.is_ancestor(inner)]
        arguments = [argument for argument in self._old_arguments if op.is_ancestor(argument.block)]
        for inner in inside:
            self._old_ops.remove(inner)
            erase(inner)
        for argument in arguments:
            self._old_arguments.remove(argument)
            argument.block.erase_arg(argument)

    def _generic(self, op: GenericOp) -> Values:
        self._tidy(op)
        inputs = self._flat(op.inputs)
        outputs = self._flat(op.outputs)
        maps = _doubled(op.indexing_maps, op.operand_types)
        if not _has_separate_results(op):
            new = GenericOp(inputs, outputs, op.detach_region(0), maps, op.iterator_types, tensor_types(outputs))
            return current().insert(new).results

        # Only a generic of one result is fused and gets vectors. The outputs become inputs, which few bodies read.
        results: list[SSAValue] = []
        for position, (output, indexing) in enumerate(zip(outputs, maps[len(inputs) :])):
            body = op.body.clone()
            body.block.insert_arg(element_of(output.type), len(body.block.args))
            end = body.block.last_op
            assert isinstance(end, YieldOp)
            end.operands = [end.operands[position]]
            new = GenericOp([*inputs, *outputs], [output], body, [*maps, indexing], op.iterator_types, [output.type])
            results += current().insert(new).results
        return results


def _has_separate_results(op: GenericOp) -> bool:
    """Whether each element of each result is written once, by a body that may be repeated."""
    if not any(map(_is_complex, op.result_types)) or any(reduced_loops(op)):
        return False
    written = [indexing.data for indexing in op.indexing_maps.data[len(op.inputs) :]]
    writes_once = all(own.is_projected_permutation() and len(own.results) == own.num_dims for own in written)
    return writes_once and all(inner.name.startswith(_PURE) for inner in op.body.walk())


def _constant_parts(op: Any) -> Values:
    require(isinstance(op.value, DenseIntOrFPElementsAttr), "the values of this constant are not in the file")
    of_type = _part_type(op.result.type)
    pairs = np.frombuffer(op.value.data.data, elements.dtype_of(of_type)).reshape(-1, 2)
    return [current().value(arith.ConstantOp, (), of_type, value=elements.dense(part, of_type)) for part in pairs.T]


def _split_signature(function: func.FuncOp) -> None:
    sides = [
        _doubled((replace(port, type=_part_type(port.type)) for port in ports), (port.type for port in ports))
        for ports in (signature.inputs(function), signature.outputs(function))
    ]
    signature.set_signature(function, *sides)


def split(module: ModuleOp) -> None:
    for function in functions(module):
        if any(_is_complex(value.type) for op in all_ops(function) for value in values_of(op)):
            splitter = _Splitter()
            splitter.run(function)
            if splitter.refused:
                raise rejected(splitter.refused)
            _split_signature(function)
