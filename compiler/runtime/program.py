"""What code generation hands to the runtime: machine code, constants, and a description of the entry point."""

from __future__ import annotations

import importlib
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray
Shape: TypeAlias = tuple[int | str | None, ...]
"""For each dimension: its size, the name of an unknown size, or None."""

ENTRY = "unspool_entry"
ALIGNMENT = 64
"""Of constants and allocations: a cache line, and the widest vector."""


class Status(IntEnum):
    """What the entry point returns."""

    OK = 0
    CHECK_FAILED = 1
    OUT_OF_MEMORY = 2
    CANCELLED = 3
    BAD_ARGUMENT = 4
    NEEDS_VARIANT = 5
    EXTERNAL_FAILED = 6
    UNSUPPORTED_CPU = 7


class Port(NamedTuple):
    """An array that the entry point takes or gives."""

    name: str
    dtype: str
    shape: Shape
    part: str = ""
    """Which part of a sequence, an optional or a map it is, if any."""
    is_text: bool = False
    """Whether it holds the numbers of strings."""
    lies_in: int | None = None
    """Of an output that is written over an input, if that array can be written: the position of that input."""


class Site(NamedTuple):
    """A step of the main function that a profiling build times."""

    kind: str
    function: str
    nodes: tuple[tuple[str, str], ...]
    """The name and the op of each ONNX node in it."""


@dataclass
class Program:
    inputs: list[Port]
    outputs: list[Port]
    objects: list[bytes]
    runtime: bytes
    """The object file of the heap and the pool. A process loads the first one that it meets."""
    constants: list[Array]
    sites: list[Site] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """The names of the ops that it needs external functions for."""
    strings: list[str] = field(default_factory=list)
    """Those that its constants number."""


def dtype_named(name: str) -> np.dtype:
    try:
        return np.dtype(name)
    except TypeError:
        return np.dtype(getattr(importlib.import_module("ml_dtypes"), name))


def aligned(raw: Array) -> Array:
    """The same bytes at an aligned address, copied only if they are not there yet."""
    if raw.ctypes.data % ALIGNMENT == 0:
        return raw
    room = np.empty(raw.size + ALIGNMENT, np.uint8)
    start = -room.ctypes.data % ALIGNMENT
    room[start : start + raw.size] = raw
    return room[start : start + raw.size]
