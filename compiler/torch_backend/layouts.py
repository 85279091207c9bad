"""The sizes and strides of a segment's tensors in one call, from PyTorch's own formulas for them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import sympy
import torch as pytorch

from unspool.dialects.core.errors import UnspoolError
from unspool.frontends.torch.sizes import expression
from unspool.frontends.torch.traced import TracedGraph

if TYPE_CHECKING:
    from unspool.frontends.torch.tensors import Example

_REMEMBERED_CALLS = 64


class Layout(NamedTuple):
    dtype: pytorch.dtype
    sizes: list[int]
    strides: list[int]


class Layouts:
    def __init__(self, traced: TracedGraph) -> None:
        self._inputs = traced.inputs
        self._outputs = list(zip(traced.outputs, traced.output_orders))
        self._sources: dict[sympy.Symbol, tuple[int, int | None]] = {}
        """Where a call shows each symbol: an argument's position, and its axis if it is a tensor."""
        for at, example in enumerate(traced.inputs):
            sizes = enumerate(example.shape) if isinstance(example, pytorch.Tensor) else [(None, example)]
            for axis, size in sizes:
                if isinstance(size, pytorch.SymInt) and isinstance(symbol := expression(size), sympy.Symbol):
                    self._sources.setdefault(symbol, (at, axis))
        self.of_outputs = lru_cache(_REMEMBERED_CALLS)(self._of_outputs_for)
        self._value = lru_cache(_REMEMBERED_CALLS)(self._value_for)

    def symbols_in(self, arguments: Sequence[Any]) -> tuple[int, ...]:
        return tuple(
            [arguments[at] if axis is None else arguments[at].size(axis) for at, axis in self._sources.values()]
        )

    def _value_for(self, formula: sympy.Expr, symbols: tuple[int, ...]) -> int | None:
        found = formula.xreplace(dict(zip(self._sources, map(sympy.Integer, symbols))))
        return int(found) if found.is_number else None

    def _evaluated(self, sizes: Sequence[Any], symbols: tuple[int, ...]) -> list[Any]:
        """None stands for one that depends on data."""
        return [found if isinstance(found := expression(size), int) else self._value(found, symbols) for size in sizes]

    def _of_outputs_for(self, symbols: tuple[int, ...]) -> list[Layout | None]:
        """None stands for a number, and for a tensor whose size depends on data."""
        return [self._layout(example, order, symbols) for example, order in self._outputs]

    def _layout(self, example: Example, order: list[int] | None, symbols: tuple[int, ...]) -> Layout | None:
        if not isinstance(example, pytorch.Tensor) or None in (sizes := self._evaluated(example.shape, symbols)):
            return None
        strides = [0] * len(sizes)
        stride = 1
        for axis in reversed(order or range(len(sizes))):
            strides[axis] = stride
            stride *= max(sizes[axis], 1)
        for axis, size in enumerate(sizes):
            if size == 1 or 0 in sizes:
                # Any stride would do here, but PyTorch tells memory formats apart by it.
                (own,) = self._evaluated([example.stride(axis)], symbols)
                strides[axis] = strides[axis] if own is None else own
        return Layout(example.dtype, sizes, strides)

    def check_input(self, at: int, given: pytorch.Tensor, symbols: tuple[int, ...]) -> None:
        """Compiled code trusts its inputs, and the fake kernel of a user's operator may be wrong."""
        example = self._inputs[at]
        sizes = self._evaluated(example.shape, symbols)
        has_sizes = given.dim() == len(sizes) and all(size in (None, own) for size, own in zip(sizes, given.shape))
        if given.dtype != example.dtype or not has_sizes:
            raise UnspoolError(
                f"an operator has returned {given.dtype}{list(given.shape)}, "
                f"where its fake kernel promised {example.dtype}{sizes}"
            )
