"""Writes an object file or a shared library, with its header."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from unspool import system
from unspool.codegen.aot.external_functions import external_declarations
from unspool.codegen.aot.header import header, identifier, is_generated
from unspool.codegen.aot.objects import object_file
from unspool.codegen.ports import ports_of
from unspool.dialects.core import signature
from unspool.dialects.core.calling import convention_of
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.files import is_stream, write_atomically
from unspool.passes.targets.attribute import target_of
from unspool.passes.targets.processors import Target
from unspool.runtime.program import Array


def find_linker(target: Target) -> list[str]:
    """The command of a C compiler, which knows where the target's libraries are."""
    cross_compiler = "x86_64-w64-mingw32-gcc" if target.is_windows else f"{target.architecture}-linux-gnu-gcc"
    candidates = [[cross_compiler], ["clang", f"--target={target.triple}"]]
    is_same_system = system.name() in target.triple.split("-")
    if is_same_system and target.architecture == system.architecture():
        candidates = [["cc"], ["gcc"], *candidates]
    if named := os.environ.get("CC", "").strip():
        # It is a path, which may have spaces, or a command with arguments.
        candidates = [[named] if shutil.which(named) else system.shell_words(named)]
    for command in candidates:
        if shutil.which(command[0]):
            return command
    tried = ", ".join(command[0] for command in candidates)
    raise UnspoolError(f"--emit so needs a linker, and there is none (tried {tried}); set CC, or use --emit obj")


def _link(linker: list[str], target: Target, source: Path, library: Path) -> None:
    options = ["-shared", "-o", str(library), str(source)]
    if not target.is_windows:
        # The pool's threads run the library's code for good, so it must stay mapped after dlclose.
        options += ["-Wl,-z,nodelete", "-lm", "-lpthread"]
    try:
        result = subprocess.run([*linker, *options], capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise UnspoolError(f"cannot run the linker {quoted(linker[0])}: {error.strerror}") from None
    if result.returncode:
        raise UnspoolError(f"the linker {quoted(linker[0])} failed:\n{result.stderr.strip()}")


def write_native(modules: Sequence[ModuleOp], path: Path, *, shared: bool, values: Mapping[str, Array]) -> None:
    """Write `path`, and the header beside it. The C names start with the file's name, less any "lib" of a library.

    `modules` are one model, lowered for each processor that it is to be tuned for.
    """
    if is_stream(path) or not path.name or path.suffix == ".h":
        raise UnspoolError(f"{quoted(str(path))} cannot be the output: a header is written beside it, as NAME.h")
    declared_in = path.with_suffix(".h")
    if declared_in.is_file() and not is_generated(declared_in):
        raise UnspoolError(f"the header would replace {quoted(str(declared_in))}, which unspool did not write")
    module = modules[0]
    targets = list(map(target_of, modules))
    if path.suffix.lower() == ".dll" and not targets[0].is_windows:
        raise UnspoolError(f"{quoted(str(path))} would be no DLL; give --target x86_64-windows")
    main = signature.main_function(module)
    prefix = identifier(path.stem.removeprefix("lib" if shared else ""), "model").rstrip("_")
    prefix += "_model" if prefix == "unspool" else ""
    linker = find_linker(targets[0]) if shared else []
    pieces = object_file(modules, prefix, values, shared=shared)
    inputs, outputs = ports_of(signature.inputs(main)), ports_of(signature.outputs(main))
    externals = external_declarations(prefix, module)
    text = header(prefix, inputs, outputs, targets, values, externals, has_state=bool(convention_of(module).state))
    with write_atomically(declared_in) as declarations, write_atomically(path) as output:
        declarations.write(text.encode())
        declarations.flush()
        if not shared:
            output.writelines(pieces)
            return
        with tempfile.TemporaryDirectory() as folder:
            # A DLL records its own name, and a program that is linked to it looks for that one.
            library = Path(folder, path.name if targets[0].is_windows else "model.so")
            source = Path(f"{library}.o")
            with source.open("wb") as file:
                file.writelines(pieces)
            _link(linker, targets[0], source, library)
            with library.open("rb") as file:
                shutil.copyfileobj(file, output)
