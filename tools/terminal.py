"""What the commands show while they work, and how they write numbers."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A function that names the step under way, on a line that goes away afterwards. Only a terminal shows it."""
    with ExitStack() as stack:
        shown: list[Any] = []

        def report(step: str) -> None:
            if not sys.stderr.isatty():
                return
            if not shown:
                from rich import console
                from rich import progress as bars

                columns = (
                    bars.SpinnerColumn(),
                    bars.TimeElapsedColumn(),
                    bars.TextColumn("compiling: {task.description}"),
                )
                display = bars.Progress(*columns, console=console.Console(stderr=True), transient=True)
                shown.extend((stack.enter_context(display), display.add_task(step, total=None)))
            shown[0].update(shown[1], description=step, refresh=True)

        yield report


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.{2 if seconds < 100 * size else 0}f} {unit}"
    return f"{seconds * 1e6:.1f} us"
