import numpy as np
import pytest
from onnx import helper

import unspool
from support.models import assert_same, graph_model, noise

X = noise(2, 3)


def test_inputs_and_outputs_go_by_position_or_by_name():
    prepared = unspool.onnx_backend.prepare(graph_model("y = Neg(x) z = Abs(x)", {"x": X}, outputs="yz"), rtol=1e-3)
    for inputs in (X, [X], {"x": X}):
        outputs = prepared.run(inputs)
        assert_same([outputs[0], outputs["z"]], [-X, abs(X)])


def test_a_single_node_runs_at_the_opset_asked_for():
    clip = helper.make_node("Clip", ["x", "", "high"], ["y"])
    assert_same(unspool.onnx_backend.run_node(clip, [X, np.float32(0)]), [np.minimum(X, 0)])
    old_clip = helper.make_node("Clip", ["x"], ["y"], max=0.0)
    assert_same(unspool.onnx_backend.run_node(old_clip, [X], opset_version=6), [np.minimum(X, 0)])
    joined = helper.make_node("ConcatFromSequence", ["s"], ["y"], axis=0)
    assert_same(unspool.onnx_backend.run_node(joined, [[X, X[:1]]]), [np.concatenate([X, X[:1]])])
    with pytest.raises(unspool.UnspoolError, match="takes 2 inputs"):
        unspool.onnx_backend.run_node(clip, [X])


def test_only_the_processor_is_a_device():
    assert unspool.onnx_backend.supports_device("CPU") and not unspool.onnx_backend.supports_device("CUDA:0")
    with pytest.raises(unspool.UnspoolError, match="must be CPU"):
        unspool.onnx_backend.prepare(graph_model("y = Neg(x)", {"x": X}), "CUDA")
