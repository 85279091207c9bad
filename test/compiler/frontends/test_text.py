"""Parsing, verifying and printing MLIR text."""

import codecs
import pickle

import numpy as np
import onnx
import pytest

import unspool
from unspool import parse_mlir, print_mlir
from unspool.dialects.core import provenance
from unspool.frontends.mlir.text import verify

TEXT = f"""func.func @f() -> tensor<40xi8> {{
  %c = arith.constant dense<{list(range(40))}> : tensor<40xi8> loc("größe"("Constant"))
  return %c : tensor<40xi8>
}}
"""


@pytest.mark.parametrize(
    "text", [TEXT.encode(), codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(), TEXT.encode("utf-16")]
)
def test_encodings(text):
    assert print_mlir(parse_mlir(text, "a.mlir")) == print_mlir(parse_mlir(TEXT, "a.mlir"))


@pytest.mark.parametrize("generic", [False, True])
def test_locations_are_kept_or_given(generic):
    printed = print_mlir(parse_mlir(TEXT, "a.mlir"), generic=generic)
    module = parse_mlir(printed, "b.mlir")
    assert [provenance.describe(op) for op in module.walk()][1:] == ["a.mlir:1", "node 'größe' (Constant)", "a.mlir:3"]
    assert print_mlir(module, generic=generic) == printed


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("", "a.mlir:1:1: "),
        ("\x1b[31m", "a.mlir:1:1: "),
        (b"// fine\n  \xff", "a.mlir:2:3: this is not UTF-8"),
        (TEXT.replace("return %c", "return %d"), "a.mlir:"),
        (TEXT.replace("-> tensor<40xi8>", "-> i8"), "a.mlir:3:3: 'func.return' op does not verify"),
        (TEXT.replace("tensor<40xi8> loc", "tensor<41xi8> loc"), "a.mlir:2:"),
        ("builtin.module {" * 2000, "a.mlir:1:"),
    ],
    ids=["empty", "escape", "binary", "undefined", "invalid", "miscounted", "deep"],
)
def test_errors_are_one_line_with_a_position(text, start):
    with pytest.raises(unspool.UnspoolError) as caught:
        parse_mlir(text, "a.mlir")
    message = str(pickle.loads(pickle.dumps(caught.value)))
    assert message.startswith(start)
    assert message.isprintable()


def test_verify_names_the_origin():
    module = parse_mlir(TEXT, "a.mlir")
    del list(module.walk())[2].properties["value"]
    with pytest.raises(unspool.UnspoolError, match=r"node 'größe' \(Constant\): 'arith.constant' op does not verify"):
        verify(module)


def test_eliding_leaves_the_module_whole():
    weights = ", ".join(map(str, range(40)))
    graph = f"g (float[40] x) => (float[40] y) <float[40] w = {{{weights}}}> {{ [sum] y = Add(x, w) }}"
    module = unspool.import_onnx(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}'))
    whole = print_mlir(module)
    elided = print_mlir(module, elide=True)
    assert "dense_resource<__elided__> : tensor<40xf32>" in elided
    assert "sum" in whole
    assert "sum" not in elided
    assert print_mlir(module) == whole
    parse_mlir(elided, "elided.mlir")


def test_a_model_in_a_nested_module_compiles():
    text = """module { module @inner { func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = "onnx.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
      return %y : tensor<2xf32>
    } } }"""
    assert unspool.compile(unspool.parse_mlir(text))(np.float32([1, -2]))[0].tolist() == [-1, 2]
