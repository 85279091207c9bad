"""Text that someone else wrote: each upstream op that unspool accepts gives what upstream's own lowering gives."""
# ruff: noqa: E501

import itertools
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects.linalg import Linalg

import unspool
from support.models import graph_model, noise
from support.upstream import assert_both_agree, needs_upstream
from unspool import parse_mlir, print_mlir
from unspool.codegen.llvm import modules  # noqa: F401  (it fills the table of emitters)
from unspool.codegen.llvm.function import EMITTERS
from unspool.passes.linalg_to_loops.tensor_ops import RULES

pytestmark = needs_upstream
SPLIT = "\n// -----\n"
FLOATS = np.float32([0, -0.0, 0.5, -1.5, 2.5, 1, -3, 7.25, np.inf, -np.inf, np.nan, 1e-3])
INTEGERS = np.int32([0, 1, -1, 2, -7, 7, 13, -100, 31, 2**31 - 1, -(2**31) + 1, 5])


def table_of(element, lines):
    """A function with one result for each line, a `%y = ...` of `%a` and `%b`, whose type follows ` => `."""
    ops, results = [], []
    for at, line in enumerate(lines):
        body, result = line.split(" => ")
        results.append(f"tensor<144x{result}>")
        ops.append(f"""%e{at} = tensor.empty() : {results[-1]}
          %r{at} = linalg.generic {{indexing_maps = [#each, #each, #each], iterator_types = ["parallel"]}}
            ins(%x, %z : tensor<144x{element}>, tensor<144x{element}>) outs(%e{at} : {results[-1]}) {{
          ^body(%a: {element}, %b: {element}, %old: {result}): {body} linalg.yield %y : {result} }} -> {results[-1]}""")
    return f"""#each = affine_map<(i) -> (i)>
      func.func @main(%x: tensor<144x{element}>, %z: tensor<144x{element}>) -> ({", ".join(results)}) {{
        {" ".join(ops)}
        return {", ".join(f"%r{at}" for at in range(len(lines)))} : {", ".join(results)} }}"""


def each(template, names):
    return [template.format(name) for name in names.split()]


FLOAT_LINES = [
    *each("%y = arith.{} %a, %b : f32 => f32", "addf subf mulf divf remf maximumf minimumf maxnumf minnumf"),
    # The reciprocal tells the two zeros apart.
    *each(
        "%m = arith.{} %a, %b : f32 %one = arith.constant 1.0 : f32 %y = arith.divf %one, %m : f32 => f32",
        "maximumf minimumf",
    ),
    *each("%y = math.{} %a, %b : f32 => f32", "atan2 copysign powf"),
    *each("%y = math.{} %a : f32 => f32", "absf ceil floor round roundeven trunc sqrt rsqrt cbrt erf exp exp2 expm1"),
    *each("%y = math.{} %a : f32 => f32", "log log10 log1p log2 sin cos tan sinh cosh tanh asin acos atan"),
    *each("%y = math.{} %a : f32 => f32", "asinh acosh atanh erfc"),
    "%y, %cosine = math.sincos %a : f32 => f32",
    "%sine, %y = math.sincos %a : f32 => f32",
    "%h = arith.truncf %a to_nearest_even : f32 to f16 %y = arith.extf %h : f16 to f32 => f32",
    *each("%y = arith.cmpf {}, %a, %b : f32 => i1", "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"),
    "%y = arith.negf %a : f32 => f32",
    "%y = math.fma %a, %b, %a : f32 => f32",
    "%n = arith.constant -3 : i32 %y = math.fpowi %a, %n : f32, i32 => f32",
    "%h = arith.truncf %a : f32 to f16 %y = arith.extf %h : f16 to f64 => f64",
    "%y = arith.bitcast %a : f32 to i32 => i32",
    *each(
        "%c = arith.constant 99.0 : f32 %m = math.absf %a : f32 %s = arith.minnumf %m, %c : f32 "
        "%y = arith.{} %s : f32 to i32 => i32",
        "fptosi fptoui",
    ),
]
# Division by zero and long shifts are undefined, so these get a second operand from 1 to 31.
SMALL = "%c1 = arith.constant 1 : i32 %c30 = arith.constant 30 : i32 %k = arith.andi %b, %c30 : i32 %s = arith.ori %k, %c1 : i32 "
INTEGER_LINES = [
    *each("%y = arith.{} %a, %b : i32 => i32", "addi subi muli andi ori xori maxsi minsi maxui minui"),
    *each(SMALL + "%y = arith.{} %a, %s : i32 => i32", "shli shrsi shrui"),
    *each(
        "%c1 = arith.constant 1 : i32 %d = arith.ori %b, %c1 : i32 %y = arith.{} %a, %d : i32 => i32",
        "divsi divui remsi remui floordivsi ceildivsi ceildivui",
    ),
    *each("%y = arith.cmpi {}, %a, %b : i32 => i1", "eq ne slt sle sgt sge ult ule ugt uge"),
    *each("%y = math.{} %a : i32 => i32", "absi ctlz cttz ctpop"),
    *each("%y = arith.{} %a : i32 to i64 => i64", "extsi extui"),
    *each("%y = arith.{} %a : i32 to f32 => f32", "sitofp uitofp"),
    *each("%low, %y = arith.{} %a, %b : i32 => i32", "mulsi_extended mului_extended"),
    "%total, %y = arith.addui_extended %a, %b : i32, i1 => i1",
    SMALL + "%y = math.ipowi %a, %s : i32 => i32",
    "%t = arith.trunci %a : i32 to i1 %y = arith.select %t, %a, %b : i32 => i32",
    "%t = arith.trunci %a : i32 to i1 %y = arith.extsi %t : i1 to i8 => i8",
    "%i = arith.index_cast %a : i32 to index %j = linalg.index 0 : index %k = arith.minui %i, %j : index "
    "%y = arith.index_cast %k : index to i64 => i64",
]


