"""Compiles a module of the `loops` stage into a program that this process can load."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from xdsl.dialects.builtin import ModuleOp

from unspool.codegen.llvm.machine import Machine, runtime_text
from unspool.codegen.llvm.modules import all_definitions, assemble, emit_functions
from unspool.codegen.llvm.unit import Definition, Unit
from unspool.codegen.ports import ports_of
from unspool.dialects.core import signature
from unspool.passes.targets import processors
from unspool.passes.targets.processors import Target
from unspool.runtime.program import Program
from unspool.runtime.threads import available_processors

_BATCH_CHARACTERS = 100_000
"""About 50 ms of LLVM's time: enough to hide what a module costs, and little enough to share out and to interrupt."""


@contextmanager
def llvm_threads() -> Iterator[Executor]:
    """LLVM compiles on these, while Python emits the next functions. An error or Ctrl-C does not wait for them."""
    workers = ThreadPoolExecutor(available_processors(), "unspool-llvm")
    try:
        yield workers
    finally:
        workers.shutdown(wait=False, cancel_futures=True)


def compile_text(target: Target, text: str) -> bytes:
    """LLVM IR as an object file."""
    return Machine(target).compile(text)


@cache
def runtime_object() -> bytes:
    return compile_text(processors.host(), runtime_text(processors.host()))


def kernel_text(module: ModuleOp) -> str:
    """The LLVM IR of a module that holds one kernel's function and nothing else."""
    return assemble(all_definitions(Unit(module, is_kernel=True)))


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


def build_program(
    module: ModuleOp,
    *,
    profile: bool = False,
    progress: Callable[[str], None] | None = None,
    kernels: Mapping[str, Future[bytes]] | None = None,
    runtime: Future[bytes] | None = None,
) -> Program:
    """`kernels` has the object file of each function that the module only declares."""
    report = progress or (lambda step: None)
    kernels = kernels or {}
    unit = Unit(module, profile=profile, kernels=kernels)
    with llvm_threads() as workers:
        runtime = runtime or workers.submit(runtime_object)
        report("LLVM IR")
        pending = [*kernels.values(), *(workers.submit(compile_text, unit.target, text) for text in _batches(unit))]
        objects = []
        for number, future in enumerate(pending, 1):
            report(f"machine code ({number} of {len(pending)})")
            objects.append(future.result())
        main = signature.main_function(module)
        return Program(
            inputs=ports_of(signature.inputs(main)),
            outputs=ports_of(signature.outputs(main)),
            objects=objects,
            runtime=runtime.result(),
            constants=unit.constants,
            sites=unit.sites,
        )
