"""Small ONNX models for tests, and their comparison with an independent oracle."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import unspool


def noise(*shape, dtype=np.float32, seed=0):
    values = np.random.default_rng([seed, *shape]).standard_normal(shape)
    return np.asarray(values if np.dtype(dtype).kind not in "iub" else np.abs(values) * 20).astype(dtype)


def _declared(name, array, symbolic):
    sizes = [f"{name}_{axis}" if symbolic else size for axis, size in enumerate(array.shape)]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), sizes)


def graph_model(nodes, feed, constants=None, outputs=("y",), opset=22, symbolic=False):
    """A model of `nodes`, given as protos or in ONNX's text syntax, with an input for each array in `feed`."""
    if isinstance(nodes, str):
        nodes = onnx.parser.parse_graph(f"g () => () {{ {nodes} }}").node
    graph = helper.make_graph(
        nodes,
        "test",
        [_declared(name, np.asarray(array), symbolic) for name, array in feed.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in (constants or {}).items()],
    )
    domains = {node.domain for node in nodes} - {""}
    opsets = [helper.make_opsetid("", opset), *(helper.make_opsetid(domain, 1) for domain in domains)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def run_onnx_runtime(model, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options).run(None, feed)


def assert_same(actual, expected, rtol=1e-4, atol=1e-5):
    """Equal shapes and types; equal integers; floats close, where `atol` is a share of the largest magnitude."""
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected):
        if isinstance(wanted, list) and wanted and isinstance(wanted[0], dict):
            assert [sorted(row) for row in got] == [sorted(row) for row in wanted]
            got, wanted = (np.array([[row[key] for key in sorted(row)] for row in rows]) for rows in (got, wanted))
        wanted = np.asarray(wanted)
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind in "iubO":
            np.testing.assert_array_equal(got, wanted)
        else:
            got, wanted = got.astype(np.float64), wanted.astype(np.float64)
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            np.testing.assert_allclose(got, wanted, rtol=rtol, atol=atol * scale)


def check_graph(nodes, feed, constants=None, outputs=("y",), opset=22, symbolic=False, expected=None, **tolerance):
    """Compile and run a graph, and compare it with `expected`, or else with ONNX Runtime."""
    model = graph_model(nodes, feed, constants, outputs, opset, symbolic)
    expected = run_onnx_runtime(model, feed) if expected is None else expected
    assert_same(unspool.compile(model).run(feed), expected, **tolerance)
