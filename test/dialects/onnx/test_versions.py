"""An old form, raised to a new opset, computes what ONNX Runtime computes for the original."""

import numpy as np
import onnx
import pytest

from support.models import run_onnx_runtime
from support.onnx_models import floats, model
from unspool.dialects.core.errors import UnspoolError
from unspool.dialects.onnx import raise_opset
from unspool.frontends.mlir.text import verify
from unspool.frontends.onnx.exporter import export_onnx
from unspool.frontends.onnx.importer import import_onnx

X = floats(2, 4, 5, 6)


def graph(nodes, constants=""):
    return f"g (float[N,4,5,6] x) => (float[?,?,?,?] y) {f'<{constants}>' if constants else ''} {{ {nodes} }}"


def raised(proto):
    module = import_onnx(proto)
    raise_opset(module, 21)
    verify(module)
    exported = export_onnx(module)
    onnx.checker.check_model(exported, full_check=True)
    assert [entry.version for entry in exported.opset_import] == [21]
    return run_onnx_runtime(exported, {"x": X})[0]


@pytest.mark.parametrize(
    ("opset", "nodes", "constants"),
    [
        (11, "y = ReduceSum<axes=[1,-1]>(x)", ""),
        (13, "y = ReduceMax(x)", ""),
        (11, "u = Unsqueeze<axes=[0]>(x) y = Squeeze<axes=[0]>(u)", ""),
        (9, "y, i = TopK<k=2>(x)", ""),
        (9, "y = Slice<starts=[1], ends=[-1], axes=[2]>(x)", ""),
        (9, "y = Clip<min=-0.5>(x)", ""),
        (9, "y = Pad<pads=[0,0,1,2,0,0,0,1], value=3.0>(x)", ""),
        (11, "a, y = Split<axis=1, split=[1,3]>(x)", ""),
        (11, "a, y = Split<axis=3>(x)", ""),
        (11, "y = Softmax(x)", ""),
        (11, "y = LogSoftmax<axis=3>(x)", ""),
        (11, "y = Hardmax<axis=-2>(x)", ""),
        (7, "y = Dropout<ratio=0.3>(x)", ""),
        (7, "y = Upsample<scales=[1.0,1.0,2.0,3.0]>(x)", ""),
        (9, 'y = Upsample<mode="linear">(x, s)', "float[4] s = {1,1,2,1.5}"),
        (9, "t = Abs(s) y = Upsample(x, t)", "float[4] s = {1,1,2,1.5}"),
        (10, "y = Resize(x, s)", "float[4] s = {1,1,0.6,0.7}"),
        (10, "y = Resize(x, s)", "float[4] s = {1,1,1.7,2.5}"),
        (11, "y = Resize(x, e, e, s)", "float[0] e = {}, int64[4] s = {2,4,3,9}"),
        (16, 'y = GridSample<mode="bicubic">(x, g)', "float[2,1,1,2] g = {0.1,0.2,-0.3,0.9}"),
        (10, "y = RoiAlign(x, r, b)", "float[1,4] r = {0,1,3,4}, int64[1] b = {1}"),
        (17, "s = Slice(x, a, b, c) y = DFT(s)", "int64[1] a = {0}, int64[1] b = {2}, int64[1] c = {3}"),
        (18, "y = GroupNormalization<num_groups=2>(x, s, s)", "float[2] s = {2,3}"),
        (7, "y = BatchNormalization<spatial=1>(x, s, s, s, s)", "float[4] s = {1,2,3,4}"),
        (9, "y = Scatter(x, i, u)", "int64[1,1,1,1] i = {1}, float[1,1,1,1] u = {9}"),
        (9, "y = OneHot(i, d, v)", "int64[1,1,2] i = {0,2}, int64[1] d = {3}, float[2] v = {0,1}"),
    ],
)
def test_same_numbers(opset, nodes, constants):
    proto = model(graph(nodes, constants), opset)
    np.testing.assert_allclose(raised(proto), run_onnx_runtime(proto, {"x": X})[0], rtol=1e-5, atol=1e-5)


# ONNX Runtime has no kernels for these.
@pytest.mark.parametrize(
    ("opset", "nodes", "expected"),
    [
        (1, "y = Add<broadcast=1, axis=1, consumed_inputs=[0]>(x, s)", lambda s: X + s),
        (6, "y = PRelu(x, s)", lambda s: np.where(X < 0, X * s, X)),
        (1, "y = Reshape<shape=[2,2,-1,1]>(x)", lambda s: X.reshape(2, 2, -1, 1)),
        (1, "y = Clip<min=0.0>(x)", lambda s: np.maximum(X, 0)),
    ],
)
def test_oldest_forms(opset, nodes, expected):
    scale = np.float32([1, 2, 3, 4]).reshape(4, 1, 1)
    np.testing.assert_array_equal(raised(model(graph(nodes, "float[4] s = {1,2,3,4}"), opset)), expected(scale))


def test_a_form_with_no_equivalent_is_refused_by_name():
    module = import_onnx(model(graph("[grow] y = Resize(x, s)", "float[4] s = {1,1,0.5,2}"), 10))
    with pytest.raises(UnspoolError, match=r"node 'grow' \(Resize\): its scales"):
        raise_opset(module, 18)


def test_the_opset_cannot_be_lowered():
    with pytest.raises(UnspoolError, match="from 18 to"):
        raise_opset(import_onnx(model(graph("y = Relu(x)"))), 13)
