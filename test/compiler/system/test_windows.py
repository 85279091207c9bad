"""Windows' own Python, and C programs from MinGW, under Wine."""

import pickle
import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest

import unspool
from support import wine
from support.c_programs import emit, needs
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from support.onnx_models import model
from support.shared import needs_shared

pytestmark = pytest.mark.skipif(bool(wine.reason_to_skip()), reason=wine.reason_to_skip() or "")

EXAMPLES = wine.ROOT / "examples"
MINGW = "x86_64-w64-mingw32-gcc"
FOR_WINDOWS = ["--target", "x86_64-windows", "--cpu", "host"]


def run_pytest(*arguments):
    printed = wine.output("python", "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments, cwd=wine.ROOT)
    assert b" passed" in printed and b" skipped" not in printed


def test_the_system_the_cache_sessions_externals_and_stored_files():
    files = ["system/test_any_system.py", "driver/test_cache.py", "api/test_session.py"]
    files += ["../compatibility/test_stored.py"]
    run_pytest(*(f"test/compiler/{name}" for name in files), "-k", "not umask")


@needs_shared
def test_the_three_models_cold_and_from_the_cache(tmp_path):
    script = """
import sys; sys.path.append("test")
import unspool
from support.shared import data_sets, folders
from unspool.inspection.tolerance import difference
for folder in folders("models"):
    steps = []
    model = unspool.compile(folder / "model.onnx", threads=2, progress=steps.append)
    print(bool(steps), all(difference(model(*inputs), outputs) is None for inputs, outputs in data_sets(folder)))"""
    variables = {"UNSPOOL_CACHE": wine.windows_path(tmp_path)}
    for is_compiled in (b"True", b"False"):
        printed = wine.output("python", "-c", script, cwd=wine.ROOT, variables=variables)
        assert printed.split() == [is_compiled, b"True"] * 3


def test_the_lit_tests_of_the_driver(tmp_path):
    # Lit runs in a copy, so that it leaves the output of Linux's run alone.
    shutil.copytree(wine.ROOT / "test" / "tools", tmp_path / "test" / "tools")
    shutil.copy(wine.ROOT / "test" / "lit.cfg", tmp_path / "test")
    printed = wine.output("lit", "-v", "-j1", "test", cwd=tmp_path)
    assert printed.count(b"PASS: ") == len(list((tmp_path / "test" / "tools").glob("*.mlir")))


def test_the_examples_of_the_readme(tmp_path):
    """PyTorch is not installed there."""
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    place = {"cwd": tmp_path, "variables": {"UNSPOOL_CACHE": wine.windows_path(tmp_path / "cache")}}
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (wine.ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    for language, code in blocks:
        if language == "sh":
            for line in code.splitlines():
                run_pipeline(line.partition("#")[0], **place)
        elif "import torch" not in code:
            wine.output("python", "-c", code, **place)
    page = (tmp_path / "scorer.html").read_bytes()
    assert b"Gemm" in page and b"\r" not in page


def run_pipeline(line, **place):
    passed_on = b""
    for command in line.split("|"):
        passed_on = wine.output(*command.split(), given=passed_on, **place)


def run_c(folder, *files):
    needs(MINGW)
    strict = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", "-Wl,--fatal-warnings", f"-I{folder}"]
    subprocess.run([MINGW, *strict, *files, "-o", folder / "program.exe"], check=True)
    return wine.output("program.exe", cwd=folder)


@pytest.mark.parametrize("name", ["scorer.obj", "scorer.dll"])
def test_the_c_example(tmp_path, name):
    needs(MINGW)
    compiled = emit(EXAMPLES / "scorer.onnxtxt", tmp_path / name, "--target", "x86_64-windows", "--cpu", "avx2,sse2")
    printed = run_c(tmp_path, EXAMPLES / "scorer.c", compiled)
    source = onnx.parser.parse_model((EXAMPLES / "scorer.onnxtxt").read_text())
    (expected,) = run_onnx_runtime(source, {"features": np.array([[1, 2, 3], [2, 0, -1]], np.float32)})
    np.testing.assert_allclose([float(word) for word in printed.split()], expected.reshape(-1), atol=1e-4)


TWO_MODELS = r"""
#include <stdio.h>
#include "dense.h"
#include "draw.h"

#define SAVED(DO) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11) DO(12) DO(13) DO(14) DO(15)
#define SET(n) register double r##n __asm__("xmm" #n) = n; __asm__ volatile("" : "+x"(r##n));
#define CHECK(n) __asm__ volatile("" : "+x"(r##n)); if (r##n != n) return n;

int main(void) {
    static float x[150 * 70];
    for (int i = 0; i < 150 * 70; i++) x[i] = i % 7;
    dense_context *dense = dense_create(3);
    dense_inputs rows = {{x, {150, 70}}};
    dense_outputs product;
    SAVED(SET)
    if (dense_run(dense, &rows, &product)) return 1;
    SAVED(CHECK)

    draw_inputs nothing = {0};
    draw_outputs first, second;
    if (draw_run(draw_create(0), &nothing, &first) || draw_run(draw_create(0), &nothing, &second)) return 2;
    if (first.y.data[0] == second.y.data[0] && first.y.data[1] == second.y.data[1]) return 3;
    for (int i = 0; i < 150 * 90; i++) printf("%.9g\n", product.y.data[i]);
}
"""


def test_two_models_in_one_program_leave_the_saved_registers_alone(tmp_path):
    feed = {"x": (np.arange(150 * 70) % 7).astype(np.float32).reshape(150, 70)}
    dense = graph_model("p = MatMul(x, w) t = Tanh(p) y = Atan(t)", feed, {"w": noise(70, 90) / 30}, symbolic=True)
    draw = model("g () => (float[2] y) { y = RandomUniform<shape = [2]>() }")
    objects = [emit(m, tmp_path / name, *FOR_WINDOWS) for m, name in ((dense, "dense.obj"), (draw, "draw.obj"))]
    (tmp_path / "main.c").write_text(TWO_MODELS)
    found = np.array(run_c(tmp_path, tmp_path / "main.c", *objects).split(), np.float32)
    assert_same([found.reshape(150, 90)], run_onnx_runtime(dense, feed), atol=1e-4)


LARGE_FRAME = """
func.func private @through_the_stack(%at: memref<2xindex>, %out: memref<index>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %scratch = memref.alloca() : memref<8000xindex>
  %i = memref.load %at[%c0] : memref<2xindex>
  %j = memref.load %at[%c1] : memref<2xindex>
  memref.store %i, %scratch[%i] : memref<8000xindex>
  memref.store %c1, %scratch[%j] : memref<8000xindex>
  %found = memref.load %scratch[%i] : memref<8000xindex>
  memref.store %found, %out[] : memref<index>
  return
}
func.func @main(%at: memref<2xindex>) -> memref<index> {
  %out = memref.alloc() : memref<index>
  func.call @through_the_stack(%at, %out) : (memref<2xindex>, memref<index>) -> ()
  return %out : memref<index>
}"""
GROWING_STACK = r"""
#include <windows.h>
#include "frame.h"

static int is_guard(char *page) {
    MEMORY_BASIC_INFORMATION about;
    return VirtualQuery(page, &about, sizeof about) && about.Protect & PAGE_GUARD;
}

int main(void) {
    frame_context *context = frame_create(1);
    int64_t at[] = {5, 6};
    frame_inputs inputs = {{at, {2}}};
    frame_outputs outputs;

    /* Wine gives a thread its whole stack at once. This makes it end nearby and grow page by page, as on Windows. */
    char *guard = (char *)((uintptr_t)at / 4096 * 4096 - 4 * 4096);
    DWORD old;
    if (!VirtualProtect(guard, 4096, PAGE_READWRITE | PAGE_GUARD, &old) || !is_guard(guard)) return 1;
    if (frame_run(context, &inputs, &outputs)) return 2;
    for (int page = 0; page < 10; page++)
        if (is_guard(guard - page * 4096)) return 3;
}
"""


def test_a_large_frame_touches_each_page_of_the_stack_in_turn(tmp_path):
    (tmp_path / "frame.mlir").write_text(LARGE_FRAME)
    (tmp_path / "main.c").write_text(GROWING_STACK)
    compiled = emit(tmp_path / "frame.mlir", tmp_path / "frame.obj", *FOR_WINDOWS)
    run_c(tmp_path, tmp_path / "main.c", compiled)
    wine.output("python", "-c", "import unspool; assert unspool.compile('frame.mlir')([7, 8])[0] == 7", cwd=tmp_path)


LOADING = """
import os, pickle, numpy as np, pytest, unspool

add = unspool.load("mè 1.dll", threads=2)
os.replace("sub.dll", "mè 1.dll")
sub = unspool.compile("mè 1.dll")
os.remove("mè 1.dll")
assert add([1, 2], 2)[0].tolist() == [3, 4] and sub([1, 2, 3], 2)[0].tolist() == [-1, 0, 1]

# The DLL frees this output, though MinGW's C library is not Python's.
nonzero = unspool.load("kept.dll", externals={"NonZero": lambda x: np.array(np.nonzero(x))})
for count in (3, 100_000):
    assert nonzero(np.ones(count, "f4"))[0].tolist() == [list(range(count))]

for name, message in [("cut.dll", "cannot load"), ("linux.so", "not a shared library for Windows")]:
    with pytest.raises(unspool.UnspoolError, match=message):
        unspool.load(name)
assert pickle.loads(open("linux.pickle", "rb").read())([1, 2], 2)[0].tolist() == [3, 4]
open("windows.pickle", "wb").write(pickle.dumps(unspool.compile("mè 1.onnx")))
open("windows.mlir", "w").write(unspool.print_mlir(unspool.lower("mè 1.onnx", "loops")))
"""


def test_python_loads_dlls_and_what_either_system_stores_opens_on_the_other(tmp_path):
    needs(MINGW, "cc")
    add, sub = (model(f"g (float[n] x, float k) => (float[n] y) {{ y = {op}(x, k) }}") for op in ("Add", "Sub"))
    library = emit(add, tmp_path / "mè 1.dll", *FOR_WINDOWS)
    emit(sub, tmp_path / "sub.dll", *FOR_WINDOWS)
    emit(add, tmp_path / "linux.so")
    nonzero = model("g (float[n] x) => (int64[1, m] y) { y = NonZero(x) }")
    emit(nonzero, tmp_path / "kept.dll", "--keep", "NonZero", *FOR_WINDOWS)
    (tmp_path / "cut.dll").write_bytes(library.read_bytes()[:5000])
    (tmp_path / "linux.pickle").write_bytes(pickle.dumps(unspool.compile(add)))

    wine.output("python", "-c", LOADING, cwd=tmp_path)
    for stored in pickle.loads((tmp_path / "windows.pickle").read_bytes()), unspool.compile(tmp_path / "windows.mlir"):
        assert stored([1, 2], 2)[0].tolist() == [3, 4]
    with pytest.raises(unspool.UnspoolError, match="not a shared library for Linux"):
        unspool.load(tmp_path / "kept.dll")