def on_indices(body, result="index"):
    """`body` makes `%r` of `%i` and `%j`, of `%d`, which is odd, and of `%n`, which is from 1 to 31."""
    casts = "%i = index.casts %a : i32 to index %j = index.castu %b : i32 to index %n = arith.index_castui %s : i32 to index"
    odd = "%o = arith.ori %b, %c1 : i32 %d = index.casts %o : i32 to index"
    end = "%y = index.casts %r : index to i64" if result == "index" else f"%y = arith.extui %r : {result} to i64"
    return f"{SMALL} {casts} {odd} {body} {end} => i64"


INDEX_LINES = [
    *map(on_indices, each("%r = index.{} %i, %j", "add sub mul and or xor maxs maxu mins minu")),
    *map(on_indices, each("%r = index.{} %i, %d", "divs divu ceildivs ceildivu floordivs rems remu")),
    *map(on_indices, each("%r = index.{} %i, %n", "shl shrs shru")),
    *(on_indices(line, "i1") for line in each("%r = index.cmp {}(%i, %d)", "eq sle ugt")),
    on_indices("%width = index.sizeof %three = index.constant 3 %r = index.mul %width, %three"),
    on_indices("%r = index.bool.constant true", "i1"),
]


def in_floats(element, body, result=None):
    """`body` makes `%r` of `%p` and `%q`, with `T` for their type."""
    end = f"%y = arith.extui %r : {result} to i32 => i32" if result else "%y = arith.extf %r : T to f32 => f32"
    return f"%p = arith.truncf %a : f32 to T %q = arith.truncf %b : f32 to T {body} {end}".replace("T", element)


HALF_LINES = [
    line
    for element in ("f16", "bf16")
    for line in (
        *(in_floats(element, body) for body in each("%r = arith.{} %p, %q : T", "addf divf maximumf")),
        in_floats(element, "%m = arith.mulf %p, %q : T %n = arith.negf %m : T %r = math.fma %p, %q, %n : T"),
        in_floats(element, "%r = math.sqrt %p : T"),
        in_floats(element, "%r = math.exp %p : T"),
        in_floats(element, "%r = arith.cmpf ult, %p, %q : T", "i1"),
        in_floats(element, "%k = arith.bitcast %q : T to i16 %r = arith.sitofp %k : i16 to T"),
    )
]


