"""What the commands show while they work, and how they write numbers."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial


class _Spinner:
    """One line on standard error, until `stack` is closed."""

    def __init__(self, stack: ExitStack) -> None:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        display = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._display = stack.enter_context(display)
        self._task = display.add_task("", total=None)

    def show(self, text: str) -> None:
        self._display.update(self._task, description=text, refresh=True)


@contextmanager
def progress(activity: str = "compiling") -> Iterator[Callable[[str], None]]:
    """A function that names the step under way, on a line that goes away afterwards. Only a terminal shows it."""
    with ExitStack() as stack:
        spinner = cache(partial(_Spinner, stack))

        def report(step: str) -> None:
            if sys.stderr.isatty():
                spinner().show(f"{activity}: {step}")

        yield report


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.{2 if seconds < 100 * size else 0}f} {unit}"
    return f"{seconds * 1e6:.1f} us"
