"""Models for the tests of import and export."""

import warnings
from functools import cache

import numpy as np
import onnx
import onnxruntime


def model(graph, opset=18, functions="", domains=""):
    """A model from a graph in ONNX's own syntax."""
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}{domains}]>\n{graph}\n{functions}')


def run_in_onnxruntime(source, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    source = source.SerializeToString() if isinstance(source, onnx.ModelProto) else str(source)
    return onnxruntime.InferenceSession(source, options).run(None, inputs)


def floats(*shape):
    return np.random.default_rng(len(shape)).standard_normal(shape).astype(np.float32)


@cache
def one_node_test_per_op():
    """For each op, the smallest of ONNX's node tests that has it."""
    from onnx.backend.test.loader import load_model_tests

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = sorted(load_model_tests(kind="node"), key=lambda case: (len(case.model.graph.node), case.name))
    chosen = {}
    for case in cases:
        for node in case.model.graph.node:
            chosen.setdefault(node.op_type, case)
    return {case.name: case.model for case in chosen.values()}
