"""Makes a fork wait until no other thread is in the middle of compiling.

A child has only the thread that forked. What another was doing stays half done there for ever, with its locks held:
an import, a call of LLVM, or a change to one of the compiler's tables.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from unspool import system

_Result = TypeVar("_Result")


class _Gate:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._busy: set[int] = set()
        self._waiting_forks = 0

    @contextmanager
    def marked(self, *, is_busy: bool) -> Iterator[None]:
        was_busy = self._mark(is_busy=is_busy)
        try:
            yield
        finally:
            self._mark(is_busy=was_busy)

    def _mark(self, *, is_busy: bool) -> bool:
        thread = threading.get_ident()
        with self._changed:
            was_busy = thread in self._busy
            if is_busy:
                # A fork that can go ahead goes first. While it cannot, a busy thread may be waiting for this one.
                self._changed.wait_for(lambda: self._busy or not self._waiting_forks)
                self._busy.add(thread)
            else:
                self._busy.discard(thread)
                self._changed.notify_all()
        return was_busy

    def close(self) -> None:
        self._changed.acquire()
        self._waiting_forks += 1
        try:
            self._changed.wait_for(lambda: self._busy <= {threading.get_ident()})
        finally:
            self._waiting_forks -= 1

    def open(self) -> None:
        self._changed.notify_all()
        self._changed.release()

    def open_in_child(self) -> None:
        self._changed = threading.Condition()
        self._busy &= {threading.get_ident()}
        self._waiting_forks = 0


@cache
def _gate() -> _Gate:
    # Its hook takes a lock that a compilation needs. Hooks that are registered later run earlier.
    import concurrent.futures.thread  # noqa: F401

    gate = _Gate()
    system.register_at_fork(before=gate.close, after_in_parent=gate.open, after_in_child=gate.open_in_child)
    return gate


@contextmanager
def without_forks() -> Iterator[None]:
    with _gate().marked(is_busy=True):
        yield


def allowing_forks(callback: Callable[[str], _Result]) -> Callable[[str], _Result]:
    """For a function of the user's that is called between two steps. It may wait for a thread that forks."""

    def call(step: str) -> _Result:
        with _gate().marked(is_busy=False):
            return callback(step)

    return call
