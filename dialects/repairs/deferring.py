"""Puts off reading the syntax that an op declares until the op is first parsed or printed.

xDSL reads it as it defines the op, which is a quarter of the time that importing its dialects takes.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from xdsl.irdl import OpDef
from xdsl.irdl.declarative_assembly_format import FormatDirective, FormatProgram

from unspool.dialects.repairs.patching import patch

_read_format = FormatProgram.from_str


class _Deferred(FormatProgram):
    def __init__(self, text: str, definition: OpDef) -> None:
        self._source = text, definition

    @cached_property
    def stmts(self) -> tuple[FormatDirective, ...]:
        return _read_format(*self._source).stmts


@contextmanager
def formats_deferred() -> Iterator[None]:
    """For the dialects that are imported meanwhile. A user's own is better told of a wrong format at once."""
    before = FormatProgram.from_str
    patch(FormatProgram, from_str=staticmethod(_Deferred))
    try:
        yield
    finally:
        patch(FormatProgram, from_str=staticmethod(before))
