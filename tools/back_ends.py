"""`--back-end MODULE:FUNCTION`."""

from __future__ import annotations

import argparse
import os
import pkgutil
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from unspool.dialects.core.errors import UnspoolError, quoted

if TYPE_CHECKING:
    from unspool.inspection.faults.checking import Compile


def back_end_named(text: str) -> Callable[..., Callable[..., object]]:
    """The module may also be in the current folder."""
    if text.count(":") != 1:
        raise UnspoolError(f"a back end is named as MODULE:FUNCTION, not as {quoted(text)}")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = pkgutil.resolve_name(text)
    except Exception as error:  # Importing a module can raise anything.
        raise UnspoolError(f"cannot load the back end {quoted(text)}: {type(error).__name__}: {error}") from None
    if not callable(found):
        raise UnspoolError(f"the back end {quoted(text)} is no function")
    return found


def add_back_end_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--back-end", metavar="MODULE:FUNCTION", help="run the model on this, in place of unspool")


def on_back_end(options: argparse.Namespace) -> Compile:
    """In place of the function that compiles a source."""
    from unspool.inspection.faults.back_ends import OnBackEnd

    if options.value or options.shape:
        raise UnspoolError("a back end gets the model as it is, so --shape and --value do not reach it; use -i")
    return partial(OnBackEnd, back_end_named(options.back_end))
