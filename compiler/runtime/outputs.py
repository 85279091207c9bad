"""The memory of outputs, from the call that returns it to the call that uses it again."""

from __future__ import annotations

import ctypes
import struct
from collections import deque
from collections.abc import Callable, Mapping
from ctypes import c_char_p, c_int64, c_void_p
from functools import lru_cache
from typing import Any

_PAGE = 4096
"""`allocate_output` of heap.ll recycles no smaller block."""
_SMALL_BLOCK = 1 << 16
_LARGEST_RECYCLED = 1 << 28
"""A larger block is given back at once, as working memory of that size is."""


class Blocks:
    """Takes back the blocks of one executable's outputs. It keeps as many as one call returns, for the next call."""

    def __init__(self, functions: Mapping[str, int], outputs: int) -> None:
        self.spares: deque[int] = deque()
        self._free = ctypes.CFUNCTYPE(None, c_void_p)(functions["unspool_free"])
        # Giving up the GIL takes longer than freeing a small block.
        self._free_briefly = ctypes.PYFUNCTYPE(None, c_void_p)(functions["unspool_free"])
        recycle = functions.get("unspool_recycle", 0)  # A library has none.
        self._recycle = ctypes.PYFUNCTYPE(None, c_void_p, c_char_p, c_int64)(recycle)
        self._most = outputs if recycle else 0
        self.buffer_maker = _roomy_maker if recycle else _exact_maker
        """From an output's size in bytes: what makes a buffer at its address. Its `home` is the caller's to set."""

    def take_back(self, address: int, size: int) -> None:
        if _PAGE <= size <= _LARGEST_RECYCLED and len(self.spares) < self._most:
            self.spares.append(address)
        elif size < _SMALL_BLOCK:
            self._free_briefly(address)
        else:
            self._free(address)

    def recycle(self, context: c_void_p) -> None:
        """Give the spares to the call that is about to start in this context."""
        taken = self._take_all()
        self._recycle(context, struct.pack(f"{len(taken)}P", *taken), len(taken))

    def close(self) -> None:
        """No call will follow, though outputs may live on."""
        self._most = 0
        for address in self._take_all():
            self._free(address)

    def _take_all(self) -> list[int]:
        taken = []
        try:
            while self.spares:
                taken.append(self.spares.pop())
        except IndexError:
            pass  # Another thread took the last.
        return taken


class _Block(ctypes.Array):
    """A buffer over a block that generated code allocated. It goes back to `home` when the last array on it is gone."""

    __slots__ = ("home",)
    _type_ = ctypes.c_char
    _length_ = 0
    home: Blocks

    def __del__(self, addressof: Callable[[_Block], int] = ctypes.addressof) -> None:
        self.home.take_back(addressof(self), self._length_)


@lru_cache(maxsize=256)
def _exact_maker(length: int) -> Callable[[int], Any]:
    """In ctypes each length is a class of its own, which takes as long to make as thirty arrays do."""
    return type("Block", (_Block,), {"_length_": length, "__slots__": ()}).from_address  # type: ignore[attr-defined]


@lru_cache(maxsize=256)
def _roomy_maker(size: int) -> Callable[[int], Any]:
    """Its buffers cover the whole block, which `capacity_for` of heap.ll has rounded up, so few classes serve."""
    granule = 1 << min(max(size.bit_length() - 3, 0), 25)
    return _exact_maker(size + -size % granule)
