"""Runs hand-written MLIR of the loops stage, with no pass in between."""

import pytest

from unspool import parse_mlir
from unspool.codegen.native import llvm_threads, start_program
from unspool.frontends.mlir.upgrade import upgrade
from unspool.passes.targets import processors
from unspool.passes.targets.attribute import record_target
from unspool.runtime.executable import Executable
from unspool.runtime.loader import missing_on_host

ENDLESS = """
func.func @main(%go: memref<i1>) -> memref<i1> {
  scf.while () : () -> () {
    %more = memref.load %go[] : memref<i1>
    scf.condition(%more)
  } do {
    scf.yield
  }
  return %go : memref<i1>
}"""


def parse(text, cpu="host"):
    module = parse_mlir(text, "test.mlir")
    record_target(module, processors.named(cpu))
    upgrade(module)  # As stored text is, which has its target from the start.
    return module


def runs_here(cpu):
    target = processors.named(cpu)
    return target.triple == processors.host().triple and not missing_on_host(target)


def where_it_runs(cpu):
    """A parameter whose tests are reported as skipped on a processor that cannot run them."""
    return pytest.param(cpu, marks=pytest.mark.skipif(not runs_here(cpu), reason=f"this processor cannot run {cpu}"))


def build_program(module, *, profile=False):
    with llvm_threads() as workers:
        return start_program(module, workers, profile=profile).result()


def executable(text, cpu="host", threads=2, profile=False):
    if not runs_here(cpu):
        pytest.skip(f"this processor cannot run code for {cpu}")
    return Executable.load(build_program(parse(text, cpu), profile=profile), threads)


def elementwise(body, inputs, output, lanes=0):
    """A module that applies `body`, from %x0, %x1, ... to %y, to arrays of one length: a multiple of `lanes`.

    In `body`, `T(f32)` stands for f32 or for a vector of it.
    """

    def shaped(element):
        return f"vector<{lanes}x{element}>" if lanes else element

    def access(element):
        return f"memref<?x{element}>" + (f", {shaped(element)}" if lanes else "")

    for element in ("i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64", "index"):
        body = body.replace(f"T({element})", shaped(element))
    dialect = "vector" if lanes else "memref"
    arguments = ", ".join(f"%a{k}: memref<?x{element}>" for k, element in enumerate(inputs))
    loads = "\n".join(f"%x{k} = {dialect}.load %a{k}[%i] : {access(element)}" for k, element in enumerate(inputs))
    return f"""
    func.func @main({arguments}) -> memref<?x{output}> {{
      %c0 = arith.constant 0 : index
      %step = arith.constant {lanes or 1} : index
      %n = memref.dim %a0, %c0 : memref<?x{inputs[0]}>
      %out = memref.alloc(%n) : memref<?x{output}>
      scf.for %i = %c0 to %n step %step {{
        {loads}
        {body}
        {dialect}.store %y, %out[%i] : {access(output)}
      }}
      return %out : memref<?x{output}>
    }}"""
