"""Ops of a dialect that unspool only writes, from a table of what its specification asks of each.

They print in MLIR's generic form, which every version of their dialect reads.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from xdsl.ir import Data, Operation, OpTraits
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException


class Specification(NamedTuple):
    operands: int | None
    """None for any number."""
    properties: str = ""
    """The names of those that it must have, with spaces between them."""
    results: int | None = 1
    regions: int = 0
    is_terminator: bool = False


class SpecifiedOp(Operation):
    specification: ClassVar[Specification]

    def verify_(self) -> None:
        wanted = self.specification
        counts = {
            "operands": (wanted.operands, len(self.operands)),
            "results": (wanted.results, len(self.results)),
            "regions": (wanted.regions, len(self.regions)),
        }
        for what, (expected, found) in counts.items():
            if expected not in (None, found):
                raise VerifyException(f"expected {expected} {what}, not {found}")
        for name in wanted.properties.split():
            if self.get_attr_or_prop(name) is None:
                raise VerifyException(f"expected the attribute '{name}'")


def ops_of(dialect: str, table: Mapping[str, Specification]) -> dict[str, type[SpecifiedOp]]:
    def define(name: str, specification: Specification) -> type[SpecifiedOp]:
        trait = IsTerminator() if specification.is_terminator else Pure()
        members = {"name": f"{dialect}.{name}", "specification": specification, "traits": OpTraits(lambda: (trait,))}
        return type(f"{name.title().replace('_', '')}Op", (SpecifiedOp,), members)

    return {name: define(name, specification) for name, specification in table.items()}


class Verbatim(Data[str]):
    """An attribute whose text between the angle brackets only the other compiler reads."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        found = _IN_BRACKETS.match(parser.lexer.input.content, parser.pos)
        if found is None:
            parser.raise_error("expected angle brackets")
        parser._resume_from(found.end())
        return found[1]

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


_IN_BRACKETS = re.compile(r"<((?:->|[^<>])*+)>")
