"""Where a processor reports each feature, and what this one has. Compiled libraries ask in the same way.

Only the processor that runs this process is asked. An emulator, or a tool such as Valgrind, has fewer features than
the kernel lists in /proc/cpuinfo.
"""

from __future__ import annotations

import ctypes
from functools import cache
from typing import NamedTuple

import numpy as np

from unspool import system

_CPUID_CODE = bytes.fromhex("53 89c8 89d1 0fa2 418900 41895804 41894808 4189500c 5b c3")
"""With its arguments in ecx, edx and r8, as on Windows:

    push rbx;  mov eax, ecx;  mov ecx, edx;  cpuid
    mov [r8], eax;  mov [r8 + 4], ebx;  mov [r8 + 8], ecx;  mov [r8 + 12], edx;  pop rbx;  ret
"""
_MOVE_ARGUMENTS = bytes.fromhex("4989d0 89f9 89f2")
"""From where Linux has them:  mov r8, rdx;  mov ecx, edi;  mov edx, esi"""
_XGETBV_CODE = bytes.fromhex("31c9 0f01d0 c3")
"""`uint32 saved_registers(void)`:  xor ecx, ecx;  xgetbv;  ret"""
_EXTENDED_LEAVES = 1 << 31
_OSXSAVE = 1 << 27
"""In ecx of leaf 1. Without it, xgetbv is an illegal instruction."""
_AT_HWCAP = 16


class Bits(NamedTuple):
    """All the bits of `mask` are set in the word that `function` gives."""

    function: str
    arguments: tuple[int, ...]
    mask: int


def _in_cpuid(leaf: int, subleaf: int, register: str, **bits: int) -> dict[str, list[Bits]]:
    arguments = leaf, subleaf, "abcd".index(register[1])
    return {name.replace("_", "."): [Bits("cpuid", arguments, 1 << bit)] for name, bit in bits.items()}


_X86 = {
    **_in_cpuid(1, 0, "ecx", sse3=0, ssse3=9, fma=12, cx16=13, sse4_1=19, sse4_2=20, movbe=22, popcnt=23),
    **_in_cpuid(1, 0, "ecx", xsave=26, avx=28, f16c=29),
    **_in_cpuid(7, 0, "ebx", bmi=3, avx2=5, bmi2=8, avx512f=16, avx512dq=17, avx512cd=28, avx512bw=30, avx512vl=31),
    **_in_cpuid(7, 0, "ecx", avx512vnni=11),
    **_in_cpuid(7, 1, "eax", avxvnni=4, avx512bf16=5),
    **_in_cpuid(_EXTENDED_LEAVES + 1, 0, "ecx", sahf=0, lzcnt=5),
}
# The operating system must also save the wider registers.
_X86["avx"].append(Bits("saved_registers", (), 0b110))
_X86["avx512f"].append(Bits("saved_registers", (), 0b11100110))
_ARM = {"neon": [], "dotprod": [Bits("getauxval", (_AT_HWCAP,), 1 << 20)]}
TESTS: dict[str, list[Bits]] = _X86 | _ARM
"""By LLVM's name for the feature."""


def cpuid_code(*, for_windows: bool) -> bytes:
    """`void cpuid(uint32 leaf, uint32 subleaf, uint32 registers[4])`, for which LLVM has no intrinsic."""
    return _CPUID_CODE if for_windows else _MOVE_ARGUMENTS + _CPUID_CODE


class _X86Processor:
    """The functions of x86_64.ll, for a process that has not loaded any compiled code."""

    def __init__(self) -> None:
        cpuid = cpuid_code(for_windows=system.name() == "windows")
        self._code = system.pages_with_code(cpuid + _XGETBV_CODE)
        start = np.frombuffer(self._code, np.uint8).ctypes.data
        self._cpuid = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_uint32, ctypes.c_void_p)(start)
        self._xgetbv = ctypes.CFUNCTYPE(ctypes.c_uint32)(start + len(cpuid))

    def cpuid(self, leaf: int, subleaf: int, which: int) -> int:
        registers = (ctypes.c_uint32 * 4)()
        self._cpuid(leaf & _EXTENDED_LEAVES, 0, registers)
        last_of_range = registers[0]
        self._cpuid(leaf, subleaf, registers)
        return registers[which] if leaf <= last_of_range else 0

    def saved_registers(self) -> int:
        return self._xgetbv() if self.cpuid(1, 0, 2) & _OSXSAVE else 0


@cache
def host_features() -> frozenset[str]:
    """Those in `TESTS` that this processor has."""
    processor: object
    match system.name(), system.architecture():
        case "linux" | "windows", "x86_64":
            try:
                processor, tests = _X86Processor(), _X86
            except OSError:
                return frozenset()  # No generated code may run here, and the front half must still work.
        case "linux", "aarch64":
            processor, tests = ctypes.CDLL(None), _ARM
        case _:
            return frozenset()

    def are_set(bits: Bits) -> bool:
        return getattr(processor, bits.function)(*bits.arguments) & bits.mask == bits.mask

    return frozenset(feature for feature, all_bits in tests.items() if all(map(are_set, all_bits)))
