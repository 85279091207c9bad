"""Each fusion forms from ONNX, and the compiled result is ONNX Runtime's."""

import numpy as np
import pytest

import unspool
from support.models import assert_same, graph_model, noise, run_onnx_runtime

MASKED = noise(3, 5)
MASKED[0], MASKED[1, 2] = -np.inf, -np.inf
CENTRE = "m = ReduceMean<axes=[-1]>(x) d = Sub(x, m) p = Pow(d, two) v = ReduceMean<axes=[-1]>(p) e = Add(v, eps) "
NORM = {"two": np.float32(2), "one": np.float32(1), "eps": np.float32(1e-3), "g": noise(6), "b": noise(6, seed=1)}
CASES = {
    "linear-vector": ("m = MatMul(x, w) y = Add(b, m)", {"x": noise(3)}, {"w": noise(3, 4), "b": noise(4)}),
    "linear-rank-4": ("m = MatMul(x, w) y = Add(m, b)", {"x": noise(2, 1, 5, 3)}, {"w": noise(3, 4), "b": noise(1, 4)}),
    "linear-transposed": ("t = Transpose(w) y = MatMul(x, t)", {"x": noise(2, 2, 3), "w": noise(4, 3)}, {}),
    "axpy": ("m = Mul(x, s) y = Add(z, m)", {"x": noise(2, 3, 4), "z": noise(2, 3, 4, seed=1)}, {"s": noise(3, 1)}),
    "softmax-safe": ("s = Softmax(x) n = IsNaN(s) y = Where(n, zero, s)", {"x": MASKED}, {"zero": np.float32(0)}),
    "layer_norm": (CENTRE + "r = Sqrt(e) n = Div(d, r) s = Mul(n, g) y = Add(s, b)", {"x": noise(2, 3, 6)}, NORM),
    "layer_norm-bare": (CENTRE + "r = Sqrt(e) i = Reciprocal(r) y = Mul(i, d)", {"x": noise(2, 6)}, NORM),
}


@pytest.mark.parametrize("name", CASES)
def test_a_fusion_forms_and_is_right(name):
    nodes, feed, constants = CASES[name]
    model = graph_model(nodes, feed, constants, opset=13)
    ops = [op.name for op in unspool.lower(model, to="torch").walk() if op.name.startswith("torch.")]
    assert [op for op in ops if op != "torch.constant"] == [f"torch.{name.partition('-')[0]}"]
    assert_same(unspool.compile(model).run(feed), run_onnx_runtime(model, feed))
