"""Random forests with every kind of test, against ONNX Runtime, on features that sit on and beside the thresholds."""

import numpy as np
import pytest
from onnx import numpy_helper

import unspool
from support.models import assert_same, run_onnx_runtime
from support.single_nodes import check_node, check_refused, node_model

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
THRESHOLDS = [-np.inf, -2.5, -0.0, 0.0, 0.1, 1.0, 2.0, 3.0, np.inf]
FEATURES = 4


def features(dtype, rows=300):
    exact = np.array(THRESHOLDS, dtype)
    values = np.concatenate([exact, exact, np.nextafter(exact, np.inf), np.nextafter(exact, -np.inf), [np.nan] * 4])
    return np.random.default_rng(1).choice(values.astype(dtype), (rows, FEATURES))


def forest(prefix, targets_of, trees=11, modes=MODES, dtype=np.float32, least=-1.0):
    """The attributes of an old op. `targets_of(tree)` lists what each of its leaves votes for."""
    rng = np.random.default_rng(0)
    nodes, votes = [], []

    def grow(tree, depth, own):
        node = [tree, len(own), "LEAF", 0, 0.0, 0, 0, 0]
        own.append(node)
        if depth and rng.random() < 0.85:
            node[2:6] = (
                str(rng.choice(modes)),
                int(rng.integers(FEATURES)),
                rng.choice(THRESHOLDS),
                int(rng.integers(2)),
            )
            node[6:] = grow(tree, depth - 1, own), grow(tree, depth - 1, own)
        else:
            votes.extend((tree, node[1], target, rng.uniform(least, 1) / 4) for target in targets_of(tree))
        return node[1]

    for tree in range(trees):
        grow(tree, 1 + tree % 6, own := [])
        nodes += own
    names = ["treeids", "nodeids", "modes", "featureids", "values", "missing_value_tracks_true"]
    names = [f"nodes_{name}" for name in [*names, "truenodeids", "falsenodeids"]]
    names += [f"{prefix}_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    attributes = dict(zip(names, map(list, [*zip(*nodes), *zip(*votes)])))
    if dtype == np.float64:
        for name in ("nodes_values", f"{prefix}_weights"):
            attributes[f"{name}_as_tensor"] = numpy_helper.from_array(np.array(attributes.pop(name)))
    return attributes | {"domain_opset": 3}


def check(op, x, **node):
    check_node(f"ai.onnx.ml.{op}", [x], forms=["symbolic"], **node)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("modes", [MODES, *([mode] for mode in MODES)], ids="+".join)
def test_ties_infinities_and_nan(modes, dtype):
    check(
        "TreeEnsembleRegressor",
        features(dtype),
        n_targets=1,
        **forest("target", lambda _: [0], modes=modes, dtype=dtype),
    )


@pytest.mark.parametrize("function", ["SUM", "AVERAGE", "MIN", "MAX"])
@pytest.mark.parametrize("targets_of", [lambda tree: [tree % 3], lambda tree: [0, 1 + tree % 2]], ids=["one", "two"])
def test_ways_to_combine(function, targets_of):
    node = {"n_targets": 3, "aggregate_function": function, "base_values": [0.5, 1.0, 2.0]}
    check("TreeEnsembleRegressor", features(np.float32), **node, **forest("target", targets_of))


def test_many_trees_with_wide_leaves():
    check(
        "TreeEnsembleRegressor", features(np.float32), n_targets=35, **forest("target", lambda _: range(35), trees=900)
    )


@pytest.mark.parametrize("transform", ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"])
def test_several_classes(transform):
    node = {"classlabels_strings": ["b", "", "ä"], "post_transform": transform, "outputs": 2}
    check("TreeEnsembleClassifier", features(np.float32), **node, **forest("class", lambda tree: [tree % 3]))


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC"])
@pytest.mark.parametrize(("least", "base"), [(-1.0, None), (-1.0, [0.2]), (0.0, None)])
def test_one_score_for_two_classes(transform, least, base):
    node = {"classlabels_int64s": [7, 3], "post_transform": transform, "base_values": base, "outputs": 2}
    check(
        "TreeEnsembleClassifier", features(np.float32), **node, **forest("class", lambda _: [0], trees=4, least=least)
    )


STUMP = {
    "nodes_treeids": [0, 0, 0],
    "nodes_nodeids": [0, 1, 2],
    "nodes_featureids": [1, 0, 0],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
    "nodes_values": [0.5, 0.0, 0.0],
    "nodes_truenodeids": [1, 0, 0],
    "nodes_falsenodeids": [2, 0, 0],
}
VOTES = {"target_treeids": [0, 0], "target_nodeids": [1, 2], "target_ids": [0, 0], "target_weights": [1.0, 2.0]}


def test_two_classes_with_a_score_each_take_the_greater():
    """ONNX Runtime looks only at the sign of the second, and ignores the labels."""
    votes = {"class_treeids": [0] * 4, "class_nodeids": [1, 1, 2, 2], "class_ids": [0, 1] * 2}
    scores = np.float32([[0.8, 0.2], [0.3, 0.7]])
    node = {"class_weights": scores.reshape(-1).tolist(), "classlabels_int64s": [5, 7], "outputs": 2}
    check(
        "TreeEnsembleClassifier",
        np.float32([[0, 0], [0, 1]]),
        expected=[np.array([5, 7]), scores],
        **STUMP,
        **votes,
        **node,
    )


def test_a_target_without_votes_has_its_base_value():
    node = {"n_targets": 2, "base_values": [0.5, 7.0], "expected": [np.float32([[1.5, 7]])]}
    check("TreeEnsembleRegressor", np.zeros((1, 2), np.float32), **STUMP, **VOTES, **node)


def test_no_rows_and_integer_features():
    for x in (np.zeros((0, 2), np.int64), np.array([[0, 1], [5, 0]])):
        expected = [np.float32(1 + x[:, 1:])]
        check("TreeEnsembleRegressor", x, expected=expected, n_targets=1, **STUMP, **VOTES)


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        ({"nodes_falsenodeids": [0, 0, 0]}, "lead round in a circle"),
        ({"nodes_falsenodeids": [9, 0, 0]}, "an id names no node of its tree"),
        ({"nodes_featureids": [2, 0, 0]}, "the trees need 3 features"),
        ({"nodes_values": [0.5]}, "nodes_values must have 3 entries"),
        ({"target_ids": [0, 1]}, "a leaf's target is out of range"),
    ],
)
def test_broken_trees_are_refused(changed, reason):
    x = np.zeros((1, 2), np.float32)
    check_refused("ai.onnx.ml.TreeEnsembleRegressor", [x], reason, n_targets=1, **STUMP | VOTES | changed)


@pytest.mark.parametrize("tuned", [True, False])
def test_sets_of_categories(tuned):
    sets = [3.0, 0.0, 7.0, 1.0, np.nan, 2.0, np.nan]
    node = {
        "nodes_featureids": [0, 1, 2],
        "nodes_modes": numpy_helper.from_array(np.uint8([6, 6, 1])),
        "nodes_splits": numpy_helper.from_array(np.array([0, 0, 1.0])),
        "nodes_missing_value_tracks_true": [1, 0, 1],
        "nodes_truenodeids": [1, 0, 2],
        "nodes_trueleafs": [0, 1, 1],
        "nodes_falsenodeids": [2, 1, 3],
        "nodes_falseleafs": [0, 1, 1],
        "membership_values": numpy_helper.from_array(np.array(sets)),
        "leaf_targetids": [0, 1, 0, 1],
        "leaf_weights": numpy_helper.from_array(np.array([1.0, 2, 3, 4])),
    }
    x = features(np.float64)
    model, feed = node_model("ai.onnx.ml.TreeEnsemble", [x], domain_opset=5, tree_roots=[0], n_targets=2, **node)
    assert_same(unspool.compile(model, tuned=tuned).run(feed), run_onnx_runtime(model, feed))
