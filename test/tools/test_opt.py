"""What lit cannot easily show of `unspool-opt`: exit statuses, files, and checks that must fail."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

import unspool
from unspool.frontends.mlir.printing import print_mlir
from unspool.tools import opt

VALID = "func.func @f() {\n  return\n}\n"
INVALID = "func.func @f(%x: f32) -> i32 {\n  return %x : f32 COMMENT\n}\n"
RELU = '<ir_version: 8, opset_import: ["": 17]> g (float[2] x) => (float[2] y) { y = Relu(x) }'


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *arguments):
        (tmp_path / "in.mlir").write_text(text)
        return opt.main(["in.mlir", *arguments]), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (INVALID.replace("COMMENT", ""), "in.mlir:2: error: unexpected error"),
        (INVALID.replace("COMMENT", "// expected-error {{something else}}"), "was not produced"),
        (INVALID.replace("COMMENT", "// expected-error @-1 {{does not verify}}"), "was not produced"),
        (VALID + "// expected-error @above {{anything}}", 'in.mlir:4: error: expected error "anything"'),
        (VALID + "// expected-error {misspelt}", "write an expectation as"),
    ],
)
def test_wrong_expectations_fail(run, text, complaint):
    status, _, errors = run(text, "--verify-diagnostics")
    assert status == 1
    assert complaint in errors


def test_error_in_one_part_names_its_line_in_the_file(run):
    status, output, errors = run(
        f"{VALID}// -----\n{INVALID.replace('COMMENT', '')}// -----\n{VALID}", "--split-input-file"
    )
    assert (status, output.count("@f")) == (1, 2)
    assert errors.startswith("in.mlir:6:3: error: 'func.return' op")


@pytest.mark.parametrize(
    ("argument", "complaint"),
    [
        ("--bufferise", "did you mean 'bufferize'?"),
        ("--passes=cse{", "pipeline"),
        ("--plan-threads=colour=red", "colour"),
        ("--plan-threads=grain=fine", "grain"),
        ("--set-target=cpu=abacus", "abacus"),
        ("--onnx-to-torch-pipeline=colour=red", "colour"),
        ("--onnx-to-linalg-pipeline=extensions=int16", "extensions are TOSA's"),
        ("--onnx-to-loop-pipeline", "did you mean 'onnx-to-loops-pipeline'?"),
        ("--shape=y=4", "the model has no input 'y'"),
        ("--output=missing/out.mlir", "cannot write"),
    ],
)
def test_bad_arguments_are_explained(run, argument, complaint):
    status, output, errors = run(VALID, argument)
    assert (status, output) == (1, "")
    assert complaint in errors


def test_failure_leaves_the_output_file_alone(run, tmp_path):
    (tmp_path / "out.mlir").write_text("kept")
    assert run("nonsense", "-o", "out.mlir")[0] == 1
    assert (tmp_path / "out.mlir").read_text() == "kept"
    assert run(VALID, "-o", "in.mlir")[0] == 0
    assert (tmp_path / "in.mlir").read_text().startswith("builtin.module")


def test_missing_file(capsys):
    assert opt.main(["no-such-file.mlir"]) == 1
    assert "cannot read 'no-such-file.mlir'" in capsys.readouterr().err


def test_version_and_list_of_passes(capsys):
    assert opt.main(["--version"]) == opt.main(["--list-passes"]) == 0
    output = capsys.readouterr().out
    assert output.startswith("unspool-opt 0.")
    assert "plan-memory" in output
    assert "canonicalize" in output


@pytest.mark.parametrize("tool", ["unspool.tools.opt", "xdsl.tools.xdsl_opt"])
def test_both_drivers_read_onnx_and_run_our_passes(tool, tmp_path):
    onnx.save(onnx.parser.parse_model(RELU), tmp_path / "relu.onnx")

    def output(*arguments):
        command = [sys.executable, "-m", tool, *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True, timeout=120).stdout

    (tmp_path / "torch.mlir").write_text(output("relu.onnx", "-p", "convert-onnx-to-torch"))
    assert "torch." in (tmp_path / "torch.mlir").read_text()
    assert "linalg.generic" in output("torch.mlir", "-p", "torch-decompose,convert-torch-to-linalg,cse")


def test_an_error_shows_its_line_with_a_caret(run):
    errors = run("func.func @f() {\n\t%0 = no.such_op\n}", "--cse")[2]
    assert errors.splitlines()[1:] == [" %0 = no.such_op", "      ^"]


def test_only_a_part_of_a_long_line_is_shown(run):
    errors = run(f'%0 = arith.constant dense<"0x{"00" * 5000}"> : tensor<5000xi8> oops \x1b[31m' + " " * 500)[2]
    _, line, caret = errors.splitlines()
    assert len(line) < 250
    assert line[len(caret) - 1 :].startswith(("oops", "\\x1b"))
    assert "\x1b" not in errors


def test_bytecode_gets_advice(tmp_path, capsys):
    (tmp_path / "in.mlirbc").write_bytes(b"ML\xefR\x0dMLIR22\x00\x01")
    assert opt.main([str(tmp_path / "in.mlirbc")]) == 1
    assert "this is MLIR bytecode, and unspool reads text. Convert it with `mlir-opt" in capsys.readouterr().err


@pytest.mark.parametrize("stage", ["torch", "linalg", "loops", "stablehlo", "tosa"])
def test_a_named_pipeline_gives_what_compile_does(stage, tmp_path, capsys):
    model = tmp_path / "relu.onnx"
    onnx.save(onnx.parser.parse_model(RELU.replace("[2]", "[n]")), model)
    assert opt.main([str(model), "--shape", "x=64", f"--onnx-to-{stage}-pipeline", "--print-debuginfo"]) == 0
    assert capsys.readouterr().out == print_mlir(unspool.lower(model, to=stage, shapes={"x": [64]}))


def test_encoded_tensors_and_calls_compute_the_right_numbers(tmp_path):
    (tmp_path / "in.mlir").write_text("""
        func.func @main(%x: tensor<4xf32, "a">) -> tensor<?xf32, "b"> {
          %y = call @negated(%x) : (tensor<4xf32, "a">) -> tensor<*xf32>
          %z = "onnx.Exp"(%y) {npu.device = "npu0"} : (tensor<*xf32>) -> tensor<?xf32, "b">
          return %z : tensor<?xf32, "b">
        }
        func.func private @negated(%x: tensor<4xf32, "a">) -> tensor<*xf32> {
          %y = "onnx.Neg"(%x) : (tensor<4xf32, "a">) -> tensor<*xf32>
          return %y : tensor<*xf32>
        }""")
    x = np.arange(4, dtype=np.float32)
    np.testing.assert_allclose(unspool.compile(tmp_path / "in.mlir")(x)[0], np.exp(-x), rtol=1e-6)


DEFERRED = """
import gc
from unspool.dialects.repairs import deferring
with deferring.formats_deferred():
    import unspool.tools.opt_driver
print(len([found.stmts for found in gc.get_objects() if isinstance(found, deferring._Deferred)]))
"""


def test_each_deferred_format_can_be_read_after_the_repairs():
    done = subprocess.run([sys.executable, "-c", DEFERRED], check=True, capture_output=True, text=True, timeout=120)
    assert int(done.stdout) > 100
