"""Composites are found in each spelling, and mean what they should: NumPy runs them, and ONNX Runtime the model."""

import re
from collections import Counter

import numpy as np
import pytest

import unspool
from support.externals import COMPOSITES
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from unspool import parse_mlir, print_mlir
from unspool.passes.rewriting import remarks

NUMBERS = {
    "half": 0.5, "one": 1, "two": 2, "three": 3, "root2": 2**0.5, "per_root2": 0.5**0.5, "eps": 1e-5, "scale": 0.35,
    "root_scale": 0.35**0.5, "cubic": 0.044715, "tanh_factor": (2 / np.pi) ** 0.5, "zero": 0, "lowest": -1e9, "cap": 3,
}  # fmt: skip
LISTS = {
    "last": [-1], "first": [1], "start": [0], "middle": [4], "end": [8], "step": [2], "after_heads": [2],
    "grouped": [2, 2, 2, 7, 8], "heads": [2, 4, 7, 8], "flat": [2, 4, 5, 8],
}  # fmt: skip
CONSTANTS = (
    {name: np.float32(value) for name, value in NUMBERS.items()} | LISTS | {"w": noise(8), "b": noise(8, seed=1)}
)
SHAPES = {
    "x": (2, 4, 5, 8), "k": (2, 4, 7, 8), "v": (2, 4, 7, 8), "k2": (2, 2, 7, 8), "v2": (2, 2, 7, 8),
    "mask": (2, 1, 1, 7), "bias": (4, 5, 7), "past": (2, 4, 3, 8), "cos": (5, 8), "sin": (5, 8), "x3": (3, 5, 8),
    "k3": (3, 7, 8),
}  # fmt: skip
TURNED = "kt = Transpose <perm = [0, 1, 3, 2]> (k)"
SCORES = f"{TURNED} s = MatMul(x, kt)"
WEIGHTED = "p = Softmax <axis = -1> (z) y = MatMul(p, v)"
CENTERED = "m = ReduceMean(x, last) d = Sub(x, m)"
HALVES = "a = Slice(x, start, middle, last) c = Slice(x, middle, end, last) n = Neg(c)"
ROTATED = "xc = Mul(x, cos) ts = Mul(t, sin) y = Add(xc, ts)"

