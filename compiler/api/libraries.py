"""Opens a shared library that `--emit so` wrote."""

from __future__ import annotations

import ctypes
import json
import mmap
import os
import shutil
import struct
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import numpy as np

from unspool.api.model import Model
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.driver.builds import Build, Request, ports_from_json
from unspool.driver.sources import Source
from unspool.driver.variants import Variant
from unspool.frontends.model_files import ModelFile
from unspool.options import Options
from unspool.passes.targets.processors import Target
from unspool.runtime.executable import Executable
from unspool.runtime.externals import Externals, checked_externals, require_supplied
from unspool.runtime.loader import require_runnable
from unspool.runtime.program import ENTRY, dtype_named
from unspool.runtime.threads import thread_count
from unspool.runtime.values import ValueInfo
from unspool.snapshots import Snapshot

_TABLE = "unspool_library_1"
_loaded: dict[str, ctypes.CDLL] = {}
"""By the digest of the content. A library is never unloaded, since its workers run its code."""


class _NoSource(Source):
    def origin(self) -> NoReturn:
        raise UnspoolError(f"{self.file.name} is a compiled library; this needs the model that it was compiled from")


def _require_whole(content: bytes | mmap.mmap) -> None:
    """The dynamic linker maps what the header promises, and crashes if the file is shorter."""
    if len(content) < 64 or content[:4] != b"\x7fELF":
        raise OSError("it is not a shared library")
    sections, count = struct.unpack_from("<Q12xH", content, 40)
    if sections + 64 * count > len(content):
        raise OSError("it is cut off")


def _open(path: str) -> ctypes.CDLL:
    """A copy, since the dynamic linker maps its file, and overwriting that would change the running code."""
    # The descriptor of a library stays open, because the linker answers a name that it knows with the old library.
    descriptor = os.memfd_create("unspool-library")
    is_in_use = False
    try:
        with open(path, "rb") as file, open(descriptor, "wb", closefd=False) as copy:
            shutil.copyfileobj(file, copy)
            is_empty = not copy.tell()
        snapshot = Snapshot(b"" if is_empty else mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ))
        _require_whole(snapshot.content)
        if snapshot.digest() not in _loaded:
            _loaded[snapshot.digest()] = ctypes.CDLL(f"/proc/self/fd/{descriptor}")
            is_in_use = True
        return _loaded[snapshot.digest()]
    finally:
        if not is_in_use:
            os.close(descriptor)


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
    source = _NoSource(ModelFile(Snapshot(b""), ".so", path, Path(path).absolute()))
    variant = Variant(source, request, build, threads, cached=False, externals=externals)
    arguments, results = map(ports_from_json, description["ports"])
    functions = {ENTRY: entry, "unspool_free": free, "unspool_clear": clear}
    variant.executable = Executable(
        arguments, results, functions, constants, threads, keep=library, externals=externals
    )
    variant.draw_from(variant.draws)
    ctypes.CFUNCTYPE(None)(initialise)()
    return variant


def load(
    path: str | os.PathLike[str],
    threads: int | None = None,
    *,
    externals: Externals | None = None,
) -> Model:
    """The model in a library that `unspool compile --emit so` wrote. It needs NumPy, and none of the compiler."""
    if not isinstance(path, str | os.PathLike):
        raise UnspoolError(f"a library is loaded from its path, not from {type(path).__name__}")
    variant = open_library(os.fspath(path), Request(Options()), thread_count(threads), checked_externals(externals))
    return Model(variant, threads)
