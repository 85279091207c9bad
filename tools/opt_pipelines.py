"""`unspool-opt`: the passes that only it has, and the named pipelines from stage to stage."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import combinations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec, ArgSpecConvertible

from unspool.dialects.core.provenance import UNKNOWN
from unspool.dialects.core.walking import all_ops
from unspool.options import EXITS, STAGES, Options
from unspool.pass_lists import Expansions, configured
from unspool.passes import load_pass
from unspool.tools.opt_statistics import PrintOpStats


@dataclass(frozen=True)
class StripDebugInfo(ModulePass):
    """Make every location unknown."""

    name = "strip-debuginfo"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for inner in all_ops(op):
            inner.location = UNKNOWN
            for block in (block for region in inner.regions for block in region.blocks):
                for argument in block.args:
                    argument.location = UNKNOWN


@dataclass(frozen=True)
class _Settings(ArgSpecConvertible):
    """The options of a named pipeline. All but `cpu` are fields of `Options`."""

    name = "a pipeline"

    cpu: str | None = None
    tuned: bool = True
    exact: bool = False
    channels_last: bool = False
    integer_ports: bool = False
    extensions: tuple[str, ...] = ()


def _between(start: str, goal: str, spec: ArgSpec) -> list[ModulePass]:
    """What `unspool compile --emit GOAL` runs on a module of the stage `start`."""
    from unspool.pipeline import passes_to, stages_between

    settings = vars(configured(_Settings, spec)).copy()
    cpu = settings.pop("cpu")
    options = Options(**settings)
    stages = stages_between(start, goal)
    if options.extensions and goal != "tosa":
        raise ValueError("extensions are TOSA's")
    if (options.channels_last or options.integer_ports) and "torch" not in stages:
        raise ValueError("the inputs and outputs can only be changed on the way through the torch stage")

    passes = [current for stage in stages for current in passes_to(stage, options)]
    if goal == "loops" or cpu:
        passes.insert(0, load_pass("set-target")(cpu=cpu))  # type: ignore[call-arg]
    return passes


def _alone(kind: type[ModulePass], spec: ArgSpec) -> list[ModulePass]:
    return [configured(kind, spec)]


_SPANS = [*combinations(STAGES, 2), *((start, goal) for start in ("onnx", "torch") for goal in EXITS)]
PIPELINES = {f"{start}-to-{goal}-pipeline": partial(_between, start, goal) for start, goal in _SPANS}
OWN_PASSES: dict[str, type[ModulePass]] = {kind.name: kind for kind in (PrintOpStats, StripDebugInfo)}
EXPANSIONS: Expansions = {
    **PIPELINES,
    **{name: partial(_alone, kind) for name, kind in OWN_PASSES.items()},
}
