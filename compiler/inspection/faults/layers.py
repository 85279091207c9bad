"""Tells a fault in a quantised model from drift.

Two right engines may round a number near a tie in different ways. That one step changes many numbers of the next layer,
and after some layers the outputs are as far apart as either is from the network in floats. So each layer is judged by
itself, on the inputs that it has in the reference.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from onnx import ModelProto, NodeProto

from unspool.dialects.core import provenance
from unspool.dialects.core.errors import quoted
from unspool.inspection.faults.cutting import Cutter, reads
from unspool.inspection.references import Runner, Subject, run_reference
from unspool.inspection.tolerance import Compare, within_steps
from unspool.runtime.values import Feed, Value

_LEAST_DRIFT = 1e-3
_MOST_GROWTH = 2
"""Two runs that both drift are about 1.4 times as far from each other as each is from a third."""


def _rounds(node: NodeProto) -> bool:
    return node.op_type.startswith(("QuantizeLinear", "DynamicQuantizeLinear", "QLinear", "QGemm"))


def is_quantized(model: ModelProto) -> bool:
    return any(map(_rounds, model.graph.node))


def _layers(model: ModelProto) -> list[list[int]]:
    """The positions of each node that rounds, with the nodes that lead to it and are in no earlier layer.

    A `DequantizeLinear` is in every layer that reads it, so that a back end sees the integers.
    """
    nodes = model.graph.node
    makers = {name: position for position, node in enumerate(nodes) for name in node.output}
    ends = [[position] for position, node in enumerate(nodes) if _rounds(node)]
    ends.append([makers[port.name] for port in model.graph.output if port.name in makers])
    taken: set[int] = set()
    layers = []
    for end in ends:
        members = [position for position in dict.fromkeys(end) if position not in taken]
        for position in members:
            sources = {makers[name] for name in reads(nodes[position]) if name in makers}
            members += sorted(sources - taken - set(members))
        taken.update(at for at in members if nodes[at].op_type not in ("DequantizeLinear", "Constant"))
        layers.append(members)
    return list(filter(None, layers))


def _distance(a: Value, b: Value) -> float:
    """The root mean square of the difference, as a share of that of `b`."""
    first, second = np.asarray(a, np.float64), np.asarray(b, np.float64)
    if first.shape != second.shape:
        return np.inf
    return float(np.linalg.norm(first - second) / (np.linalg.norm(second) or 1))


def first_fault(
    subject: Subject,
    build: Callable[[ModelProto], Runner],
    feed: Feed,
    whole: Sequence[Value],
    compare: Compare,
    steps: int,
) -> tuple[str | None, str] | None:
    """The node at fault and how, or None if the outputs of the `whole` model differ only by drift."""
    cutter = Cutter(subject, feed)
    nodes = subject.model.graph.node
    results = [port.name for port in subject.model.graph.output]
    shared = {name for node in nodes if node.op_type == "DequantizeLinear" for name in node.output} - set(results)
    codes = {name for node in nodes if _rounds(node) for name in node.output}
    chained: dict[str, Value] = {}
    for positions in _layers(subject.model):
        layer = cutter.part(positions, hidden=shared)
        if layer is None:
            continue  # Nothing reads it, or it is a constant.
        given = cutter.feed_of(layer)
        names = [port.name for port in layer.graph.output]
        runner = build(layer)
        for name, found, expected in zip(names, runner.run(given), run_reference(layer, given)[1]):
            if (
                name in codes
                and isinstance(found, np.ndarray)
                and isinstance(expected, np.ndarray)
                and "int" in expected.dtype.name
            ):
                found = within_steps(found, expected, steps)
            if how := compare(found, expected):
                around = [
                    subject.producers.get(nodes[at].output[0])
                    for at in sorted(positions)
                    if nodes[at].output[0] not in shared
                ]
                location = provenance.fused(op.location for op in around if op is not None)
                return provenance.describe(location), f"in {quoted(name)}, from the reference's own inputs, {how}"
        chained.update(zip(names, runner.run({name: chained.get(name, x) for name, x in given.items()})))

    # A fault may also lie between the layers, as in a buffer that two of them share.
    for name, found, expected in zip(results, whole, subject.run(feed)[1]):
        if compare(found, expected) and name in chained:
            drift = max(_distance(chained[name], expected), _LEAST_DRIFT)
            if not _distance(found, expected) <= _MOST_GROWTH * drift:
                return None, "each layer is right by itself, and together they differ by more than they drift"
    return None
