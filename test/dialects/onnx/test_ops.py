import numpy as np
import pytest
from onnx import TensorProto
from xdsl.dialects.builtin import NoneType, f32, i64
from xdsl.ir import Block

from support.onnx_models import model, one_node_test_per_op
from unspool import parse_mlir, print_mlir
from unspool.dialects import onnx
from unspool.dialects.core.elements import tensor_type
from unspool.frontends.mlir.text import verify
from unspool.frontends.onnx.importer import import_onnx


def nodes(module):
    return [op for op in module.walk() if isinstance(op, onnx.OnnxOp) and not isinstance(op, onnx.ConstantOp)]


def test_every_op_imports_verifies_and_parses_back():
    models = one_node_test_per_op()
    assert len(models) > 190
    for name, proto in models.items():
        module = import_onnx(proto)
        verify(module)
        for generic in (False, True):
            assert parse_mlir(print_mlir(module, generic=generic), name).is_structurally_equivalent(module), name


@pytest.mark.parametrize(
    ("opset", "node", "name", "version"),
    [
        (11, "ReduceMean(x)", "onnx.ReduceMeanV13", 11),
        (17, "ReduceMean(x)", "onnx.ReduceMeanV13", 13),
        (18, "ReduceMean(x)", "onnx.ReduceMean", 18),
        (12, "Softmax(x)", "onnx.SoftmaxV11", 11),
        (7, "Relu(x)", "onnx.Relu", 6),
        (18, "GroupNormalization<num_groups=1>(x, x, x)", "onnx.GroupNormalizationV18", 18),
        (11, "LayerNormalization(x, x)", "onnx.Custom", 17),
        (11, "Unheard(x)", "onnx.Custom", 11),
    ],
)
def test_the_opset_chooses_form_and_version(opset, node, name, version):
    (op,) = nodes(import_onnx(model(f"g (float[2] x) => (float[?] y) {{ y = {node} }}", opset)))
    assert (op.name, op.version, op.opset, op.domain) == (name, version, opset, "")
    assert node.startswith(op.op_type)


def test_attributes_as_python_values():
    graph = """g (float[1,1,4] x) => (int32[?,?,?] z) {
        y = MaxPool<kernel_shape=[2]>(x)
        z = Cast<to=6>(y)
        w = my.Op<f=0.5, s=["a"], t=int64[2] {1, 2}, function_name="own">(y, "", x)
    }"""
    pool, cast, custom = nodes(import_onnx(model(graph, 13, domains=', "my" : 3')))
    assert pool.python_attributes() == {"auto_pad": "NOTSET", "ceil_mode": 0, "storage_order": 0, "kernel_shape": (2,)}
    assert cast.python_attributes() == {"to": TensorProto.INT32}
    given = custom.python_attributes()
    assert given.pop("t").tolist() == [1, 2]
    assert given == {"f": 0.5, "s": ("a",), "function_name": "own"}
    assert (custom.op_type, custom.domain, custom.version, custom.schema) == ("Op", "my", 3, None)
    assert [value is None for value in custom.inputs] == [False, True, False]


def test_ops_of_onnx_mlir_answer_as_standard_ops():
    pool, dim, last, relu = nodes(
        parse_mlir(
            """func.func @f(%x: tensor<1x1x4xf32>) {
              %0 = "onnx.MaxPoolSingleOut"(%x) {kernel_shape = [2]} : (tensor<1x1x4xf32>) -> tensor<*xf32>
              %1 = "onnx.Dim"(%x) {axis = 1 : si64} : (tensor<1x1x4xf32>) -> tensor<1xi64>
              %2 = "onnx.Dim"(%x) {axis = -1 : si64} : (tensor<1x1x4xf32>) -> tensor<1xi64>
              %3 = "onnx.Custom"(%x) {function_name = "Relu"} : (tensor<1x1x4xf32>) -> tensor<*xf32>
              onnx.Return
            }""",
            "test",
        )
    )
    assert [op.schema.name for op in (pool, dim, relu)] == ["MaxPool", "Shape", "Relu"]
    assert (dim.python_attributes(), last.python_attributes()) == ({"start": 1, "end": 2}, {"start": -1})


def test_a_branch_is_found_by_name_and_makes_its_op_random():
    graph = """g (bool c, float[2] x) => (float[2] y) {
        y = If<else_branch = e () => (float[2] b) { b = RandomUniformLike(x) },
               then_branch = t () => (float[2] a) { a = Relu(x) }>(c)
    }"""
    branch, relu, random = nodes(import_onnx(model(graph)))
    assert (relu.parent, random.parent) == (branch.graph("then_branch"), branch.graph("else_branch"))
    assert (branch.is_random, relu.is_random) == (True, False)


def test_build_spells_for_the_opset_and_infers():
    (x,) = Block(arg_types=[tensor_type(f32, (2, 3))]).args
    old = onnx.build("ReduceMean", [x], {"axes": [1]}, opsets={"": 11})
    new = onnx.build("ReduceMean", [x, onnx.ConstantOp.of(np.array([1])).results[0]], {}, opsets={"": 18})
    assert (old.name, old.version, new.name) == ("onnx.ReduceMeanV13", 11, "onnx.ReduceMean")
    assert old.result_types == new.result_types == (tensor_type(f32, (2, 1)),)
    node = onnx.to_node(onnx.build("Elu", [x], {"alpha": 2}, opsets={"": 18}), ["x"], ["y"])
    assert (node.op_type, node.attribute[0].f) == ("Elu", 2.0)


def test_inference_that_fails_leaves_the_element_type():
    a, b = Block(arg_types=[tensor_type(f32, (2,)), tensor_type(f32, (3,))]).args
    less = onnx.build("Less", [a, b], {}, opsets={"": 18})
    assert str(less.results[0].type) == "tensor<*xi1>"
    assert list(map(str, onnx.infer_types(less, [tensor_type(i64, (3,))] * 2, {}))) == ["tensor<3xi1>"]


def test_function_body_has_its_own_opset_and_the_ops_location():
    graph = 'g (float[2,3] x, float[3] s) => (float[2,3] y) { y, "", r = LayerNormalization<epsilon=0.25>(x, s, "") }'
    (norm,) = nodes(import_onnx(model(graph, 17)))
    body = onnx.function_body(norm, norm.operand_types)
    assert len(body.args) == 3
    assert [isinstance(found, NoneType) for found in body.last_op.operand_types] == [False, True, False]
    assert {op.location for op in body.ops} == {norm.location}
    assert {(op.name, op.opset) for op in nodes(body) if op.op_type == "ReduceMean"} == {("onnx.ReduceMeanV13", 17)}
    assert any(isinstance(op, onnx.ConstantOp) and op.array.tolist() == 0.25 for op in body.ops)


def test_function_body_fills_in_defaults():
    elu, add = nodes(import_onnx(model("g (float[2] x) => (float[2] z) { y = Elu(x) z = Add(y, y) }")))
    assert onnx.function_body(elu, elu.operand_types).first_op.array == 1.0
    assert onnx.function_body(add, add.operand_types) is None
