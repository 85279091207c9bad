"""The `// expected-error {{...}}` comments of a test, checked against the errors that arose."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

_DIRECTIVE = re.compile(r"//\s*expected-(?P<kind>error|warning|note|remark)(?P<rest>.*)")
_ARGUMENTS = re.compile(r"(?P<re>-re)?\s*(?:@(?P<where>[+-]\d+|above|below|unknown))?\s*\{\{(?P<text>.*)\}\}\s*")


class Report(NamedTuple):
    """An error, with the lines of the input that it is about: none if it is about the module as a whole."""

    lines: tuple[int, ...]
    message: str


class _Expectation(NamedTuple):
    written_at: int
    line: int | None
    text: str
    pattern: re.Pattern[str]

    def is_met_by(self, report: Report) -> bool:
        in_place = self.line in report.lines or not report.lines
        return in_place and self.pattern.search(report.message) is not None


def _target_line(lines: Sequence[str], line: int, where: str | None) -> int | None:
    if where == "unknown":
        return None
    if where not in ("above", "below"):
        return line + int(where or 0)
    step = 1 if where == "below" else -1
    line += step
    while 1 <= line <= len(lines) and _DIRECTIVE.match(lines[line - 1].lstrip()):
        line += step
    return line


def _pattern(text: str, is_regex: bool) -> re.Pattern[str]:
    # As in MLIR, only the parts of a `-re` message that stand in double braces are regular expressions.
    parts = re.split(r"\{\{(.*?)\}\}", text) if is_regex else [text]
    return re.compile("".join(f"(?:{part})" if at % 2 else re.escape(part) for at, part in enumerate(parts)))


def mismatches(source: str, reports: Sequence[Report]) -> list[Report]:
    """Every error that no comment expects, and every comment that no error meets. One error meets one comment."""
    lines = source.split("\n")
    found, expected = [], []
    for number, line in enumerate(lines, 1):
        if (directive := _DIRECTIVE.search(line)) is None:
            continue
        arguments = _ARGUMENTS.fullmatch(directive["rest"])
        if arguments is None or directive["kind"] != "error":
            found.append(Report((number,), "write an expectation as: expected-error @below {{message}}"))
            continue
        try:
            pattern = _pattern(arguments["text"], bool(arguments["re"]))
        except re.error as error:
            found.append(Report((number,), f"invalid regular expression: {error}"))
            continue
        expected.append(
            _Expectation(number, _target_line(lines, number, arguments["where"]), arguments["text"], pattern)
        )
    for report in reports:
        if met := next((expectation for expectation in expected if expectation.is_met_by(report)), None):
            expected.remove(met)
        else:
            found.append(Report(report.lines, f"unexpected error: {report.message}"))
    return found + [Report((left.written_at,), f'expected error "{left.text}" was not produced') for left in expected]
