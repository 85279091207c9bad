"""Kept ops with Python functions in their place."""

import pickle

import numpy as np
import onnx
import pytest

import unspool
from support.externals import COMPOSITES
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from support.onnx_models import model
from unspool import UnspoolError, parse_mlir, print_mlir

CUSTOM = ', "com.example" : 1'
X = noise(3, 8)
LAYER = model("layer (float[n, 8] x) => (float[n, 8] y) { a = Neg(x) [curve] b = Tanh(a) y = Add(b, x) }")


def test_an_onnx_op_gets_its_inputs_and_attributes_and_is_not_folded_into():
    feed = {"x": noise(2, 3, 5, 5)}
    constants = {
        "w": noise(4, 3, 1, 1),
        "scale": noise(4),
        "zero": np.zeros(4, np.float32),
        "one": np.ones(4, np.float32),
    }
    nodes = "c = Conv <strides = [2, 2]> (x, w) n = BatchNormalization(c, scale, zero, zero, one) y = Relu(n)"
    proto = graph_model(nodes, feed, constants, symbolic=True)

    def conv(x, w, b=None, *, strides):
        assert np.array_equal(w, constants["w"])
        assert not x.flags.writeable
        return np.einsum("nchw,fc->nfhw", x[:, :, :: strides[0], :: strides[1]], w[:, :, 0, 0])

    assert_same(unspool.compile(proto, externals={"Conv": conv}).run(feed), run_onnx_runtime(proto, feed))


def test_a_custom_op_needs_no_lowering_and_may_decide_its_sizes():
    proto = model(
        """picks (float[n] x) => (float[?] y, int64 count) <float[?] chosen> {
            chosen, count = com.example.Above <limit = 0.5, names = ["a", "é"], table = float[2] {1, 2}> (x)
            y = Neg(chosen)
        }""",
        domains=CUSTOM,
    )

    def above(x, *, limit, names, table):
        assert (names, table.tolist()) == (["a", "é"], [1, 2])
        return x[x > limit], (x > limit).sum()

    compiled = unspool.compile(proto, externals={"com.example.Above": above})
    assert [x.tolist() for x in compiled(np.float32([1, 0, 2]))] == [[-1, -2], 2]
    assert [x.tolist() for x in compiled(np.float32([0]))] == [[], 0]


def test_a_custom_op_without_declared_types_is_refused():
    proto = model("g (float[2] x) => (float[2] y) { t = com.example.Odd(x) y = Neg(t) }", domains=CUSTOM)
    with pytest.raises(UnspoolError, match=r"Odd.*declare"):
        unspool.lower(proto, keep=["com.example.Odd"])


def test_a_function_of_the_model_is_kept_whole():
    function = '<domain: "com.example", opset_import: ["" : 18]> Twice (a) => (b) { b = Add(a, a) }'
    proto = model("g (float[n] x) => (float[n] y) { t = com.example.Twice(x) y = Neg(t) }", 18, function, CUSTOM)
    assert unspool.compile(proto, externals={"com.example.Twice": lambda a: 3 * a})(np.float32([1]))[0] == -3


def test_a_kept_op_in_a_loop_is_called_each_time():
    proto = model("""g (float[2] x, int64 n) => (float[2] y) {
        y = Loop <body = step (int64 i, bool go, float[2] old) => (bool on, float[2] new) {
            on = Identity(go)
            new = Tanh(old)
        }> (n, , x)
    }""")
    assert unspool.compile(proto, externals={"Tanh": lambda x: x + 1})(np.float32([0, 1]), 3)[0].tolist() == [3, 4]


def test_an_exception_reaches_the_caller_and_the_model_stays_usable():
    def tanh(x):
        if len(x) == 1:
            raise KeyError("mine")
        return np.tanh(x)

    compiled = unspool.compile(LAYER, externals={"Tanh": tanh})
    with pytest.raises(KeyError, match="mine") as caught:
        compiled(X[:1])
    assert "'curve'" in caught.value.__notes__[0]
    assert_same(compiled(X), [np.tanh(-X) + X])


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda x: x.T, r"'curve'.*has the shape \[8, 3\], not \[3, 8\]"),
        (lambda x: x.astype(int), "is int64, not float32"),
        (lambda x: None, "returned 0 arrays, not 1"),
        (lambda x: (x, x), "returned 2 arrays, not 1"),
    ],
)
def test_a_wrong_result_is_refused(function, complaint):
    with pytest.raises(UnspoolError, match=complaint):
        unspool.compile(LAYER, externals={"Tanh": function})(X)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"externals": {"tanh": abs}}, "did you mean 'Tanh'"),
        ({"externals": {"atention": abs}}, "did you mean 'attention'"),
        ({"externals": {"Tanh": 3}}, "must be a function"),
    ],
)
def test_mistakes_are_explained(options, complaint):
    with pytest.raises(UnspoolError, match=complaint):
        unspool.compile(LAYER, **options)(X)


def test_it_is_too_late_once_the_op_is_lowered():
    with pytest.raises(UnspoolError, match="lowered past it"):
        unspool.lower(unspool.lower(LAYER), to="loops", keep=["Tanh"])


@pytest.mark.parametrize("stage", ["onnx", "torch", "linalg", "loops"])
def test_each_stage_is_read_back(stage):
    text = print_mlir(unspool.lower(LAYER, to=stage, keep=["Tanh"]))
    assert_same(unspool.compile(parse_mlir(text, "kept.mlir"), externals={"Tanh": np.sin})(X), [np.sin(-X) + X])


def test_the_cache_and_pickles_tell_kept_from_lowered(tmp_path, monkeypatch):
    monkeypatch.setenv("UNSPOOL_CACHE", str(tmp_path / "cache"))
    onnx.save(LAYER, tmp_path / "layer.onnx")
    for function in (None, np.sin, np.cos, None):
        compiled = unspool.compile(tmp_path / "layer.onnx", externals=function and {"Tanh": function})
        assert_same(pickle.loads(pickle.dumps(compiled))(X), [(function or np.tanh)(-X) + X])


def test_a_composite_serves_every_size():
    proto = model("g (float[b, 2, t, 4] x) => (float[b, 2, t, 4] y) { y = Attention(x, x, x) }", opset=23)
    compiled = unspool.compile(proto, externals={"attention": COMPOSITES["attention"]})
    for x in (noise(1, 2, 1, 4), noise(3, 2, 5, 4)):
        assert_same(compiled(x), run_onnx_runtime(proto, {"x": x}))


def test_a_kept_op_needs_its_function():
    with pytest.raises(UnspoolError, match="keeps 'Tanh'"):
        unspool.compile(unspool.lower(LAYER, keep=["Tanh"]))
