"""Products in bfloat16, against ONNX Runtime on factors that were rounded beforehand."""

import pickle
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import unspool
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from unspool.codegen.aot.objects import listing
from unspool.passes.targets import processors
from unspool.passes.targets.attribute import record_target

HAS_THE_INSTRUCTION = processors.host().has(processors.BFLOAT16)
ROUNDING = processors.named("avx512-bf16")
KEEPING = replace(ROUNDING, keeps_float32=True)


def rounded(x):
    return np.float32(x.astype(ml_dtypes.bfloat16))


def compiled_for(target, model):
    """A processor without the instruction runs the same loops, with plain arithmetic in its place."""
    linalg = unspool.lower(model, "linalg")
    record_target(linalg, target)
    loops = unspool.lower(linalg, "loops")
    assembly = listing(loops.clone(), assembly=True)
    if not HAS_THE_INSTRUCTION:
        record_target(loops, processors.host())
    return unspool.compile(loops), assembly


@pytest.mark.parametrize(
    ("nodes", "shape", "weights"),
    [
        ("y = MatMul(x, w)", (13, 70), (70, 37)),
        ("y = MatMul(x, w)", (1, 4200), (4200, 64)),
        ("a = Relu(x) y = MatMul(a, w)", (2, 13, 70), (70, 37)),
        ("a = Relu(x) y = Conv(a, w)", (1, 18, 9, 8), (20, 18, 1, 1)),
        ("y = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, w)", (1, 18, 9, 8), (20, 18, 3, 3)),
        ("y = Conv<pads = [1, 1, 1, 1]>(x, w)", (1, 64, 5, 5), (32, 64, 3, 3)),
    ],
)
def test_both_factors_are_rounded_and_the_sums_are_not(nodes, shape, weights):
    x, w = noise(*shape), noise(*weights)
    model, assembly = compiled_for(ROUNDING, graph_model(nodes, {"x": x}, {"w": w}))
    expected = run_onnx_runtime(graph_model(nodes, {"x": x}, {"w": rounded(w)}), {"x": rounded(x)})
    assert "vdpbf16ps" in assembly
    assert_same(model(x), expected, atol=1e-4)


@pytest.mark.skipif(not HAS_THE_INSTRUCTION, reason="this processor has no products of bfloat16")
def test_the_flag_survives_a_pickle():
    x, w = noise(13, 70), noise(70, 37)
    model = unspool.compile(graph_model("y = MatMul(x, w)", {"x": x}, {"w": w}), bfloat16=True)
    assert_same(pickle.loads(pickle.dumps(model))(x), [rounded(x) @ rounded(w)])


@pytest.mark.parametrize(("depth", "symbolic"), [(32, False), (67, False), (1101, False), (34, True), (1101, True)])
@pytest.mark.parametrize("nodes", ["y = MatMul(x, w)", "v = Transpose<perm = [0, 2, 1]>(w) y = MatMul(x, v)"])
def test_products_of_two_activations(nodes, depth, symbolic):
    w = noise(2, depth, 21, seed=1)
    feed = {"x": noise(2, 65, depth), "w": w.swapaxes(1, 2).copy() if "Transpose" in nodes else w}
    source = graph_model(nodes, feed)
    for axis in (axis for port in source.graph.input for axis in port.type.tensor_type.shape.dim[1:] if symbolic):
        axis.dim_param = f"size{axis.dim_value}"
    model, assembly = compiled_for(ROUNDING, source)
    assert "vdpbf16ps" in assembly
    assert_same(model.run(feed), [rounded(feed["x"]) @ rounded(w)], atol=1e-4)


def test_attention():
    nodes = "t = Transpose<perm = [0, 2, 1]>(k) s = MatMul(q, t) p = Softmax(s) y = MatMul(p, v)"
    feed = {name: rounded(noise(2, 67, 16, seed=seed) / 2) for seed, name in enumerate("qkv")}
    source = graph_model(nodes, feed)
    model, assembly = compiled_for(ROUNDING, source)
    assert "vdpbf16ps" in assembly
    assert_same(model.run(feed), run_onnx_runtime(source, feed), atol=2e-3)


def test_a_large_convolution_keeps_winograd_and_float32():
    feed = {"x": noise(1, 64, 40, 40)}
    source = graph_model("y = Conv(x, w)", feed, {"w": noise(64, 64, 3, 3) / 24})
    model, assembly = compiled_for(ROUNDING, source)
    assert "vdpbf16ps" not in assembly
    assert_same(model.run(feed), run_onnx_runtime(source, feed), atol=1e-4)


@pytest.mark.parametrize("weights", [rounded(noise(64, 40)), noise(64, 40)])
def test_without_the_flag_only_what_is_bfloat16_already_is_multiplied_so(weights):
    nodes = "h = Cast<to = 16>(x) f = Cast<to = 1>(h) a = MatMul(f, w) y = MatMul(a, v)"
    x, v = noise(2, 9, 64), noise(40, 32) / 8
    model, assembly = compiled_for(KEEPING, graph_model(nodes, {"x": x}, {"w": weights, "v": v}))
    assert ("vdpbf16ps" in assembly) == np.array_equal(weights, rounded(weights))
    assert_same(model(x), [rounded(x) @ weights @ v], atol=1e-4)


@pytest.mark.parametrize(
    ("depth", "options"), [(64, {}), (64, {"bfloat16": True, "cpu": "sse2"}), (63, {"bfloat16": True})]
)
def test_otherwise_products_are_of_float32(depth, options):
    x, w = noise(9, depth), noise(depth, 32)
    assert_same(unspool.compile(graph_model("y = MatMul(x, w)", {"x": x}, {"w": w}), **options)(x), [x @ w])


def test_it_cannot_be_exact_too():
    with pytest.raises(unspool.UnspoolError, match="bfloat16 are not exact"):
        unspool.lower(graph_model("y = Relu(x)", {"x": noise(2)}), cpu="avx512", bfloat16=True, exact=True)
