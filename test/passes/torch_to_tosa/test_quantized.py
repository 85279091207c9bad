"""Quantised graphs become integers alone, and stay within one step of ONNX Runtime's floats."""

import numpy as np
import pytest

import unspool
from support.exits import in_reference_model, needs_arm
from support.models import graph_model, noise, run_onnx_runtime

pytestmark = needs_arm

LAYERS = {
    "convolution": "w = DequantizeLinear<axis=0>(filters, scales) c = Conv<pads=[1, 1, 1, 1]>(f, w, bias) r = Relu(c)",
    "product": "w = DequantizeLinear(matrix, tiny) r = MatMul(f, w)",
    "product of activations": "p = MatMul(f, g) r = Identity(p)",
    "sum": "s = Add(f, g) r = Clip(s, low, high)",
    "difference": "r = Sub(f, g)",
    "sum with floats": "r = Add(f, row)",
    "multiplication": "r = Mul(f, g)",
    "concat": "r = Concat<axis=1>(f, g)",
    "pad": "r = Pad(f, pads)",
    "max pool": "r = MaxPool<kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]>(f)",
    "average pool": "r = AveragePool<kernel_shape=[2, 2], strides=[2, 2]>(f)",
    "padded average pool": "r = AveragePool<kernel_shape=[3, 3], pads=[1, 1, 1, 1]>(f)",
    "global pool": "r = GlobalAveragePool(f)",
    "mean": "r = ReduceMean(f, axes)",
    "nearest": "r = Resize(f, , , sizes)",
    "linear": 'r = Resize<mode="linear">(f, , , sizes)',
    "hard swish": "r = HardSwish(f)",
    "swish": "s = Sigmoid(f) r = Mul(f, s)",
    "gelu": "r = Gelu(f)",
    "leaky": "r = LeakyRelu(f)",
}


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("layer", LAYERS)
def test_integers_alone(layer, dtype):
    random = np.random.default_rng(0)
    limits = np.iinfo(dtype)
    feed = {name: random.integers(limits.min, limits.max, (1, 4, 6, 6), dtype, endpoint=True) for name in "ab"}
    constants = {
        **{
            name: np.float32(x)
            for name, x in {"sa": 0.03, "sb": 0.02, "sy": 0.05, "tiny": 0.004, "low": -1, "high": 3}.items()
        },
        **{name: dtype(limits.min + x) for name, x in {"za": 120, "zb": 100, "zy": 131}.items()},
        "filters": random.integers(-127, 128, (3, 4, 3, 3), np.int8),
        "matrix": random.integers(-127, 128, (6, 5), np.int8),
        "scales": np.float32([0.001, 0.002, 0.003]),
        "bias": noise(3),
        "row": noise(6),
        "pads": np.array([0, 0, 1, 2, 0, 0, 2, 1]),
        "axes": np.array([3]),
        "sizes": np.array([1, 4, 12, 9]),
    }
    nodes = (
        f"f = DequantizeLinear(a, sa, za) g = DequantizeLinear(b, sb, zb) {LAYERS[layer]} y = QuantizeLinear(r, sy, zy)"
    )
    model = graph_model(nodes, feed, constants)

    module = unspool.lower(model, "tosa")
    assert "f32" not in unspool.print_mlir(module)
    (found,) = in_reference_model(module)(*feed.values())
    (wanted,) = run_onnx_runtime(model, feed)
    assert len(np.unique(wanted)) > 2
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    assert np.abs(found.astype(int) - wanted).max() <= 1


def test_a_program_of_pt2e():
    """No float32 has the reciprocal of 0.03 that PyTorch takes."""
    import torch
    import torch.ao.quantization.fx._decomposed

    ops = torch.ops.quantized_decomposed
    filters = torch.from_numpy(np.random.default_rng(0).integers(-127, 128, (4, 3, 3, 3), np.int8))
    bias = torch.from_numpy(noise(4))

    def rounded(x, scale):
        grid = scale, 2, -128, 127, torch.int8
        return ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *grid), *grid)

    class Network(torch.nn.Module):
        def forward(self, x):
            weight = ops.dequantize_per_tensor(filters, 0.004, 0, -127, 127, torch.int8)
            y = rounded(torch.relu(torch.nn.functional.conv2d(rounded(x, 0.03), weight, bias, padding=1)), 0.03)
            return rounded(torch.nn.functional.adaptive_avg_pool2d(y, (4, 4)), 0.03)

    x = torch.from_numpy(noise(1, 3, 8, 8))
    program = torch.export.export(Network(), (x,))
    module = unspool.lower(program, "tosa", integer_ports=True)
    assert not [op.name for op in module.walk() if "f32" in str(op.result_types)]
    (found,) = in_reference_model(unspool.lower(program, "tosa"))(x.numpy())
    assert np.abs(found - Network()(x).numpy()).max() < 0.031
