"""Each recipe appends a few nodes to a builder's graph, and returns the value or values that others may use."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from unspool.inspection.fuzzing.builder import Builder
from unspool.inspection.fuzzing.cases import Value


class Recipe(NamedTuple):
    append: Callable[[Builder], Value | list[Value]]
    share: float
    """How often it is chosen, beside the others."""
    yields: str
    """The ops for which a scope may choose it. "Range+Shape+Gather" is a Range, which needs those two as well."""
    opens_sizes: bool = False
    """Whether it makes sizes depend on data, with ops that need not."""

    def forms(self) -> list[list[str]]:
        return [form.split("+") for form in self.yields.split()]
