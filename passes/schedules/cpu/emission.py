"""The `emit-kernels` pass: builds what the schedules say. It decides nothing.

%y = kernel.fused (%a = %x : ...)               %in = bufferization.to_buffer %x
    attributes {schedule = ...} { ... }    =>   %out = memref.alloc()
                                                func.call @elementwise_0(%in, %out)
                                                %y = bufferization.to_tensor %out
"""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import cast

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects.core.builder import Builder
from unspool.dialects.core.errors import Refusal
from unspool.dialects.repairs.missing_ops import GatherOp, ScatterOp
from unspool.passes.kernels.catalogue import Catalogue, catalogue_of
from unspool.passes.kernels.faults import naming
from unspool.passes.kernels.stored import parts_of
from unspool.passes.kernels.wrapping import kernels_and_groups_in, statements_in
from unspool.passes.rewriting import remarks
from unspool.passes.rewriting.context import Run
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.dead_code import erase, remove_dead_code
from unspool.passes.rewriting.remarks import Topic
from unspool.passes.schedules.cpu.outlining import Library, Name, Outliner, Parameter, Routine, call
from unspool.passes.schedules.cpu.routines import Routines
from unspool.passes.schedules.cpu.units import WorkUnit, kernels_of
from unspool.passes.schedules.cpu.weights import Constants, Weights
from unspool.passes.targets.attribute import target_of

_Calls = list[tuple[Routine, func.FuncOp]]
"""What one unit becomes."""


@dataclass(frozen=True)
class EmitKernels(ModulePass):
    """Turn each scheduled kernel into a function of loops on buffers, and pack the constant weights that it reads."""

    name = "emit-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _emit_kernels(ctx, op)


def _emit_kernels(ctx: Context, module: ModuleOp) -> None:
    library = cast("Library | None", ctx.library) if isinstance(ctx, Run) else None
    statements = (op for function in functions(module) for op in statements_in(function))
    if any(isinstance(op, scf.ParallelOp) for op in statements):
        library = None  # `plan-threads` must see a function that a task calls, to take its threads away.
    outliner = Outliner(module, library)
    worker = ThreadPoolExecutor(1, "unspool-weights")
    try:
        for function in functions(module):
            _emit_in(function, catalogue_of(ctx, function), module, outliner, Constants(worker))
    finally:
        worker.shutdown(cancel_futures=True)


def _emit_in(
    function: func.FuncOp, catalogue: Catalogue, module: ModuleOp, outliner: Outliner, constants: Constants
) -> None:
    routines = Routines(catalogue, target_of(module), constants)
    wanted: list[tuple[WorkUnit, list[Routine]]] = []
    for op in kernels_and_groups_in(function):
        with naming(op):
            unit = WorkUnit.of(op, catalogue)
            if unit and unit.is_scheduled:
                wanted.append((unit, list(routines.of(unit))))

            elif any(map(parts_of, kernels_of(op))):
                raise Refusal("it has no schedule, and a 'part' is in its result or in an input")
    # Equal kernels are all emitted from the body of the first, so none is erased before every function is there.
    calls: dict[Operation, _Calls] = {}
    for unit, found in wanted:
        with naming(unit.op):
            calls[unit.op] = [(routine, outliner.function_for(routine)) for routine in found]
    if remarks.are_collected():
        _remark_on_gathers([unit for unit, _ in wanted], calls)

    with Builder() as builder:
        wholes: dict[Name, SSAValue] = {}
        made: dict[Name, SSAValue] = {}
        for unit, _ in wanted:
            builder.before(unit.op)
            for routine, callee in calls[unit.op]:
                inputs = [_input(name, parameter, made, constants) for name, parameter in routine.inputs.items()]
                made |= call(callee, routine, inputs, wholes)
    for unit, _ in reversed(wanted):
        for result, own in zip(unit.op.results, unit.members[-1].op.results):
            if own in made:
                result.replace_all_uses_with(made[own])
        erase(unit.op)
    remove_dead_code(function)


def _input(name: Name, parameter: Parameter, made: Mapping[Name, SSAValue], constants: Constants) -> SSAValue:
    """Weights are constants, unless an earlier call has packed them."""
    if not isinstance(name, Weights):
        return name
    return made[name] if name in made else constants.value(name, parameter.type)


def _remark_on_gathers(units: list[WorkUnit], calls: dict[Operation, _Calls]) -> None:
    @cache
    def gathers(function: func.FuncOp) -> bool:
        return any(isinstance(op, GatherOp | ScatterOp) for op in function.walk())

    for unit in units:
        if any(gathers(function) for _, function in calls[unit.op]):
            if any(member.kernel.body.gathered for member in unit.members):
                reason = "it reads at indices that it computes, so vectors are filled lane by lane"
            else:
                reason = "neighbouring lanes are not neighbours in memory, so they are moved one by one"
            remarks.remark(unit.op, Topic.GATHER, reason)
