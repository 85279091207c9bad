"""Lets the exception of `op.emit_error` say which op it is about. xDSL only prints that into a note."""

from __future__ import annotations

from functools import cache
from typing import NoReturn

from xdsl.ir import IRNode, Operation
from xdsl.utils.diagnostic import Diagnostic

from unspool.dialects.repairs.patching import patch

_MESSAGES = "_op_messages"
_raise_with_note = Diagnostic.raise_exception


def messages_of(error: Exception) -> list[tuple[Operation, str]]:
    """The ops that `error` was first emitted at, each with its message."""
    return vars(error).get(_MESSAGES, [])


def _raise(self: Diagnostic, ir: IRNode, underlying_error: Exception) -> NoReturn:
    # A pattern's error is emitted once more, at the op that was matched.
    messages = [(op, message) for op, own in self.op_messages.items() for message in own]
    vars(underlying_error).setdefault(_MESSAGES, messages)
    _raise_with_note(self, ir, underlying_error)


@cache
def repair() -> None:
    patch(Diagnostic, raise_exception=_raise)
