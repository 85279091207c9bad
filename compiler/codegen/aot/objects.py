"""A model as one LLVM module: for reading, or as an object file that holds its weights and its runtime."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple

import llvmlite.binding as llvm
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from unspool.codegen.aot import arguments, sections
from unspool.codegen.aot.dispatch import best_first, dispatch_text, entry_of
from unspool.codegen.aot.external_functions import FUNCTIONS, external_symbols
from unspool.codegen.llvm.machine import Machine, runtime_text
from unspool.codegen.llvm.modules import all_definitions, assemble
from unspool.codegen.llvm.spelling import spell_bytes
from unspool.codegen.llvm.unit import Unit
from unspool.codegen.ports import ports_of, value_infos
from unspool.dialects.core import signature
from unspool.dialects.core.calling import STRING_OPS, convention_of
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.runtime.program import ALIGNMENT, ENTRY, Array

_MOST_WEIGHT_BYTES = 2_000_000_000
"""Code and data must lie within 2 GB of each other."""


def listing(module: ModuleOp, *, assembly: bool) -> str:
    """The model's own functions, optimised, as LLVM IR or as assembly."""
    unit = Unit(module)
    machine = Machine(unit.target)
    with machine.parse(assemble(all_definitions(unit))) as parsed:
        machine.optimise(parsed)
        return machine.emit(parsed, assembly=True).decode() if assembly else str(parsed)


def _weights(tables: Sequence[Sequence[Array]]) -> tuple[str, list[bytes | memoryview]]:
    """Each build's table, which points into the section of the weights, and what follows the marker there."""
    offsets: dict[bytes, int] = {}
    pieces: list[bytes | memoryview] = []
    size = 0
    text = ""
    for build, constants in enumerate(tables):
        entries = []
        for constant in constants:
            digest = hashlib.sha256(constant.data).digest()
            if digest not in offsets:
                offsets[digest] = len(sections.MARKER) + size
                pieces += [constant.data, bytes(-constant.size % ALIGNMENT)]
                size += constant.size + len(pieces[-1])
            entries.append(f"ptr getelementptr (i8, ptr @weights, i64 {offsets[digest]})")
        text += f"@constants.{build} = internal constant [{len(entries)} x ptr] [{', '.join(entries)}]\n"
    if size > _MOST_WEIGHT_BYTES:
        raise UnspoolError(f"an object file can hold {_MOST_WEIGHT_BYTES:,} bytes of weights; the model has {size:,}")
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


def _front_text(units: Sequence[Unit], prefix: str, values: Mapping[str, Array], state: Sequence[str]) -> str:
    """The C interface and the runtime, which all builds share."""
    targets = [unit.target for unit in units]
    plainest = units[best_first(targets)[-1]]
    main = plainest.main
    assert main is not None
    detection = ["x86_64.ll"] if plainest.target.triple.startswith("x86_64") else []
    runtime = runtime_text(plainest.target, "library.ll", *detection)
    runtime = re.sub(r"^(define \w+ @)MODEL_", rf"\g<1>{prefix}_", runtime, flags=re.MULTILINE)
    known_to_runtime = re.findall(r"^(?:declare|define) [^@]*@([\w.]+)", runtime, flags=re.MULTILINE)
    inputs, outputs = ports_of(signature.inputs(main)), ports_of(signature.outputs(main))
    functions = [
        arguments.input_checks(plainest, inputs, values),
        arguments.supplied_outputs(plainest, outputs),
        *arguments.state_moves(plainest, inputs, outputs, state),
    ]
    counts = {
        "input_words": arguments.first_words(inputs)[-1],
        "output_words": arguments.first_words(outputs)[-1],
        "output_count": len(outputs),
        "state_count": len(state),
    }
    parts = [runtime, assemble(functions, linked=known_to_runtime), dispatch_text(targets)]
    parts += (f"@{name} = private constant i64 {count}\n" for name, count in counts.items())
    return "".join([*parts, _description(plainest, main, values)])


def _exports(functions: Iterable[str]) -> str:
    """A DLL shows only what is named to its linker. Microsoft's and MinGW's both take this spelling."""
    options = [f"-export:{name}" for name in (*functions, "unspool_malloc", "unspool_library_1,data")]
    listed = ", ".join(f'!"{option}"' for option in options)
    return f"!llvm.linker.options = !{{!100}}\n!100 = !{{{listed}}}\n"


def object_file(
    modules: Sequence[ModuleOp], prefix: str, values: Mapping[str, Array], *, shared: bool = False
) -> list[bytes | memoryview]:
    """Buffers to write one after another, for one model that has been lowered for each of some processors."""
    units = [Unit(module) for module in modules]
    baseline = units[0].target.baseline()
    is_dll = shared and baseline.is_windows
    for unit, module in zip(units, modules):
        _require_numbers(unit, signature.main_function(module))
        if not is_dll:  # A DLL cannot leave a symbol for the program to define, so only Python serves its kept ops.
            unit.external_symbols = external_symbols(prefix, module)
            unit.has_weak_externals = shared
    if "linux" not in baseline.triple and not (baseline.is_windows and baseline.architecture == "x86_64"):
        raise UnspoolError(
            f"object files are for Linux and x86-64 Windows, and the target is {quoted(baseline.triple)}; give --target"
        )
    builds = [_build_text(unit, number) for number, unit in enumerate(units)]
    tables, weights = _weights([unit.constants for unit in units])
    front = _front_text(units, prefix, values, convention_of(modules[0]).state)
    front += tables + sections.marker_text(baseline)
    exported = [f"{prefix}_{name}" for name in FUNCTIONS]
    if is_dll:
        front += _exports(exported)

    machine = Machine(baseline)
    with llvm.create_context() as context, machine.parse(front, context) as linked:
        for unit, text in zip(units, builds):
            linked.link_in(Machine(unit.target).parse(text, context))
        for function in linked.functions:
            if not function.is_declaration and function.linkage.name == "external" and function.name not in exported:
                function.linkage = "internal"
        machine.optimise(linked)
        raw = machine.emit(linked)
    return sections.with_weights(baseline, raw, weights) if weights else [raw]
