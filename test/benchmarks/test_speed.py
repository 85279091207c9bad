"""The benchmark checks results before it times them. No time is asserted."""

import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from support.models import graph_model, noise

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "speed.py"


@pytest.mark.parametrize("factor", [-1, 1], ids=["right", "wrong"])
def test_only_right_results_are_timed(tmp_path, factor):
    x, data = noise(3, 5), tmp_path / "negate" / "test_data_set_0"
    data.mkdir(parents=True)
    onnx.save(graph_model("y = Neg(x)", {"x": x}), data.parent / "model.onnx")
    onnx.save_tensor(onnx.numpy_helper.from_array(x), data / "input_0.pb")
    onnx.save_tensor(onnx.numpy_helper.from_array(factor * x), data / "output_0.pb")
    options = ["--threads", "1", "--rounds", "1", "--seconds", "0", "--engines", "unspool"]
    done = subprocess.run([sys.executable, SCRIPT, tmp_path, *options], capture_output=True, text=True)
    assert done.returncode == (factor == 1), done.stderr
    assert ("| negate | - | - | - |" in done.stdout) == ("unspool is not timed" in done.stderr) == (factor == 1)
