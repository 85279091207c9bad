"""Compiles a module of the `loops` stage into a program that this process can load."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from xdsl.dialects.builtin import ModuleOp

from unspool.codegen.llvm.machine import Machine, runtime_text
from unspool.codegen.llvm.modules import assemble, emit_functions
from unspool.codegen.llvm.unit import Definition, Unit
from unspool.codegen.ports import ports_of
from unspool.dialects.core import signature
from unspool.passes.targets import processors
from unspool.passes.targets.processors import Target
from unspool.runtime.program import Program
from unspool.runtime.threads import available_processors

_BATCH_CHARACTERS = 100_000
"""About 50 ms of LLVM's time: enough to hide what a module costs, and little enough to share out and to interrupt."""


def _batches(unit: Unit) -> Iterator[str]:
    """Modules of a few functions each."""
    batch: list[Definition] = []
    for definitions in emit_functions(unit):
        batch += definitions
        if sum(len(found.text) for found in batch) >= _BATCH_CHARACTERS:
            yield assemble(batch)
            batch = []
    if batch:
        yield assemble(batch)


def _compile(target: Target, text: str) -> bytes:
    return Machine(target).compile(text)


@cache
def runtime_object() -> bytes:
    return _compile(processors.host(), runtime_text(processors.host()))


def build_program(module: ModuleOp, *, profile: bool = False, progress: Callable[[str], None] | None = None) -> Program:
    """LLVM compiles on other threads, while this one emits the next functions."""
    unit = Unit(module, profile=profile)
    workers = ThreadPoolExecutor(available_processors(), "unspool-llvm")
    try:
        runtime = workers.submit(runtime_object)
        if progress:
            progress("LLVM IR")
        pending = [workers.submit(_compile, unit.target, text) for text in _batches(unit)]
        objects = []
        for number, future in enumerate(pending, 1):
            if progress:
                progress(f"machine code ({number} of {len(pending)})")
            objects.append(future.result())
        runtime.result()
    finally:
        workers.shutdown(wait=False, cancel_futures=True)
    return Program(
        inputs=ports_of(signature.inputs(signature.main_function(module))),
        outputs=ports_of(signature.outputs(signature.main_function(module))),
        objects=objects,
        runtime=runtime.result(),
        constants=unit.constants,
        sites=unit.sites,
    )
