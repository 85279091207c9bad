"""If, Loop and Scan, whose bodies are grown from the other recipes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from onnx import GraphProto, NodeProto, helper

from unspool.inspection.fuzzing.builder import Builder, need
from unspool.inspection.fuzzing.cases import Value
from unspool.inspection.fuzzing.recipes import Recipe, elementwise, movement, products, reductions
from unspool.inspection.fuzzing.traits import (
    BOOL,
    I64,
    has_axes,
    is_filled,
    is_finite,
    is_float,
)

_STEPS: tuple[Callable[[Builder], Value], ...] = (
    *[elementwise.arithmetic] * 3,
    elementwise.activation,
    elementwise.where,
    movement.transpose,
    movement.concat,
    movement.pad,
    products.matmul,
    reductions.softmax,
)


@contextmanager
def _subgraph(g: Builder) -> Iterator[list[NodeProto]]:
    """The nodes that are added meanwhile go to the list that this yields, and their values are hidden afterwards."""
    outer = g.case.nodes
    visible = g.visible
    g.case.nodes = []
    g.visible = list(visible)
    try:
        yield g.case.nodes
    finally:
        g.case.nodes = outer
        g.visible = visible


def _graph(name: str, nodes: Sequence[NodeProto], inputs: Sequence[Value], outputs: Sequence[Value]) -> GraphProto:
    return helper.make_graph(nodes, name, [x.with_rank() for x in inputs], [y.with_rank() for y in outputs])


def _grow(g: Builder, x: Value) -> Value:
    """A new value, of the type and rank of `x`."""
    g.visible.append(x)
    for _ in range(g.randint(1, 2)):
        g.visible.append(g.choice([*_STEPS, branch])(g))
    y = g.visible[-1]
    need((y.dtype, y.rank) == (x.dtype, x.rank))
    return y


def _handed_through(g: Builder, x: Value) -> Value:
    return g.op("Identity", x)


def _appended(g: Builder, x: Value) -> Value:
    need(x.rank)
    axis = g.randrange(x.rank)
    part = g.weights([*x.shape[:axis], g.dim([1, 2, 3]), *x.shape[axis + 1 :]], x.dtype, constant=0.3)
    return g.op("Concat", x, part, axis=axis)


def branch(g: Builder) -> Value:
    x = g.pick(is_float, is_finite)
    graphs = {}
    shapes = []
    for name in ("then_branch", "else_branch"):
        with _subgraph(g) as nodes:
            result = _grow(g, x)
            graphs[name] = _graph(name, nodes, [], [result])
            shapes.append(result.shape)
    need(g.opset >= 11 or shapes[0] == shapes[1])
    if x.rank and g.chance(0.4):
        condition = g.op("Greater", g.op("Gather", g.op("Shape", x), np.array(g.axis(x), I64)), 4)
    else:
        condition = g.weights([], BOOL, constant=0.2)
    return g.op("If", condition, **graphs)


def loop(g: Builder) -> list[Value]:
    x = g.pick(is_float, is_finite)
    with _subgraph(g) as nodes:
        step = g.add([np.array(0, I64)] * g.runs)
        going = g.add([np.array(True)] * g.runs)
        carried = g.add(x.arrays, x.shadows, exact=False)
        y = g.choice([_grow, _grow, _grow, _handed_through, _appended])(g, carried)
        need(is_finite(y))
        stacks = y.shape == x.shape and g.chance(0.5)
        need(y.shape == x.shape or not g.has_specials)
        results = [g.op("Less", step, 2) if g.chance(0.3) else g.op("Identity", going), y]
        if stacks:
            results.append(g.op(g.kind("Neg", "Identity"), g.choice([carried, carried, step])))
        body = _graph("body", nodes, [step, going, carried], results)
    fewest_trips = 1 if stacks else 0
    count = g.source([], lambda *_: np.array(g.randint(fewest_trips, 4), I64))
    return g.results(2 if stacks else 1, "Loop", count, np.array(True), x, body=body)


def _first_rows(arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [np.asarray(array[0]) for array in arrays]


def scan(g: Builder) -> list[Value]:
    x = g.pick(has_axes, is_float, is_finite, is_filled)
    start = g.weights(x.shape[1:], x.dtype, constant=0.3)
    with _subgraph(g) as nodes:
        state = g.add(start.arrays, start.shadows, exact=False)
        row = g.add(_first_rows(x.arrays), _first_rows(x.shadows), exact=False)
        mixed = g.op("Tanh", g.op("Add", state, row))
        following = g.op("Identity", g.choice([mixed, mixed, state, row]))
        emitted = g.op("Identity", g.choice([mixed, state, row]))
        body = _graph("body", nodes, [state, row], [following, emitted])
    return g.results(2, "Scan", start, x, body=body, num_scan_inputs=1, scan_input_directions=[g.randint(0, 1)])


RECIPES = [
    Recipe(branch, 2, "If+Add If+Mul If+Relu"),
    Recipe(loop, 2.5, "Loop+Identity"),
    Recipe(scan, 1.5, "Scan+Add+Tanh+Identity"),
]
