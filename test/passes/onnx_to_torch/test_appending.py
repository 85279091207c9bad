"""Loops that grow a tensor by Concat."""

import numpy as np
import onnx
import pytest

import unspool
from support.models import assert_same, noise, run_onnx_runtime


def loop_model(body, start="float[?, ?]"):
    return onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 18]>
        g (int64 n, {start} start, float[?, ?] x) => (float[?, ?] y, float[?] totals) <bool yes = {{1}}> {{
            y, totals = Loop<body = b (int64 i, bool c, float[?, ?] v) => (bool d, float[?, ?] w, float total) {{
                d = Identity(c) f = Cast<to=1>(i) part = Mul(x, f) {body} }}>(n, yes, start) }}""")


BODIES = {
    "rows": "w = Concat<axis=0>(v, part) total = Identity(f)",
    "columns": "w = Concat<axis=-1>(v, part, x) total = Identity(f)",
    "read before": "w = Concat<axis=0>(v, part) total = ReduceSum<keepdims=0>(v)",
    "read after": "w = Concat<axis=0>(v, part) total = ReduceSum<keepdims=0>(w)",
    "prepended": "w = Concat<axis=0>(part, v) total = Identity(f)",
}


@pytest.mark.parametrize("kind", BODIES)
def test_the_result(kind):
    model = loop_model(BODIES[kind])
    compiled = unspool.compile(model)
    for trips in (0, 1, 13):
        feed = {"n": np.array(trips), "start": noise(2, 2, seed=1), "x": noise(2, 2)}
        assert_same(compiled.run(feed), run_onnx_runtime(model, feed))


def test_what_came_before_is_not_copied_on_each_trip():
    (loop,) = (op for op in unspool.lower(loop_model(BODIES["rows"]), "torch").walk() if op.name == "scf.for")
    every_trip = {op.name for op in loop.body.block.ops}
    assert "torch.slice_scatter" in every_trip
    assert not every_trip & {"torch.cat", "torch.slice", "torch.constant_pad"}


def test_a_part_that_does_not_fit_is_an_error():
    with pytest.raises(unspool.UnspoolError, match="differ"):
        unspool.compile(loop_model(BODIES["rows"]))(np.array(2), noise(1, 3), noise(1, 2))
