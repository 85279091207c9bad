"""An FX graph as the main function of a module: its ports, the checks on entry, and its body."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch as pytorch
from torch.fx import GraphModule
from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.rewriter import Rewriter

from unspool.dialects import torch
from unspool.dialects.core import dims, elements, provenance, signature
from unspool.dialects.core.errors import Diagnostic, Refusal, quoted, require
from unspool.dialects.core.signature import PART
from unspool.dialects.torch import Operand, Tensor
from unspool.frontends.torch import decompositions, sizes
from unspool.frontends.torch.locations import location_of
from unspool.frontends.torch.tensors import Example, dtype_of
from unspool.frontends.torch.walking import UNSUPPORTED, Walk, is_supported
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.aten_to_torch.operands import cast
from unspool.passes.aten_to_torch.ops.complex_numbers import part_type
from unspool.passes.aten_to_torch.scalars import number_in
from unspool.passes.functions.decompositions import FOLDS
from unspool.passes.functions.fourier import Complex
from unspool.passes.rewriting.conversion import rejection
from unspool.passes.rewriting.dead_code import remove_dead_code

_NUMBER_TYPES = {
    (bool, pytorch.SymBool): elements.BOOL,
    (int, pytorch.SymInt): elements.INT64,
    (float, pytorch.SymFloat): elements.FLOAT64,
}


def _port(name: str, dtype: elements.DType, shape: Sequence[Any], part: str = "") -> signature.Port:
    """A size is an int, or the name of an unknown one. Complex numbers are pairs of reals along one more axis."""
    attributes: dict[str, Attribute] = {signature.NAME: StringAttr(name)}
    if names := {axis: size for axis, size in enumerate(shape) if isinstance(size, str)}:
        attributes[signature.DIM_PARAMS] = signature.dim_params(names)
    if dtype.kind == "c":
        require(not part, "a complex buffer cannot be changed")
        shape = [*shape, 2]
        part = "pairs"
    if part:
        attributes[PART] = StringAttr(part)
    return signature.Port(name, elements.tensor_type(elements.element_type(part_type(dtype)), shape), attributes)


def _number_type(example: Example) -> elements.DType:
    for kinds, dtype in _NUMBER_TYPES.items():
        if isinstance(example, kinds):
            return dtype
    raise Refusal(f"it is a {type(example).__name__}, and not a tensor or a number")


def _spelled_shape(example: pytorch.Tensor) -> list[int | str]:
    return [sizes.name_of(size) if (known := sizes.static(size)) is None else known for size in example.shape]


class Function:
    """Is built in three steps: the inputs are declared, then entered, and then the graph gives the outputs."""

    def __init__(self, graph: GraphModule, keep: Collection[str] = ()) -> None:
        self._graph = graph
        self._keep = keep
        self._block = Block()
        self._inputs: list[signature.Port] = []
        self._examples: dict[str, Example] = {}
        self._outputs: list[tuple[signature.Port, SSAValue]] = []
        self.op = func.FuncOp("main_graph", FunctionType.from_lists([], []), Region(self._block))
        self.builder = torch.TorchBuilder(self._block, FOLDS)
        self.symbols = sizes.Symbols()

    def declare(self, name: str, example: Example, *, is_optional: bool = False) -> None:
        try:
            if isinstance(example, pytorch.Tensor):
                require(example.layout == pytorch.strided, "sparse tensors are not supported")
                port = _port(name, dtype_of(example.dtype), _spelled_shape(example), "value" if is_optional else "")
            else:
                port = _port(name, _number_type(example), [])
        except Refusal as refusal:
            raise self._rejection([f"input {quoted(name)}: {refusal}"]) from None
        self._examples[name] = example
        self._add_input(port)
        if is_optional:
            self._add_input(_port(name, elements.BOOL, [], "present"))

    def _add_input(self, port: signature.Port) -> SSAValue:
        self._inputs.append(port)
        return self._block.insert_arg(port.type, len(self._block.args))

    def take_seed(self) -> None:
        """If the body draws random numbers, one more input seeds them."""
        if sources := [op for op in self.op.walk() if isinstance(op, torch.entropy.op)]:
            seed = self._add_input(_port("seed", elements.UINT64, []))
            for op in sources:
                op.results[0].replace_all_uses_with(seed)
                Rewriter.erase_op(op)

    def enter(self, ranges: sizes.Ranges) -> dict[str, Any]:
        """Each input, by its name, with its sizes checked. An optional one is its value and whether it is there."""
        signature.set_signature(self.op, self._inputs, [])
        analysis = Analysis(self.op)
        parts: dict[str, list[Tensor]] = {name: [] for name in self._examples}
        for port, argument in zip(self._inputs, self._block.args):
            parts[port.name].append(analysis.tensor(argument))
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

    def give(self, name: str, value: Operand | Complex | str | None, example: Example | None = None) -> None:
        """Add an output. None is an optional one that is absent."""
        self.builder.location = provenance.node_location(name, "output")
        if value is None:
            parts = {"value": cast(0, elements.FLOAT32), "present": cast(False, elements.BOOL)}
        elif isinstance(value, Complex):
            parts = {"pairs": torch.stack(value, -1)}
        elif isinstance(value, Tensor):
            parts = {"": value}
        elif isinstance(value, str):
            raise self._rejection([f"output {quoted(name)}: it is a string, and not a tensor or a number"])
        else:
            parts = {"": cast(value, _number_type(value if example is None else example))}
        for part, x in parts.items():
            port = _port(name, x.dtype, x.shape, part)
            self._outputs.append((port, torch.value_with_shape(x, x.shape)))

    def module(self, overwritten: Mapping[str, str]) -> ModuleOp:
        """`overwritten` has the input of each output that is its new value, by their names."""
        self.builder.location = provenance.UNKNOWN
        self.builder.emit(func.ReturnOp, [value for _, value in self._outputs])
        signature.set_signature(self.op, self._inputs, [port for port, _ in self._outputs])
        signature.allow_overwriting(self.op, overwritten)
        remove_dead_code(self.op)
        return ModuleOp([self.op])

    def _rejection(self, messages: Sequence[str]) -> Exception:
        return rejection("torch", [Diagnostic(self.op, message) for message in messages])
