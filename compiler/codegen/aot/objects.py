"""A model as one LLVM module: for reading, or as an object file that holds its weights and its runtime."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple
from typing import Any

import llvmlite.binding as llvm
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from unspool.codegen.aot.dispatch import best_first, dispatch_text, entry_of
from unspool.codegen.aot.external_functions import OWN_NAMES, external_symbols
from unspool.codegen.llvm.entry import words_at
from unspool.codegen.llvm.function import Function
from unspool.codegen.llvm.machine import Machine, runtime_text
from unspool.codegen.llvm.modules import all_definitions, assemble
from unspool.codegen.llvm.spelling import spell_bytes
from unspool.codegen.llvm.unit import Definition, Unit
from unspool.codegen.ports import ports_of, value_infos
from unspool.dialects.core import signature
from unspool.dialects.core.calling import STRING_OPS
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.runtime.program import ALIGNMENT, ENTRY, Array, Port, Status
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


def _weights(tables: Sequence[Sequence[Array]]) -> tuple[str, list[Any]]:
    """Room for the weights with each build's table that points into it, and the buffers that are to fill the room."""
    offsets: dict[bytes, int] = {}
    pieces = []
    size = 0
    text = ""
    for build, constants in enumerate(tables):
        entries = []
        for constant in constants:
            digest = hashlib.sha256(constant.data).digest()
            if digest not in offsets:
                offsets[digest] = len(_MARKER) + size
                pieces += [constant.data, bytes(-constant.size % ALIGNMENT)]
                size += constant.size + len(pieces[-1])
            entries.append(f"ptr getelementptr (i8, ptr @weights, i64 {offsets[digest]})")
        text += f"@constants.{build} = internal constant [{len(entries)} x ptr] [{', '.join(entries)}]\n"
    if size > _MOST_WEIGHT_BYTES:
        raise UnspoolError(f"an object file can hold {_MOST_WEIGHT_BYTES:,} bytes of weights; the model has {size:,}")
    room = f"[{size} x i8]"
    text += (
        f"@weights = internal externally_initialized constant {{[{len(_MARKER)} x i8], {room}}} "
        f"{{{spell_bytes(_MARKER)}, {room} zeroinitializer}}, align {ALIGNMENT}\n"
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


def _require_numbers(unit: Unit, main: func.FuncOp) -> None:
    ports = (*signature.inputs(main), *signature.outputs(main))
    subjects = [f"{quoted(port.name)} holds strings" for port in ports if signature.TEXT in port.attributes]
    subjects += ["a node looks inside strings" for name in unit.kept_names if name.startswith(STRING_OPS)]
    if subjects:
        raise UnspoolError(
            f"cannot make a library or an object file: {subjects[0]}, and only unspool's Python side keeps those; "
            "use `unspool.compile`, or export the model with numbers in their place"
        )


def _build_text(unit: Unit, number: int) -> str:
    """The model for one processor. Only its entry point can be seen from outside."""
    text = assemble(all_definitions(unit))
    text = re.sub(rf"^define (?!internal|\w+ @{ENTRY}\()", "define internal ", text, flags=re.MULTILINE)
    return re.sub(rf"^(define \w+ @){ENTRY}\(", rf"\g<1>{entry_of(number)}(", text, flags=re.MULTILINE)


def _front_text(units: Sequence[Unit], prefix: str, values: Mapping[str, Array]) -> str:
    """The C interface and the runtime, which all builds share."""
    targets = [unit.target for unit in units]
    plainest = units[best_first(targets)[-1]]
    main = plainest.main
    assert main is not None
    detection = ["x86_64.ll"] if plainest.target.triple.startswith("x86_64") else []
    runtime = runtime_text(plainest.target, "library.ll", *detection)
    runtime = re.sub(r"^(define \w+ @)MODEL_", rf"\g<1>{prefix}_", runtime, flags=re.MULTILINE)
    known_to_runtime = re.findall(r"^(?:declare|define) [^@]*@([\w.]+)", runtime, flags=re.MULTILINE)
    checks = assemble([_input_checks(plainest, ports_of(signature.inputs(main)), values)], linked=known_to_runtime)
    output_words = sum(1 + len(port.shape) for port in ports_of(signature.outputs(main)))
    output_bytes = f"@output_bytes = private constant i64 {8 * output_words}\n"
    return runtime + checks + dispatch_text(targets) + _description(plainest, main, values) + output_bytes


def object_file(
    modules: Sequence[ModuleOp], prefix: str, values: Mapping[str, Array], *, shared: bool = False
) -> list[Any]:
    """Buffers to write one after another, for one model that has been lowered for each of some processors.

    The weights never pass through LLVM: they replace zeros in its output.
    """
    units = [Unit(module) for module in modules]
    for unit, module in zip(units, modules):
        _require_numbers(unit, signature.main_function(module))
        unit.external_symbols = external_symbols(prefix, module)
        unit.has_weak_externals = shared
    baseline = units[0].target.baseline()
    if "linux" not in baseline.triple:
        raise UnspoolError(f"object files are for Linux only, and the target is {quoted(baseline.triple)}")
    builds = [_build_text(unit, number) for number, unit in enumerate(units)]
    room, weights = _weights([unit.constants for unit in units])

    machine = Machine(baseline)
    with llvm.create_context() as context, machine.parse(_front_text(units, prefix, values) + room, context) as linked:
        for unit, text in zip(units, builds):
            linked.link_in(Machine(unit.target).parse(text, context))
        exported = {f"{prefix}_{name}" for name in OWN_NAMES}
        for function in linked.functions:
            if not function.is_declaration and function.linkage.name == "external" and function.name not in exported:
                function.linkage = "internal"
        machine.optimise(linked)
        raw = machine.emit(linked)
    if not weights:
        return [raw]
    start = raw.index(_MARKER) + len(_MARKER)
    return [memoryview(raw)[:start], *weights, memoryview(raw)[start + sum(map(len, weights)) :]]
