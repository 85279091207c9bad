"""A module of the `loops` stage as LLVM IR: its private functions, then its main function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType

from unspool.codegen.llvm import (  # noqa: F401  (they fill the table of emitters)
    accesses,
    arithmetic,
    control,
    dot_products,
    float_widths,
    mathematics,
    tasks,
    vectors,
)
from unspool.codegen.llvm.entry import emit_main
from unspool.codegen.llvm.function import Function
from unspool.codegen.llvm.unit import Definition, Unit
from unspool.dialects.core import signature
from unspool.dialects.core.errors import Refusal, UnspoolError, quoted, require

_METADATA = ["!0 = !{}", '!1 = !{!"branch_weights", i32 1, i32 2000}', '!2 = !{!"branch_weights", i32 1000000, i32 1}']
"""Nothing; a branch that is seldom taken; and one that repeats a function's hottest loop."""


def emit_functions(unit: Unit) -> Iterator[list[Definition]]:
    """Groups of functions that must share a module. Callees come first, so that calls know which cannot fail."""
    for op in [*unit.private_functions, *([unit.main] if unit.main else [])]:
        try:
            require(len(op.body.blocks) == 1, "only a body of one block is supported")
            if op is unit.main:
                yield from emit_main(unit, op)
            else:
                yield [_private_function(unit, op)]
        except Refusal as refusal:
            raise UnspoolError(f"cannot generate code for {quoted(op.sym_name.data)}: {refusal}") from None
        yield from unit.take_outlined()


def all_definitions(unit: Unit) -> list[Definition]:
    return [definition for group in emit_functions(unit) for definition in group]


def _private_function(unit: Unit, op: func.FuncOp) -> Definition:
    f = Function(unit, unit.private_functions[op])
    f.keeps_blocks = not any(isinstance(result, MemRefType) for result in op.function_type.outputs)
    block = op.body.block
    types = f.part_types(block.arg_types)
    names = [f.fresh("%argument") for _ in types]

    # A generated kernel writes only to buffers that are its alone. Anyone else's function may get one buffer twice.
    is_kernel = signature.KIND in op.attributes
    f.bind(block.args, names, distinct=is_kernel)
    pointer = "ptr noalias" if is_kernel else "ptr"
    parameters = [f"{pointer if kind == 'ptr' else kind} {name}" for kind, name in zip(types, names)]

    results = f.typed_parts(f.emit_block(block).operands)
    for result in results:
        destination = f"ptr {f.fresh('%result')}"
        parameters.append(destination)
        f.do(f"store {result}, {destination}")
    if not f.can_fail:
        unit.infallible.add(f.symbol)
    return f.finish(parameters)


def assemble(definitions: Sequence[Definition], linked: Sequence[str] = ()) -> str:
    """The text of one LLVM module, but for what depends on the machine, and for the functions `linked` to it."""
    declarations = {symbol: line for found in definitions for symbol, line in found.declarations.items()}
    for symbol in (*linked, *(found.symbol for found in definitions)):
        declarations.pop(symbol, None)
    return "\n".join([*(found.text for found in definitions), *declarations.values(), *_METADATA, ""])
