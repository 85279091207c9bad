"""Keeps Python's garbage collector out of a compilation."""

from __future__ import annotations

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from unspool import system

_pausing: set[int] = set()
"""The thread that has turned the collector off, if any."""


@contextmanager
def without_collection() -> Iterator[None]:
    """The IR is one large cyclic structure, which the collector would walk again and again as it grows."""
    if not gc.isenabled():
        yield
        return
    thread = threading.get_ident()
    _pausing.add(thread)
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
        _pausing.discard(thread)


def _resume_in_child() -> None:
    """Another thread is not there to turn it on again."""
    if _pausing - {threading.get_ident()}:
        _pausing.clear()
        gc.enable()


system.register_at_fork(after_in_child=_resume_in_child)


@cache
def age_imports() -> None:
    """Move what exists now into the oldest generation, once. Most of it is the compiler itself, which never goes."""
    if not gc.get_freeze_count():  # Otherwise the program has frozen objects of its own, which must stay so.
        gc.freeze()
        gc.unfreeze()
