"""`partition`: the parts are few and whole, and with the host they compute what the model does."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest

import unspool
from support.exits import EXITS, through
from support.models import assert_same, graph_model, noise, run_onnx_runtime

STAGES = ["onnx", "torch"]


def kinds(module):
    return [
        unspool.read(op).kind
        for op in module.walk()
        if op.operands and op.results and "." in op.name and op.name.startswith(("onnx", "torch"))
    ]


def without(*names):
    def supports(op):
        unspool.require(op.name.partition(".")[2].lower() not in names, "it is too hard")

    return supports


def assert_whole(split, model, feeds, run=unspool.compile):
    """The host also goes through its text."""
    host = unspool.parse_mlir(unspool.print_mlir(split.host))
    compiled = unspool.compile(host, externals={name: run(part) for name, part in split.parts.items()})
    for feed in feeds:
        assert_same(compiled.run(feed), run_onnx_runtime(model, feed))


@pytest.mark.parametrize("stage", STAGES)
def test_a_part_makes_no_cycle_with_the_host_and_takes_in_all_that_it_can(stage):
    nodes = "a = Tanh(x) s = Softmax(a) beside = Exp(x) b = Mul(a, s) c = Add(b, beside) y = Flatten<axis=2>(c)"
    model = graph_model(nodes, {"x": noise(2, 3, 4)}, symbolic=True)
    split = unspool.partition(model, without("softmax"), stage)
    assert [len(kinds(part)) for part in split.parts.values()] == [2, 3]
    assert list(split.declined.values()) == ["it is too hard"]
    assert_whole(split, model, [{"x": noise(2, 3, 4)}, {"x": noise(1, 5, 7)}])


def test_onnx_runtime_runs_the_parts_of_the_onnx_stage():
    model = graph_model("m = MatMul(x, w) s = Softmax(m) y = MatMul(s, w)", {"x": noise(2, 4)}, {"w": noise(4, 4)})

    def in_onnx_runtime(part):
        proto = unspool.export_onnx(part)
        onnx.checker.check_model(proto, full_check=True)
        assert unspool.check(part) is None
        return lambda *arrays: run_onnx_runtime(proto, {port.name: x for port, x in zip(proto.graph.input, arrays)})

    assert_whole(unspool.partition(model, ["MatMul"], "onnx"), model, [{"x": noise(2, 4)}], in_onnx_runtime)


@pytest.mark.parametrize("stage", STAGES)
def test_a_batch_norm_is_folded_first(stage):
    constants = {"w": noise(3, 2, 1, 1), "g": noise(3), "b": noise(3), "m": noise(3), "v": np.ones(3, np.float32)}
    model = graph_model("c = Conv(x, w) y = BatchNormalization(c, g, b, m, v)", {"x": noise(1, 2, 4, 4)}, constants)
    assert unspool.partition(model, "Conv", stage).declined == {}


@pytest.mark.parametrize("stage", STAGES)
def test_a_quantised_group_stays_together(stage):
    nodes = """f = DequantizeLinear(x, s) t = Tanh(f) q = QuantizeLinear(t, s, z) g = DequantizeLinear(q, s, z)
        a = Add(f, g) y = QuantizeLinear(a, s, z)"""
    feed = {"x": noise(2, 8, dtype=np.int8)}
    model = graph_model(nodes, feed, {"s": np.float32(0.02), "z": np.int8(1)})
    split = unspool.partition(model, without("tanh"), stage)
    (part,) = split.parts.values()
    assert [info.dtype for info in unspool.compile(part).inputs] == [np.int8, np.int8]
    assert sum("quantised together" in reason for reason in split.declined.values()) == 2
    assert_whole(split, model, [feed])


def test_a_small_part_stays_on_the_host():
    model = graph_model("a = Exp(x) s = Softmax(a) b = Sin(s) y = Cos(b)", {"x": noise(4)})
    split = unspool.partition(model, without("softmax"), least=2)
    assert [kinds(part) for part in split.parts.values()] == [["torch.sin", "torch.cos"]]
    assert "least 2" in split.declined["Exp_0"]
    assert_whole(split, model, [{"x": noise(4)}])


@pytest.mark.parametrize("way", EXITS)
def test_an_exit_gets_all_but_what_depends_on_data(way):
    nodes = """b = Abs(boxes) s = Sigmoid(scores) kept = NonMaxSuppression(b, s, most, overlap)
        at = Gather<axis=1>(kept, two) picked = Gather<axis=1>(b, at) y = Exp(picked)"""
    feed = {"boxes": noise(1, 12, 4), "scores": noise(1, 2, 12)}
    model = graph_model(nodes, feed, {"most": np.array([3]), "overlap": np.float32([0.3]), "two": np.array(2)})
    split = unspool.partition(model, way)
    assert split.parts and "NonMaxSuppression_2" in split.declined
    assert "Abs_0" not in split.declined
    assert_whole(split, model, [feed], lambda part: through(way, part))


def test_a_loop_goes_whole_with_what_it_reads():
    nodes = """e = Exp(x) y = Loop(n, , x) <body = step (int64 i, bool on, float[3] so_far)
        => (bool again, float[3] next) { next = Add(so_far, e) again = Identity(on) }>"""
    feed = {"x": noise(3), "n": np.array(4)}
    model = graph_model(nodes, feed)
    for stage in STAGES:
        assert_whole(unspool.partition(model, without("exp"), stage), model, [feed])


def test_bad_arguments():
    model = graph_model("y = Relu(x)", {"x": noise(2)})
    with pytest.raises(unspool.UnspoolError, match="did you mean 'Relu'"):
        unspool.partition(model, "Rellu")
    with pytest.raises(unspool.UnspoolError, match="onnx or torch"):
        unspool.partition(model, "Relu", "linalg")


def test_the_command_writes_a_host_that_builds_with_a_c_function_for_each_part(tmp_path):
    def command(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "unspool.tools.main", *arguments], cwd=tmp_path, capture_output=True, text=True
        )

    onnx.save(graph_model("a = Exp(x) s = Softmax(a) y = Exp(s)", {"x": noise(4)}), tmp_path / "m.onnx")
    assert "parts: 2" in command("partition", "m.onnx", "--for", "Exp", "-o", "split").stdout
    assert list(json.loads((tmp_path / "split/declined.json").read_text())) == ["Softmax_1"]
    assert command("compile", "split/host.mlir", "-o", "host.o").returncode == 0
    assert "int host_part_1(const unspool_call *" in (tmp_path / "host.h").read_text()
    assert "part_1.mlir of another split" in command("partition", "m.onnx", "--for", "tosa", "-o", "split").stderr
