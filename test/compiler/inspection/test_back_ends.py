"""`check` and `reduce` on someone's back end, and the ops of someone's dialect."""

import numpy as np
import onnx
import pytest
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def
from xdsl.rewriter import Rewriter

import unspool
from support.models import assert_same, graph_model, noise, run_onnx_runtime


def changing(change):
    """ONNX Runtime as a back end, on a model that `change` has edited."""

    def back_end(given):
        model = onnx.ModelProto.FromString(given.SerializeToString())
        change(model)
        return lambda *arrays: run_onnx_runtime(model, {port.name: x for port, x in zip(model.graph.input, arrays)})

    return back_end


def swapping(old, new):
    def change(model):
        for node in model.graph.node:
            node.op_type = new if node.op_type == old else node.op_type

    return changing(change)


def test_the_first_wrong_node_is_named_and_the_model_shrinks_to_it():
    model = graph_model("a = Neg(x) b = Tanh(a) c = Add(a, b) y = Exp(c)", {"x": noise(3, 4)})
    assert unspool.check(model, against=swapping("Cos", "Sin")) is None
    assert "Tanh" in unspool.check(model, against=swapping("Tanh", "Sin")).node
    assert [node.op_type for node in unspool.reduce(model, against=swapping("Tanh", "Sin")).graph.node] == ["Tanh"]


def quantized_layers():
    layer = "f{0} = DequantizeLinear(q{0}, s) m{0} = MatMul(f{0}, w) t{0} = {2}(m{0}) q{1} = QuantizeLinear(t{0}, s, z)"
    layers = " ".join(layer.format(at, at + 1, op) for at, op in enumerate(["Sin", "Sin", "Tanh", "Sin"]))
    nodes = f"q0 = QuantizeLinear(x, s, z) {layers} y = DequantizeLinear(q4, s)"
    return graph_model(nodes, {"x": noise(16, 32)}, {"w": noise(32, 32), "s": np.float32(0.02), "z": np.int8(0)})


def rounds_a_little_otherwise(model):
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(0.02001), "nearly"))
    for node in model.graph.node:
        if node.op_type == "QuantizeLinear":
            node.input[1] = "nearly"


def test_drift_is_no_fault():
    model = quantized_layers()
    drifting = changing(rounds_a_little_otherwise)
    assert unspool.check(model, against=drifting) is None
    assert "QuantizeLinear" in unspool.check(model, against=drifting, steps=0).node


def test_a_wrong_layer_is_no_drift():
    assert "Tanh" in unspool.check(quantized_layers(), against=swapping("Tanh", "Atan")).node


def test_nor_is_a_fault_of_the_whole():
    def only_when_large(model):
        run = swapping("", "")(model)
        return run if len(model.graph.node) < 10 else lambda *arrays: [-y for y in run(*arrays)]

    assert "each layer is right by itself" in str(unspool.check(quantized_layers(), against=only_when_large))


def test_a_later_stage_is_compared_with_plain_loops():
    module = unspool.lower(graph_model("a = Exp(x) y = Tanh(a)", {"x": noise(4)}), "torch")

    def sine_for_tanh(given):
        return unspool.compile(unspool.parse_mlir(unspool.print_mlir(given).replace("torch.tanh", "torch.sin")))

    assert unspool.check(module) is None
    assert "Tanh" in unspool.check(module, against=sine_for_tanh).node


@irdl_op_definition
class TwiceOp(IRDLOperation):
    name = "mine.twice"
    x = operand_def()
    y = result_def()


TWICE = """func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = "mine.twice"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}"""


def test_an_op_of_another_dialect_means_what_its_lowering_says():
    unspool.lowers(TwiceOp)(lambda x: x * 2)
    assert_same(unspool.compile(unspool.parse_mlir(TWICE))(noise(5)), [noise(5) * 2])
    unspool.lowers("mine.twice")(lambda x: x.to("int32"))
    with pytest.raises(unspool.UnspoolError, match=r"<text>:2: mine.twice: its lowering gives tensor<\?xi32>"):
        unspool.compile(unspool.parse_mlir(TWICE))


@pytest.mark.parametrize("stage", ["onnx", "torch"])
def test_a_pass_reads_an_op_and_puts_a_call_in_its_place(stage):
    x = noise(2, 4)
    module = unspool.lower(graph_model("m = MatMul(x, w) y = Neg(m)", {"x": x}, {"w": noise(4, 3)}), stage)
    (product,) = (op for op in module.walk() if op.name.lower().endswith("matmul"))
    data, weight = unspool.read(product).inputs
    assert (data.shape, data.dtype, data.constant) == ((2, 4), np.float32, None)
    Rewriter.replace_op(product, unspool.kept_call("mine", [data.value], product, gain=2.0))
    model = unspool.compile(module, externals={"mine": lambda x, gain: x @ weight.constant * gain})
    assert_same(model(x), [-2 * x @ noise(4, 3)])
