"""The ops that look inside strings. Compiled code calls them as it calls the functions of kept ops."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.runtime.program import Array
from unspool.runtime.strings import CURRENT

_START = "\x02"
_END = "\x03"
_SPECIAL_FLOATS = {"nan": "NaN", "inf": "INF", "-inf": "-INF"}
_INTEGER = re.compile(r"\s*([-+]?\d+)(\.\d*)?\s*", re.ASCII)
_WORD = 2**32 - 1


def _texts(x: Array) -> list[str]:
    return CURRENT.get().spelled(x).reshape(-1).tolist()


def _mapped(function: Callable[[str], str], x: Array) -> Array:
    return CURRENT.get().numbered(map(function, _texts(x)), x.shape)


def _padded(rows: Sequence[Sequence[str]], shape: Sequence[int], pad: str) -> Array:
    """The rows along one more axis, which is as long as the longest."""
    strings = CURRENT.get()
    lengths = np.array([len(row) for row in rows], np.int64)
    width = int(lengths.max(initial=0))
    table = np.full((len(rows), width), strings.numbered([pad])[0])
    table[np.arange(width) < lengths[:, None]] = strings.numbered(text for row in rows for text in row)
    return table.reshape(*shape, width)


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    """It works on bytes, which spares it from counting characters. Of several matches it takes the longest."""
    import re2

    options = re2.Options()
    options.longest_match = True
    return re2.compile(pattern.encode(), options)


def concat(a: Array, b: Array) -> Array:
    return CURRENT.get().numbered(map(str.__add__, _texts(a), _texts(b)), a.shape)


def split(x: Array, *, delimiter: str, most: int) -> tuple[Array, Array]:
    texts = _texts(x) if delimiter else map(str.strip, _texts(x))
    rows = [text.split(delimiter or None, most) if text else [] for text in texts]
    return _padded(rows, x.shape, ""), np.array([len(row) for row in rows], np.int64).reshape(x.shape)


def full_match(x: Array, *, pattern: str) -> Array:
    matches = _compiled(pattern).fullmatch
    return np.array([matches(text.encode()) is not None for text in _texts(x)], bool).reshape(x.shape)


def _lowered(text: str) -> str:
    """Each character by itself, and into one character, as C's `towlower` does it."""
    return text.lower() if text.isascii() else "".join(letter.lower()[0] for letter in text)


def _raised(text: str) -> str:
    if text.isascii():
        return text.upper()
    return "".join(raised if len(raised := letter.upper()) == 1 else letter for letter in text)


def lower(x: Array) -> Array:
    return _mapped(_lowered, x)


def upper(x: Array) -> Array:
    return _mapped(_raised, x)


def drop(x: Array, *, words: Sequence[str], ignore_case: bool) -> Array:
    """If nothing is left, one empty string."""
    fold = _lowered if ignore_case else str
    dropped = set(map(fold, words))
    return CURRENT.get().numbered([text for text in _texts(x) if fold(text) not in dropped] or [""])


def _between(separator: str, text: str) -> list[str]:
    raw = text.encode()
    pieces = []
    start = 0
    for match in _compiled(separator).finditer(raw):
        if match.end() > match.start():
            pieces.append(raw[start : match.start()].decode())
            start = match.end()
    return [*pieces, raw[start:].decode()]


def _tokens(text: str, pattern: str, separators: Sequence[str], shortest: int) -> list[str]:
    if pattern == "." or list(separators) == [""]:
        return list(text)
    if not separators:
        found = (match.group() for match in _compiled(pattern).finditer(text.encode()))
        return [token for token in map(bytes.decode, found) if len(token) >= shortest]
    tokens = [text]
    for separator in separators:
        tokens = [piece for token in tokens for piece in _between(separator, token) if len(piece) >= shortest]
    return tokens


def tokenize(
    x: Array, *, mark: int, shortest: int, pad: str, pattern: str = "", separators: Sequence[str] = ()
) -> Array:
    rows = [_tokens(text, pattern, separators, max(shortest, 1)) for text in _texts(x)]
    return _padded([[_START, *row, _END] for row in rows] if mark and any(rows) else rows, x.shape, pad)


def rank(x: Array) -> Array:
    """Integers in the order of the strings."""
    return np.unique(CURRENT.get().spelled(x), return_inverse=True)[1].reshape(x.shape)


def spell(x: Array) -> Array:
    """Floats get eight digits, as in ONNX Runtime."""
    numbers = x.reshape(-1).tolist()
    texts = [f"{number:.8g}" if x.dtype.kind == "f" else f"{number:d}" for number in numbers]
    return CURRENT.get().numbered((_SPECIAL_FLOATS.get(text, text) for text in texts), x.shape)


def _integer(text: str) -> int:
    """Digits after a point are cut off, without the rounding of a float."""
    match = _INTEGER.fullmatch(text)
    return int(match[1]) if match else int(float(text))


def parse(x: Array, *, dtype: str) -> Array:
    numbers = np.empty(x.size, dtype)
    for position, text in enumerate(_texts(x)):
        try:
            numbers[position] = float(text) if numbers.dtype.kind == "f" else _integer(text)
        except (ValueError, OverflowError):
            raise UnspoolError(f"the string {quoted(text)} is no number that {dtype} can hold") from None
    return numbers.reshape(x.shape)


def _rotated(word: int, bits: int) -> int:
    return (word << bits | word >> 32 - bits) & _WORD


def _scrambled(word: int) -> int:
    return _rotated(word * 0xCC9E2D51 & _WORD, 15) * 0x1B873593 & _WORD


def _murmur3(raw: bytes, seed: int) -> int:
    """The 32-bit form of Austin Appleby's hash."""
    whole = len(raw) - len(raw) % 4
    state = seed & _WORD
    for (word,) in struct.iter_unpack("<I", raw[:whole]):
        state = _rotated(state ^ _scrambled(word), 13) * 5 + 0xE6546B64 & _WORD
    state ^= _scrambled(int.from_bytes(raw[whole:], "little")) ^ len(raw)
    state = (state ^ state >> 16) * 0x85EBCA6B & _WORD
    state = (state ^ state >> 13) * 0xC2B2AE35 & _WORD
    return state ^ state >> 16


def murmur_hash(x: Array, *, seed: int, of_strings: bool) -> Array:
    keys = map(str.encode, _texts(x)) if of_strings else (number.tobytes() for number in x.reshape(-1))
    return np.array([_murmur3(key, seed) for key in keys], np.uint32).reshape(x.shape)


FUNCTIONS: list[Callable[..., object]] = [
    *(concat, split, full_match, lower, upper, drop, tokenize),
    *(rank, spell, parse, murmur_hash),
]
