"""Which graphs a back end gets."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Scope:
    ops: tuple[str, ...]
    opset: int | None = None
    """Without one, each graph draws its own."""
    has_open_sizes: bool = False
    steps: int = 1
    """By how much a quantised result may differ."""

    def first_op(self, seed: int) -> str:
        """The seeds take the ops in turn, so a short run has even those that suit few inputs."""
        return self.ops[seed % len(self.ops)]
