"""Opens a shared library that `--emit so` wrote."""

from __future__ import annotations

import ctypes
import json
import os
import struct
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, BinaryIO, NoReturn

import numpy as np

from unspool.api.model import Model
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.driver import cache
from unspool.driver.builds import Build, Request, ports_from_json
from unspool.driver.sources import Source
from unspool.driver.variants import Variant
from unspool.options import Options
from unspool.passes.targets.processors import Target
from unspool.runtime.executable import Executable
from unspool.runtime.externals import Externals, checked_externals, require_supplied
from unspool.runtime.loader import require_runnable
from unspool.runtime.program import ENTRY, dtype_named
from unspool.runtime.threads import thread_count
from unspool.runtime.values import ValueInfo

_TABLE = "unspool_library_1"
_versions: dict[str, list[tuple[int, ...]]] = {}
"""For each path, the files that have been loaded under it."""


class _NoSource(Source):
    def content(self) -> NoReturn:
        raise UnspoolError(f"{self.name} is a compiled library; this needs the model that it was compiled from")


def _require_whole(file: BinaryIO, size: int) -> None:
    """The dynamic linker maps what the header promises, and crashes if the file is shorter."""
    start = file.read(64)
    if len(start) < 64 or not start.startswith(b"\x7fELF"):
        raise OSError("it is not a shared library")
    sections, count = struct.unpack_from("<Q12xH", start, 40)
    if sections + 64 * count > size:
        raise OSError("it is cut off")


def _open(path: str) -> ctypes.CDLL:
    path = os.path.abspath(path)
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        _require_whole(file, status.st_size)
    known = _versions.setdefault(path, [])
    if cache.identity(status) not in known:
        known.append(cache.identity(status))
    # The dynamic linker answers a name that it knows with the old library, so each new file gets a new spelling.
    return ctypes.CDLL("/." * known.index(cache.identity(status)) + path)


def open_library(path: str, request: Request, threads: int, externals: Externals) -> Variant:
    if request.key() != Request(Options()).key():
        raise UnspoolError(f"{quoted(path)} is compiled already, so its shapes, values and options are fixed")
    try:
        library = _open(path)
        address, constants, entry, free, clear, initialise = (ctypes.c_size_t * 6).in_dll(library, _TABLE)
    except OSError as error:
        raise UnspoolError(f"cannot load {quoted(path)}: {error.strerror or error}") from None
    except ValueError:
        raise UnspoolError(f"cannot load {quoted(path)}: it was not made by `unspool compile --emit so`") from None
    description = json.loads(ctypes.string_at(address))
    require_runnable(Target(*description["target"]))
    kept = description.get("kept", [])
    require_supplied(kept, externals)
    if externals and not kept:
        raise UnspoolError(f"{quoted(path)} is compiled already, and keeps no op")
    inputs, outputs = ([ValueInfo.from_json(row) for row in side] for side in description["infos"])
    values = {
        name: np.frombuffer(bytes.fromhex(digits), dtype_named(dtype)).reshape(shape)
        for name, (dtype, shape, digits) in description["values"].items()
    }
    request = replace(request, options=Options(values=values))
    build = Build(inputs, outputs, relies_on_names=True)
    variant = Variant(_NoSource(b"", ".so", quoted(path)), request, build, threads, cached=False, externals=externals)
    arguments, results = map(ports_from_json, description["ports"])
    functions = {ENTRY: entry, "unspool_free": free, "unspool_clear": clear}
    variant.executable = Executable(
        arguments, results, functions, constants, threads, keep=library, externals=externals
    )
    ctypes.CFUNCTYPE(None)(initialise)()
    return variant


def load(
    path: str | os.PathLike[str],
    threads: int | None = None,
    *,
    externals: Mapping[str, Callable[..., Any]] | None = None,
) -> Model:
    """The model in a library that `unspool compile --emit so` wrote. It needs NumPy, and none of the compiler."""
    if not isinstance(path, str | os.PathLike):
        raise UnspoolError(f"a library is loaded from its path, not from {type(path).__name__}")
    variant = open_library(os.fspath(path), Request(Options()), thread_count(threads), checked_externals(externals))
    return Model(variant, threads)
