"""Models for the tests of import and export."""

from functools import cache

import numpy as np
import onnx

from support.conformance import node_tests


def model(graph, opset=18, functions="", domains=""):
    """A model from a graph in ONNX's own syntax."""
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}{domains}]>\n{graph}\n{functions}')


def floats(*shape):
    return np.random.default_rng(len(shape)).standard_normal(shape).astype(np.float32)


@cache
def one_node_test_per_op():
    """For each op, the smallest of ONNX's node tests that has it."""
    cases = sorted(node_tests().values(), key=lambda case: (len(case.model.graph.node), case.name))
    chosen = {}
    for case in cases:
        for node in case.model.graph.node:
            chosen.setdefault(node.op_type, case)
    return {case.name: case.model for case in chosen.values()}
