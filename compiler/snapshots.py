"""The content of a file as it was when it was read. Nothing that happens to the file afterwards reaches it."""

from __future__ import annotations

import hashlib
import mmap
import os
from collections.abc import Callable
from typing import BinaryIO

from unspool import system

SMALL = 1 << 20
"""A smaller file is not worth a copy on disk, or a mapping."""


class Snapshot:
    """Bytes in memory, or a mapping of a copy that nobody changes."""

    def __init__(self, content: bytes | mmap.mmap, digest: str | Callable[[], str] | None = None) -> None:
        """A `digest` that is a function waits for another thread to find it."""
        self.content = content
        self._digest = digest

    def digest(self) -> str:
        """The SHA-256 of the content."""
        if self._digest is None:
            self._digest = hashlib.sha256(self.content).hexdigest()
        elif callable(self._digest):
            self._digest = self._digest()
        return self._digest

    @property
    def is_pending(self) -> bool:
        """Whether the content is new to the cache, and its digest still on its way."""
        return callable(self._digest)

    def release(self) -> None:
        """Give back the memory that reading a mapping has taken. It can still be read."""
        if isinstance(self.content, mmap.mmap):
            system.release_pages(self.content)

    def to_bytes(self) -> bytes:
        found = bytes(self.content)
        self.release()
        return found


def in_memory(file: BinaryIO) -> Snapshot:
    return Snapshot(file.read())


def private_copy(file: BinaryIO) -> Snapshot:
    """A large file is copied to one without a name, so that it takes memory only while it is read."""
    if os.fstat(file.fileno()).st_size < SMALL:
        return in_memory(file)
    import shutil
    import tempfile

    try:
        with tempfile.TemporaryFile() as copy:
            file.seek(0)
            shutil.copyfileobj(file, copy, SMALL)
            copy.flush()
            return Snapshot(mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) if copy.tell() else b"")
    except OSError:  # There is no temporary folder, or it is full.
        file.seek(0)
        return in_memory(file)
