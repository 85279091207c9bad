"""Stopping calls from another thread."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from unspool import system

# A signal handler may turn a switch while its own thread holds this.
_lock = threading.RLock()


def _reset_lock() -> None:
    global _lock
    _lock = threading.RLock()


system.register_at_fork(after_in_child=_reset_lock)


class Switch:
    def __init__(self) -> None:
        self.is_on = False
        self._contexts: dict[int, Any] = {}

    def turn(self, *, on: bool) -> None:
        with _lock:
            self.is_on = on
            for context in self._contexts.values() if on else ():
                context.cancel = 1

    @contextmanager
    def over(self, context: Any) -> Iterator[None]:
        """Within the block, the switch cancels the call that works in this context."""
        with _lock:
            self._contexts[id(context)] = context
            context.cancel = self.is_on
        try:
            yield
        finally:
            with _lock:
                del self._contexts[id(context)]
                context.cancel = 0


SWITCH: ContextVar[Switch | None] = ContextVar("the switch of this call", default=None)
