"""Ops whose elements depend on one another, spelled as a few rounds of ops on whole tensors."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, FLOAT32, INT8, INT32, INT64, is_float, is_unsigned
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.dialects.torch.trees import COLUMN, HIGH, LOW, THRESHOLD, inner_levels
from unspool.passes.exits.building import Lowerings, State, exit_builder
from unspool.passes.functions.arithmetic import is_nan
from unspool.passes.functions.codes import dequantized_rows, padded_to
from unspool.passes.functions.indexing import gather_elements, position_of
from unspool.passes.functions.precision import widened

expands = Lowerings()

_LONGEST_AXIS = 2**31
"""Both dialects count elements in 32 bits."""


def _log_add_exp(a: Tensor, b: Tensor) -> Tensor:
    # The difference of two equal infinities would be NaN.
    return torch.maximum(a, b) + torch.log1p(torch.exp(a.eq(b).where(0, -torch.abs(a - b))))


COMBINE: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "add": lambda a, b: a | b if a.dtype == BOOL else a + b,
    "mul": lambda a, b: a & b if a.dtype == BOOL else a * b,
    "max": torch.maximum,
    "min": torch.minimum,
    "logaddexp": _log_add_exp,
}
_NEUTRAL = {"add": 0, "mul": 1, "logaddexp": -math.inf}


def _distances(length: Dim) -> list[int]:
    """The powers of two below `length`. Looking back by each in turn covers a whole axis."""
    longest = min(dims.bounds(length)[1], _LONGEST_AXIS)
    return [1 << power for power in range(max(longest - 1, 0).bit_length())]


def _shifted(x: Tensor, axis: int, distance: int, fill: float) -> Tensor:
    """Each element is the one `distance` before it."""
    pads = torch.replaced([0] * 2 * x.rank, axis, dims.minimum(distance, x.shape[axis]))
    return torch.constant_pad(x, x.like(fill), pads).narrow(axis, 0, x.shape[axis])


@expands(torch.cumulative)
def cumulative(x: Tensor, axis: int, reduce: str) -> Tensor:
    y = widened(x)
    for distance in _distances(x.shape[axis]):
        y = COMBINE[reduce](_shifted(y, axis, distance, _NEUTRAL[reduce]), y)
    return y.to(x.dtype)


@expands(torch.topk)
def topk(x: Tensor, k: Sizes, axis: int, largest: bool) -> tuple[Tensor, Tensor]:
    """A bitonic network, for a static length. An entry past the end has the position `length`, and comes last."""
    rows = x.movedim(axis, -1)
    *outer, length = rows.shape
    assert isinstance(length, int)
    padded = 1 << max(length - 1, 0).bit_length()
    keys = padded_to(rows.reshape(dims.product(outer), length).to(INT8 if x.dtype == BOOL else x.dtype), padded)
    places = torch.arange([1, padded], 1).clamp(high=length).expand(*keys.shape)

    def precedes(a: State, b: State) -> Tensor:
        low, high = (b[0], a[0]) if largest else (a[0], b[0])
        is_less = low < high
        is_equal = low.eq(high)
        if is_float(x.dtype):
            is_less = is_less | (is_nan(high) & ~is_nan(low))
            is_equal = is_equal | (is_nan(high) & is_nan(low))
        is_tie = is_equal | a[1].eq(length) | b[1].eq(length)
        return is_tie.where(a[1] < b[1], is_less)

    entries: State = [keys, places]
    for run in _distances(padded):
        for distance in reversed(_distances(2 * run)):
            entries = _exchanged(entries, distance, precedes, mirrors=distance == run)
    values, indices = (part.narrow(1, 0, k[0]).reshape(*outer, k[0]).movedim(-1, axis) for part in entries)
    return values.to(x.dtype), indices


def _exchanged(entries: State, distance: int, precedes: Callable[[State, State], Tensor], *, mirrors: bool) -> State:
    """Orders each entry in the first half of a run of twice `distance`, and its like or mirror image in the second."""
    rows, length = entries[0].shape
    halves = [part.reshape(rows, length // (2 * distance), 2, distance) for part in entries]
    mirrored = [3] if mirrors else []
    first = [part.narrow(2, 0, 1) for part in halves]
    second = [torch.flip(part.narrow(2, 1, 1), mirrored) for part in halves]
    swaps = precedes(second, first)
    joined = (torch.cat([swaps.where(b, a), torch.flip(swaps.where(a, b), mirrored)], 2) for a, b in zip(first, second))
    return [part.reshape(rows, length) for part in joined]


@expands(torch.lexsort)
def lexsort(x: Tensor) -> Tensor:
    """A stable sort by each column, the last one first."""
    rows, columns = x.shape

    def sort_by(done: Dim, state: State) -> State:
        (order,) = state
        keys = torch.index(x.select(1, columns - 1 - done), [order])
        return [torch.index(order, [torch.topk(keys, [rows], 0)[1]])]

    return exit_builder().counted(columns, [torch.arange([rows])], sort_by)[0]


def flat_places(indices: Sequence[Tensor], shape: Sizes) -> Tensor:
    """The row-major positions in `shape` that the index tensors name together. A negative index counts from the end."""
    terms = [from_the_front(at, shape[axis]) * dims.product(shape[axis + 1 :]) for axis, at in enumerate(indices)]
    return functools.reduce(torch.add, terms)


def from_the_front(indices: Tensor, size: Dim) -> Tensor:
    at = indices.to(INT64)
    is_never_negative = is_unsigned(indices.dtype) or (at.array is not None and bool((at.array >= 0).all()))
    return at if is_never_negative else (at < 0).where(at + size, at)


def are_distinct(places: Tensor) -> bool:
    """Whether that is known now."""
    return places.size == 1 or (places.array is not None and len(np.unique(places.array)) == places.size)


def combined_runs(places: Tensor, updates: Tensor, reduce: str) -> tuple[Tensor, Tensor, Tensor]:
    """The places in order, their updates, and whether each is the last for its place. That one has all of them."""
    count = places.shape[0]
    places, order = torch.topk(places, [count], 0)
    updates = torch.index(updates, [order])
    for distance in _distances(count) if reduce != "none" else ():
        is_same = _shifted(places, 0, distance, -1).eq(places).unsqueeze(1)
        updates = is_same.where(COMBINE[reduce](_shifted(updates, 0, distance, 0), updates), updates)
    following = torch.constant_pad(places, places.like(-1), [0, 1]).narrow(0, 1, count)
    return places, updates, ~following.eq(places)


@expands(torch.slice_scatter)
def slice_scatter(x: Tensor, part: Tensor, starts: Sizes, steps: Ints) -> Tensor:
    """Each place reads the nearest element of `part`, and keeps it if that is meant for it."""
    if part.size == 0:
        return x
    is_meant = torch.constant(True)
    for axis, (start, step) in enumerate(zip(starts, steps)):
        size = part.shape[axis]
        if (start, step, size) != (0, 1, x.shape[axis]):
            ahead = torch.arange([x.shape[axis]]) - start
            source = (ahead / step).clamp(high=size - 1).clamp(low=0)
            is_meant = is_meant & (ahead.eq(source * step) & (source < size)).along(axis, x.rank)
            spare = torch.replaced([0] * 2 * x.rank, x.rank + axis, dims.equal(size, 0))
            part = torch.index(torch.constant_pad(part, x.like(0), spare), [source], axis)
    return is_meant.where(part, x)


@expands(torch.aminmax)
def aminmax(x: Tensor) -> tuple[Tensor, Tensor]:
    return torch.amin(x), torch.amax(x)


@expands(torch.scaled_linear)
def scaled_linear(
    x: Tensor, codes: Tensor, scales: Tensor, zeros: Tensor, x_scales: Tensor | None, bits: int, may_round: bool
) -> Tensor:
    """The codes stay in the text as they are stored, so they are kept from folding."""
    if x_scales is not None:
        blocks = x.to(FLOAT32).reshape(*x_scales.shape, x.shape[-1] // x_scales.shape[-1])
        x = (blocks * x_scales.unsqueeze(-1)).reshape(*x.shape)
    return x @ dequantized_rows(Tensor(codes.dtype, codes.shape, codes.value), scales, zeros, bits).T


@expands(torch.forest)
def forest(keys: Tensor, nodes: Tensor, roots: Tensor, values: Tensor, reduce: str) -> Tensor:
    """Every tree takes as many steps as the deepest has levels. A leaf leads to itself."""
    table = nodes.constant("the nodes")
    depth = len(inner_levels(table, len(values.constant("the leaves"))))
    column, threshold, low, high = (torch.constant(table[:, field]) for field in (COLUMN, THRESHOLD, LOW, HIGH))
    rows = keys.shape[0]

    def descend(_: Dim, state: State) -> State:
        key = gather_elements(keys, torch.index(column, state), axis=1)
        return [(key > torch.index(threshold, state)).where(torch.index(high, state), torch.index(low, state))]

    leaves = exit_builder().counted(depth, [roots.reshape(1, roots.size).expand(rows, roots.size)], descend)
    found = torch.index(values, leaves).reshape(rows, *roots.shape, values.shape[1])
    return {"add": torch.sum, "min": torch.amin, "max": torch.amax}[reduce](found, [2])


@expands(torch.nms_by_score)
def nms_by_score(boxes: Tensor, scores: Tensor, counts: Tensor, threshold: Tensor, limit: Sizes) -> Tensor:
    """Each round takes the best box that is left of each class, and strikes out those that it covers."""
    images, classes, length = scores.shape
    _, order = torch.topk(scores, [length], 2, largest=True)
    corners = torch.index(widened(boxes), [torch.arange([images, 1, 1]), order])
    low = torch.minimum(corners.narrow(3, 0, 2), corners.narrow(3, 2, 2))
    high = torch.maximum(corners.narrow(3, 0, 2), corners.narrow(3, 2, 2))
    ranks = torch.arange([length])

    def take(done: Dim, state: State) -> State:
        is_left, chosen = state
        best = position_of(torch.amax, is_left.to(INT32), 2)
        own_low, own_high = (
            gather_elements(x, best.unsqueeze(3).expand(images, classes, 1, 2), axis=2) for x in (low, high)
        )
        shared = torch.prod((torch.minimum(high, own_high) - torch.maximum(low, own_low)).clamp(low=0), [3])
        union = torch.prod(high - low, [3]) + torch.prod(own_high - own_low, [3]) - shared
        is_covered = (shared / union > widened(threshold)) | ranks.eq(best)
        found = torch.amax(is_left, [2], keepdim=True).where(gather_elements(order, best, axis=2), -1)
        return [is_left & ~is_covered, torch.overwritten(chosen, done, found, axis=2)]

    start = [ranks < counts.unsqueeze(2), torch.full([images, classes, *limit], counts.like(-1))]
    return exit_builder().counted(limit[0], start, take)[1]
