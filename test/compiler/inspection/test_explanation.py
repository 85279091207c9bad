"""How `unspool explain` folds and draws a graph, and what it charges to nodes and remarks."""

import itertools
import random

import numpy as np
import pytest

from unspool.dialects.core.provenance import Origin
from unspool.inspection.explanation.account import Account
from unspool.inspection.explanation.costs import Kernel, ranked_remarks, seconds_of_nodes
from unspool.inspection.explanation.folding import MOST_CHILDREN, fold
from unspool.inspection.explanation.pictures import Side, pictures
from unspool.inspection.explanation.wiring import Result
from unspool.passes.rewriting.remarks import Note, Topic


def folded(names):
    return fold(names, {node: name.rpartition("/")[0] for node, name in enumerate(names)})


def outline(item):
    return {item.label: [outline(child) for child in item.children]} if item.children else item.label


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a", "b.c"], ["a", "b.c"]),
        (["/m/a", "/b", "/m/c"], [{"m": ["a", "c"]}, "b"]),
        (["net.h.0.mlp/a", "net.h.0/b", "net.h.1/c"], [{"h.0": ["mlp/a", "b"]}, "h.1/c"]),
        (["/deep/down/a", "/deep/down/b", "c"], [{"deep/down": ["a", "b"]}, "c"]),
        (["x/" * 2000 + "a"], ["x/" * 2000 + "a"]),
    ],
    ids=["flat", "interleaved", "dotted", "one child", "too deep"],
)
def test_folding(names, expected):
    assert outline(folded(names)) == {"": expected}


def test_no_module_has_too_many_children():
    count = MOST_CHILDREN**2 + 1
    root = folded([f"n{node}" for node in range(count)])
    assert root.vertices() == list(range(count))
    assert max(len(item.children) for item in root.walk()) <= MOST_CHILDREN


def holds(outer, inner):
    across = outer.left <= inner.left and inner.left + inner.width <= outer.left + outer.width
    return across and outer.top <= inner.top and inner.top + inner.height <= outer.top + outer.height


def overlap(a, b):
    across = a.left < b.left + b.width and b.left < a.left + a.width
    return across and a.top < b.top + b.height and b.top < a.top + a.height


def is_near(point, box):
    x, y = point
    return box.left - 3 <= x <= box.left + box.width + 3 and box.top - 3 <= y <= box.top + box.height + 3


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_are_drawn_whole_and_apart(seed):
    draw = random.Random(seed)
    count = draw.choice([8, 20, 90])
    names = ["/".join([*draw.choices(["a", "b.0", "b.1"], k=draw.randrange(4)), f"n{node}"]) for node in range(count)]
    links = {(draw.randrange(reader), reader) for reader in range(1, count) for _ in range(2)}
    root = folded(names)
    nodes = sorted((item for item in root.walk() if item.vertex is not None), key=lambda item: item.vertex)

    drawn = []
    for picture in pictures(root, nodes, links):
        layout = picture.layout
        inside = {box.item: at for at, box in enumerate(picture.boxes) if box.side is Side.INSIDE}
        drawn += [item.vertex for item in inside if item.vertex is not None]
        assert not any(overlap(a, b) for a, b in itertools.combinations(layout.blocks, 2))
        for (frame, around), (item, at) in itertools.product(zip(picture.frames, layout.frames), inside.items()):
            assert holds(around, layout.blocks[at]) == (frame in item.lineage())

        # Two boxes are joined if and only if a node of one feeds a node of the other.
        held = [box.item.vertices() for box in picture.boxes]
        for tail, head in itertools.permutations(inside.values(), 2):
            feeds = not links.isdisjoint(itertools.product(held[tail], held[head]))
            assert feeds == ((tail, head) in picture.arrows)
        for (tail, head), points in zip(picture.arrows, layout.arrows):
            assert not links.isdisjoint(itertools.product(held[tail], held[head]))
            assert is_near(points[0], layout.blocks[tail])
            assert is_near(points[-1], layout.blocks[head])
    assert sorted(drawn) == list(range(count))


def test_the_layers_of_a_stack_are_opened_together_and_a_lesser_module_is_not():
    names = [f"/stem/n{node}" for node in range(3)]
    names += [f"/body/layer.{layer}/n{node}" for layer in range(4) for node in range(6)]
    root = folded(names)
    top = next(pictures(root, [item for item in root.walk() if item.vertex is not None], []))
    assert [box.item.label for box in top.boxes] == ["stem", "layer.0", "layer.1", "layer.2", "layer.3"]


def test_remarks_are_ranked_by_time_and_then_by_bytes():
    account = Account([Origin(op, op) for op in ("Conv", "Relu", "Add", "Exp", "Neg")], constants=0)
    seconds = seconds_of_nodes(account, [Kernel("conv", [0, 1, 2], 6.0), Kernel("elementwise", [3, 4], 2.0)])
    assert seconds == [6, 0, 0, 1, 1]

    places = [("small", [1]), ("small", [1]), ("large", [2]), ("quick", [3, 4]), ("quick", [4]), ("slow", [0])]
    account.remarks = [(Note(Topic.FUSION, reason), nodes) for reason, nodes in places]
    results = {1: Result(np.dtype("float32"), (2,)), 2: Result(np.dtype("int8"), (3, 3))}
    ranked = ranked_remarks(account, seconds, results)
    assert [(remark.note.reason, remark.seconds, remark.result_bytes) for remark in ranked] == [
        ("slow", 6, 0),
        ("quick", 2, 0),
        ("large", 0, 9),
        ("small", 0, 8),
    ]
