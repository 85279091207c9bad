"""`unspool optimize`, `explain` and `diff`."""

import re
import shlex
from pathlib import Path

import onnx
import pytest
from onnx import numpy_helper

from support.models import graph_model, noise
from support.onnx_models import model
from support.shared import SHARED, needs_shared
from unspool.tools.main import main

UPRESNET = SHARED / "models" / "upresnet10" / "model.onnx"
WEIGHTS = {"w": noise(2, 2, 1, 1), "v": noise(2, 2, 1, 1, seed=1), "b": noise(2)}
BASE = "p = Conv(x, w, b) q = Conv(x, v) s = Add(p, q) r = LeakyRelu(s) y = Sub(r, z)"


@pytest.fixture
def unspool(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(shlex.split(line)) == status
        printed = capsys.readouterr()
        return printed.out + printed.err

    return run


def save(path, nodes=BASE, inputs="xz", output="y", opset=18, **weights):
    feed = dict.fromkeys(inputs, noise(1, 2, 3, 3))
    onnx.save(graph_model(nodes, feed, WEIGHTS | weights, [output], opset), path)


def test_optimize_prints_a_table_and_may_replace_its_input(unspool):
    graph = "g (float[n, 3] x) => (float[n, 3] y, float[n, 3] z) { i = Identity(x) y = Relu(i) z = Relu(x) }"
    onnx.save(model(graph), "a.onnx")
    table = unspool("optimize a.onnx -o a.onnx --rename x=in --shape x=2x3")
    written = onnx.load("a.onnx").graph
    assert [node.op_type for node in written.node] == ["Relu", "Identity"]
    assert (written.input[0].name, written.input[0].type.tensor_type.shape.dim[0].dim_value) == ("in", 2)
    assert re.search(r"Relu +2 +1 +-1\n", table)
    assert re.search(r"nodes +3 +2 +-1\n", table)


def test_optimize_keeps_external_weights_outside(unspool):
    proto = graph_model("t = Transpose(w) y = MatMul(x, t)", {"x": noise(2, 40)}, {"w": noise(30, 40)})
    onnx.save(proto, "a.onnx", save_as_external_data=True, location="a.bin")
    unspool("optimize a.onnx -o b.onnx")
    assert Path("b.onnx").stat().st_size < 1000 < Path("b.onnx.data").stat().st_size
    unspool("diff a.onnx b.onnx")


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--rename x", "takes OLD=NEW"), ("--disable x", "no rewrite 'x'"), ("--rename x=z", "two tensors")],
)
def test_optimize_writes_nothing_on_an_error(unspool, flags, message):
    save("a.onnx")
    assert message in unspool(f"optimize a.onnx -o b.onnx {flags}", 1)
    assert not Path("b.onnx").exists()


@needs_shared
def test_explain_puts_upresnet_in_the_three_classes(unspool):
    _, fixable, fused, plain, _remarks = unspool(f"explain {UPRESNET}").split("\n\n")
    assert "5 x ReduceMean -> GlobalAveragePool + Flatten   (by reduce-to-global-pool)" in fixable
    assert "5 x Expand + Mul -> Mul   (by absorb-broadcast)" in fixable
    assert "5 x Unsqueeze + Expand + Mul + Add -> torch.axpy" in fused
    assert "12 x Conv -> torch.convolution" in plain


def test_explain_says_why_a_rewrite_did_not_fire(unspool):
    graph = "g (float[2, 3, 3] x, float[3, 3] w) => (float[] y) { m = MatMul(x, w) [sum] y = Add(m, w) d = Relu(x) }"
    onnx.save(model(graph), "a.onnx")
    assert "1 x Relu -> nothing   (by dead code)" in unspool("explain a.onnx")
    reason = "matmul-add-to-gemm, at 1 x Add: Gemm takes only matrices"
    assert reason not in unspool("explain a.onnx")
    for subject in ("", "matmul-add-to-gemm", "sum", "Add"):
        assert reason in unspool(f"explain a.onnx --why {subject}")
    assert "is not the name of a rewrite" in unspool("explain a.onnx --why nonsense", 1)


