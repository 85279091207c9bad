"""Compiled models and kernels on disk, and copies of the large files that models came from.

An entry is one file, named by a digest of all that went into it and put in place by a rename, so processes need no
lock. The cache is only ever a short cut: whatever goes wrong with it, the model is compiled.
"""

from __future__ import annotations

import hashlib
import mmap
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

from unspool import system
from unspool.dialects.core.errors import UnspoolError
from unspool.driver.builds import Build, deserialise, serialise
from unspool.passes.targets import processors
from unspool.snapshots import SMALL, Snapshot, private_copy

_DEFAULT_MEGABYTES = 4096
_HUGE_PAGE = 2 << 20
_SEAL_BYTES = hashlib.sha256().digest_size
_OWN_FILE = re.compile(r"[0-9a-f]{64}\.(model|object|source|digest)|(?P<draft>\.[0-9a-f]{40}\.[0-9a-f]+\.part)")
_LIBRARIES = ("xdsl", "onnx", "llvmlite", "numpy", "ml_dtypes")
_DIGEST_DIGITS = 2 * _SEAL_BYTES
_SAMPLES = 64
_SHARE_FOR_A_SOURCE = 3
"""The copy of a file takes at most a third of the cache, so that it and its compiled model do not evict each other."""


def folder() -> Path | None:
    named = os.environ.get("UNSPOOL_CACHE")
    if named == "off":
        return None
    return Path(os.path.expanduser(named or os.path.join(system.cache_home(), "unspool")))


def _limit() -> int:
    megabytes = os.environ.get("UNSPOOL_CACHE_MB", "")
    return (int(megabytes) if megabytes.isdecimal() else _DEFAULT_MEGABYTES) << 20


def _package_folder(name: str) -> str:
    spec = find_spec(name) if sys.modules.get(name, True) else None  # None there keeps a package out.
    return os.path.dirname(spec.origin) if spec and spec.origin else ""


@cache
def compiler_digest() -> str:
    """Of the compiler's source and its libraries' versions, found without importing them."""
    digest = hashlib.sha256()
    for package in ("unspool", "unspool.dialects", "unspool.passes"):
        for parent, folders, names in os.walk(_package_folder(package)):
            folders[:] = sorted(set(folders) - {"__pycache__", "dialects", "passes", "tools"})
            for name in sorted(names):
                if name.endswith((".py", ".ll")):
                    with open(os.path.join(parent, name), "rb") as file:
                        digest.update(name.encode() + file.read())
    digest.update(repr(versions(*_LIBRARIES)).encode())
    return digest.hexdigest()


def versions(*libraries: str) -> list[str]:
    """The names of pip's records of those that are installed. Asking importlib.metadata would slow a warm start."""
    records = []
    for site in dict.fromkeys(os.path.dirname(_package_folder(library)) for library in libraries):
        with suppress(OSError):
            records += sorted(name for name in os.listdir(site) if name.partition("-")[0] in libraries and "-" in name)
    return records


def environment() -> str:
    """What compiled code depends on besides its source and its request."""
    return key(compiler_digest(), processors.host())


