"""Object files and libraries, from C and from Python."""

import platform
from pathlib import Path

import numpy as np
import onnx
import pytest

import unspool
from support.c_programs import ARM, HOST, emit, needs, run_c
from support.loops import ENDLESS
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from support.onnx_models import model
from unspool.tools.main import main

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize(("toolchain", "name"), [(HOST, "scorer.o"), (HOST, "scorer.so"), (ARM, "scorer.o")])
def test_the_example(tmp_path, toolchain, name):
    needs(toolchain["cc"][0])
    compiled = emit(EXAMPLES / "scorer.onnxtxt", tmp_path / name, *toolchain["flags"])
    printed = run_c(toolchain, tmp_path, EXAMPLES / "scorer.c", compiled)
    source = onnx.parser.parse_model((EXAMPLES / "scorer.onnxtxt").read_text())
    (expected,) = run_onnx_runtime(source, {"features": np.array([[1, 2, 3], [2, 0, -1]], np.float32)})
    np.testing.assert_allclose([float(word) for word in printed.split()], expected.reshape(-1), atol=1e-4)


TWO_MODELS = r"""
#include <stdio.h>
#include "dense.h"
#include "lookup.h"

int main(void) {
    static float x[150 * 70], table[3] = {5, 6, 7};
    for (int i = 0; i < 150 * 70; i++) x[i] = i % 7;
    dense_context *dense = dense_create(3);
    dense_inputs rows = {{x, {150, 70}}};
    dense_outputs product;
    if (dense_run(dense, &rows, &product)) return 1;

    lookup_context *lookup = lookup_create(0);
    lookup_outputs found;
    int64_t indices[] = {3, 3, 3, -1}, sizes[] = {3, 2, 3, 3};
    for (int i = 0; i < 4; i++) {
        lookup_inputs in = {.a_b = {i == 2 ? NULL : table, {sizes[i]}}, .int_ = {&indices[i]}};
        int status = lookup_run(lookup, &in, &found);
        printf("%d %g %s\n", status, found.output.data ? *found.output.data : 0, lookup_error(lookup));
        lookup_free(found.output.data);
    }
    fwrite(product.y.data, sizeof(float), product.y.shape[0] * product.y.shape[1], stdout);
    dense_free(product.y.data);
    dense_destroy(dense);
    lookup_destroy(lookup);
}
"""


@pytest.mark.parametrize("toolchain", [HOST, ARM])
def test_two_models_with_threads_errors_and_odd_names_in_one_program(tmp_path, toolchain):
    feed = {"x": (np.arange(150 * 70) % 7).astype(np.float32).reshape(150, 70)}
    dense = graph_model("p = MatMul(x, w) y = Tanh(p)", feed, {"w": noise(70, 90) / 30}, symbolic=True)
    lookup = model("g (float[3] t, int64 i) => (float y) { [pick] y = Gather(t, i) }")
    lookup.graph.input[0].name, lookup.graph.input[1].name = lookup.graph.node[0].input[:] = 'a*/ "\\\n/*b', "int"
    lookup.graph.output[0].name = lookup.graph.node[0].output[0] = "出力"
    objects = [emit(m, tmp_path / name, *toolchain["flags"]) for m, name in ((dense, "dense.o"), (lookup, "lookup.o"))]
    (tmp_path / "main.c").write_text(TWO_MODELS)
    *lines, numbers = run_c(toolchain, tmp_path, tmp_path / "main.c", *objects).split(b"\n", 4)
    assert lines[0].startswith(b"1 0 node 'pick' (Gather)")
    assert lines[1].startswith(b"4 0 input 'a*/") and lines[1].endswith(b"must have the shape [3]")
    assert lines[2].endswith(b"has no data")
    assert lines[3] == b"0 7 "
    assert_same([np.frombuffer(numbers, np.float32).reshape(150, 90)], run_onnx_runtime(dense, feed), atol=1e-4)


CANCEL = r"""
#define _DEFAULT_SOURCE
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include "endless.h"

static endless_context *context;
static void on_alarm(int number) { (void)number; endless_cancel(context); }

int main(void) {
    uint8_t go = 1;
    endless_inputs inputs = {{&go}};
    endless_outputs outputs;
    context = endless_create(1);
    signal(SIGALRM, on_alarm);
    ualarm(20000, 20000);
    int status = endless_run(context, &inputs, &outputs);
    ualarm(0, 0);
    printf("%d %s", status == UNSPOOL_CANCELLED, endless_error(context));
    go = 0;
    return endless_run(context, &inputs, &outputs);
}
"""


def test_a_signal_handler_cancels_an_endless_loop(tmp_path):
    (tmp_path / "endless.mlir").write_text(ENDLESS)
    (tmp_path / "main.c").write_text(CANCEL)
    compiled = emit(tmp_path / "endless.mlir", tmp_path / "endless.o")
    assert run_c(HOST, tmp_path, tmp_path / "main.c", compiled) == b"1 the call was cancelled"


def test_python_loads_a_library_and_its_replacement(tmp_path):
    needs("cc")
    for op, expected in (("Add", [3, 4]), ("Sub", [-1, 0])):
        source = model(f"g (float[n] x, float k) => (float[n] y) {{ y = {op}(x, k) }}")
        loaded = unspool.compile(emit(source, tmp_path / "libm1.so", "--value", "k=2"))
        assert loaded.inputs[0].shape == ("n",)
        assert loaded([1, 2])[0].tolist() == expected


