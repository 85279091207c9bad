"""Links and loads x86-64 ELF objects in this process. On Windows they are ELF too, with Windows' calling convention.

LLVM can do this too, but loading LLVM takes more time and memory than the rest of a cached model's start.
"""

from __future__ import annotations

import ctypes
import mmap
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from unspool import system
from unspool.dialects.core.errors import UnspoolError

_SYMBOL_TABLE = 2
_RELOCATIONS = 4
_NO_BITS = 8
_WRITABLE = 1
_ALLOCATED = 2
_ABSOLUTE = 1
_RELATIVE = 2
_CALL = 4
_THROUGH_TABLE = (9, 41, 42)
_STUB = struct.Struct("<Q6s2x")
"""A symbol's address, which serves as its entry in the global offset table, and a jump through that address."""
_JUMP_BACK = b"\xff\x25" + struct.pack("<i", -14)


class _Section(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class _Object:
    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        start, count = struct.unpack_from("<Q12xH", raw, 40)
        self.sections = [_Section(*row) for row in struct.iter_unpack("<IIQQQQIIQQ", raw[start : start + 64 * count])]
        self.places: dict[int, int] = {}
        """Where each loaded section is, from the start of the image."""
        table = next(section for section in self.sections if section.kind == _SYMBOL_TABLE)
        names = self.contents(self.sections[table.link])
        self.symbols = [
            (names[name : names.index(0, name)].decode(), info >> 4 != 0, section, value)
            for name, info, section, value in struct.iter_unpack("<IBxHQ8x", self.contents(table))
        ]

    def contents(self, section: _Section) -> bytes:
        return self.raw[section.offset : section.offset + section.size]

    def relocations(self) -> Iterator[tuple[int, int, int, int]]:
        """The place, the kind, the symbol's number and the addend of each."""
        for section in self.sections:
            if section.kind == _RELOCATIONS and section.info in self.places:
                for offset, kind, symbol, addend in struct.iter_unpack("<QIIq", self.contents(section)):
                    yield self.places[section.info] + offset, kind, symbol, addend


def _lay_out(objects: Sequence[_Object], end: int, flags: int) -> int:
    for found in objects:
        for number, section in enumerate(found.sections):
            if section.flags & (_ALLOCATED | _WRITABLE) == flags:
                found.places[number] = end + -end % max(section.alignment, 1)
                end = found.places[number] + section.size
    return end + -end % mmap.PAGESIZE


class Image:
    """Stubs, then code and constants, then variables. It is unmapped when it is dropped."""

    def __init__(self, files: Sequence[bytes], resolve: Callable[[str], int]) -> None:
        objects = [_Object(raw) for raw in files]
        names = list(dict.fromkeys(name for found in objects for name, public, _, _ in found.symbols if public))
        code_size = _lay_out(objects, len(names) * _STUB.size, _ALLOCATED)
        size = _lay_out(objects, code_size, _ALLOCATED | _WRITABLE)
        self._memory = system.new_pages(size)
        self._base = ctypes.addressof(ctypes.c_char.from_buffer(self._memory))
        self._stubs = {name: number * _STUB.size for number, name in enumerate(names)}
        self._defined = {
            name: self._base + found.places[section] + value
            for found in objects
            for name, public, section, value in found.symbols
            if public and section in found.places
        }
        self._addresses = {name: self._defined.get(name) or resolve(name) for name in names}
        for name, place in self._stubs.items():
            _STUB.pack_into(self._memory, place, self._addresses[name], _JUMP_BACK)
        for found in objects:
            self._load(found)
        try:
            system.make_executable(self._base, code_size)
        except OSError:
            raise UnspoolError("this system does not let a process run code that it generated; use --emit so") from None

    def _load(self, found: _Object) -> None:
        for number, place in found.places.items():
            if (section := found.sections[number]).kind != _NO_BITS:
                self._memory[place : place + section.size] = found.contents(section)
        for place, kind, symbol, addend in found.relocations():
            name, public, home, value = found.symbols[symbol]
            address = self._addresses[name] if public else self._base + found.places[home] + value
            if kind == _ABSOLUTE:
                struct.pack_into("<Q", self._memory, place, address + addend)
                continue
            if kind in _THROUGH_TABLE:
                address = self._base + self._stubs[name]
            elif kind == _CALL and public and name not in self._defined:
                address = self._base + self._stubs[name] + 8
            elif kind not in (_RELATIVE, _CALL):
                raise NotImplementedError(f"relocation {kind} of {name}")
            struct.pack_into("<i", self._memory, place, address + addend - self._base - place)

    def __getitem__(self, name: str) -> int:
        return self._defined[name]
