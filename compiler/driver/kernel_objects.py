"""Each kernel as an object file of its own.

LLVM starts on one kernel while Python emits the next, and a kernel that any model has needed before comes from the
cache. So a variant, or an edited model, compiles only the kernels that are new.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from concurrent.futures import Executor, Future
from functools import partial

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from unspool import pipeline
from unspool.codegen.native import compile_text, kernel_text, runtime_object
from unspool.driver import cache
from unspool.options import Options
from unspool.passes.targets.attribute import record_target
from unspool.passes.targets.processors import Target

_DIGITS_IN_A_NAME = 24
"""Of the key, which tell one kernel's symbol from all others."""


class KernelObjects:
    """The library that `emit-kernels` hands its functions to."""

    def __init__(self, target: Target, options: Options, workers: Executor, *, cached: bool) -> None:
        self._uses_cache = cached
        self._target = target
        self._options = options
        self._workers = workers
        self.objects: dict[str, Future[bytes]] = {}
        """By the name of the function."""
        runtime_key = self._key("runtime")
        self.runtime = self._cached(runtime_key) or self._start(runtime_key, runtime_object)

    def provide(self, kind: str, description: Hashable, define: Callable[[str], func.FuncOp]) -> str:
        key = self._key(self._target, self._options.exact, description)
        name = f"{kind}_{key[:_DIGITS_IN_A_NAME]}"
        self.objects[name] = self._cached(key) or self._start(key, self._job(define(name)))
        return name

    def _key(self, *parts: object) -> str:
        return cache.key(cache.environment(), *parts)

    def _cached(self, key: str) -> Future[bytes] | None:
        stored = cache.load_object(key) if self._uses_cache else None
        if stored is None:
            return None
        ready: Future[bytes] = Future()
        ready.set_result(stored)
        return ready

    def _job(self, function: func.FuncOp) -> Callable[[], bytes]:
        """Does Python's part now, and returns LLVM's."""
        module = ModuleOp([function])
        record_target(module, self._target)
        pipeline.finish_kernel(module, self._options)
        return partial(compile_text, self._target, kernel_text(module), is_kernel=True)

    def _start(self, key: str, job: Callable[[], bytes]) -> Future[bytes]:
        def compile_and_store() -> bytes:
            compiled = job()
            if self._uses_cache:
                cache.store_object(key, compiled)
            return compiled

        return self._workers.submit(compile_and_store)
