"""An FX graph as the main function of a module: its inputs, the checks on entry, and its body."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import torch as pytorch
from torch.fx import GraphModule

from unspool.dialects import torch
from unspool.dialects.core import dims, elements, provenance
from unspool.dialects.core.errors import Refusal, quoted, require
from unspool.dialects.torch import Operand, Tensor
from unspool.frontends.torch import decompositions, sizes
from unspool.frontends.torch.boundary import Boundary, number_type, port_of
from unspool.frontends.torch.locations import location_of
from unspool.frontends.torch.tensors import Example, dtype_of
from unspool.frontends.torch.walking import UNSUPPORTED, Walk, is_supported
from unspool.passes.aten_to_torch.scalars import number_in
from unspool.passes.functions.fourier import Complex


def _spelled_shape(example: pytorch.Tensor) -> list[int | str]:
    return [sizes.name_of(size) if (known := sizes.static(size)) is None else known for size in example.shape]


class Function(Boundary):
    """Is built in three steps: the inputs are declared, then entered, and then the graph gives the outputs."""

    def __init__(self, graph: GraphModule, keep: Collection[str] = ()) -> None:
        super().__init__()
        self._graph = graph
        self._keep = keep
        self._examples: dict[str, Example] = {}
        self.symbols = sizes.Symbols()

    def declare(self, name: str, example: Example, *, is_optional: bool = False) -> None:
        try:
            if isinstance(example, pytorch.Tensor):
                require(example.layout == pytorch.strided, "sparse tensors are not supported")
                declared = port_of(
                    name, dtype_of(example.dtype), _spelled_shape(example), "value" if is_optional else ""
                )
            else:
                declared = port_of(name, number_type(example), [])
        except Refusal as refusal:
            raise self._rejection([f"input {quoted(name)}: {refusal}"]) from None
        self._examples[name] = example
        self.add_input(declared)
        if is_optional:
            self.add_input(port_of(name, elements.BOOL, [], "present"))

    def enter(self, ranges: sizes.Ranges) -> dict[str, Any]:
        """Each input, by its name, with its sizes checked. An optional one is its value and whether it is there."""
        parts: dict[str, list[Tensor]] = {name: [] for name in self._examples}
        for declared, x in zip(self._inputs, self.arguments()):
            parts[declared.name].append(x)
        tensors = {name: example for name, example in self._examples.items() if isinstance(example, pytorch.Tensor)}
        for find in (self.symbols.learn, self.symbols.solve):
            for name, example in tensors.items():
                for size, dim in zip(example.shape, parts[name][0].shape):
                    find(size, dim)

        values = {}
        for name, (x, *present) in parts.items():
            self.builder.location = provenance.node_location(name, "input")
            example = self._examples[name]
            value = self._tensor(x, example, ranges) if name in tensors else self._number(x, example, ranges)
            values[name] = (value, *present) if present else value
        return values

    def _tensor(self, x: Tensor, example: pytorch.Tensor, ranges: sizes.Ranges) -> Tensor | Complex:
        for axis, (size, dim) in enumerate(zip(example.shape, x.shape)):
            if sizes.static(size) is None and (allowed := ranges.get(sizes.expression(size))) is not None:
                sizes.check_range(size, dim, allowed, f"the size of axis {axis}")
        x = self.symbols.as_traced(x, example.shape)
        return Complex(x.select(-1, 0), x.select(-1, 1)) if example.is_complex() else x

    def _number(self, x: Tensor, example: Example, ranges: sizes.Ranges) -> Operand:
        number: Any = number_in(x)
        if not isinstance(example, pytorch.SymInt):
            return number
        self.symbols.learn(example, number)
        if (allowed := ranges.get(sizes.expression(example))) is not None:
            sizes.check_range(example, number, allowed, "it")
        try:
            traced = self.symbols.dim(example)
        except sizes.UnknownSymbol:
            return number
        torch.check(dims.equal(number, traced), f"it is not {example}, as it was exported")
        return traced

    def run(self, arguments: Sequence[object]) -> list[Any]:
        """The outputs of the graph. Every operator that is not supported is reported, and every other refusal."""
        walk = Walk(self.symbols, self._keep)
        results = walk.run(self._graph, arguments, goes_on=True)
        missing = [node for node in decompositions.calls(self._graph) if not is_supported(node.target, self._keep)]
        if missing or walk.refusals:
            unsupported = [f"{provenance.describe(location_of(node))}: {UNSUPPORTED}" for node in missing]
            raise self._rejection(list(dict.fromkeys([*unsupported, *walk.refusals])))
        return results
