"""Windows. `posix.py` says what each function is for, and this file only what is different here."""

from __future__ import annotations

import sys

assert sys.platform == "win32"  # Type checkers for other systems stop here.

import ctypes
import errno
import io
import mmap
import msvcrt
import os
import re
import shlex
import signal
import struct
import sysconfig
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from ctypes import byref, c_size_t, c_void_p
from ctypes.wintypes import DWORD, HANDLE
from pathlib import Path
from typing import BinaryIO

import numpy as np

# The types that are set here would reach other packages through the shared `ctypes.windll`.
_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel32.VirtualAlloc.restype = c_void_p
_kernel32.CreateFileW.restype = HANDLE
_kernel32.CreateJobObjectW.restype = HANDLE

# The names are those of Windows' headers.
_CURRENT_PROCESS = HANDLE(-1)
_INVALID_HANDLE_VALUE = HANDLE(-1).value
_RELATION_CACHE = 2
_CACHE_INSTRUCTION = 1
_MEM_COMMIT_AND_RESERVE = 0x3000
_MEM_RELEASE = 0x8000
_PAGE_READWRITE = 0x04
_PAGE_EXECUTE_READ = 0x20
_GENERIC_READ = 0x80000000
_GENERIC_WRITE = 0x40000000
_FILE_SHARE_READ_WRITE_AND_DELETE = 7
_OPEN_EXISTING = 3
_JOB_OBJECT_EXTENDED_LIMIT_INFORMATION = 9
_JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE = 0x2000
_SEM_NOGPFAULTERRORBOX = 2

_PROCESSOR_RECORD = struct.Struct("<8xI4xB3xII4x")
"""Of a SYSTEM_LOGICAL_PROCESSOR_INFORMATION: its relationship, and for a cache its level, size and type."""
_JOB_LIMITS = struct.Struct("<16xI124x")
"""Of a JOBOBJECT_EXTENDED_LIMIT_INFORMATION: its flags."""
_SECONDS_TO_LOAD = 600
"""The copy of a library that is older has been loaded by the process that made it."""


def _checked(result: int | None) -> int:
    """Most functions of Windows fail by returning zero."""
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _address(buffer: memoryview | mmap.mmap) -> int:
    return np.frombuffer(buffer, np.uint8).ctypes.data


# The processor.


def name() -> str:
    return "windows"


def architecture() -> str:
    """That of this Python, which the processor may be emulating."""
    return {"win-amd64": "x86_64", "win-arm64": "aarch64"}.get(sysconfig.get_platform(), "i686")


def processor_count() -> int:
    allowed, present = c_size_t(), c_size_t()
    _checked(_kernel32.GetProcessAffinityMask(_CURRENT_PROCESS, byref(allowed), byref(present)))
    # The mask is empty if the process has threads in several groups of 64 processors.
    return allowed.value.bit_count() or os.cpu_count() or 1


def data_cache_bytes(level: int) -> int:
    size = DWORD()
    _kernel32.GetLogicalProcessorInformation(None, byref(size))  # It fails, and says how much room it needs.
    records = ctypes.create_string_buffer(size.value)
    _checked(_kernel32.GetLogicalProcessorInformation(records, byref(size)))
    for relationship, its_level, its_bytes, kind in _PROCESSOR_RECORD.iter_unpack(records.raw):
        if relationship == _RELATION_CACHE and its_level == level and kind != _CACHE_INSTRUCTION:
            return its_bytes
    return 0


# Native code.


def new_pages(size: int) -> memoryview:
    """Those of `mmap` could never be made executable."""
    address = _checked(_kernel32.VirtualAlloc(None, c_size_t(size), _MEM_COMMIT_AND_RESERVE, _PAGE_READWRITE))
    pages = (ctypes.c_ubyte * size).from_address(address)
    release = weakref.finalize(pages, _kernel32.VirtualFree, c_void_p(address), c_size_t(0), _MEM_RELEASE)
    release.atexit = False  # Threads may run the code until the process ends.
    return memoryview(pages).cast("B")


def make_executable(address: int, size: int) -> None:
    _checked(_kernel32.VirtualProtect(c_void_p(address), c_size_t(size), _PAGE_EXECUTE_READ, byref(DWORD())))
    _checked(_kernel32.FlushInstructionCache(_CURRENT_PROCESS, c_void_p(address), c_size_t(size)))


def pages_with_code(code: bytes) -> memoryview:
    pages = new_pages(len(code))
    pages[:] = code
    make_executable(_address(pages), len(code))
    return pages


