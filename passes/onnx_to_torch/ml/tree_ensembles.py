"""The three ops of tree ensembles, and their two ways to list nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core.elements import BOOL, FLOAT32, FLOAT64, INT64, Array, DType
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions.precision import widened
from unspool.passes.onnx_to_torch.ml import lowers
from unspool.passes.onnx_to_torch.ml.forests import Mode, Tests, Votes, evaluate
from unspool.passes.onnx_to_torch.ml.scores import (
    TRANSFORMS,
    as_matrix,
    best_label,
    class_labels,
    for_both_classes,
    label_at,
    transformed,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from unspool.dialects.onnx.attributes import AttributeValues

_AGGREGATES = {"AVERAGE": "add", "SUM": "add", "MIN": "min", "MAX": "max"}
"""In the order of their codes."""
_LEAF = -1
_MODES = {"LEAF": _LEAF, **{mode.name: mode.value for mode in Mode if mode != Mode.BRANCH_MEMBER}}


def _listed(attributes: AttributeValues, name: str, dtype: DType) -> Array:
    """An attribute that is given as a list or as a tensor. It is empty if it is absent."""
    given = attributes.get(f"{name}_as_tensor", attributes.get(name, ()))
    return np.asarray(given, dtype).reshape(-1)


class _Lists:
    """Attributes that have an entry for each node, or for each weight."""

    def __init__(self, attributes: AttributeValues, counted: str) -> None:
        self._attributes = attributes
        self.count = len(attributes.get(counted, ()))

    def __call__(self, name: str, dtype: DType = INT64, *, is_optional: bool = False) -> Array:
        found = _listed(self._attributes, name, dtype)
        if is_optional and not found.size:
            return np.zeros(self.count, dtype)
        validate(found.size == self.count, f"{name} must have {self.count} entries")
        return found


def _aggregated(x: Tensor, tests: Tests, roots: Array, votes: Votes, targets: int, function: str) -> Tensor:
    validate(function in _AGGREGATES, f"{quoted(function)} is no aggregate_function")
    y = evaluate(x, tests, roots, votes, targets, _AGGREGATES[function])
    return y / len(roots) if function == "AVERAGE" else y


def _from_node_ids(attributes: AttributeValues, prefix: str, dtype: DType) -> tuple[Tests, Array, Votes]:
    """The old ops name a node by its tree and an id. The first node of a tree is its root."""
    of_node = _Lists(attributes, "nodes_modes")
    of_vote = _Lists(attributes, f"{prefix}_ids")
    spelled = attributes.get("nodes_modes", ())
    validate(spelled and _MODES.keys() >= set(spelled), f"nodes_modes must each be one of {', '.join(_MODES)}")
    modes = np.array([_MODES[name] for name in spelled])
    is_inner = modes != _LEAF
    leaves = int((~is_inner).sum()) + 1
    numbers = np.where(is_inner, leaves + np.cumsum(is_inner), np.cumsum(~is_inner)) - 1

    trees = of_node("nodes_treeids")
    names = (trees << 32) + of_node("nodes_nodeids")
    order = np.argsort(names, kind="stable")
    names = names[order]
    validate((np.diff(names) > 0).all(), "two nodes of one tree have the same id")

    def find(trees: Array, ids: Array) -> Array:
        wanted = (trees << 32) + ids
        places = np.searchsorted(names, wanted).clip(max=len(names) - 1)
        validate((names[places] == wanted).all(), "an id names no node of its tree")
        return numbers[order[places]]

    tests = Tests(
        leaves,
        modes[is_inner],
        of_node("nodes_featureids")[is_inner],
        of_node("nodes_values", dtype)[is_inner],
        find(trees[is_inner], of_node("nodes_truenodeids")[is_inner]),
        find(trees[is_inner], of_node("nodes_falsenodeids")[is_inner]),
        of_node("nodes_missing_value_tracks_true", BOOL, is_optional=True)[is_inner],
    )
    voters = find(of_vote(f"{prefix}_treeids"), of_vote(f"{prefix}_nodeids"))
    # Old converters gave weights to inner nodes too.
    counts = voters < leaves
    votes = Votes(voters[counts], of_vote(f"{prefix}_ids")[counts], of_vote(f"{prefix}_weights", dtype)[counts])
    return tests, numbers[np.unique(trees, return_index=True)[1]], votes


def _as_features(x: Tensor, attributes: AttributeValues) -> Tensor:
    is_double = FLOAT64 in (x.dtype, attributes.get("nodes_values_as_tensor", x).dtype)
    return as_matrix(x).to(FLOAT64 if is_double else FLOAT32)


def _with_base(y: Tensor, attributes: AttributeValues) -> Tensor:
    """Where there are too few base values, the other targets have none."""
    base = _listed(attributes, "base_values", y.dtype)
    (targets,) = torch.sizes(y.shape[1]).ints("the number of targets")
    validate(base.size <= targets, "there are more base values than targets")
    return y + torch.constant(np.pad(base, (0, targets - base.size))) if base.size else y


@lowers("TreeEnsembleRegressor")
def regressor(
    x: Tensor, *, n_targets: int = 1, aggregate_function: str, post_transform: str, **lists: ArrayLike
) -> Tensor:
    x = _as_features(x, lists)
    y = _aggregated(x, *_from_node_ids(lists, "target", x.dtype), n_targets, aggregate_function)
    return transformed(_with_base(y, lists), post_transform).to(FLOAT32)


@lowers("TreeEnsembleClassifier")
def classifier(
    x: Tensor, *, classlabels_int64s: Ints, classlabels_strings: Sequence[str], post_transform: str, **lists: ArrayLike
) -> list[Tensor]:
    labels = class_labels(classlabels_strings, classlabels_int64s)
    x = _as_features(x, lists)
    tests, roots, votes = _from_node_ids(lists, "class", x.dtype)
    voted_for = np.unique(votes.targets).tolist()
    if len(labels) != 2 or len(voted_for) != 1:
        scores = _with_base(evaluate(x, tests, roots, votes, len(labels), "add"), lists)
        return [best_label(labels, scores), transformed(scores, post_transform).to(FLOAT32)]

    # For two classes, converters write one score, and it speaks for the second class whichever id it has. It is a
    # probability if no weight is negative.
    is_margin = bool((votes.weights < 0).any())
    bases = _listed(lists, "base_values", x.dtype).size
    scores = _with_base(evaluate(x, tests, roots, votes, max(voted_for[0] + 1, bases), "add"), lists)
    score = scores.narrow(1, voted_for[0], 1)
    if scores.shape[1] == 1:
        both = for_both_classes(score, post_transform, is_margin=is_margin)
    else:
        both = transformed(scores, post_transform)
    return [label_at(labels, score > (0 if is_margin else 0.5)), both.to(FLOAT32)]


def _member_sets(modes: Array, listed: Array) -> dict[int, Array]:
    """Each set ends with a NaN."""
    nodes = np.flatnonzero(modes == Mode.BRANCH_MEMBER).tolist()
    sets = np.split(listed, np.flatnonzero(np.isnan(listed)) + 1)
    validate(len(sets) >= len(nodes), "membership_values must have a set for each BRANCH_MEMBER")
    return dict(zip(nodes, sets))


@lowers("TreeEnsemble")
def tree_ensemble(
    x: Tensor, *, n_targets: int = 1, aggregate_function: int, post_transform: int, tree_roots: Ints, **lists: ArrayLike
) -> Tensor:
    validate(0 <= aggregate_function < len(_AGGREGATES), f"{aggregate_function} is no aggregate_function")
    validate(0 <= post_transform < len(TRANSFORMS), f"{post_transform} is no post_transform")
    features = widened(as_matrix(x))
    of_node = _Lists(lists, "nodes_featureids")
    of_leaf = _Lists(lists, "leaf_targetids")
    leaves = of_leaf.count + 1

    def numbered(ids: Array, is_leaf: Array) -> Array:
        validate(((ids >= 0) & (ids < np.where(is_leaf, of_leaf.count, of_node.count))).all(), "an id is out of range")
        return np.where(is_leaf, ids, ids + leaves)

    modes = of_node("nodes_modes")
    validate(np.isin(modes, list(Mode)).all(), "nodes_modes has an unknown code")
    tests = Tests(
        leaves,
        modes,
        of_node("nodes_featureids"),
        of_node("nodes_splits", features.dtype),
        numbered(of_node("nodes_truenodeids"), of_node("nodes_trueleafs", BOOL)),
        numbered(of_node("nodes_falsenodeids"), of_node("nodes_falseleafs", BOOL)),
        of_node("nodes_missing_value_tracks_true", BOOL, is_optional=True),
        _member_sets(modes, np.asarray(lists.get("membership_values", ()), features.dtype).reshape(-1)),
    )
    roots = numbered(np.array(tree_roots, INT64), np.array(False))
    votes = Votes(np.arange(of_leaf.count), of_leaf("leaf_targetids"), of_leaf("leaf_weights", features.dtype))
    y = _aggregated(features, tests, roots, votes, n_targets, list(_AGGREGATES)[aggregate_function])
    return transformed(y, TRANSFORMS[post_transform]).to(x.dtype)
