"""The choice, when a library is first used, of the best of its builds that the processor can run."""

from __future__ import annotations

from collections.abc import Sequence

from unspool.codegen.llvm.spelling import spell_bytes
from unspool.passes.targets.features import TESTS, cpuid_code
from unspool.passes.targets.processors import Target
from unspool.runtime.program import ENTRY, Status


def best_first(targets: Sequence[Target]) -> list[int]:
    """Their positions."""
    return sorted(range(len(targets)), key=lambda at: (-targets[at].vector_bytes, -len(targets[at].needs())))


def entry_of(build: int) -> str:
    return f"{ENTRY}.{build}"


def _lacking(build: int, target: Target) -> str:
    """A function that returns the complaint about the first feature that is missing, or null."""
    complaints = []
    lines = [f"define internal ptr @lacking.{build}() #0 {{"]
    tests = [(feature, bits) for feature in target.needs() for bits in TESTS.get(feature, ())]
    for at, (feature, bits) in enumerate(tests):
        text = f"the model is compiled for a processor with {feature}, which this one lacks"
        complaint = spell_bytes(bytes([Status.UNSUPPORTED_CPU]) + text.encode() + bytes(1))
        complaints.append(f"@complaint.{build}.{at} = private constant {complaint}")
        arguments = ", ".join(f"i64 {argument}" for argument in bits.arguments)
        lines += [
            f"  %word.{at} = call i64 @{bits.function}({arguments})",
            f"  %bits.{at} = and i64 %word.{at}, {bits.mask}",
            f"  %has.{at} = icmp eq i64 %bits.{at}, {bits.mask}",
            f"  br i1 %has.{at}, label %next.{at}, label %lacks.{at}",
            f"lacks.{at}:",
            f"  ret ptr @complaint.{build}.{at}",
            f"next.{at}:",
        ]
    return "\n".join([*complaints, *lines, "  ret ptr null", "}", ""])


def _cpuid(target: Target) -> str:
    """The code comes in front of an empty body. It is weak, so that LLVM concludes nothing from that body."""
    head = "define weak hidden void @unspool_cpuid(i32, i32, ptr) naked noinline nounwind"
    code = spell_bytes(cpuid_code(for_windows=target.is_windows))
    return f"$unspool_cpuid = comdat any\n{head} comdat prologue {code} {{\n  unreachable\n}}\n"


def dispatch_text(targets: Sequence[Target]) -> str:
    """What library.ll needs: `@builds`, the best first, and their number."""
    rows = [f"%Build {{ptr @lacking.{at}, ptr @constants.{at}, ptr @{entry_of(at)}}}" for at in best_first(targets)]
    return "".join(
        [
            "declare i64 @getauxval(i64)\n",
            _cpuid(targets[0]) if targets[0].triple.startswith("x86_64") else "",
            *(f"declare i32 @{entry_of(at)}(ptr, ptr, ptr)\n" for at in range(len(targets))),
            *(_lacking(at, target) for at, target in enumerate(targets)),
            f"@builds = private constant [{len(rows)} x %Build] [{', '.join(rows)}]\n",
            f"@build_count = private constant i64 {len(rows)}\n",
        ]
    )
