"""`unspool.optimize`, and rewrites of a user's own."""

from collections import Counter

import numpy as np
import onnx
import pytest

import unspool
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from support.onnx_models import model
from support.shared import SHARED, data_sets, folders, needs_shared
from unspool import UnspoolError
from unspool.inspection.tolerance import difference
from unspool.passes.onnx_rewrites import op, registry, require, rewrites
from unspool.passes.rewriting import extensions

MODELS = SHARED / "models"
# ONNX Runtime gets the original wrong, or refuses it.
FOR_UNSPOOL = {"slice_int64_extremes", "maxpool_3d_ceil_pads_unpool"}


def ops(proto):
    return Counter(node.op_type for node in proto.graph.node)


def torch_ops(source):
    return Counter(each.name for each in unspool.lower(source, to="torch").walk())


@needs_shared
@pytest.mark.parametrize("folder", folders("models") + folders("cases"), ids=lambda folder: folder.name)
def test_a_reference_model_stays_valid_and_right(folder):
    optimized = unspool.optimize(folder / "model.onnx")
    onnx.checker.check_model(optimized, full_check=True)
    if folder.parent == MODELS:
        assert optimized.ByteSize() <= 1.01 * (folder / "model.onnx").stat().st_size
    for inputs, outputs in data_sets(folder):
        feed = {port.name: array for port, array in zip(optimized.graph.input, inputs)}
        found = (
            unspool.compile(optimized).run(feed) if folder.name in FOR_UNSPOOL else run_onnx_runtime(optimized, feed)
        )
        assert difference(found, outputs) is None
    assert ops(unspool.optimize(optimized)) == ops(optimized)


@needs_shared
@pytest.mark.parametrize("weights_are_inputs", [False, True])
def test_caffe2_layers_become_gemm(weights_are_inputs):
    original = onnx.load(MODELS / "caffe2_fc" / "model.onnx")
    listed = {port.name for port in original.graph.input}
    for tensor in list(original.graph.initializer) if weights_are_inputs else ():
        if tensor.data_type == onnx.TensorProto.FLOAT:
            port = onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
            original.graph.input.extend([] if tensor.name in listed else [port])
            original.graph.initializer.remove(tensor)
    optimized = unspool.optimize(original)
    assert ops(optimized) == {"Gemm": 4, "Relu": 3, "Softmax": 1}
    assert len(optimized.graph.input) == (9 if weights_are_inputs else 1)
    assert torch_ops(original)["torch.linear"] == 4


@needs_shared
def test_chainer_blocks_become_pools_and_axpy():
    optimized = unspool.optimize(MODELS / "upresnet10" / "model.onnx")
    assert ops(optimized)["GlobalAveragePool"] == 5
    assert ops(optimized).keys().isdisjoint({"ReduceMean", "Expand", "Constant"})
    assert torch_ops(optimized)["torch.axpy"] == 5


def test_names_sizes_metadata_and_unknown_ops_pass_through():
    graph = """g (float[n, 3] x, float[3, 3] w) => (float[n, 3] y) {
        m = MatMul(x, w) [dense] sum = Add(m, x) i = Identity(sum) [own] y = my.Thing<k = 2>(i) }"""
    original = model(graph, opset=13, domains=', "my" : 1')
    original.metadata_props.add(key="author", value="me")
    stored = original.SerializeToString()
    optimized = unspool.optimize(original, rename={"x": "features", "y": "scores"})
    assert original.SerializeToString() == stored
    assert [(n.name, n.op_type, *n.output) for n in optimized.graph.node] == [
        ("dense", "Gemm", "sum"),
        ("own", "Thing", "scores"),
    ]
    assert optimized.graph.input[0].name == "features"
    assert optimized.graph.input[0].type == original.graph.input[0].type
    assert optimized.metadata_props == original.metadata_props
    assert {each.domain: each.version for each in optimized.opset_import} == {"": 13, "my": 1}


def test_options_change_what_fires():
    silu = model("g (float[n] x) => (float[n] y, int64[1] k) { s = Sigmoid(x) y = Mul(x, s) k = Shape(x) }", opset=13)
    assert ops(unspool.optimize(silu)) == {"Sigmoid": 1, "Mul": 1, "Shape": 1}
    assert ops(unspool.optimize(silu, {"x": [2]}, opset=24)) == {"Swish": 1}
    assert "Swish" not in ops(unspool.optimize(silu, opset=24, disable="recognize-silu"))


