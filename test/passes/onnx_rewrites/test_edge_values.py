"""Sizes and values at which a rewrite is easily wrong. The original file in ONNX Runtime is the judge of each route."""

import numpy as np
import onnx
import pytest

import unspool
from support.models import assert_same, graph_model, noise, run_onnx_runtime


def parsed(graph, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]> {graph}')


def op_types(model):
    return [node.op_type for node in model.graph.node]


def check_routes(model, *feeds, **options):
    optimised, compiled = unspool.optimize(model, **options), unspool.compile(model)
    for feed in feeds:
        expected = run_onnx_runtime(model, feed)
        assert_same(run_onnx_runtime(optimised, feed), expected)
        assert_same(compiled.run(feed), expected)
    return optimised


def test_a_body_hands_values_through():
    scan = """g (float[2] s, float[3, 2] x) => (float[2] last, float[3, 2] y, float[3, 2] rows) {
        last, y, rows = Scan<num_scan_inputs=1,
            body = b (float[2] p, float[2] r) => (float[2] q, float[2] o, float[2] e)
            { q = Identity(p) o = Add(p, r) e = Dropout(r) }>(s, x) }"""
    check_routes(parsed(scan), {"s": noise(2), "x": noise(3, 2)})
    loop = """g (int64 n) => (int64[?] y) <bool yes = {1}> {
        y = Loop<body = b (int64 i, bool c) => (bool d, int64 o) { d = Identity(c) o = Cast<to=7>(i) }>(n, yes) }"""
    check_routes(parsed(loop), {"n": np.array(4)})


@pytest.mark.parametrize("reduction", ["ReduceMax", "ReduceMean"])
def test_a_reduction_of_masked_and_empty_rows(reduction):
    model = parsed(f"g (float[n, c, t] x) => (float[n, c] y) {{ y = {reduction}<axes=[2], keepdims=0>(x) }}", 13)
    masked = np.float32([[[-np.inf, -np.inf], [1, 3]]])
    optimised = check_routes(model, {"x": masked}, {"x": noise(2, 0, 3)})
    assert op_types(optimised) == [reduction]


def test_a_mean_after_a_convolution_is_a_pool_at_any_size():
    feed = {"x": noise(1, 2, 5, 4)}
    nodes = "c = Conv(x, w) r = Relu(c) y = ReduceMean<axes=[2, 3]>(r)"
    model = graph_model(nodes, feed, {"w": noise(3, 2, 3, 3)}, opset=13, symbolic=True)
    assert op_types(check_routes(model, feed)) == ["Conv", "Relu", "GlobalAveragePool"]


@pytest.mark.parametrize("opset", [13, 18])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_an_old_softmax_of_an_empty_tensor(opset, axis):
    model = parsed(f"g (float[a, b, c, d] x) => (float[a, b, c, d] y) {{ y = Softmax<axis={axis}>(x) }}", 11)
    shapes = [(2, 3, 4, 2), (0, 3, 4, 2), (2, 0, 4, 2), (2, 3, 0, 2), (2, 3, 4, 0)]
    check_routes(model, *({"x": noise(*shape)} for shape in shapes), opset=opset)


@pytest.mark.parametrize(
    "nodes",
    [
        "c = Conv(x, box) d = Div(c, area) y = Cast<to=2>(d)",
        "d = Div(x, area) c = Conv(d, picker) y = Floor(c)",
        "c = Conv(x, box) d = Div(c, area) t = Transpose(d) e = Add(t, area) f = Floor(e) y = Equal(e, f)",
    ],
)
def test_an_exact_quotient_stays_exact(nodes):
    feed = {"x": np.arange(250, dtype="f4").repeat(7 * 7).reshape(250, 1, 7, 7) * (49 if "picker" in nodes else 1)}
    constants = {"box": np.ones((1, 1, 7, 7), "f4"), "area": np.float32(49), "picker": np.ones((1, 1, 1, 1), "f4")}
    assert "Div" in op_types(check_routes(graph_model(nodes, feed, constants), feed))


def test_exact_folds_only_powers_of_two():
    feed = {"x": noise(1, 2, 4, 4)}

    def divides(divisor, **options):
        model = graph_model("c = Conv(x, w) y = Div(c, d)", feed, {"w": noise(3, 2, 3, 3), "d": np.float32(divisor)})
        return "onnx.Div" in str(unspool.lower(model, "onnx", **options))

    assert (divides(3), divides(3, exact=True), divides(4, exact=True)) == (False, True, False)


@pytest.mark.parametrize("end", [1, 2])
def test_a_computed_zero_copies_a_size(end):
    model = parsed(f"""g (float[a, b] x, float[c] z) => (int64[{end}] r) <int64[1] rest = {{-1}}>
        {{ s = Shape(z) t = Concat<axis=0>(s, rest) y = Reshape(x, t) r = Shape<end={end}>(y) }}""")
    check_routes(model, *({"x": noise(2, 6), "z": noise(size)} for size in (3, 0)))


@pytest.mark.parametrize(
    ("element", "code", "factor", "size"),
    [("int32", 6, 1103515245, 5), ("int32", 6, 70_000, 40_000), ("int64", 7, 6364136223846793005, 5)],
)
def test_arithmetic_on_sizes_wraps(element, code, factor, size):
    model = parsed(f"""g (float[n] x) => ({element}[1] y, bool[1] below, int64[1] wide)
        <{element}[1] k = {{{factor}}}, {element}[1] zero = {{0}}>
        {{ s = Shape(x) u = Cast<to={code}>(s) v = Mul(u, k) y = Div(v, k)
           below = Less(v, zero) wide = Cast<to=7>(v) }}""")
    check_routes(model, {"x": noise(1)}, {"x": noise(size)})


@pytest.mark.parametrize(
    "link",
    [
        "p{0} = Pad(x{0}, pads) x{1} = Slice(p{0}, two, end)",
        "x{1} = Slice(x{0}, one, last)",
        "s{0} = Slice(x{0}, one, end, zero, two) c{0} = Slice(x{0}, zero, two) x{1} = Concat<axis=0>(s{0}, c{0})",
    ],
)
def test_a_long_chain_of_slices(link):
    nodes = " ".join(link.format(at, at + 1) for at in range(120)) + " y = Neg(x120)"
    numbers = {"pads": [1, 1], "zero": [0], "one": [1], "two": [2], "last": [-1], "end": [2**63 - 1]}
    model = graph_model(nodes, {"x0": noise(1)}, numbers, symbolic=True)
    check_routes(model, {"x0": noise(300)}, {"x0": noise(3)})


def test_forms_that_onnx_runtime_gets_wrong():
    x, numbers = noise(5), {"last": [-1], "end": [2**63 - 1], "axis": [0]}
    backwards = graph_model("y = Slice(x, last, end, axis, last)", {"x": x}, numbers, symbolic=True)
    assert_same(run_onnx_runtime(unspool.optimize(backwards), {"x": x}), [x[:0]])
    feed = {"x": np.float32([[[5, 7]]]), "at": np.array([[[1, 2]]])}
    unpool = graph_model("y = MaxUnpool<kernel_shape=[2], strides=[2]>(x, at, shape)", feed, {"shape": [1, 1, 3]})
    assert_same(run_onnx_runtime(unspool.optimize(unpool), feed), [np.float32([[[0, 5, 7]]])])
