"""The strings of one call. Compiled code sees only their numbers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextvars import ContextVar

import numpy as np

from unspool.dialects.core.errors import UnspoolError
from unspool.runtime.program import Array


class Constants:
    """The strings that were numbered at compile time. The empty one is always the first."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = np.array(texts or [""], object)
        self.numbers = {text: number for number, text in enumerate(self.texts)}


class Strings:
    def __init__(self, constants: Constants) -> None:
        self._constants = constants
        self._added: dict[str, int] = {}

    def numbered(self, texts: Iterable[str], shape: Sequence[int] = (-1,)) -> Array:
        known = self._constants.numbers
        added = self._added
        first = len(self._constants.texts)
        numbers = [known[text] if text in known else added.setdefault(text, first + len(added)) for text in texts]
        return np.array(numbers, np.int64).reshape(shape)

    def spelled(self, numbers: Array) -> Array:
        """An array of the same shape, of `str` objects."""
        flat = numbers.reshape(-1)
        constants = self._constants.texts
        try:
            if not self._added:
                return constants[flat].reshape(numbers.shape)
            is_added = flat >= len(constants)
            texts = constants[np.where(is_added, 0, flat)]
            texts[is_added] = np.array(list(self._added), object)[flat[is_added] - len(constants)]
        except IndexError:
            raise UnspoolError("the module uses a number as a string, but it lists no such string") from None
        return texts.reshape(numbers.shape)


CURRENT: ContextVar[Strings] = ContextVar("the strings of this call")
