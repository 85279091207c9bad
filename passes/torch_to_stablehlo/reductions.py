"""Reductions, over whole axes and over windows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.elements import INT64, DType, extremes
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.exits.building import integers
from unspool.passes.functions.precision import widened
from unspool.passes.functions.windows import Window, pad_spatial, pads_to_reach
from unspool.passes.torch_to_stablehlo.building import combiner, lowers, op


class _Monoid(NamedTuple):
    combine: Callable[[Tensor, Tensor], Tensor]
    start: Callable[[DType], float]


_SUM = _Monoid(torch.add, lambda _: 0)
_PRODUCT = _Monoid(torch.mul, lambda _: 1)
_GREATEST = _Monoid(torch.maximum, lambda dtype: extremes(dtype)[0])
_LEAST = _Monoid(torch.minimum, lambda dtype: extremes(dtype)[1])


def _reduce(monoid: _Monoid, x: Tensor, axes: Ints, keepdim: bool, result: Tensor) -> Tensor:
    wide = widened(x)
    y = op(
        "reduce",
        [wide, wide.like(monoid.start(wide.dtype))],
        Tensor(wide.dtype, torch.reduced_shape(x, axes, keepdim=False)),
        [combiner(wide.dtype, monoid.combine)],
        dimensions=integers(sorted(axes)),
    )
    return y.to(x.dtype).reshape(*result.shape)


def _pool(
    monoid: _Monoid,
    x: Tensor,
    kernel: Ints,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    ceil_mode: bool,
    result: Tensor,
) -> Tensor:
    wide = widened(x)
    start = monoid.start(wide.dtype)
    if ceil_mode:
        reached = pads_to_reach(x.shape[2:], result.shape[2:], kernel, Window(strides, pads, dilations))
        pads = [dims.maximum(pad, 0) for pad in reached]
    if not dims.is_static(*pads):
        wide = pad_spatial(wide, pads, start)
        pads = [0] * len(pads)
    y = op(
        "reduce_window",
        [wide, wide.like(start)],
        Tensor(wide.dtype, result.shape),
        [combiner(wide.dtype, monoid.combine)],
        window_dimensions=integers([1, 1, *kernel]),
        window_strides=integers([1, 1, *strides]),
        window_dilations=integers([1, 1, *dilations]),
        padding=elements.dense(np.pad(np.array(pads, INT64).reshape(2, -1).T, [(2, 0), (0, 0)])),
    )
    return y.to(x.dtype)


lowers[torch.sum] = partial(_reduce, _SUM)
lowers[torch.prod] = partial(_reduce, _PRODUCT)
lowers[torch.amax] = partial(_reduce, _GREATEST)
lowers[torch.amin] = partial(_reduce, _LEAST)
lowers[torch.sum_pool] = partial(_pool, _SUM)
lowers[torch.max_pool] = partial(_pool, _GREATEST)
