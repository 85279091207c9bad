"""Reductions and running totals."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, FLOAT32, FLOAT64, INT64, is_float
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Ints, Operand, Step, Tensor
from unspool.passes.aten_to_torch.operands import axes_of, cast, with_an_axis
from unspool.passes.aten_to_torch.registry import Result, lowers
from unspool.passes.functions.arithmetic import is_nan
from unspool.passes.functions.indexing import position_of
from unspool.passes.functions.normalization import moments
from unspool.passes.functions.precision import widened

Reduction = Callable[..., Tensor]


def _in_result_type(x: Tensor, result: Result) -> Tensor:
    return x.to(BOOL).to(INT64) if result.dtype == BOOL else widened(x.to(result.dtype))


def _reduce(how: Reduction, x: Tensor, axes: Ints | None = None, keepdim: bool = False, *, result: Result) -> Tensor:
    return how(_in_result_type(x, result), axes_of(x, axes), keepdim)


def _reduce_listed(how: Reduction, x: Tensor, axes: Ints | None, *, result: Result) -> Tensor:
    """To a primitive, an empty list means no axis."""
    return how(_in_result_type(x, result), range(x.rank) if axes is None else axes)


for _name in ("sum", "prod", "amax", "amin", "mean"):
    lowers(f"aten.{_name}")(partial(_reduce, getattr(torch, _name)))
    lowers(f"prims.{_name}")(partial(_reduce_listed, getattr(torch, _name)))
lowers("aten.max.default")(partial(_reduce, torch.amax))
lowers("aten.min.default")(partial(_reduce, torch.amin))


def _quantifier(how: Reduction, x: Tensor, axes: Ints | None = None, keepdim: bool = False) -> Tensor:
    return how(x.to(BOOL), [] if axes == [] else axes_of(x, axes), keepdim)


lowers("aten.any", "aten._is_any_true")(partial(_quantifier, torch.amax))
lowers("aten.all", "aten._is_all_true")(partial(_quantifier, torch.amin))


def _arg_extreme(how: Reduction, x: Tensor, axis: int | None, keepdim: bool) -> Tensor:
    rows = x.reshape(x.size) if axis is None else with_an_axis(x)
    at = rows.axis(axis or 0)
    torch.check(dims.less(0, rows.shape[at]), "there is no element to choose")
    y = position_of(how, widened(rows), at)
    return y if keepdim else y.squeeze(at)


def _extreme(how: Reduction, x: Tensor, axis: int, keepdim: bool) -> list[Tensor]:
    return [how(x, axes_of(x, axis), keepdim), _arg_extreme(how, x, axis, keepdim)]


lowers("aten.argmax")(partial(_arg_extreme, torch.amax))
lowers("aten.argmin")(partial(_arg_extreme, torch.amin))
lowers("aten.max.dim")(partial(_extreme, torch.amax))
lowers("aten.min.dim")(partial(_extreme, torch.amin))


@lowers("aten.var_mean.correction")
def variance_and_mean(x: Tensor, axes: Ints | None, *, correction: Operand | None, keepdim: bool) -> list[Tensor]:
    listed = axes_of(x, axes)
    mean, variance = moments(widened(x), listed)
    count = cast(dims.product(x.shape[axis] for axis in listed), FLOAT64)
    freedom = (count - cast(1 if correction is None else correction, FLOAT64)).clamp(low=0)
    results = [variance * (count / freedom).to(variance.dtype), mean]
    return results if keepdim else [y.squeeze(*listed) for y in results]


@lowers("aten.var.correction")
def variance(x: Tensor, axes: Ints | None, *, correction: Operand | None, keepdim: bool) -> Tensor:
    return variance_and_mean(x, axes, correction=correction, keepdim=keepdim)[0]


@lowers("prims.var")
def primitive_variance(x: Tensor, axes: Ints | None, correction: Operand | None) -> Tensor:
    return variance(x, axes, correction=correction, keepdim=False)


@lowers("aten.hash_tensor")
def hash_by_xor(x: Tensor, axes: Ints, *, keepdim: bool, mode: int) -> Tensor:
    """Each bit of the result is the parity of that bit's sum."""
    require(mode == 0, "only mode 0 is supported")
    words = torch.bitcast(x.to(FLOAT64), INT64) if is_float(x.dtype) else x.to(INT64)
    shifts = torch.arange([64])
    parities = torch.sum(torch.bitwise_right_shift(words.unsqueeze(-1), shifts) & 1, axes_of(x, axes), keepdim) & 1
    return torch.sum(torch.bitwise_left_shift(parities, shifts), -1)


def _running(how: str, x: Tensor, axis: int, *, result: Result) -> Tensor:
    terms = _in_result_type(with_an_axis(x), result)
    # PyTorch keeps the total of float32 in float64, and that of 16-bit floats in float32.
    return torch.cumulative(terms.to(FLOAT64) if result.dtype == FLOAT32 else terms, axis, how)


lowers("aten.cumsum.default")(partial(_running, "add"))
lowers("aten.cumprod.default")(partial(_running, "mul"))
lowers("aten.logcumsumexp.default", "aten._logcumsumexp")(partial(_running, "logaddexp"))


def _running_extreme(is_as_good: Callable[[Tensor, Tensor], Tensor], x: Tensor, axis: int) -> list[Tensor]:
    """Of equal elements the last wins, and NaN beats every number."""
    if x.size == 0:
        return [x, x]
    rows = with_an_axis(x).movedim(axis, 0)

    def step(index: Dim, best: Tensor, place: Tensor) -> Step:
        element = torch.row(rows, index)
        wins = is_as_good(element, best) | is_nan(element)
        state = [wins.where(element, best), wins.where(index, place)]
        return Step(state, state)

    start = [torch.row(rows, 0), torch.full(rows.shape[1:], cast(0, INT64))]
    return [y.movedim(0, axis) for y in torch.loop(rows.shape[0], start, step)[2:]]


lowers("aten.cummax.default")(partial(_running_extreme, Tensor.__ge__))
lowers("aten.cummin.default")(partial(_running_extreme, Tensor.__le__))
