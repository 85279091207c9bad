"""How many threads a model uses when nobody says."""

from __future__ import annotations

from unspool import system
from unspool.dialects.core.errors import UnspoolError

MOST_THREADS = 256
"""The seats of a job in pool.ll."""


def available_processors() -> int:
    return min(system.processor_count(), MOST_THREADS)


def thread_count(threads: int | None) -> int:
    if threads is None:
        return available_processors()
    if isinstance(threads, bool) or not hasattr(threads, "__index__") or threads < 1:
        raise UnspoolError(f"threads must be a positive integer or None, not {threads!r}")
    return min(int(threads), MOST_THREADS)
