"""If, Loop and Scan, whose bodies are grown from the other recipes."""

from contextlib import contextmanager

import numpy as np
from onnx import helper

from fuzz.builder import BOOL, I64, is_filled, is_finite, is_float, need
from fuzz.recipes import elementwise, movement, products, reductions
from fuzz.recipes.movement import has_axes

_STEPS = (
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
def _subgraph(g):
    """The nodes that are added meanwhile go to the list that this yields, and their values are hidden afterwards."""
    outer, visible = g.case.nodes, g.visible
    g.case.nodes, g.visible = [], list(visible)
    try:
        yield g.case.nodes
    finally:
        g.case.nodes, g.visible = outer, visible


def _grow(g, x):
    """A new value, of the type and rank of `x`."""
    g.visible.append(x)
    for _ in range(g.randint(1, 2)):
        g.visible.append(g.choice([*_STEPS, branch])(g))
    y = g.visible[-1]
    need((y.dtype, y.rank) == (x.dtype, x.rank))
    return y


def _handed_through(g, x):
    return g.op("Identity", x)


def _appended(g, x):
    need(x.rank)
    axis = g.randrange(x.rank)
    part = g.weights([*x.shape[:axis], g.dim([1, 2, 3]), *x.shape[axis + 1 :]], x.dtype, constant=0.3)
    return g.op("Concat", x, part, axis=axis)


def branch(g):
    x = g.pick(is_float, is_finite)
    graphs, shapes = {}, []
    for name in ("then_branch", "else_branch"):
        with _subgraph(g) as nodes:
            result = _grow(g, x)
            graphs[name] = helper.make_graph(nodes, name, [], [result.as_output()])
            shapes.append(result.shape)
    need(g.opset >= 11 or shapes[0] == shapes[1])
    if x.rank and g.chance(0.4):
        condition = g.op("Greater", g.op("Gather", g.op("Shape", x), np.array(g.axis(x), I64)), 4)
    else:
        condition = g.weights([], BOOL, constant=0.2)
    return g.op("If", condition, **graphs)


def loop(g):
    x = g.pick(is_float, is_finite)
    with _subgraph(g) as nodes:
        step, going = g.add([np.array(0, I64)] * g.runs), g.add([np.array(True)] * g.runs)
        carried = g.add(x.arrays, x.shadows, exact=False)
        y = g.choice([_grow, _grow, _grow, _handed_through, _appended])(g, carried)
        need(is_finite(y))
        stacks = y.shape == x.shape and g.chance(0.5)
        need(y.shape == x.shape or not g.has_specials)
        results = [g.op("Less", step, 2) if g.chance(0.3) else g.op("Identity", going), y]
        if stacks:
            results.append(g.op(g.choice(["Neg", "Identity"]), g.choice([carried, carried, step])))
        ports = ([value.as_output() for value in side] for side in ((step, going, carried), results))
        body = helper.make_graph(nodes, "body", *ports)
    count = g.source([], lambda *_: np.array(g.randint(int(stacks), 4), I64))
    return g.op("Loop", count, np.array(True), x, body=body, results=1 + stacks)


def scan(g):
    x = g.pick(has_axes, is_float, is_finite, is_filled)
    start = g.weights(x.shape[1:], x.dtype, constant=0.3)
    with _subgraph(g) as nodes:
        state = g.add(start.arrays, start.shadows, exact=False)
        row = g.add(*([np.asarray(array[0]) for array in arrays] for arrays in (x.arrays, x.shadows)), exact=False)
        mixed = g.op("Tanh", g.op("Add", state, row))
        following = g.op("Identity", g.choice([mixed, mixed, state, row]))
        emitted = g.op("Identity", g.choice([mixed, state, row]))
        ports = ([value.as_output() for value in side] for side in ((state, row), (following, emitted)))
        body = helper.make_graph(nodes, "body", *ports)
    return g.op("Scan", start, x, body=body, num_scan_inputs=1, scan_input_directions=[g.randint(0, 1)], results=2)


RECIPES = {branch: 2, loop: 2.5, scan: 1.5}