def in_bits(bits, body, result="T"):
    """`body` makes `%r` of `%p` and `%q`, of `%d`, which is odd, and of `%n`, which is 0 or 1."""
    start = "%p = arith.trunci %a : i32 to T %q = arith.trunci %b : i32 to T %one = arith.constant 1 : T"
    others = "%d = arith.ori %q, %one : T %n = arith.andi %q, %one : T"
    return f"{start} {others} {body} %y = arith.extui %r : {result} to i64 => i64".replace("T", f"i{bits}")


NIBBLES = np.int32([0, 1, -1, 2, -7, 7, 13, 8, 4, 0x7FF, -0x7FF, 0x12345])
NARROW_LINES = [
    *(in_bits(4, body) for body in each("%r = arith.{} %p, %q : T", "addi subi muli maxsi minui")),
    *(in_bits(4, body) for body in each("%r = arith.{} %p, %d : T", "divui remsi remui ceildivui")),
    *(in_bits(4, body) for body in each("%r = arith.{} %p, %n : T", "shli shrsi shrui")),
    *(in_bits(4, body, "i1") for body in each("%r = arith.cmpi {}, %p, %q : T", "eq slt ult")),
    in_bits(4, "%r = math.ctpop %p : T"),
    in_bits(4, "%r = arith.extsi %p : T to i6", "i6"),
    in_bits(4, "%r = arith.trunci %p : T to i2", "i2"),
    in_bits(4, "%f = arith.sitofp %p : T to f32 %r = arith.bitcast %f : f32 to i32", "i32"),
    in_bits(4, "%f = arith.uitofp %p : T to f32 %r = arith.fptoui %f : f32 to T"),
    in_bits(4, "%i = arith.index_cast %p : T to index %r = arith.index_cast %i : index to i12", "i12"),
    in_bits(4, "%i = arith.index_castui %p : T to index %r = arith.index_castui %i : index to i8", "i8"),
    *(in_bits(12, body) for body in each("%r = arith.{} %p, %d : T", "muli divsi floordivsi")),
    in_bits(12, "%r = math.absi %p : T"),
    in_bits(24, "%m = arith.muli %p, %q : T %r = arith.shrsi %m, %one : T"),
]


def on_complex(body):
    """`body` makes `%r` of `%p` and `%q`. The result has both of its parts, so that a swap of them would show."""
    start = "%h = arith.constant 0.375 : f32 %c = arith.mulf %a, %h : f32 %d = arith.subf %h, %b : f32"
    numbers = "%p = complex.create %a, %b : Z %q = complex.create %d, %c : Z"
    end = "%re = complex.re %r : Z %im = complex.im %r : Z %y = math.fma %im, %h, %re : f32"
    return f"{start} {numbers} {body} {end} => f32".replace("Z", "complex<f32>")


def as_real(body):
    return on_complex(f"{body} %r = complex.create %v, %h : Z")


PARTS = np.float32([0.25, -0.5, 0.75, -1.25, 1.5, -2, 2.25, 1e-3, -1e-2, 1.125, -0.875, 0.0625])
COMPLEX_LINES = [
    *map(on_complex, each("%r = complex.{} %p, %q : Z", "add sub mul div pow atan2")),
    *map(on_complex, each("%r = complex.{} %p : Z", "conj cos exp expm1 log log1p neg rsqrt sign sin sqrt tan tanh")),
    *map(as_real, each("%v = complex.{} %p : Z", "abs angle")),
    *map(
        as_real,
        each("%u = complex.create %b, %a : Z %e = complex.{} %p, %u : Z %v = arith.uitofp %e : i1 to f32", "eq neq"),
    ),
    on_complex("%n = arith.constant 3 : i32 %r = complex.powi %p, %n : Z, i32"),
]
TABLES = {
    "floats": ("f32", FLOATS, FLOAT_LINES),
    "integers": ("i32", INTEGERS, INTEGER_LINES),
    "indices": ("i32", INTEGERS, INDEX_LINES),
    "half floats": ("f32", FLOATS * np.float32(1.1), HALF_LINES),
    "narrow integers": ("i32", NIBBLES, NARROW_LINES),
    "complex numbers": ("f32", PARTS, COMPLEX_LINES),
}


