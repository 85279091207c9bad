"""Opens a shared library that `--emit so` wrote."""

from __future__ import annotations

import ctypes
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import numpy as np

from unspool import system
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
from unspool.runtime.loader import require_runnable, require_supported_system
from unspool.runtime.program import ENTRY, dtype_named
from unspool.runtime.threads import thread_count
from unspool.runtime.values import ValueInfo
from unspool.snapshots import Snapshot, private_copy

_TABLE = "unspool_library_1"
_loaded: dict[str, ctypes.CDLL] = {}
"""By the digest of the content. A library is never unloaded, since its workers run its code."""


class _NoSource(Source):
    def origin(self) -> NoReturn:
        raise UnspoolError(f"{self.file.name} is a compiled library; this needs the model that it was compiled from")


def _open(path: str) -> ctypes.CDLL:
    with open(path, "rb") as file:
        snapshot = private_copy(file)
    if snapshot.digest() not in _loaded:
        _loaded[snapshot.digest()] = system.load_library(snapshot.content)
    return _loaded[snapshot.digest()]


def open_library(path: str, request: Request, threads: int, externals: Externals) -> Variant:
    if request.key() != Request(Options()).key():
        raise UnspoolError(f"{quoted(path)} is compiled already, so its shapes, values and options are fixed")
    require_supported_system()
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
    functions = {ENTRY: entry, "unspool_free": free, "unspool_clear": clear, "malloc": system.malloc_of(library)}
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
