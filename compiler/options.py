"""What a compilation can be asked for. Loads neither xDSL nor LLVM."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from unspool.dialects.core.errors import UnspoolError
from unspool.passes.targets.processors import Target

STAGES = ("onnx", "torch", "linalg", "loops")
EXITS = ("stablehlo", "tosa")
"""The ways out of the `torch` stage, which other compilers take further."""
Progress = Callable[[str], None]
"""Is told the name of each step of a compilation."""


@dataclass(frozen=True)
class Options:
    target: Target | None = None
    """The processor to tune for; by default the one that the module records, or the host."""
    tuned: bool = True
    """False compiles every op through plain loops."""
    exact: bool = False
    """Turns off every transformation that changes rounding by more than reordering does."""
    values: Mapping[str, Any] = field(default_factory=dict)
    """Arrays for inputs whose values are fixed at compile time."""
    keep: tuple[str, ...] = ()
    """The ops and the composites that become calls of external functions."""
    channels_last: bool = False
    """Whether the inputs and outputs of a convolutional model have their channels last."""
    integer_ports: bool = False
    """Whether those of a quantised model are its integers."""
    extensions: tuple[str, ...] = ()
    """Those of TOSA's that may be used."""

    def __post_init__(self) -> None:
        if self.exact and self.rounds_to_bfloat16:
            raise UnspoolError("products in bfloat16 are not exact; ask for one or the other")

    @property
    def rounds_to_bfloat16(self) -> bool:
        return self.target is not None and self.target.rounds_to_bfloat16


def listed_names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """From one name, names with commas between them, or a collection of those."""
    entries = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given or ""]
    if not all(isinstance(entry, str) for entry in entries):
        raise UnspoolError("the ops to keep, and extensions, are given by their names, as in ['attention', 'Conv']")
    return tuple(sorted({name.strip() for entry in entries for name in entry.split(",")} - {""}))
