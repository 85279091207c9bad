"""If, Loop and Scan."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import TensorType

from unspool.dialects import onnx, torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import Invalid, validate
from unspool.dialects.torch import Ints, Step, Tensor
from unspool.dialects.torch.context import assume
from unspool.dialects.torch.forms import Carried, Unjoinable
from unspool.passes.functions.conditions import truth
from unspool.passes.onnx_to_torch.containers import unwrapped
from unspool.passes.onnx_to_torch.ops.appending import appending_loop
from unspool.passes.onnx_to_torch.registry import Node, lowers

_MOST_UNROLLED_TRIPS = 64


@lowers("If")
def if_(condition: Tensor, *, node: Node) -> list[Carried]:
    chosen = truth(condition)
    then = node.graph("then_branch")
    otherwise = node.graph("else_branch")
    try:
        return torch.cond(chosen, then, otherwise)
    except Unjoinable as refusal:
        reason = f"{refusal}, so the condition"
    if not torch.builder().may_assume or not all(isinstance(symbol.source, tuple) for symbol in dims.symbols(chosen)):
        raise torch.NotConstant(condition, reason)
    # PyTorch exports a squeeze of an unknown size as such an If. The size is nearly always the 1 that its author meant.
    with torch.builder().tracer():
        ranks = [sum(getattr(x, "rank", 0) for x in branch()) for branch in (then, otherwise)]
    lower = ranks[0] <= ranks[1]
    is_lower = assume(chosen if lower else dims.negate(chosen), "the rank of a result changes", node.op)
    return then() if lower == is_lower else otherwise()


@lowers("Loop")
def loop(trips: Tensor | None = None, condition: Tensor | None = None, *initial: Carried, node: Node) -> list[Carried]:
    body = node.graph("body")
    arguments = node.op.graph("body").args
    count = None if trips is None else trips.item()
    start = 1 if condition is None else truth(condition)
    validate(len(arguments) == len(initial) + 2, f"the body must take {len(initial) + 2} inputs")
    shapes = [[1] * len(getattr(argument.type, "shape", ())) for argument in arguments[:2]]

    def counters(index: Dim) -> list[Tensor]:
        return [torch.sizes(index).reshape(*shapes[0]), torch.constant(True).reshape(*shapes[1])]

    def step(index: Dim, *carried: Carried) -> Step:
        proceed, *results = body(*counters(index), *carried)
        return Step(results[: len(initial)], results[len(initial) :], truth(proceed))

    try:
        appending = appending_loop(node, count, start, initial, counters)
        results = appending or torch.loop(count, initial, step, start, identity=node.op)
    except Invalid as invalid:
        torch.check(dims.negate(dims.all_of(start, 1 if count is None else dims.less(0, count))), str(invalid))
        results = [*initial, *(_no_outputs(node, output) for output in range(len(initial), node.outputs))]
    except (Unjoinable, torch.NotConstant):
        # Each iteration by itself, so that ranks and axes may depend on the index.
        if start != 1 or not isinstance(count, int) or not 0 < count <= _MOST_UNROLLED_TRIPS:
            raise
        if (unrolled := torch.unrolled(count, initial, step)) is None:
            raise
        results = unrolled
    # A body may take an optional and return its element.
    types = node.op.result_types
    return [x if isinstance(declared, onnx.OptType) else unwrapped(x) for x, declared in zip(results, types)]


def _no_outputs(node: Node, output: int) -> Tensor:
    declared = node.op.results[output].type
    shape = [max(size, 0) for size in declared.get_shape()[1:]] if isinstance(declared, TensorType) else []
    return torch.full([0, *shape], torch.constant(0, node.declared_dtype(output)))


def _per_operand(entries: Ints | None, count: int, name: str) -> Ints:
    validate(not entries or len(entries) == count, f"{name} must have {count} entries")
    return entries or [0] * count


def _scan(node: Node, states: Sequence[Tensor], inputs: Sequence[Tensor], directions: Ints | None) -> list[Tensor]:
    """A scan along the first axis."""
    body = node.graph("body")
    length = inputs[0].shape[0]
    torch.check(dims.all_of(*(dims.equal(x.shape[0], length) for x in inputs)), "the scan inputs differ in length")
    backwards = _per_operand(directions, len(inputs), "the directions")

    def step(index: Dim, *carried: Tensor) -> Step:
        rows = (torch.row(x, length - 1 - index if reverse else index) for x, reverse in zip(inputs, backwards))
        results = body(*carried, *rows)
        return Step(results[: len(states)], results[len(states) :])

    return torch.loop(length, states, step, identity=node.op)


def _split_operands(operands: Sequence[Tensor], scanned: int) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
    validate(0 < scanned <= len(operands), f"num_scan_inputs must be from 1 to {len(operands)}")
    return operands[:-scanned], operands[-scanned:]


@lowers("Scan", since=9)
def scan(
    *operands: Tensor,
    num_scan_inputs: int,
    scan_input_axes: Ints | None,
    scan_input_directions: Ints | None,
    scan_output_axes: Ints | None,
    scan_output_directions: Ints | None,
    node: Node,
) -> list[Tensor]:
    states, inputs = _split_operands(operands, num_scan_inputs)
    inputs = [x.movedim(axis, 0) for x, axis in zip(inputs, _per_operand(scan_input_axes, len(inputs), "the axes"))]
    results = _scan(node, states, inputs, scan_input_directions)
    outputs = results[len(states) :]
    axes = _per_operand(scan_output_axes, len(outputs), "scan_output_axes")
    backwards = _per_operand(scan_output_directions, len(outputs), "scan_output_directions")
    placed = [torch.flip(y, [0] if back else []).movedim(0, axis) for y, axis, back in zip(outputs, axes, backwards)]
    return [*results[: len(states)], *placed]


@lowers("Scan")
def batched_scan(
    lengths: Tensor | None, *operands: Tensor, num_scan_inputs: int, directions: Ints | None, node: Node
) -> list[Tensor]:
    """In opset 8 every operand has a batch axis, and each row its own length. Outputs are padded with zeros."""
    states, inputs = _split_operands(operands, num_scan_inputs)
    validate(all(x.rank >= 2 for x in inputs), "a scan input must have a batch and a sequence axis")
    batch, longest = inputs[0].shape[:2]

    def one_row(index: Dim) -> Step:
        length = longest if lengths is None else torch.row(lengths, index).item()
        rows = [torch.row(x, index).narrow(0, 0, length) for x in inputs]
        results = _scan(node, [torch.row(x, index) for x in states], rows, directions)
        padded = [
            torch.overwritten(torch.full([longest, *y.shape[1:]], y.like(0)), 0, y) for y in results[len(states) :]
        ]
        return Step([], [*results[: len(states)], *padded])

    return torch.loop(batch, [], one_row)
