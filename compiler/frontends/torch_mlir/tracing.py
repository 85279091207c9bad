"""An operator that has no lowering, through the FX graph that PyTorch's decompositions make of it alone.

The text has no example of an open size, so each is a symbol without one. What PyTorch takes for granted about those
symbols becomes a check.
"""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy
import torch as pytorch
from torch._dispatch.python import enable_python_dispatcher
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensorMode
from torch._subclasses.functional_tensor import dispatch_functionalize
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, ShapeEnv

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import Refusal, printable
from unspool.dialects.torch import Tensor
from unspool.frontends.torch import decompositions
from unspool.frontends.torch.sizes import Symbols, UnknownSymbol
from unspool.frontends.torch.walking import NodeRefusal, Walk
from unspool.frontends.torch_mlir.values import dtype_of, shape_of
from unspool.passes.functions.fourier import Complex


@dataclass(frozen=True)
class _Unknown:
    """An open size, or a number that depends on one."""

    position: int
    is_size: bool


@dataclass(frozen=True)
class _Input:
    """An operand without its values. A number that is not fixed enters the graph as a tensor too."""

    dtype: str
    shape: tuple[int | _Unknown, ...] = ()
    is_number: bool = False
    number: _Unknown | None = None


@dataclass
class _Call:
    """A call in two parts: what its graph depends on, and what that graph is given."""

    arguments: dict[str, Any] = field(default_factory=dict)
    inputs: list[_Input] = field(default_factory=list)
    tensors: list[Tensor | Complex] = field(default_factory=list)
    unknowns: dict[Dim, _Unknown] = field(default_factory=dict)

    def add(self, operand: object, *, takes_tensors: bool) -> object:
        if isinstance(operand, list):
            return [self.add(entry, takes_tensors=takes_tensors) for entry in operand]
        if isinstance(operand, dims.Expr):
            self.tensors.append(torch.sizes(operand))
            self.inputs.append(_Input("int64", is_number=True, number=self._unknown(operand)))
        elif isinstance(operand, Tensor | Complex):
            self.tensors.append(operand)
            shape = tuple(size if isinstance(size, int) else self._unknown(size) for size in shape_of(operand))
            self.inputs.append(_Input(dtype_of(operand).name, shape, is_number=not takes_tensors))
        else:
            return getattr(pytorch, operand.name) if isinstance(operand, np.dtype) else operand
        return self.inputs[-1]

    def _unknown(self, dim: Dim) -> _Unknown:
        return self.unknowns.setdefault(dim, _Unknown(len(self.unknowns), is_size=dims.bounds(dim)[0] >= 0))


