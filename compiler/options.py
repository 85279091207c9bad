"""What a compilation can be asked for. Loads neither xDSL nor LLVM."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from unspool.passes.targets.processors import Target

STAGES = ("onnx", "torch", "linalg", "loops")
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
