"""Linux. On its relatives, such as macOS, all works but what is there for native code."""

from __future__ import annotations

import ctypes
import io
import math
import mmap
import os
import platform
import shlex
import signal
import stat
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

_ELF_HEADER_BYTES = 64
_ELF_SECTION_BYTES = 64


# The processor.


def name() -> str:
    """As in a target's triple: "linux", "windows", "darwin" and so on."""
    return platform.system().lower()


def architecture() -> str:
    """As in a target's triple."""
    machine = platform.machine().lower()
    return {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine)


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip("\n")
    except OSError:
        return ""


def _quotas(root: Path) -> Iterator[float]:
    """The processors' worth of time that each control group above this process allows."""
    groups = root / "sys/fs/cgroup"
    for line in _text(root / "proc/self/cgroup").split("\n"):
        controllers, _, group_name = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        own = Path(group_name.lstrip("/"))
        for group in (own, *own.parents):
            folder = groups / controllers / group
            limit = _text(folder / "cpu.max").split()
            limit = limit or [_text(folder / f"cpu.cfs_{part}_us") for part in ("quota", "period")]
            if len(limit) == 2 and all(word.isdecimal() and int(word) for word in limit):
                yield int(limit[0]) / int(limit[1])


def processor_count(root: Path = Path("/")) -> int:
    """How many processors this process may use: what its affinity mask and its container's quota allow."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *map(math.ceil, _quotas(root))])


def data_cache_bytes(level: int) -> int:
    """The size of the first core's cache of that level, or 0 if the system does not say."""
    for folder in sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*")):
        if _text(folder / "level") == str(level) and _text(folder / "type") != "Instruction":
            size = _text(folder / "size").removesuffix("K")
            return int(size) * 1024 if size.isdecimal() else 0
    return 0


# Native code.


def new_pages(size: int) -> memoryview:
    """Zeros that can be written. They are unmapped when the view is dropped."""
    return memoryview(mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE))


def make_executable(address: int, size: int) -> None:
    """Some of the `new_pages` can then be run, and no longer written. Raises OSError if the system forbids that."""
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mprotect(ctypes.c_void_p(address), ctypes.c_size_t(size), mmap.PROT_READ | mmap.PROT_EXEC):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def pages_with_code(code: bytes) -> memoryview:
    """Pages that can be run."""
    # Systems that forbid making written memory executable still let a file be mapped so.
    with open(os.memfd_create("unspool-code"), "wb", buffering=0) as file:
        file.write(code)
        return memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ | mmap.PROT_EXEC))


def c_function(symbol: str) -> int:
    """The address of a function of the C library or of the system."""
    for library in (None, "libm.so.6", "libpthread.so.0"):
        if function := getattr(ctypes.CDLL(library), symbol, None):
            return ctypes.cast(function, ctypes.c_void_p).value or 0
    raise LookupError(f"the C library has no {symbol}")


def load_library(content: bytes | mmap.mmap) -> ctypes.CDLL:
    """Loads a copy for good. The dynamic linker maps its file, so overwriting that would change the running code."""
    if len(content) < _ELF_HEADER_BYTES or content[:4] != b"\x7fELF":
        raise OSError("it is not a shared library for Linux")
    # The dynamic linker maps what the header promises, and crashes if the file is shorter.
    sections, count = struct.unpack_from("<Q12xH", content, 40)
    if sections + _ELF_SECTION_BYTES * count > len(content):
        raise OSError("it is cut off")
    with open(os.memfd_create("unspool-library"), "wb") as copy:
        copy.write(content)
        copy.flush()
        # This descriptor stays open, because the linker answers a name that it knows with the old library.
        descriptor = os.dup(copy.fileno())
    try:
        return ctypes.CDLL(f"/proc/self/fd/{descriptor}")
    except OSError:
        os.close(descriptor)
        raise


def malloc_of(library: ctypes.CDLL) -> int:
    """The address of the `malloc` whose blocks a model's library can free."""
    return c_function("malloc")


# Files.


def cache_home() -> str:
    """The folder in which the user's programs keep their caches. It may start with a tilde."""
    return os.environ.get("XDG_CACHE_HOME") or "~/.cache"


def is_trusted(file: os.stat_result, folder: Path) -> bool:
    """Whether code in a file may run: if it is the user's or root's, or only a group of the user's could make it."""
    if file.st_uid in (os.getuid(), 0):
        return True
    home = folder.stat()
    is_our_group = {file.st_gid, home.st_gid} <= {os.getegid(), *os.getgroups()}
    return is_our_group and not (file.st_mode | home.st_mode) & stat.S_IWOTH


open_unlocked = os.open
"""An `opener` for a file that exists. While it is open or mapped, anyone may still rename, replace or delete it."""

replace = os.replace
"""Renames a file over another. Whoever has that one open or mapped keeps its contents."""


def map_whole(file: BinaryIO) -> mmap.mmap:
    """A mapping that processes share, all of which is about to be read."""
    return mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ)


def release_pages(mapping: mmap.mmap) -> None:
    """Gives back the memory that reading a file's mapping has taken. It can still be read."""
    mapping.madvise(mmap.MADV_DONTNEED)


# Processes and their streams.

register_at_fork = os.register_at_fork


def start_process_group() -> None:
    """What this process starts from now on ends with its group. Ctrl-C does not reach it, and a crash is quiet."""
    import resource

    os.setsid()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def end_process_group(leader: int) -> None:
    """Kills the process that has called `start_process_group`, and all that it has started."""
    with suppress(ProcessLookupError, PermissionError):  # The group has ended, or has not begun.
        os.killpg(leader, signal.SIGKILL)


def prepare_streams() -> None:
    """For a command: any text can be printed, and a line ends in a line feed."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Names may be in any script, and the terminal in none.


def is_broken_pipe(error: OSError) -> bool:
    """Whether a write failed because the reader has gone."""
    return isinstance(error, BrokenPipeError)


shell_word = shlex.quote
"""Spells one argument for the shell."""

shell_words = shlex.split
"""The arguments in a command line."""

CANNOT_RUN: tuple[int, ...] = (126, 127)
"""The shell's exit statuses for a command that it cannot start."""