@pytest.mark.parametrize(
    ("name", "tuned"), [*((name, True) for name in TABLES), ("floats", False), ("integers", False)]
)
def test_arithmetic(name, tuned):
    element, values, lines = TABLES[name]
    pairs = np.array(list(itertools.product(values, values)), values.dtype)
    assert_both_agree(table_of(element, lines), [pairs[:, 0].copy(), pairs[:, 1].copy()], tuned=tuned)


TENSORS = """
func.func @main(%x: tensor<?x4x6xf32>, %s: tensor<4xf32>) -> (tensor<6x?x4xf32>, tensor<4xf32>, tensor<5x4xf32>,
    tensor<2x3xf32>, tensor<?x4x6xf32>, tensor<9xf32>, tensor<8xf32>, tensor<?x2x12xf32>, tensor<2x2xf32>, tensor<2xf32>) {
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?x4x6xf32>
  %e0 = tensor.empty(%n) : tensor<6x?x4xf32>
  %turned = linalg.transpose ins(%x : tensor<?x4x6xf32>) outs(%e0 : tensor<6x?x4xf32>) permutation = [2, 0, 1]
  %reduced = linalg.reduce ins(%x : tensor<?x4x6xf32>) outs(%s : tensor<4xf32>) dimensions = [0, 2]
    (%in: f32, %so_far: f32) { %d = arith.subf %so_far, %in : f32 linalg.yield %d : f32 }
  %e1 = tensor.empty() : tensor<5x4xf32>
  %wide = linalg.broadcast ins(%s : tensor<4xf32>) outs(%e1 : tensor<5x4xf32>) dimensions = [0]
  %part = tensor.extract_slice %x[1, 1, 0] [1, 2, 3] [1, 2, 2] : tensor<?x4x6xf32> to tensor<2x3xf32>
  %moved = tensor.insert_slice %part into %x[0, 0, 1] [2, 1, 3] [2, 1, 2] : tensor<2x3xf32> into tensor<?x4x6xf32>
  %padded = tensor.pad %s low[2] high[3] { ^at(%i: index):
    %k = arith.index_cast %i : index to i32  %f = arith.sitofp %k : i32 to f32  tensor.yield %f : f32
  } : tensor<4xf32> to tensor<9xf32>
  %joined = tensor.concat dim(0) %s, %reduced : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
  %flat = tensor.collapse_shape %x [[0], [1, 2]] : tensor<?x4x6xf32> into tensor<?x24xf32>
  %split = tensor.expand_shape %flat [[0], [1, 2]] output_shape [%n, 2, 12] : tensor<?x24xf32> into tensor<?x2x12xf32>
  %shape = arith.constant dense<2> : tensor<2xi64>
  %v = tensor.extract %s[%c1] : tensor<4xf32>
  %set = tensor.insert %v into %s[%c0] : tensor<4xf32>
  %open = tensor.cast %set : tensor<4xf32> to tensor<?xf32>
  %square = tensor.reshape %open(%shape) : (tensor<?xf32>, tensor<2xi64>) -> tensor<2x2xf32>
  %same = tensor.splat %v : tensor<2xf32>
  %w = tensor.extract %same[%c1] : tensor<2xf32>
  %pair = tensor.from_elements %w, %v : tensor<2xf32>
  return %turned, %reduced, %wide, %part, %moved, %padded, %joined, %split, %square, %pair : tensor<6x?x4xf32>,
    tensor<4xf32>, tensor<5x4xf32>, tensor<2x3xf32>, tensor<?x4x6xf32>, tensor<9xf32>, tensor<8xf32>,
    tensor<?x2x12xf32>, tensor<2x2xf32>, tensor<2xf32>
}"""
ONE_BUFFER_TWICE = """
func.func private @shift(%to: memref<8xf32>, %from: memref<8xf32>) {
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %c8 step %c1 {
    %first = memref.load %from[%c0] : memref<8xf32>
    %own = memref.load %from[%i] : memref<8xf32>
    %sum = arith.addf %first, %own : f32
    memref.store %sum, %to[%i] : memref<8xf32>
  }
  return
}
func.func @main(%x: memref<8xf32>) -> memref<8xf32> {
  %y = memref.alloc() : memref<8xf32>
  "memref.copy"(%x, %y) : (memref<8xf32>, memref<8xf32>) -> ()
  func.call @shift(%y, %y) : (memref<8xf32>, memref<8xf32>) -> ()
  return %y : memref<8xf32>
}"""
PACKED_BITS = """
func.func @main(%x: memref<16xi8>) -> memref<16xi8> {
  %c0 = arith.constant 0 : index
  %zeros = arith.constant dense<0> : vector<8xi8>
  %bits = memref.alloc() : memref<16xi1>
  %y = memref.alloc() : memref<16xi8>
  %c8 = arith.constant 8 : index
  %v = vector.load %x[%c0] : memref<16xi8>, vector<8xi8>
  %flags = arith.cmpi sgt, %v, %zeros : vector<8xi8>
  %c1 = arith.constant 1 : index
  %none = arith.constant dense<false> : vector<8xi1>
  vector.store %flags, %bits[%c0] : memref<16xi1>, vector<8xi1>
  vector.store %none, %bits[%c1] : memref<16xi1>, vector<8xi1>
  %again = vector.load %bits[%c0] : memref<16xi1>, vector<8xi1>
  %wide = arith.extui %again : vector<8xi1> to vector<8xi8>
  vector.store %wide, %y[%c0] : memref<16xi8>, vector<8xi8>
  vector.store %zeros, %y[%c8] : memref<16xi8>, vector<8xi8>
  return %y : memref<16xi8>
}"""
VECTORS = """
func.func @main(%x: memref<?x8xf32>, %n: memref<8xi32>) -> (memref<8x8xf32>, memref<8xi32>) {
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index  %c4 = arith.constant 4 : index  %c5 = arith.constant 5 : index
  %c8 = arith.constant 8 : index
  %y = memref.alloc() : memref<8x8xf32>
  %m = memref.alloc() : memref<8xi32>
  %a = vector.load %x[%c0, %c0] : memref<?x8xf32>, vector<8xf32>
  scf.parallel (%i) = (%c0) to (%c8) step (%c1) { vector.store %a, %y[%i, %c0] : memref<8x8xf32>, vector<8xf32> }
  %rows = memref.dim %x, %c0 : memref<?x8xf32>
  %mask = vector.create_mask %rows : vector<8xi1>
  %b = vector.maskedload %x[%c1, %c2], %mask, %a : memref<?x8xf32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
  %mixed = vector.shuffle %a, %b [9, 0, 15, 3, 8, 8, 1, 10] : vector<8xf32>, vector<8xf32>
  %fused = vector.fma %a, %b, %mixed : vector<8xf32>
  vector.maskedstore %y[%c1, %c1], %mask, %fused : memref<8x8xf32>, vector<8xi1>, vector<8xf32>
  %at = arith.constant dense<[5, 0, 9, 1, 2, 3, 4, 6]> : vector<8xi32>
  %picked = vector.gather %x[%c1, %c0] [%at], %mask, %b : memref<?x8xf32>, vector<8xi32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
  vector.scatter %y[%c2, %c0] [%at], %mask, %picked : memref<8x8xf32>, vector<8xi32>, vector<8xi1>, vector<8xf32>
  %lane = vector.extract %b[2] : f32 from vector<8xf32>
  %most = vector.reduction <maximumf>, %a, %lane : vector<8xf32> into f32
  %sum = vector.reduction <add>, %b : vector<8xf32> into f32
  %all = vector.broadcast %most : f32 to vector<8xf32>
  %set = vector.insert %sum, %all[5] : f32 into vector<8xf32>
  vector.store %set, %y[%c4, %c0] : memref<8x8xf32>, vector<8xf32>
  %k = vector.load %n[%c0] : memref<8xi32>, vector<8xi32>
  %bytes = vector.bitcast %k : vector<8xi32> to vector<32xi8>
  %words = arith.extsi %bytes : vector<32xi8> to vector<32xi32>
  %quads = vector.shape_cast %words : vector<32xi32> to vector<8x4xi32>
  %dots = vector.contract {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>,
    affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]} %quads, %quads, %k
    : vector<8x4xi32>, vector<8x4xi32> into vector<8xi32>
  vector.store %dots, %m[%c0] : memref<8xi32>, vector<8xi32>
  %raw = memref.alloca() : memref<64xi8>
  %view = memref.view %raw[%c8][] : memref<64xi8> to memref<2x4xf32>
  %flat = memref.collapse_shape %view [[0, 1]] : memref<2x4xf32> into memref<8xf32>
  vector.store %fused, %flat[%c0] : memref<8xf32>, vector<8xf32>
  %tall = memref.expand_shape %flat [[0, 1]] output_shape [4, 2] : memref<8xf32> into memref<4x2xf32>
  %last = memref.load %tall[%c3, %c1] : memref<4x2xf32>
  memref.store %last, %y[%c5, %c5] : memref<8x8xf32>
  return %y, %m : memref<8x8xf32>, memref<8xi32>
}"""
MAP = """
func.func @main(%x: tensor<4xf32>, %y: tensor<4xf32>, %z: tensor<4xf32>) -> tensor<4xf32> {
  %difference = linalg.map { arith.subf } ins(%x, %y : tensor<4xf32>, tensor<4xf32>) outs(%z : tensor<4xf32>)
  return %difference : tensor<4xf32>
}"""
PROGRAMS = {"tensors": TENSORS, "one buffer twice": ONE_BUFFER_TWICE, "packed bits": PACKED_BITS, "vectors": VECTORS}
PROGRAMS["map"] = MAP
PROGRAMS |= {path.stem: path.read_text() for path in sorted((Path(__file__).parent / "Inputs/upstream").glob("*.mlir"))}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program(name):
    assert_both_agree(PROGRAMS[name])


