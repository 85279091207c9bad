"""Trees with tests of any kind, as `torch.forest`, which only asks whether an integer is above a threshold.

Features become integers of the same order. So `x < t` is `x <= t - 1` exactly, NaN is an integer beyond either
infinity, and a set of categories is a search among intervals.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import INT64, Array
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.dialects.torch.trees import COLUMN, LOW, NOTHING, inner_levels
from unspool.passes.functions.ordering import constants_in_order, in_order


class Mode(IntEnum):
    """With the codes of TreeEnsemble."""

    BRANCH_LEQ = 0
    BRANCH_LT = 1
    BRANCH_GTE = 2
    BRANCH_GT = 3
    BRANCH_EQ = 4
    BRANCH_NEQ = 5
    BRANCH_MEMBER = 6


@dataclass
class Tests:
    """The inner nodes. A child below `leaves` is a leaf, and any other is the inner node `child - leaves`."""

    leaves: int
    modes: Array
    features: Array
    thresholds: Array
    if_true: Array
    if_false: Array
    nan_is_true: Array
    members: dict[int, Array] = field(default_factory=dict)
    """The set of each BRANCH_MEMBER node."""


@dataclass
class Votes:
    """What the leaves give: any number of weights each, for one target at a time."""

    leaves: Array
    targets: Array
    weights: Array


class _Table:
    """The rows of `torch.forest`. A column is twice a feature, and one more where NaN is to go low."""

    def __init__(self, tests: Tests) -> None:
        self._tests = tests
        self._keys = constants_in_order(tests.thresholds)
        self._infinity = int(constants_in_order(np.array(np.inf, tests.thresholds.dtype)))
        own = np.arange(tests.leaves)
        self._rows = np.concatenate([np.stack([0 * own, 0 * own, own, own], 1), self._comparisons()])
        self._added: list[tuple[int, int, int, int]] = []
        inner_levels(self._rows, tests.leaves)  # A chain of tests must not be a circle.
        for node, (members, if_false, nan_is_true) in self._sets().items():
            self._rows[tests.leaves + node] = self._membership(node, members, if_false, nan_is_true)

    def rows(self) -> Array:
        return np.concatenate([self._rows, np.array(self._added, INT64).reshape(-1, 4)])

    def _comparisons(self) -> Array:
        tests = self._tests
        high_is_true = np.isin(tests.modes, [Mode.BRANCH_GT, Mode.BRANCH_GTE])
        thresholds = self._keys.astype(INT64) - np.isin(tests.modes, [Mode.BRANCH_LT, Mode.BRANCH_GTE])
        never_true = np.where(high_is_true, self._infinity, -self._infinity - 1)
        thresholds = np.where(np.isnan(tests.thresholds), never_true, thresholds)
        low = np.where(high_is_true, tests.if_false, tests.if_true)
        high = np.where(high_is_true, tests.if_true, tests.if_false)
        return np.stack([2 * tests.features + (tests.nan_is_true != high_is_true), thresholds, low, high], 1)

    def _sets(self) -> dict[int, tuple[Array, int, bool]]:
        """Converters spell a set as a chain of BRANCH_EQ. Each chain becomes one set, with its way out."""
        tests = self._tests
        is_equality = tests.modes == Mode.BRANCH_EQ
        following = np.maximum(tests.if_false - tests.leaves, 0)
        parents = np.bincount(np.append(tests.if_true, tests.if_false), minlength=len(self._rows))[tests.leaves :]
        goes_on = is_equality & (tests.if_false >= tests.leaves) & is_equality[following] & (parents[following] == 1)
        goes_on &= (tests.features[following] == tests.features) & (tests.if_true[following] == tests.if_true)

        sets = {}
        for node in np.setdiff1d(np.flatnonzero(tests.modes >= Mode.BRANCH_EQ), following[goes_on]).tolist():
            chain = [node]
            while goes_on[chain[-1]]:
                chain.append(following[chain[-1]])
            members = constants_in_order(tests.members[node]) if node in tests.members else self._keys[chain]
            numbers = np.unique(members[members <= self._infinity])
            sets[node] = numbers, int(tests.if_false[chain[-1]]), bool(tests.nan_is_true[chain].any())
        return sets

    def _membership(self, node: int, members: Array, if_false: int, nan_is_true: bool) -> tuple[int, int, int, int]:
        tests = self._tests
        if_true = int(tests.if_true[node])
        is_negated = tests.modes[node] == Mode.BRANCH_NEQ
        inside, outside = (if_false, if_true) if is_negated else (if_true, if_false)
        cuts = [cut for member in members.tolist() for cut in (member - 1, member)]
        targets = [outside, *[inside, outside] * len(members)]
        if_nan = if_true if nan_is_true or is_negated else if_false
        if if_nan != outside or not cuts:
            cuts.append(self._infinity)
            targets.append(if_nan)
        return self._search(2 * int(tests.features[node]), cuts, targets)

    def _search(self, column: int, cuts: list[int], targets: list[int]) -> tuple[int, int, int, int]:
        """The node that bisects intervals, each of which ends at its cut, and leads to its target."""

        def side(cuts: list[int], targets: list[int]) -> int:
            if not cuts:
                return targets[0]
            self._added.append(self._search(column, cuts, targets))
            return len(self._rows) + len(self._added) - 1

        middle = len(cuts) // 2
        after = middle + 1
        return column, cuts[middle], side(cuts[:middle], targets[:after]), side(cuts[after:], targets[after:])


def _keys(x: Tensor, columns: Array) -> Tensor:
    torch.check(dims.less(int(columns.max()) // 2, x.shape[1]), f"the trees need {columns.max() // 2 + 1} features")
    is_every_feature = x.shape[1] == len(columns) and np.array_equal(columns // 2, np.arange(len(columns)))
    features = x if is_every_feature else torch.index(x, [torch.constant(columns // 2)], 1)
    keys = in_order(features)
    goes_low = columns % 2 == 1
    return (torch.constant(goes_low) & ~features.eq(features)).where(~keys, keys) if goes_low.any() else keys


def _only_targets(rows: Array, roots: Array, votes: Votes, leaves: int, targets: int) -> Array | None:
    """The target of each tree, if none has more than one. That is how boosting treats several classes."""
    least = np.full(len(rows), targets - 1)
    greatest = np.zeros(len(rows), INT64)
    np.minimum.at(least, votes.leaves, votes.targets)
    np.maximum.at(greatest, votes.leaves, votes.targets)
    for level in inner_levels(rows, leaves):
        least[level] = least[rows[level, LOW:]].min(1)
        greatest[level] = greatest[rows[level, LOW:]].max(1)
    return greatest[roots] if (greatest[roots] <= least[roots]).all() else None


def evaluate(x: Tensor, tests: Tests, roots: Array, votes: Votes, targets: int, reduce: str) -> Tensor:
    """[rows, targets], where `x` has the type of the thresholds. The last leaf must be a spare one, with no vote."""
    validate(roots.size and targets > 0, "expected at least one tree and one target")
    validate(((votes.targets >= 0) & (votes.targets < targets)).all(), "a leaf's target is out of range")
    validate((tests.features >= 0).all(), "a feature is negative")
    rows = _Table(tests).rows()
    rows[: tests.leaves, COLUMN] = rows[-1, COLUMN]
    columns, rows[:, COLUMN] = np.unique(rows[:, COLUMN], return_inverse=True)
    keys = _keys(x, columns)

    own_targets = _only_targets(rows, roots, votes, tests.leaves, targets)
    if own_targets is None:
        groups = roots[None]
        values = np.full((tests.leaves, targets), NOTHING[reduce], votes.weights.dtype)
    else:
        groups = np.full((targets, np.bincount(own_targets).max()), tests.leaves - 1)
        for target, group in enumerate(groups):
            own = roots[own_targets == target]
            group[: len(own)] = own
        values = np.full((tests.leaves, 1), NOTHING[reduce], votes.weights.dtype)
    combine = {"add": np.add, "min": np.minimum, "max": np.maximum}[reduce]
    combine.at(values, (votes.leaves, votes.targets % values.shape[1]), votes.weights)

    tables = torch.constant(rows, keys.dtype), torch.constant(groups, keys.dtype), torch.constant(values)
    y = torch.forest(keys, *tables, reduce).reshape(x.shape[0], targets)
    return y if reduce == "add" else y.eq(NOTHING[reduce]).where(0, y)
