"""The `unspool` command."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from support.onnx_models import model
from unspool.tools.main import COMMANDS, main

X = np.array([[1, -2, 3]], np.float32)
MODELS = {
    "two": "g (float[n, 3] a, float[n, 3] b) => (float[n, 3] d, float[n, 3] r) { [minus] d = Sub(a, b) r = Relu(d) }",
    "squeeze": "g (float[1, 3] x, int64[1] axes) => (float[] y) { y = Squeeze(x, axes) }",
    "invert": "g (float[1, 3, h, w] x) => (float[1, 3, h, w] y) <float one = {1}> { y = Sub(one, x) }",
    "grey": "g (uint8[1, 4, 4, 1] x) => (uint8[1, 4, 4, 1] y) { y = Identity(x) }",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, graph in MODELS.items():
        onnx.save(model(graph), f"{name}.onnx")
    np.save("x.npy", X)
    np.save("double.npy", X.astype(float))
    onnx.save_tensor(onnx.numpy_helper.from_array(np.ones_like(X)), "ones.pb")
    np.savez("both.npz", b=np.ones_like(X), a=X)
    for name in ("bad.npy", "bad.npz", "bad.pb", "bad.png"):
        Path(name).write_text("nonsense")


@pytest.fixture
def unspool(capsys):
    def run(line, status=0):
        assert main(line.split()) == status
        printed = capsys.readouterr()
        return printed.out + printed.err

    return run


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_an_example_and_there_is_a_version(command, capsys):
    for flag, pattern in (("--help", rf"examples:\n  unspool {command}"), ("--version", r"unspool \d+\.\d+")):
        with pytest.raises(SystemExit, match="0"):
            main([*command.split(), flag])
        assert re.search(pattern, capsys.readouterr().out)


@pytest.mark.parametrize(
    ("stage", "text"),
    [("onnx", "onnx.Sub"), ("torch", "torch."), ("linalg", "linalg.generic"), ("loops", "memref.alloc")],
)
def test_each_stage_prints_and_runs(unspool, stage, text):
    assert text in unspool(f"compile two.onnx --emit {stage}")
    unspool(f"compile two.onnx --emit {stage} -o stage.mlir")
    assert "'r': float32[1, 3]\n  [[0. 0. 2.]]" in unspool("run stage.mlir -i both.npz")


def test_flags_of_compile(unspool):
    assert "fsub" in unspool("compile two.onnx --emit llvm --plain")
    assert "fsub" in unspool("compile two.onnx --emit asm --cpu neon")
    elided = unspool("compile two.onnx --shape a=5x? --elide-constants")
    assert "tensor<5x3xf32>" in elided and "loc(" not in elided
    assert "-> (tensor<3xf32>" in unspool("compile squeeze.onnx --value axes=0")


@pytest.mark.parametrize("inputs", ["-i x.npy ones.pb", "-i ones.pb -i a=x.npy", "-i both.npz", "-i b=both.npz x.npy"])
def test_files_in_and_out(unspool, inputs):
    unspool(f"run two.onnx {inputs} -o all.npz -o d=d.npy -o r=r.pb")
    assert np.load("all.npz")["d"].tolist() == np.load("d.npy").tolist() == [[0, -3, 2]]
    assert onnx.numpy_helper.to_array(onnx.load_tensor("r.pb")).tolist() == [[0, 0, 2]]


@pytest.mark.parametrize(
    ("mode", "colour", "inverse"),
    [
        ("RGB", (10, 20, 30), (245, 235, 225)),
        ("L", 55, (200, 200, 200)),
        ("RGBA", (10, 20, 30, 0), (0, 0, 0)),
        ("I;16", 55 * 257, (200, 200, 200)),
    ],
)
def test_pictures_of_any_mode_come_upright(unspool, mode, colour, inverse):
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new(mode, (5, 2), colour).save("in.png", exif=turned)
    unspool("run invert.onnx -i in.png -o out.png")
    with Image.open("out.png") as result:
        assert result.size == (2, 5) and result.getpixel((1, 4)) == inverse


def test_a_picture_takes_the_models_size_and_layout(unspool):
    Image.new("RGB", (9, 7), (80, 80, 80)).save("in.png")
    assert "note: 'in.png' is resized from 9x7 to 4x4" in unspool("run grey.onnx -i in.png -o out.npy")
    assert np.load("out.npy").tolist() == np.full((1, 4, 4, 1), 80).tolist()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.onnx", "cannot read 'absent.onnx'"),
        ("run two.onnx -i x.npy", "input 'b' .* is missing"),
        ("run two.onnx -i x.npy x.npy x.npy", "no input left"),
        ("run two.onnx -i a=x.npy a=x.npy", "given twice"),
        ("run two.onnx -i z=x.npy", "no input 'z'"),
        ("run two.onnx -i x.npy double.npy", "must be float32"),
        ("run two.onnx -i both.npz -o out.npy", "has 2 outputs"),
        ("run two.onnx -i both.npz -o out.txt", "must end in"),
        ("run two.onnx -i both.npz -o absent/out.npz", "folder does not exist"),
        *((f"run two.onnx -i bad.{suffix}", f"cannot read 'bad.{suffix}'") for suffix in ("npy", "npz", "pb", "png")),
        ("compile squeeze.onnx", "--value 'axes=...'"),
        ("compile squeeze.onnx --value axes=0.5", "must hold int64"),
        ("compile two.onnx --emit obj", "needs -o"),
        ("compile two.onnx --target vax", "unknown target"),
        ("compile two.onnx --target aarch64-linux-gnu --cpu avx2", "not one of the target"),
    ],
)
def test_an_error_is_one_message(unspool, line, message):
    printed = unspool(line, status=1)
    assert printed.startswith("unspool: error: ") and re.search(message, printed)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("compile two.onnx -o two.ll", "compiling: convert-onnx-to-torch"),
        ("optimize two.onnx -o small.onnx", "optimising: "),
        ("explain two.onnx", "explaining: "),
        ("diff two.onnx two.onnx", "comparing: "),
    ],
)
def test_progress_shows_on_a_terminal_only(unspool, monkeypatch, line, shown):
    assert shown not in unspool(line)
    assert unspool("compile two.onnx -o two.ll") == ""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert shown in unspool(line)


@pytest.mark.parametrize("line", ["compile open.onnx --remarks -o open.ll", "explain open.onnx"])
def test_a_remark_names_the_node_and_the_reason(unspool, line):
    onnx.save(model("g (float[n] a, float[m] b) => (float[k] y) { [sum] y = Add(a, b) }"), "open.onnx")
    printed = unspool(line)
    assert "run-time broadcast: whether axis 0" in printed
    assert re.search(r"node 'sum' \(Add\): run-time|at run time\n +at '?sum", printed)
    assert unspool("compile open.onnx -o open.ll") == ""


def store(folder, **tensors):
    Path(folder).mkdir()
    for name, array in tensors.items():
        onnx.save_tensor(onnx.numpy_helper.from_array(array), f"{folder}/{name}.pb")


def test_check_uses_stored_outputs_or_a_reference(unspool):
    assert re.match(r"made-up inputs .*, against ONNX Runtime: ok", unspool("check two.onnx"))
    store("test_data_set_0", input_0=X, input_1=0 * X, output_0=X, output_1=np.maximum(X, 0))
    store("test_data_set_1", input_0=X, input_1=0 * X, output_0=X, output_1=X)
    printed = unspool("check two.onnx", status=1)
    assert "test_data_set_0: ok\ntest_data_set_1: DIFFERENT\n  output 'r': 1 of 3 values differ" in printed
    assert "expected outputs may be at fault" in printed
    assert unspool("check two.onnx --reference").count(": ok") == 2


def test_check_names_the_node_that_is_miscompiled(unspool, monkeypatch):
    from unspool.codegen.llvm import arithmetic

    monkeypatch.setitem(arithmetic._FLOAT, "subf", "fadd")
    assert "the first to differ is node 'minus' (Sub): in 'd'" in unspool("check two.onnx -i both.npz", status=1)


def test_bench_with_a_profile(unspool):
    printed = unspool("bench two.onnx --shape a=5000x3 --threads 1 --seconds 0.01 --profile")
    assert "'b' float32[5000, 3]" in printed and re.search(r"median +[\d.]+ .?s", printed)
    assert re.search(r"peak +[1-9]\d* GFLOP/s", printed) and "minus (Sub)" in printed
    bandwidth = float(re.search(r"memory +([\d.]+) GB/s", printed)[1])
    rate, share = map(float, re.search(r"([\d.]+) +(\d+)%  all", printed).groups())
    assert share == pytest.approx(100 * rate / bandwidth, rel=0.05, abs=2)


def test_the_dask_example():
    Path("inputs").mkdir()
    for number in range(4):
        np.save(f"inputs/{number}.npy", np.full((1, 3, 2, number + 1), number, np.float32))
    example = Path(__file__).parents[2] / "examples" / "score_on_dask.py"
    subprocess.run([sys.executable, example, "invert.onnx", "inputs", "outputs"], check=True, timeout=120)
    for number in range(4):
        assert np.load(f"outputs/{number}.npy").tolist() == np.full((1, 3, 2, number + 1), 1 - number).tolist()