FOUND = {
    "attention": [
        f"{SCORES} z = Mul(s, scale) {WEIGHTED}",
        f"{SCORES} t = Div(s, two) z = Add(t, mask) {WEIGHTED}",
        f"{TURNED} qs = Mul(x, root_scale) ks = Mul(kt, root_scale) z = MatMul(qs, ks) {WEIGHTED}",
        f"{SCORES} t = Add(s, bias) z = Add(mask, t) {WEIGHTED}",
        f"{SCORES} seen = Greater(mask, zero) z = Where(seen, s, lowest) {WEIGHTED}",
        f"{SCORES} t = Div(s, cap) u = Tanh(t) z = Mul(u, cap) {WEIGHTED}",
        f"{SCORES} p = Softmax <axis = -1> (s) bad = IsNaN(p) safe = Where(bad, zero, p) y = MatMul(safe, v)",
        """keys = Concat <axis = 2> (past, k) values = Concat <axis = 2> (past, v)
           kt = Transpose <perm = [0, 1, 3, 2]> (keys) s = MatMul(x, kt) p = Softmax(s) y = MatMul(p, values)""",
        """ku = Unsqueeze(k2, after_heads) ke = Expand(ku, grouped) keys = Reshape(ke, heads)
           vu = Unsqueeze(v2, after_heads) ve = Expand(vu, grouped) values = Reshape(ve, heads)
           kt = Transpose <perm = [0, 1, 3, 2]> (keys) s = MatMul(x, kt) p = Softmax(s) y = MatMul(p, values)""",
        "kt = Transpose <perm = [0, 2, 1]> (k3) s = MatMul(x3, kt) p = Softmax(s) y = MatMul(p, k3)",
        """s = Einsum <equation = "bhqd,bhkd->bhqk"> (x, k) p = Softmax(s)
           y = Einsum <equation = "bhqk,bhkd->bqhd"> (p, v)""",
        f"{SCORES} e = Exp(s) t = ReduceSum(e, last) r = Reciprocal(t) p = Mul(r, e) y = MatMul(p, v)",
        "y = Attention <is_causal = 1> (x, k2, v2)",
    ],
    "gelu": [
        "t = Div(x, root2) e = Erf(t) a = Add(e, one) m = Mul(x, a) y = Mul(m, half)",
        "t = Mul(per_root2, x) e = Erf(t) a = Add(one, e) m = Mul(half, x) y = Mul(m, a)",
        """c = Pow(x, three) d = Mul(c, cubic) s = Add(x, d) t = Mul(s, tanh_factor) h = Tanh(t) a = Add(h, one)
           m = Mul(a, half) y = Mul(x, m)""",
        "y = Gelu(x)",
        'y = Gelu <approximate = "tanh"> (x)',
    ],
    "layer_norm": [
        f"{CENTERED} s = Pow(d, two) u = ReduceMean(s, last) e = Add(u, eps) r = Sqrt(e) y = Div(d, r)",
        f"""{CENTERED} s = Mul(d, d) u = ReduceMean(s, last) e = Add(u, eps) r = Sqrt(e) i = Reciprocal(r)
            n = Mul(d, i) t = Mul(n, w) y = Add(t, b)""",
        "y = LayerNormalization(x, w, b)",
        "y = LayerNormalization <axis = 2> (x, cos)",
    ],
    "rms_norm": [
        """s = Pow(x, two) u = ReduceMean(s, last) e = Add(u, eps) r = Sqrt(e) i = Div(one, r)
           n = Mul(x, i) y = Mul(w, n)""",
        "y = RMSNormalization(x, w)",
    ],
    "softmax": [
        "y = Softmax <axis = 1> (x)",
        "m = ReduceMax(x, last) d = Sub(x, m) e = Exp(d) s = ReduceSum(e, last) y = Div(e, s)",
    ],
    "rotary_embedding": [
        f"{HALVES} t = Concat <axis = -1> (n, a) {ROTATED}",
        f"""a = Slice(x, start, end, last, step) c = Slice(x, first, end, last, step) n = Neg(c)
            au = Unsqueeze(a, last) nu = Unsqueeze(n, last) p = Concat <axis = -1> (nu, au) t = Reshape(p, flat)
            {ROTATED}""",
    ],
}
NEAR_MISSES = [
    ("gelu", "t = Div(x, two) e = Erf(t) a = Add(e, one) m = Mul(x, a) y = Mul(m, half)", "the argument of"),
    ("gelu", "t = Div(x, root2) e = Erf(t) a = Add(e, one) m = Mul(x, a) y = Mul(m, scale)", "not one half"),
    ("attention", f"{SCORES} p = Softmax <axis = 2> (s) y = MatMul(p, v)", "not over the keys"),
    ("attention", f"{SCORES} p = Softmax(s) r = Mul(p, bias) y = MatMul(r, v)", "stands between"),
    (
        "layer_norm",
        f"{CENTERED} s = Pow(d, two) u = ReduceMean(s, last) r = Sqrt(u) e = Add(r, eps) y = Div(d, e)",
        "layer_norm",
    ),
    ("rotary_embedding", f"{HALVES} t = Concat <axis = -1> (a, n) {ROTATED}", "rotary_embedding"),
]


def prepared(nodes, constants=CONSTANTS, shapes=SHAPES):
    words = set(re.findall(r"\w+", nodes))
    feed = {name: noise(*shape, seed=seed) for seed, (name, shape) in enumerate(shapes.items()) if name in words}
    used = {name: value for name, value in constants.items() if name in words}
    return graph_model(nodes, feed, used, opset=23), feed


def calls_of(model, name, feed):
    """The results with NumPy in the place of `name`, and how often that was called."""
    calls = Counter()

    def external(*inputs, **attributes):
        calls[name] += 1
        return COMPOSITES[name](*inputs, **attributes)

    return unspool.compile(model, externals={name: external}).run(feed), calls[name]


