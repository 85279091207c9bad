"""Memory that a caller gives by its address, laid out as ONNX Runtime has it."""

from __future__ import annotations

import ctypes
import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from unspool.api.sessions.errors import BindingFailed
from unspool.runtime.program import Array

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def bits_of(dtype: np.dtype) -> int:
    narrow = re.match(r"(?:u?int|float)([246])(?!\d)", dtype.name)
    return int(narrow[1]) if narrow else 8 * dtype.itemsize


def size_in_bytes(dtype: np.dtype, shape: Sequence[int]) -> int:
    if dtype.hasobject or bits_of(dtype) in (2, 6) or min(shape, default=0) < 0:
        raise BindingFailed(f"a buffer cannot hold {dtype}{list(shape)}")
    return -(-math.prod(shape) * bits_of(dtype) // 8)


class Nibbles:
    """Two elements lie in a byte, the first in its low half, where NumPy has one. Reading and writing convert."""

    def __init__(self, memory: Array, dtype: np.dtype, shape: Sequence[int]) -> None:
        self.memory = memory
        self.dtype = dtype
        self.shape = tuple(shape)
        self.flags = memory.flags

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        halves = np.stack([self.memory & 0xF, self.memory >> 4], -1).reshape(-1)
        return np.asarray(halves[: math.prod(self.shape)].view(self.dtype).reshape(self.shape), dtype)

    def __setitem__(self, everything: object, value: Array) -> None:
        halves = np.pad(value.reshape(-1).view(np.uint8) & 0xF, (0, value.size % 2))
        self.memory[...] = halves[::2] | halves[1::2] << 4


def seen_as(memory: Array, dtype: np.dtype, shape: Sequence[int]) -> Array | Nibbles:
    """The first of the bytes in `memory`."""
    own = memory[: size_in_bytes(dtype, shape)]
    return Nibbles(own, dtype, shape) if bits_of(dtype) == 4 else own.view(dtype).reshape(shape)


def at_address(address: int, dtype: np.dtype, shape: Sequence[int]) -> Array | Nibbles:
    """The caller owns the memory, and must keep it."""
    size = size_in_bytes(dtype, shape)
    if size and not address:
        raise BindingFailed("the address of a buffer is null")
    memory: Any = (ctypes.c_char * size).from_address(address) if size else bytearray()
    return seen_as(np.frombuffer(memory, np.uint8), dtype, shape)
