"""A model compiled under one set of assumptions, and the variants that it hands other calls to."""

from __future__ import annotations

import copy
import math
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from unspool import system
from unspool.collector import without_collection
from unspool.dialects.core.errors import FOR_THIS_DATA, UnspoolError
from unspool.driver import cache
from unspool.driver.builds import Build, Request, fingerprint
from unspool.driver.sources import Source
from unspool.forks import allowing_forks, without_forks
from unspool.frontends import programs
from unspool.frontends.model_files import ModelFile
from unspool.options import Progress
from unspool.passes.rewriting import extensions
from unspool.runtime.calls import Call, call_of
from unspool.runtime.draws import Draws
from unspool.runtime.executable import Executable
from unspool.runtime.externals import Externals
from unspool.runtime.program import Array
from unspool.runtime.values import Value, conflict_of_named_sizes

_MOST_VARIANTS = 64
_SAMPLED_BYTES = 256
"""Enough to tell most constants of one size apart."""
_constants: WeakValueDictionary[tuple[int, bytes], Array] = WeakValueDictionary()
_compiling = threading.RLock()
"""Threads that need the same variant compile it once. Python would not run two compilations at once anyway."""


def _reset_lock() -> None:
    global _compiling
    _compiling = threading.RLock()


system.register_at_fork(after_in_child=_reset_lock)


def obtain(source: Source, request: Request, *, cached: bool, progress: Progress | None = None) -> Build:
    """A build from the cache, or a new one."""
    with _compiling:
        uses_cache = cached and cache.folder() is not None
        # A file that the cache had no copy of has no build there either, so its digest is not waited for.
        name = _entry_name(source, request) if uses_cache and not source.file.snapshot.is_pending else None
        build = _from_cache(source.file, name) if name else None
        if build:
            return _with_shared_constants(build)
        calls = extensions.calls()
        with without_forks(), without_collection():
            from unspool.driver import compilation

            build = compilation.build(source, request, allowing_forks(progress or (lambda step: None)), cached=cached)
        if uses_cache and extensions.calls() == calls and (name := name or _entry_name(source, request)):
            _to_cache(source.file, name, build)
        source.file.release()
        return _with_shared_constants(build)


def _entry_name(source: Source, request: Request) -> str | None:
    digest = source.digest()
    return digest and cache.key(digest, source.file.suffix, request.key(), cache.environment(), extensions.claims())


def _pytorch_versions(file: ModelFile) -> list[str]:
    return cache.versions("torch", "sympy") if file.suffix == programs.SUFFIX else []


def _with_digests(name: str, file: ModelFile, others: Sequence[str]) -> str:
    return cache.key(name, [(other, file.other(other).digest()) for other in sorted(others)])


def _from_cache(file: ModelFile, name: str) -> Build | None:
    build = cache.load(name)
    if build and build.other_files:
        try:
            build = cache.load(_with_digests(name, file, build.other_files))
        except UnspoolError:
            return None  # The importer says more of a file that it cannot read.
    # A machine without PyTorch may run what any version imported.
    installed = _pytorch_versions(file)
    is_stale = build and installed != build.pytorch and any(record.startswith("torch-") for record in installed)
    return None if is_stale else build


def _to_cache(file: ModelFile, name: str, build: Build) -> None:
    build.pytorch = _pytorch_versions(file)
    if not file.others:
        cache.store(name, build)
        return
    cache.store(_with_digests(name, file, list(file.others)), build)
    cache.store(name, Build([], [], other_files=list(file.others)))


