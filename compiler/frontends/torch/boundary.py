"""A function of the `torch` stage that is being built, and how PyTorch's values enter and leave it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch as pytorch
from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.rewriter import Rewriter

from unspool.dialects import torch
from unspool.dialects.core import elements, provenance, signature
from unspool.dialects.core.errors import Diagnostic, Refusal, quoted, require
from unspool.dialects.core.signature import PART
from unspool.dialects.torch import Operand, Tensor
from unspool.frontends.torch.tensors import Example
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.aten_to_torch.operands import cast
from unspool.passes.aten_to_torch.ops.complex_numbers import part_type
from unspool.passes.functions.decompositions import FOLDS
from unspool.passes.functions.fourier import Complex
from unspool.passes.rewriting.conversion import rejection
from unspool.passes.rewriting.dead_code import remove_dead_code

_NUMBER_TYPES = {
    (bool, pytorch.SymBool): elements.BOOL,
    (int, pytorch.SymInt): elements.INT64,
    (float, pytorch.SymFloat): elements.FLOAT64,
}


def port_of(name: str, dtype: elements.DType, shape: Sequence[Any], part: str = "") -> signature.Port:
    """A size is an int, or unknown, or its name. Complex numbers are pairs of reals along one more axis."""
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


def number_type(example: Example) -> elements.DType:
    for kinds, dtype in _NUMBER_TYPES.items():
        if isinstance(example, kinds):
            return dtype
    raise Refusal(f"it is a {type(example).__name__}, and not a tensor or a number")


class Boundary:
    def __init__(self) -> None:
        self._block = Block()
        self._inputs: list[signature.Port] = []
        self._outputs: list[tuple[signature.Port, SSAValue]] = []
        self.op = func.FuncOp("main_graph", FunctionType.from_lists([], []), Region(self._block))
        self.builder = torch.TorchBuilder(self._block, FOLDS)

    def add_input(self, port: signature.Port) -> SSAValue:
        self._inputs.append(port)
        return self._block.insert_arg(port.type, len(self._block.args))

    def take_seed(self) -> None:
        """If the body draws random numbers, one more input seeds them."""
        if sources := [op for op in self.op.walk() if isinstance(op, torch.entropy.op)]:
            seed = self.add_input(port_of("seed", elements.UINT64, []))
            for op in sources:
                op.results[0].replace_all_uses_with(seed)
                Rewriter.erase_op(op)

    def arguments(self) -> list[Tensor]:
        """Of the inputs that have been added. Sizes of one name are equal."""
        signature.set_signature(self.op, self._inputs, [])
        return list(map(Analysis(self.op).tensor, self._block.args))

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
            parts = {"": cast(value, number_type(value if example is None else example))}
        for part, x in parts.items():
            port = port_of(name, x.dtype, x.shape, part)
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
