"""`unspool compile --emit stablehlo|tosa` with its flags, and that text through the other commands."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

import unspool
from support.exits import in_xla
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from unspool.tools.main import main

FEED = {"x": noise(2, 16)}
MODEL = graph_model("m = MatMul(x, w) s = Softmax(m) y = Erf(s)", FEED, {"w": noise(16, 8)})
both_exits = pytest.mark.parametrize("way", ["stablehlo", "tosa"])


@pytest.fixture(autouse=True)
def in_a_folder_with_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(MODEL, "m.onnx")


def opt(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "unspool.tools.opt", *arguments], capture_output=True, text=True, check=True
    ).stdout


@both_exits
def test_text_with_its_weights_apart_reads_back_whole(way, tmp_path):
    assert main(["compile", "m.onnx", "--emit", way, "-o", "whole.mlir"]) == 0
    assert main(["compile", "m.onnx", "--emit", way, "-o", "apart.mlir", "--weights", "w.safetensors"]) == 0
    assert "dense_resource" in (tmp_path / "apart.mlir").read_text()
    assert opt("apart.mlir") == opt("whole.mlir")


def test_reparsed_stablehlo_computes_the_same():
    reparsed = unspool.parse_mlir(unspool.print_mlir(unspool.lower(MODEL, "stablehlo")))
    assert_same(in_xla(reparsed)(FEED["x"]), run_onnx_runtime(MODEL, FEED))


@pytest.mark.parametrize(("way", "ops"), [("stablehlo", ("composite", "custom_call")), ("tosa", ("custom", "custom"))])
def test_kept_ops(way, ops, capsys):
    assert main(["compile", "m.onnx", "--emit", way, "--keep", "softmax,Erf"]) == 0
    lines = capsys.readouterr().out.splitlines()
    for op, name in zip(ops, ("softmax", "Erf")):
        assert sum(f'"{way}.{op}"' in line and f'{name}"' in line.partition(" loc(")[0] for line in lines) == 1


def test_bytecode_is_read_by_jaxlib(tmp_path):
    from jaxlib.mlir.dialects import stablehlo

    assert main(["compile", "m.onnx", "--emit", "stablehlo", "--bytecode", "-o", "m.mlirbc"]) == 0
    assert b"dot_general" in stablehlo.deserialize_portable_artifact_str((tmp_path / "m.mlirbc").read_bytes())


@both_exits
def test_every_node_that_is_refused_is_named(way, capsys):
    nodes = "[one] a = NonZero(x) [two] b = Unique(x) c = Cast<to=1>(a) d = ReduceSum(c) y = Add(b, d)"
    onnx.save(graph_model(nodes, {"x": np.ones(4, np.float32)}), "m.onnx")
    assert main(["compile", "m.onnx", "--emit", way]) == 1
    message = capsys.readouterr().err
    assert "'one' (NonZero)" in message and "'two' (Unique)" in message and "depends on data" in message


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--emit", "tosa", "--extensions", "fft"], "choose from bf16, controlflow"),
        (["--emit", "linalg", "--extensions", "bf16"], "extensions are TOSA's"),
        (["--emit", "tosa", "--bytecode", "-o", "out"], "--bytecode goes with --emit stablehlo"),
    ],
)
def test_flags_that_do_not_fit(flags, message, capsys):
    assert main(["compile", "m.onnx", *flags]) == 1
    assert message in capsys.readouterr().err


def test_an_exit_is_not_compiled_further():
    with pytest.raises(unspool.UnspoolError, match="only other compilers"):
        unspool.compile(unspool.lower(MODEL, "tosa"))
