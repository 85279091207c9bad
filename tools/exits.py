"""How a command ends: an error is one message and a status, not a traceback."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable

from unspool import system
from unspool.dialects.core.errors import CRASH_NOTE, UnspoolError, printable


def exit_status(program: str, work: Callable[[], int]) -> int:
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
        if system.is_broken_pipe(error):
            return 141  # the reader has gone, as `head` does
        print(f"{program}: error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        notes = [note for note in getattr(error, "__notes__", ()) if note.startswith(CRASH_NOTE)]
        if not notes:
            raise
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = printable(f"{type(error).__name__}: {error} ({os.path.basename(place.filename)}:{place.lineno})")
        print(f"{program}: error: {cause}\n  {notes[0]}", file=sys.stderr)
    return 1
