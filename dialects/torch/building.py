"""Builders of `torch` ops, which fold what is known at compile time instead of building it."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute, Block, Operation, SSAValue

from unspool.dialects import dims, elements
from unspool.dialects.builder import INDEX, Builder, current, integer
from unspool.dialects.dims import Dim
from unspool.dialects.errors import validate
from unspool.dialects.torch.definition import Arguments, Definition, as_tuple, type_of
from unspool.dialects.torch.literals import ConstantOp, FromSizesOp, ItemOp
from unspool.dialects.torch.tensor import MOST_SYMBOLIC_ELEMENTS, Tensor, constant, sizes

SMALL_CONSTANT = 1024
"""Folding may always make this many elements. Beyond it, a result may be no larger than its operands together."""

_Op = TypeVar("_Op", bound=Operation)


class TorchBuilder(Builder):
    def apply(self, definition: Definition[..., Any], arguments: Arguments) -> tuple[Tensor, ...]:
        results = as_tuple(definition.rule(**arguments))
        operands = list(definition.tensors(arguments))
        if any(results[0] is operand for operand in operands):
            return results
        return _fold(definition, arguments, operands, results) or self.build(definition, arguments, results)

    def build(
        self, definition: Definition[..., Any], arguments: Arguments, results: tuple[Tensor, ...]
    ) -> tuple[Tensor, ...]:
        op = self.insert(definition.create(arguments, results))
        return tuple(Tensor(result.dtype, result.shape, value) for result, value in zip(results, op.results))

    def element_type(self, dtype: elements.DType) -> Attribute:
        return elements.element_type(dtype)

    def materialize(self, tensor: Tensor) -> SSAValue:
        """An op for a tensor that so far has only content."""
        assert tensor.content is not None
        if (array := tensor.array) is None:
            return self.from_sizes(tensor)
        small = array.size <= SMALL_CONSTANT
        key = (array.dtype, array.shape, array.tobytes()) if small else tensor
        return self.shared(key, lambda: self.literal(array))

    def literal(self, array: elements.Array) -> SSAValue:
        attribute = elements.dense(array)
        return self.value(ConstantOp, (), attribute.type, value=attribute)

    def from_sizes(self, tensor: Tensor) -> SSAValue:
        return self.value(FromSizesOp, self.indices(tensor.dims()), type_of(tensor))

    def item(self, vector: Tensor, position: int) -> Dim:
        """An element of a vector of i64, read at run time."""

        def read() -> Dim:
            return self.symbol(self.read_item(vector, position), "item", dims.INT64_MIN)

        return self.shared(("item", vector.value, position), read, len(self._scopes) - 1)

    def read_item(self, vector: Tensor, position: int) -> SSAValue:
        return self.value(ItemOp, (vector.value,), INDEX, position=integer(position))

    @property
    def unconditional(self) -> bool:
        """Whether what is built here runs on every call."""
        return len(self._scopes) == 1

    def expect(self, condition: Dim, reason: str) -> None:
        """A precondition of the op that is being built. Its lowering checks what cannot be decided now."""
        validate(condition != 0, reason)
        if self.unconditional:
            dims.assume(condition)

    def check(self, condition: Dim | SSAValue, reason: str, *, is_assumption: bool = False) -> None:
        super().check(condition, reason, is_assumption=is_assumption)
        if self.unconditional and not isinstance(condition, SSAValue):
            dims.assume(condition)


class Tracer(TorchBuilder):
    """Works out types, shapes and constants, and builds nothing."""

    def __init__(self, unconditional: bool = False) -> None:
        super().__init__(Block())
        self._unconditional = unconditional
        self._nothing = Block(arg_types=[builtin.NoneType()]).args[0]

    @property
    def unconditional(self) -> bool:
        return self._unconditional and super().unconditional

    def insert(self, op: _Op) -> _Op:
        op.drop_all_references()
        return op

    def build(
        self, definition: Definition[..., Any], arguments: Arguments, results: tuple[Tensor, ...]
    ) -> tuple[Tensor, ...]:
        return results

    def materialize(self, tensor: Tensor) -> SSAValue:
        return Block(arg_types=[type_of(tensor)]).args[0]

    def index(self, dim: Dim) -> SSAValue:
        return self._nothing

    def condition(self, dim: Dim) -> SSAValue:
        return self._nothing


def builder() -> TorchBuilder:
    found = current()
    assert isinstance(found, TorchBuilder)
    return found


def expect(condition: Dim, reason: str) -> None:
    """In a shape rule: the op is only valid where `condition` holds."""
    builder().expect(condition, reason)


def check(condition: Dim, reason: str) -> None:
    """In a lowering: fail with `reason` unless `condition` holds, at run time if it cannot be decided now."""
    builder().check(condition, reason)


def check_assumption(condition: Dim, reason: str) -> None:
    """As `check`, for what ONNX does not require. Where it fails, a `Model` compiles code for the sizes at hand."""
    builder().check(condition, f"{reason}; compile for these sizes", is_assumption=True)


def _fold(
    definition: Definition[..., Any], arguments: Arguments, operands: list[Tensor], results: tuple[Tensor, ...]
) -> tuple[Tensor, ...] | None:
    if any(operand.content is None for operand in operands) or not all(dims.is_static(*r.shape) for r in results):
        return None
    lists = [arguments[p.name] for p in definition.attributes if p.annotation == "Sizes"]
    if not all(dims.is_static(*entries) for entries in lists if entries is not None):
        return None
    count = max(dims.bounds(result.size)[1] for result in results)
    if count > max(SMALL_CONSTANT, sum(dims.bounds(operand.size)[1] for operand in operands)):
        return None
    symbolic = any(operand.array is None for operand in operands)
    compute = definition.symbolic if symbolic else definition.fold
    if compute is None or (symbolic and not _can_follow(operands, results, count)):
        return None

    def content(argument: Any) -> Any:
        if isinstance(argument, Tensor):
            return np.array(argument.dims(), object).reshape(argument.shape) if symbolic else argument.content
        return [content(part) for part in argument] if isinstance(argument, list | tuple) else argument

    with np.errstate(all="ignore"):
        arrays = compute(*(content(arguments[p.name]) for p in (*definition.operands, *definition.attributes)))
    if arrays is None:
        return None
    wrap = sizes if symbolic else constant
    arrays = arrays if len(results) > 1 else (arrays,)
    return tuple(wrap(np.reshape(a, r.shape), r.dtype) for a, r in zip(arrays, results))


def _can_follow(operands: list[Tensor], results: tuple[Tensor, ...], count: int) -> bool:
    types = (elements.INT64, elements.INT32, elements.BOOL)
    return count <= MOST_SYMBOLIC_ELEMENTS and all(tensor.dtype in types for tensor in (*operands, *results))
