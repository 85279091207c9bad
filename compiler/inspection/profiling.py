"""Where a model's time goes, and what this machine could do at best."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unspool.api.compiling import compile
from unspool.api.model import Model
from unspool.driver.sources import Source
from unspool.driver.variants import obtain
from unspool.frontends.model_files import ModelFile
from unspool.passes.targets import processors
from unspool.runtime.calls import call_of
from unspool.runtime.executable import Executable
from unspool.runtime.program import ALIGNMENT, Array, Site
from unspool.snapshots import Snapshot

if TYPE_CHECKING:
    from unspool.runtime.values import Feed

_PEAK_TRIPS = 1 << 16
"""A task of well under a millisecond, so that on a busy machine some call is not interrupted."""
_SWEPT_BYTES = 1 << 29
"""Several times the last cache that a few cores can reach."""
_TASK_BYTES = 1 << 22
_STREAMS = (1, 4, 8)
"""How many places a thread reads from at once. Which suits the prefetchers best differs between processors."""


class Timing(NamedTuple):
    """What one call spends on a step of the main function."""

    site: Site
    seconds: float
    """The median over the calls."""
    operations: int
    """Arithmetic as executed, padding included. A multiply-add counts twice."""
    bytes: int
    """The sizes of the buffers that it reads or writes, each counted once, or its loads and stores if they are less."""


def time_calls(call: Callable[[], object], seconds: float, least: int = 3) -> list[float]:
    """The duration of each of at least `least` calls, made for about `seconds`, after one to warm up."""
    call()
    durations: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(durations) < least:
        call()
        durations.append(time.perf_counter() - start)
    return durations


def profile(model: Model, inputs: Feed, seconds: float = 1.0) -> list[Timing]:
    """Compile the model again, with clocks, and run it. The steps are in the order of the main function."""
    model = model._without_effects()
    values = model._checked(model._by_name(inputs))
    variant, _ = model._serve(values)
    program = obtain(variant.source, replace(variant.request, profile=True), cached=variant.cached).program
    assert program is not None
    executable = Executable.load(program, model.threads, externals=variant.externals)
    run = call_of(executable)
    laps: list[Array] = []

    def call() -> None:
        executable.laps[:] = 0
        run(values)
        if len(laps) < 1000:
            laps.append(executable.laps.copy())

    time_calls(call, seconds)
    medians = np.median(laps[1:], axis=0)
    return [Timing(site, lap[0] / 1e9, int(lap[1]), int(lap[2])) for site, lap in zip(program.sites, medians.tolist())]


def _compile_text(text: str, threads: int) -> Model:
    return compile(Source(ModelFile(Snapshot(text.encode()), ".mlir")), threads=threads)


def _peak_kernel(lanes: int, chains: int) -> str:
    vector = f"vector<{lanes}xf32>"
    table = f"memref<?x{chains}x{lanes}xf32>"
    types = ", ".join([vector] * chains)

    def each(line: str, separator: str = "\n") -> str:
        return separator.join(line.replace("$", str(chain)) for chain in range(chains))

    return f"""func.func @peak(%start: {table}) -> {table} {{
      {each("%c$ = arith.constant $ : index")}
      %trips = arith.constant {_PEAK_TRIPS} : index
      %tasks = memref.dim %start, %c0 : {table}
      %end = memref.alloc(%tasks) : {table}
      scf.parallel (%task) = (%c0) to (%tasks) step (%c1) {{
        {each(f"%x$ = vector.load %start[%task, %c$, %c0] : {table}, {vector}")}
        {each("%sum$", ", ")} = scf.for %i = %c0 to %trips step %c1 iter_args({each("%a$ = %x$", ", ")}) -> ({types}) {{
          {each(f"%b$ = vector.fma %a$, %x0, %a$ : {vector}")}
          scf.yield {each("%b$", ", ")} : {types}
        }}
        {each(f"vector.store %sum$, %end[%task, %c$, %c0] : {table}, {vector}")}
      }}
      return %end : {table}
    }}"""


def measure_peak(threads: int) -> float:
    """The float32 operations in a second of `threads` threads that do nothing but multiply and add."""
    target = processors.host()
    # Enough independent chains to cover the latency of every pipe, and a few registers to spare.
    chains = min(target.registers - 4, 16)
    kernel = _compile_text(_peak_kernel(target.lanes, chains), threads)
    start = np.full((4 * threads, chains, target.lanes), 1e-7, np.float32)
    return 2 * start.size * _PEAK_TRIPS / min(time_calls(lambda: kernel(start), 0.2))


def _reading_kernel(lanes: int, streams: int) -> str:
    vector = f"vector<{lanes}xi32>"
    data = f"memref<?x{streams}x?xi32>"
    sums = f"memref<?x{lanes}xi32>"
    reads = "\n".join(
        f"""%stream{at} = arith.constant {at} : index
          %x{at} = vector.load %data[%task, %stream{at}, %i] : {data}, {vector}
          %sum{at + 1} = arith.addi %sum{at}, %x{at} : {vector}"""
        for at in range(streams)
    )
    return f"""func.func @read(%data: {data}) -> {sums} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %lanes = arith.constant {lanes} : index
      %zeros = arith.constant dense<0> : {vector}
      %tasks = memref.dim %data, %c0 : {data}
      %length = memref.dim %data, %c2 : {data}
      %sums = memref.alloc(%tasks) : {sums}
      scf.parallel (%task) = (%c0) to (%tasks) step (%c1) {{
        %total = scf.for %i = %c0 to %length step %lanes iter_args(%sum0 = %zeros) -> ({vector}) {{
          {reads}
          scf.yield %sum{streams} : {vector}
        }}
        vector.store %total, %sums[%task, %c0] : {sums}, {vector}
      }}
      return %sums : {sums}
    }}"""


def measure_bandwidth(threads: int) -> float:
    """The bytes in a second that `threads` threads read from main memory, when they do nothing else."""
    lanes = processors.host().lanes
    # Pages that were never written would all be one page of zeros.
    room = np.ones(_SWEPT_BYTES + ALIGNMENT, np.uint8)
    words = room[-room.ctypes.data % ALIGNMENT :][:_SWEPT_BYTES].view(np.int32)
    durations = []
    for streams in _STREAMS:
        kernel = _compile_text(_reading_kernel(lanes, streams), threads)
        data = words.reshape(_SWEPT_BYTES // _TASK_BYTES, streams, -1)
        durations += time_calls(partial(kernel, data), 0.05)
    return _SWEPT_BYTES / min(durations)
