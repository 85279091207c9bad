"""Functions for routines, and calls of them. Routines that are equal but for their inputs share one function."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import NamedTuple, Protocol, TypeAlias

from xdsl.dialects import bufferization, func, memref
from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr, SymbolRefAttr, TensorType, UnitAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from unspool.dialects.core import dims, elements, signature
from unspool.dialects.core.builder import INDEX, Builder, current
from unspool.dialects.core.dims import Dim, Shape, Symbol
from unspool.passes.rewriting.dead_code import remove_dead_code
from unspool.passes.schedules.cpu.buffers import allocate, flattened
from unspool.passes.schedules.cpu.weights import Weights

Name: TypeAlias = SSAValue | Weights
"""A tensor or a scalar, as the caller knows it."""
Arguments: TypeAlias = Mapping[Name, SSAValue]
"""What stands for each inside the function: a flat buffer, or a scalar."""


class Parameter(NamedTuple):
    """A tensor that a routine reads or writes."""

    type: Attribute
    shape: Shape
    whole: SSAValue | None = None
    """The concatenation whose memory it is, if it is only a part of that."""

    @staticmethod
    def of(element: Attribute, shape: Shape) -> Parameter:
        return Parameter(elements.tensor_type(element, shape), shape)

    @property
    def buffer_type(self) -> Attribute:
        assert isinstance(self.type, TensorType)
        return elements.memref_type(self.type.element_type, self.type.get_shape())


@dataclass(frozen=True)
class Routine:
    """The function takes a buffer for each input and each output, then the scalars, and then the unknown sizes."""

    op: Operation
    kind: str
    structure: tuple[object, ...]
    """Everything that its code depends on, but for the sizes. Its `repr` is the same in every process."""
    sizes: Sequence[Dim]
    inputs: Mapping[Name, Parameter]
    outputs: Mapping[Name, Parameter]
    scalars: Sequence[SSAValue]
    emit: Callable[[Arguments], None]

    @cached_property
    def unknowns(self) -> list[Symbol]:
        return sorted(dims.symbols(*self.sizes), key=lambda symbol: symbol.serial)

    @property
    def description(self) -> Hashable:
        """Routines with one description have one function, whatever their unknown sizes stand for."""
        return self.kind, self.structure, tuple(dims.anonymous(size, self.unknowns) for size in self.sizes)

    @property
    def function_type(self) -> FunctionType:
        buffers = [parameter.buffer_type for parameter in (*self.inputs.values(), *self.outputs.values())]
        scalars = [value.type for value in self.scalars]
        return FunctionType.from_lists([*buffers, *scalars, *[INDEX] * len(self.unknowns)], [])


class Library(Protocol):
    """Keeps the functions apart from the module, which then only declares them."""

    def provide(self, kind: str, description: Hashable, define: Callable[[str], func.FuncOp]) -> str:
        """The function's name. `define` builds the function under a name, and is called only if that is needed."""
        ...


class Outliner:
    def __init__(self, module: ModuleOp, library: Library | None) -> None:
        self._module = module
        self._library = library
        self._functions: dict[Hashable, func.FuncOp] = {}
        self._names = {op.sym_name.data for op in module.ops if isinstance(op, func.FuncOp)}

    def function_for(self, routine: Routine) -> func.FuncOp:
        description = routine.description
        if description not in self._functions:
            if self._library:
                name = self._library.provide(routine.kind, description, partial(_define, routine))
                function = _function(routine, name, Region())
            else:
                function = _define(routine, self._unused_name(routine.kind))
            self._module.body.block.add_op(function)
            self._functions[description] = function
        return self._functions[description]

    def _unused_name(self, kind: str) -> str:
        name = next(name for number in count() if (name := f"{kind}_{number}") not in self._names)
        self._names.add(name)
        return name


def _function(routine: Routine, name: str, body: Region) -> func.FuncOp:
    function = func.FuncOp(name, routine.function_type, body, "private")
    function.attributes[signature.KIND] = StringAttr(routine.kind)
    function.location = routine.op.location
    return function


def _define(routine: Routine, name: str) -> func.FuncOp:
    block = Block(arg_types=routine.function_type.inputs.data)
    remaining = iter(block.args)
    buffers = {name: next(remaining) for name in (*routine.inputs, *routine.outputs)}
    arguments: dict[Name, SSAValue] = {value: next(remaining) for value in routine.scalars}
    with Builder(block) as builder:
        builder.location = routine.op.location
        for symbol, argument in zip(routine.unknowns, remaining):
            builder.sources[symbol] = argument
            if symbol.name.isidentifier() and symbol.name.isascii():
                argument.name_hint = symbol.name
        for tensor, parameter in (*routine.inputs.items(), *routine.outputs.items()):
            arguments[tensor] = flattened(buffers[tensor], dims.product(parameter.shape))
        routine.emit(arguments)
        builder.emit(func.ReturnOp, ())
    function = _function(routine, name, Region(block))
    remove_dead_code(function)
    return function


def call(
    function: func.FuncOp, routine: Routine, inputs: Sequence[SSAValue], wholes: dict[Name, SSAValue]
) -> dict[Name, SSAValue]:
    """Call it on tensors, and return its outputs as tensors, but for a part of a concatenation.

    `wholes` has the memory of each concatenation that a part has been written to.
    """
    builder = current()
    buffers = [
        wholes[parameter.whole]
        if parameter.whole
        else builder.value(bufferization.ToBufferOp, (value,), parameter.buffer_type, read_only=UnitAttr())
        for value, parameter in zip(inputs, routine.inputs.values(), strict=True)
    ]
    outputs = []
    for name, parameter in routine.outputs.items():
        whole = parameter.whole or name
        outputs.append(wholes[whole] if whole in wholes else _allocate(parameter))
        if parameter.whole:
            wholes[parameter.whole] = outputs[-1]
    unknowns = builder.indices([symbol.dim for symbol in routine.unknowns])
    builder.emit(
        func.CallOp, [*buffers, *outputs, *routine.scalars, *unknowns], callee=SymbolRefAttr(function.sym_name)
    )
    return {
        name: builder.value(
            bufferization.ToTensorOp, (output,), parameter.type, restrict=UnitAttr(), writable=UnitAttr()
        )
        for output, (name, parameter) in zip(outputs, routine.outputs.items())
        if not parameter.whole
    }


def _allocate(parameter: Parameter) -> SSAValue:
    buffer = allocate(elements.element_of(parameter.type), parameter.shape)
    # The analysis may know a size that the type leaves open.
    wanted = parameter.buffer_type
    return buffer if buffer.type == wanted else current().value(memref.CastOp, (buffer,), wanted)
