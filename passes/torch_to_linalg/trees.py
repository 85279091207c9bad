"""Decision trees, walked without a branch for a node.

    for each group of roots, share of its trees, and row (in parallel):
        for each eight trees of the share:
            while one of the eight is not at a leaf:
                each takes two steps: node = nodes[node, LOW + (keys[row, column] > threshold)]
            combine the values of the eight leaves

A branch for each node would be mispredicted every few steps. A step by table is a chain of loads instead, and the
processor overlaps the chains of the eight trees. A share's nodes stay in the cache while the rows go by.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce as fold

import numpy as np
from xdsl.ir import SSAValue

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import FLOAT64, UINT32, UINT64, Array
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.dialects.torch.trees import COLUMN, LOW, NOTHING, THRESHOLD, inner_levels
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_builder.structured import accumulate, extract, lowers, read

_WALKERS = 8
"""A step waits about 15 cycles for its loads, and takes about two to issue."""
_STEPS_BETWEEN_TESTS = 2
_SHARE_BYTES = 1 << 17
"""A quarter of the smallest second-level cache."""
_MOST_SHARES = 32
"""Each has a partial result for every row."""
_MOST_TOTALS = 16
"""The values that one walk combines, in registers. Wider leaves take a walk for every so many."""
_COMBINE: dict[str, Callable[[Scalar, Scalar], Scalar]] = {
    "add": operator.add,
    "min": Scalar.minimum,
    "max": Scalar.maximum,
}
_REDUCE = {"add": torch.sum, "min": torch.amin, "max": torch.amax}


def _while(
    holds: Callable[[Sequence[Scalar]], Scalar],
    step: Callable[[Sequence[Scalar]], Sequence[Scalar]],
    start: list[Scalar],
) -> list[Scalar]:
    """Steps until `holds` fails, at least once."""

    def typed(values: Sequence[SSAValue]) -> list[Scalar]:
        return [Scalar(value, x.dtype) for value, x in zip(values, start)]

    def body(*values: SSAValue) -> tuple[SSAValue, list[SSAValue]]:
        state = step(typed(values))
        return holds(state).value, [x.value for x in state]

    return typed(current().repeat(body, [x.value for x in start]))


def _leaves_reached(keys: Tensor, row: Dim, fields: Tensor, leaves: int, starts: list[Scalar]) -> list[Scalar]:
    """A node is named by where its fields start. All is unsigned, so that a comparison's carry can be added."""

    def field(node: Scalar, which: int) -> Scalar:
        return extract(fields, [node.index() + which])

    def step(node: Scalar) -> Scalar:
        is_high = extract(keys, [row, field(node, COLUMN)]) > field(node, THRESHOLD)
        return field(node + is_high.to(node.dtype), LOW)

    def advance(nodes: Sequence[Scalar]) -> Sequence[Scalar]:
        for _ in range(_STEPS_BETWEEN_TESTS):
            nodes = list(map(step, nodes))
        return nodes

    return _while(lambda nodes: fold(Scalar.maximum, nodes) >= 4 * leaves, advance, starts)


def _in_shares(roots: Array, heights: Array, table_bytes: int, filler: int) -> Array:
    """As [groups, shares, turns, walkers]. Trees of like height walk together, so that few wait at their leaves."""
    groups, trees = roots.shape
    walkers = min(_WALKERS, trees)
    teams = -(-trees // walkers)
    turns = -(-teams // min(teams, _MOST_SHARES, -(-table_bytes // (groups * _SHARE_BYTES))))
    shares = -(-teams // turns)
    ordered = np.take_along_axis(roots, np.argsort(heights[roots], 1, kind="stable"), 1)
    filled = np.pad(ordered, [(0, 0), (shares * turns * walkers - trees, 0)], constant_values=filler)
    # Dealt out in turn, the tall trees fall evenly to the shares.
    return filled.reshape(groups, turns, shares, walkers).swapaxes(1, 2)


@lowers(torch.forest)
def forest(keys: Tensor, nodes: Tensor, roots: Tensor, values: Tensor, reduce: str) -> Tensor:
    table = nodes.constant("the nodes")
    starts = roots.constant("the roots")
    weights = values.constant("the values")
    levels = inner_levels(table, len(weights))
    validate(starts.size and starts.min() >= 0 and starts.max() < len(table), "a root is not one of the nodes")
    validate(
        table[:, COLUMN].min() >= 0 and 4 * len(table) < 2**31, "a column is negative, or there are too many nodes"
    )
    torch.check(dims.less(int(table[:, COLUMN].max()), keys.shape[1]), "a node asks for a column that is not there")

    # One more leaf comes first. It changes nothing, and fills up the last team of trees.
    heights = np.zeros(len(table) + 1, np.int64)
    for level in levels:
        heights[level + 1] = heights[table[level, LOW:] + 1].max(1) + 1
    fields = np.pad(table, [(1, 0), (0, 0)])
    fields[1:, LOW:] = 4 * (fields[1:, LOW:] + 1)
    teams = 4 * _in_shares(starts + 1, heights, table.nbytes, filler=0)

    width = weights.shape[1]
    passes = -(-width // _MOST_TOTALS)
    totals = -(-width // passes)
    weights = np.pad(weights, [(1, 0), (0, passes * totals - width)], constant_values=NOTHING[reduce])
    groups, shares, turns, walkers = teams.shape
    unsigned = UINT32 if keys.dtype.itemsize == 4 else UINT64
    sign = np.iinfo(keys.dtype).min
    fields[:, THRESHOLD] ^= sign
    keys = torch.bitcast(keys ^ sign, unsigned)
    stored_fields = torch.constant(fields.reshape(-1), unsigned)
    stored_teams = torch.constant(np.ascontiguousarray(teams), unsigned)
    stored_values = torch.constant(weights)

    def walk(point: Shape, turn: Shape, *so_far: Scalar) -> list[Scalar]:
        share, group, part, row = point
        firsts = [read(stored_teams, (group, share, *turn, walker)) for walker in range(walkers)]
        leaves = [node >> 2 for node in _leaves_reached(keys, row, stored_fields, len(weights), firsts)]
        found = ([extract(stored_values, [leaf, part * totals + at]) for leaf in leaves] for at in range(totals))
        return [fold(_COMBINE[reduce], [x.to(FLOAT64) for x in own], total) for own, total in zip(found, so_far)]

    rows = keys.shape[0]
    nothing = [Scalar.of(NOTHING[reduce], FLOAT64)] * totals
    partial = accumulate((shares, groups, passes, rows), [turns], nothing, walk)
    y = torch.stack([_REDUCE[reduce](x, [0]).to(values.dtype) for x in partial], 3)
    return y.movedim(2, 0).reshape(rows, groups, passes * totals).narrow(2, 0, width)
