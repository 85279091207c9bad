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
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from unspool.dialects.core.errors import UnspoolError, quoted

if TYPE_CHECKING:
    from xdsl.ir import Dialect, Operation

_Function = TypeVar("_Function", bound=Callable[..., object])
ENTRY_POINTS = "unspool.extensions"

_claims: set[str] = set()
_calls = 0


def _may_be_installed(group: str) -> bool:
    """Saves a warm start the import of importlib.metadata, which takes longer than loading a small model."""
    for folder in sys.path:
        with suppress(OSError):
            for name in os.listdir(folder or "."):
                if name.endswith((".dist-info", ".egg-info")) and not name.startswith(("unspool-", "unspool.")):
                    with suppress(OSError), open(os.path.join(folder, name, "entry_points.txt"), "rb") as file:
                        if group.encode() in file.read():
                            return True
    return False


@functools.cache
def load() -> None:
    """Import the modules that installed packages name in their `unspool.extensions` entry points."""
    if not _may_be_installed(ENTRY_POINTS):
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
_classes: dict[str, type[Operation]] = {}


def _split(name: str) -> tuple[str, str]:
    dialect, _, own = name.rpartition(".")
    return dialect, own


def lowers(*op_types: str | type[Operation], domain: str = "", since: int = 1) -> Callable[[_Function], _Function]:
    """Register a lowering for the versions of these ops from `since` on. It takes the place of unspool's own.

    Positional parameters are the node's inputs, None where one is omitted; an attribute that has such a parameter's
    name arrives there as a constant. Keyword parameters are its attributes, with the schema's defaults. The function
    returns a `Tensor`, or one for each output. An op of your own dialect is named by its class, or as "npu.conv".
    """
    names = [getattr(op_type, "name", op_type) for op_type in op_types]
    if not names or not all(isinstance(name, str) for name in names):
        raise UnspoolError('a lowering names its ops, as in @lowers("Snake", domain="com.example")')

    def register(function: _Function) -> _Function:
        _classes.update({op_type.name: op_type for op_type in op_types if not isinstance(op_type, str)})
        for name in map(str, names):
            key = (domain, name) if domain else _split(name)
            versions = _lowerings.setdefault(key, [])
            versions.insert(0, OutsideLowering(watched(function, "lowers", *key, since), since))
            versions.sort(key=lambda lowering: -lowering.since)
        return function

    return register


def lowerings(domain: str, op_type: str) -> Sequence[OutsideLowering]:
    """For the latest version first, and of those for one version the one that was registered last."""
    load()
    return _lowerings.get((domain, op_type), ())


def meaning_of(op_name: str) -> Callable[..., object] | None:
    """The lowering of an op of a dialect from outside."""
    return next((found.function for found in lowerings(*_split(op_name))), None)


def dialects() -> dict[str, Callable[[], Dialect]]:
    """Those of installed plug-ins of xDSL, and one for the classes of ops that `lowers` has been given."""
    from xdsl.ir import Dialect

    load()
    found: dict[str, Callable[[], Dialect]] = {}
    for prefix in {name.partition(".")[0] for name in _classes}:
        ops = [kind for name, kind in _classes.items() if name.startswith(f"{prefix}.")]
        found[prefix] = functools.partial(Dialect, prefix, ops)
    if _may_be_installed("xdsl.universe"):
        from xdsl.universe import Universe

        found |= Universe.get_multiverse().all_dialects
    return found
