"""How a command ends: an error is one message and a status, not a traceback."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable

from unspool.dialects.core.errors import UnspoolError


def exit_status(program: str, work: Callable[[], int]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names may be in any script, and the terminal in none
    try:
        status = work()
        sys.stdout.flush()
        return status
    except UnspoolError as error:
        print(f"{program}: error: {error}", file=sys.stderr)
    except MemoryError:
        print(f"{program}: error: there is not enough memory", file=sys.stderr)
    except OSError as error:
        # Python would complain once more, when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            return 141  # the reader has gone, as `head` does
        print(f"{program}: error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1
