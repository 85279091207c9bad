"""`partition`: a model as parts for a back end, and a host that calls them."""

from __future__ import annotations

import difflib
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, cast

from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Operation

from unspool import pipeline
from unspool.api.lowering import lower
from unspool.dialects import onnx, torch
from unspool.dialects.core import kept, provenance, signature
from unspool.dialects.core.errors import Refusal, Rejected, UnspoolError, quoted, require
from unspool.dialects.core.walking import all_ops
from unspool.frontends.model_files import ModelLike
from unspool.options import EXITS, listed_names
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.onnx_to_torch.tracing import OnnxAnalysis
from unspool.passes.partitioning.graph import does_work
from unspool.passes.partitioning.outlining import Outliner, Part, replace_by_calls
from unspool.passes.partitioning.placement import numbered_parts
from unspool.passes.partitioning.units import form_units
from unspool.passes.rewriting.keeping import standard_ops

Supports: TypeAlias = Callable[[Operation], object]
"""It declines an op by returning False, or with a reason through `require`."""


class Partition(NamedTuple):
    parts: dict[str, ModuleOp]
    """Each is a whole model, at the stage of the host. They are in the order in which they run."""
    host: ModuleOp
    """It calls each part as a kept op of that name."""
    declined: dict[str, str]
    """For each node that is left on the host: why."""


def _by_names(names: Collection[str]) -> Supports:
    """A `torch` op also goes by the ONNX ops that it came from."""
    known = {*standard_ops(), *torch.DEFINITIONS, *(f"torch.{name}" for name in torch.DEFINITIONS)}
    for name in names:
        if name not in known and "." not in name.removeprefix("torch."):
            close = difflib.get_close_matches(name, [*known, *EXITS], 1)
            hint = f"; did you mean {quoted(close[0])}?" if close else ""
            raise UnspoolError(f"{quoted(name)} is no op of ONNX or of the torch dialect{hint}")

    def supports(op: Operation) -> None:
        if isinstance(op, onnx.OnnxOp):
            own = [f"{op.domain}.{op.op_type}".lstrip(".")]
        else:
            own = [op.name, op.name.removeprefix("torch."), *(node.op_type for node in provenance.origins(op.location))]
        require(any(name in names for name in own), "it is not among the ops that are named")

    return supports


def _by_exit(way: str, outliner: Outliner) -> Supports:
    ports = [port for port in signature.inputs(outliner.function) if isinstance(port.type, TensorType)]
    open_inputs = [port.name for port in ports if not cast(TensorType, port.type).has_static_shape()]
    if way == "tosa" and open_inputs:
        advice = f"TOSA takes no op that the open sizes of {quoted(open_inputs[0])} reach; give them with --shape"
        warnings.warn(advice, stacklevel=1)

    def supports(op: Operation) -> None:
        if op not in outliner.positions:
            return  # It was lowered with the op that it stands in.
        try:
            pipeline.run_pipeline(Part(outliner, [op]).as_module(), way)
        except UnspoolError as error:
            first = error.diagnostics[0].message if isinstance(error, Rejected) else str(error)
            reason = first.rpartition(": ")[2]
            is_past_fixing = "--shape" in reason and not open_inputs
            raise Refusal("one of its sizes depends on data" if is_past_fixing else reason) from None

    return supports


def _as_function(supports: Supports | str | Iterable[str], outliner: Outliner) -> Supports:
    if callable(supports):
        return supports
    names = listed_names(supports)
    if not names:
        raise UnspoolError(f"`supports` is a function of an op, {' or '.join(map(quoted, EXITS))}, or names of ops")
    return _by_exit(names[0].lower(), outliner) if len(names) == 1 and names[0].lower() in EXITS else _by_names(names)


def _why_declined(op: Operation, supports: Supports, outliner: Outliner) -> str | None:
    try:
        for inner in filter(does_work, all_ops(op)):
            require(kept.KEPT not in inner.attributes, "it is kept")
            is_random = getattr(inner, "is_random", False) or isinstance(
                inner, (torch.entropy.op, torch.call_number.op)
            )
            require(not is_random, "its random numbers follow from the host's calls")
            verdict = supports(inner)
            require(verdict is None or verdict, "the back end does not support it")
        Part(outliner, [op])  # It refuses what cannot pass to or from the host.
    except Refusal as refusal:
        return str(refusal)
    return None


def _nodes_of(op: Operation) -> list[str]:
    return [origin.name for origin in provenance.origins(op.location)] or [provenance.describe(op)]


def partition(
    source: ModelLike,
    supports: Supports | str | Iterable[str],
    stage: str = "torch",
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    *,
    least: int = 1,
) -> Partition:
    """Split a model into as few parts as can be, of the ops that a back end supports, and a host that has the rest.

    `supports` is asked about each op of the `stage`, "torch" or "onnx". It may also be "tosa" or "stablehlo", or the
    names of ops. A part of fewer than `least` ops stays on the host.
    """
    if stage not in ("onnx", "torch"):
        raise UnspoolError(f"a model is partitioned at the stage onnx or torch, not at {quoted(str(stage))}")
    host = lower(source, stage, shapes=shapes)
    function = signature.main_function(host)
    units = form_units(function)
    outliner = Outliner(host, (OnnxAnalysis if stage == "onnx" else Analysis)(function))
    asked = _as_function(supports, outliner)

    reasons: dict[Operation, str] = {}
    for members in units.values():
        own = {op: reason for op in members if (reason := _why_declined(op, asked, outliner))}
        if own:
            with_it = f"it is quantised together with {provenance.describe(next(iter(own)))}, which stays on the host"
            reasons |= dict.fromkeys(members, with_it) | own

    parts: dict[str, Part] = {}
    for members in numbered_parts(function, {last: unit for last, unit in units.items() if last not in reasons}):
        if len(members) < least:
            reasons |= dict.fromkeys(members, f"its part would have only {len(members)} of the least {least} ops")
        else:
            parts[f"part_{len(parts)}"] = Part(outliner, members)
    declined = {node: reasons[op] for op in function.body.block.ops if op in reasons for node in _nodes_of(op)}
    modules = {name: part.as_module() for name, part in parts.items()}
    replace_by_calls(outliner, parts)
    return Partition(modules, host, declined)
