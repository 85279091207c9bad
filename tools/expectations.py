"""The `// expected-error {{...}}` comments of a test and their like, checked against what arose."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from unspool.tools.opt_reports import NOWHERE, Report

_DIRECTIVE = re.compile(r"//\s*expected-(?P<kind>error|warning|note|remark)(?P<rest>.*)")
_ARGUMENTS = re.compile(r"(?P<re>-re)?\s*(?:@(?P<where>[+-]\d+|above|below|unknown))?\s*\{\{(?P<text>.*)\}\}\s*")


class _Expectation(NamedTuple):
    kind: str
    written_at: int
    line: int
    text: str
    pattern: re.Pattern[str]

    def is_met_by(self, report: Report) -> bool:
        in_place = self.line in report.lines or not report.lines
        return self.kind == report.kind and in_place and self.pattern.search(report.message) is not None


def _target_line(lines: Sequence[str], line: int, where: str | None) -> int:
    if where == "unknown":
        return NOWHERE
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


def _expectation(lines: Sequence[str], number: int, directive: re.Match[str]) -> _Expectation | Report:
    """What the comment on a line expects, or what is wrong with the comment."""
    arguments = _ARGUMENTS.fullmatch(directive["rest"])
    if arguments is None:
        return Report((number,), f"write an expectation as: expected-{directive['kind']} @below {{{{message}}}}")
    try:
        pattern = _pattern(arguments["text"], is_regex=bool(arguments["re"]))
    except re.error as error:
        return Report((number,), f"invalid regular expression: {error}")
    line = _target_line(lines, number, arguments["where"])
    return _Expectation(directive["kind"], number, line, arguments["text"], pattern)


def mismatches(source: str, reports: Sequence[Report]) -> list[Report]:
    """Every report that no comment expects, and every comment that no report meets. One report meets one comment."""
    lines = source.split("\n")
    comments = [
        _expectation(lines, number, directive)
        for number, line in enumerate(lines, 1)
        if (directive := _DIRECTIVE.search(line))
    ]
    faults = [comment for comment in comments if isinstance(comment, Report)]
    unmet = [comment for comment in comments if isinstance(comment, _Expectation)]
    for report in reports:
        met = next((expectation for expectation in unmet if expectation.is_met_by(report)), None)
        if met:
            unmet.remove(met)
        else:
            faults.append(
                report._replace(kind="error", message=f"unexpected {report.kind}: {report.message}", column=None)
            )
    for left in unmet:
        faults.append(Report((left.written_at,), f'expected {left.kind} "{left.text}" was not produced'))
    return faults