@pytest.mark.parametrize(("name", "nodes"), [(name, nodes) for name, every in FOUND.items() for nodes in every])
def test_a_spelling_is_found_whole(name, nodes):
    model, feed = prepared(nodes)
    expected = run_onnx_runtime(model, feed)
    found, count = calls_of(model, name, feed)
    assert count == 1
    assert_same(found, expected)
    assert not re.search(r"math\.(exp|erf|tanh|sqrt)", str(unspool.lower(model, keep=[name])))

    # Without the mark, the composite goes through its decomposition.
    marked = print_mlir(unspool.lower(model, to="torch", keep=[name]))
    assert f"torch.{name} " in marked
    unmarked = re.sub(r'unspool\.(kept|keep) = ("\w+"|\[.*?\])', "other", marked)
    assert_same(unspool.compile(parse_mlir(unmarked, "unmarked.mlir")).run(feed), expected)


@pytest.mark.parametrize(("name", "nodes", "reason"), NEAR_MISSES)
def test_a_near_miss_is_left_alone_with_a_reason(name, nodes, reason):
    model, feed = prepared(nodes)
    with remarks.collected() as made:
        found, count = calls_of(model, name, feed)
    assert count == 0
    assert_same(found, run_onnx_runtime(model, feed))
    assert any(reason in str(remark.note) for remark in made), [remark.note.reason for remark in made]


QUANTIZED = {
    "xs": np.float32(0.02), "xz": np.uint8(120), "ys": np.float32(0.1), "yz": np.uint8(100),
    "filters": noise(3, 4, 3, 3, dtype=np.int8), "matrix": noise(8, 3, dtype=np.int8),
    "rows": noise(3, 8, dtype=np.int8),
    "ws": np.float32([0.01, 0.02, 0.005]), "wz": np.int8([0, 0, 0]), "b": noise(3), "sums": np.int32([900, -70, 5]),
}  # fmt: skip
BYTES = "q = QuantizeLinear(x, xs, xz)"
FLOATS = f"{BYTES} d = DequantizeLinear(q, xs, xz)"
CONVOLVED = f"{FLOATS} w = DequantizeLinear <axis = 0> (filters, ws, wz) t = Conv <pads = [1, 0, 2, 1]> (d, w, b)"
MULTIPLIED = f"{FLOATS} w = DequantizeLinear <axis = 1> (matrix, ws, wz) t = MatMul(d, w)"


@pytest.mark.parametrize(
    ("name", "nodes"),
    [
        ("quantized_conv", f"{CONVOLVED} y = Identity(t)"),
        ("quantized_conv", f"{CONVOLVED} y = QuantizeLinear(t, ys, yz)"),
        ("quantized_conv", f"{BYTES} y = QLinearConv <strides = [2, 1]> (q, xs, xz, filters, ws, wz, ys, yz, sums)"),
        ("quantized_matmul", f"{MULTIPLIED} y = Identity(t)"),
        ("quantized_matmul", f"{MULTIPLIED} y = QuantizeLinear(t, ys, yz)"),
        ("quantized_matmul", f"{BYTES} y = QLinearMatMul(q, xs, xz, matrix, ws, wz, ys, yz)"),
        (
            "quantized_matmul",
            """q = QuantizeLinear(cos, xs, xz) d = DequantizeLinear(q, xs, xz)
               w = DequantizeLinear <axis = 0> (rows, ws, wz) y = Gemm <transB = 1> (d, w, b)""",
        ),
    ],
)
def test_quantized_products_keep_their_scales(name, nodes):
    model, feed = prepared(nodes, QUANTIZED, {"x": SHAPES["x"], "cos": SHAPES["cos"]})
    (expected,) = run_onnx_runtime(model, feed)
    (found,), count = calls_of(model, name, feed)
    assert (count, found.dtype) == (1, expected.dtype)
    # A tie may round either way.
    np.testing.assert_allclose(found.astype(float), expected, atol=1 if expected.dtype == np.uint8 else 1e-4)
    assert str(unspool.lower(model, keep=[name])).count("math.roundeven") <= 1

    marked = print_mlir(unspool.lower(model, to="torch", keep=[name]))
    unmarked = re.sub(r'unspool\.(kept|keep) = ("\w+"|\[.*?\])', "other", marked)
    (decomposed,) = unspool.compile(parse_mlir(unmarked, "unmarked.mlir")).run(feed)
    np.testing.assert_allclose(decomposed.astype(float), expected, atol=1 if expected.dtype == np.uint8 else 1e-4)
