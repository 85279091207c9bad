"""Finding the pass and the node at fault, and the smallest model that shows it."""

import re
import shlex
import sys
from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from xdsl.dialects import math
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.universe import Universe

import unspool
from support.c_programs import needs
from support.models import graph_model, noise
from unspool import print_mlir
from unspool.tools import opt
from unspool.tools.main import main

FEED = {"x": noise(1, 8, 6, 6)}
MODEL = graph_model(
    """[first] a = Conv <pads = [1, 1, 1, 1]> (x, w) b = Relu(a) c = Add(b, x) d = Neg(c) [wave] e = Sin(d)
       [second] f = Conv <pads = [1, 1, 1, 1]> (e, w) g = Add(f, c) h = Flatten(g) y = Abs(h)""",
    FEED,
    {"w": noise(8, 8, 3, 3) / 8},
)
TO_LINALG = "convert-onnx-to-torch,torch-decompose,convert-torch-to-linalg"


@dataclass(frozen=True)
class SineToCosine(ModulePass):
    """Wrong, and it forgets locations too."""

    name = "sine-to-cosine"

    def apply(self, ctx, op):
        for sine in [found for found in op.walk() if isinstance(found, math.SinOp)]:
            Rewriter.replace_op(sine, math.CosOp(sine.operand))


@dataclass(frozen=True)
class Crash(ModulePass):
    name = "crash"

    def apply(self, ctx, op):
        op.body.block.first_op.detach()
        raise IndexError("one too far")


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    onnx.save(MODEL, "model.onnx")
    universe = Universe.get_multiverse()
    passes = {**universe.all_passes, SineToCosine.name: lambda: SineToCosine, Crash.name: lambda: Crash}
    monkeypatch.setattr(universe, "all_passes", passes)
    monkeypatch.setattr(Universe, "get_multiverse", lambda: universe)


@pytest.mark.parametrize("stage", ["onnx", "torch", "linalg", "loops"])
def test_check_against_each_stage(stage, tmp_path, capsys):
    assert main(["compile", "model.onnx", "--emit", stage, "-o", "right.mlir"]) == 0
    assert main(["check", "model.onnx", "--against", "right.mlir"]) == 0
    wrong = onnx.ModelProto.FromString(MODEL.SerializeToString().replace(b"Sin", b"Cos"))
    (tmp_path / "wrong.mlir").write_text(print_mlir(unspool.lower(wrong, to=stage)).replace('"Cos")', '"Sin")'))
    capsys.readouterr()
    assert main(["check", "model.onnx", "--against", "wrong.mlir"]) == 1
    assert re.search("the first to differ is .*'wave'", capsys.readouterr().out)


def test_check_against_a_library():
    needs("cc")
    assert main(["compile", "model.onnx", "-o", "model.so"]) == 0
    assert main(["check", "model.onnx", "--against", "model.so"]) == 0


def test_check_finds_a_wrong_external():
    assert unspool.check(MODEL, externals={"Sin": np.sin}) is None
    assert "'wave'" in unspool.check(MODEL, externals={"Sin": np.cos}).node
    assert "'wave'" in unspool.check(MODEL, MODEL, FEED, externals={"Sin": np.cos}).node


def test_check_each_names_the_pass_and_the_node(capsys):
    assert unspool.check_each(MODEL, f"{TO_LINALG},cse,fuse-kernels") is None
    found = unspool.check_each(MODEL, [TO_LINALG, "cse", SineToCosine(), "dce"])
    assert found.pass_name == "sine-to-cosine"
    assert "'wave'" in found.node

    assert opt.main(["model.onnx", "-p", TO_LINALG, "--sine-to-cosine", "--cse", "--check-each"]) == 1
    output, errors = capsys.readouterr()
    assert not output
    assert re.search("'sine-to-cosine' changes the result.*'wave'", errors, re.DOTALL)


def test_reduce_with_a_wrong_pass():
    small = unspool.reduce(MODEL, lambda part: unspool.check_each(part, [TO_LINALG, SineToCosine()]))
    assert [node.name for node in small.graph.node] == ["wave"]
    onnx.checker.check_model(small, full_check=True)


def test_reduce_while_a_command_fails(capsys):
    script = "import sys; sys.exit(b'Relu' in (data := open(sys.argv[1], 'rb').read()) and b'Abs' in data)"
    command = shlex.join([sys.executable, "-S", "-c", script])
    assert main(["reduce", "model.onnx", "-o", "small.onnx", "--while", command]) == 0
    assert capsys.readouterr().out == "9 nodes -> 2: Relu, Abs\n"
    unspool.compile("small.onnx")


def test_reduce_keeps_a_refusal(capsys):
    onnx.save(graph_model("a = Neg(x) b = com.example.Odd(a) y = Abs(b)", FEED), "odd.onnx")
    model = onnx.load("odd.onnx")
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("b", 1, [1]))
    onnx.save(model, "odd.onnx")
    assert main(["reduce", "odd.onnx", "-o", "small.onnx"]) == 0
    assert "3 nodes -> 1: Odd" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [([], "does not fail"), (["--while", "./no-such-command"], "cannot run './no-such-command'")],
)
def test_reduce_needs_a_failure(flags, complaint, capsys, tmp_path):
    assert main(["reduce", "model.onnx", "-o", "small.onnx", *flags]) == 1
    assert complaint in capsys.readouterr().err
    assert not (tmp_path / "small.onnx").exists()


def test_a_crash_leaves_a_file_that_reproduces_it(capsys):
    assert opt.main(["model.onnx", "-p", f"{TO_LINALG},crash"]) != 0
    errors = capsys.readouterr().err
    assert "Traceback" not in errors
    (path,) = re.findall(r"unspool-opt '(.*)' --run-reproducer", errors)
    assert unspool.check(MODEL, path) is None
    assert opt.main([path, "--run-reproducer"]) != 0
    assert "one too far" in capsys.readouterr().err


def test_a_crash_in_the_compiler_leaves_one_too(monkeypatch, capsys):
    broken = Universe.get_multiverse().all_passes["bufferize"]()
    monkeypatch.setattr(broken, "apply", Crash.apply)
    assert main(["compile", "model.onnx", "--emit", "loops"]) != 0
    (path,) = re.findall(r"'bufferize.*crashed.*unspool-opt '(.*)' --run-reproducer", capsys.readouterr().err)
    assert opt.main([path]) == 0
    assert "bufferization.to_buffer" in capsys.readouterr().out
