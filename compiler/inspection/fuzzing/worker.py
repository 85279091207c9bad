"""A process that runs one function at a time, so that a crash or a hang is a result like any other."""

from __future__ import annotations

import gc
import math
import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import NamedTuple, TypeVar

from unspool import system
from unspool.dialects.core.errors import UnspoolError
from unspool.inspection.fuzzing.comparing import Failure

_Result = TypeVar("_Result")

_CALLS_PER_PROCESS = 3000
"""A new process sheds whatever the calls have leaked."""
_OUT_OF_TIME = 124
"""The exit code of a process that has used up its processor time."""


def _processor_time() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


class _Watchdog(threading.Thread):
    """Ends the process when its parent has gone, or its processor time has passed the deadline."""

    deadline = math.inf

    def run(self) -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        while parent.is_alive():
            if time.process_time() > self.deadline:
                os._exit(_OUT_OF_TIME)
            parent.join(0.5)
        system.end_process_group(os.getpid())


def _serve(pipe: Connection, set_up: Callable[[], object] | None, processor_seconds: int) -> None:
    # In a group of its own, the process can be ended together with any simulator that it has started.
    system.start_process_group()
    watchdog = _Watchdog(daemon=True)
    watchdog.start()
    os.environ["UNSPOOL_CACHE"] = "off"  # Random graphs would push the user's models out.
    try:
        if set_up:
            set_up()
    except UnspoolError as error:
        pipe.send(str(error))
        return
    pipe.send(None)
    gc.freeze()
    while True:
        try:
            function, arguments = pipe.recv()
        except EOFError:
            return
        watchdog.deadline = time.process_time() + processor_seconds
        start = _processor_time()
        try:
            result = function(*arguments)
        except Exception:
            result = Failure("fault of the fuzzer", traceback.format_exc())
        watchdog.deadline = math.inf
        pipe.send((result, _processor_time() - start))


def _ending(code: int | None) -> str:
    if code is not None and code < 0:
        return f"signal {-code}, {signal.strsignal(-code)}"
    if code is not None and code > 0xFFFF:
        return f"exception {code:#x}"  # That is how Windows reports a crash.
    return f"exit code {code}"


class _Child(NamedTuple):
    process: BaseProcess
    pipe: Connection


class Worker:
    def __init__(
        self, set_up: Callable[[], object] | None = None, *, processor_seconds: int = 30, wall_seconds: int = 900
    ) -> None:
        """Each new process calls `set_up`, with no limit on its time. The limits are those of one call."""
        self.seconds = 0.0
        """The processor time of the calls that returned."""
        self._set_up = set_up
        self._processor_seconds = processor_seconds
        self._wall_seconds = wall_seconds
        self._child: _Child | None = None
        self._calls = 0

    def _start(self) -> _Child:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, self._set_up, self._processor_seconds))
        process.start()
        theirs.close()
        self._child = _Child(process, ours)
        self._calls = 0
        try:
            complaint = ours.recv()
        except EOFError:
            process.join(self._wall_seconds)
            complaint = f"the process for the back end ended while it was loading ({_ending(process.exitcode)})"
        if complaint:
            self.close()
            raise UnspoolError(complaint)
        return self._child

    def call(self, function: Callable[..., _Result], *arguments: object) -> _Result | Failure:
        process, pipe = self._child or self._start()
        try:
            pipe.send((function, arguments))
            # The wait is in short pieces, so that the time for which a run is stopped does not count.
            if not any(pipe.poll(1) for _ in range(self._wall_seconds)):
                self.close()
                return Failure("hang", f"there is no answer after {self._wall_seconds} s")
            result, seconds = pipe.recv()
        except (EOFError, ConnectionError):
            process.join(self._wall_seconds)
            code = process.exitcode
            self.close()
            if code == _OUT_OF_TIME:
                return Failure("hang", f"there is no answer after {self._processor_seconds} s of processor time")
            return Failure("crash", _ending(code))
        self.seconds += seconds
        self._calls += 1
        if self._calls == _CALLS_PER_PROCESS:
            self.close()
        return result

    def close(self) -> None:
        if self._child is None:
            return
        process, pipe = self._child
        self._child = None
        assert process.pid is not None
        system.end_process_group(process.pid)
        process.kill()
        process.join()
        pipe.close()