class _Trace:
    """`least` is the least value that PyTorch may assume for an open size."""

    def __init__(self, target: OpOverload, call: _Call, used: list[bool], keep: Collection[str], least: int) -> None:
        self._least = least
        self._facts = ShapeEnv()
        self._sizes: dict[_Unknown, pytorch.SymInt] = {}
        self._unchecked: set[sympy.Basic] = set()
        self.symbols: dict[sympy.Symbol, _Unknown] = {}

        def function(*tensors: pytorch.Tensor) -> list[object]:
            given = iter(tensors)
            results = target(**{name: self._filled(x, given) for name, x in call.arguments.items()})
            if isinstance(results, list):
                return results
            return [result if is_used else None for result, is_used in zip(torch.as_tuple(results), used)]

        with FakeTensorMode(shape_env=self._facts, allow_non_fake_inputs=True):
            examples = list(map(self._example, call.inputs))
        if decompositions.kept_as(target, keep):
            # The dispatcher would take a composite operator apart.
            trace = make_fx(function, tracing_mode="symbolic", pre_dispatch=True)
        else:
            table = decompositions.table_of([target], keep)
            trace = make_fx(dispatch_functionalize(function), table, tracing_mode="symbolic")
        with enable_python_dispatcher(), pytorch.no_grad(), warnings.catch_warnings(action="ignore"):
            self.graph = trace(*examples)

    def _example(self, given: _Input) -> pytorch.Tensor:
        for size in given.shape:
            if isinstance(size, _Unknown) and size not in self._sizes:
                with self._facts.ignore_fresh_unbacked_symbols():
                    self._sizes[size] = self._noted(self._facts.create_unbacked_symint(), size)
        shape = [self._sizes[size] if isinstance(size, _Unknown) else size for size in given.shape]
        return pytorch.empty(shape, dtype=getattr(pytorch, given.dtype))

    def _filled(self, argument: object, tensors: Iterator[pytorch.Tensor]) -> object:
        if isinstance(argument, list):
            return [self._filled(entry, tensors) for entry in argument]
        if not isinstance(argument, _Input):
            return argument
        tensor = next(tensors)
        if not argument.is_number:
            return tensor
        if argument.number is None:
            return tensor.item()
        return self._noted(tensor.item(), argument.number)

    def _noted(self, number: pytorch.SymInt, unknown: _Unknown) -> pytorch.SymInt:
        self.symbols[number.node.expr] = unknown
        if unknown.is_size:
            before = set(self._assumptions())
            pytorch._check(number >= self._least)
            self._unchecked |= set(self._assumptions()) - before
        return number

    def _assumptions(self) -> list[sympy.Basic]:
        return [found.expr for listed in self._facts.deferred_runtime_asserts.values() for found in listed]

    def conditions(self) -> list[sympy.Basic]:
        return [condition for condition in self._assumptions() if condition not in self._unchecked]


class Tracer:
    """Calls that differ only in the values of their tensors share one trace."""

    def __init__(self, keep: Collection[str]) -> None:
        self._keep = keep
        self._traces: dict[str, _Trace] = {}

    def lower(self, target: OpOverload, given: Mapping[str, object], used: list[bool]) -> list[Any]:
        """`used` says of each result whether something reads it. The results are given flat, even those of a list."""
        call = _Call()
        for parameter in target._schema.arguments:
            if parameter.name in given:
                takes_tensors = "Tensor" in str(parameter.type)
                call.arguments[parameter.name] = call.add(given[parameter.name], takes_tensors=takes_tensors)
        key = repr([target, call.arguments, used])  # As numbers, 1 and 1.0 would be one key.
        if key not in self._traces:
            self._traces[key] = self._trace(target, call, used)
        trace = self._traces[key]

        symbols = Symbols()
        values = list(call.unknowns)
        for symbol, unknown in trace.symbols.items():
            symbols.learn(symbol, values[unknown.position])
        for condition in trace.conditions():
            with suppress(UnknownSymbol):  # It speaks of a size that the data decide, which the lowering checks.
                torch.check(symbols.dim(condition), "the sizes of its operands do not fit")
        location = torch.builder().location
        try:
            return Walk(symbols, self._keep, locate=lambda _: location).run(trace.graph, call.tensors)
        except NodeRefusal as refusal:
            if refusal.node.target is target:
                raise Refusal(refusal.reason) from None
            part = decompositions.name_of(refusal.node.target)
            raise Refusal(f"PyTorch spells it with {part}: {refusal.reason}") from None

    def _trace(self, target: OpOverload, call: _Call, used: list[bool]) -> _Trace:
        try:
            with suppress(GuardOnDataDependentSymNode):
                return _Trace(target, call, used, self._keep, least=0)
            # Many decompositions have a short cut for sizes of 0 or 1. As at an export, the general way serves all.
            return _Trace(target, call, used, self._keep, least=2)
        except GuardOnDataDependentSymNode:
            raise Refusal("PyTorch cannot decompose it while its sizes are open") from None
        except Exception as error:  # PyTorch raises every kind
            reason = printable(str(error).strip().partition("\n")[0])
            raise Refusal(f"PyTorch refuses it: {reason}") from error
