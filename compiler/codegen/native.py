"""Compiles a module of the `loops` stage into a program that this process can load."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache

from xdsl.dialects.builtin import ModuleOp

from unspool.codegen.llvm.machine import Machine, runtime_text
from unspool.codegen.llvm.modules import all_definitions, assemble, emit_functions
from unspool.codegen.llvm.unit import Definition, Unit
from unspool.codegen.ports import ports_of
from unspool.dialects.core import signature
from unspool.forks import without_forks
from unspool.options import Progress
from unspool.passes.targets import processors
from unspool.passes.targets.processors import Target
from unspool.runtime.program import Program
from unspool.runtime.threads import available_processors

_BATCH_CHARACTERS = 100_000
"""About 50 ms of LLVM's time: enough to hide what a module costs, and little enough to share out and to interrupt."""
_SWITCH_SECONDS = 2e-4
"""A worker needs the GIL after each of some forty calls into LLVM. At Python's usual 5 ms it would mostly wait."""


@contextmanager
def llvm_threads() -> Iterator[Executor]:
    """LLVM compiles on these, while Python emits the next functions. An error or Ctrl-C does not wait for them."""
    workers = ThreadPoolExecutor(available_processors(), "unspool-llvm")
    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(min(usual_interval, _SWITCH_SECONDS))
    try:
        yield workers
        # A thread takes llvmlite's lock as it ends. A child that was forked at that moment would wait for it for ever.
        workers.shutdown(cancel_futures=True)
    finally:
        sys.setswitchinterval(usual_interval)
        workers.shutdown(wait=False, cancel_futures=True)


def _machine_for(target: Target) -> Machine:
    """The code will be loaded into this process, even if its `loops` text was written on another system."""
    return Machine(replace(target, triple=processors.host().triple), always_elf=True)


class _Machines(threading.local):
    """Each thread keeps its own, since LLVM takes a few milliseconds to set one up for a processor."""

    def __init__(self) -> None:
        self.for_target = cache(_machine_for)


_machines = _Machines()


def compile_text(target: Target, text: str, *, is_kernel: bool = False) -> bytes:
    """LLVM IR as an object file."""
    with without_forks():
        return _machines.for_target(target).compile(text, is_kernel=is_kernel)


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


@dataclass
class PendingProgram:
    """A program that LLVM is still working on. It holds none of the module."""

    without_code: Program
    objects: list[Future[bytes]]
    runtime: Future[bytes]

    def result(self, progress: Progress | None = None) -> Program:
        objects = []
        for number, future in enumerate(self.objects, 1):
            if progress:
                progress(f"machine code ({number} of {len(self.objects)})")
            objects.append(future.result())
        return replace(self.without_code, objects=objects, runtime=self.runtime.result())


def start_program(
    module: ModuleOp,
    workers: Executor,
    *,
    profile: bool = False,
    kernels: Mapping[str, Future[bytes]] | None = None,
    runtime: Future[bytes] | None = None,
    overwrites: bool = False,
) -> PendingProgram:
    """`kernels` has the object file of each function that the module only declares.

    With `overwrites`, a call changes the inputs that `update-in-place` finds, where otherwise it changes copies.
    """
    main = signature.main_function(module)
    kernels = kernels or {}
    runtime = runtime or workers.submit(runtime_object)
    unit = Unit(module, profile=profile, kernels=kernels)
    lies_in = unit.updated if overwrites else {}
    objects = [workers.submit(compile_text, unit.target, text) for text in _batches(unit)]
    outputs = ports_of(signature.outputs(main))
    without_code = Program(
        inputs=ports_of(signature.inputs(main)),
        outputs=[port._replace(lies_in=lies_in.get(position)) for position, port in enumerate(outputs)],
        objects=[],
        runtime=b"",
        constants=unit.constants,
        sites=unit.sites,
        kept=unit.kept_names,
        strings=signature.strings_of(module),
    )
    return PendingProgram(without_code, [*kernels.values(), *objects], runtime)
