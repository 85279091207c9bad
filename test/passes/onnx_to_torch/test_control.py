from collections import Counter

import numpy as np
import onnx
import pytest

import unspool
from support.drawn import draws
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from unspool import parse_mlir, print_mlir
from unspool.dialects.core import signature
from unspool.dialects.torch import control
from unspool.passes.analysis.shapes import Analysis


def parsed(graph, opset=21):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> g {graph}')


def check(model, *feeds):
    compiled = unspool.compile(model)
    for feed in feeds:
        feed = {name: np.asarray(value) for name, value in feed.items()}
        assert_same(compiled.run(feed), run_onnx_runtime(model, feed))
    return compiled


def test_if_with_outer_values_and_results_of_different_sizes():
    model = parsed("""(bool c, float[N, 3] x) => (float[?, 3] y) {
        y = If(c) <then_branch = t () => (float[?, 3] a) { a = Concat<axis = 0>(x, x) },
                   else_branch = e () => (float[?, 3] b) { b = Neg(x) }>
    }""")
    check(model, *({"c": c, "x": noise(n, 3)} for c in (True, False) for n in (0, 5)))


@pytest.mark.parametrize("invalid", ["then_branch", "else_branch"])
def test_an_invalid_branch_fails_only_when_it_is_taken(invalid):
    valid = "else_branch" if invalid == "then_branch" else "then_branch"
    compiled = unspool.compile(
        parsed(f"""(bool c, float[2, 3] x) => (float[?, ?] y) {{
        y = If(c) <{invalid} = t () => (float[?, ?] a) {{ [product] a = MatMul(x, x) }},
                   {valid} = e () => (float[?, ?] b) {{ b = Neg(x) }}>
    }}""")
    )
    assert_same(compiled(valid == "then_branch", noise(2, 3)), [-noise(2, 3)])
    with pytest.raises(unspool.UnspoolError, match=r"'product'.*inner sizes differ"):
        compiled(invalid == "then_branch", noise(2, 3))


def test_branches_of_different_ranks_are_specialised_on_the_condition():
    model = parsed("""(bool c, float[1, 3] x) => (float[] y) {
        y = If(c) <then_branch = t () => (float[] a) { a = Squeeze(x) },
                   else_branch = e () => (float[] b) { b = Neg(x) }>
    }""")
    check(model, {"c": True, "x": noise(1, 3)}, {"c": False, "x": noise(1, 3)})


def test_a_squeeze_of_an_unknown_size_happens_only_where_it_is_one():
    model = parsed("""(float[2, N] x) => (float[] y) <int64[1] one = {1}> {
        n = Shape<start = 1>(x)
        c = Equal(n, one)
        y = If(c) <then_branch = t () => (float[] a) { a = Squeeze(x, one) },
                   else_branch = e () => (float[] b) { b = Identity(x) }>
    }""")
    check(model, {"x": noise(2, 1)}, {"x": noise(2, 3)})
    assert_same(unspool.compile(model, {"x": (2, 3)})(noise(2, 3)), [noise(2, 3)])
    exported = unspool.export_onnx(unspool.lower(model, "onnx"))
    assert_same(run_onnx_runtime(exported, {"x": noise(2, 3)}), [noise(2, 3)])


GROWING = """(int64 n, bool go, float[B, 2] x, float limit) => (float[] grown, float[] last, float[] all) {
    grown, last, all = Loop(n, go, x, x) <body = b (int64 i, bool c, float[?, 2] g, float[?, 2] h)
        => (bool more, float[?, 2] g2, float[?, 2] h2, float[?, 2] out) {
        f = Cast<to = 1>(i)
        scaled = Mul(x, f)
        h2 = Add(h, scaled)
        g2 = Concat<axis = 0>(g, h2)
        out = Identity(h)
        more = Less(f, limit)
    }>
}"""


def test_loop_that_grows_a_value_and_ends_by_count_or_condition():
    cases = [(5, 99, 3), (2**63 - 1, 36, 1), (1, 0, 2), (3, 99, 0)]
    feeds = [{"n": n, "go": True, "x": noise(b, 2), "limit": np.float32(limit)} for n, limit, b in cases]
    compiled = check(parsed(GROWING), *feeds)
    x = noise(3, 2)
    for n, go in ((0, True), (-4, True), (7, False)):
        assert_same(compiled(n, go, x, 9.0), [x, x, np.empty((0, 3, 2), np.float32)])


@pytest.mark.parametrize("stage", ["torch", "linalg"])
def test_sizes_that_a_loop_keeps_are_provably_equal_in_the_text(stage):
    function = signature.main_function(parse_mlir(print_mlir(unspool.lower(parsed(GROWING), stage)), "text"))
    analysis = Analysis(function)
    grown, last, _ = function.body.block.last_op.operands
    assert analysis.shape(last) == analysis.shape(function.args[2])
    assert analysis.shape(grown) != analysis.shape(function.args[2])


def test_a_size_that_changes_only_in_the_second_iteration_is_not_taken_as_constant():
    model = parsed("""(int64 n, float[N] x) => (float[?] a, float[?] b) {
        a, b = Loop(n, "", x, x) <body = b (int64 i, bool c, float[?] p, float[?] q)
            => (bool d, float[?] r, float[?] s) {
            d = Identity(c)
            r = Neg(q)
            s = Concat<axis = 0>(q, x)
        }>
    }""")
    check(model, *({"n": n, "x": noise(3)} for n in (0, 1, 2, 4)))


