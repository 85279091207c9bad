"""Graphs drawn from the ops that the rewrites look at, so that the rewrites meet in ways that nobody wrote down."""

import math
import os

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import unspool
from support.models import assert_same, noise, run_onnx_runtime
from unspool.inspection.comparison.differences import compare
from unspool.inspection.comparison.terms import Network

GRAPHS = int(os.environ.get("UNSPOOL_DRAWN_GRAPHS", "80"))


class Drawing:
    """Builds a graph, and keeps the shape that each value has for the input that it is drawn for."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.opset = self.pick([11, 13, 18, 20])
        self.nodes, self.constants = [], []
        self.shapes = {"x": self.pick([(2, 3), (1, 3, 4), (2, 1, 4), (2, 3, 4, 4), (1, 2, 1, 6), (4, 4)])}

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def constant(self, values, dtype=np.int64):
        self.constants.append(numpy_helper.from_array(np.array(values, dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, *shape):
        return self.constant(self.random.uniform(0.5, 1.5, shape), np.float32)

    def node(self, op_type, inputs, shape=None, **attributes):
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [name], **attributes))
        if shape is not None:
            self.shapes[name] = tuple(map(int, shape))
        return name

    def with_axes(self, op_type, x, axes, shape, since=13, **attributes):
        if self.opset < since:
            return self.node(op_type, [x], shape, axes=axes, **attributes)
        return self.node(op_type, [x, self.constant(axes)], shape, **attributes)

    def sizes(self, shape):
        """A target, in which a size may be read from any value that happens to have it."""
        parts = []
        for size in shape:
            sources = [(name, axis) for name, own in self.shapes.items() for axis, n in enumerate(own) if n == size]
            if sources and self.pick([0, 1]):
                name, axis = self.pick(sources)
                parts.append(self.node("Gather", [self.node("Shape", [name]), self.constant([axis])]))
            else:
                parts.append(self.constant([size]))
        return self.node("Concat", parts, axis=0)

    def reshape(self, x, shape):
        cut = self.random.integers(len(shape))
        new = self.pick([(*shape[:cut], math.prod(shape[cut:])), (1, *shape)[-5:], (*shape[:cut], 1, *shape[cut:])])
        new = new if math.prod(new) == math.prod(shape) and len(new) < 6 else shape[::-1]
        return self.node("Reshape", [x, self.pick([self.sizes(new), self.constant([-1, *new[1:]])])], new)

    def squeeze(self, x, shape):
        if 1 in shape and len(shape) > 1:
            axis = shape.index(1)
            return self.with_axes("Squeeze", x, [axis - len(shape)], shape[:axis] + shape[axis + 1 :])
        return self.with_axes("Unsqueeze", x, [-1], (*shape, 1))

    def transpose(self, x, shape):
        order = self.random.permutation(len(shape)).tolist()
        return self.node("Transpose", [x], [shape[axis] for axis in order], perm=order)

    def slice(self, x, shape):
        axis = self.random.integers(len(shape))
        start, end, step = self.pick([(0, 2**63 - 1, 1), (-2, 9, 1), (0, 9, 2), (-1, -99, -1), (0, 1, 1)])
        new = (*shape[:axis], len(range(shape[axis])[start:end:step]), *shape[axis + 1 :])
        return self.node("Slice", [x, *(self.constant([n]) for n in (start, end, axis, step))], new)

    def arithmetic(self, x, shape):
        small = [self.pick([1, size]) for size in shape][self.random.integers(len(shape)) :]
        fitting = [name for name, own in self.shapes.items() if own in (tuple(small), shape)]
        other = self.pick([self.weights(*small), self.constant(np.full(small, self.pick([0, 1])), "f4"), *fitting])
        if self.pick([0, 1]):
            other = self.node("Expand", [other, self.sizes([self.pick([1, size]) for size in shape])])
        return self.node(self.pick(["Add", "Sub", "Mul"]), self.pick([[x, other], [other, x]]), shape)

    def tile(self, x, shape):
        repeats = [self.pick([1, 2]) if size < 3 else 1 for size in shape]
        return self.node("Tile", [x, self.constant(repeats)], np.multiply(shape, repeats))

    def reduce(self, x, shape):
        axes, keep = list(range(min(2, len(shape) - 1), len(shape))), len(shape) == 1 or self.pick([0, 1])
        new = shape[: axes[0]] + (1,) * len(axes) * keep
        return self.with_axes(self.pick(["ReduceMean", "ReduceMax"]), x, axes, new, since=18, keepdims=int(keep))

    def layer(self, x, shape):
        if len(shape) == 4:
            padded = self.node("Pad", [x, self.constant([0, 0, 1, 0, 0, 0, 0, 1])])
            return self.node("Conv", [padded, self.weights(3, shape[1], 2, 2)], (shape[0], 3, *shape[2:]))
        weight = self.node("Transpose", [self.weights(3, shape[-1])])
        return self.node("MatMul", [x, weight], (*shape[:-1], 3))

    def norm(self, x, shape):
        if len(shape) < 2:
            return self.node("Tanh", [x], shape)
        return self.node("BatchNormalization", [x, *(self.weights(shape[1]) for _ in range(4))], shape)

    def model(self):
        steps = [self.reshape, self.squeeze, self.transpose, self.slice, self.tile, self.reduce, self.layer, self.norm]
        x = "x"
        for _ in range(10):
            x = self.pick([*steps, self.arithmetic, self.arithmetic])(x, self.shapes[x])
        sizes = [self.pick([size, f"n{axis}"]) for axis, size in enumerate(self.shapes["x"])]
        outputs = dict.fromkeys([x, self.pick([x, *list(self.shapes)[1:]])])
        ports = [helper.make_tensor_value_info(name, 1, [None] * len(self.shapes[name])) for name in outputs]
        graph = helper.make_graph(
            self.nodes, "g", [helper.make_tensor_value_info("x", 1, sizes)], ports, self.constants
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)


def other_inputs(model, shape):
    """The drawn input with one unknown size changed, which the graph may or may not accept."""
    for axis, size in enumerate(model.graph.input[0].type.tensor_type.shape.dim):
        for other in (1, 2 * shape[axis]) if size.dim_param else ():
            yield noise(*shape[:axis], other, *shape[axis + 1 :])


@pytest.mark.parametrize("seed", range(GRAPHS))
def test_a_drawn_graph_computes_the_same(seed):
    drawing = Drawing(seed)
    model, shape = drawing.model(), drawing.shapes["x"]
    optimized = unspool.optimize(model)
    onnx.checker.check_model(optimized, full_check=True)
    assert_same(run_onnx_runtime(optimized, {"x": noise(*shape)}), run_onnx_runtime(model, {"x": noise(*shape)}))
    for x in other_inputs(model, shape):
        try:
            expected = run_onnx_runtime(model, {"x": x})
        except Exception:
            continue
        assert_same(run_onnx_runtime(optimized, {"x": x}), expected)
    assert compare(*(Network(unspool.import_onnx(each)) for each in (model, optimized))).differences == []
