"""A node gives the same result whether its input is constant or not."""

import subprocess
import sys

import numpy as np
import pytest

import unspool
from support.models import assert_same, graph_model, noise, run_onnx_runtime

IMAGE, SEQUENCE = noise(2, 4, 7, 6), noise(5, 2, 3)
STATISTICS = {name: np.abs(noise(4, seed=seed)) + 0.5 for seed, name in enumerate("sbmv")}
CORNERS = np.abs(noise(1, 30, 2))


def recurrent(gates):
    return {"x": SEQUENCE, "w": noise(1, gates * 4, 3), "r": noise(1, gates * 4, 4)}


FORMS = [
    (9, "y = BatchNormalization(x, s, b, m, v)", {"x": IMAGE, **STATISTICS}),
    (13, "y = BatchNormalization(x, s, b, m, v)", {"x": IMAGE, **STATISTICS}),
    (14, 'y = LSTM<hidden_size=4, clip=0.5, activations=["Tanh", "Relu", "Sigmoid"]>(x, w, r)', recurrent(4)),
    (14, 'y = GRU<hidden_size=4, clip=0.5, activations=["HardSigmoid", "Relu"]>(x, w, r)', recurrent(3)),
    (18, "y = LpPool<kernel_shape=[3, 2], p=3, pads=[1, 0, 1, 1]>(x)", {"x": IMAGE}),
    (11, "y = Softmax<axis=1>(x)", {"x": IMAGE}),
    (17, "y = LayerNormalization<axis=2>(x, s)", {"x": IMAGE, "s": noise(7, 6)}),
    (22, "y = AveragePool<kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1>(x)", {"x": IMAGE}),
    (22, "y = MaxPool<kernel_shape=[2, 3], dilations=[2, 1], pads=[1, 1, 0, 1]>(x)", {"x": IMAGE}),
    (22, "p, y = MaxPool<kernel_shape=[3, 3], strides=[3, 3], pads=[1, 1, 1, 1], storage_order=1>(x)", {"x": IMAGE}),
    (
        22,
        "p, i = MaxPool<kernel_shape=[1, 2], strides=[1, 2]>(x) "
        "y = MaxUnpool<kernel_shape=[1, 2], strides=[1, 2]>(p, i)",
        {"x": IMAGE[:1, :2]},
    ),
    (
        22,
        "y = Conv<group=2, strides=[2, 1], dilations=[1, 2], pads=[1, 0, 2, 1]>(x, w, b)",
        {"x": IMAGE, "w": noise(6, 2, 3, 2), "b": noise(6)},
    ),
    (
        22,
        "y = ConvTranspose<group=2, strides=[2, 3], output_padding=[1, 2], pads=[1, 0, 0, 1]>(x, w, b)",
        {"x": IMAGE[:1, :, :2, :3], "w": noise(4, 3, 2, 2), "b": noise(6)},
    ),
    (10, "y = ConvInteger(x, w)", {"x": noise(1, 2, 5, 5, dtype="u1"), "w": noise(3, 2, 2, 2, dtype="u1")}),
    (
        11,
        "y = NonMaxSuppression(boxes, scores, most, overlap)",
        {
            "boxes": np.concatenate([CORNERS, CORNERS + 1], -1),
            "scores": noise(1, 2, 30),
            "most": np.array([9]),
            "overlap": np.float32([0.2]),
        },
    ),
]


@pytest.mark.parametrize(("opset", "nodes", "arrays"), FORMS, ids=[form[1][:24] for form in FORMS])
def test_a_node_folds_to_what_it_computes(opset, nodes, arrays):
    expected = run_onnx_runtime(graph_model(nodes, arrays, opset=opset), arrays)
    folded = unspool.optimize(graph_model(nodes, {}, arrays, opset=opset))
    assert not folded.graph.node
    assert_same(run_onnx_runtime(folded, {}), expected)


def test_the_reference_is_never_loaded():
    program = """
import sys, onnx, unspool
text = 'g () => (float[2] y) <float[2] x = {1, 2}> { y = Softmax(x) }'
assert not unspool.optimize(onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 18]>' + text)).graph.node
assert "onnx.reference" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)
