"""`--back-end MODULE:FUNCTION`."""

from __future__ import annotations

import os
import pkgutil
import sys
from collections.abc import Callable

from unspool.dialects.core.errors import UnspoolError, quoted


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
