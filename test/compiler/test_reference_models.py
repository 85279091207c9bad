"""The reference models and cases: their stored outputs, and their text at every stage."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import unspool
from support.models import run_onnx_runtime
from support.shared import SHARED, data_sets, folders, needs_shared
from unspool import parse_mlir, print_mlir
from unspool.inspection.tolerance import difference

EXAMPLES = Path(__file__).parents[2] / "examples"
DIALECTS = {
    "onnx": {"onnx"},
    "torch": {"torch", "arith", "tensor", "scf", "cf"},
    "linalg": {"linalg", "tensor", "arith", "math", "scf", "cf"},
    "loops": {"scf", "memref", "vector", "arith", "math", "cf"},
}


def outputs_of(model, folder):
    results = []
    for inputs, expected in data_sets(folder):
        results.append(model(*inputs))
        assert difference(results[-1], expected) is None
    return results


@needs_shared
@pytest.mark.parametrize("tuned", [True, False], ids=["tuned", "plain"])
@pytest.mark.parametrize("folder", folders("cases"), ids=lambda folder: folder.name)
def test_case(folder, tuned):
    outputs_of(unspool.compile(folder / "model.onnx", tuned=tuned), folder)


@needs_shared
@pytest.mark.parametrize("folder", folders("cases"), ids=lambda folder: folder.name)
def test_case_optimised_in_onnx_runtime(folder):
    model = unspool.optimize(folder / "model.onnx")
    names = [value.name for value in model.graph.input]
    outputs_of(lambda *inputs: run_onnx_runtime(model, dict(zip(names, inputs))), folder)


@needs_shared
@pytest.mark.parametrize("folder", folders("models"), ids=lambda folder: folder.name)
def test_model_and_the_text_of_each_stage(folder):
    """Each stage starts from the reparsed text of the one before, and the end result is the same to the bit."""
    direct = unspool.compile(folder / "model.onnx")
    module = unspool.import_onnx(folder / "model.onnx")
    for stage, allowed in DIALECTS.items():
        text = print_mlir(unspool.lower(module, to=stage))
        module = parse_mlir(text, f"{stage}.mlir")
        assert {op.name.partition(".")[0] for op in module.walk()} <= allowed | {"builtin", "func"}
        if stage in ("linalg", "loops") and shutil.which("mlir-opt-22"):
            subprocess.run(["mlir-opt-22", "-o", "/dev/null"], input=text, text=True, check=True)
    reparsed = unspool.compile(module)
    assert (reparsed.inputs, [o.name for o in reparsed.outputs]) == (direct.inputs, [o.name for o in direct.outputs])
    np.testing.assert_equal(outputs_of(reparsed, folder), outputs_of(direct, folder))


def run_example(name, *arguments):
    return subprocess.run([sys.executable, EXAMPLES / name, *arguments], capture_output=True, text=True)


def test_demo():
    done = run_example("demo.py")
    assert done.returncode == 0, done.stderr
    assert "torch.max_unpool" in done.stdout
    assert "agrees with NumPy" in done.stdout


@needs_shared
def test_upscaling_beats_bicubic(tmp_path):
    folder = SHARED / "models" / "upresnet10"
    done = run_example("upscale.py", folder / "model.onnx", folder / "astronaut_128.png", tmp_path / "out.png")
    assert done.returncode == 0, done.stderr
    truth = np.asarray(Image.open(folder / "astronaut_256.png").convert("RGB"), float)

    def decibels(picture):
        return 10 * np.log10(255**2 / np.mean((np.asarray(picture.convert("RGB"), float) - truth) ** 2))

    bicubic = Image.open(folder / "astronaut_128.png").resize((256, 256), Image.Resampling.BICUBIC)
    assert decibels(Image.open(tmp_path / "out.png")) > decibels(bicubic) + 2.5


def test_upscaling_stitches_tiles_and_keeps_transparency_and_orientation(tmp_path):
    (tmp_path / "double.onnxtxt").write_text("""<ir_version: 8, opset_import: ["" : 18]>
        double (float[1, 3, 8, 10] x) => (float[1, 3, 8, 12] y)
        <int64[8] border = {0, 0, -2, -2, 0, 0, -2, -2}, float[4] scales = {1, 1, 2, 2}>
        { middle = Pad(x, border) y = Resize(middle, , scales) }""")
    pixels = np.random.default_rng(0).integers(0, 256, (11, 7, 4), np.uint8)
    pixels[..., 3] = 99
    exif = Image.Exif()
    exif[0x0112] = 3  # upside down
    Image.fromarray(pixels).save(tmp_path / "in.png", exif=exif)
    done = run_example("upscale.py", tmp_path / "double.onnxtxt", tmp_path / "in.png", tmp_path / "out.png")
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), pixels[::-1, ::-1].repeat(2, 0).repeat(2, 1))
