"""Decision trees, as one table of nodes."""

from __future__ import annotations

import numpy as np

from unspool.dialects.core.elements import INT32, INT64, Array, is_float
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch.definition import operation
from unspool.dialects.torch.movement import same_size
from unspool.dialects.torch.tensor import Tensor

COLUMN, THRESHOLD, LOW, HIGH = range(4)
"""The fields of a node."""
NOTHING = {"add": 0.0, "min": np.inf, "max": -np.inf}
"""For each way to combine leaves, the value that changes nothing."""


@operation()
def forest(keys: Tensor, nodes: Tensor, roots: Tensor, values: Tensor, reduce: str = "add") -> Tensor:
    """For each row of `keys` and each row of `roots`: the values of the leaves that those trees lead to, combined.

    `keys` is [rows, columns] of integers. A node is a column, a threshold, and two nodes, of which it leads to the
    second if the key in that column is above the threshold. The first nodes are the leaves: each leads to itself, and
    has a row of `values`. `reduce` is "add", "min" or "max". All operands but `keys` must be constants.
    """
    validate(reduce in NOTHING, f"{quoted(reduce)} is not one of {', '.join(NOTHING)}")
    validate(keys.rank == nodes.rank == roots.rank == values.rank == 2, "expected four matrices")
    validate(keys.dtype == nodes.dtype == roots.dtype, "the keys, the nodes and the roots differ in type")
    validate(keys.dtype in (INT32, INT64) and is_float(values.dtype), "expected i32 or i64 keys, and float values")
    same_size(nodes.shape[1], 4, "a node must have four fields")
    return Tensor(values.dtype, (keys.shape[0], roots.shape[0], values.shape[1]))


def inner_levels(nodes: Array, leaves: int) -> list[Array]:
    """The inner nodes, in groups that each come after those of all their children. It validates the table."""
    children = nodes[:, LOW:]
    validate(0 < leaves <= len(nodes), "there must be a node for each leaf")
    validate(children.min() >= 0 and children.max() < len(nodes), "a node leads to one that does not exist")
    validate((children[:leaves] == np.arange(leaves)[:, None]).all(), "a leaf must lead to itself")

    parents_left = np.bincount(children[leaves:].reshape(-1), minlength=len(nodes))
    level = leaves + np.flatnonzero(parents_left[leaves:] == 0)
    levels = []
    while level.size:
        levels.append(level)
        reached, counts = np.unique(children[level], return_counts=True)
        parents_left[reached] -= counts
        level = reached[(parents_left[reached] == 0) & (reached >= leaves)]
    validate(sum(map(len, levels)) == len(nodes) - leaves, "the nodes of a tree lead round in a circle")
    return levels[::-1]
