"""A builder that writes ONNX nodes where `torch` ops are asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from xdsl.ir import SSAValue

from unspool.dialects import onnx, torch
from unspool.dialects.core import dims
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Atom, Dim, Symbol
from unspool.dialects.core.elements import BOOL, INT64, Array, DType
from unspool.dialects.core.errors import Refusal, validate
from unspool.dialects.onnx.types import CODES
from unspool.dialects.torch import Tensor
from unspool.passes.functions.decompositions import DECOMPOSITIONS

Spell: TypeAlias = Callable[[torch.Rule, torch.Arguments, Tensor], list[SSAValue]]
"""The nodes for an op, given its arguments and what its shape rule says of its result."""
Input: TypeAlias = SSAValue | Tensor | Sequence[Dim] | None


class OnnxBuilder(torch.TorchBuilder):
    """A size is a vector of one i64. ONNX has no checks, so those that cannot be decided now are left out."""

    may_assume = False

    def __init__(self, opsets: Mapping[str, int], spell: Spell) -> None:
        super().__init__(decompositions=DECOMPOSITIONS)
        self.opsets = opsets
        self._spell = spell

    def nodes(self, op_type: str, *inputs: Input, results: int = 1, **attributes: object) -> Sequence[SSAValue]:
        """An input is a value, a `Tensor`, None, or a list of sizes."""
        operands = list(map(self._operand, inputs))
        return self.insert(onnx.build(op_type, operands, attributes, opsets=self.opsets, results=results)).results

    def node(self, op_type: str, *inputs: Input, **attributes: Any) -> SSAValue:
        return self.nodes(op_type, *inputs, **attributes)[0]

    def cast(self, x: Tensor | SSAValue, dtype: DType) -> SSAValue:
        return self.node("Cast", x, to=CODES[dtype])

    def _operand(self, given: Any) -> SSAValue:
        if given is None:
            return self.insert(onnx.NoValueOp()).result
        if isinstance(given, Tensor | SSAValue):
            return given.value if isinstance(given, Tensor) else given
        if dims.is_static(*given):
            return torch.constant(list(given), INT64).value
        return self.node("Concat", *self.indices(given), axis=0)

    def build(
        self, definition: torch.Rule, arguments: torch.Arguments, results: tuple[Tensor, ...]
    ) -> tuple[Tensor, ...]:
        values = self._spell(definition, arguments, results[0])
        return tuple(Tensor(y.dtype, y.shape, value) for y, value in zip(results, values))

    def _with_simple_sizes(self, result: Tensor) -> Tensor:
        return result

    def literal(self, array: Array) -> SSAValue:
        return self.insert(onnx.ConstantOp.of(array)).results[0]

    def from_sizes(self, tensor: Tensor) -> SSAValue:
        return self.cast(self.node("Reshape", tensor.dims(), tensor.shape), tensor.dtype)

    def read_item(self, vector: Tensor, position: int) -> SSAValue:
        return self.node("Gather", vector, [position])

    def check(self, condition: Dim | SSAValue, reason: str, *, is_assumption: bool = False) -> None:
        validate(condition != 0, reason)

    def loop(self, *_: object, **__: object) -> Sequence[SSAValue]:
        raise Refusal("its lowering has a loop")

    def condition(self, dim: Dim) -> SSAValue:
        raise Refusal("its lowering has a branch")

    def index(self, dim: Dim) -> SSAValue:
        if isinstance(dim, int):
            return torch.constant(np.array([dim], INT64)).value
        return self.shared_here(dim, lambda: self._sum_of_terms(dim))

    def _joined(self, op_type: str, values: Sequence[SSAValue]) -> SSAValue:
        return reduce(lambda a, b: self.node(op_type, a, b), values)

    def _sum_of_terms(self, dim: Dim) -> SSAValue:
        if (atom := dims.as_atom(dim)) is not None:
            return self._atom(atom)
        terms = []
        for monomial, coefficient in dims.ordered_terms(dim):
            factors: list[Dim] = [atom.dim for atom in monomial]
            if coefficient != 1 or not factors:
                factors.append(coefficient)
            terms.append(self._joined("Mul", self.indices(factors)))
        return self._joined("Add", terms)

    def _atom(self, atom: Atom) -> SSAValue:
        if isinstance(atom, Symbol):
            value, axis = self._source(atom)
            return value if axis is None else self.node("Shape", value, start=axis, end=axis + 1)
        assert isinstance(atom, dims.Call)
        match atom.kind, self.indices(atom.args):
            case "floordiv", [a, b]:
                # Div rounds towards zero, and Mod has the sign of the divisor.
                return self.node("Div", self.node("Sub", a, self.node("Mod", a, b)), b)
            case "min" | "max", [a, b]:
                return self.node(atom.kind.capitalize(), a, b)
            case "where", [condition, a, b]:
                return self.node("Where", self.cast(condition, BOOL), a, b)
            case "broadcast", sizes:
                return reduce(lambda a, b: self.node("Where", self.node("Equal", a, [1]), b, a), sizes)
            case kind, [a]:
                return self.cast(self.node("Equal" if kind == "is_zero" else "GreaterOrEqual", a, [0]), INT64)
        raise Refusal(f"no standard op computes the size {atom.dim}")


def builder() -> OnnxBuilder:
    found = current()
    assert isinstance(found, OnnxBuilder)
    return found


def node(op_type: str, *inputs: Input, **attributes: object) -> SSAValue:
    return builder().node(op_type, *inputs, **attributes)