def test_scan_output_whose_size_only_the_body_knows():
    model = parsed("""(int64 n, int64[?] lengths, float[N] x) => (float[?, ?] y) {
        y = Loop(n, "") <body = b (int64 i, bool c) => (bool d, float[?] part) {
            zero = Constant<value_ints = [0]>()
            at = Unsqueeze(i, zero)
            end = Gather(lengths, at)
            part = Slice(x, zero, end)
            d = Identity(c)
        }>
    }""")
    compiled = check(model, {"n": 9, "lengths": [4] * 9, "x": noise(7)})
    with pytest.raises(unspool.UnspoolError, match="shape of a scan output changes"):
        compiled(2, [4, 3], noise(7))


def test_nested_loops():
    model = parsed("""(int64 n, float[N] x) => (float[N] y, float[?, N] all) {
        y, all = Loop(n, "", x) <body = outer (int64 i, bool c, float[N] a) => (bool d, float[N] b, float[N] seen) {
            b = Loop(i, "", a) <body = inner (int64 j, bool e, float[N] p) => (bool f, float[N] q) {
                f = Identity(e)
                q = Add(p, x)
            }>
            d = Identity(c)
            seen = Tanh(b)
        }>
    }""")
    check(model, {"n": 4, "x": noise(5)}, {"n": 1, "x": noise(1)})


def test_a_short_loop_may_change_a_rank():
    model = parsed("""(float[3] x) => (float[] y) <int64 n = {3}> {
        y = Loop(n, "", x) <body = b (int64 i, bool c, float[] p) => (bool d, float[] q) {
            d = Identity(c)
            zero = Constant<value_ints = [0]>()
            q = Unsqueeze(p, zero)
        }>
    }""")
    assert_same(unspool.compile(model)(noise(3)), [noise(3).reshape(1, 1, 1, 3)])


def test_a_loop_over_an_empty_tensor_does_not_read_it():
    model = parsed("""(int64 n, float[0, 2] x, float[2] s) => (float[2] y) {
        y = Loop(n, "", s) <body = b (int64 i, bool c, float[2] p) => (bool d, float[2] q) {
            d = Identity(c)
            zero = Constant<value_int = 0>()
            q = Gather(x, zero)
        }>
    }""")
    compiled = unspool.compile(model)
    assert_same(compiled(0, noise(0, 2), noise(2)), [noise(2)])
    with pytest.raises(unspool.UnspoolError, match="out of range"):
        compiled(1, noise(0, 2), noise(2))


SUMS = """body = b (float[] sum, float[] p, float[] q) => (float[] next, float[] out) {
    product = Mul(p, q)
    next = Add(sum, product)
    out = Sub(next, p)
}"""


@draws(4)
def test_scan_along_any_axes_in_any_directions(draw):
    axes, directions, length = draw.ints(2, -3, 2), draw.ints(2, 0, 1), draw.randint(1, 5)
    feed = {"s": noise(2, 3)} | {n: np.moveaxis(noise(length, 2, 3, seed=ord(n)), 0, a) for n, a in zip("xw", axes)}
    ports = ", ".join(
        f"float[{', '.join('?' if draw.symbolic else str(n) for n in array.shape)}] {name}"
        for name, array in feed.items()
    )
    model = parsed(f"""({ports}) => (float[] y, float[] z) {{
        y, z = Scan(s, x, w) <num_scan_inputs = 2, scan_input_axes = {axes}, scan_input_directions = {directions},
            scan_output_axes = {draw.ints(1, -3, 2)}, scan_output_directions = {draw.ints(1, 0, 1)}, {SUMS}>
    }}""")
    check(model, feed)


@pytest.mark.parametrize("length", ["0", "T"])
def test_scan_of_nothing(length):
    model = parsed(f"""(float[2] s, float[{length}, 2] x) => (float[] y, float[] z) {{
        y, z = Scan(s, x, x) <num_scan_inputs = 2, {SUMS}>
    }}""")
    assert_same(unspool.compile(model)(noise(2), noise(0, 2)), [noise(2), noise(0, 2)])


def test_scan_of_opset_8_gives_each_row_its_length():
    graph = f"""(int64[B] n, float[B, 2] s, float[B, T, 2] x, float[B, T, 2] w) => (float[] y, float[] z) {{
        y, z = Scan(n, s, x, w) <num_scan_inputs = 2, directions = [0, 1], {SUMS}>
    }}"""
    feed = {"n": [4, 1, 3], "s": noise(3, 2), "x": noise(3, 4, 2), "w": noise(3, 4, 2, seed=1)}
    compiled = check(parsed(graph, opset=8), feed)
    with pytest.raises(unspool.UnspoolError, match="out of range"):
        compiled.run(feed | {"n": [5, 1, 1]})


@pytest.mark.parametrize("before", ["Identity(v{0})", "Concat<axis=0>(v{0}, x)", "Neg(x)"])
def test_nested_loops_are_not_traced_twice_at_each_level(before, monkeypatch):
    """Whether a carried size stays, grows at every level, or starts afresh."""
    depth = 9
    nodes = f"o{depth} = Concat<axis=0>(v{depth}, x)"
    for at in reversed(range(depth)):
        body = f"b (int64 i{at}, bool c{at}, float[?] v{at + 1}) => (bool d{at}, float[?] o{at + 1})"
        nodes = f"""w{at} = {before.format(at)}
            o{at} = Loop(trips, "", w{at}) <body = {body} {{ d{at} = Identity(c{at}) {nodes} }}>"""
    feed = {"v0": noise(3), "x": noise(2), "trips": np.array(2)}
    model = graph_model(nodes, feed, outputs=["o0"], symbolic=True)

    trials = Counter()
    for owner, name in ((control, "_iterate"), (Analysis, "_supposing")):
        inner = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, f=inner, name=name: trials.update([name]) or f(*given))
    assert_same(unspool.compile(model).run(feed), run_onnx_runtime(model, feed))
    assert max(trials.values()) < depth**3
