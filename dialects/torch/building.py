"""Builders of `torch` ops, which fold what is known at compile time instead of building it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute, Block, Operation, SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import INDEX, current, integer
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import Refusal, require, validate
from unspool.dialects.torch import overflow
from unspool.dialects.torch.context import ADVICE, PAST_INT32, TensorBuilder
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


Decompositions: TypeAlias = Mapping[Rule, Callable[..., Tensor]]
"""For each composite, the function that spells it with other ops."""


class TorchBuilder(TensorBuilder):
    """A composite of constants is folded through its entry in `decompositions`, if it has one."""

    most_folded = SMALL_CONSTANT
    may_assume = True
    """Whether a lowering may assume what its op does not require. It must then check that when the program runs."""

    def __init__(self, block: Block | None = None, decompositions: Decompositions | None = None) -> None:
        super().__init__(block)
        self.decompositions = decompositions or {}

    def pointwise(self, function: Callable[..., Tensor], *operands: Tensor) -> Tensor:
        """`function(*operands)`, which builds only pointwise ops, and reads no other tensor but scalar constants."""
        return function(*operands)

    def tracer(self) -> Tracer:
        """For a trial of what this builder would build."""
        trial = Tracer(self.decompositions)
        trial.may_assume = self.may_assume
        trial.most_folded = self.most_folded
        return trial

    def apply(self, definition: Rule, arguments: Arguments) -> tuple[Tensor, ...]:
        declared, known = self.known(definition, arguments)
        return known or tuple(map(self._with_simple_sizes, self.build(definition, arguments, declared)))

    def known(self, definition: Rule, arguments: Arguments) -> tuple[tuple[Tensor, ...], tuple[Tensor, ...] | None]:
        """What the shape rule says of the results, and the results themselves if they need no such op."""
        declared = as_tuple(definition.rule(**arguments))
        operands = list(definition.tensors(arguments))
        if any(declared[0] is operand for operand in operands):
            return declared, declared
        if any(operand.content is None for operand in operands) or not _is_small(declared, operands, self.most_folded):
            return declared, None
        if definition in self.decompositions and all(operand.array is not None for operand in operands):
            with self.tracer():
                spelled = self.decompositions[definition](**arguments)
            return declared, None if spelled.array is None else (spelled,)
        folded = _fold(definition, arguments, operands, declared)
        return declared, folded if folded and all(map(self._can_keep, folded)) else None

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
        self.check(fit, PAST_INT32 + ADVICE, is_assumption=True)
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

    def expect(self, condition: Dim, reason: str) -> None:
        """A precondition of the op that is being built. Its lowering checks what cannot be decided now."""
        validate(condition != 0, reason)


class Tracer(TorchBuilder):
    """Works out types, shapes and constants, and builds nothing."""

    may_assume = False

    def __init__(self, decompositions: Decompositions | None = None) -> None:
        super().__init__(Block(), decompositions)
        self._nothing = Block(arg_types=[builtin.NoneType()]).args[0]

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

    def __init__(self, decompositions: Decompositions) -> None:
        super().__init__(decompositions)
        self._ops = 0

    def apply(self, definition: Rule, arguments: Arguments) -> tuple[Tensor, ...]:
        self.count_step()
        return super().apply(definition, arguments)

    def count_step(self) -> None:
        self._ops += 1
        require(self._ops <= _MOST_EVALUATED_OPS, "it would take too long to evaluate")

    def build(self, definition: Rule, arguments: Arguments, results: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        raise Refusal(f"its torch.{definition.name} does not fold: it is too large, or will fail when it runs")


def fused_pointwise(function: Callable[..., Tensor], *operands: Tensor) -> Tensor:
    """Tells the current builder that it may make one op of all that `function` builds."""
    return builder().pointwise(function, *operands)


def builder() -> TorchBuilder:
    found = current()
    assert isinstance(found, TorchBuilder)
    return found


def _fold(
    definition: Rule,
    arguments: Arguments,
    operands: list[Tensor],
    results: tuple[Tensor, ...],
) -> tuple[Tensor, ...] | None:
    lists = [arguments[p.name] for p in definition.attributes if p.annotation == "Sizes"]
    if not all(dims.is_static(*entries) for entries in lists if entries is not None):
        return None
    symbolic = any(operand.array is None for operand in operands)
    compute = definition.symbolic if symbolic else definition.fold
    if compute is None or (symbolic and not _can_follow(operands, results)):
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


def _count(results: Sequence[Tensor]) -> int:
    return max(dims.bounds(result.size)[1] for result in results)


def _is_small(results: Sequence[Tensor], operands: Sequence[Tensor], most: int) -> bool:
    if not all(dims.is_static(*result.shape) for result in results):
        return False
    return _count(results) <= max(most, sum(dims.bounds(operand.size)[1] for operand in operands))


def _can_follow(operands: list[Tensor], results: tuple[Tensor, ...]) -> bool:
    types = (elements.INT64, elements.INT32, elements.BOOL)
    return _count(results) <= MOST_SYMBOLIC_ELEMENTS and all(tensor.dtype in types for tensor in (*operands, *results))
