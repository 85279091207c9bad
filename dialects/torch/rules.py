"""A shape rule, and what its signature says of the op's operands and attributes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from xdsl.ir import Operation

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import Refusal
from unspool.dialects.torch.tensor import Tensor, as_tuple

Ints: TypeAlias = Sequence[int]
Sizes: TypeAlias = Sequence[Dim]
"""Integers that may be known only at run time: each is a number in the text, or an index operand."""
Arguments: TypeAlias = dict[str, Any]
Fold: TypeAlias = Callable[..., Any]
"""Computes an op on arrays, given its rule's arguments in order. It may return None to decline."""


@dataclass(frozen=True)
class _Parameter:
    name: str
    annotation: str
    default: Any

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


class Rule:
    """All that a builder needs to know of an op. `Definition` adds the op's class."""

    def __init__(self, rule: Callable[..., Any], name: str, fold: Fold | None, symbolic: Fold | None) -> None:
        self.rule = rule
        self.name = name
        self.fold = fold
        self.symbolic = symbolic
        self.fold_takes_shape = inspect.isfunction(fold) and "shape" in inspect.getfullargspec(fold).kwonlyargs
        parameters = [
            _Parameter(p.name, p.annotation.removesuffix(" | None"), p.default)
            for p in inspect.signature(rule).parameters.values()
        ]
        self.operands = [p for p in parameters if "Tensor" in p.annotation]
        self.attributes = [p for p in parameters if "Tensor" not in p.annotation]
        self._annotations = {p.name: p.annotation for p in parameters}
        self._defaults = {p.name: p.default for p in parameters if not p.required}

    def create(self, arguments: Arguments, results: Sequence[Tensor]) -> Operation:
        raise NotImplementedError

    def bind(self, positional: Sequence[object], keywords: Arguments) -> Arguments:
        """The arguments of a call, by name."""
        return self._in_normal_form(self._defaults | dict(zip(self._annotations, positional)) | keywords)

    def _in_normal_form(self, arguments: Arguments) -> Arguments:
        """Callers may write what PyTorch allows: numbers for tensors, negative axes, one axis or none for a list."""
        self._give_numbers_a_type(arguments)
        if "axes" in self._annotations and "axes" not in arguments:
            arguments["axes"] = range(self._rank(arguments))
        if missing := self._annotations.keys() - arguments.keys():
            raise Refusal(f"torch.{self.name} needs '{min(missing)}'")
        if isinstance(arguments.get("axes"), int):
            arguments["axes"] = [arguments["axes"]]
        if "k" in arguments and not isinstance(arguments["k"], Sequence):
            raise Refusal(f"torch.{self.name} takes `[k]`, and unlike PyTorch's the smallest unless `largest=True`")
        for name in ("axes", "order"):
            if name in arguments:
                arguments[name] = [self._from_the_front(axis, arguments) for axis in arguments[name]]
        if arguments.get("axis") is not None:
            arguments["axis"] = self._from_the_front(arguments["axis"], arguments)
        return arguments

    def _give_numbers_a_type(self, arguments: Arguments) -> None:
        given = {p.name: arguments.get(p.name) for p in self.operands if p.name != "condition"}
        typed = next((x for x in given.values() if isinstance(x, Tensor)), None)
        for name, number in given.items():
            if isinstance(number, int | float | dims.Expr):
                if typed is None:
                    raise Refusal(f"an operand of torch.{self.name} must be a tensor, to give the type")
                arguments[name] = typed.like(number)

    def _rank(self, arguments: Arguments) -> int:
        """The rank that the op's axes count in."""
        first = next(self.tensors(arguments), None)
        return len(arguments.get("shape", ())) if first is None else first.rank

    def _from_the_front(self, axis: int, arguments: Arguments) -> int:
        """An axis that is out of range stays as it is, for the rule to report."""
        return axis + rank if axis < 0 and -axis <= (rank := self._rank(arguments)) else axis

    def tensors(self, arguments: Arguments) -> Iterator[Tensor]:
        for operand in self.operands:
            if (given := arguments[operand.name]) is not None:
                yield from as_tuple(given)
