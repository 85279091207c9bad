"""The choice, when a library is first used, of the best of its builds that the processor can run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from unspool.codegen.llvm.spelling import spell_bytes
from unspool.passes.targets.processors import Target
from unspool.runtime.program import ENTRY, Status


class _Bits(NamedTuple):
    call: str
    """What gives the word that they are in."""
    mask: int


def _cpuid(leaf: int, subleaf: int, register: str, **bits: int) -> dict[str, list[_Bits]]:
    call = f"@cpuid(i32 {leaf}, i32 {subleaf}, i64 {'abcd'.index(register[1])})"
    return {name.replace("_", "."): [_Bits(call, 1 << bit)] for name, bit in bits.items()}


_TESTS = {
    **_cpuid(1, 0, "ecx", sse3=0, ssse3=9, fma=12, cx16=13, sse4_1=19, sse4_2=20, movbe=22, popcnt=23),
    **_cpuid(1, 0, "ecx", xsave=26, avx=28, f16c=29),
    **_cpuid(7, 0, "ebx", bmi=3, avx2=5, bmi2=8, avx512f=16, avx512dq=17, avx512cd=28, avx512bw=30, avx512vl=31),
    **_cpuid(7, 0, "ecx", avx512vnni=11),
    **_cpuid(7, 1, "eax", avxvnni=4, avx512bf16=5),
    **_cpuid(0x80000001, 0, "ecx", sahf=0, lzcnt=5),
    # AT_HWCAP, and its HWCAP_ASIMDDP.
    "dotprod": [_Bits("@getauxval(i64 16)", 1 << 20)],
}
# The operating system must also save the wider registers.
_TESTS["avx"].append(_Bits("@saved_registers()", 0b110))
_TESTS["avx512f"].append(_Bits("@saved_registers()", 0b11100110))


def best_first(targets: Sequence[Target]) -> list[int]:
    """Their positions."""
    return sorted(range(len(targets)), key=lambda at: (-targets[at].vector_bytes, -len(targets[at].needs())))


def entry_of(build: int) -> str:
    return f"{ENTRY}.{build}"


def _lacking(build: int, target: Target) -> str:
    """A function that returns the complaint about the first feature that is missing, or null."""
    complaints = []
    lines = [f"define internal ptr @lacking.{build}() #0 {{"]
    tests = [(feature, bits) for feature in target.needs() for bits in _TESTS.get(feature, ())]
    for at, (feature, bits) in enumerate(tests):
        text = f"the model is compiled for a processor with {feature}, which this one lacks"
        complaint = spell_bytes(bytes([Status.UNSUPPORTED_CPU]) + text.encode() + bytes(1))
        complaints.append(f"@complaint.{build}.{at} = private constant {complaint}")
        lines += [
            f"  %word.{at} = call i64 {bits.call}",
            f"  %bits.{at} = and i64 %word.{at}, {bits.mask}",
            f"  %has.{at} = icmp eq i64 %bits.{at}, {bits.mask}",
            f"  br i1 %has.{at}, label %next.{at}, label %lacks.{at}",
            f"lacks.{at}:",
            f"  ret ptr @complaint.{build}.{at}",
            f"next.{at}:",
        ]
    return "\n".join([*complaints, *lines, "  ret ptr null", "}", ""])


def dispatch_text(targets: Sequence[Target]) -> str:
    """What library.ll needs: `@builds`, the best first, and their number."""
    rows = [f"%Build {{ptr @lacking.{at}, ptr @constants.{at}, ptr @{entry_of(at)}}}" for at in best_first(targets)]
    return "".join(
        [
            "declare i64 @getauxval(i64)\n",
            *(f"declare i32 @{entry_of(at)}(ptr, ptr, ptr)\n" for at in range(len(targets))),
            *(_lacking(at, target) for at, target in enumerate(targets)),
            f"@builds = private constant [{len(rows)} x %Build] [{', '.join(rows)}]\n",
            f"@build_count = private constant i64 {len(rows)}\n",
        ]
    )
