"""`unspool-opt`: errors, warnings, notes and remarks at their lines of the input."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.builtin import LocationAttr, ModuleOp, UnknownLoc
from xdsl.ir import Attribute, Operation

from unspool.dialects.core import provenance
from unspool.dialects.core.errors import printable
from unspool.passes.rewriting.remarks import Remark

NOWHERE = 0
"""The line of an op that nothing in the input leads to."""
_WIDEST_SHOWN = 200  # characters of a line, which may hold megabytes of weights


class Report(NamedTuple):
    """What is said about these lines of the input: none if it is about the module as a whole."""

    lines: tuple[int, ...]
    message: str
    kind: str = "error"
    column: int | None = None
    """Where in the first line, if it is not about the op that starts there."""


class Places:
    """Finds the lines of the input that an op came from, also when a pass has made it since."""

    def __init__(self, places: Mapping[Operation, tuple[int, int]]) -> None:
        self._places = places
        self._locations = [op.location for op in places]  # Passes may change them.

    @cached_property
    def _of_location(self) -> dict[Attribute, list[int]]:
        found: dict[Attribute, list[int]] = {}
        for location, (line, _) in zip(self._locations, self._places.values()):
            if not isinstance(location, UnknownLoc):
                found.setdefault(location, []).append(line)
        return found

    def _at(self, location: LocationAttr) -> tuple[int, ...]:
        parts = (location, *provenance.parts(location))
        return tuple(line for part in parts for line in self._of_location.get(part, ()))

    def _of(self, op: Operation) -> tuple[int, ...]:
        """A new op without a location counts as the op around it."""
        holder: Operation | None = op
        while holder is not None:
            if holder in self._places:
                return (self._places[holder][0],)
            if lines := self._at(holder.location):
                return lines
            holder = holder.parent_op()
        return () if isinstance(op, ModuleOp) else (NOWHERE,)

    def report(self, op: Operation, kind: str, message: str) -> Report:
        return Report(self._of(op), message, kind)

    def remark(self, remark: Remark) -> Report:
        # A place in the input is already at the start of the printed line.
        names_nodes = bool(provenance.origins(remark.location))
        return Report(self._at(remark.location), str(remark if names_nodes else remark.note), "remark")


def spelled(report: Report, name: str, lines: list[str]) -> str:
    """`FILE:LINE: error: ...`, and then that one of the file's `lines` with a caret under it."""
    line = report.lines[0] if report.lines else NOWHERE
    place = "".join(f":{number}" for number in (line, report.column) if number)
    unplaced = report.message.removeprefix(f"{name}{place}: ").removeprefix(f"{name}{place} ")
    message = "\n".join(map(printable, unplaced.split("\n")))
    heading = f"{printable(name)}{place}: {report.kind}: {message}"
    if not 1 <= line <= len(lines) or not lines[line - 1].strip():
        return heading
    return f"{heading}\n{_with_caret(lines[line - 1], report.column)}"


def _with_caret(line: str, column: int | None) -> str:
    position = len(line) - len(line.lstrip()) if column is None else column - 1
    start = 0 if position < _WIDEST_SHOWN else position - _WIDEST_SHOWN // 2
    end = start + _WIDEST_SHOWN
    before = _shown(line[start:position])
    after = _shown(line[position:end])
    if start:
        before = f"...{before}"
    if end < len(line):
        after = f"{after}..."
    return f"{before}{after}\n{' ' * len(before)}^"


def _shown(text: str) -> str:
    return printable(text.replace("\t", " "))