def test_a_library_that_cannot_run_is_refused(tmp_path):
    needs("cc")
    library = emit(EXAMPLES / "scorer.onnxtxt", tmp_path / "whole.so")
    (tmp_path / "cut.so").write_bytes(library.read_bytes()[:5000])
    (tmp_path / "text.so").write_text("text")
    for name, message in (("cut.so", "cut off"), ("text.so", "not a shared library"), ("absent.so", "No such file")):
        with pytest.raises(unspool.UnspoolError, match=message):
            unspool.compile(tmp_path / name)
    with pytest.raises(unspool.UnspoolError, match="compiled already"):
        unspool.compile(library, {"features": (1, 3)})
    with pytest.raises(unspool.UnspoolError, match="this machine is"):
        unspool.compile(EXAMPLES / "scorer.onnxtxt", cpu="neon" if platform.machine() == "x86_64" else "avx2")


def test_without_a_linker_a_library_is_refused_and_an_object_is_not(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(["compile", str(EXAMPLES / "scorer.onnxtxt"), "-o", str(tmp_path / "m.so")]) == 1
    assert "needs a linker" in capsys.readouterr().err and not list(tmp_path.iterdir())
    assert emit(EXAMPLES / "scorer.onnxtxt", tmp_path / "m.o").read_bytes().startswith(b"\x7fELF")


EVERY_SCHEDULE = r"""
#include <stdio.h>
#include "layers.h"

int main(void) {
    static float x[2 * 3 * 13 * 10];
    for (int i = 0; i < 2 * 3 * 13 * 10; i++) x[i] = i % 7 - 3;
    layers_context *context = layers_create(2);
    layers_inputs inputs = {{x, {2, 3, 13, 10}}};
    layers_outputs out;
    if (layers_run(context, &inputs, &out)) return 1;
    fwrite(out.y.data, sizeof(float), out.y.shape[0] * out.y.shape[1] * out.y.shape[2], stdout);
    fwrite(out.sums.data, sizeof(int32_t), out.sums.shape[0] * out.sums.shape[1], stdout);
}
"""


@pytest.mark.parametrize("cpu", ["neon", "neon-dotprod"])
def test_every_schedule_on_neon(tmp_path, cpu):
    """Direct, Winograd and depthwise convolutions, attention, and a product of bytes."""
    nodes = """
        a = Conv<pads=[1, 1, 1, 1]>(x, u) b = Conv<pads=[1, 1, 1, 1]>(a, v) c = Conv<pads=[1, 1, 1, 1], group=32>(b, w)
        t = Tanh(c) q = Reshape(t, flat) k = Transpose<perm=[0, 2, 1]>(q)
        s = MatMul(k, q) p = Softmax(s) y = MatMul(p, k)
        rows = Reshape(x, short) bytes = Cast<to=3>(rows) sums = MatMulInteger(bytes, z)"""
    constants = {"u": noise(32, 3, 3, 3) / 9, "v": noise(32, 32, 3, 3) / 17, "w": noise(32, 1, 3, 3) / 3}
    constants |= {"flat": np.array([0, 0, -1]), "short": np.array([-1, 20]), "z": noise(20, 9, dtype="i1") - 20}
    feed = {"x": (np.arange(780, dtype=np.float32) % 7 - 3).reshape(2, 3, 13, 10)}
    source = graph_model(nodes, feed, constants, outputs=["y", "sums"])
    assert "@winograd" in str(unspool.lower(source, "loops", cpu=cpu))
    (tmp_path / "main.c").write_text(EVERY_SCHEDULE)
    compiled = emit(source, tmp_path / "layers.o", *ARM["flags"], "--cpu", cpu)
    printed = run_c(ARM, tmp_path, tmp_path / "main.c", compiled)
    y, sums = run_onnx_runtime(source, feed)
    found = np.frombuffer(printed[: y.nbytes], np.float32), np.frombuffer(printed[y.nbytes :], np.int32)
    assert_same(found, [y.ravel(), sums.ravel()], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    "triple", ["aarch64-linux-android", "aarch64-linux-android24", "x86_64-linux-gnux32", "aarch64-windows"]
)
def test_a_target_that_cannot_work_is_refused(triple, tmp_path, capsys):
    scorer = Path(__file__).parents[3] / "examples/scorer.onnxtxt"
    assert main(["compile", str(scorer), "--target", triple, "-o", str(tmp_path / "model.o")]) == 1
    assert f"unknown target '{triple}'" in capsys.readouterr().err


def test_a_dll_is_for_windows(tmp_path, capsys):
    assert main(["compile", str(EXAMPLES / "scorer.onnxtxt"), "-o", str(tmp_path / "scorer.dll")]) == 1
    assert "give --target x86_64-windows" in capsys.readouterr().err


def test_loops_text_takes_another_system_but_no_other_architecture(tmp_path, capsys):
    loops = emit(EXAMPLES / "scorer.onnxtxt", tmp_path / "loops.mlir", "--emit", "loops", "--target", "x86_64-linux")
    coff_for_x86_64 = b"\x64\x86"
    assert emit(loops, tmp_path / "m.obj", "--target", "x86_64-windows").read_bytes().startswith(coff_for_x86_64)
    assert main(["compile", str(loops), "--target", "aarch64-linux", "-o", str(tmp_path / "m.o")]) == 1
    assert "tuned for x86_64" in capsys.readouterr().err
