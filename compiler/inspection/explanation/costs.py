"""The run time of a model, charged to its nodes and to the remarks about them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from unspool.inspection.explanation.account import Account
from unspool.inspection.explanation.wiring import Result
from unspool.passes.rewriting.remarks import Note

if TYPE_CHECKING:
    from unspool.runtime.values import ValueInfo

MakeInputs = Callable[[Sequence["ValueInfo"]], Mapping[str, object]]
_PRODUCTS = re.compile(r"conv|matmul|gemm|einsum|attention|lstm|gru|rnn|\.linear$|mm$", re.IGNORECASE)
_PROFILING_SECONDS = 0.5


class Kernel(NamedTuple):
    """A step of the compiled model."""

    kind: str
    nodes: list[int]
    seconds: float


class Measurement(NamedTuple):
    """The default is that of a model which was not run."""

    kernels: Sequence[Kernel] = ()
    shapes: Mapping[str, tuple[int, ...]] = {}
    """Of the inputs that are tensors."""
    threads: int = 0


class CostedRemark(NamedTuple):
    note: Note
    nodes: list[int]
    places: int
    """How often it was made."""
    seconds: float
    """The time of its nodes."""
    result_bytes: int
    """Of the last node of each place. It is the measure of a remark whose nodes only ride in a product's kernel."""


def measure(module: ModuleOp, account: Account, make_inputs: MakeInputs) -> Measurement:
    from unspool.api.compiling import compile
    from unspool.inspection.profiling import profile

    model = compile(module, cache=False)
    feed = make_inputs(model.inputs)
    steps = profile(model, feed, _PROFILING_SECONDS)
    kernels = [Kernel(step.site.kind, account.positions(step.site.nodes), step.seconds) for step in steps]
    shapes = {name: value.shape for name, value in feed.items() if isinstance(value, np.ndarray)}
    return Measurement(kernels, shapes, model.threads)


def seconds_of_nodes(account: Account, kernels: Sequence[Kernel]) -> list[float]:
    """A kernel's time is shared equally by its products, which do nearly all its work, or else by all its nodes."""
    seconds = [0.0] * len(account.nodes)
    for kernel in kernels:
        products = [node for node in kernel.nodes if _PRODUCTS.search(account.nodes[node].op_type)]
        charged = products or kernel.nodes
        for node in charged:
            seconds[node] += kernel.seconds / len(charged)
    return seconds


def ranked_remarks(account: Account, seconds: Sequence[float], results: Mapping[int, Result]) -> list[CostedRemark]:
    """Each remark once, the dearest first: by time, then by bytes, then by number."""
    places: dict[Note, list[list[int]]] = defaultdict(list)
    for note, nodes in account.remarks:
        places[note].append(nodes)
    costed = []
    for note, found in places.items():
        nodes = sorted({node for place in found for node in place})
        ends = {place[-1] for place in found if place}
        result_bytes = sum(results[node].bytes for node in ends if node in results)
        costed.append(CostedRemark(note, nodes, len(found), sum(seconds[node] for node in nodes), result_bytes))
    return sorted(costed, key=lambda remark: (remark.seconds, remark.result_bytes, remark.places), reverse=True)
