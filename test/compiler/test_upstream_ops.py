"""Text that someone else wrote: each upstream op that unspool accepts gives what upstream's own lowering gives."""
# ruff: noqa: E501

import itertools

import numpy as np
import pytest

import unspool
from support.models import graph_model, noise
from support.upstream import assert_both_agree, needs_upstream
from unspool import print_mlir
from unspool.codegen.llvm import modules  # noqa: F401  (it fills the table of emitters)
from unspool.codegen.llvm.function import EMITTERS
from unspool.passes.linalg_to_loops.tensor_ops import RULES

pytestmark = needs_upstream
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
    *each("%y = math.{} %a : f32 => f32", "asinh acosh atanh"),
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


@pytest.mark.parametrize("tuned", [True, False], ids=["tuned", "plain"])
@pytest.mark.parametrize(
    ("element", "values", "lines"), [("f32", FLOATS, FLOAT_LINES), ("i32", INTEGERS, INTEGER_LINES)]
)
def test_arithmetic(element, values, lines, tuned):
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
PROGRAMS = {"tensors": TENSORS, "one buffer twice": ONE_BUFFER_TWICE, "packed bits": PACKED_BITS, "vectors": VECTORS}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program(name):
    assert_both_agree(PROGRAMS[name])


def test_our_own_loops_mean_the_same_upstream():
    feed = {"x": noise(5, 37), "m": noise(5, 37, seed=1) > 0}
    nodes = "g = Greater(x, zero) b = Xor(g, m) t = Transpose(b) a = And(b, some) y = Where(a, x, zero)"
    constants = {"zero": np.float32(0), "some": noise(37) > -1}
    text = print_mlir(unspool.lower(graph_model(nodes, feed, constants, outputs=("t", "y")), "loops"), locations=False)
    assert "vector.load" in text
    assert_both_agree(text, list(feed.values()))


def test_every_op_is_in_a_case():
    covered = "\n".join([*PROGRAMS.values(), table_of("f32", FLOAT_LINES + INTEGER_LINES)])
    accepted = {*EMITTERS, *(kind.name for kind in RULES)}
    # These move no data, or are in the loops of every model that test_reference_models.py hands to upstream.
    structural = ("scf.", "cf.", "bufferization.", "memref.prefetch", "memref.dealloc", "memref.get_global")
    views = ("memref.cast", "memref.reinterpret_cast")
    assert [name for name in sorted(accepted) if name not in covered and not name.startswith(structural + views)] == []
