"""torch-mlir's text, by hand and from its own importers, against eager PyTorch and ONNX Runtime."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from torch.nn import functional as F

import unspool
from support import models
from support.models import assert_same, graph_model, run_onnx_runtime
from support.programs import Calling, arrays, noise

WHEEL = Path(__file__).parents[3] / "build" / "torch_mlir"


def compiled(text):
    return unspool.compile(unspool.parse_mlir(text))


def assert_as_eager(model, function, *inputs):
    with torch.no_grad():
        assert_same(model(*arrays(inputs)), arrays(function(*inputs)))


def test_an_unpool_with_open_sizes(tmp_path):
    (tmp_path / "unpool.mlir").write_text("""
    !X = !torch.vtensor<[?,?,?,?],f32>
    func.func @main(%x: !X, %i: !torch.vtensor<[?,?,?,?],si64>, %height: !torch.int, %width: !torch.int) -> !X {
      %size = torch.prim.ListConstruct %height, %width : (!torch.int, !torch.int) -> !torch.list<int>
      %y = torch.aten.max_unpool2d %x, %i, %size : !X, !torch.vtensor<[?,?,?,?],si64>, !torch.list<int> -> !X
      return %y : !X
    }""")
    model = unspool.compile(tmp_path / "unpool.mlir")
    for shape in [(2, 3, 7, 9), (1, 1, 4, 4)]:
        pooled, indices = F.max_pool2d(noise(*shape), 3, 1, return_indices=True)
        expected = F.max_unpool2d(pooled, indices, 3, 1, output_size=shape)
        assert_same(model(*arrays([pooled, indices, *shape[2:]])), arrays(expected))


def test_branches_loops_and_assertions_on_sizes():
    model = compiled("""
    !X = !torch.vtensor<[?],f32>
    func.func @main(%x: !X, %factor: !torch.float) -> (!X, !torch.int) {
      %0 = torch.constant.int 0
      %3 = torch.constant.int 3
      %true = torch.constant.bool true
      %low = torch.constant.float 0xFFF0000000000000
      %n = torch.aten.size.int %x, %0 : !X, !torch.int -> !torch.int
      %has_any = torch.aten.Bool.int %n : !torch.int -> !torch.bool
      torch.runtime.assert %has_any, "it is empty"
      %y:2 = torch.prim.Loop %n, %true, init(%x, %0) {
      ^bb0(%i: !torch.int, %so_far: !X, %total: !torch.int):
        %next = torch.aten.mul.Scalar %so_far, %factor : !X, !torch.float -> !X
        %sum = torch.aten.add.int %total, %i : !torch.int, !torch.int -> !torch.int
        torch.prim.Loop.condition %true, iter(%next, %sum : !X, !torch.int)
      } : (!torch.int, !torch.bool, !X, !torch.int) -> (!X, !torch.int)
      %is_long = torch.aten.gt.int %n, %3 : !torch.int, !torch.int -> !torch.bool
      %z = torch.prim.If %is_long -> (!X) {
        %filled = torch.aten.fill.Scalar %x, %low : !X, !torch.float -> !X
        torch.prim.If.yield %filled : !X
      } else {
        torch.prim.If.yield %y#0 : !X
      }
      return %z, %y#1 : !X, !torch.int
    }""")
    x = models.noise(5)
    assert_same(model(x[:3], np.array(2.0)), [x[:3] * 8, np.array(3)])
    assert_same(model(x, np.array(2.0)), [np.full(5, -np.inf, np.float32), np.array(10)])
    with pytest.raises(unspool.UnspoolError, match=r"<text>:10.*it is empty"):
        model(x[:0], np.array(2.0))


def test_lists_go_to_tensors_and_back():
    model = compiled("""
    !Sizes = !torch.vtensor<[2],si64>
    func.func @main(%x: !torch.vtensor<[?,3],f32>, %y: !Sizes) -> (!torch.vtensor<[2],f32>, !torch.list<int>) {
      %none = torch.constant.none
      %false = torch.constant.bool false
      %shape = torch.aten.size %x : !torch.vtensor<[?,3],f32> -> !torch.list<int>
      %floats = torch.aten.tensor %shape, %none, %none, %false
        : !torch.list<int>, !torch.none, !torch.none, !torch.bool -> !torch.vtensor<[2],f32>
      %entries = torch.prim.tolist(%y) : !Sizes -> !torch.list<int>
      return %floats, %entries : !torch.vtensor<[2],f32>, !torch.list<int>
    }""")
    assert_same(model(models.noise(5, 3), np.array([7, -2])), [np.float32([5, 3]), np.array(7), np.array(-2)])


def test_an_open_size_does_not_broadcast():
    model = compiled("""
    !X = !torch.vtensor<[?],f32>
    func.func @main(%x: !X, %y: !X) -> !X {
      %z = torch.aten.mul.Tensor %x, %y : !X, !X -> !X
      return %z : !X
    }""")
    x = models.noise(3)
    assert_same(model(x, x), [x * x])
    with pytest.raises(unspool.UnspoolError, match=r"aten.mul.*:4.*two sizes differ"):
        model(x, x[:1])


NARROWED = """
!X = !torch.vtensor<[?,?],f32>
func.func @main(%x: !X) -> !X {
  %0 = torch.constant.int 0
  %1 = torch.constant.int 1
  %ones = torch.prim.ListConstruct %1 : (!torch.int) -> !torch.list<int>
  %rolled = torch.aten.roll %x, %ones, %ones : !X, !torch.list<int>, !torch.list<int> -> !X
  %length = torch.aten.size.int %x, %1 : !X, !torch.int -> !torch.int
  %y = torch.aten.narrow %rolled, %0, %1, %length : !X, !torch.int, !torch.int, !torch.int -> !X
  return %y : !X
}"""


def test_what_a_decomposition_takes_for_granted_is_checked():
    """PyTorch spells `narrow` as a slice, which would stop at the end in silence."""
    model = compiled(NARROWED)
    for shape in [(5, 3), (2, 1)]:
        assert_as_eager(model, lambda x: x.roll(1, 1).narrow(0, 1, x.shape[1]), noise(*shape))
    with pytest.raises(unspool.UnspoolError, match=r"aten.narrow.*the sizes of its operands do not fit"):
        model(models.noise(3, 3))


def test_an_operator_can_be_kept(tmp_path):
    (tmp_path / "net.mlir").write_text(NARROWED)
    externals = {"aten.roll": lambda x, shifts, dims: np.roll(x, [2 * shift for shift in shifts], dims)}
    model = unspool.compile(tmp_path / "net.mlir", externals=externals)
    assert_as_eager(model, lambda x: x.roll(2, 1).narrow(0, 1, 3), noise(5, 3))


def test_a_later_refusal_names_the_line():
    text = """!T = !torch.vtensor<[2],f32>
    func.func @main(%x: !T) -> !T attributes {torch.onnx_meta.opset_version = 17 : si64} {
      %y = torch.operator "onnx.Unheard"(%x) : (!T) -> !T
      return %y : !T
    }"""
    with pytest.raises(unspool.UnspoolError, match=r"'Unheard_3' .*not supported"):
        compiled(text)


@pytest.fixture
def wheel(monkeypatch):
    if not WHEEL.exists():
        pytest.skip("torch-mlir is not installed: run `make build/torch_mlir`")
    monkeypatch.syspath_prepend(WHEEL)
    return importlib.import_module


def imported(wheel, proto, folder):
    """The path of what torch-mlir-import-onnx writes."""
    tool = wheel("torch_mlir.tools.import_onnx.__main__")
    onnx.save(proto, folder / "model.onnx")
    tool.main(tool.parse_arguments([str(folder / "model.onnx"), "-o", str(folder / "model.mlir")]))
    return folder / "model.mlir"


GRAPHS = {
    "unpooling": """(float[n,2,h,w] x) => (float[n,2,?,?] y) {
        p, i = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x)
        s = Shape(x)
        y = MaxUnpool <kernel_shape = [2, 2], strides = [2, 2]> (p, i, s)
    }""",
    "control flow": """(float[n,2,h,w] x) => (float[n,2,h,w] y, float[?] sums) <int64 three = {3}, int64 few = {40}> {
        count = Size(x)
        is_small = Less(count, few)
        z = If(is_small) <
            then_branch = a () => (float[n,2,h,w] r) { r = Relu(x) },
            else_branch = b () => (float[n,2,h,w] g) { g = Neg(x) }
        >
        y, sums = Loop(three, "", z) <body = c (int64 i, bool go, float[n,2,h,w] v)
                => (bool on, float[n,2,h,w] u, float s) {
            on = Identity(go)
            u = Add(v, x)
            s = ReduceMax <keepdims = 0> (u)
        }>
    }""",
    "a function and a sequence": """(float[n,2,h,w] x) => (float[n,2,h,w] y, float[n,1,h,w] z) <int64 one = {1}> {
        y = MeanVarianceNormalization <axes = [2, 3]> (x)
        parts = SplitToSequence <axis = 1> (x)
        z = SequenceAt(parts, one)
    }""",
    "a node of ONNX Runtime's": """(float[n,2,h,w] x) => (float[n,2,h,w] y) {
        g = com.microsoft.QuickGelu <alpha = 1.5> (x)
        y = Neg(g)
    }""",
}


@pytest.mark.filterwarnings("ignore:Found a node without a valid type")
@pytest.mark.parametrize("name", GRAPHS)
def test_what_the_importer_makes_of_onnx(wheel, tmp_path, name):
    header = '<ir_version: 9, opset_import: ["": 18, "com.microsoft": 1]>'
    proto = onnx.parser.parse_model(f"{header} graph {GRAPHS[name]}")
    model = unspool.compile(imported(wheel, proto, tmp_path))
    for shape in [(1, 2, 4, 4), (3, 2, 6, 8)]:
        x = models.noise(*shape)
        assert_same(model(x), run_onnx_runtime(proto, {"x": x}))


def test_resources_of_each_width(wheel, tmp_path):
    feed = {"x": models.noise(2, 3)}
    nibbles = np.array([-8, 7, 3]).astype("int4")
    constants = {"w": models.noise(3, 3), "q": nibbles, "scale": np.float32(0.5), "mask": np.array([True, False, True])}
    nodes = "p = MatMul(x, w) d = DequantizeLinear(q, scale) y = Where(mask, p, d)"
    proto = graph_model(nodes, feed, constants, opset=21)
    proto.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [2, 3]))
    path = imported(wheel, proto, tmp_path)
    assert path.read_text().count("dense_resource") == 4
    expected = np.where(constants["mask"], feed["x"] @ constants["w"], np.float32([-4, 3.5, 1.5]))
    assert_same(unspool.compile(path)(feed["x"]), [expected])
    exported = unspool.export_onnx(unspool.lower(path, to="onnx"))
    assert [value.name for value in exported.graph.output] == ["output_0"]
    assert_same(run_onnx_runtime(exported, {"input_0": feed["x"]}), [expected])


class Segmenter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution = torch.nn.Conv2d(3, 4, 3, padding=1)
        self.norm = torch.nn.BatchNorm2d(4)
        self.head = torch.nn.Linear(4, 5)

    def forward(self, x):
        y = self.norm(self.convolution(x)).relu()
        pooled, indices = F.max_pool2d(y, 2, return_indices=True)
        spread = torch.ops.aten.max_unpool2d(pooled, indices, y.shape[2:])
        return spread, self.head(F.adaptive_avg_pool2d(y, 1).flatten(1)).softmax(-1)


class Encoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = torch.nn.Embedding(20, 16)
        self.projection = torch.nn.Linear(16, 48)
        self.norm = torch.nn.LayerNorm(16)

    def forward(self, tokens):
        x = self.embedding(tokens)
        heads = (part.unflatten(-1, (2, 8)).transpose(1, 2) for part in self.projection(x).chunk(3, -1))
        y = F.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2).flatten(2)
        return F.gelu(self.norm(x + y))


def tokens(*shape):
    return torch.randint(20, shape, generator=torch.Generator().manual_seed(0))


NETWORKS = {
    "segmenter": (Segmenter, [noise(2, 3, 8, 8), noise(3, 3, 8, 8)], [0]),
    "encoder": (Encoder, [tokens(2, 5), tokens(3, 9)], [0, 1]),
}
FORMS = {"raw": {}, "undecomposed": {"decomposition_table": {}}, "backend contract": {"output_type": "torch"}}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", NETWORKS)
def test_what_the_importer_makes_of_a_network(wheel, name, form):
    build, inputs, axes = NETWORKS[name]
    torch.manual_seed(0)
    network = build().eval()
    sizes = (dict.fromkeys(axes, torch.export.Dim.DYNAMIC),)
    options = {"dynamic_shapes": sizes, "import_symbolic_shape_expressions": True, **FORMS[form]}
    model = compiled(str(wheel("torch_mlir.fx").export_and_import(network, inputs[0], **options)))
    for x in inputs:
        assert_as_eager(model, network, x)


def doubled_while_small(x):
    return torch.while_loop(lambda _, y: y.sum() < 100, lambda n, y: (n + 1, y * 2), (torch.tensor(0), x.abs()))


@pytest.mark.parametrize(
    "function",
    [
        doubled_while_small,
        lambda x: torch.view_as_real(torch.view_as_complex(x) * torch.tensor([1 + 2j, 3j, -1])),
        lambda x: (x.to(torch.int32) + 1, x.half() * 2, torch.zeros(2, dtype=torch.bool)),
    ],
    ids=["loop", "complex", "types"],
)
def test_what_the_importer_makes_of_a_function(wheel, function):
    x = noise(3, 2)
    assert_as_eager(compiled(str(wheel("torch_mlir.fx").export_and_import(Calling(function), x))), function, x)


@pytest.mark.parametrize("dialect", ["tm_tensor", "iree_linalg_ext"])
def test_what_other_compilers_make_of_scatter_sort_and_attention(wheel, tmp_path, dialect):
    def function(x, rows, query, is_seen):
        attended = F.scaled_dot_product_attention(query, query, query, is_seen)
        return x.index_put((rows,), x[:3], accumulate=True), *x.sort(0, descending=True), attended

    inputs = noise(5, 4), torch.tensor([4, 0, 4]), noise(1, 2, 3, 8), torch.ones(1, 2, 3, 3).tril().bool()
    output_type = "linalg-on-tensors" if dialect == "tm_tensor" else "raw"
    export = wheel("torch_mlir.fx").export_and_import
    text = str(export(Calling(function), *inputs, output_type=output_type, decomposition_table={}))
    if dialect == "iree_linalg_ext":
        pytest.importorskip("iree.compiler")
        command = [Path(sys.executable).with_name("iree-compile"), "-", "--compile-to=input"]
        text = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    assert all(f"{dialect}.{op} " in text for op in ("scatter", "sort", "attention"))
    assert_as_eager(compiled(text), function, *inputs)
