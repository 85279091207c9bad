"""A process that runs one function at a time, so that a crash or a hang is a result like any other."""

import gc
import multiprocessing
import resource
import signal
import time
import traceback

from fuzz.comparisons import Failure

_PROCESSOR_SECONDS = 30
_WALL_SECONDS = 900
"""For a deadlock. It is counted in short waits, so that the time for which a run is stopped does not count."""
_CALLS_PER_PROCESS = 3000


def _serve(pipe):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    gc.freeze()
    while True:
        try:
            function, arguments = pipe.recv()
        except EOFError:
            return
        signal.setitimer(signal.ITIMER_PROF, _PROCESSOR_SECONDS)
        start = _processor_time()
        try:
            result = function(*arguments)
        except Exception:
            result = Failure("fault of the fuzzer", traceback.format_exc())
        pipe.send((result, _processor_time() - start))


def _processor_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Worker:
    def __init__(self):
        self.seconds = 0.0
        """The processor time of the calls that returned."""
        self._process, self._pipe, self._calls = None, None, 0

    def call(self, function, *arguments):
        """What the function returns, or a Failure."""
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process, self._calls = context.Process(target=_serve, args=(theirs,)), 0
            self._process.start()
            theirs.close()
        self._pipe.send((function, arguments))
        if not any(self._pipe.poll(1) for _ in range(_WALL_SECONDS)):
            self.close()
            return Failure("hang")
        try:
            result, seconds = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            code = self._process.exitcode
            self.close()
            return Failure("hang") if code == -signal.SIGPROF else Failure("crash", f"exit code {code}")
        self.seconds += seconds
        self._calls += 1
        if self._calls == _CALLS_PER_PROCESS:
            self.close()
        return result

    def close(self):
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None
