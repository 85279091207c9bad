"""Decisions that a user changes in the text: they compile to the same numbers, or are refused with the reason."""

import re
from functools import cache

import pytest
from xdsl.context import Context

import unspool
from support.loops import runs_here
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from unspool.passes import load_pass

pytestmark = pytest.mark.skipif(not runs_here("avx2"), reason="the decisions are those for AVX2")

DECIDING = ["fuse-kernels", "assign-layouts", "pack-weights", "schedule-winograd", "fuse-rows", "schedule-kernels"]
GRAPHS = {
    "product": ("p = MatMul(x, w) y = Relu(p)", (37, 70), {"w": noise(70, 64)}),
    "convolution": ("y = Conv<pads=[1, 1, 1, 1]>(x, w)", (1, 32, 30, 27), {"w": noise(32, 32, 3, 3)}),
    "softmax": ("y = Softmax(x)", (37, 70), {}),
}


@cache
def scheduled(name):
    nodes, shape, constants = GRAPHS[name]
    feed = {"x": noise(*shape)}
    model = graph_model(nodes, feed, constants)
    module = unspool.lower(model, "linalg")
    load_pass("set-target")(cpu="avx2").apply(Context(), module)
    for step in DECIDING:
        load_pass(step)().apply(Context(), module)
    return str(module), feed, run_onnx_runtime(model, feed)


def edited(folder, name, pattern, replacement):
    text = scheduled(name)[0]
    changed = re.sub(pattern, replacement, text)
    assert changed != text
    (folder / "edited.mlir").write_text(changed)
    return folder / "edited.mlir"


@pytest.mark.parametrize(
    ("name", "pattern", "replacement"),
    [
        ("product", r"height = \d+", "height = 3"),
        ("product", r"width = \d+", "width = 8"),
        ("product", r"width = \d+", "width = 24"),
        ("product", r"row_block = \d+", "row_block = 12, depth_block = 16"),
        ("product", r"attributes \{packing.*\} \{", "attributes {schedule = #kernel.vectors<>} {"),
        ("convolution", r"outputs = 4", "outputs = 2"),
        ("convolution", r"height = \d+, block = \d+", "height = 4, block = 8"),
        ("softmax", r"block = \d+ : i64", "block = 5"),
        ("softmax", r", along = 1", ""),
    ],
)
def test_an_edit_changes_the_code_and_not_the_result(tmp_path, name, pattern, replacement):
    text, feed, expected = scheduled(name)
    (tmp_path / "chosen.mlir").write_text(text)
    path = edited(tmp_path, name, pattern, replacement)
    assert str(unspool.lower(path, "loops")) != str(unspool.lower(tmp_path / "chosen.mlir", "loops"))
    assert_same(unspool.compile(path).run(feed), expected, atol=2e-4)


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "message"),
    [
        ("product", r"width = \d+", "width = 12", "'width' must be a multiple of 8 lanes"),
        ("product", r"height = \d+", "height = 0", "'height' must be from 1 to 32, not 0"),
        ("product", r"height = \d+", "hight = 4", "expected one of height, rows"),
        ("product", r"(width = \d+)", r"\1, storage = f16", "its weights do not fit in f16"),
        ("product", r"(width = \d+)", r"\1, storage = i4", "its weights do not fit in i4"),
        ("product", r"(width = \d+)", r"\1, scales = f16", "it has no scales that fit in f16"),
        ("product", r"(row_block = \d+)", r"\1, few_rows = <>", "'few_rows' is not for constant weights"),
        ("product", r"height = \d+, ", "", "'height' is missing"),
        ("product", r"rows = \[0\]", "rows = [1]", "'rows' must be among"),
        ("product", r"packing = #kernel.packing<.*?>, ", "", "its schedule needs a 'packing'"),
        ("product", r"#kernel.tiles<.*?>", "3", "'schedule' must be a #kernel.vectors"),
        ("convolution", r"outputs = 4", "outputs = 3", "'outputs' must be one of"),
        ("convolution", r"outputs = 4", "outputs = 4, shares = 7", "'shares' must be from 1"),
        ("convolution", r"order \[0, 2, 3, 1\]", "order [0, 2, 2, 1]", "is no order of the axes"),
        ("softmax", r"along = 1", "along = 9", "it has no loop 9"),
        ("softmax", r"block = \d+ : i64", "block = 0", "'block' from 1"),
    ],
)
def test_a_decision_that_does_not_fit_is_refused(tmp_path, name, pattern, replacement, message):
    with pytest.raises(unspool.UnspoolError, match=re.escape(message)):
        unspool.compile(edited(tmp_path, name, pattern, replacement))
