import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support.models import run_onnx_runtime
from support.onnx_models import floats, model
from unspool import parse_mlir, print_mlir
from unspool.dialects.core import provenance, signature
from unspool.dialects.core.errors import UnspoolError
from unspool.dialects.onnx import ConstantOp, OnnxOp
from unspool.frontends.mlir.text import verify
from unspool.frontends.onnx.exporter import export_onnx
from unspool.frontends.onnx.importer import fix_shapes, import_onnx

SUM = "g (float[N,3] a, float[N,M] b) => (float[N,3] y) { y = Add(a, b) }"


def ops(module):
    verify(module)
    return [op for op in module.walk() if isinstance(op, OnnxOp)]


def port_types(module):
    function = signature.main_function(module)
    return [str(port.type) for port in (*signature.inputs(function), *signature.outputs(function))]


def test_unsorted_nodes_also_through_a_subgraph():
    graph = """g (bool c, float[2] x) => (float[2] y) {
        y = If<then_branch = t () => (float[2] a) { a = Neg(late) },
               else_branch = e () => (float[2] b) { b = Abs(x) }>(c)
        late = Exp(early)
        early = Relu(x)
    }"""
    assert [op.op_type for op in ops(import_onnx(model(graph)))] == ["Relu", "Exp", "If", "Neg", "Abs"]


def test_a_long_chain_in_reverse_needs_no_recursion():
    proto = model("g (float[2] v0) => (float[2] v3000) {}")
    proto.graph.node.extend(helper.make_node("Relu", [f"v{n}"], [f"v{n + 1}"]) for n in reversed(range(3000)))
    assert len(export_onnx(import_onnx(proto)).graph.node) == 3000


def test_declared_types_are_not_trusted():
    proto = model("g (float[2,7] x) => (float[9] z) <int64[5] y> { y = Relu(x) z = Neg(y) }")
    proto.graph.input[0].type.tensor_type.shape.dim[1].dim_value = -1
    proto.opset_import[0].domain = proto.graph.node[0].domain = "ai.onnx"
    module = import_onnx(proto)
    assert [(op.name, str(op.results[0].type)) for op in ops(module)] == [
        ("onnx.Relu", "tensor<2x?xf32>"),
        ("onnx.Neg", "tensor<2x?xf32>"),
    ]
    assert port_types(module) == ["tensor<2x?xf32>"] * 2


def test_an_initializer_listed_as_an_input_is_a_constant_unless_kept():
    proto = model("g (float[2] x, float[2] w = {1, 2}, float[2] b = {3, 4}) => (float[2] y) { y = Sum(x, w, b) }")
    for keep, names in ((False, ["x"]), (True, ["x", "w", "b"]), (["b"], ["x", "b"])):
        module = import_onnx(proto, keep_inputs=keep)
        assert [port.name for port in signature.inputs(signature.main_function(module))] == names
        assert run_onnx_runtime(export_onnx(module), {"x": np.zeros(2, np.float32)})[0].tolist() == [4, 6]
    with pytest.raises(UnspoolError, match="no input 'q'"):
        import_onnx(proto, keep_inputs=["q"])


def test_every_kind_of_constant():
    proto = model('g () => (int64[2] a) { a = Constant<value_ints=[1,2]>() b = Constant<value_strings=["é"]>() }')
    values, indices = numpy_helper.from_array(np.float32([5]), "s"), numpy_helper.from_array(np.int64([[1, 0]]))
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 2]))
    proto.graph.initializer.append(helper.make_tensor("n", onnx.TensorProto.INT4, [3], [-8, 7, -1]))
    for module in (import_onnx(proto), import_onnx(export_onnx(import_onnx(proto)))):
        assert all(isinstance(op, ConstantOp) for op in ops(module))
        assert sorted(str(op.array.tolist()) for op in ops(module)) == sorted(
            ["[-8, 7, -1]", "[[0.0, 0.0], [5.0, 0.0]]", "[1, 2]", "['é']"]
        )


def test_local_functions_are_inlined_with_their_attributes():
    functions = """
    <domain: "my", opset_import: ["" : 18]>
    Leak <slope: float = 0.5> (v, low) => (w) { t = LeakyRelu<alpha: float = @slope>(v) w = Clip(t, low) }
    <domain: "my", opset_import: ["" : 18, "my" : 1]>
    Twice <by> (v) => (w) { t = my.Leak<slope: float = @by>(v) w = my.Leak(t) }"""
    graph = "g (float[5] x) => (float[5] y) { t = my.Twice<by=0.1>(x) y = my.Twice<by=3.0>(t) }"
    module = import_onnx(model(graph, 18, functions, ', "my" : 1'))
    assert [op.op_type for op in ops(module)] == ["LeakyRelu", "Clip"] * 4
    assert len({op.location for op in ops(module)}) == 8
    x = floats(5)
    np.testing.assert_allclose(run_onnx_runtime(export_onnx(module), {"x": x})[0], np.where(x < 0, x * 0.075, x), 1e-6)


def test_fixing_a_named_size_fixes_it_everywhere():
    assert port_types(import_onnx(model(SUM), {"a": (4, 3)})) == [
        "tensor<4x3xf32>",
        "tensor<4x?xf32>",
        "tensor<4x3xf32>",
    ]
    assert port_types(import_onnx(model(SUM), {"b": (None, 1)}))[:2] == ["tensor<?x3xf32>", "tensor<?x1xf32>"]


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"c": (1,)}, "no input 'c'; its inputs are 'a', 'b'"),
        ({"a": (1,)}, "has 2 dimensions"),
        ({"a": (1, 4)}, "fixed size 3 on axis 1"),
        ({"a": (1, 3), "b": (2, 3)}, "'N' cannot be 1 in 'a' and 2 in 'b'"),
        ({"a": "1x3"}, "sequence of integers"),
        ({"a": (-2, 3)}, "cannot have the shape"),
    ],
)
def test_bad_shapes(shapes, message):
    with pytest.raises(UnspoolError, match=message):
        import_onnx(model(SUM), shapes)


@pytest.mark.parametrize("name", ['a"b\\', "line\nbreak\0", "層/é", "1", "a_1_2", "%x {y} #z", "-", "0:a,b"])
def test_odd_names_survive_text_and_export(name):
    node = helper.make_node("Relu", [name], [name + "'"], name=name, doc_string=name)
    ports = [[helper.make_tensor_value_info(port, 1, [name])] for port in (name, name + "'")]
    proto = helper.make_model(helper.make_graph([node], name, *ports))
    module = parse_mlir(print_mlir(import_onnx(proto)), "test")
    assert provenance.origins(ops(module)[0].location) == [(name, "Relu")]
    assert export_onnx(module).graph == proto.graph


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
@pytest.mark.parametrize("suffix", [".txtpb", ".json", ".onnxtxt"])
def test_text_formats(tmp_path, suffix):
    path = tmp_path / f"a model{suffix}"
    onnx.save(model(SUM), path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert import_onnx(path).is_structurally_equivalent(import_onnx(model(SUM)))


def test_shapes_are_not_fixed_past_the_torch_stage():
    module = parse_mlir("func.func @f(%x: tensor<?xf32>) { %y = math.exp %x : tensor<?xf32> return }", "test")
    with pytest.raises(UnspoolError, match="only at the onnx and torch stages"):
        fix_shapes(module, {"input_0": (2,)})
