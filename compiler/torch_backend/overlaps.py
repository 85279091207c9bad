"""Calls in which a tensor that the graph changes overlaps another, or itself.

AOTAutograd compiles for the overlaps and the offsets of the traced call, and nothing holds later calls to those. So
PyTorch runs such a call itself.
"""

from __future__ import annotations

import logging
import operator
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import permutations

import torch as pytorch
from torch.fx import GraphModule, Node

from unspool.frontends.torch.tensors import Example, hint, is_strided


def _extent(x: pytorch.Tensor) -> tuple[int, int]:
    """The address of its first byte, and the one after its last."""
    reach = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride()))
    return x.data_ptr(), x.data_ptr() + (reach + 1) * x.itemsize


def _overlap(a: pytorch.Tensor, b: pytorch.Tensor) -> bool:
    starts, ends = zip(_extent(a), _extent(b))
    return max(starts) < min(ends)


def _may_overlap_itself(x: pytorch.Tensor) -> bool:
    """As windows do, or what is expanded."""
    reach = 0
    for stride, size in sorted(zip(map(hint, x.stride()), map(hint, x.shape))):
        if size > 1 and stride <= reach:
            return hint(x.numel()) > 0
        reach += (size - 1) * stride
    return False


def _sharing(arguments: Sequence[object], tensors: Sequence[int]) -> list[list[int]]:
    """The groups of several tensors in one storage, by their positions."""
    storages = [pytorch._C._storage_address(arguments[at]) for at in tensors]
    if len(set(storages)) == len(storages):
        return []
    groups: dict[int, list[int]] = {}
    for at, storage in zip(tensors, storages):
        groups.setdefault(storage, []).append(at)
    return [group for group in groups.values() if len(group) > 1]


def _plain_tensors(arguments: Sequence[object]) -> list[int]:
    """Their positions."""
    plain = (pytorch.Tensor, pytorch.nn.Parameter)
    return [at for at, x in enumerate(arguments) if type(x) in plain and is_strided(x)]


def _has_overlap(arguments: Sequence[object], tensors: Sequence[int], changed: Collection[int]) -> bool:
    pairs = ((a, b) for group in _sharing(arguments, tensors) for a, b in permutations(group, 2) if a in changed)
    return any(_overlap(arguments[a], arguments[b]) for a, b in pairs)


def _written_by(node: Node) -> pytorch.Tensor | None:
    """The example of what a node of Dynamo's graph changes in place."""
    name = node.target if isinstance(node.target, str) else getattr(node.target, "__name__", "")
    is_write = node.target is operator.setitem or (name.endswith("_") and not name.endswith("__"))
    first = node.args[0] if node.args and is_write else None
    example = first.meta.get("example_value") if isinstance(first, Node) else None
    return example if is_strided(example) else None


def writes_where_memory_overlaps(graph: GraphModule, traced: Sequence[Example]) -> bool:
    """Whether Dynamo's graph is seen to do that, so that AOTAutograd need not trace it. It may even crash on it."""
    if any(x is not None and _may_overlap_itself(x) for x in map(_written_by, graph.graph.nodes)):
        return True
    examples = [node.meta.get("example_value") for node in graph.graph.find_nodes(op="placeholder")]
    tensors = _plain_tensors(traced)
    changed = [
        at for at in tensors if examples[at] is not None and not examples[at].is_inference() and examples[at]._version
    ]
    return _has_overlap(traced, tensors, changed)


def in_pytorch(graph: GraphModule) -> Callable[..., object]:
    @cache
    def remark() -> None:
        logging.getLogger("unspool").warning(
            "remark: a call runs in PyTorch: a tensor that it changes overlaps another, or itself"
        )

    def call(*arguments: object) -> object:
        remark()
        return graph.forward(*arguments)

    return call


def guarded_against_overlaps(
    compiled: Callable[..., object], graph: GraphModule, traced: Sequence[Example], changes: Sequence[bool]
) -> Callable[..., object]:
    """`graph` is Dynamo's. `changes` says of each of AOTAutograd's inputs whether it is changed."""
    tensors = _plain_tensors(traced)
    has_same_inputs = len(changes) == len(traced)
    changed = {at for at in tensors if not has_same_inputs or changes[at]}
    eager = in_pytorch(graph)
    if not has_same_inputs and _sharing(traced, tensors):
        return eager  # It has replaced inputs that may overlap by their base, and reads them at fixed offsets.
    if has_same_inputs and any(_may_overlap_itself(traced[at]) for at in changed):
        return eager

    def call(*arguments: object) -> object:
        return (eager if _has_overlap(arguments, tensors, changed) else compiled)(*arguments)

    return call
