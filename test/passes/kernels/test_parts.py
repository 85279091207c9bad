"""Results that are written into a concatenation, against ONNX Runtime."""

import pytest

import unspool
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from unspool.passes.kernels import parts

FIRST = "c = Conv<pads = [1, 1, 1, 1]>(x, w) a = Relu(c)"
POOL = "MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>"


@pytest.mark.parametrize(
    ("nodes", "placed"),
    [
        (f"b = Conv(a, v) p = {POOL}(b) j = Concat<axis = 1>(p, a, b) y = Conv(j, last)", 3),
        ("d = Conv<pads = [1, 1, 1, 1]>(a, u) b = Add(d, a) j = Concat<axis = 1>(a, x, b) y = Conv(j, last)", 2),
        ("b = Conv(a, v) j = Concat<axis = 2>(b, a) y = Conv(j, v)", 2),
        ("b = Conv(a, v) j = Concat<axis = 1>(a, b, a) k = Conv(j, last) y = Add(k, b)", 0),
    ],
)
@pytest.mark.parametrize("is_open", [False, True])
def test_parts_and_their_other_readers(monkeypatch, nodes, placed, is_open):
    constants = {"w": noise(32, 32, 3, 3) / 17, "v": noise(32, 32, 1, 1) / 6, "last": noise(32, 96, 1, 1) / 9}
    constants["u"] = noise(32, 32, 3, 3, seed=1) / 17
    feed = {"x": noise(2, 32, 21, 18)}
    model = graph_model(f"{FIRST} {nodes}", feed, constants)
    for axis in (0, 3) if is_open else ():
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"size{axis}"
    made = []
    monkeypatch.setattr(parts.FusedOp, "set_part", lambda *given, own=parts.FusedOp.set_part: made.append(own(*given)))
    assert_same(unspool.compile(model, cache=False).run(feed), run_onnx_runtime(model, feed), atol=1e-4)
    assert len(made) == placed
