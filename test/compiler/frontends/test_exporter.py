import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support.models import run_onnx_runtime
from support.onnx_models import floats, model, one_node_test_per_op
from unspool import parse_mlir, print_mlir
from unspool.dialects.core.errors import UnspoolError
from unspool.frontends.onnx import exporter
from unspool.frontends.onnx.exporter import export_onnx, rename, save_onnx
from unspool.frontends.onnx.importer import import_onnx


def checked(module):
    proto = export_onnx(module)
    onnx.checker.check_model(proto, full_check=True)
    return proto


def test_every_op_exports_valid_and_no_larger():
    for name, proto in one_node_test_per_op().items():
        exported = checked(import_onnx(proto))
        assert exported.ByteSize() <= proto.ByteSize(), name
        kept = [node for node in proto.graph.node if node.op_type != "Constant"]
        assert [(n.op_type, n.output) for n in exported.graph.node] == [(n.op_type, n.output) for n in kept], name


def test_metadata_and_unknown_ops_pass_through_text():
    graph = """g (float[N,2] x) => (float[N,2] y) <float[3] t> {
        [odd] t = my.Op<body = b (float[2] i) => (float[2] o) { o = Neg(i) }, words = ["a"]>(x, "")
        y = Add(x, t)
    }"""
    proto = model(graph, domains=', "my" : 2')
    proto.opset_import[0].ClearField("domain")
    proto.producer_name, proto.producer_version, proto.domain, proto.model_version = "maker", "1.0", "org", 7
    unknown = proto.graph.node[0]
    unknown.attribute.insert(0, helper.make_attribute("none", [], attr_type=onnx.AttributeProto.FLOATS))
    unknown.attribute.insert(0, helper.make_attribute("bytes", b"\xff\x00"))
    unknown.attribute.sort(key=lambda attribute: attribute.name == "body")
    for node in (proto.graph.node[1], unknown.attribute[-1].g.node[0]):
        node.ClearField("domain")
    for position, part in enumerate((proto, proto.graph, unknown, proto.graph.input[0], proto.graph.output[0])):
        part.doc_string = f"about {position}"
        part.metadata_props.add(key="key", value=str(position))
    assert export_onnx(parse_mlir(print_mlir(import_onnx(proto)), "test")) == proto


def test_outputs_that_are_inputs_constants_or_duplicates():
    text = """func.func @f(%x: tensor<2xf32>, %c: tensor<i1>, %n: tensor<i64>) -> (T, T, T, T, T, T, T, T) {
      %k = onnx.Constant dense<[1.0, 2.0]> : T
      %y = "onnx.Neg"(%x) {onnx.outputs = ["input_0"]} : (T) -> T
      %pair:2 = "onnx.If"(%c) ({
        %own = onnx.Constant dense<5.0> : T
        onnx.Yield %own, %own : T, T
      }, {
        onnx.Yield %x, %k : T, T
      }) : (tensor<i1>) -> (T, T)
      %none = "onnx.NoValue"() {value} : () -> none
      %swapped:2 = "onnx.Loop"(%n, %none, %x, %k) ({
      ^body(%i: tensor<i64>, %go: tensor<i1>, %a: T, %b: T):
        onnx.Yield %go, %b, %a : tensor<i1>, T, T
      }) : (tensor<i64>, none, T, T) -> (T, T)
      onnx.Return %x, %k, %y, %y, %pair#0, %pair#1, %swapped#0, %swapped#1 : T, T, T, T, T, T, T, T
    }""".replace("T", "tensor<2xf32>")
    proto, x = checked(parse_mlir(text, "test")), [3, 4]
    for condition, branch in ((True, [[5, 5], [5, 5]]), (False, [x, [1, 2]])):
        inputs = {"input_0": np.float32(x), "input_1": np.array(condition), "input_2": np.array(3)}
        found = [array.tolist() for array in run_onnx_runtime(proto, inputs)]
        assert found == [x, [1, 2], [-3, -4], [-3, -4], *branch, [1, 2], x]


