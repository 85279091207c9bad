"""The nine classifiers that ship in the onnx package, with constants in place of their weights."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest

from unspool import onnx_backend

FOLDER = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
QUICK = "squeezenet"
OTHERS = "bvlc_alexnet densenet121 inception_v1 inception_v2 resnet50 shufflenet vgg19 zfnet512"
only_in_full = pytest.mark.skipif(os.environ.get("UNSPOOL_CONFORMANCE") != "all", reason="part of `make conformance`")


@pytest.mark.parametrize("name", [QUICK, *(pytest.param(name, marks=only_in_full) for name in OTHERS.split())])
def test_light_model(name):
    prepared = onnx_backend.prepare(onnx.load(FOLDER / f"light_{name}.onnx"))
    (image,) = prepared.model.inputs
    # The input that ONNX's runner makes for them.
    count = np.prod(image.shape)
    (scores,) = prepared.run([(np.arange(count).reshape(image.shape) / count).astype(np.float32)])
    expected = onnx.numpy_helper.to_array(onnx.load_tensor(FOLDER / f"light_{name}_output_0.pb"))
    assert scores.shape == expected.shape
    np.testing.assert_allclose(scores, expected, rtol=2e-3, atol=1e-7)
