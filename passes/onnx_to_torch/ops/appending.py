"""A Loop that grows a tensor by Concat, in linear time.

`v = Concat(v, part)` copies all of `v` on every trip. Here the loop carries a buffer with room to spare, and how much
of it is used. The body still sees `v`, as a slice of the buffer, which is only made if something else reads it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from xdsl.ir import Block, SSAValue

from unspool.dialects import onnx, torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.torch import Step, Tensor
from unspool.passes.analysis.shapes import yielded
from unspool.passes.functions.conditions import truth
from unspool.passes.onnx_to_torch.registry import Node, lower_ops

if TYPE_CHECKING:
    from unspool.dialects.torch.forms import Carried

_COUNTERS = 2
"""A body takes the iteration's number and the condition before the carried values."""


class _Append(NamedTuple):
    axis: int
    parts: Sequence[SSAValue]


class _ChangesShape(Exception):
    """The Concat does more than add to one axis. It may, if its first operand is empty."""


def _find_appends(body: Block, initial: Sequence[Carried]) -> dict[int, _Append]:
    """By position: the carried values whose next value is a Concat that starts with them."""
    found = {}
    for position, (value, following) in enumerate(zip(initial, yielded(body)[1:])):
        op = following.owner
        is_concat = isinstance(op, onnx.OnnxOp) and (op.domain, op.op_type) == ("", "Concat")
        if isinstance(op, onnx.OnnxOp) and is_concat and op.operands[0] is body.args[_COUNTERS + position]:
            axis = op.python_attributes().get("axis", 1)
            if isinstance(value, Tensor) and -value.rank <= axis < value.rank:
                found[position] = _Append(value.axis(axis), op.operands[1:])
    return found


def _used_part(buffer: Tensor, length: Tensor, axis: int) -> Tensor:
    return buffer.narrow(axis, 0, dims.clamp(length.item(), 0, buffer.shape[axis]))


def _append(buffer: Tensor, used: Dim, parts: Sequence[Tensor], axis: int) -> tuple[Tensor, Dim]:
    for part in parts:
        if part.rank != buffer.rank:
            raise _ChangesShape
        others = [dims.equal(a, b) for at, (a, b) in enumerate(zip(part.shape, buffer.shape)) if at != axis]
        if 0 in others:
            raise _ChangesShape
        torch.check(dims.all_of(*others), "what a Concat appends differs from the rest in another axis")
        buffer = torch.appended(buffer, used, part, axis)
        used += part.shape[axis]
    return buffer, used


def appending_loop(
    node: Node, count: Dim | None, start: Dim, initial: Sequence[Any], counters: Callable[[Dim], list[Tensor]]
) -> list[Carried] | None:
    """The results of a Loop, or None if it appends to nothing. `counters` gives the body's first arguments."""
    body = node.op.graph("body")
    appends = _find_appends(body, initial) if torch.builder().may_assume else {}
    if not appends:
        return None
    carried_count = len(initial)

    def visible(state: Sequence[Any]) -> list[Any]:
        """The carried values as the model sees them. The state has the used lengths after them."""
        values = list(state[:carried_count])
        for (position, append), length in zip(appends.items(), state[carried_count:]):
            values[position] = _used_part(values[position], length, append.axis)
        return values

    def step(index: Dim, *state: Any) -> Step:
        seen = visible(state)
        lookup = lower_ops(body, [*counters(index), *seen], node.lookup)
        proceed, *results = map(lookup, yielded(body))
        carried = results[:carried_count]
        lengths = []
        for position, (axis, parts) in appends.items():
            used = seen[position].shape[axis]
            carried[position], used = _append(state[position], used, [lookup(part) for part in parts], axis)
            lengths.append(torch.sizes(used))
        return Step([*carried, *lengths], results[carried_count:], truth(proceed))

    first_lengths = [torch.sizes(initial[position].shape[append.axis]) for position, append in appends.items()]
    try:
        results = torch.loop(count, [*initial, *first_lengths], step, start, identity=(node.op, "appending"))
    except _ChangesShape:
        return None  # The body is traced before anything is built.
    state_count = carried_count + len(appends)
    return [*visible(results[:state_count]), *results[state_count:]]