def test_text_of_onnx_mlir_with_mixed_versions_gets_one_opset():
    text = """func.func @other() { onnx.Return }
    func.func @main_graph(%x: tensor<?x2x4xf32> {onnx.name = "x", onnx.dim_params = "0:N"}) -> (U, tensor<*xi64>) {
      %0 = "onnx.MaxPoolSingleOut"(%x) {kernel_shape = [2], strides = [2]} : (tensor<?x2x4xf32>) -> U
      %1 = "onnx.UnsqueezeV11"(%0) {axes = [0]} : (U) -> U
      %axes = onnx.Constant dense<3> : tensor<1xi64>
      %2 = "onnx.ReduceMean"(%1, %axes) : (U, tensor<1xi64>) -> U
      %3 = "onnx.Dim"(%x) {axis = 0 : si64} : (tensor<?x2x4xf32>) -> tensor<1xi64>
      onnx.Return %2, %3 : U, tensor<1xi64>
    }
    "onnx.EntryPoint"() {func = @main_graph} : () -> ()""".replace(" U", " tensor<*xf32>").replace(
        "(U", "(tensor<*xf32>"
    )
    module = parse_mlir(text, "test")
    before, proto, x = print_mlir(module), checked(module), floats(3, 2, 4)
    assert print_mlir(module) == before
    assert [entry.version for entry in proto.opset_import] == [18]
    mean, size = run_onnx_runtime(proto, {"x": x})
    np.testing.assert_allclose(mean, x.reshape(1, 3, 2, 2, 2).max(-1).mean(-1, keepdims=True), rtol=1e-6)
    assert size.tolist() == [3]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%0 = onnx.Constant dense_resource<__elided__> : tensor<9xf32>", "were they elided"),
        ("%0 = arith.constant 1 : i32", "arith.constant is not an op of the onnx stage"),
    ],
)
def test_what_cannot_be_exported(body, message):
    with pytest.raises(UnspoolError, match=message):
        export_onnx(parse_mlir(f"func.func @f() {{ {body} \n onnx.Return }}", "test"))


def test_rename():
    module = import_onnx(model("g (float[1] a, float[1] b) => (float[1] y) { t = Sub(a, b) y = Neg(t) }"))
    for names, message in (({"q": "r"}, "no tensor has that name"), ({"a": "y"}, "two tensors"), ({"a": ""}, "empty")):
        with pytest.raises(UnspoolError, match=message):
            rename(module, names)
    rename(module, {"a": "b", "b": "a", "y": "t"})
    proto = checked(module)
    assert proto.graph.output[0].name == "t"
    assert run_onnx_runtime(proto, {"b": np.float32([5]), "a": np.float32([2])})[0].tolist() == [-3]


def weighty(value):
    proto = model("g (float[2000] x) => (float[2000] y) { y = Add(x, w) }")
    proto.graph.initializer.append(numpy_helper.from_array(np.full(2000, value, np.float32), "w"))
    return proto


def weight_in(path):
    return run_onnx_runtime(path, {"x": np.zeros(2000, np.float32)})[0][-1]


def test_external_data_stays_external_even_in_place(tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(weighty(3), path, save_as_external_data=True, location="m.onnx.data")
    save_onnx(import_onnx(path), path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["m.onnx", "m.onnx.data"]
    assert path.stat().st_size < 1000 and weight_in(path) == 3


def test_weights_of_another_model_are_not_overwritten(tmp_path, monkeypatch):
    onnx.save(weighty(3), tmp_path / "old.onnx", save_as_external_data=True, location="m.onnx.data")
    monkeypatch.setattr(exporter, "LARGEST_PROTOBUF", 5000)
    save_onnx(import_onnx(weighty(4)), tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx").stat().st_size < 1000
    assert (weight_in(tmp_path / "old.onnx"), weight_in(tmp_path / "m.onnx")) == (3, 4)


def test_packed_elements_in_external_data(tmp_path):
    values = np.resize(np.arange(-8, 8), 5001).astype(ml_dtypes.int4)
    proto = model("g () => (int4[5001] w) {}", 21)
    proto.graph.initializer.append(numpy_helper.from_array(values, "w"))
    onnx.save(proto, tmp_path / "in.onnx", save_as_external_data=True)
    save_onnx(import_onnx(tmp_path / "in.onnx"), tmp_path / "out.onnx")
    assert numpy_helper.to_array(onnx.load(tmp_path / "out.onnx").graph.initializer[0]).tolist() == values.tolist()


@pytest.mark.parametrize("suffix", [".onnx", ".txtpb", ".json", ".onnxtxt"])
def test_the_suffix_chooses_the_format(tmp_path, suffix):
    save_onnx(import_onnx(weighty(0.1)), path := tmp_path / f"m{suffix}")
    assert list(tmp_path.iterdir()) == [path]
    assert export_onnx(import_onnx(path)).graph.initializer == weighty(0.1).graph.initializer
