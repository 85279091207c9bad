"""Makes object files callable in this process."""

from __future__ import annotations

import ctypes
import itertools
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Protocol

from unspool.runtime import elf

RUNTIME_FUNCTIONS = tuple(
    f"unspool_{name}"
    for names in (
        ("begin", "end", "poll", "count", "lap", "power"),
        ("allocate", "release", "hand_over", "arena", "free", "clear"),
        ("parallel", "forget_workers"),
    )
    for name in names
)
_library_numbers = itertools.count()
_runtime: list[tuple[Image, dict[str, int]]] = []
_runtime_lock = threading.Lock()


class Image(Protocol):
    """Loaded code, which stays as long as this object does."""

    def __getitem__(self, name: str, /) -> int: ...


def _system_function(name: str) -> int:
    for library in (None, "libm.so.6", "libpthread.so.0"):
        if function := getattr(ctypes.CDLL(library), name, None):
            return ctypes.cast(function, ctypes.c_void_p).value or 0
    raise LookupError(f"the C library has no {name}")


@cache
def _jit() -> Any:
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
    if sys.platform == "linux" and os.uname().machine == "x86_64":
        return elf.Image(objects, lambda name: imports.get(name) or _system_function(name))
    return load_with_llvm(objects, imports, exports)


def runtime_functions(runtime: bytes) -> dict[str, int]:
    """The addresses in this process's one copy of the runtime, which `runtime` becomes if there is none yet."""
    if not _runtime:
        with _runtime_lock:
            if not _runtime:
                image = load([runtime], {}, RUNTIME_FUNCTIONS)
                # Workers run this code until the process ends, which is after Python has dropped its objects.
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(image))
                os.register_at_fork(after_in_child=ctypes.CFUNCTYPE(None)(image["unspool_forget_workers"]))
                _runtime.append((image, {name: image[name] for name in RUNTIME_FUNCTIONS}))
    return _runtime[0][1]
