"""Sizes from data whose product wraps round to a number that would pass for the right one."""

import numpy as np
import pytest

import unspool
from support.models import assert_same, graph_model, noise, run_onnx_runtime


@pytest.mark.parametrize(
    ("nodes", "good", "bad"),
    [
        ("r = Reshape(x, s) y = ReduceSum<keepdims=0>(r)", [2, 2], [2**62 + 1, 4]),
        ("r = Reshape(x, s) y = ReduceSum<keepdims=0>(r)", [2, 2, 1], [274177, 67280421310721, 4]),
        ("y = MaxUnpool<kernel_shape=[2]>(x, i, s)", [1, 4, 2], [1, 4, 2**62 + 1]),
    ],
)
def test_it_is_an_error_and_the_next_call_works(nodes, good, bad):
    feed = {"x": noise(1, 4, 1), "i": np.arange(4).reshape(1, 4, 1), "s": np.array(good)}
    source = graph_model(nodes, feed)
    model = unspool.compile(source)
    with pytest.raises(unspool.UnspoolError, match=r"node '\w+' \((Reshape|MaxUnpool)\): [^(]*(too large|reshaped)"):
        model.run(feed | {"s": np.array(bad)})
    assert_same(model.run(feed), run_onnx_runtime(source, feed))
