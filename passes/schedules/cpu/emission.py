"""The `emit-kernels` pass: builds what the schedules say. It decides nothing.

%y = kernel.fused (%a = %x : ...)               %in = bufferization.to_buffer %x
    attributes {schedule = ...} { ... }    =>   %out = memref.alloc()
                                                func.call @elementwise_0(%in, %out)
                                                %y = bufferization.to_tensor %out
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects.core.builder import Builder
from unspool.dialects.repairs.missing_ops import GatherOp, ScatterOp
from unspool.passes.drivers import remarks
from unspool.passes.drivers.conversion import functions
from unspool.passes.drivers.dead_code import remove_dead_code
from unspool.passes.drivers.remarks import Topic
from unspool.passes.kernels.catalogue import catalogue_of, shared_catalogues
from unspool.passes.kernels.faults import naming
from unspool.passes.kernels.wrapping import kernels_and_groups_in, replace, statements_in
from unspool.passes.schedules.cpu.outlining import Library, Name, Outliner, Routine, call
from unspool.passes.schedules.cpu.routines import Routines
from unspool.passes.schedules.cpu.scheduling import ScheduleKernels
from unspool.passes.schedules.cpu.steps import Step
from unspool.passes.schedules.cpu.weights import Constants, Weights
from unspool.passes.targets.attribute import target_of

_Calls = list[tuple[Routine, func.FuncOp]]
"""What one step becomes."""


@dataclass(frozen=True)
class EmitKernels(ModulePass):
    """Turn each scheduled kernel into a function of loops on buffers, and pack the constant weights that it reads."""

    name = "emit-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        emit_kernels(op)


@dataclass(frozen=True)
class TileAndVectorize(ModulePass):
    """Run `schedule-kernels`, and then `emit-kernels`."""

    name = "tile-and-vectorize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with shared_catalogues():
            ScheduleKernels().apply(ctx, op)
            emit_kernels(op)


def emit_kernels(module: ModuleOp, library: Library | None = None) -> None:
    statements = (op for function in functions(module) for op in statements_in(function))
    if any(isinstance(op, scf.ParallelOp) for op in statements):
        library = None  # `plan-threads` must see a function that a task calls, to take its threads away.
    outliner = Outliner(module, library)
    worker = ThreadPoolExecutor(1, "unspool-weights")
    try:
        for function in functions(module):
            _emit_in(function, module, outliner, Constants(worker))
    finally:
        worker.shutdown(cancel_futures=True)


def _emit_in(function: func.FuncOp, module: ModuleOp, outliner: Outliner, constants: Constants) -> None:
    catalogue = catalogue_of(function)
    routines = Routines(catalogue, target_of(module), constants)
    wanted: list[tuple[Step, list[Routine]]] = []
    for op in kernels_and_groups_in(function):
        with naming(op):
            step = Step.of(op, catalogue)
            if step and step.is_scheduled:
                wanted.append((step, list(routines.of(step))))

    # Equal kernels are all emitted from the body of the first, so none is erased before every function is there.
    calls: dict[Operation, _Calls] = {}
    for step, found in wanted:
        with naming(step.op):
            calls[step.op] = [(routine, outliner.function_for(routine)) for routine in found]
    if remarks.are_collected():
        _remark_on_gathers([step for step, _ in wanted], calls)

    with Builder() as builder:
        results = {}
        for step, _ in wanted:
            builder.before(step.op)
            results[step.op] = _call_all(calls[step.op], constants)
    for op, values in results.items():
        replace(op, values)
    remove_dead_code(function)


def _call_all(calls: _Calls, constants: Constants) -> list[SSAValue]:
    """The outputs of the last call. Those before it pack weights."""
    packed: dict[Name, SSAValue] = {}
    outputs: list[SSAValue] = []
    for routine, function in calls:
        inputs = []
        for name, parameter in routine.inputs.items():
            if isinstance(name, Weights):
                inputs.append(packed[name] if name in packed else constants.value(name, parameter.type))
            else:
                inputs.append(name)
        outputs = call(function, routine, inputs)
        packed.update(zip(routine.outputs, outputs))
    return outputs


def _remark_on_gathers(steps: list[Step], calls: dict[Operation, _Calls]) -> None:
    @cache
    def gathers(function: func.FuncOp) -> bool:
        return any(isinstance(op, GatherOp | ScatterOp) for op in function.walk())

    for step in steps:
        if any(gathers(function) for _, function in calls[step.op]):
            if any(member.kernel.body.gathered for member in step.members):
                reason = "it reads at indices that it computes, so vectors are filled lane by lane"
            else:
                reason = "neighbouring lanes are not neighbours in memory, so they are moved one by one"
            remarks.remark(step.op, Topic.GATHER, reason)