@pytest.mark.parametrize("name", ["affine", "complex_tensors", "forall", "map"])
def test_a_program_without_tuning(name):
    assert_both_agree(PROGRAMS[name], tuned=False)


@pytest.mark.parametrize("generic", [[], ["--mlir-print-op-generic"]], ids=["custom", "generic"])
def test_the_text_goes_to_upstream_and_back(generic):
    """What upstream prints is read, and upstream reads in our print of it what it had."""

    def reprinted(text):
        command = ["mlir-opt-22", "--split-input-file", *generic]
        return subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout

    tables = [table_of("i32", INDEX_LINES[::3]), table_of("f32", FLOAT_LINES[-20:] + COMPLEX_LINES[-1:])]
    theirs = reprinted(
        SPLIT.join([*tables, *(PROGRAMS[name] for name in ("affine", "control", "forall", "whole_tensors"))])
    )
    ours = SPLIT.join(print_mlir(parse_mlir(part), locations=False) for part in theirs.split(SPLIT))
    assert reprinted(ours) == theirs


def test_our_own_loops_mean_the_same_upstream():
    feed = {"x": noise(5, 37), "m": noise(5, 37, seed=1) > 0}
    nodes = "g = Greater(x, zero) b = Xor(g, m) t = Transpose(b) a = And(b, some) y = Where(a, x, zero)"
    constants = {"zero": np.float32(0), "some": noise(37) > -1}
    text = print_mlir(unspool.lower(graph_model(nodes, feed, constants, outputs=("t", "y")), "loops"), locations=False)
    assert "vector.load" in text
    assert_both_agree(text, list(feed.values()))


