"""Descriptions of processors, which the schedules are derived from. Loads neither xDSL nor LLVM."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

from unspool import system
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.passes.targets.features import host_features

CACHE_LINE = 64
BFLOAT16 = "avx512bf16"
"""The feature of multiplying pairs of bfloat16."""
_KIB = 1024
_V2 = ("cx16", "popcnt", "sahf", "sse3", "ssse3", "sse4.1", "sse4.2")
_V3 = (*_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave")
_V4 = (*_V3, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
_LEVELS = {"x86-64-v2": _V2, "x86-64-v3": _V3, "x86-64-v4": _V4}
"""The levels of the x86-64 psABI."""
_TELLING = ("avx2", "avx512f")
"""The features by which people know a generation of processors."""


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    """LLVM's name for the processor."""
    features: str
    """LLVM's list of features, such as "+avx2,+fma"."""
    vector_bytes: int
    registers: int
    """How many vector registers there are."""
    l1_bytes: int
    l2_bytes: int
    """The data caches of one core."""
    keeps_float32: bool = False
    """Whether it multiplies pairs of bfloat16 only where the factors are such already, and rounds no others."""

    @property
    def rounds_to_bfloat16(self) -> bool:
        return self.has(BFLOAT16) and not self.keeps_float32

    @property
    def has_vnni(self) -> bool:
        """Whether it has x86's instruction that sums four products of bytes into 32 bits, at either width."""
        return self.has("avx512vnni") or self.has("avxvnni")

    @property
    def architecture(self) -> str:
        return self.triple.partition("-")[0]

    @property
    def is_windows(self) -> bool:
        return "windows" in self.triple.split("-")

    @property
    def lanes(self) -> int:
        """How many 32-bit numbers one vector holds."""
        return self.vector_bytes // 4

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    def permutes(self, itemsize: int, lanes: int) -> bool:
        """Whether an instruction picks lanes of such a vector by numbers that are known only at run time."""
        return itemsize == 4 and ((lanes == 8 and self.has("avx2")) or (lanes == 16 and self.has("avx512f")))

    def needs(self) -> list[str]:
        """The features that its code may use, those that `cpu` implies among them. The most telling come first."""
        named = [feature[1:] for feature in self.features.split(",") if feature.startswith("+")]
        return sorted({*named, *_LEVELS.get(self.cpu, ())}, key=lambda name: (name not in _TELLING, name))

    def baseline(self) -> Target:
        """What every processor of its architecture can run."""
        if self.triple.startswith("x86_64"):
            return replace(PRESETS["sse2"], triple=self.triple)
        return replace(PRESETS["neon"], triple=self.triple) if self.triple.startswith("aarch64") else self


def triple_of(architecture: str, system_name: str) -> str:
    """Windows has one triple, since an object for Microsoft's linker suits MinGW's too."""
    known = {"linux": "unknown-linux-gnu", "windows": "pc-windows-msvc"}
    return f"{architecture}-{known.get(system_name, f'unknown-{system_name}')}"


# A preset is for this system, if that has such processors and unspool has code for it.
_X86 = triple_of("x86_64", "windows" if system.name() == "windows" else "linux")
_ARM = triple_of("aarch64", "linux")
PRESETS = {
    "sse2": Target(_X86, "x86-64", "", 16, 16, 32 * _KIB, 256 * _KIB),
    "avx2": Target(_X86, "x86-64-v3", "+avx2,+fma,+f16c", 32, 16, 32 * _KIB, 512 * _KIB),
    "avx512": Target(_X86, "x86-64-v4", "+avx2,+fma,+f16c,+avx512f,+avx512bw", 64, 32, 32 * _KIB, 1024 * _KIB),
    "neon": Target(_ARM, "generic", "+neon", 16, 32, 64 * _KIB, 1024 * _KIB),
}


def _extended(base: str, feature: str) -> Target:
    return replace(PRESETS[base], features=f"{PRESETS[base].features},+{feature}")


PRESETS |= {
    "avx2-vnni": _extended("avx2", "avxvnni"),
    "avx512-vnni": _extended("avx512", "avx512vnni"),
    "neon-dotprod": _extended("neon", "dotprod"),
}
PRESETS["avx512-bf16"] = _extended("avx512-vnni", BFLOAT16)


def named(name: str, *, bfloat16: bool = False) -> Target:
    """A preset, or "host". With `bfloat16`, its products are of that type, if such a processor can have them."""
    if name == "host":
        return replace(host(), keeps_float32=False) if bfloat16 else host()
    if name not in PRESETS:
        raise UnspoolError(f"unknown processor {quoted(name)}; choose from host, {', '.join(PRESETS)}")
    return PRESETS["avx512-bf16" if bfloat16 and PRESETS[name].has("avx512f") else name]


def chosen(name: str | None, *, bfloat16: bool = False) -> Target | None:
    """As `named`. None leaves it to the module, which may record a target."""
    return named(name or "host", bfloat16=bfloat16) if name is not None or bfloat16 else None


@cache
def host() -> Target:
    triple = triple_of(system.architecture(), system.name())
    match system.architecture():
        case "aarch64":
            target = _best_of("neon-dotprod", "neon")
        case "x86_64":
            target = _best_of("avx512-bf16", "avx512-vnni", "avx512", "avx2-vnni", "avx2", "sse2")
        case _:
            target = Target(triple, "generic", "", 16, 16, 32 * _KIB, 256 * _KIB)
    l1 = system.data_cache_bytes(1) or target.l1_bytes
    l2 = system.data_cache_bytes(2) or target.l2_bytes
    return replace(target, triple=triple, l1_bytes=l1, l2_bytes=l2, keeps_float32=target.has(BFLOAT16))


def _best_of(*names: str) -> Target:
    """The first preset that this processor can run. Every one can run the last."""
    runnable = (name for name in names if host_features().issuperset(PRESETS[name].needs()))
    return PRESETS[next(runnable, names[-1])]
