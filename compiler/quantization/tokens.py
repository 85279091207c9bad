"""The tables of a language model, and an input for it that needs no text."""

from __future__ import annotations

import math

import numpy as np
from onnx import NodeProto, TensorProto, helper

from unspool.quantization.graph import Graph, attribute
from unspool.runtime.values import Feed

_SMALLEST_TABLE = 2**16
_TOKENS = 128


def lookups(graph: Graph) -> list[NodeProto]:
    """The Gathers that pick rows of a large constant matrix of float32."""

    def is_table(name: str) -> bool:
        tensor = graph.stored.get(name)
        if tensor is None or tensor.data_type != TensorProto.FLOAT:
            return False
        return len(tensor.dims) == 2 and math.prod(tensor.dims) >= _SMALLEST_TABLE

    gathers = (node for node in graph.model.graph.node if node.op_type == "Gather" and not attribute(node, "axis", 0))
    return [node for node in gathers if is_table(node.input[0])]


def random_tokens(graph: Graph) -> Feed | None:
    """One sequence, and an empty cache. None if the model reads no tokens, or needs floats beside them.

    An input that picks a table's rows gets seeded ones. Other integers are 1, which suits masks and positions.
    """
    rows = {node.input[1]: graph.stored[node.input[0]].dims[0] for node in lookups(graph)}
    ports = {port.name: port.type.tensor_type for port in graph.model.graph.input if port.name not in graph.stored}
    if not rows.keys() & ports.keys() or not all(port.HasField("shape") for port in ports.values()):
        return None
    random = np.random.default_rng(0)
    sample = {}
    for name, port in ports.items():
        dtype = helper.tensor_dtype_to_np_dtype(port.elem_type)
        is_cache = dtype.kind not in "iub"
        length = 0 if is_cache else _TOKENS
        is_batched = len(port.shape.dim) > 1
        shape = [
            size.dim_value or (1 if is_batched and not axis else length) for axis, size in enumerate(port.shape.dim)
        ]
        if is_cache and all(shape):
            return None
        sample[name] = random.integers(rows[name], size=shape, dtype=dtype) if name in rows else np.ones(shape, dtype)
    return sample
