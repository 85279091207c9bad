"""Builders of `torch` ops, which fold what is known at compile time instead of building it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute, Block, Operation, SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import INDEX, current, integer
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import Refusal, require, validate
from unspool.dialects.torch import overflow
from unspool.dialects.torch.context import ADVICE, TensorBuilder
from unspool.dialects.torch.literals import ConstantOp, FromSizesOp, ItemOp
from unspool.dialects.torch.rules import Arguments, Rule
from unspool.dialects.torch.tensor import (
    MOST_SYMBOLIC_ELEMENTS,
    Tensor,
    as_tuple,
    constant,
    shape_of_type,
    sizes,
    type_of,
)

SMALL_CONSTANT = 1024
"""Folding may always make this many elements. Beyond it, a result may be no larger than its operands together."""

_MOST_EVALUATED_ELEMENTS = 1 << 22
_MOST_EVALUATED_OPS = 20_000
"""About a second."""

_Op = TypeVar("_Op", bound=Operation)


class TorchBuilder(TensorBuilder):
    most_folded = SMALL_CONSTANT

    def apply(self, definition: Rule, arguments: Arguments) -> tuple[Tensor, ...]:
        results = as_tuple(definition.rule(**arguments))
        operands = list(definition.tensors(arguments))
        if any(results[0] is operand for operand in operands):
            return results
        folded = _fold(definition, arguments, operands, results, self.most_folded)
        if folded and all(map(self._can_keep, folded)):
            return folded
        return tuple(map(self._with_simple_sizes, self.build(definition, arguments, results)))

    def _can_keep(self, folded: Tensor) -> bool:
        """Whether expressions stand for the tensor's elements. They never wrap, and the elements may."""
        if folded.array is not None:
            return True
        entries = folded.dims()
        if any(dims.is_too_deep(entry) or overflow.is_likely(entry, folded.dtype) for entry in entries):
            return False
        return folded.dtype != elements.INT32 or self.rules_out_wrapping(entries)

    def rules_out_wrapping(self, entries: Sequence[Dim]) -> bool:
        """Whether these expressions can be taken to fit in int32, given the checks that this adds."""
        fit = dims.all_of(*(overflow.fits(entry, elements.INT32) for entry in entries))
        self.check(fit, f"a size does not fit in int32{ADVICE}", is_assumption=True)
        return True

    def _with_simple_sizes(self, result: Tensor) -> Tensor:
        """A long chain of ops makes ever deeper expressions. Past a limit, a size is just the tensor's size."""
        if not any(map(dims.is_too_deep, result.shape)):
            return result
        value = result.value
        sizes = zip(result.shape, shape_of_type(value))
        return Tensor(result.dtype, [own if dims.is_too_deep(size) else size for size, own in sizes], value)

    def build(self, definition: Rule, arguments: Arguments, results: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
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

        return self.shared_here(("item", vector.value, position), read)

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

    def build(self, definition: Rule, arguments: Arguments, results: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return results

    def rules_out_wrapping(self, entries: Sequence[Dim]) -> bool:
        """No check is built, and a rewrite may rely on the answer."""
        return not any(overflow.is_possible(entry, elements.INT32) for entry in entries)

    def _with_simple_sizes(self, result: Tensor) -> Tensor:
        """There is no value to read a size from, so the analysis does this, once it has one."""
        return result

    def materialize(self, tensor: Tensor) -> SSAValue:
        return Block(arg_types=[type_of(tensor)]).args[0]

    def index(self, dim: Dim) -> SSAValue:
        return self._nothing

    def condition(self, dim: Dim) -> SSAValue:
        return self._nothing


class Evaluator(Tracer):
    """Computes on constants: it folds large tensors too, and loops run trip by trip. It refuses what does not fold."""

    most_folded = _MOST_EVALUATED_ELEMENTS

    def __init__(self) -> None:
        super().__init__()
        self._ops = 0

    def apply(self, definition: Rule, arguments: Arguments) -> tuple[Tensor, ...]:
        self.count_step()
        return super().apply(definition, arguments)

    def count_step(self) -> None:
        self._ops += 1
        require(self._ops <= _MOST_EVALUATED_OPS, "it would take too long to evaluate")

    def build(self, definition: Rule, arguments: Arguments, results: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        raise Refusal(f"its torch.{definition.name} does not fold: it is too large, or will fail when it runs")


def builder() -> TorchBuilder:
    found = current()
    assert isinstance(found, TorchBuilder)
    return found


def _fold(
    definition: Rule,
    arguments: Arguments,
    operands: list[Tensor],
    results: tuple[Tensor, ...],
    most: int,
) -> tuple[Tensor, ...] | None:
    if any(operand.content is None for operand in operands) or not all(dims.is_static(*r.shape) for r in results):
        return None
    lists = [arguments[p.name] for p in definition.attributes if p.annotation == "Sizes"]
    if not all(dims.is_static(*entries) for entries in lists if entries is not None):
        return None
    count = max(dims.bounds(result.size)[1] for result in results)
    if count > max(most, sum(dims.bounds(operand.size)[1] for operand in operands)):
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
        given = [content(arguments[p.name]) for p in (*definition.operands, *definition.attributes)]
        arrays = compute(*given, shape=results[0].shape) if definition.fold_takes_shape else compute(*given)
    if arrays is None:
        return None
    wrap = sizes if symbolic else constant
    arrays = arrays if len(results) > 1 else (arrays,)
    return tuple(wrap(np.reshape(a, r.shape), r.dtype) for a, r in zip(arrays, results))


def _can_follow(operands: list[Tensor], results: tuple[Tensor, ...], count: int) -> bool:
    types = (elements.INT64, elements.INT32, elements.BOOL)
    return count <= MOST_SYMBOLIC_ELEMENTS and all(tensor.dtype in types for tensor in (*operands, *results))
