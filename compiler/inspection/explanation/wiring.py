"""The graph of a model as it was read: which node feeds which, with what shape, and in which module each lies."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from unspool.codegen.ports import value_infos
from unspool.dialects import onnx, torch
from unspool.dialects.core import dims, signature
from unspool.dialects.core.dims import Dim, Symbol
from unspool.dialects.core.elements import DType
from unspool.dialects.onnx import bookkeeping
from unspool.inspection.explanation.account import Account, is_constant
from unspool.passes.analysis.shapes import yielded
from unspool.passes.onnx_to_torch.tracing import OnnxAnalysis

_SCOPES = "pkg.torch.onnx.name_scopes"
"""PyTorch's exporter notes the paths of the modules around a node, and then the node: "['', 'a', 'a.b', 'relu']"."""


class Result(NamedTuple):
    dtype: DType
    shape: tuple[Dim, ...]

    @property
    def bytes(self) -> int:
        """0 if a size is open."""
        return self.dtype.itemsize * math.prod(size if isinstance(size, int) else 0 for size in self.shape)


class Wiring:
    """The vertices are numbered: first the account's nodes, then the model's inputs, then its outputs."""

    def __init__(self, account: Account, module: ModuleOp) -> None:
        function = signature.main_function(module)
        self.inputs = value_infos(signature.inputs(function))
        self.outputs = value_infos(signature.outputs(function))
        self.links: set[tuple[int, int]] = set()
        """From a vertex to one that reads it. Constants are left out."""
        self.weight_bytes = [0] * len(account.nodes)
        """Of the constants that each node is the first to read."""
        self.modules: dict[int, str] = {}
        """The path of each node's module, where it is known."""
        self._results: dict[int, Result] = {}
        self._input_sizes: dict[Symbol, tuple[str, int]] = {}
        self._account = account
        self._analysis = OnnxAnalysis(function)
        self._sources: dict[SSAValue, set[int]] = {}
        self._weighed: set[SSAValue] = set()

        # An input or an output may be spread over several ports of its name.
        first_input = len(account.nodes)
        inputs = {info.name: first_input + position for position, info in enumerate(self.inputs)}
        for port, argument in zip(signature.inputs(function), function.body.block.args):
            self._read_input(inputs[port.name], port.name, argument)
        self._read_block(function.body.block, owner=None)
        first_output = first_input + len(self.inputs)
        outputs = {info.name: first_output + position for position, info in enumerate(self.outputs)}
        for port, value in zip(signature.outputs(function), yielded(function.body.block)):
            self._link(self._sources.get(value, set()), outputs[port.name])
            self._note_result(outputs[port.name], value)
        self._adopt_strays()

    def results(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[int, Result]:
        """The first result of each vertex, where it is a tensor of known rank, given the shapes of some inputs."""
        known = {
            symbol: shapes[name][axis]
            for symbol, (name, axis) in self._input_sizes.items()
            if axis < len(shapes.get(name, ()))
        }
        return {
            vertex: Result(dtype, tuple(dims.substitute(size, known) for size in shape))
            for vertex, (dtype, shape) in self._results.items()
        }

    def show_size(self, size: Dim) -> str:
        # A formula is too long for a box.
        is_short = isinstance(size, int) or dims.as_atom(size) in self._input_sizes
        return str(size) if is_short else "?"

    def _read_input(self, vertex: int, name: str, argument: SSAValue) -> None:
        self._sources[argument] = {vertex}
        if vertex not in self._results and self._note_result(vertex, argument):
            for axis, size in enumerate(self._results[vertex].shape):
                if isinstance(symbol := dims.as_atom(size), Symbol):
                    self._input_sizes.setdefault(symbol, (name, axis))

    def _read_block(self, block: Block, owner: int | None) -> None:
        """`owner` is the node that has the block as a subgraph."""
        for op in block.ops:
            if is_constant(op):
                continue
            sources = {vertex for operand in op.operands for vertex in self._sources.get(operand, ())}
            nodes = [] if op.has_trait(IsTerminator) else self._account.sources(op)
            node = nodes[-1] if nodes else None
            if node is not None:
                self._link(sources, node)
                self._read_node(node, op, owner)
            elif owner is not None and op.has_trait(IsTerminator):
                self._link(sources, owner)
            for inner in (inner for region in op.regions for inner in region.blocks):
                self._sources.update(dict.fromkeys(inner.args, sources))
                self._read_block(inner, owner if node is None else node)
            # An op that stands for no node only passes on what it reads.
            self._sources.update(dict.fromkeys(op.results, sources if node is None else {node}))

    def _read_node(self, node: int, op: Operation, owner: int | None) -> None:
        if op.results:
            self._note_result(node, op.results[0])
        for operand in op.operands:
            if is_constant(operand.owner) and operand not in self._weighed:
                self._weighed.add(operand)
                self.weight_bytes[node] += self._bytes_of(operand)

        path, slash, _ = self._account.nodes[node].name.rpartition("/")
        if len(scopes := list(_scopes(op))) > 1:
            self.modules[node] = scopes[-2]
        elif slash or not isinstance(op, onnx.OnnxOp):
            self.modules[node] = path
        elif owner is not None:
            owner_name = self._account.nodes[owner].name.rpartition("/")[2]
            self.modules[node] = f"{self.modules.get(owner, '')}/{owner_name}"

    def _link(self, sources: set[int], reader: int) -> None:
        self.links.update((source, reader) for source in sources - {reader})

    def _note_result(self, vertex: int, value: SSAValue) -> bool:
        """Whether the value is a tensor of known rank."""
        if not isinstance(fact := self._analysis.fact(value), torch.Tensor):
            return False
        self._results[vertex] = Result(fact.dtype, tuple(fact.shape))
        return True

    def _bytes_of(self, constant: SSAValue) -> int:
        fact = self._analysis.fact(constant)
        return Result(fact.dtype, tuple(fact.shape)).bytes if isinstance(fact, torch.Tensor) else 0

    def _adopt_strays(self) -> None:
        """A node that an optimiser or a quantiser has added names no module, so it joins that of a reader."""
        for source, reader in sorted(self.links, reverse=True):
            if source < len(self._account.nodes) and reader in self.modules:
                self.modules.setdefault(source, self.modules[reader])


def _scopes(op: Operation) -> Iterator[str]:
    entries = op.attributes.get(bookkeeping.METADATA)
    for pair in map(bookkeeping.strings_in, entries.data if isinstance(entries, ArrayAttr) else ()):
        if len(pair) == 2 and pair[0] == _SCOPES:
            yield from re.findall(r"'([^']*)'", pair[1])