def key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def copy_of(file: BinaryIO) -> Snapshot:
    """A snapshot that later processes share. The entry is the file's content, and then its digest.

    It is found by a few samples, and then compared byte for byte, which is several times faster than a digest. No time
    stamp would do, since a write through a mapping moves none.
    """
    size = os.fstat(file.fileno()).st_size
    root = folder()
    if root is None or not SMALL <= size <= _limit() // _SHARE_FOR_A_SOURCE:
        return private_copy(file)
    samples = []
    for start in range(0, size, size // _SAMPLES):
        file.seek(start)
        samples.append(file.read(_SAMPLES))
    path = root / f"{key(size, samples)}.source"
    if found := _equal_copy(path, file, size):
        return found
    with suppress(OSError):
        _evict(root, _limit() - size)
    with suppress(OSError, UnspoolError):
        return _new_copy(path, file)
    return private_copy(file)


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, SMALL // 4), b"")


def _new_copy(path: Path, file: BinaryIO) -> Snapshot:
    """The digest takes as long as the copy, so another thread adds it, while this one goes on to compile."""
    import shutil
    import threading

    from unspool.files import write_atomically

    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as unless_in_place:
        with write_atomically(path, durable=False) as draft:
            file.seek(0)
            shutil.copyfileobj(file, draft, SMALL)
            draft.flush()
            entry = unless_in_place.enter_context(open(draft.name, "r+b", opener=system.open_unlocked))
        unless_in_place.pop_all()  # The other thread closes it.
    content = mmap.mmap(entry.fileno(), 0, access=mmap.ACCESS_READ)
    found: list[str] = []

    def seal() -> None:
        found.append(hashlib.sha256(content).hexdigest())
        with suppress(OSError), entry:
            entry.seek(len(content))
            entry.write(found[0].encode())

    def digest() -> str:
        sealing.join()
        return found[0] if found else hashlib.sha256(content).hexdigest()  # A fork leaves the thread behind.

    sealing = threading.Thread(target=seal, name="unspool-digest")
    sealing.start()
    return Snapshot(content, digest)


def _equal_copy(path: Path, file: BinaryIO, size: int) -> Snapshot | None:
    with suppress(OSError, ValueError), open(path, "rb", opener=system.open_unlocked) as entry:
        status = os.fstat(entry.fileno())
        is_usable = system.is_trusted(status, path.parent) and status.st_size == size + _DIGEST_DIGITS
        if is_usable and all(piece == entry.read(len(piece)) for piece in _pieces(file)) and entry.tell() == size:
            _mark_as_used(path)
            digest = entry.read().decode()  # Mapping a file may move its position.
            return Snapshot(mmap.mmap(entry.fileno(), size, access=mmap.ACCESS_READ), digest)
    return None


def load(name: str) -> Build | None:
    """An entry, with its constants mapped, so that processes share them."""
    if (root := folder()) is None:
        return None
    path = root / f"{name}.model"
    try:
        with open(path, "rb", opener=system.open_unlocked) as file:
            status = os.fstat(file.fileno())
            if not system.is_trusted(status, root):
                return None
            if status.st_size < SMALL:
                return deserialise(file.read())
            return deserialise(system.map_whole(file))
    except OSError:
        return None
    finally:
        _mark_as_used(path)


def load_object(name: str) -> bytes | None:
    """The object file of one kernel."""
    if (root := folder()) is None:
        return None
    path = root / f"{name}.object"
    try:
        with open(path, "rb", opener=system.open_unlocked) as file:
            if not system.is_trusted(os.fstat(file.fileno()), root):
                return None
            seal = file.read(_SEAL_BYTES)
            content = file.read()
    except OSError:
        return None
    _mark_as_used(path)
    return content if seal == _seal(name, content) else None


def store_object(name: str, content: bytes) -> None:
    """The model that it belongs to is stored next, and that makes room."""
    root = folder()
    if root and len(content) <= _limit():
        _write(root / f"{name}.object", [_seal(name, content), content])


def _seal(name: str, content: bytes) -> bytes:
    """Shows up a file that was damaged, or that has another's name."""
    return hashlib.sha256(name.encode() + content).digest()


def _mark_as_used(path: Path) -> None:
    with suppress(OSError):
        os.utime(path)  # Anyone who may write the file may do this.
        # Only its owner may do this. A file system's own clock would tie this use with an entry stored just before.
        os.utime(path, ns=(time.time_ns(),) * 2)


def store(name: str, build: Build) -> None:
    if (root := folder()) is None:
        return
    pieces = serialise(build)
    size = sum(len(piece) for piece in pieces)
    fits = size <= _limit()
    with suppress(OSError):
        _evict(root, _limit() - size if fits else _limit())
    if fits:
        _write(root / f"{name}.model", _in_huge_pages(pieces))


def _write(path: Path, pieces: Iterable[bytes | memoryview]) -> None:
    from unspool.files import write_atomically

    with suppress(OSError, UnspoolError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path, durable=False) as file:  # Every entry is checked when it is read.
            file.writelines(pieces)


def _in_huge_pages(pieces: list[bytes]) -> Iterator[memoryview]:
    """Linux caches what one aligned write holds as one page, and weights stream faster from a mapping of large ones.

    One buffer serves for all the pages, so each must be written before the next is asked for.
    """
    page = memoryview(bytearray(min(sum(map(len, pieces)), _HUGE_PAGE)))
    filled = 0
    for whole in pieces:
        piece = memoryview(whole)
        while piece:
            taken = min(len(piece), _HUGE_PAGE - filled)
            page[filled : filled + taken] = piece[:taken]
            piece = piece[taken:]
            filled = (filled + taken) % _HUGE_PAGE
            if filled == 0:
                yield page
    yield page[:filled]


def _evict(root: Path, room: int) -> None:
    """Delete the entries that were used longest ago, and what killed processes left half written."""
    entries = []
    for entry in os.scandir(root):
        with suppress(OSError):
            if match := _OWN_FILE.fullmatch(entry.name):
                status = entry.stat()
                if not match["draft"]:
                    entries.append((status.st_mtime_ns, max(status.st_size, mmap.PAGESIZE), entry.path))
                elif time.time() - status.st_mtime > 3600:
                    os.unlink(entry.path)
    for _, size, path in sorted(entries, reverse=True):
        room -= size
        if room < 0:
            with suppress(OSError):
                os.unlink(path)