def test_raising_the_opset_adds_no_nodes_where_the_analysis_knows_the_rank():
    nodes = "s = Shape(x) c = Concat<axis=0>(one, s) r = Reshape(x, c) y = Softmax<axis=2>(r)"
    original = graph_model(nodes, {"x": noise(2, 3)}, {"one": [1]}, opset=11, symbolic=True)
    assert ops(unspool.optimize(original, opset=13))["Flatten"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"disable": ["nonsense"]}, "no rewrite 'nonsense'"),
        ({"disable": 3}, "expected the names of rewrites"),
        ({"opset": 7}, "opset must be from 18"),
        ({"opset": "new"}, "must be an integer"),
        ({"rename": {"z": "w"}}, "cannot rename 'z'"),
        ({"rename": ["x"]}, "must be a dictionary"),
        ({"shapes": {"z": [1]}}, "no input 'z'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(UnspoolError, match=message):
        unspool.optimize(model("g (float[n] x) => (float[n] y) { y = Relu(x) }"), **arguments)


def test_a_later_stage_is_refused():
    with pytest.raises(UnspoolError, match="past the onnx stage"):
        unspool.optimize(unspool.lower(model("g (float[n] x) => (float[n] y) { y = Relu(x) }"), to="torch"))


@pytest.mark.parametrize(
    ("nodes", "left"),
    [
        ("t = Transpose(w) y = Add(x, t)", {"Add": 1}),
        ("t = Transpose(w) a = Add(x, t) y = Mul(a, w)", {"Transpose": 1, "Add": 1, "Mul": 1}),
        (
            "a = Slice(w, lo, mid) b = Slice(w, mid, hi) c = Concat<axis=0>(b, x, a) y = Relu(c)",
            {"Concat": 1, "Relu": 1},
        ),
        ("h = Cast<to=11>(w) d = Cast<to=11>(x) y = Add(d, h)", {"Cast": 2, "Add": 1}),
    ],
    ids=["used once", "shared", "cut into parts", "widened"],
)
def test_folding_a_large_weight_never_grows_the_file(nodes, left):
    feed, limits = {"x": noise(64, 64)}, {"lo": [0], "mid": [32], "hi": [64]}
    original = graph_model(nodes, feed, {"w": noise(64, 64, seed=1), **limits})
    optimized = unspool.optimize(original)
    assert ops(optimized) == left
    assert optimized.ByteSize() <= 1.01 * original.ByteSize()
    assert_same(run_onnx_runtime(optimized, feed), run_onnx_runtime(original, feed))


def test_a_form_that_the_reference_gets_wrong_is_not_evaluated_by_it():
    # Too large for the analysis to follow element by element, so only the reference could fold it.
    original = graph_model("y = Softmax(w)", {}, {"w": noise(2, 30, 40)}, opset=11)
    assert_same(run_onnx_runtime(unspool.optimize(original), {}), run_onnx_runtime(original, {}))
    assert ops(unspool.optimize(graph_model("y = Softmax(w)", {}, {"w": noise(2, 30, 40)}, opset=13))) == {}


def test_a_long_chain_settles():
    count = 1500
    nodes = " ".join(f"v{n + 1} = Transpose(v{n})" for n in range(count))
    assert ops(unspool.optimize(graph_model(f"{nodes} y = Relu(v{count})", {"v0": noise(2, 3)}))) == {"Relu": 1}


@pytest.fixture
def own_rewrites(monkeypatch):
    table = registry.rule_set()
    monkeypatch.setattr(table, "by_root", {root: list(rules) for root, rules in table.by_root.items()})
    monkeypatch.setattr(extensions, "_claims", set())


def test_a_user_rewrite_serves_export_and_compilation_and_bypasses_the_cache(own_rewrites, tmp_path, monkeypatch):
    monkeypatch.setenv("UNSPOOL_CACHE", str(tmp_path))

    @rewrites("Scale", domain="my")
    def scale_to_mul(node):
        require(node.factor > 0, "the factor is not positive")
        return op.Mul(node.inputs[0], np.float32(node.factor))

    def scaled(factor):
        return model(f"g (float[2] x) => (float[2] y) {{ y = my.Scale<factor = {factor}>(x) }}", domains=', "my" : 1')

    assert ops(unspool.optimize(scaled(-3.0))) == {"Scale": 1}
    assert ops(unspool.optimize(scaled(3.0))) == {"Mul": 1}
    assert unspool.compile(scaled(3.0))(np.ones(2, np.float32))[0].tolist() == [3, 3]
    assert not list(tmp_path.glob("*.model"))


def test_a_faulty_user_rewrite_does_no_harm(own_rewrites):
    relu = model("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    rewrites("Relu")(lambda node: op.Cast(node.X, to=7))
    rewrites("Relu")(lambda node: op.Abs(node.output))
    assert ops(unspool.optimize(relu)) == {"Relu": 1}

    @rewrites("Relu")
    def again(node):
        return op.Relu(node.X)

    with pytest.raises(UnspoolError, match="'again' keeps applying"):
        unspool.optimize(relu)
