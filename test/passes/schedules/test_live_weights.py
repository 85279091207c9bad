"""Products whose weights are inputs: packed a panel at a time, or read as they lie for a few rows."""

import numpy as np
import pytest

import unspool
from support.guard_pages import run_guarded
from support.loops import where_it_runs
from support.models import assert_same, graph_model, noise, run_onnx_runtime

CPUS = [where_it_runs("avx2"), where_it_runs("avx512-vnni")]


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize(("depth", "columns"), [(37, 70), (4500, 131)])
def test_a_product_with_any_number_of_rows(depth, columns, is_transposed, dtype, cpu):
    weights = (noise(depth, columns) / np.sqrt(depth)).astype(dtype)
    stored = weights.T.copy() if is_transposed else weights
    feed = {"x": noise(5, depth).astype(dtype), "w": stored}
    model = graph_model(f"y = Gemm<transB = {is_transposed:d}>(x, w)", feed, {})
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "rows"
    compiled = unspool.compile(model, cpu=cpu, threads=2)
    for rows in (0, 1, 3, 4, 13, 401):
        x = noise(rows, depth).astype(dtype)
        (y,) = run_guarded(compiled, {"x": x, "w": stored})
        np.testing.assert_allclose(y, x.astype("f8") @ weights.astype("f8"), atol=4e-3 if dtype == "f2" else 2e-5)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(("channels", "taps", "filters"), [(3, 7, 20), (32, 3, 50), (600, 3, 16), (40, 1, 33)])
def test_a_convolution(channels, taps, filters, cpu):
    feed = {"x": noise(2, channels, 9, 11), "w": noise(filters, channels, taps, taps) / channels}
    model = graph_model(f"y = Conv<pads = {[taps // 2] * 4}>(x, w)", feed, {})
    assert_same(run_guarded(unspool.compile(model, cpu=cpu), feed), run_onnx_runtime(model, feed), atol=2e-5)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(("dtype", "code"), [("f4", 1), ("f2", 10)])
def test_bytes_are_widened_on_the_way(dtype, code, cpu):
    weights = np.random.default_rng(0).integers(-128, 128, (70, 37), np.int8)
    feed = {"x": noise(5, 37).astype(dtype), "w": weights}
    model = graph_model(f"t = Transpose(w) f = Cast<to = {code}>(t) y = MatMul(x, f)", feed, {})
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "rows"
    compiled = unspool.compile(model, cpu=cpu)
    for rows in (1, 13):
        x = (noise(rows, 37) / 512).astype(dtype)
        (y,) = run_guarded(compiled, {"x": x, "w": weights})
        np.testing.assert_allclose(y, x.astype("f8") @ weights.T, atol=4e-3 if dtype == "f2" else 2e-5)
