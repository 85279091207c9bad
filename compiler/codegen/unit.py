"""A module of the `loops` stage as LLVM IR: its kernels, its main function and the entry point.

The entry point is `i32 unspool_entry(context, inputs, outputs)`. Each input and output is a run of 64-bit words: the
address of its elements, and then every size.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue

from unspool.codegen import (  # noqa: F401  (they fill the table of emitters)
    accesses,
    arithmetic,
    control,
    dot_products,
    float_widths,
    mathematics,
    tasks,
    vectors,
)
from unspool.codegen.buffers import byte_count
from unspool.codegen.function import AMBIENT, Buffer, Definition, Function
from unspool.codegen.profiling import Profiler
from unspool.codegen.spelling import Type
from unspool.dialects import signature
from unspool.dialects.elements import Array, array_of
from unspool.dialects.errors import Refusal, UnspoolError, quoted, require
from unspool.passes.target import target_of
from unspool.runtime.program import ENTRY, Status, aligned

_ENTRY_POINT = f"""define i32 @{ENTRY}(ptr %context, ptr %inputs, ptr %outputs) #0 {{
  %heap = call ptr @unspool_begin(ptr %context)
  %message = call ptr @unspool_main(ptr %context, ptr %heap, ptr %inputs, ptr %outputs)
  %status = call i32 @unspool_end(ptr %context, ptr %message)
  ret i32 %status
}}
"""
_ENTRY_POINT_NEEDS = {
    "unspool_begin": "declare ptr @unspool_begin(ptr)",
    "unspool_end": "declare i32 @unspool_end(ptr, ptr)",
}


class Unit:
    """What the functions of one module share while they are emitted."""

    def __init__(self, module: ModuleOp, *, profile: bool = False) -> None:
        self.target = target_of(module)
        self.main = signature.main_function(module)
        self.profiler = Profiler() if profile else None
        self.symbols: dict[str, Operation] = {
            op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp | memref.GlobalOp)
        }
        self.types: dict[int, tuple[Type, Attribute]] = {}
        self.constants: list[Array] = []
        self.arena: SSAValue | None = None
        self.outlined: list[Definition] = []
        self.infallible: set[str] = set()
        self._positions: dict[str, int] = {}
        self._kernels = {
            op: f"unspool_{number}_{re.sub(r'[^A-Za-z0-9_]', '_', op.sym_name.data)[:60]}"
            for number, op in enumerate(self.symbols.values())
            if isinstance(op, func.FuncOp) and op.body.blocks and op is not self.main
        }

    def callee(self, call: func.CallOp) -> str:
        callee: Any = self.symbols.get(call.callee.string_value())
        require(callee in self._kernels, "the callee is not a private function with a body")
        return self._kernels[callee]

    def constant(self, name: str, expected: Attribute) -> int:
        """The place of a global in the context's table of constants."""
        found: Any = self.symbols.get(name)
        require(isinstance(found, memref.GlobalOp) and found.constant, f"{quoted(name)} is not a constant global")
        require(found.type == expected, f"{quoted(name)} has another type")
        if name not in self._positions:
            self._positions[name] = len(self.constants)
            self.constants.append(aligned(array_of(found.initial_value).reshape(-1).view(np.uint8)))
        return self._positions[name]

    @property
    def function_count(self) -> int:
        return len(self._kernels) + 1

    def functions(self) -> Iterator[list[Definition]]:
        """Each function with what was outlined from it. Kernels come first, so that calls know which cannot fail."""
        for op in [*self._kernels, self.main]:
            try:
                require(len(op.body.blocks) == 1, "only a body of one block is supported")
                definitions = self._main() if op is self.main else [self._kernel(op)]
            except Refusal as refusal:
                raise UnspoolError(f"cannot generate code for {quoted(op.sym_name.data)}: {refusal}") from None
            outlined, self.outlined = self.outlined, []
            yield [*outlined, *definitions]

    def _kernel(self, op: func.FuncOp) -> Definition:
        f, block = Function(self, self._kernels[op]), op.body.block
        f.keeps_blocks = not any(isinstance(result, MemRefType) for result in op.function_type.outputs)
        types = f.part_types(block.arg_types)
        names = [f.fresh("%argument") for _ in types]
        f.bind(block.args, names, distinct=True)
        parameters = [f"{kind} {'noalias ' if kind == 'ptr' else ''}{name}" for kind, name in zip(types, names)]
        for part in f.typed_parts(f.emit_block(block).operands):
            parameters.append(f"ptr {f.fresh('%result')}")
            f.do(f"store {part}, {parameters[-1]}")
        if not f.can_fail:
            self.infallible.add(f.symbol)
        return f.finish(parameters)

    def _main(self) -> list[Definition]:
        f, block = Function(self, "unspool_main", is_main=True), self.main.body.block
        ports = [*self.main.function_type.inputs, *self.main.function_type.outputs]
        require(all(isinstance(port, MemRefType) for port in ports), "its arguments and results must be memrefs")
        _read_inputs(f, block.args)
        _write_outputs(f, f.emit_block(block).operands)
        main = f.finish(["ptr %inputs", "ptr %outputs"], local=True)
        return [main, Definition(ENTRY, _ENTRY_POINT, _ENTRY_POINT_NEEDS)]


def words_at(f: Function, base: str) -> Iterator[str]:
    """The addresses of consecutive 64-bit words."""
    position = 0
    while True:
        yield f.let(f"getelementptr i64, ptr {base}, i64 {position}")
        position += 1


def _read_inputs(f: Function, arguments: Sequence[Any]) -> None:
    words = words_at(f, "%inputs")
    for argument in arguments:
        f.type(argument)
        pointer = f.let(f"load ptr, ptr {next(words)}")
        pairs = zip(argument.type.get_shape(), words)
        sizes = [f.let(f"load i64, ptr {word}") if size == DYNAMIC_INDEX else str(size) for size, word in pairs]
        f.values[argument] = Buffer(pointer, tuple(sizes), argument)


def _write_outputs(f: Function, results: Sequence[SSAValue]) -> None:
    words = words_at(f, "%outputs")
    no_memory = f.message(Status.OUT_OF_MEMORY, "cannot allocate memory for an output")
    for result in results:
        buffer = f.values[result]
        count = byte_count(f, result)
        pointer = f.call("ptr", "unspool_hand_over", AMBIENT[1], f"ptr {buffer.pointer}", f"i64 {count}")
        f.fail_if(f.let(f"icmp eq ptr {pointer}, null"), no_memory)
        for value, word in zip([f"ptr {pointer}", *(f"i64 {size}" for size in buffer.sizes)], words):
            f.do(f"store {value}, ptr {word}")


def assemble(definitions: Sequence[Definition], linked: Sequence[str] = ()) -> str:
    """The text of one LLVM module, but for what depends on the machine, and for the functions `linked` to it."""
    declarations = {symbol: line for found in definitions for symbol, line in found.declarations.items()}
    for symbol in (*linked, *(found.symbol for found in definitions)):
        declarations.pop(symbol, None)
    metadata = ["!0 = !{}", '!1 = !{!"branch_weights", i32 1, i32 2000}']
    return "\n".join([*(found.text for found in definitions), *declarations.values(), *metadata, ""])
