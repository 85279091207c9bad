"""Compares a compiled model with another engine, and finds the node at which the two part."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from onnx import ModelProto
from xdsl.ir import Operation

from unspool import pipeline
from unspool.api.sessions.stand_in import is_standing_in
from unspool.dialects.core import provenance, signature
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.dialects.onnx import bookkeeping as kept
from unspool.driver.sources import source_of
from unspool.frontends import loading, programs
from unspool.frontends.onnx.exporter import export_onnx

if TYPE_CHECKING:
    from unspool.frontends.model_files import ModelLike
    from unspool.inspection.tolerance import Compare
    from unspool.runtime.values import Feed, Value

Run = Callable[[ModelProto], Sequence["Value"]]


class Runner(Protocol):
    """A compiled model, or a back end's."""

    def run(self, inputs: Feed, /) -> list[Value]: ...


class NoReference(UnspoolError):
    """No other engine can run the model."""


def _onnx_runtime(model: ModelProto, feed: Feed) -> list[Value]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Its own rewrites are no part of the specification, and some of them change results.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return session.run(None, dict(feed))


def _onnx_reference(model: ModelProto, feed: Feed) -> list[Any]:
    from onnx.reference import ReferenceEvaluator

    return list(ReferenceEvaluator(model).run(None, dict(feed)))


def _has_onnx_runtime() -> bool:
    """Where unspool stands in for it, unspool would be its own judge."""
    return not is_standing_in() and importlib.util.find_spec("onnxruntime") is not None


def run_reference(model: ModelProto, feed: Feed) -> tuple[str, list[Value]]:
    """The name and the outputs of the first reference that is installed and can run the model."""
    engines = {"ONNX Runtime": _onnx_runtime} if _has_onnx_runtime() else {}
    complaints = []
    for name, engine in {**engines, "onnx.reference": _onnx_reference}.items():
        try:
            return name, engine(model, feed)
        except Exception as error:  # each engine has kinds of its own
            complaints.append(f"\n  {name}: {str(error).strip().partition(chr(10))[0][:300]}")
    raise NoReference("no reference can run the model:" + "".join(complaints))


class Divergence(NamedTuple):
    node: str
    tensor: str
    how: str


class Subject:
    """A model whose inner tensors can be made its outputs."""

    def __init__(self, given: ModelLike) -> None:
        programs.refuse_program(given)
        source = source_of(given)
        module = source.load({})
        if pipeline.stage_of(module) in ("linalg", "loops") or any(op.name[:6] == "torch." for op in module.walk()):
            raise UnspoolError(f"a reference needs an ONNX model, and {source.file.name} is past the onnx stage")
        original = None if kept.EXTERNAL_DATA in module.attributes else source.proto()
        self.model = export_onnx(module, trust_size_names=True) if original is None else original
        if original is None:
            module = loading.load(self.model)
        produced = {name for node in self.model.graph.node for name in node.output if name}
        self.producers: dict[str, Operation] = {
            name: op
            for op in signature.main_function(module).body.block.ops
            for name in kept.strings_in(op.attributes.get(kept.OUTPUTS))
            if name in produced and op.name != "onnx.Constant"
        }
        """In the order in which they are computed."""

    def run(self, feed: Feed) -> tuple[str, list[Value]]:
        """The name of the reference, and its outputs."""
        return run_reference(self.model, feed)

    def exposing(self, names: Sequence[str]) -> ModelProto:
        probe = ModelProto()
        probe.CopyFrom(self.model)
        del probe.graph.output[:]
        for name in names:
            probe.graph.output.add(name=name)
        return probe

    def _ancestors(self, name: str) -> set[Operation]:
        found = set()
        pending = [self.producers[name]]
        while pending:
            if (op := pending.pop()) not in found:
                found.add(op)
                owners = (value.owner for inner in op.walk() for value in inner.operands)
                pending += (owner for owner in owners if isinstance(owner, Operation))
        return found

    def blame(
        self, output: str, build: Callable[[ModelProto], Runner], feed: Feed, compare: Compare
    ) -> tuple[str | None, str]:
        """The first node that differs from the reference, and how; or None, and why there is none."""
        found = self.first_divergence(
            output, lambda probe: build(probe).run(feed), lambda probe: run_reference(probe, feed)[1], compare
        )
        if found is None:
            return None, "every node agrees with the reference, so the expected outputs may be at fault"
        return found.node, f"in {quoted(found.tensor)}, {found.how}"

    def first_divergence(self, output: str, ours: Run, theirs: Run, compare: Compare) -> Divergence | None:
        """The first node before `output` whose values differ. None if the two engines agree on all of them."""
        if output not in self.producers:
            return None
        ancestors = self._ancestors(output)
        names = [name for name, op in self.producers.items() if op in ancestors]
        expected = dict(zip(names, theirs(self.exposing(names))))

        def first_among(probed: Sequence[str]) -> Divergence | None:
            for name, found in zip(probed, ours(self.exposing(probed))):
                if how := compare(found, expected[name]):
                    return Divergence(provenance.describe(self.producers[name]), name, how)
            return None

        if culprit := first_among(names):
            return culprit
        # Exposing every tensor prevents fusion, and with it any fault of fusion. Bisect, exposing one at a time.
        probed = output
        while True:
            before = self._ancestors(probed)
            if found := first_among([probed]):
                culprit = found
                names = [name for name in names if self.producers[name] in before and name != probed]
            else:
                names = [name for name in names if self.producers[name] not in before]
            if not names:
                return culprit
            probed = names[len(names) // 2]
