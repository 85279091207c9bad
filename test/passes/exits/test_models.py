"""The three reference models through both exits, and on to the tools that the manual names."""

import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import unspool
from support.exits import in_iree, in_xla, needs_arm
from support.shared import SHARED, data_sets, folders, needs_shared
from unspool.inspection.tolerance import difference

pytestmark = needs_shared
each_model = pytest.mark.parametrize("folder", folders("models"), ids=lambda folder: folder.name)


def shapes_of(folder, arrays):
    graph = onnx.load(folder / "model.onnx").graph
    stored = {tensor.name for tensor in graph.initializer}
    return dict(zip((port.name for port in graph.input if port.name not in stored), (x.shape for x in arrays)))


def assert_right(found, expected):
    assert [difference(*pair) for pair in zip(found, expected, strict=True)] == [None] * len(expected)


@each_model
def test_one_text_of_stablehlo_gives_every_stored_output(folder):
    run = in_xla(unspool.lower(folder / "model.onnx", "stablehlo"))
    for inputs, outputs in data_sets(folder):
        assert_right(run(*inputs), outputs)


@needs_arm
@each_model
def test_tosa_is_valid_and_right(folder):
    inputs, outputs = data_sets(folder)[0]
    assert_right(
        in_iree(unspool.lower(folder / "model.onnx", "tosa", shapes=shapes_of(folder, inputs)))(*inputs), outputs
    )


def test_the_upscaler_becomes_a_core_ml_package(tmp_path):
    folder = SHARED / "models" / "upresnet10"
    module = unspool.lower(folder / "model.onnx", "stablehlo", shapes=shapes_of(folder, data_sets(folder)[0][0]))
    (tmp_path / "model.mlir").write_text(unspool.print_mlir(module))
    script = Path(__file__).parents[3] / "examples" / "to_core_ml.py"
    subprocess.run([sys.executable, script, "model.mlir", "model.mlpackage"], cwd=tmp_path, check=True)
    (weights,) = (tmp_path / "model.mlpackage").rglob("weight.bin")
    assert weights.stat().st_size > 500_000
