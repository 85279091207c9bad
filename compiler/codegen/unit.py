"""A module of the `loops` stage as LLVM IR: its kernels, its constants and its main function."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType, ModuleOp, i64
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
from unspool.codegen.entry import emit_main
from unspool.codegen.function import Definition, Function
from unspool.codegen.profiling import KIND, Profiler
from unspool.codegen.spelling import Type
from unspool.dialects import signature
from unspool.dialects.elements import Array, array_of
from unspool.dialects.errors import Refusal, UnspoolError, quoted, require
from unspool.passes.target import ATTRIBUTE, target_of
from unspool.runtime.program import Status, aligned


class Unit:
    """What the functions of one module share while they are emitted."""

    def __init__(self, module: ModuleOp, *, profile: bool = False) -> None:
        self.target = target_of(module)
        self.has_byte_vectors = ATTRIBUTE in module.attributes
        """Whether a vector of i1 has a byte for each lane in memory, where upstream's has a bit.

        Only stored text has such accesses beside a target: `widen-booleans` leaves none.
        """
        self.main = signature.main_function(module)
        self.profiler = Profiler() if profile else None
        self.symbols: dict[str, Operation] = {
            op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp | memref.GlobalOp)
        }
        self.types: dict[int, tuple[Type, Attribute]] = {}
        self.constants: list[Array] = []
        self.arena: SSAValue | None = None
        self.outlined: list[list[Definition]] = []
        self.tasks: dict[str, str] = {}
        """The symbol of each outlined body, by its text, so that equal bodies are compiled once."""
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

    def take_outlined(self) -> list[list[Definition]]:
        outlined, self.outlined = self.outlined, []
        return outlined

    def functions(self) -> Iterator[list[Definition]]:
        """Groups of functions that must share a module. Kernels come first, so that calls know which cannot fail."""
        for op in [*self._kernels, self.main]:
            try:
                require(len(op.body.blocks) == 1, "only a body of one block is supported")
                yield from emit_main(self) if op is self.main else [[self._kernel(op)]]
            except Refusal as refusal:
                raise UnspoolError(f"cannot generate code for {quoted(op.sym_name.data)}: {refusal}") from None
            yield from self.take_outlined()

    def _kernel(self, op: func.FuncOp) -> Definition:
        f, block = Function(self, self._kernels[op]), op.body.block
        f.keeps_blocks = not any(isinstance(result, MemRefType) for result in op.function_type.outputs)
        types = f.part_types(block.arg_types)
        names = [f.fresh("%argument") for _ in types]
        # A generated kernel writes only to buffers that are its alone. Anyone else's function may get one buffer twice.
        distinct = KIND in op.attributes
        f.bind(block.args, names, distinct=distinct)
        pointer = "ptr noalias" if distinct else "ptr"
        parameters = [f"{pointer if kind == 'ptr' else kind} {name}" for kind, name in zip(types, names)]
        is_entropy = op.sym_name.data == signature.ENTROPY and op.function_type.outputs.data == (i64,)
        for part in [_entropy(f)] if is_entropy else f.typed_parts(f.emit_block(block).operands):
            parameters.append(f"ptr {f.fresh('%result')}")
            f.do(f"store {part}, {parameters[-1]}")
        if not f.can_fail:
            self.infallible.add(f.symbol)
        return f.finish(parameters)


def _entropy(f: Function) -> str:
    word = f.on_entry("alloca i64")
    failed = f.let(f"icmp ne i32 {f.call('i32', 'getentropy', f'ptr {word}', 'i64 8')}, 0")
    f.fail_if(failed, f.message(Status.CHECK_FAILED, "the system has no random numbers to give; set a seed"))
    return f"i64 {f.let(f'load i64, ptr {word}')}"


def assemble(definitions: Sequence[Definition], linked: Sequence[str] = ()) -> str:
    """The text of one LLVM module, but for what depends on the machine, and for the functions `linked` to it."""
    declarations = {symbol: line for found in definitions for symbol, line in found.declarations.items()}
    for symbol in (*linked, *(found.symbol for found in definitions)):
        declarations.pop(symbol, None)
    metadata = ["!0 = !{}", '!1 = !{!"branch_weights", i32 1, i32 2000}']
    return "\n".join([*(found.text for found in definitions), *declarations.values(), *metadata, ""])
