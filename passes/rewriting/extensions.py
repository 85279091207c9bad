"""Lowerings and rewrites from outside unspool: finding them, and knowing when they took part. Loads no xDSL.

What such a function does may depend on anything, so no digest of it can be trusted. Instead the cache's key has the
ops that outside code has registered for, and a compilation in which any of that code ran is not stored.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from unspool.dialects.core.errors import UnspoolError, quoted

_Function = TypeVar("_Function", bound=Callable[..., object])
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


def watched(function: Callable[..., object], *claim: object) -> Callable[..., object]:
    """`function`, with its calls counted. `claim` says for which nodes it is called."""
    _claims.add(repr(claim))

    @functools.wraps(function)
    def counted(*arguments: object, **keywords: object) -> object:
        global _calls
        _calls += 1
        return function(*arguments, **keywords)

    return counted


def claims() -> list[str]:
    load()
    return sorted(_claims)


def calls() -> int:
    return _calls


class OutsideLowering(NamedTuple):
    function: Callable[..., object]
    since: int


_lowerings: dict[tuple[str, str], list[OutsideLowering]] = {}


def lowers(*op_types: str, domain: str = "", since: int = 1) -> Callable[[_Function], _Function]:
    """Register a lowering for the versions of these ops from `since` on. It takes the place of unspool's own.

    Positional parameters are the node's inputs, None where one is omitted; an attribute that has such a parameter's
    name arrives there as a constant. Keyword parameters are its attributes, with the schema's defaults. The function
    returns a `Tensor`, or one for each output.
    """
    if not op_types or not all(isinstance(op_type, str) for op_type in op_types):
        raise UnspoolError('a lowering names its ops, as in @lowers("Snake", domain="com.example")')

    def register(function: _Function) -> _Function:
        for op_type in op_types:
            versions = _lowerings.setdefault((domain, op_type), [])
            versions.insert(0, OutsideLowering(watched(function, "lowers", domain, op_type, since), since))
            versions.sort(key=lambda lowering: -lowering.since)
        return function

    return register


def lowerings(domain: str, op_type: str) -> Sequence[OutsideLowering]:
    """For the latest version first, and of those for one version the one that was registered last."""
    load()
    return _lowerings.get((domain, op_type), ())
