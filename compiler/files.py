"""Output files that are written whole or not at all, and never over an input."""

from __future__ import annotations

import itertools
import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from unspool import system
from unspool.dialects.core.errors import UnspoolError, quoted

_STANDARD_OUTPUT = ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is standard output, a pipe or a device, which can be written to but not replaced."""
    if Path(path).as_posix() in _STANDARD_OUTPUT:
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def is_same_file(a: str | os.PathLike[str], b: str | os.PathLike[str]) -> bool:
    """Whether replacing one replaces the other. Another hard link keeps the old content, so that is not the same."""
    if not (os.path.isfile(a) and os.path.isfile(b) and os.path.samefile(a, b)):
        return False
    return os.stat(a).st_nlink == 1 or os.path.realpath(a) == os.path.realpath(b)


def require_spared(inputs: Iterable[Path], *outputs: str | os.PathLike[str] | None) -> None:
    for given, output in itertools.product(inputs, filter(None, outputs)):
        if is_same_file(given, output):
            raise UnspoolError(f"cannot write {quoted(os.fspath(output))}: it is an input, which would be lost")


def names_like(path: Path) -> Iterator[Path]:
    """For a file that the user has not named, in case another has its name: a.data, a.1.data, a.2.data and so on."""
    yield path
    yield from (path.with_suffix(f".{number}{path.suffix}") for number in itertools.count(1))


def free_name(path: Path) -> Path:
    return next(name for name in names_like(path) if not os.path.lexists(name))


@contextmanager
def write_atomically(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once the block ends without an error.

    Until then the old file is untouched, and whoever has it open or mapped keeps its contents afterwards too, so the
    output may be the input. A symbolic link is written through. A stream is written to directly.
    Unless it is `durable`, a power cut may leave the file damaged.
    """
    try:
        if Path(path).as_posix() in _STANDARD_OUTPUT:
            # Opening it by name would truncate a file that the shell appends to.
            sys.stdout.flush()
            with open(1, "wb", closefd=False) as file:
                yield file
        elif is_stream(path):
            with open(path, "wb") as file:
                yield file
        else:
            with _replacing(Path(os.path.realpath(path)), durable=durable) as file:
                yield file
    except OSError as error:
        if system.is_broken_pipe(error):
            raise
        raise UnspoolError(f"cannot write {quoted(os.fspath(path))}: {error.strerror or error}") from None


@contextmanager
def _replacing(target: Path, *, durable: bool) -> Iterator[BinaryIO]:
    if target.is_dir():
        raise IsADirectoryError("it is a folder")
    if not target.parent.is_dir():
        raise FileNotFoundError("its folder does not exist")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError("it is read-only")
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.part")
    try:
        with open(draft, "xb") as file:
            with suppress(OSError):
                os.chmod(draft, stat.S_IMODE(target.stat().st_mode))
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        system.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
