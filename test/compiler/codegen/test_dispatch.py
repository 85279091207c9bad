"""Libraries on processors other than the one that built them, under emulation."""

import platform
import subprocess
import sys

import numpy as np
import pytest

import unspool
from support.c_programs import ARM, HOST, emit, needs, run_c
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from support.single_nodes import node_model
from unspool.tools.main import main

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the host's C compiler must be for x86-64")

FEED = {"x": (np.arange(5 * 256) % 7).astype(np.float32).reshape(5, 256)}
WEIGHTS = noise(256, 512) / 60
DENSE = graph_model("p = MatMul(x, w) y = Tanh(p)", FEED, {"w": WEIGHTS})
PROGRAM = r"""
#include <stdio.h>
#include "dense.h"

int main(void) {
    static float x[5 * 256];
    for (int i = 0; i < 5 * 256; i++) x[i] = i % 7;
    dense_context *context = dense_create(2);
    dense_inputs inputs = {{x, {5, 256}}};
    dense_outputs outputs;
    int status = dense_run(context, &inputs, &outputs);
    printf("%d %s\n", status == UNSPOOL_UNSUPPORTED_CPU ? -1 : status, dense_error(context));
    if (status == UNSPOOL_OK) fwrite(outputs.y.data, sizeof(float), 5 * 512, stdout);
    dense_free(outputs.y.data);
    dense_destroy(context);
}
"""


def run_on(processor, cpus, folder, name="dense.so"):
    """The line with the status, and the output."""
    toolchain = ARM if cpus.startswith("neon") else HOST | {"runner": ["qemu-x86_64"]}
    needs(toolchain["cc"][0])
    compiled = emit(DENSE, folder / name, *toolchain["flags"], "--cpu", cpus)
    (folder / "main.c").write_text(PROGRAM)
    emulated = toolchain | {"runner": [*toolchain["runner"], "-cpu", processor]}
    line, _, numbers = run_c(emulated, folder, folder / "main.c", compiled).partition(b"\n")
    return line.decode().strip(), np.frombuffer(numbers, np.float32)


@pytest.mark.parametrize(
    ("processor", "cpus", "missing"),
    [
        ("Nehalem", "avx2", "avx2"),
        ("Haswell", "avx512", "avx512f"),
        ("Haswell,-bmi2", "avx2", "bmi2"),
        ("Haswell", "avx2-vnni,avx512", "avxvnni"),
        ("cortex-a53", "neon-dotprod", "dotprod"),
    ],
)
def test_an_older_processor_gets_an_error_that_names_what_it_lacks(processor, cpus, missing, tmp_path):
    line, _ = run_on(processor, cpus, tmp_path, "dense.o")
    assert line == f"-1 the model is compiled for a processor with {missing}, which this one lacks"


@pytest.mark.parametrize(
    ("processor", "cpus", "name"),
    [
        ("qemu64", "avx512,avx2,sse2", "dense.so"),
        ("Haswell", "avx2,avx512", "dense.so"),
        ("cortex-a53", "neon-dotprod,neon", "dense.o"),
        ("max", "neon-dotprod", "dense.o"),
    ],
)
def test_a_library_runs_the_build_that_the_processor_can(processor, cpus, name, tmp_path):
    line, numbers = run_on(processor, cpus, tmp_path, name)
    assert line == "0"
    assert_same([numbers.reshape(5, 512)], run_onnx_runtime(DENSE, FEED), atol=1e-4)


def test_it_picks_the_best_build_whatever_the_order(tmp_path):
    """Only AVX2 brings a fused multiply-add, so the last bits tell the builds apart."""
    plain, fused, chosen = (run_on("Haswell", cpus, tmp_path)[1] for cpus in ("sse2", "avx2", "sse2,avx2"))
    assert np.array_equal(chosen, fused) and not np.array_equal(chosen, plain)


def test_several_builds_share_their_weights_and_load_from_python(tmp_path):
    needs("cc")
    library = emit(DENSE, tmp_path / "dense.so", "--cpu", "sse2, avx2,avx512")
    assert WEIGHTS.nbytes < library.stat().st_size < 1.25 * WEIGHTS.nbytes
    assert_same(unspool.load(library, threads=1).run(FEED), run_onnx_runtime(DENSE, FEED), atol=1e-4)


LOAD = """
import sys
sys.modules.update(dict.fromkeys(["xdsl", "onnx", "llvmlite", "ml_dtypes", "rich", "PIL", "safetensors", "re2"]))
import numpy, unspool
try:
    print(unspool.load(sys.argv[1])(numpy.zeros((5, 256), "float32"))[0].shape)
except unspool.UnspoolError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("runner", "cpu", "printed"),
    [([], "sse2", "(5, 512)"), (["qemu-x86_64", "-cpu", "Haswell"], "avx512", "a processor with avx512f, ")],
)
def test_loading_needs_numpy_alone(runner, cpu, printed, tmp_path):
    needs("cc", *runner[:1])
    library = emit(DENSE, tmp_path / "dense.so", "--cpu", cpu)
    assert printed in subprocess.check_output([*runner, sys.executable, "-c", LOAD, library], text=True)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--cpu", "avx2,neon", "-o", "a.o"], "not all of one architecture"),
        (["--cpu", "avx2,sse2", "-o", "a.mlir"], "goes with --emit so or obj"),
    ],
)
def test_a_list_that_cannot_be_served(flags, reason, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.onnx").write_bytes(DENSE.SerializeToString())
    assert main(["compile", "m.onnx", *flags]) == 1
    assert reason in capsys.readouterr().err


def test_strings_are_refused_when_a_library_is_built(tmp_path, capsys):
    model, _ = node_model("ai.onnx.ml.CategoryMapper", [np.array([1])], cats_int64s=[1], cats_strings=["a"])
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    assert main(["compile", str(tmp_path / "m.onnx"), "-o", str(tmp_path / "m.o")]) == 1
    assert "'y0' holds strings" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]


def test_a_library_gives_maps_with_integer_keys(tmp_path):
    needs("cc")
    model, feed = node_model("ai.onnx.ml.ZipMap", [noise(2, 3)], classlabels_int64s=[4, 2, 9])
    assert unspool.load(emit(model, tmp_path / "m.so")).run(feed) == run_onnx_runtime(model, feed)
