"""For each patch to xDSL, some text that xDSL by itself gets wrong.

When one of these tests fails, xDSL has caught up: delete the patch, and its case.
"""

import json
import subprocess
import sys

import pytest

REFUSED = "(refused)"
GENERIC = """linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
    iterator_types = ["parallel"]} outs(%t, %t : tensor<2xf32>, tensor<2xf32>) {
  ^bb0(%x: f32, %y: f32): linalg.yield %x, %y : f32, f32
} -> (tensor<2xf32>, tensor<2xf32>)"""
VALUES = {
    "b": "i1",
    "f": "f32",
    "i": "index",
    "u": "ui8",
    "v": "vector<2xf32>",
    "n": "vector<2xi32>",
    "c": "vector<2xi1>",
    "m": "memref<2xf32>",
    "t": "tensor<2xf32>",
    "s": "tensor<f32>",
    "d": "tensor<?xf32>",
    "z": "tensor<1xindex>",
    "h": "tensor<2x2xf16>",
    "o": "tensor<2x2xf32>",
}
# By the patched member: ops on the values above, and what their printed generic form must hold.
CASES = {
    "casts": ("%0 = arith.sitofp %n : vector<2xi32> to vector<2xf32>", "arith.sitofp"),
    "comparisons": ("%0 = arith.cmpf oeq, %v, %v : vector<2xf32>", "vector<2xf32>) -> vector<2xi1>"),
    "signless arithmetic": ("%0 = arith.addi %u, %u : ui8", REFUSED),
    "select": ("%0 = arith.select %c, %v, %v : vector<2xi1>, vector<2xf32>", "arith.select"),
    "generic with several results": (f"%0, %1 = {GENERIC}", "linalg.generic"),
    "parallel": ("scf.parallel (%k) = (%i) to (%i) step (%i) { scf.reduce }", "scf.parallel"),
    "for": ("%0 = scf.for %k = %i to %i step %i iter_args(%x = %f) -> f32 { scf.yield %x : f32 }", "scf.for"),
    "if": ("%0 = scf.if %b -> f32 { scf.yield %f : f32 } else { scf.yield %f : f32 }", "scf.if"),
    "while": ("scf.while : () -> () { scf.condition(%b) } do { scf.yield }", "scf.while"),
    "copy": ("memref.copy %m, %m : memref<2xf32> to memref<2xf32>", "memref.copy"),
    "hints": ("%0 = arith.divsi %n, %n exact : vector<2xi32>", "isExact"),
    "fill": ("%0 = linalg.fill ins(%i : index) outs(%z : tensor<1xindex>) -> tensor<1xindex>", "linalg.fill"),
    "transpose": (
        "%0 = linalg.transpose ins(%z : tensor<1xindex>) outs(%z : tensor<1xindex>) permutation = [0]",
        "linalg.transpose",
    ),
    "subscripts": ("%0 = affine.load %m[symbol(%i)] : memref<2xf32>", "affine.load"),
    "affine.if": ("affine.if affine_set<(d) : (d >= 0)>(%i) { }", "affine.if"),
    "affine.parallel": ("affine.parallel (%k) = (0) to (2) { }", "affine.parallel"),
    "ops on demand": ("%0 = math.erfc %f : f32", "math.erfc"),
    "global": ('memref.global "private" constant @g : memref<1xf32> = dense<1.0>', "memref.global"),
    "reshape": ("%0 = tensor.reshape %d(%z) : (tensor<?xf32>, tensor<1xindex>) -> tensor<2xf32>", "tensor.reshape"),
    "expand_shape": ("%0 = tensor.expand_shape %s [] output_shape [1] : tensor<f32> into tensor<1xf32>", "expand"),
    "memory rules": ("%0 = tensor.extract_slice %t[1] [2] [1] : tensor<2xf32> to tensor<2xf32>", REFUSED),
    "named bodies": (
        "%0 = linalg.matmul ins(%h, %h : tensor<2x2xf16>, tensor<2x2xf16>) outs(%o : tensor<2x2xf32>)"
        " -> tensor<2x2xf32>",
        "arith.extf",
    ),
    "named ops": (
        "%0 = linalg.dot ins(%t, %t : tensor<2xf32>, tensor<2xf32>) outs(%s : tensor<f32>) -> tensor<f32>",
        "linalg.dot",
    ),
    "short reductions": (
        "%0 = linalg.reduce { arith.addf } ins(%t : tensor<2xf32>) outs(%s : tensor<f32>) dimensions = [0]",
        "linalg.reduce",
    ),
    "products of symbols": ('"test.op"() {a = affine_map<()[a, b] -> (a * b)>} : () -> ()', "s0 * s1"),
    "splats": ('"test.op"() {a = dense<[0.0, -0.0]> : tensor<2xf32>} : () -> ()', "-0.0"),
    "dense printing": ('"test.op"() {a = dense<"0x0100807F"> : tensor<1xf32>} : () -> ()', "0100807F"),
    "dense parsing": ('"test.op"() {a = dense<"0x05"> : tensor<3xi1>} : () -> ()', "[true, false, true]"),
    "complex literals": ('"test.op"() {a = dense<(0x7F800000, 0.0)> : tensor<complex<f32>>} : () -> ()', "0x7f800000"),
    "arrays": ('"test.op"() {a = [1, 2]} : () -> ()', "[1, 2]"),
    "strings of any script": ('cf.assert %b, "\\C3\\A9"', "cf.assert"),
    "remf": ("%0 = arith.remf %f, %f : f32", "arith.remf"),
    "shape_cast": ("%0 = vector.shape_cast %v : vector<2xf32> to vector<1x2xf32>", "vector.shape_cast"),
    "prefetch": ("memref.prefetch %m[%i], read, locality<2>, data : memref<2xf32>", "memref.prefetch"),
    "gather": (
        "%0 = vector.gather %m[%i] [%n], %c, %v : memref<2xf32>, vector<2xi32>, vector<2xi1>, vector<2xf32>"
        " into vector<2xf32>",
        "vector.gather",
    ),
    "scatter": (
        "vector.scatter %m[%i] [%n], %c, %v : memref<2xf32>, vector<2xi32>, vector<2xi1>, vector<2xf32>",
        "vector.scatter",
    ),
}

READER = f"""
import io, json, sys
if sys.argv[1] == "patched":
    from unspool.dialects import repairs
    repairs.apply()
from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.parser import Parser
from xdsl.printer import Printer

def reprinted(text):
    context = Context()
    for name, load in get_all_dialects().items():
        context.register_dialect(name, load)
    try:
        module = Parser(context, text).parse_module()
        module.verify()
        Printer(stream := io.StringIO(), print_generic_format=True).print_op(module)
    except Exception:
        return {REFUSED!r}
    return stream.getvalue()

json.dump({{name: reprinted(text) for name, text in json.load(sys.stdin).items()}}, sys.stdout)
"""


def reprinted(how):
    """In a process of its own, since a patch cannot be taken back."""
    definitions = "".join(f'%{name} = "test.op"() : () -> {kind}\n' for name, kind in VALUES.items())
    texts = {name: definitions + ops for name, (ops, _) in CASES.items()}
    return json.loads(subprocess.check_output([sys.executable, "-c", READER, how], input=json.dumps(texts), text=True))


@pytest.fixture(scope="module")
def printed():
    return {how: reprinted(how) for how in ("patched", "plain")}


@pytest.mark.parametrize("name", CASES)
def test_xdsl_still_needs_the_patch(name, printed):
    _, wanted = CASES[name]
    assert wanted in printed["patched"][name]
    assert wanted not in printed["plain"][name]
