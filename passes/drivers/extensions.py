"""Lowerings and rewrites from outside unspool: finding them, and knowing when they took part. Loads no xDSL.

What such a function does may depend on anything, so no digest of it can be trusted. Instead the cache's key has the
ops that outside code has registered for, and a compilation in which any of that code ran is not stored.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from unspool.dialects.core.errors import UnspoolError, quoted

ENTRY_POINTS = "unspool.extensions"

_claims: set[str] = set()
_calls = 0


def _may_be_installed() -> bool:
    """Saves a warm start the import of importlib.metadata, which takes longer than loading a small model."""
    for folder in sys.path:
        with suppress(OSError):
            for name in os.listdir(folder or "."):
                if name.endswith((".dist-info", ".egg-info")):
                    with suppress(OSError), open(os.path.join(folder, name, "entry_points.txt"), "rb") as file:
                        if ENTRY_POINTS.encode() in file.read():
                            return True
    return False


@functools.cache
def load() -> None:
    """Import the modules that installed packages name in their `unspool.extensions` entry points."""
    if not _may_be_installed():
        return
    from importlib.metadata import entry_points

    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: (entry.name, entry.value)):
        try:
            entry.load()
        except Exception as error:
            package = quoted(entry.dist.name if entry.dist else entry.name)
            raise UnspoolError(
                f"cannot load the extension {quoted(entry.value)} of {package}: {type(error).__name__}: {error}"
            ) from error


def called_from_outside() -> bool:
    """Whether the function that asks was called by code that is not unspool's."""
    return sys._getframe(2).f_globals.get("__name__", "").partition(".")[0] != "unspool"


def watched(function: Callable[..., Any], *claim: object) -> Callable[..., Any]:
    """`function`, with its calls counted. `claim` says for which nodes it is called."""
    _claims.add(repr(claim))

    @functools.wraps(function)
    def counted(*arguments: Any, **keywords: Any) -> Any:
        global _calls
        _calls += 1
        return function(*arguments, **keywords)

    return counted


def claims() -> list[str]:
    load()
    return sorted(_claims)


def calls() -> int:
    return _calls
