"""Each narrow form of a layer, in ONNX Runtime and compiled, and the choice among them."""

import numpy as np
import pytest

import unspool
from support.models import graph_model, noise, run_onnx_runtime
from unspool.quantization import forms, speeds
from unspool.quantization.calibration import Statistics
from unspool.quantization.graph import Graph
from unspool.quantization.layers import find_layers
from unspool.quantization.quantizing import quantized

FORMS = {
    "int8": forms.Bytes.of,
    "dynamic int8": lambda *given: forms.DynamicBytes.of(forms.Bytes.of(*given).weights, given[1]),
    "int16": forms.Int16.of,
    "bfloat16": lambda layer, inputs, _: forms.Bfloat16.of(layer, inputs),
}


@pytest.mark.parametrize("kind", FORMS)
@pytest.mark.parametrize(
    ("nodes", "shape", "weight"),
    [
        ("y = MatMul(x, w)", (2, 40, 64), (64, 24)),
        ("y = Gemm<transB = 1>(x, w, bias)", (80, 64), (24, 64)),
        ("y = Conv(x, w, bias)", (1, 64, 9, 9), (24, 64, 1, 1)),
    ],
)
def test_a_form_has_the_noise_that_it_states(kind, nodes, shape, weight):
    feed = {"x": noise(*shape) + 0.5}
    model = graph_model(nodes, feed, {"w": noise(*weight, seed=1), "bias": noise(24)})
    (layer,) = find_layers(Graph(model))
    inputs = Statistics.of(feed["x"], layer.channel_axis)
    form = FORMS[kind](layer, inputs, forms.smoothing([layer], inputs))
    narrow = forms.with_forms(Graph(model), [form])
    (expected,) = run_onnx_runtime(model, feed)
    for (found,) in (run_onnx_runtime(narrow, feed), unspool.compile(narrow).run(feed)):
        assert np.square(found - expected).mean() * 24 == pytest.approx(form.noise, rel=0.25)


@pytest.mark.parametrize(
    "nodes", ["y = Conv<pads = [1, 0, 1, 2], strides = [2, 1]>(x, w)", "y = Conv<group = 2>(x, v)"]
)
def test_no_sum_of_int16_overflows_at_the_ends_of_its_range(nodes):
    x = noise(1, 32, 9, 8)
    model = graph_model(nodes, {"x": x}, {"w": 1 + noise(20, 32, 3, 3) / 9, "v": 1 + noise(20, 16, 3, 3) / 9})
    (layer,) = find_layers(Graph(model))
    inputs = Statistics.of(x, 1)
    narrow = forms.with_forms(Graph(model), [forms.Int16.of(layer, inputs, forms.smoothing([layer], inputs))])
    assert "xi32>" in str(unspool.lower(narrow, "linalg"))
    for feed in ({"x": x}, {"x": np.full_like(x, -1e6)}):
        np.testing.assert_allclose(unspool.compile(narrow).run(feed), run_onnx_runtime(narrow, feed), 1e-4, 2e-2)


def one_layer(samples, tolerance):
    model = graph_model("y = MatMul(x, w)", samples[0], {"w": noise(256, 256)})
    return dict(quantized(model, 8, samples, tolerance, lambda _: None).narrow)


def test_a_tighter_tolerance_gets_a_wider_type(monkeypatch):
    monkeypatch.setattr(speeds, "of_int16", lambda: None)
    monkeypatch.setattr(speeds, "of_bfloat16", lambda: speeds.Arithmetic(1.3, 2, 0, 0))
    samples = [{"x": noise(64, 256, seed=seed)} for seed in range(1, 5)]
    assert one_layer(samples, 0.05) == {"int8": 1}
    assert one_layer(samples, 0.005) == {"bfloat16": 1}


def test_one_large_row_makes_the_range_dynamic(monkeypatch):
    for name in ("of_int16", "of_bfloat16"):
        monkeypatch.setattr(speeds, name, lambda: None)
    sizes = np.float32([30, *[1] * 63])[:, None]
    assert one_layer([{"x": noise(64, 256, seed=seed) * sizes} for seed in range(1, 5)], 0.02) == {"dynamic int8": 1}


def test_a_last_layer_that_is_tied_to_a_table():
    samples = [{"x": np.random.default_rng(seed).integers(0, 300, 64)} for seed in range(5)]
    nodes = "rows = Gather(table, x) t = Transpose(table) y = MatMul(rows, t)"
    model = graph_model(nodes, samples[0], {"table": noise(300, 128)})
    narrow = unspool.quantize(model, samples=samples[1:], tolerance=0.05)
    assert "Transpose" not in [node.op_type for node in narrow.graph.node]
    found, expected = (run_onnx_runtime(each, samples[0])[0] for each in (narrow, model))
    assert 0 < np.linalg.norm(found - expected) < 0.05 * np.linalg.norm(expected)
