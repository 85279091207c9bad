"""The stages, and the passes that lead to each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.passes import ModulePass

from unspool.collector import without_collection
from unspool.crashes import reproducible
from unspool.dialects.core import kept, signature
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.frontends.onnx.input_values import fix_values
from unspool.options import EXITS, STAGES, Options, Progress
from unspool.passes import load_pass
from unspool.passes.linalg_rewrites.foreign.detection import NUMBERS, has_foreign_parts
from unspool.passes.rewriting import extensions
from unspool.passes.rewriting.context import Run
from unspool.passes.rewriting.keeping import keep_ops
from unspool.passes.targets.attribute import record_target, target_of

if TYPE_CHECKING:
    from unspool.passes.schedules.cpu.outlining import Library


class _Entry(NamedTuple):
    name: str
    tunes: bool = False
    """It only makes the code faster, and `Options.tuned` can leave it out."""
    rounds: bool = False
    """It changes rounding by more than reordering does, so `Options.exact` leaves it out."""
    settings: Mapping[str, str] = {}
    """Its options, each with the field of `Options` that it comes from."""
    only_with: str | None = None
    """The field of `Options` that asks for it."""


_FUNCTION_PASSES = [_Entry("approximate-math", rounds=True), _Entry("widen-booleans"), _Entry("plan-threads")]
"""What every function of loops goes through, a kernel's too."""
_PASSES = {
    "onnx": [_Entry("onnx-simplify", settings={"exact": "exact"})],
    "torch": [
        _Entry("convert-onnx-to-torch"),
        _Entry("expand-outside-ops"),
        _Entry("torch-fuse-quantized"),
        _Entry("torch-find-composites"),
        _Entry("torch-fuse"),
        _Entry("torch-canonicalize"),
        _Entry("torch-integer-ports", only_with="integer_ports"),
        _Entry("torch-channels-last", settings={"ports": "channels_last"}, only_with="channels_last"),
    ],
    "stablehlo": [_Entry("convert-torch-to-stablehlo")],
    "tosa": [_Entry("torch-channels-last"), _Entry("convert-torch-to-tosa", settings={"extensions": "extensions"})],
    "linalg": [
        _Entry("torch-unpool-to-gather", tunes=True),
        _Entry("torch-skip-hidden-keys", tunes=True, rounds=True),
        _Entry("torch-round-activations", rounds=True),
        _Entry("torch-multiply-int16", tunes=True),
        _Entry("convert-torch-to-linalg"),
    ],
    "loops": [
        _Entry("expand-foreign-ops"),
        _Entry("decompose-linalg"),
        _Entry("store-bfloat16", tunes=True, rounds=True),
        _Entry("fuse-kernels", tunes=True),
        _Entry("assign-layouts", tunes=True),
        _Entry("place-parts", tunes=True),
        _Entry("pack-weights", tunes=True),
        _Entry("schedule-winograd", tunes=True, rounds=True),
        _Entry("fuse-rows", tunes=True),
        _Entry("version-broadcasts", tunes=True),
        _Entry("schedule-kernels", tunes=True),
        _Entry("emit-kernels", tunes=True),
        _Entry("bufferize"),
        _Entry("linalg-to-plain-loops"),
        _Entry("spread-loops", tunes=True),
        *_FUNCTION_PASSES,
        _Entry("plan-memory"),
        _Entry("update-in-place"),
    ],
}
"""For each stage: the passes that lead to it from the stage before, and then rewrite it."""


def _chosen(entries: Sequence[_Entry], options: Options) -> Iterator[ModulePass]:
    """Each is imported only when its turn comes."""
    for entry in entries:
        is_left_out = (entry.tunes and not options.tuned) or (entry.rounds and options.exact)
        if not is_left_out and (entry.only_with is None or getattr(options, entry.only_with)):
            yield load_pass(entry.name)(**{name: getattr(options, field) for name, field in entry.settings.items()})


def passes_to(stage: str, options: Options) -> Iterator[ModulePass]:
    return _chosen(_PASSES[stage], options)


def finish_kernel(module: ModuleOp, options: Options) -> None:
    """Run the passes that are left for a kernel's function which is compiled by itself."""
    run = Run()
    for current in _chosen(_FUNCTION_PASSES, options):
        run.run(current, module)


def stage_of(module: ModuleOp) -> str:
    """The earliest stage that the module has anything of. Kernels count as `linalg`, from which they are made."""
    function = signature.main_function(module)
    names = {op.name for op in module.walk()}
    dialects = {"torch" if extensions.meaning_of(name) else name.partition(".")[0] for name in names}
    for stage in ("onnx", "torch", *EXITS):
        if stage in dialects:
            return stage
    if dialects & {"linalg", "tensor", "kernel"}:
        return "linalg"
    ports = (*function.function_type.inputs, *function.function_type.outputs)
    if all(isinstance(port, MemRefType) for port in ports):
        return "linalg" if has_foreign_parts(module) else "loops"
    if "math" in dialects or any(isinstance(port, NUMBERS) for port in ports):
        return "linalg"
    # A function that computes nothing has no op to tell its stage by; every later pass accepts it.
    return "linalg" if "arith" in dialects or kept.declarations(module) else "torch"


def stages_between(start: str, goal: str) -> tuple[str, ...]:
    if goal not in (*STAGES, *EXITS):
        raise UnspoolError(f"unknown stage {quoted(str(goal))}; choose from {', '.join((*STAGES, *EXITS))}")
    if start in EXITS and start != goal:
        raise UnspoolError(f"the module is {start}, which only other compilers take further")
    if goal in EXITS:
        return () if start == goal else (*stages_between(start, "torch"), goal)
    first = STAGES.index(start)
    if first > STAGES.index(goal):
        raise UnspoolError(f"the module is already at the {start} stage, past {goal}")
    if start in ("linalg", "loops"):
        # Only the first two stages have rewrites of their own, which a module that starts there may not have seen.
        first += 1
    return STAGES[first : STAGES.index(goal) + 1]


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
    stages = stages_between(start, to)
    if options.values:
        if start != "onnx":
            raise UnspoolError(f"values can only be fixed at the onnx stage, and this module is at {start}")
        fix_values(module, options.values)
    if options.extensions and to != "tosa":
        raise UnspoolError("extensions are TOSA's, and go only with that")
    if (options.channels_last or options.integer_ports) and "torch" not in stages:
        raise UnspoolError("the inputs and outputs can only be changed on the way through the torch stage")
    if options.keep:
        keep_ops(module, options.keep)
    if "loops" in stages:
        record_target(module, options.target or target_of(module))
    run = Run(library)
    with without_collection():
        for stage in stages:
            for current in passes_to(stage, options):
                if progress:
                    progress(current.name)
                remake = reload and partial(_input_of, current.name, to, reload, options)
                with reproducible(str(current.pipeline_pass_spec()), remake):
                    run.run(current, module)


class _Reached(BaseException):
    pass


def _input_of(name: str, to: str, reload: Callable[[], ModuleOp], options: Options) -> ModuleOp:
    def stop(following: str) -> None:
        if following == name:
            raise _Reached

    module = reload()
    with suppress(_Reached):
        run_pipeline(module, to, options, stop)
    return module