def test_explain_works_on_a_model_that_does_not_compile_and_keeps_names_text(unspool):
    proto = model("g (float[2] x) => (float[2] y) { i = Identity(x) y = my.Thing(i) }", domains=', "my" : 1')
    for node in proto.graph.node:
        node.name = "same\x1b[2J"
    onnx.save(proto, "a.onnx")
    printed = unspool("explain a.onnx --all")
    assert "1 x Identity -> nothing" in printed
    assert "1 x Thing\n" in printed
    assert "does not compile" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    "other",
    [
        {"nodes": "q = Conv(x, v) p = Conv(x, w, b) s = Add(q, p) r = LeakyRelu(s) y = Sub(r, z)"},
        {"nodes": BASE.replace("x", "a").replace("z", "c").replace("y =", "o ="), "inputs": "ca", "output": "o"},
        {"nodes": BASE.replace("Conv(x, v)", "Conv<strides=[1,1], pads=[0,0,0,0], kernel_shape=[1,1]>(x, v)")},
        {"nodes": BASE.replace("p = Conv(x, w, b)", "c = Conv(x, w) p = Add(c, k)"), "k": noise(2).reshape(2, 1, 1)},
        {"nodes": BASE.replace("Add", "Sum"), "opset": 9},
    ],
    ids=["order", "labels", "defaults", "bias", "opset"],
)
def test_diff_sees_through_harmless_differences(unspool, other):
    save("a.onnx")
    save("b.onnx", **other)
    printed = unspool("diff a.onnx b.onnx")
    assert "are the same network" in printed
    assert "their outputs agree" in printed


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (BASE.replace("LeakyRelu", "Tanh"), "the op differs: LeakyRelu"),
        (BASE.replace("LeakyRelu", "LeakyRelu<alpha=0.5>"), "attribute alpha is 0.01 in the first, 0.5 in the second"),
        (BASE.replace("r = LeakyRelu(s)", "t = Tanh(s) r = LeakyRelu(t)"), "is only in the second"),
        (BASE.replace("r = LeakyRelu(s) y = Sub(r, z)", "y = Sub(s, z)"), "is only in the first"),
        (BASE.replace("Conv(x, w, b)", "Conv(x, w)"), "3 inputs in the first, 2 in the second"),
        (BASE.replace("Conv(x, v)", "Conv(z, v)"), "reads input 'x' in the first, input 'z' in the second"),
    ],
    ids=["op", "attribute", "added", "removed", "bias", "wiring"],
)
def test_diff_names_the_one_real_difference(unspool, nodes, message):
    save("a.onnx")
    save("b.onnx", nodes)
    verdict, difference, ran, *_ = unspool("diff a.onnx b.onnx", 1).splitlines()
    assert verdict.endswith("differ:")
    assert message in difference
    assert ran.endswith("their outputs differ.")


def test_diff_minds_the_order_of_operands_that_do_not_commute(unspool):
    save("a.onnx", "y = Sub(x, z)")
    save("b.onnx", "y = Sub(z, x)")
    unspool("diff a.onnx b.onnx", 1)


def test_diff_looks_into_subgraphs(unspool):
    graph = """g (float[2] x, bool c) => (float[2] y) { y = If(c) <
        then_branch = t () => (float[2] p) { p = Relu(x) }, else_branch = e () => (float[2] q) { q = OP(x) }> }"""
    for name in ("Tanh", "Exp"):
        onnx.save(model(graph.replace("OP", name)), f"{name}.onnx")
    unspool("diff Tanh.onnx Tanh.onnx")
    assert "the op differs: Tanh" in unspool("diff Tanh.onnx Exp.onnx", 1)


def test_diff_exits_with_2_on_trouble(unspool):
    save("a.onnx")
    assert "absent.onnx" in unspool("diff a.onnx absent.onnx", 2)


@needs_shared
def test_diff_spots_the_last_bit_of_one_weight_of_upresnet(unspool):
    unspool(f"optimize {UPRESNET} -o b.onnx --rename Input_0=image")
    assert "are the same network" in unspool(f"diff {UPRESNET} b.onnx --no-run")
    changed = onnx.load("b.onnx")
    tensor = max(changed.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    array = numpy_helper.to_array(tensor).copy()
    array.view("u4")[1, 2, 0, 1] ^= 1
    tensor.raw_data = array.tobytes()
    onnx.save(changed, "b.onnx")
    _, difference, label = unspool(f"diff {UPRESNET} b.onnx --no-run", 1).splitlines()
    assert tensor.name in difference
    assert f"1 of {array.size:,} values differ; at [1, 2, 0, 1]" in difference
    assert label == "The input 'Input_0' is called 'image' in the second."
