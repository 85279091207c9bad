"""`quantize`, with ONNX Runtime as the judge of what it writes."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator

import unspool
from support.exits import needs_arm, through
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from unspool.quantization import rounding
from unspool.tools.main import main


def error(narrow, floats, feed, run=run_onnx_runtime):
    found, expected = run(narrow, feed)[0], run_onnx_runtime(floats, feed)[0]
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def compiled(model, feed):
    return unspool.compile(model).run(feed)


def samples_of(*shape, count=8, scale=1):
    return [{"x": noise(*shape, seed=seed + 1) * scale} for seed in range(count)]


def dense(**changed):
    nodes = """[first] a = MatMul(x, u) b = Tanh(a) [second] c = Gemm<transB=1>(b, v, bias) d = Relu(c)
        [third] y = MatMul(d, w)"""
    constants = {"u": noise(72, 64) / 8, "v": noise(96, 64) / 8, "bias": noise(96), "w": noise(96, 40)}
    return graph_model(nodes, {"x": noise(16, 72)}, constants | changed, opset=17)


def convolutional():
    """The channels of its first layer differ a hundredfold in size, and the second undoes that."""
    nodes = """a = Conv<pads=[1, 1, 1, 1]>(x, u, bias) b = Relu(a) c = Conv<group=8, pads=[1, 1, 1, 1]>(b, v)
        d = HardSwish(c) e = Conv(d, w) f = Add(e, d) g = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(f)
        h = GlobalAveragePool(g) i = Flatten(h) y = Gemm(i, last)"""
    sizes = np.geomspace(0.3, 30, 8, dtype=np.float32).reshape(8, 1, 1, 1)
    constants = {"u": noise(8, 3, 3, 3) / 5 * sizes, "bias": noise(8) / 9, "v": noise(8, 1, 3, 3) / 3 / sizes}
    return graph_model(
        nodes, {"x": noise(1, 3, 12, 12)}, constants | {"w": noise(8, 8, 1, 1) / 3, "last": noise(8, 10)}, opset=17
    )


@pytest.mark.parametrize("bits", [4, 8])
def test_searched_scales_lose_less_than_those_of_the_largest_weight(bits):
    rows = noise(9, 96)
    rows[3] = 0
    blocks = rows.reshape(9, 3, 32)
    scales = np.maximum(np.abs(blocks).max(-1, keepdims=True), 1e-9) / (2 ** (bits - 1) - 1)
    plain = np.linalg.norm(np.rint(blocks / scales) * scales - blocks)
    codes, scales = rounding.in_blocks(rows, bits, 32)
    found = codes * scales.repeat(32, 1)
    assert np.linalg.norm(found - rows) < 0.95 * plain
    assert np.vdot(found, rows) == pytest.approx(np.vdot(rows, rows), rel=2e-3)


@pytest.mark.parametrize(("bits", "most_error", "most_size"), [(8, 0.015, 0.32), (4, 0.16, 0.18)])
def test_weights_alone(bits, most_error, most_size):
    model = dense()
    narrow = unspool.quantize(model, bits)
    assert sum(tensor.ByteSize() for tensor in narrow.graph.initializer) < most_size * model.ByteSize()
    for run in (run_onnx_runtime, compiled):
        assert 0 < error(narrow, model, {"x": noise(16, 72)}, run) < most_error


def test_a_table_is_stored_in_bytes():
    feed = {"x": np.array([3, 999, 0])}
    model = graph_model(
        "rows = Gather(table, x) y = MatMul(rows, w)", feed, {"table": noise(1000, 80), "w": noise(80, 4)}
    )
    narrow = unspool.quantize(model)
    assert narrow.ByteSize() < 0.3 * model.ByteSize()
    assert [node.op_type for node in narrow.graph.node][:3] == ["Gather", "Gather", "DequantizeLinear"]
    for run in (run_onnx_runtime, compiled):
        assert error(narrow, model, feed, run) < 0.015


def test_with_eight_bits_a_tied_layer_shares_the_table():
    model, feed = decoder("past")
    narrow = unspool.quantize(model)
    assert sum(1024 in tensor.dims for tensor in narrow.graph.initializer) == 2
    for run in (run_onnx_runtime, compiled):
        assert error(narrow, model, feed, run) < 0.03


def test_onnx_runtime_keeps_the_weights_narrow(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    onnxruntime.InferenceSession(unspool.quantize(decoder("past")[0], 4).SerializeToString(), options)
    assert "MatMul" not in {node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node}


def test_beside_four_bits_an_input_is_rounded_to_bytes_once():
    x = noise(2, 5, 64)
    x[0, 0, :32] = 0
    model = graph_model(
        "a = MatMul(x, u) b = MatMul(x, v) y = Mul(a, b)", {"x": x}, {"u": noise(64, 48), "v": noise(64, 48, seed=1)}
    )
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "tokens"
    narrow = unspool.quantize(model, 4)
    assert [node.op_type for node in narrow.graph.node].count("QuantizeLinear") == 1
    products = [op for op in unspool.lower(narrow, "torch").walk() if op.name == "torch.scaled_linear"]
    assert [str(op.operands[0].type) for op in products] == ["tensor<2x?x64xi8>"] * 2
    run = unspool.compile(narrow).run
    assert_same(run({"x": x}), ReferenceEvaluator(narrow).run(None, {"x": x}), atol=1e-3)
    assert run({"x": x[:, :0]})[0].shape == (2, 0, 48)
    assert error(narrow, model, {"x": x}) < 0.15


def decoder(cache_length):
    """The gain makes one channel massive in the input of the layer `down`. The last layer is the table transposed."""
    nodes = """e = Gather(table, ids) all = Concat<axis = 1>(past, e) k = MatMul(all, key) a = MatMul(all, up)
        b = Mul(a, gain) t = Tanh(b) c = Mul(t, b) d = MatMul(c, down)
        tied = Transpose(table) logits = MatMul(d, tied)"""
    gain = np.where(np.arange(256) == 7, 500, 1).astype(np.float32)
    constants = {"table": noise(1024, 64), "key": noise(64, 32), "up": noise(64, 256) / 8, "down": noise(256, 64)}
    feed = {"ids": np.array([[5, 900, 77]]), "past": noise(1, 2, 64)}
    model = graph_model(nodes, feed, constants | {"gain": gain}, ["logits", "k"])
    for value, length in zip(model.graph.input, ("tokens", cache_length)):
        if length:
            value.type.tensor_type.shape.dim[1].dim_param = length
    return model, feed


@pytest.mark.parametrize(("cache_length", "in_bytes"), [("past", {"table", "key", "down"}), (None, {"table", "key"})])
def test_small_layers_keep_eight_bits_and_so_do_those_that_random_tokens_show_to_matter(cache_length, in_bytes):
    """A cache that cannot be empty would have to be made up, so then the model is not run."""
    model, feed = decoder(cache_length)
    narrow = unspool.quantize(model, 4)
    codes = {t.name.removesuffix("_codes"): t.data_type for t in narrow.graph.initializer if "_codes" in t.name}
    assert len(codes) == 5
    assert {name for name, dtype in codes.items() if dtype == onnx.TensorProto.INT8} == in_bytes
    for run in (run_onnx_runtime, compiled):
        assert error(narrow, model, feed, run) < 0.25


def test_samples_tell_which_weights_matter():
    sizes = np.where(np.arange(72) % 8, 0.05, 3).astype(np.float32)
    *samples, fresh = samples_of(16, 72, scale=sizes)
    model = graph_model("y = MatMul(x, u)", fresh, {"u": noise(72, 64)})
    assert error(unspool.quantize(model, 4, samples), model, fresh) < 0.9 * error(
        unspool.quantize(model, 4), model, fresh
    )


@needs_arm
def test_a_convolutional_network_becomes_integers_alone():
    model = convolutional()
    *samples, fresh = samples_of(1, 3, 12, 12)
    narrow = unspool.quantize(model, samples=samples)
    assert not [
        op.name for op in unspool.lower(narrow, "tosa", integer_ports=True).walk() if "f32" in str(op.result_types)
    ]
    for run in (run_onnx_runtime, compiled, lambda model, feed: through("tosa", model)(feed["x"])):
        assert error(narrow, model, fresh, run) < 0.04


def test_a_tolerance_leaves_the_layer_wide_that_would_break_it():
    """Two large columns nearly cancel in the last layer, which magnifies whatever rounds them."""
    w = noise(96, 40)
    v = noise(96, 64) / 8
    bias = noise(96)
    v[1], bias[:2] = v[0] * 1.01, 9
    w[0], w[1] = 300, -300
    model = dense(v=v, w=w, bias=bias)
    *samples, fresh = samples_of(16, 72, count=9)
    narrow = unspool.quantize(model, samples=samples, tolerance=0.04)
    types = {
        tensor.name.partition("_")[0]: tensor.data_type for tensor in narrow.graph.initializer if len(tensor.dims) == 2
    }
    assert types["u"] != onnx.TensorProto.FLOAT and types["w"] != onnx.TensorProto.INT8
    assert 0 < error(narrow, model, fresh) < 0.04


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bits": 3}, "8 or 4"),
        ({"tolerance": 0.02}, "at least 4 samples"),
        ({"samples": []}, "at least 2 samples"),
        ({"samples": samples_of(16, 72), "tolerance": 2}, "between 0 and 1"),
        ({"samples": samples_of(16, 72, count=1) * 4, "tolerance": 0.1}, "repeat one another"),
        ({"samples": samples_of(16, 72), "tolerance": 1e-7}, "no layer can be quantised within a tolerance of 1e-07"),
        ({"samples": samples_of(16, 72, scale=np.inf)}, "with sample 1, the tensor 'x' has a NaN or an infinity"),
        ({"samples": [{"z": 1}] * 2}, "no input 'z'"),
    ],
)
def test_what_cannot_be_done_gets_a_message(arguments, message):
    with pytest.raises(unspool.UnspoolError, match=message):
        unspool.quantize(dense(), **arguments)


def test_the_command(tmp_path, capsys):
    source, output, folder = (str(tmp_path / name) for name in ("model.onnx", "narrow.onnx", "samples"))
    onnx.save(dense(), source)
    (tmp_path / "samples").mkdir()
    for number, sample in enumerate(samples_of(16, 72)):
        np.save(tmp_path / "samples" / f"{number}.npy", sample["x"])
    assert main(["quantize", source, "-o", source]) == 1
    assert main(["quantize", source, "-o", output, "--samples", folder, "--tolerance", "0.1"]) == 0
    assert "3 of 3 are quantised" in capsys.readouterr().out
    assert 0 < error(output, source, {"x": noise(16, 72)}) < 0.1


def test_large_samples_do_not_hide_the_error_of_small_ones():
    sizes = [1, 1, 8, 8, 1, 1, 8, 8, 1]
    *samples, fresh = [{"x": noise(64, 256, seed=seed) * size} for seed, size in enumerate(sizes, 1)]
    model = graph_model("y = MatMul(x, w)", fresh, {"w": noise(256, 256)})
    assert error(unspool.quantize(model, samples=samples, tolerance=0.04), model, fresh) < 0.04


def test_the_command_counts_two_weights_of_4_bits_in_a_byte(tmp_path, capsys):
    source, output = tmp_path / "model.onnx", tmp_path / "narrow.onnx"
    onnx.save(graph_model("y = MatMul(x, w)", {"x": noise(1, 256)}, {"w": noise(256, 512)}), source)
    assert main(["quantize", str(source), "-o", str(output), "--bits", "4"]) == 0
    printed = int(capsys.readouterr().out.split("-> ")[1].replace(",", ""))
    assert printed == pytest.approx(output.stat().st_size, rel=0.03)
