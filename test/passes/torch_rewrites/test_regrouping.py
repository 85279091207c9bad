"""Attention as exporters write it for a decoder: one compilation serves its prompt and its steps."""

import numpy as np

import unspool
from support.models import assert_same, graph_model, noise, run_onnx_runtime

NODES = """
    k1 = Unsqueeze(k, two)  k2 = Expand(k1, repeats)  k3 = Reshape(k2, joined)
    k4 = Transpose<perm = [0, 2, 1]>(k3)  k5 = Reshape(k4, turned)  k6 = Mul(k5, root)
    v1 = Unsqueeze(v, two)  v2 = Expand(v1, repeats)  v3 = Reshape(v2, heads)
    q1 = Mul(q, root)  s = MatMul(q1, k6)  m = Add(s, mask)  p = Softmax(m)  y = MatMul(p, v3)
"""
SIZES = {
    "two": [2],
    "repeats": [1, 1, 3, 1, 1],
    "joined": [6, -1, 24],
    "turned": [1, 6, 24, -1],
    "heads": [1, 6, -1, 24],
}


def feed_of(queries, keys):
    shapes = {"q": (1, 6, queries, 24), "k": (1, 2, keys, 24), "v": (1, 2, keys, 24), "mask": (1, 1, queries, keys)}
    return {name: noise(*shape, seed=seed) for seed, (name, shape) in enumerate(shapes.items())}


def test_every_number_of_queries():
    constants = {name: np.array(sizes) for name, sizes in SIZES.items()} | {"root": np.float32(0.45)}
    model = graph_model(NODES, feed_of(5, 7), constants)
    for size in (size for value in model.graph.input for size in value.type.tensor_type.shape.dim):
        if name := {5: "queries", 7: "keys"}.get(size.dim_value):
            size.dim_param = name
    assert "torch.expand" not in str(unspool.lower(model, to="torch"))
    compiled = unspool.compile(model)
    for sizes in ((1, 1), (1, 70), (3, 17), (4, 17), (29, 33)):
        assert_same(compiled.run(feed_of(*sizes)), run_onnx_runtime(model, feed_of(*sizes)))
