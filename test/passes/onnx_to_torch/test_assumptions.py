"""Nothing is assumed of a size that depends on data, since no variant could make up for it."""

import numpy as np
import pytest

import unspool
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from support.single_nodes import ints

RESHAPED = "n = Shape<start=2, end=3>(kept) target = Concat<axis=0>(rest, n, one) y = Reshape(kept, target)"
CONSTANTS = {"rest": ints(-1), "one": ints(1), "zero": ints(0), "two": ints(2)}
SELECTIONS = {
    "kept = Slice(x, zero, choice, two)": [ints(0), ints(2)],
    "kept = Compress<axis=2>(x, choice)": [np.array([False, False]), np.array([True, True])],
}


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("selection", SELECTIONS)
def test_an_empty_selection_makes_a_reshape_copy_a_size(selection, symbolic):
    feeds = [{"x": noise(2, 5, 3), "choice": choice} for choice in SELECTIONS[selection]]
    model = graph_model(f"{selection} {RESHAPED}", feeds[0], CONSTANTS, symbolic=symbolic)
    compiled = unspool.compile(model)
    for feed, shape in zip(feeds, [(0, 5, 1), (10, 2, 1)]):
        (found,) = compiled(*feed.values())
        assert found.shape == shape
        assert_same([found], run_onnx_runtime(model, feed))


def test_a_size_of_an_input_is_assumed_not_to_be_0():
    model = graph_model(f"kept = Neg(x) {RESHAPED}", {"x": noise(2, 5, 3)}, CONSTANTS, symbolic=True)
    assert "a computed size is 0" in str(unspool.lower(model, "torch"))
    assert unspool.compile(model)(noise(2, 5, 0))[0].shape == (0, 5, 1)


def test_a_selected_batch_of_keys_may_be_shared():
    feed = {"q": noise(2, 2, 3, 4), "x": noise(2, 2, 5, 4), "choice": np.array([False, True])}
    nodes = "k = Compress<axis=0>(x, choice) y = Attention(q, k, k)"
    (found,) = unspool.compile(graph_model(nodes, feed, opset=23))(*feed.values())
    keys = feed["x"][1:]
    weights = np.exp(feed["q"] @ keys.swapaxes(-1, -2) / 2)
    assert_same([found], [weights / weights.sum(-1, keepdims=True) @ keys])