PRELUDE = """%i = arith.constant 1 : index  %f = arith.constant 1.0 : f32  %b = arith.constant true
    %row = memref.alloc() : memref<4xf32>  %tag = memref.alloc() : memref<1xi32>  %far = memref.alloc() : memref<4xf32, 1>
    %v = vector.load %m[%i, %i] : memref<4x4xf32>, vector<4xf32>  %mask = vector.create_mask %i : vector<4xi1>
    %w = vector.broadcast %v : vector<4xf32> to vector<4x4xf32>"""
STRIDED = "memref<4x4xf32, strided<[1, 4]>>"
KEEP_V = "vector.store %y, %row[%i] : memref<4xf32>, vector<4xf32>"
KEEP_I = "%n = arith.index_cast %y : index to i32  memref.store %n, %tag[%i] : memref<1xi32>"
REFUSED = {
    "affine.dma_start": "affine.dma_start %row[0], %far[0], %tag[0], %i : memref<4xf32>, memref<4xf32, 1>, memref<1xi32>",
    "affine.dma_wait": "affine.dma_wait %tag[0], %i : memref<1xi32>",
    "affine.prefetch": "affine.prefetch %row[0], read, locality<2>, data : memref<4xf32>",
    "cf.br": "cf.br ^end ^end:",
    "cf.cond_br": "cf.cond_br %b, ^end, ^end ^end:",
    "cf.switch": "%k = arith.constant 1 : i32 cf.switch %k : i32, [default: ^end, 2: ^end] ^end:",
    "memref.atomic_rmw": "%y = memref.atomic_rmw addf %f, %row[%i] : (f32, memref<4xf32>) -> f32",
    "memref.distinct_objects": "%y = memref.distinct_objects %row : memref<4xf32>",
    "memref.dma_start": "memref.dma_start %row[%i], %far[%i], %i, %tag[%i] : memref<4xf32>, memref<4xf32, 1>, memref<1xi32>",
    "memref.dma_wait": "memref.dma_wait %tag[%i], %i : memref<1xi32>",
    "memref.extract_aligned_pointer_as_index": f"%y = memref.extract_aligned_pointer_as_index %row : memref<4xf32> -> index {KEEP_I}",
    "memref.extract_strided_metadata": f"%base, %offset, %y, %stride = memref.extract_strided_metadata %row : memref<4xf32> -> memref<f32>, index, index, index {KEEP_I}",
    "memref.generic_atomic_rmw": "%y = memref.generic_atomic_rmw %row[%i] : memref<4xf32> { ^old(%x: f32): memref.atomic_yield %x : f32 }",
    "memref.memory_space_cast": "%y = memref.memory_space_cast %row : memref<4xf32> to memref<4xf32, 1> memref.store %f, %y[%i] : memref<4xf32, 1>",
    "memref.realloc": "%y = memref.realloc %row : memref<4xf32> to memref<8xf32>",
    "memref.reshape": "%y = memref.reshape %m(%tag) : (memref<4x4xf32>, memref<1xi32>) -> memref<?xf32>",
    "memref.subview": "%y = memref.subview %row[1] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: 1>> memref.store %f, %y[%i] : memref<2xf32, strided<[1], offset: 1>>",
    "memref.transpose": f"%y = memref.transpose %m (i, j) -> (j, i) : memref<4x4xf32> to {STRIDED}",
    "vector.compressstore": "vector.compressstore %row[%i], %mask, %v : memref<4xf32>, vector<4xi1>, vector<4xf32>",
    "vector.constant_mask": "%y = vector.constant_mask [3] : vector<4xi1>",
    "vector.deinterleave": "%y:2 = vector.deinterleave %v : vector<4xf32> -> vector<2xf32>",
    "vector.expandload": "%y = vector.expandload %row[%i], %mask, %v : memref<4xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>",
    "vector.extract_strided_slice": "%y = vector.extract_strided_slice %v {offsets = [1], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>",
    "vector.from_elements": "%y = vector.from_elements %f, %f : vector<2xf32>",
    "vector.insert_strided_slice": "%y = vector.insert_strided_slice %v, %w {offsets = [1, 0], strides = [1]} : vector<4xf32> into vector<4x4xf32>",
    "vector.interleave": "%y = vector.interleave %v, %v : vector<4xf32> -> vector<8xf32>",
    "vector.mask": "%y = vector.mask %mask { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32",
    "vector.multi_reduction": "%y = vector.multi_reduction <add>, %w, %v [0] : vector<4x4xf32> to vector<4xf32>",
    "vector.outerproduct": "%y = vector.outerproduct %v, %v : vector<4xf32>, vector<4xf32>",
    "vector.print": "vector.print %f : f32",
    "vector.scalable.extract": "%s = arith.constant dense<1.0> : vector<[4]xf32> %y = vector.scalable.extract %s[0] : vector<4xf32> from vector<[4]xf32>",
    "vector.scalable.insert": "%s = arith.constant dense<1.0> : vector<[4]xf32> %y = vector.scalable.insert %v, %s[0] : vector<4xf32> into vector<[4]xf32>",
    "vector.scan": "%y:2 = vector.scan <add>, %w, %v {inclusive = true, reduction_dim = 0 : i64} : vector<4x4xf32>, vector<4xf32>",
    "vector.step": "%y = vector.step : vector<4xindex>",
    "vector.to_elements": "%y:4 = vector.to_elements %v : vector<4xf32>",
    "vector.transfer_read": f"%y = vector.transfer_read %m[%i, %i], %f : memref<4x4xf32>, vector<4xf32> {KEEP_V}",
    "vector.transfer_write": "vector.transfer_write %v, %row[%i] : vector<4xf32>, memref<4xf32>",
    "vector.transpose": "%y = vector.transpose %w, [1, 0] : vector<4x4xf32> to vector<4x4xf32>",
    "vector.type_cast": "%y = vector.type_cast %row : memref<4xf32> to memref<vector<4xf32>>",
    "vector.vscale": "%y = vector.vscale",
}
"""A valid use of each op that does not compile. The manual names these too."""
INSIDE_REFUSED = {"memref.atomic_yield", "vector.yield"}


