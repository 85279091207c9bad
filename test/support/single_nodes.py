"""One ONNX node, compiled with static sizes, with symbolic ones, and with its inputs as constants."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import unspool
from support.models import assert_same, graph_model, run_onnx_runtime

FORMS = ("static", "symbolic", "constant")


class Fixed:
    """An input that is always an initializer."""

    def __init__(self, value):
        self.array = np.asarray(value)


def ints(*values):
    return np.array(values, np.int64)


def node_model(op, inputs, form="static", outputs=1, opset=22, domain_opset=1, **attributes):
    """A model of one node, and its feed. An input is an array, None, `Fixed`, or a list: integers of static length."""
    names = ["" if value is None else f"x{at}" for at, value in enumerate(inputs)]
    feed, constants = {}, {}
    for name, value in zip(names, inputs):
        if isinstance(value, Fixed):
            constants[name] = value.array
        elif value is not None:
            array = ints(*value) if isinstance(value, list) else np.asarray(value)
            (constants if form == "constant" else feed)[name] = array
    domain, _, op_type = op.rpartition(".")
    results = [f"y{at}" for at in range(outputs)]
    node = onnx.helper.make_node(op_type, names, results, name="subject", domain=domain, **attributes)
    model = graph_model([node], feed, constants, results, opset, form == "symbolic")
    for imported in model.opset_import[1:]:
        imported.version = domain_opset
    for declared in model.graph.input:
        if isinstance(value := inputs[names.index(declared.name)], list):
            declared.type.tensor_type.shape.dim[0].dim_value = len(value)
    return model, feed


def run_reference(model, feed):
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, feed)


def check_node(op, inputs, expected=run_onnx_runtime, forms=FORMS, compare=assert_same, **node):
    """`expected` is a list of arrays, or the oracle that gives them."""
    if callable(expected):
        expected = expected(*node_model(op, inputs, **node))
    for form in forms:
        model, feed = node_model(op, inputs, form, **node)
        compare(unspool.compile(model, threads=1).run(feed), expected)


def check_refused(op, inputs, reason, forms=("symbolic", "constant"), **node):
    """Whether it is found out when compiling or when running, the error names the node and gives `reason`."""
    for form in forms:
        model, feed = node_model(op, inputs, form, **node)
        with pytest.raises(unspool.UnspoolError, match=f"(?s)subject.*{reason}"):
            unspool.compile(model, threads=1).run(feed)


def assert_identical(actual, expected):
    """Equal values, in which NaN equals NaN and zeros keep their sign."""
    assert_same(actual, expected, rtol=0, atol=0)
    for got, wanted in zip(actual, map(np.asarray, expected)):
        zeros = wanted.astype(np.float64) == 0
        np.testing.assert_array_equal(*(np.signbit(part.astype(np.float64))[zeros] for part in (got, wanted)))
