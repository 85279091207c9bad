"""The reference models and cases, which live in a folder beside the checkout."""

from pathlib import Path

import onnx
import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the folder of reference models, ../shared, is absent")


def folders(kind):
    """Each folder of "models" or "cases"; one placeholder if there are none, so that the test is seen to skip."""
    return sorted(path.parent for path in (SHARED / kind).glob("*/model.onnx")) or [SHARED / kind]


def data_sets(folder):
    """The stored inputs and outputs of a model, as lists of arrays."""

    def read(data, kind):
        paths = sorted(data.glob(f"{kind}_*.pb"), key=lambda path: int(path.stem.split("_")[1]))
        return [onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]

    found = [(read(data, "input"), read(data, "output")) for data in sorted(folder.glob("test_data_set_*"))]
    assert found, f"{folder} has no data"
    return found
