"""The Reduce ops, running totals, and logarithms of sums."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT64, computed_in, is_float
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions.normalization import log_of_total_exp, log_sum_exp
from unspool.passes.onnx_to_torch.ops.activation import along_softmax_axis
from unspool.passes.onnx_to_torch.ops.producers import inputs_of, producer
from unspool.passes.onnx_to_torch.registry import Lowering, Node, lowers

Reduction = Callable[[Tensor, Ints, bool], Tensor]


def _in_floats(reduce: Reduction) -> Reduction:
    def on_any_type(x: Tensor, axes: Ints, keep: bool) -> Tensor:
        return reduce(x.to(computed_in(x.dtype) if is_float(x.dtype) else FLOAT64), axes, keep).to(x.dtype)

    return on_any_type


def _mean(x: Tensor, axes: Ints, keep: bool) -> Tensor:
    if is_float(x.dtype):
        return torch.mean(x, axes, keep)
    return (torch.sum(x.to("int64"), axes, keep) / dims.maximum(dims.product(x.shape[a] for a in axes), 1)).to(x.dtype)


def _sum_of_squares(x: Tensor, axes: Ints, keep: bool) -> Tensor:
    wide = x.to(computed_in(x.dtype))
    return torch.sum(wide * wide, axes, keep).to(x.dtype)


_REDUCTIONS: dict[str, Reduction] = {
    "ReduceSum": torch.sum,
    "ReduceProd": torch.prod,
    "ReduceMax": torch.amax,
    "ReduceMin": torch.amin,
    "ReduceMean": _mean,
    "ReduceSumSquare": _sum_of_squares,
    "ReduceL1": lambda x, axes, keep: torch.sum(torch.abs(x), axes, keep),
    "ReduceL2": _in_floats(lambda x, axes, keep: torch.sqrt(torch.sum(x * x, axes, keep))),
    "ReduceLogSum": _in_floats(lambda x, axes, keep: torch.log(torch.sum(x, axes, keep))),
    "ReduceLogSumExp": _in_floats(log_sum_exp),
}


def _reduce(
    reduce: Reduction, x: Tensor, axes: Tensor | None = None, *, keepdims: int, noop_with_empty_axes: int = 0
) -> Tensor:
    listed = [] if axes is None or axes.size == 0 else sorted({x.axis(axis) for axis in axes.ints("the axes")})
    return reduce(x, listed if listed or noop_with_empty_axes else list(range(x.rank)), bool(keepdims))


for _op_type, _reduction in _REDUCTIONS.items():
    lowers(_op_type)(partial(_reduce, _reduction))


@lowers("Log")
def log(x: Tensor, *, node: Node) -> Tensor:
    """The Log of a ReduceSum of an Exp is a LogSoftmax spelled out, and is computed as exactly."""
    total = producer(node, 0, "ReduceSum")
    powers = total and producer(total, 0, "Exp")
    if total is None or powers is None:
        return torch.log(x)
    lowering = Lowering(partial(_reduce, _in_floats(log_of_total_exp)), since=1)
    return lowering(total, [*inputs_of(powers), *inputs_of(total)[1:]])


@lowers("LogSoftmax")
def log_softmax(x: Tensor, *, axis: int, node: Node) -> Tensor:
    y = torch.log_softmax(*along_softmax_axis(x.to(computed_in(x.dtype)), axis, node))
    return y.to(x.dtype).reshape(*x.shape)


@lowers("CumSum", "CumProd")
def running_total(x: Tensor, axis: Tensor, *, exclusive: int, reverse: int, node: Node) -> Tensor:
    validate(axis.size == 1, "expected one axis")
    at = x.axis(axis.ints("the axis")[0])
    reduce, identity = ("add", 0) if node.op.op_type == "CumSum" else ("mul", 1)
    y = torch.flip(x, [at] if reverse else [])
    if exclusive:
        y = torch.constant_pad(y, x.like(identity), torch.replaced([0] * 2 * x.rank, at, 1)).narrow(at, 0, x.shape[at])
    return torch.flip(torch.cumulative(y, at, reduce), [at] if reverse else [])


@lowers("LogCumSumExp")
def log_cum_sum_exp(x: Tensor, *, axis: int) -> Tensor:
    return torch.cumulative(x, x.axis(axis), "logaddexp")
