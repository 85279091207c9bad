"""The stages, and the passes that lead to each."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING

from xdsl.context import Context
from xdsl.dialects.builtin import MemRefType, ModuleOp

from unspool.collector import without_collection
from unspool.crashes import reproducible
from unspool.dialects.core import kept, signature
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.frontends.onnx.input_values import fix_values
from unspool.options import STAGES, Options, Progress
from unspool.passes import load_pass
from unspool.passes.drivers.keeping import keep_ops
from unspool.passes.targets.attribute import record_target, target_of

if TYPE_CHECKING:
    from unspool.passes.schedules.cpu.outlining import Library

_KERNEL_PASSES = [
    "fuse-kernels",
    "assign-layouts",
    "pack-weights",
    "schedule-winograd",
    "fuse-rows",
    "version-broadcasts",
    "schedule-kernels",
    "emit-kernels",
]
_FUNCTION_PASSES = ["approximate-math", "widen-booleans", "plan-threads"]
"""What every function of loops goes through, a kernel's too."""
_PASSES = {
    "onnx": ["onnx-simplify"],
    "torch": [
        "convert-onnx-to-torch",
        "torch-find-composites",
        "torch-regroup-attention",
        "torch-decompose",
        "torch-fuse",
    ],
    "linalg": ["torch-unpool-to-gather", "torch-round-activations", "convert-torch-to-linalg"],
    "loops": [
        "decompose-linalg",
        *_KERNEL_PASSES,
        "bufferize",
        "linalg-to-plain-loops",
        "spread-loops",
        *_FUNCTION_PASSES,
        "plan-memory",
    ],
}
"""For each stage: the passes that lead to it from the stage before, and then rewrite it."""
_TUNING = {"torch-unpool-to-gather", *_KERNEL_PASSES, "spread-loops"}
_INEXACT = {"torch-round-activations", "schedule-winograd", "approximate-math"}


def passes_to(stage: str, options: Options) -> list[str]:
    left_out: set[str] = set()
    if not options.tuned:
        left_out |= _TUNING
    if options.exact:
        left_out |= _INEXACT
    return [name for name in _PASSES[stage] if name not in left_out]


def function_passes(options: Options) -> list[str]:
    """Those that finish a kernel's function which is compiled by itself."""
    return [name for name in passes_to("loops", options) if name in _FUNCTION_PASSES]


def stage_of(module: ModuleOp) -> str:
    """The earliest stage that the module has anything of. Kernels count as `linalg`, from which they are made."""
    function = signature.main_function(module)
    dialects = {op.name.partition(".")[0] for op in module.walk()}
    for stage in ("onnx", "torch"):
        if stage in dialects:
            return stage
    if dialects & {"linalg", "tensor", "kernel"}:
        return "linalg"
    ports = (*function.function_type.inputs, *function.function_type.outputs)
    if all(isinstance(port, MemRefType) for port in ports):
        return "loops"
    # A function that computes nothing has no op to tell its stage by; every later pass accepts it.
    return "linalg" if "arith" in dialects or kept.declarations(module) else "torch"


def _stages_between(start: str, goal: str) -> tuple[str, ...]:
    if goal not in STAGES:
        raise UnspoolError(f"unknown stage {quoted(str(goal))}; choose from {', '.join(STAGES)}")
    first = STAGES.index(start)
    if first > STAGES.index(goal):
        raise UnspoolError(f"the module is already at the {start} stage, past {goal}")
    if start in ("linalg", "loops"):
        # Only the first two stages have rewrites of their own, which a module that starts there may not have seen.
        first += 1
    return STAGES[first : STAGES.index(goal) + 1]


def run_pass(name: str, module: ModuleOp, options: Options, library: Library | None = None) -> None:
    if name == "emit-kernels":
        from unspool.passes.schedules.cpu.emission import emit_kernels

        emit_kernels(module, library)
    elif name == "onnx-simplify":
        load_pass(name)(exact=options.exact).apply(Context(), module)  # type: ignore[call-arg]
    else:
        load_pass(name)().apply(Context(), module)


def run_pipeline(
    module: ModuleOp,
    to: str,
    options: Options | None = None,
    progress: Progress | None = None,
    *,
    library: Library | None = None,
    reload: Callable[[], ModuleOp] | None = None,
) -> None:
    """Lower `module` in place. `progress` is told the name of each pass before it runs.

    With a `library`, the kernels' functions go there, and the module only declares them. `reload` gives the module
    once more as it is now, for the reproducer of a pass that crashes.
    """
    options = options or Options()
    start = stage_of(module)
    stages = _stages_between(start, to)
    if options.values:
        if start != "onnx":
            raise UnspoolError(f"values can only be fixed at the onnx stage, and this module is at {start}")
        fix_values(module, options.values)
    if options.keep:
        keep_ops(module, options.keep)
    with without_collection():
        for stage in stages:
            if stage == "loops":
                record_target(module, options.target or target_of(module))
            with _shared_analyses(stage):
                for name in passes_to(stage, options):
                    if progress:
                        progress(name)
                    spelling = f"{name}{{exact=true}}" if name == "onnx-simplify" and options.exact else name
                    with reproducible(spelling, reload and partial(_input_of, name, reload, options)):
                        run_pass(name, module, options, library)


class _Reached(BaseException):
    pass


def _input_of(name: str, reload: Callable[[], ModuleOp], options: Options) -> ModuleOp:
    def stop(following: str) -> None:
        if following == name:
            raise _Reached

    module = reload()
    with suppress(_Reached):
        run_pipeline(module, STAGES[-1], options, stop)
    return module


def _shared_analyses(stage: str) -> AbstractContextManager[None]:
    if stage != "loops":
        return nullcontext()
    from unspool.passes.kernels.catalogue import shared_catalogues

    return shared_catalogues()