def _with_shared_constants(build: Build) -> Build:
    """A constant gives way to an equal one that the process has, so variants and graphs hold their weights once."""
    constants = build.program.constants if build.program else []
    for position, constant in enumerate(constants):
        outline = constant.size, constant[:: constant.size // _SAMPLED_BYTES + 1].tobytes()
        candidate = _constants.setdefault(outline, constant)
        if candidate is not constant and np.array_equal(candidate, constant):
            constants[position] = candidate
    return build


class Variant:
    def __init__(
        self, source: Source, request: Request, build: Build, threads: int, cached: bool, externals: Externals
    ) -> None:
        self.source = source
        self.request = request
        self.build = build
        self.threads = threads
        self.cached = cached
        self.externals = externals
        self.executable = Executable.load(build.program, threads, externals=externals) if build.program else None
        self._children: dict[Hashable, Variant] = {}
        self.draw_from(Draws())

    def draw_from(self, draws: Draws) -> None:
        """Go on with another's sequence of random numbers. It must not have been called yet."""
        self.draws = draws
        if self.executable:
            self.executable.draws = draws

    @cached_property
    def call(self) -> Call:
        assert self.executable is not None
        return call_of(self.executable)

    def _specialised(self, values: Sequence[Any]) -> tuple[Hashable, Callable[[], Request]] | None:
        """If these arguments need another variant: what tells it from its siblings, and how to ask for it."""
        request = self.request
        inputs = self.build.inputs
        if conflict := conflict_of_named_sizes(values, inputs):
            if self.build.relies_on_names:
                raise UnspoolError(
                    f"{conflict}; to allow that, give them two names, or compile an ONNX model with --ignore-size-names"
                )
            return "independent sizes", lambda: replace(request, independent_sizes=True)
        if self.executable:
            return None
        given = {info.name: value for info, value in zip(inputs, values)}
        if self.build.needed:
            needed = {name: given[name] for name in self.build.needed}

            def with_values() -> Request:
                fixed = {**request.options.values, **copy.deepcopy(needed)}
                return replace(request, options=replace(request.options, values=fixed))

            return fingerprint(list(needed.values())), with_values
        unranked = (info.name for info in inputs if info.shape is None and not (info.sequence or info.optional))
        shapes = {name: (None,) * given[name].ndim for name in unranked}
        return tuple(shapes.values()), lambda: replace(request, shapes={**request.shapes, **shapes})

    def serving(self, values: Sequence[Value]) -> Variant:
        """The variant that can run these checked arguments. It is compiled when it is first needed."""
        if (found := self._specialised(values)) is None:
            return self
        return self._child(*found).serving(values)

    def for_sizes(self, values: Sequence[Value]) -> Variant | None:
        """A variant with more of these arguments' sizes fixed: first those of 0 and 1, which few calls differ in."""
        given = zip(self.build.inputs, values)
        pairs = [(info, value) for info, value in given if isinstance(value, np.ndarray) and not info.optional]
        known = {info.name: tuple(n if isinstance(n, int) else None for n in info.shape or ()) for info, _ in pairs}
        for most in (1, math.inf):
            shapes = {
                info.name: tuple(new if new <= most else old for old, new in zip(known[info.name], value.shape))
                for info, value in pairs
            }
            if shapes != known:
                make_request = partial(replace, self.request, shapes={**self.request.shapes, **shapes})
                return self._child(tuple(shapes.values()), make_request).serving(values)
        return None

    def refuting(self, message: str) -> Variant | None:
        """If the message is that of an assumption about data: a variant that assumes the opposite."""
        if not message.endswith(FOR_THIS_DATA) or message in self.request.refuted:
            return None
        return self._child(message, partial(replace, self.request, refuted=(*self.request.refuted, message)))

    def in_place(self, over: Mapping[str, str]) -> Variant:
        """A variant that may write these outputs over these inputs."""
        return self._child(("in place", *over.items()), partial(replace, self.request, in_place=over))

    def _child(self, key: Hashable, make_request: Callable[[], Request]) -> Variant:
        if (child := self._children.get(key)) is None:
            with _compiling:
                if (child := self._children.get(key)) is None:
                    request = make_request()
                    build = obtain(self.source, request, cached=self.cached)
                    if len(self._children) == _MOST_VARIANTS:
                        del self._children[next(iter(self._children))]
                    child = Variant(self.source, request, build, self.threads, self.cached, self.externals)
                    child.draw_from(self.draws)
                    self._children[key] = child
        return child
