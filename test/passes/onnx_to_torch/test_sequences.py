import numpy as np
import onnx
import pytest

import unspool
from support.models import assert_same, noise, run_onnx_runtime
from unspool import parse_mlir, print_mlir


def parsed(graph):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> g {graph}')


def check(graph, *feeds):
    model = parsed(graph)
    compiled = unspool.compile(model)
    for feed in feeds:
        feed = {name: value if isinstance(value, list) else np.asarray(value) for name, value in feed.items()}
        for got, wanted in zip(compiled.run(feed), run_onnx_runtime(model, feed), strict=True):
            assert isinstance(got, list) == isinstance(wanted, list)
            assert_same(*((got, wanted) if isinstance(got, list) else ([got], [wanted])))
    return compiled


RAGGED = [noise(2, 3), noise(0, 3), noise(4, 3), noise(1, 3)]


def test_positions_that_come_at_run_time():
    graph = """(seq(float[?, 3]) s, float[?, 3] x, int64 at)
        => (float[?, 3] one, seq(float[?, 3]) more, seq(float[?, 3]) fewer, float[?, 3] next, int64 n) {
        one = SequenceAt(s, at)
        more = SequenceInsert(s, x, at)
        fewer = SequenceErase(s, at)
        both = SequenceErase(more)
        last = Constant<value_int = -1>()
        next = SequenceAt(both, last)
        n = SequenceLength(more)
    }"""
    compiled = check(graph, *({"s": RAGGED, "x": noise(5, 3), "at": at} for at in range(-4, 4)))
    for at in (4, -5, 2**63 - 1):
        with pytest.raises(unspool.UnspoolError, match="position is out of range"):
            compiled(RAGGED, noise(5, 3), at)


def test_elements_of_different_ranks():
    graph = "(seq(float[]) s, float[2, 1, 2] x, int64 at) => (seq(float[]) y) { y = SequenceInsert(s, x, at) }"
    check(graph, *({"s": [noise(), noise(3)], "x": noise(2, 1, 2), "at": at} for at in (0, 1, 2)))


@pytest.mark.parametrize(("axis", "new_axis"), [(0, 0), (-1, 0), (1, 1)])
def test_concatenation(axis, new_axis):
    parts = [noise(2, 3, seed=n) for n in range(3)] if new_axis else [x.T.copy() if axis else x for x in RAGGED]
    graph = f"(seq(float[?, ?]) s) => (float[] y) {{ y = ConcatFromSequence<axis = {axis}, new_axis = {new_axis}>(s) }}"
    compiled = check(graph, {"s": parts})
    with pytest.raises(unspool.UnspoolError, match="differ in shape"):
        compiled([noise(2, 3), noise(3, 2)])
    with pytest.raises(unspool.UnspoolError, match="sequence is empty"):
        compiled([])


@pytest.mark.parametrize("size", ["7", "N"])
def test_splitting(size):
    graph = f"""(float[2, {size}] x, int64 each, int64[?] lengths)
        => (seq(float[]) a, seq(float[]) b, seq(float[]) c) {{
        a = SplitToSequence<axis = 1, keepdims = 0>(x)
        b = SplitToSequence<axis = -1>(x, each)
        c = SplitToSequence<axis = 1>(x, lengths)
    }}"""
    compiled = check(graph, {"x": noise(2, 7), "each": 3, "lengths": np.array([2, 0, 5])})
    with pytest.raises(unspool.UnspoolError, match="do not add up"):
        compiled(noise(2, 7), 3, [2, 2])


def test_a_loop_reads_one_sequence_and_builds_another():
    graph = """(float[5, N] x, int64 n) => (float[?] y, seq(float[?]) built) {
        rows = SplitToSequence<keepdims = 0>(x)
        empty = SequenceEmpty()
        built = Loop(n, "", empty) <body = b (int64 i, bool c, seq(float[?]) s) => (bool d, seq(float[?]) t) {
            d = Identity(c)
            row = SequenceAt(rows, i)
            zero = Constant<value_ints = [0]>()
            end = Unsqueeze(i, zero)
            part = Slice(row, zero, end)
            t = SequenceInsert(s, part)
        }>
        y = ConcatFromSequence<axis = 0>(built)
    }"""
    check(graph, {"x": noise(5, 3), "n": 5}, {"x": noise(5, 9), "n": 2})


def test_branches_with_lists_of_different_lengths():
    graph = """(bool c, float[N] x) => (seq(float[?]) y) {
        y = If(c) <then_branch = t () => (seq(float[?]) a) { a = SequenceConstruct(x, x) },
                   else_branch = e () => (seq(float[?]) b) { b = SequenceEmpty() }>
    }"""
    check(graph, {"c": True, "x": noise(3)}, {"c": False, "x": noise(3)})


def test_optionals_also_through_the_text():
    model = parsed("""(optional(float[N]) x) => (optional(float[N]) y, bool has) {
        has = OptionalHasElement(x)
        y = If(has) <then_branch = t () => (optional(float[N]) a) {
                         v = OptionalGetElement(x) w = Neg(v) a = Optional(w) },
                     else_branch = e () => (optional(float[N]) b) { b = Identity(x) }>
    }""")
    compiled = unspool.compile(parse_mlir(print_mlir(unspool.lower(model, "linalg")), "text"))
    assert_same(compiled(noise(3)), [-noise(3), np.array(True)])
    assert compiled(None) == [None, False]


def test_the_element_of_an_empty_optional_is_an_error():
    compiled = unspool.compile(parsed("(optional(float[2]) x) => (float[2] y) { y = OptionalGetElement(x) }"))
    with pytest.raises(unspool.UnspoolError, match="optional is empty"):
        compiled(None)


@pytest.mark.parametrize("kind", ["string[]", "seq(seq(float[2]))", "optional(float[])"])
def test_an_input_that_cannot_cross_the_boundary_is_named(kind):
    with pytest.raises(unspool.UnspoolError, match="input 's': "):
        unspool.lower(parsed(f"({kind} s, float[2] x) => (float[2] y) {{ y = Neg(x) }}"))
