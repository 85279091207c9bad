"""A decision that does not fit its kernel, as one that was edited by hand may not."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from xdsl.ir import Operation

from unspool.dialects.core import provenance
from unspool.dialects.core.errors import Diagnostic, Refusal, Rejected


@contextmanager
def naming(op: Operation) -> Iterator[None]:
    """Turn a refusal into an error that names the kernel."""
    try:
        yield
    except Refusal as refusal:
        fault = Diagnostic(op, f"{provenance.describe(op)}: {op.name}: {refusal}")
        raise Rejected("a decision does not fit its kernel", [fault]) from None
