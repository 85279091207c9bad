"""Makes object files callable in this process."""

from __future__ import annotations

import ctypes
import itertools
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Protocol

from unspool import system
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.passes.targets import processors
from unspool.passes.targets.features import TESTS, host_features
from unspool.passes.targets.processors import Target
from unspool.runtime import elf

if TYPE_CHECKING:
    from llvmlite.binding import LLJIT

RUNTIME_FUNCTIONS = tuple(
    f"unspool_{name}"
    for names in (
        ("begin", "end", "poll", "count", "lap", "power", "external", "entropy", "call_number"),
        ("allocate", "recycle", "release", "arena", "free", "clear"),
        ("place_output", "working_copy", "or_zeros", "finish_output", "deliver"),
        ("parallel", "forget_workers"),
        ("probe_stack",) if system.name() == "windows" else (),
    )
    for name in names
)
_SYSTEMS = {"darwin": "macOS", "windows": "Windows"}
_library_numbers = itertools.count()
_runtime: list[tuple[Image, dict[str, int]]] = []
_runtime_lock = threading.Lock()


class Image(Protocol):
    """Loaded code, which stays as long as this object does."""

    def __getitem__(self, name: str, /) -> int: ...


@cache
def _jit() -> LLJIT:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.create_lljit_compiler()


def load_with_llvm(objects: Sequence[bytes], imports: Mapping[str, int], exports: Sequence[str]) -> Image:
    import llvmlite.binding as llvm

    builder = llvm.JITLibraryBuilder().add_current_process()
    for raw in objects:
        builder.add_object_img(raw)
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    return builder.link(_jit(), f"unspool{next(_library_numbers)}")


def load(objects: Sequence[bytes], imports: Mapping[str, int], exports: Sequence[str]) -> Image:
    if system.architecture() == "x86_64":
        return elf.Image(objects, lambda name: imports.get(name) or system.c_function(name))
    return load_with_llvm(objects, imports, exports)


def runtime_functions(runtime: bytes) -> dict[str, int]:
    """The addresses in this process's one copy of the runtime, which `runtime` becomes if there is none yet."""
    if not _runtime:
        with _runtime_lock:
            if not _runtime:
                image = load([runtime], {}, RUNTIME_FUNCTIONS)
                # Workers run this code until the process ends, which is after Python has dropped its objects.
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(image))
                system.register_at_fork(after_in_child=ctypes.CFUNCTYPE(None)(image["unspool_forget_workers"]))
                _runtime.append((image, {name: image[name] for name in RUNTIME_FUNCTIONS}))
    return _runtime[0][1]


def _reset_lock() -> None:
    global _runtime_lock
    _runtime_lock = threading.Lock()


system.register_at_fork(after_in_child=_reset_lock)


def missing_on_host(target: Target) -> list[str]:
    """The features that code for `target` may use and this processor lacks."""
    missing = [feature for feature in target.needs() if feature not in host_features()]
    if any((target.cpu, target.features) == (preset.cpu, preset.features) for preset in processors.PRESETS.values()):
        return missing
    # Only LLVM knows the other names that hand-written text may have.
    import llvmlite.binding as llvm

    present = llvm.get_host_cpu_features()
    missing = [feature for feature in missing if feature in TESTS or not present.get(feature)]
    is_known = target.cpu.startswith("x86-64") or target.cpu in ("generic", llvm.get_host_cpu_name())
    return missing if is_known else [*missing, f"the instructions of {quoted(target.cpu)}"]


def require_supported_system() -> None:
    if system.name() != "linux" and (system.name(), system.architecture()) != ("windows", "x86_64"):
        here = f"{_SYSTEMS.get(system.name(), system.name())} on {system.architecture()}"
        raise UnspoolError(
            f"native code cannot run on this system, {here}: unspool's runtime is for Linux and x86-64 Windows. "
            "Importing, optimising and lowering a model work here, and so does `--emit obj` with `--target`"
        )


def require_runnable(target: Target) -> None:
    """Only the processor must fit. Code for this process is compiled for this system, whichever `target` names."""
    require_supported_system()
    host = processors.host()
    if target.architecture != host.architecture:
        raise UnspoolError(f"the model is compiled for {quoted(target.triple)}, and this machine is {host.triple}")
    if (target.cpu, target.features) != (host.cpu, host.features) and (missing := missing_on_host(target)):
        raise UnspoolError(f"the model is compiled for a processor with {', '.join(missing)}, which this one lacks")