def c_function(symbol: str) -> int:
    for library in (ctypes.cdll.ucrtbase, _kernel32):
        if function := getattr(library, symbol, None):
            return ctypes.cast(function, c_void_p).value or 0
    raise LookupError(f"the C library has no {symbol}")


def load_library(content: bytes | mmap.mmap) -> ctypes.CDLL:
    """A file cannot be deleted while it is loaded, so each process deletes the copies that earlier ones have left."""
    import tempfile

    if content[:2] != b"MZ":
        raise OSError("it is not a shared library for Windows")
    for old in Path(tempfile.gettempdir()).glob("unspool-library-*.dll"):
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > _SECONDS_TO_LOAD:
                old.unlink()
    descriptor, path = tempfile.mkstemp(".dll", "unspool-library-")
    try:
        with open(descriptor, "wb") as copy:
            copy.write(content)
        return ctypes.CDLL(path)
    except OSError:
        os.unlink(path)
        raise


def malloc_of(library: ctypes.CDLL) -> int:
    """A DLL has the C library that its linker chose, whose heap need not be Python's."""
    return ctypes.cast(library.unspool_malloc, c_void_p).value or 0


# Files.


def cache_home() -> str:
    return os.environ.get("LOCALAPPDATA") or r"~\AppData\Local"


def is_trusted(file: os.stat_result, folder: Path) -> bool:
    """A folder's access list says who may write there, and that of `cache_home` admits no other user."""
    return True


def open_unlocked(path: str | os.PathLike[str], flags: int) -> int:
    access = _GENERIC_READ | _GENERIC_WRITE if flags & os.O_RDWR else _GENERIC_READ
    sharing = _FILE_SHARE_READ_WRITE_AND_DELETE
    handle = _kernel32.CreateFileW(os.fspath(path), DWORD(access), sharing, None, _OPEN_EXISTING, 0, None)
    if handle == _INVALID_HANDLE_VALUE:
        raise ctypes.WinError(ctypes.get_last_error())
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)


def replace(new: Path, old: Path) -> None:
    """A file that is mapped, or loaded as a DLL, cannot be replaced. It can be renamed, so it moves aside first."""
    try:
        os.replace(new, old)
    except PermissionError:
        if not old.exists():
            raise
        aside = new.with_stem(f"{new.stem}0")
        os.rename(old, aside)  # This fails if the program that has it open does not allow it.
        try:
            os.rename(new, old)
        except BaseException:
            os.rename(aside, old)
            raise
        with suppress(OSError):
            aside.unlink()


def map_whole(file: BinaryIO) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def release_pages(mapping: mmap.mmap) -> None:
    """Unlocking pages that are not locked takes them out of the working set, though it reports a failure."""
    _kernel32.VirtualUnlock(c_void_p(_address(mapping)), c_size_t(len(mapping)))


# Processes and their streams.


def register_at_fork(**hooks: Callable[[], object]) -> None:
    """There are no forks."""


def start_process_group() -> None:
    """The group is a job. This process has the only handle to it, so the others end when this one does."""
    job = HANDLE(_checked(_kernel32.CreateJobObjectW(None, None)))
    limits = _JOB_LIMITS.pack(_JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
    _checked(_kernel32.SetInformationJobObject(job, _JOB_OBJECT_EXTENDED_LIMIT_INFORMATION, limits, len(limits)))
    _checked(_kernel32.AssignProcessToJobObject(job, _CURRENT_PROCESS))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _kernel32.SetErrorMode(_SEM_NOGPFAULTERRORBOX)


def end_process_group(leader: int) -> None:
    with suppress(OSError):  # It has ended.
        os.kill(leader, signal.SIGTERM)


def prepare_streams() -> None:
    """A pipe or a file would get the ANSI code page. A console takes Unicode, whatever its own code page is."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def is_broken_pipe(error: OSError) -> bool:
    """The C library has no number for "the pipe is being closed", and reports an invalid argument."""
    is_from_c_library = error.winerror is None and error.filename is None
    return isinstance(error, BrokenPipeError) or (is_from_c_library and error.errno == errno.EINVAL)


def shell_word(text: str) -> str:
    """A path has no double quotes, which are the only ones that cmd.exe knows."""
    return text if re.fullmatch(r"[\w.:\\/~-]+", text) else f'"{text}"'


def shell_words(line: str) -> list[str]:
    """A backslash is part of a path, and escapes nothing."""
    return [word.strip('"') for word in shlex.split(line, posix=False)]


CANNOT_RUN: tuple[int, ...] = (9009,)
