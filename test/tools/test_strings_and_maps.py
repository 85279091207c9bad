"""Every command, on a classifier that takes strings and gives labels and maps."""

import numpy as np
import pytest

from support.models import run_onnx_runtime
from support.onnx_models import model
from unspool.tools.main import main

WORDS = np.array([["a"], ["\x1b[31mb"], ["c"]])


@pytest.fixture
def classifier(tmp_path, monkeypatch):
    source = model("""g (string[n, 1] x) => (string[n] label, seq(map(string, float)) chances) {
        hot = ai.onnx.ml.OneHotEncoder<cats_strings = ["a", "c"]>(x)
        rows = Flatten(hot)
        label, scores = ai.onnx.ml.LinearClassifier<coefficients = [1.0, 0.0, 0.0, 2.0], intercepts = [0.0, 0.5],
                                                    classlabels_strings = ["no", "yes"]>(rows)
        chances = ai.onnx.ml.ZipMap<classlabels_strings = ["no", "yes"]>(scores) }""")
    source.opset_import.add(domain="ai.onnx.ml", version=1)
    source.graph.output[1].type.sequence_type.elem_type.map_type.value_type.tensor_type.ClearField("shape")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.onnx").write_bytes(source.SerializeToString())
    np.save("x.npy", WORDS)
    return source


def test_run_writes_files_that_need_no_pickle(classifier):
    assert main(["run", "m.onnx", "-i", "x.npy", "-o", "out.npz"]) == 0
    labels, chances = run_onnx_runtime(classifier, {"x": WORDS.astype(object)})
    with np.load("out.npz") as written:
        assert written["label"].tolist() == labels.tolist()
        assert [dict(row.tolist()) for row in written["chances"]] == chances


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("run m.onnx -i x.npy", "('yes', 2.5)"),
        ("check m.onnx -i x.npy", "ONNX Runtime"),
        ("bench m.onnx --seconds 0.01 --profile", "'x' string[1, 1]"),
        ("explain m.onnx", "LinearClassifier"),
        ("explain m.onnx --html m.html", ""),
        ("optimize m.onnx -o o.onnx", "ZipMap"),
        ("diff m.onnx m.onnx", ""),
    ],
)
def test_command(classifier, command, printed, capsys):
    assert main(command.split()) == 0
    text = capsys.readouterr().out
    assert printed in text and "\x1b[31mb" not in text