def using(op):
    return (
        f"func.func @main(%m: memref<4x4xf32>) -> memref<4x4xf32> {{ {PRELUDE}\n {op}\n return %m : memref<4x4xf32> }}"
    )


@pytest.mark.parametrize("generic", [[], ["--mlir-print-op-generic"]], ids=["custom", "generic"])
def test_any_other_op_is_refused_by_its_name(generic):
    command = ["mlir-opt-22", "--split-input-file", *generic]
    texts = subprocess.check_output(command, input=SPLIT.join(map(using, REFUSED.values())), text=True).split(SPLIT)
    for name, text in zip(REFUSED, texts, strict=True):
        # The generic form of a print spells an attribute of that op alone, which is refused first.
        named = "vector.punctuation" if generic and name == "vector.print" else name
        with pytest.raises(unspool.UnspoolError, match=rf"(?s)foreign\.mlir:\d+.*{named}"):
            unspool.compile(parse_mlir(text, "foreign.mlir"))


DIALECTS = ("affine", "arith", "cf", "complex", "index", "linalg", "math", "memref", "scf", "tensor", "vector")


def upstream_ops():
    """No command lists them. So these are the strings in upstream's library that its parser takes for ops."""
    library = Path("/usr/lib/llvm-22/lib/libMLIR.so.22.1").read_bytes()
    strings = {
        found.decode()
        for name in DIALECTS
        for found in re.findall(rf"{name}\.[a-z][a-z0-9_.]*(?=\0)".encode(), library)
    }
    errors = subprocess.run(
        ["mlir-opt-22", "--split-input-file"], input=SPLIT.join(strings), text=True, capture_output=True
    ).stderr
    return strings - set(re.findall(r"custom op '(.*?)' is unknown", errors))


def names_in(text):
    return set(re.findall(r"\b[a-z]+\.[a-z0-9_.]+", text))


def test_every_op_is_in_a_case():
    compared = names_in("\n".join([*PROGRAMS.values(), *(line for _, _, lines in TABLES.values() for line in lines)]))
    # Upstream cannot run some ops, and NumPy judges those.
    compared |= names_in((Path(__file__).parents[1] / "passes/linalg_rewrites/test_foreign.py").read_text())
    compared |= {kind.name for kind in Linalg.operations}  # test_named_ops.py has a case for each.
    # These move no data, or are in the loops of every model that test_reference_models.py hands to upstream.
    compared |= {"scf.while", "scf.condition", "cf.assert", "bufferization.to_buffer", "bufferization.to_tensor"}
    compared |= {f"memref.{name}" for name in ("prefetch", "dealloc", "global", "get_global", "reinterpret_cast")}
    ours = {*EMITTERS, *(kind.name for kind in RULES)}
    theirs = upstream_ops()
    assert len(theirs) > 300
    assert sorted((ours | theirs) - compared - REFUSED.keys() - INSIDE_REFUSED) == []
