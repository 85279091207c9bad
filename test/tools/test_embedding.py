"""The commands of docs/embedding.md, as they are printed, and the numbers that other compilers get from them."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import unspool
from support.models import assert_same, graph_model, noise, run_onnx_runtime

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/embedding.md").read_text()
*_, EMIT, TILE, IREE, MLIR, IMPORT = re.findall(r"^```sh\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
PATH = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]

# Padding, a window with two results, a scatter, a slice and a checked gather.
LAYERS = """
<ir_version: 10, opset_import: ["" : 18]>
layers (float[2, 1, 6, 8] features) => (float[2, 2, 2, 8] scores)
<float[2, 1, 2, 2] weights = {1, -2, 0.5, 3, -1, 0.25, 2, 1}, int64[2] rows = {4, -3}, int64[1] one = {1},
 int64[1] far = {99}, int64[1] axis = {2}>
{
    convolved = Conv <pads = [1, 0, 0, 1]> (features, weights)
    pooled, indices = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (convolved)
    squashed = Erf(pooled)
    unpooled = MaxUnpool <kernel_shape = [2, 2], strides = [2, 2]> (squashed, indices)
    sliced = Slice(unpooled, one, far, axis)
    scores = Gather <axis = 2> (sliced, rows)
}"""
# Loops that update a tensor of several dimensions, one element at a time, and a loop that makes new tensors.
UPDATES = """
<ir_version: 10, opset_import: ["" : 18]>
updates (float[2, 1, 6, 8] features) => (float[2, 1, 6, 3] scores)
<int64[1] k = {3}, int64 axis = {2}, int64[2, 4] places = {1, 0, 5, 2, 0, 0, 3, 1}, float[2] values = {7, -9}>
{
    best, indices = TopK(features, k)
    scattered = ScatterND(best, places, values)
    totals = CumSum(scattered, axis)
    start = ReduceMax <keepdims = 0> (totals)
    last, scores = Scan <num_scan_inputs = 1,
                         body = step (float old, float[1, 6, 3] x) => (float new, float[1, 6, 3] y) {
        new = Add(old, old)
        y = Add(x, new)
    }> (start, totals)
}"""


def shell(commands, folder):
    subprocess.run(["sh", "-ec", commands], cwd=folder, env={**os.environ, "PATH": PATH}, check=True, timeout=300)


def require_tools(*tools):
    if missing := [tool for tool in tools if not shutil.which(tool, path=PATH)]:
        pytest.skip(f"{missing[0]} is not installed")


@pytest.fixture(scope="module")
def emitted(request, tmp_path_factory):
    """A folder with the files that the page's commands read, and the scores that they must give."""
    folder = tmp_path_factory.mktemp(request.param)
    (folder / "examples").symlink_to(ROOT / "examples")
    if request.param == "exported":
        proto = onnx.parser.parse_model((ROOT / "examples/exported.onnxtxt").read_text())
        shell(EMIT, folder)
        return folder, ReferenceEvaluator(proto).run(None, {"x": np.load(folder / "x.npy")})[0]
    import onnxruntime

    texts = {"layers": LAYERS, "updates": UPDATES, "open sizes": LAYERS.replace("[2, 1, 6, 8]", "[n, 1, h, w]")}
    proto = onnx.parser.parse_model(texts[request.param])
    features = np.random.default_rng(0).standard_normal((2, 1, 6, 8), np.float32) / 4
    np.save(folder / "x.npy", features)
    onnx.save(proto, folder / "net.onnx")
    shell("unspool compile net.onnx -o net.mlir --weights net.safetensors", folder)
    return folder, onnxruntime.InferenceSession(proto.SerializeToString()).run(None, {"features": features})[0]


@pytest.mark.parametrize("emitted", ["exported", "layers", "updates", "open sizes"], indirect=True)
def test_iree_runs_the_linalg_stage(emitted):
    require_tools("iree-compile", "iree-run-module")
    folder, expected = emitted
    shell(IREE, folder)
    np.testing.assert_allclose(np.load(folder / "scores.npy"), expected, rtol=1e-4, atol=1e-6, strict=True)


@pytest.mark.parametrize("emitted", ["exported", "layers", "updates", "open sizes"], indirect=True)
def test_upstream_mlir_runs_the_linalg_stage(emitted):
    require_tools("mlir-opt-22", "mlir-runner-22")
    folder, expected = emitted
    shell(MLIR, folder)
    header, data = (folder / "scores.txt").read_text().split("data =")
    assert f"sizes = {list(expected.shape)}" in header
    printed = np.array(re.findall(r"[^][,\s]+", data), np.float32)
    np.testing.assert_allclose(printed, expected.ravel(), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("emitted", ["exported"], indirect=True)
def test_a_transform_script_tiles_the_convolutions(emitted):
    require_tools("mlir-opt-22")
    folder, expected = emitted
    shell(TILE, folder)
    assert re.search(r"scf\.for.*scf\.for.*linalg\.conv_2d_nchw_fchw", (folder / "tiled.mlir").read_text(), re.DOTALL)
    (found,) = unspool.compile(folder / "tiled.mlir")(np.load(folder / "x.npy"))
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_the_text_of_irees_importer_compiles(tmp_path):
    require_tools("iree-compile", "iree-import-onnx")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    shell(IMPORT, tmp_path)
    assert unspool.check(tmp_path / "net.onnx", against=tmp_path / "imported.mlir") is None


@pytest.mark.parametrize(
    "nodes",
    [
        "p = MatMul(x, w) n = LayerNormalization(p, scale, scale) e = Erf(n) y = Softmax(e)",
        "t = Transpose <perm = [0, 2, 1]> (x) p = MatMul(x, t) y = CumSum(p, one)",
        "g = Gather(w, rows) s = Slice(x, start, end, axes) m = ReduceMean <axes = [1]> (s) y = Add(m, g)",
    ],
)
def test_irees_spelling_of_transformer_parts(tmp_path, nodes):
    require_tools("iree-compile", "iree-import-onnx")
    feed = {"x": noise(2, 5, 24)}
    constants = {
        "w": noise(24, 24),
        "scale": noise(24),
        "one": 1,
        "rows": [3, -1],
        "start": [1],
        "end": [4],
        "axes": [1],
    }
    proto = graph_model(nodes, feed, constants, opset=17)
    proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    onnx.save(unspool.export_onnx(unspool.lower(proto, to="onnx")), tmp_path / "net.onnx")
    shell("\n".join(IMPORT.splitlines()[1:3]), tmp_path)
    assert_same(unspool.compile(tmp_path / "theirs.mlir")(feed["x"]), run_onnx_runtime(proto, feed))


def test_the_builder_has_what_the_page_lists():
    from unspool.dialects import torch

    table = (ROOT / "docs/extending.md").read_text().split("| To build with")[1].split("\n\n")[0]
    names = re.findall(r"`(?:x\.|torch\.)?(\w+)[`(]", table)
    assert len(names) > 40
    assert [name for name in names if not hasattr(unspool.Tensor, name) and not hasattr(torch, name)] == []
