"""The builder of an exit: it builds the lowering of a `torch` op in place of the op."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import ClassVar, TypeAlias, TypeVar

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import DenseArrayBase, DictionaryAttr, i64
from xdsl.ir import Attribute, SSAValue

from unspool.dialects import torch
from unspool.dialects.core import dims, elements, kept
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT64
from unspool.dialects.core.errors import Refusal, require, validate
from unspool.dialects.torch import Tensor
from unspool.dialects.torch.context import COMPUTED_ZERO, PAST_INT32
from unspool.passes.functions.decompositions import DECOMPOSITIONS
from unspool.passes.rewriting.driver import Made

_Function = TypeVar("_Function", bound=Callable[..., object])
State: TypeAlias = Sequence[Tensor]

DEPENDS_ON_DATA = "the size of its result depends on data"
BRANCHES_DIFFER = f"its branches differ in shape, so {DEPENDS_ON_DATA}, or on a size that --shape could fix"
LOOP_RESIZES = f"its loop changes the size of a value, so {DEPENDS_ON_DATA}, or on a size that --shape could fix"
MOST_UNROLLED_TRIPS = 1024


class Lowerings(dict[torch.Rule, Callable[..., object]]):
    """A lowering takes its op's arguments, and `result` if it asks: the shape rule's answer. It may build other ops."""

    def __call__(self, *definitions: torch.Rule) -> Callable[[_Function], _Function]:
        def register(function: _Function) -> _Function:
            self.update(dict.fromkeys(definitions, function))
            return function

        return register


class ExitBuilder(torch.TorchBuilder):
    """An op that has no entry in `lowerings` is built as its decomposition.

    A size that is not static is a tensor of rank 0 here.
    """

    may_assume = False
    dialect: ClassVar[str]
    has_control_flow = True
    has_empty_tensors = True

    def __init__(self, lowerings: Mapping[torch.Rule, Callable[..., object]]) -> None:
        super().__init__(decompositions=DECOMPOSITIONS)
        self._lowerings = lowerings
        self.made: dict[Tensor, Made] = {}
        """For the few lowerings that are better for knowing where an operand came from."""
        self.functions: list[func.FuncOp] = []
        """The private ones that the module needs."""

    def port_type(self, x: Tensor) -> Attribute:
        return elements.tensor_type(self.element_type(x.dtype), x.shape)

    def from_port(self, x: Tensor) -> Tensor:
        """An argument of the function."""
        return x

    def to_port(self, x: Tensor) -> SSAValue:
        return x.value

    def as_result(self, x: Tensor, earlier: Collection[SSAValue]) -> SSAValue:
        """A result of the function, after the `earlier` ones."""
        return self.to_port(x)

    def size_of(self, value: SSAValue, axis: int) -> Tensor:
        """Only for a dialect that has open sizes."""
        raise NotImplementedError

    def choose(self, condition: Tensor, then: Callable[[], State], otherwise: Callable[[], State]) -> list[Tensor]:
        """The results of one of two branches, which agree in shape."""
        raise NotImplementedError

    def repeat_while(
        self, state: State, proceeds: Callable[[State], Tensor], step: Callable[[State], State]
    ) -> list[Tensor]:
        """`state = step(state)` for as long as `proceeds(state)`. No shape may change."""
        raise NotImplementedError

    def call_composite(self, definition: torch.Rule, arguments: torch.Arguments, result: Tensor) -> Tensor:
        """A composite that is kept."""
        attributes = {own.name: arguments[own.name] for own in definition.attributes}
        description = kept.description(definition.name, attributes, {}, omitted=[])
        return self.call_external(description, list(definition.tensors(arguments)), [result])[0]

    def call_external(self, description: Mapping[str, Attribute], inputs: State, results: State) -> list[Tensor]:
        raise NotImplementedError

    def apply(self, definition: torch.Rule, arguments: torch.Arguments) -> tuple[Tensor, ...]:
        results = super().apply(definition, arguments)
        if not any(results[0] is operand for operand in definition.tensors(arguments)):
            self.made.update(dict.fromkeys(results, Made(definition, arguments)))
        return results

    def build(
        self, definition: torch.Rule, arguments: torch.Arguments, results: tuple[Tensor, ...]
    ) -> tuple[Tensor, ...]:
        for y in results:
            require(not any(map(depends_on_data, y.shape)), DEPENDS_ON_DATA)
        if all(y.size == 0 and dims.is_static(*y.shape) for y in results):
            return tuple(map(empty_like, results))
        lowering = self._lowerings.get(definition) or DECOMPOSITIONS.get(definition)
        if lowering is None:
            raise Refusal(f"{self.dialect} has nothing to spell torch.{definition.name} with")
        if "result" in getattr(getattr(lowering, "func", lowering), "__annotations__", ()):
            arguments = {**arguments, "result": results[0]}
        built = torch.as_tuple(lowering(**arguments))
        return tuple(self._as_declared(y, declared) for y, declared in zip(built, results, strict=True))

    def _as_declared(self, y: Tensor, declared: Tensor) -> Tensor:
        assert (y.dtype, y.rank) == (declared.dtype, declared.rank), f"built {y} in place of {declared}"
        if y.content is not None:
            return Tensor(y.dtype, y.shape, content=y.content)
        return Tensor(y.dtype, declared.shape, y.value)

    def _with_simple_sizes(self, result: Tensor) -> Tensor:
        """Every size stays an expression over those of the inputs, so that it is known not to depend on data."""
        return result

    def check(self, condition: Dim | SSAValue, reason: str, *, is_assumption: bool = False) -> None:
        """What only invalid inputs fail is left out. Valid ones can fail an assumption, and must not go unnoticed."""
        validate(condition != 0, reason)
        if is_assumption and isinstance(condition, dims.Expr) and not reason.startswith((COMPUTED_ZERO, PAST_INT32)):
            require(not depends_on_data(condition), f"{DEPENDS_ON_DATA}, and so does its rank")
            self.assert_of_sizes(condition, reason)

    def assert_of_sizes(self, condition: Dim, reason: str) -> None:
        """Only for a dialect that has open sizes."""
        raise NotImplementedError

    def item(self, vector: Tensor, position: int) -> Dim:
        return self.as_size(vector.select(0, position))

    def as_size(self, x: Tensor, low: int = dims.INT64_MIN, high: int = dims.INT64_MAX) -> Dim:
        """An i64 of rank 0."""
        return x.item() if x.content is not None else dims.Symbol("item", low, high, source=x.value).dim

    def from_sizes(self, tensor: Tensor) -> SSAValue:
        entries = [self.scalar(entry).reshape(1) for entry in tensor.dims()]
        return torch.cat(entries, 0).reshape(*tensor.shape).to(tensor.dtype).value

    def scalar(self, size: Dim) -> Tensor:
        """`size` as an i64 of rank 0, which has an op unless it is constant."""
        if isinstance(size, int):
            return torch.sizes(size)
        return self.shared_here(("size", size), lambda: self._sum_of_terms(size))

    def _sum_of_terms(self, size: Dim) -> Tensor:
        terms = []
        for monomial, coefficient in dims.ordered_terms(size):
            factors = [self.shared_here(atom, partial(self._tensor_of_atom, atom)) for atom in monomial]
            terms.append(reduce(torch.mul, factors) * coefficient if factors else torch.sizes(coefficient))
        return reduce(torch.add, terms)

    def _tensor_of_atom(self, atom: dims.Atom) -> Tensor:
        if isinstance(atom, dims.Symbol):
            value, axis = self._source(atom)
            return Tensor(INT64, (), value) if axis is None else self.size_of(value, axis)
        assert isinstance(atom, dims.Call)
        match atom.kind, list(map(self.scalar, atom.args)):
            case "floordiv", [a, b]:
                b = b.clamp(low=1)
                return a / b if dims.bounds(atom.args[0])[0] >= 0 else (a < 0).where(a - b + 1, a) / b
            case "min", [a, b]:
                return torch.minimum(a, b)
            case "max", [a, b]:
                return torch.maximum(a, b)
            case "where", [condition, a, b]:
                return condition.eq(0).where(b, a)
            case "broadcast", sizes:
                return reduce(lambda a, b: a.eq(1).where(b, a), sizes)
            case kind, [a]:
                return (a.eq(0) if kind == "is_zero" else a >= 0).to(INT64)
        raise AssertionError(atom)

    def counted(self, count: Dim, state: State, step: Callable[[Dim, State], State]) -> list[Tensor]:
        """`state = step(index, state)` for each index below `count`."""
        if not self.has_control_flow:
            require(isinstance(count, int) and count <= MOST_UNROLLED_TRIPS, self.why_no_loop())
            for index in range(dims.bounds(count)[1]):
                state = step(index, state)
            return list(state)

        def advance(carried: State) -> State:
            index, *rest = carried
            return [index + 1, *step(self.as_size(index, 0, max(dims.bounds(count)[1] - 1, 1)), rest)]

        return self.repeat_while([torch.sizes(0), *state], lambda carried: carried[0] < torch.sizes(count), advance)[1:]

    def why_no_loop(self) -> str:
        return (
            f"its loop cannot be unrolled, since it does not have a fixed number of trips up to {MOST_UNROLLED_TRIPS}"
        )


def depends_on_data(size: Dim) -> bool:
    """Whether it takes more than the sizes of the function's inputs to know it."""
    return any(not isinstance(symbol.source, tuple) for symbol in dims.symbols(size))


def empty_like(x: Tensor) -> Tensor:
    return torch.constant(np.zeros(elements.static_shape(x.shape), x.dtype))


def require_same_shapes(before: State, after: State, reason: str) -> None:
    require(all(a.shape == b.shape for a, b in zip(before, after, strict=True)), reason)


def exit_builder() -> ExitBuilder:
    found = current()
    assert isinstance(found, ExitBuilder)
    return found


def maker_of(x: Tensor, definition: torch.Rule) -> torch.Arguments | None:
    """The arguments of the op that made `x`, if it is of this kind."""
    made = exit_builder().made.get(x)
    return made.arguments if made is not None and made.definition is definition else None


def integers(entries: Iterable[Dim]) -> Attribute:
    """`array<i64: ...>` of static entries."""
    return DenseArrayBase.from_list(i64, elements.static_shape(entries))


def passed_attributes(description: Mapping[str, Attribute]) -> DictionaryAttr:
    """Those of a kept op's attributes that are its own."""
    return DictionaryAttr({key: found for key, found in description.items() if key not in (kept.KEPT, kept.DEFAULTED)})
