"""One node of ONNX Runtime's own, compiled, and written as standard ops."""

import onnx

import unspool
from support.models import assert_same, run_onnx_runtime
from support.single_nodes import check_node, node_model


def as_standard_ops(model):
    standard = unspool.optimize(model, standard_ops=True)
    onnx.checker.check_model(standard, full_check=True)
    assert [imported.domain for imported in standard.opset_import] == [""]
    return standard


def check_contrib(op, inputs, forms=("symbolic",), expected=run_onnx_runtime, compare=assert_same, **node):
    op = op if op.startswith("Simplified") else f"com.microsoft.{op}"
    check_node(op, inputs, expected, forms, compare, **node)
    model, feed = node_model(op, inputs, forms[-1], opset=17, **node)
    compare(run_onnx_runtime(as_standard_ops(model), feed), expected(model, feed) if callable(expected) else expected)
