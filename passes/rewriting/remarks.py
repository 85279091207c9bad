"""What a pass declined to do, and why. A remark is no error: the result is right, and may be slow,
or have less kept whole than was hoped.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from typing import NamedTuple

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Operation

from unspool.dialects.core import provenance


class Topic(Enum):
    SCALAR = "scalar loops"
    GATHER = "gather"
    FUSION = "not fused"
    BROADCAST = "run-time broadcast"
    PACKING = "no register tiles"
    WINOGRAD = "no Winograd"
    LAYOUT = "copied"
    KEEP = "not kept"


class Note(NamedTuple):
    """A remark that holds for each of several equal ops."""

    topic: Topic
    reason: str

    def __str__(self) -> str:
        return f"{self.topic.value}: {self.reason}"


class Remark(NamedTuple):
    location: LocationAttr
    note: Note

    def __str__(self) -> str:
        is_placed = self.location != provenance.UNKNOWN or self.note.topic is not Topic.KEEP
        return f"{provenance.describe(self.location)}: {self.note}" if is_placed else str(self.note)


_collected: ContextVar[dict[Remark, None] | None] = ContextVar("remarks", default=None)


@contextmanager
def collected(*, enabled: bool = True) -> Iterator[dict[Remark, None]]:
    """The remarks that passes make meanwhile: the keys, each once and in order."""
    found: dict[Remark, None] = {}
    token = _collected.set(found if enabled else None)
    try:
        yield found
    finally:
        _collected.reset(token)


def are_collected() -> bool:
    """Whether it is worth working out a remark that takes time."""
    return _collected.get() is not None


def remark(where: Operation | LocationAttr, topic: Topic, reason: str) -> None:
    if (found := _collected.get()) is not None:
        location = where.location if isinstance(where, Operation) else where
        found[Remark(location, Note(topic, reason))] = None


def withdraw(ops: Iterable[Operation], topic: Topic) -> None:
    """A later pass has done for these ops what an earlier one declined."""
    if found := _collected.get():
        locations = {op.location for op in ops}
        for outdated in [made for made in found if made.note.topic is topic and made.location in locations]:
            del found[outdated]
