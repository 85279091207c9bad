"""How any pass says something about an op: an error, a warning, a note or a remark."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple, get_args

from xdsl.ir import Operation
from xdsl.utils.exceptions import DiagnosticException

from unspool.dialects.core import provenance
from unspool.dialects.core.errors import Diagnostic, Refusal, Rejected, printable
from unspool.dialects.repairs import placed_errors

Severity = Literal["error", "warning", "note", "remark"]
_FROM_A_PATTERN = "Error while applying pattern: "
"""How xDSL's message starts for any exception that comes out of a pattern."""


class Emitted(NamedTuple):
    op: Operation
    severity: Severity
    message: str


_emitted: ContextVar[list[Emitted] | None] = ContextVar("diagnostics", default=None)


def emit_diagnostic(op: Operation, severity: Severity, message: str) -> None:
    """Give an "error", a "warning", a "note" or a "remark" at `op`.

    `unspool-opt` shows it at the op's line. There a pass goes on after an error, so that it can give more, and fails
    when it returns. Elsewhere an error is raised at once, and the others are printed to standard error.
    """
    if severity not in get_args(Severity):
        raise ValueError(f"the severity must be one of {', '.join(get_args(Severity))}, not {severity!r}")
    if (emitted := _emitted.get()) is not None:
        emitted.append(Emitted(op, severity, message))
    elif severity == "error":
        raise Rejected("a pass failed", [Diagnostic(op, f"{provenance.describe(op)}: {message}")])
    else:
        print(printable(f"{provenance.describe(op)}: {severity}: {message}"), file=sys.stderr)


@contextmanager
def collected(emitted: list[Emitted]) -> Iterator[None]:
    """Runs a pass, and appends what it emits. xDSL's `op.emit_error` ends the pass, and is appended too."""
    placed_errors.repair()
    token = _emitted.set(emitted)
    try:
        yield
    except Exception as error:
        errors = _placed(error)
        if not errors:
            raise
        emitted += errors
    finally:
        _emitted.reset(token)


def _placed(error: Exception) -> list[Emitted]:
    errors = []
    for op, message in placed_errors.messages_of(error):
        if message.startswith(_FROM_A_PATTERN) and not isinstance(error, DiagnosticException | Refusal):
            return []  # The pattern has crashed, or its error names its own ops.
        message = message.removeprefix(_FROM_A_PATTERN)
        errors.append(Emitted(op, "error", message if str(error) in message else f"{message}: {error}"))
    return errors
