"""A model as one LLVM module: for reading, or as an object file that holds its weights and its runtime."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from unspool.codegen.aot.external_functions import external_symbols
from unspool.codegen.llvm.entry import words_at
from unspool.codegen.llvm.function import Function
from unspool.codegen.llvm.machine import Machine, runtime_text
from unspool.codegen.llvm.modules import all_definitions, assemble
from unspool.codegen.llvm.spelling import spell_bytes
from unspool.codegen.llvm.unit import Definition, Unit
from unspool.codegen.ports import ports_of, value_infos
from unspool.dialects.core import signature
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.runtime.program import ALIGNMENT, Array, Port, Status
from unspool.runtime.values import show_shape

_MARKER = hashlib.sha512(b"the weights follow").digest()
_MOST_WEIGHT_BYTES = 2_000_000_000
"""Code and data must lie within 2 GB of each other."""


def listing(module: ModuleOp, *, assembly: bool) -> str:
    """The model's own functions, optimised, as LLVM IR or as assembly."""
    unit = Unit(module)
    machine = Machine(unit.target)
    with machine.parse(assemble(all_definitions(unit))) as parsed:
        machine.optimise(parsed)
        return machine.emit(parsed, assembly=True).decode() if assembly else str(parsed)


def _input_checks(unit: Unit, ports: Sequence[Port], ignored: Collection[str]) -> Definition:
    """What Python checks for its callers, since the entry point trusts its arguments."""
    f = Function(unit, "check_inputs")
    words = words_at(f, "%inputs")
    first_seen: dict[str, tuple[str, str]] = {}
    for port in ports:
        pointer = f.let(f"load ptr, ptr {next(words)}")
        sizes = [f.let(f"load i64, ptr {next(words)}") for _ in port.shape]
        if port.name in ignored:
            continue
        where = f"input {quoted(port.name)}"
        wrong_shape = f.message(Status.BAD_ARGUMENT, f"{where} must have the shape {show_shape(port.shape)}")
        for size, declared in zip(sizes, port.shape):
            test = f"ne i64 {size}, {declared}" if isinstance(declared, int) else f"slt i64 {size}, 0"
            f.fail_if(f.let(f"icmp {test}"), wrong_shape)
            # The main function checks this too, unless it comes from stored text that has lost the check.
            if isinstance(declared, str) and declared in first_seen:
                expected, owner = first_seen[declared]
                differs = f"{where}: size {quoted(declared)} differs from that of {quoted(owner)}"
                f.fail_if(f.let(f"icmp ne i64 {size}, {expected}"), f.message(Status.CHECK_FAILED, differs))
            elif isinstance(declared, str):
                first_seen[declared] = size, port.name
        is_null = f.let(f"icmp eq ptr {pointer}, null")
        has_elements = f.let(f"icmp ne i64 {f.product(sizes)}, 0")
        f.fail_if(f.let(f"and i1 {is_null}, {has_elements}"), f.message(Status.BAD_ARGUMENT, f"{where} has no data"))
    return f.finish(["ptr %inputs"], local=True)


def _weights(constants: Sequence[Array]) -> tuple[str, list[Any]]:
    """Room for the weights with the table that points into it, and the buffers that are to fill the room."""
    entries = []
    pieces = []
    size = 0
    for constant in constants:
        entries.append(f"ptr getelementptr (i8, ptr @weights, i64 {len(_MARKER) + size})")
        pieces += [constant.data, bytes(-constant.size % ALIGNMENT)]
        size += constant.size + len(pieces[-1])
    if size > _MOST_WEIGHT_BYTES:
        raise UnspoolError(f"an object file can hold {_MOST_WEIGHT_BYTES:,} bytes of weights; the model has {size:,}")
    room = f"[{size} x i8]"
    text = (
        f"@weights = internal externally_initialized constant {{[{len(_MARKER)} x i8], {room}}} "
        f"{{{spell_bytes(_MARKER)}, {room} zeroinitializer}}, align {ALIGNMENT}\n"
        f"@constants = internal constant [{len(entries)} x ptr] [{', '.join(entries)}]\n"
    )
    return text, pieces


def _description(unit: Unit, main: func.FuncOp, values: Mapping[str, Array]) -> str:
    sides = signature.inputs(main), signature.outputs(main)
    description = {
        "target": astuple(unit.target),
        "ports": [ports_of(side) for side in sides],
        "infos": [[info.to_json() for info in value_infos(side)] for side in sides],
        "kept": unit.kept_names,
        "values": {name: [value.dtype.name, value.shape, value.tobytes().hex()] for name, value in values.items()},
    }
    return f"@description = private constant {spell_bytes(json.dumps(description).encode() + bytes(1))}\n"


def object_file(module: ModuleOp, prefix: str, values: Mapping[str, Array], *, shared: bool = False) -> list[Any]:
    """Buffers to write one after another. The weights never pass through LLVM: they replace zeros in its output."""
    unit = Unit(module)
    unit.external_symbols = external_symbols(prefix, module)
    unit.has_weak_externals = shared
    main = signature.main_function(module)
    if "linux" not in unit.target.triple:
        raise UnspoolError(f"object files are for Linux only, and the target is {quoted(unit.target.triple)}")
    definitions = [*all_definitions(unit), _input_checks(unit, ports_of(signature.inputs(main)), values)]
    room, weights = _weights(unit.constants)
    output_words = sum(1 + len(port.shape) for port in ports_of(signature.outputs(main)))
    runtime = runtime_text(unit.target, "library.ll")
    known_to_runtime = re.findall(r"^(?:declare|define) [^@]*@([\w.]+)", runtime, flags=re.MULTILINE)
    text = runtime + assemble(definitions, linked=known_to_runtime)
    text = re.sub(r"^define (?!internal|\w+ @MODEL_)", "define internal ", text, flags=re.MULTILINE)
    text = re.sub(r"^(define \w+ @)MODEL_", rf"\g<1>{prefix}_", text, flags=re.MULTILINE)
    text += room + _description(unit, main, values) + f"@output_bytes = private constant i64 {8 * output_words}\n"
    raw = Machine(unit.target).compile(text)
    if not weights:
        return [raw]
    start = raw.index(_MARKER) + len(_MARKER)
    return [memoryview(raw)[:start], *weights, memoryview(raw)[start + sum(map(len, weights)) :]]
