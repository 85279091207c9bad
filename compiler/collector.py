"""Keeps Python's garbage collector out of a compilation."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache


@contextmanager
def without_collection() -> Iterator[None]:
    """The IR is one large cyclic structure, which the collector would walk again and again as it grows."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def age_imports() -> None:
    """Move what exists now into the oldest generation, once. Most of it is the compiler itself, which never goes."""
    if not gc.get_freeze_count():  # Otherwise the program has frozen objects of its own, which must stay so.
        gc.freeze()
        gc.unfreeze()
