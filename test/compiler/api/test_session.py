"""`InferenceSession` answers as ONNX Runtime's does."""

import numpy as np
import onnx
import onnxruntime
import pytest

import unspool
from support.onnx_models import model

X = np.array([[1, -2], [3, 4]], np.float32)


@pytest.fixture(scope="module")
def sessions():
    source = model("""scale (float[batch, 2] x, float[2] k) => (float[batch, 2] y, bool[batch, 2] less)
                      <float[2] k = {2, 3}> { y = Mul(x, k)  less = Less(x, k) }""")
    source.producer_name, source.model_version, source.doc_string = "maker", 7, "about"
    onnx.helper.set_model_props(source, {"labels": "a,b"})

    def session(ort):
        options = ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
        return ort.InferenceSession(source.SerializeToString(), options, providers=["CPUExecutionProvider"])

    return session(unspool), session(onnxruntime)


def listed(arguments):
    return [(argument.name, argument.type, argument.shape) for argument in arguments]


def metadata(session):
    fields = ("producer_name", "graph_name", "domain", "description", "version", "custom_metadata_map")
    return [getattr(session.get_modelmeta(), field) for field in fields]


QUESTIONS = {
    "inputs": lambda s: listed(s.get_inputs()),
    "outputs": lambda s: listed(s.get_outputs()),
    "initializers": lambda s: listed(s.get_overridable_initializers()),
    "metadata": metadata,
    "providers": lambda s: s.get_providers(),
    "threads": lambda s: s.get_session_options().intra_op_num_threads,
    "all outputs": lambda s: [y.tolist() for y in s.run(None, {"x": X})],
    "chosen outputs": lambda s: [y.tolist() for y in s.run(["less", "y"], input_feed={"x": X.tolist()})],
    "an overridden initializer": lambda s: s.run(["y"], {"x": X, "k": X[1]})[0].tolist(),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_same_answer(sessions, question):
    ours, theirs = map(QUESTIONS[question], sessions)
    assert ours == theirs


def test_unknown_names_are_refused(sessions):
    with pytest.raises(unspool.UnspoolError, match="no output 'z'"):
        sessions[0].run(["z"], {"x": X})
    with pytest.raises(unspool.UnspoolError, match="no input 'z'"):
        sessions[0].run(None, {"x": X, "z": X})
