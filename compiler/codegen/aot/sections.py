"""Adds the weights to an ELF or a COFF object, so that they never pass through LLVM.

LLVM writes a section that holds only a marker. That section moves to the end of the file, where the weights follow it.
"""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Sequence

from unspool.codegen.llvm.spelling import spell_bytes
from unspool.passes.targets.processors import Target
from unspool.runtime.program import ALIGNMENT

MARKER = hashlib.sha512(b"the weights follow").digest()

_ELF_HEADER = struct.Struct("<40xQ10xHH")
"""e_shoff, e_shentsize and e_shnum."""
_ELF_EXTENT = struct.Struct("<QQ")
"""sh_offset and sh_size."""
_ELF_EXTENT_AT = 24

_COFF_HEADER = struct.Struct("<2xH4xI8x")
"""NumberOfSections and PointerToSymbolTable. In an object, the sections' headers follow it."""
_COFF_SECTION_BYTES = 40
_COFF_EXTENT = struct.Struct("<II")
"""SizeOfRawData and PointerToRawData."""
_COFF_EXTENT_AT = 16
_COFF_SYMBOL = struct.Struct("<12xH3xB")
"""SectionNumber and NumberOfAuxSymbols."""


def marker_text(target: Target) -> str:
    """The LLVM IR of the section. Its name puts it among the constants of the program."""
    section = ".rdata$weights" if target.is_windows else ".rodata.weights"
    constant = f"internal externally_initialized constant {spell_bytes(MARKER)}"
    return f'@weights = {constant}, section "{section}", align {ALIGNMENT}\n'


def with_weights(target: Target, raw: bytes, weights: Sequence[bytes | memoryview]) -> list[bytes | memoryview]:
    """Buffers to write one after another."""
    head = bytearray(raw + bytes(-len(raw) % ALIGNMENT))
    move_section = _move_in_coff if target.is_windows else _move_in_elf
    move_section(head, len(MARKER) + sum(map(len, weights)))
    return [bytes(head), MARKER, *weights]


def _move_in_elf(head: bytearray, size: int) -> None:
    table, entry_size, count = _ELF_HEADER.unpack_from(head)
    extents = (table + number * entry_size + _ELF_EXTENT_AT for number in range(count))
    marked = head.index(MARKER), len(MARKER)
    (extent,) = (at for at in extents if _ELF_EXTENT.unpack_from(head, at) == marked)
    _ELF_EXTENT.pack_into(head, extent, len(head), size)


def _move_in_coff(head: bytearray, size: int) -> None:
    count, symbol = _COFF_HEADER.unpack_from(head)
    extents = [_COFF_HEADER.size + position * _COFF_SECTION_BYTES + _COFF_EXTENT_AT for position in range(count)]
    marked = len(MARKER), head.index(MARKER)
    position = [_COFF_EXTENT.unpack_from(head, at) for at in extents].index(marked)
    _COFF_EXTENT.pack_into(head, extents[position], size, len(head))

    # The section's own symbol has one auxiliary record, which starts with the size once more. Sections count from 1.
    while (found := _COFF_SYMBOL.unpack_from(head, symbol)) != (position + 1, 1):
        symbol += (1 + found[1]) * _COFF_SYMBOL.size
    struct.pack_into("<I", head, symbol + _COFF_SYMBOL.size, size)
