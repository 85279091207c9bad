"""Masks, lanes and dot products."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.loops import elementwise, executable, parse
from unspool.codegen.aot.objects import listing

RANDOM = np.random.default_rng(0)


def assembly(text, cpu):
    return listing(parse(text, cpu), assembly=True)


REVERSE = """
func.func @main(%x: memref<?xf32>) -> (memref<?xf32>, memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %gathered = memref.alloc(%n) : memref<?xf32>
  %scattered = memref.alloc(%n) : memref<?xf32>
  %zero = arith.constant dense<0.0> : vector<8xf32>
  %down = arith.constant dense<[-1, -2, -3, -4, -5, -6, -7, -8]> : vector<8xi32>
  scf.for %i = %c0 to %n step %c8 {
    %left = arith.subi %n, %i : index
    %mask = vector.create_mask %left : vector<8xi1>
    memref.prefetch %x[%left], read, locality<3>, data : memref<?xf32>
    %g = vector.gather %x[%left] [%down], %mask, %zero
      : memref<?xf32>, vector<8xi32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
    vector.maskedstore %gathered[%i], %mask, %g : memref<?xf32>, vector<8xi1>, vector<8xf32>
    %v = vector.maskedload %x[%i], %mask, %zero : memref<?xf32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
    vector.scatter %scattered[%left] [%down], %mask, %v : memref<?xf32>, vector<8xi32>, vector<8xi1>, vector<8xf32>
  }
  return %gathered, %scattered : memref<?xf32>, memref<?xf32>
}"""


@pytest.mark.parametrize("cpu", ["sse2", "avx2", "avx512"])
def test_masked_accesses(cpu):
    reverse = executable(REVERSE, cpu)
    for length in (0, 1, 8, 13):
        x = np.arange(length, dtype=np.float32)
        for found in reverse([x]):
            assert_array_equal(found, x[::-1])


@pytest.mark.parametrize(
    ("kind", "element", "reduce"),
    [
        ("add", "f32", np.sum),
        ("mul", "f32", np.prod),
        ("maximumf", "f32", np.max),
        ("minnumf", "f32", np.nanmin),
        ("add", "i32", np.sum),
        ("maxsi", "i32", np.max),
        ("xor", "i32", np.bitwise_xor.reduce),
    ],
)
def test_reduction(kind, element, reduce):
    x = RANDOM.integers(-5, 6, 16).astype(np.float32 if element == "f32" else np.int32)
    x[10] = np.nan if element == "f32" else 9
    body = f"""%first = vector.extract %x0[0] : {element} from T({element})
               %r = vector.reduction <{kind}>, %x0, %first : T({element}) into {element}
               %y = vector.broadcast %r : {element} to T({element})"""
    (found,) = executable(elementwise(body, [element], element, 8))([x])
    assert_array_equal(found[::8], [reduce([row[0], *row]) for row in x.reshape(2, 8)])


def test_shuffle_and_insert():
    body = """%pair = vector.shuffle %x0, %x0 [3, 2] : T(i32), T(i32)
              %mixed = vector.shuffle %pair, %x0 [0, 1, 2, 3] : vector<2xi32>, T(i32)
              %k = arith.constant 9 : i32
              %y = vector.insert %k, %mixed[3] : i32 into T(i32)"""
    assert executable(elementwise(body, ["i32"], "i32", 4))([np.arange(4, dtype=np.int32)])[0].tolist() == [3, 2, 0, 9]


def dot_product(left, right, lanes, promise=""):
    group = 4 // np.dtype(left).itemsize
    element, lines = f"i{32 // group}", []
    flat, narrow, wide = f"vector<{lanes * group}x{element}>", f"{lanes}x{group}x{element}", f"{lanes}x{group}xi32"
    for k, dtype in enumerate((left, right)):
        lines += [
            f"%b{k} = vector.bitcast %x{k} : T(i32) to {flat}",
            f"%s{k} = vector.shape_cast %b{k} : {flat} to vector<{narrow}>",
            f"%e{k} = arith.ext{'u' if dtype[0] == 'u' else 's'}i %s{k} : vector<{narrow}> to vector<{wide}>",
        ]
    maps = "affine_map<(l, k) -> (l, k)>, affine_map<(l, k) -> (l, k)>, affine_map<(l, k) -> (l)>"
    lines.append(f"""%y = vector.contract {{{promise}
                     indexing_maps = [{maps}], iterator_types = ["parallel", "reduction"]}}
                     %e0, %e1, %x2 : vector<{wide}>, vector<{wide}> into T(i32)""")
    return elementwise("\n".join(lines), ["i32"] * 3, "i32", lanes)


@pytest.mark.parametrize(("cpu", "lanes"), [("sse2", 8), ("avx2", 6), ("avx2-vnni", 16), ("avx512-vnni", 16)])
@pytest.mark.parametrize(
    ("left", "right"), [("uint8", "int8"), ("int8", "uint8"), ("int8", "int8"), ("uint8", "uint8"), ("int16", "int16")]
)
def test_dot_products_are_exact(left, right, cpu, lanes):
    group = 4 // np.dtype(left).itemsize
    a, b = (
        RANDOM.choice([np.iinfo(dtype).min, np.iinfo(dtype).max, 3], 96 * group).astype(dtype)
        for dtype in (left, right)
    )
    start = RANDOM.integers(-(2**31), 2**31, 96, np.int32)
    (found,) = executable(dot_product(left, right, lanes), cpu)([a.view(np.int32), b.view(np.int32), start])
    assert_array_equal(found, (start + (a.astype(np.int64) * b).reshape(-1, group).sum(1)).astype(np.int32))


@pytest.mark.parametrize(
    ("cpu", "left", "right", "instructions"),
    [
        ("avx512-vnni", "uint8", "int8", ["vpdpbusd"]),
        ("avx2-vnni", "int8", "uint8", ["vpdpbusd"]),
        ("avx512-vnni", "int16", "int16", ["vpdpwssd", "vpmaddwd"]),
        ("avx2", "uint8", "int8", ["vpmaddwd"]),
        ("neon-dotprod", "int8", "int8", ["sdot"]),
        ("neon-dotprod", "uint8", "uint8", ["udot"]),
    ],
)
def test_dot_products_use_the_targets_instruction(cpu, left, right, instructions):
    text = assembly(dot_product(left, right, 16), cpu)
    assert any(instruction in text for instruction in instructions)


def test_the_saturating_product_needs_a_promise():
    assert "pmaddubsw" not in assembly(dot_product("uint8", "int8", 16), "avx2")
    assert "pmaddubsw" in assembly(dot_product("uint8", "int8", 16, "unspool.pairs_fit_i16,"), "avx2")


def test_relu_is_one_instruction_on_the_widest_registers():
    body = "%zero = arith.constant dense<0.0> : T(f32)\n%y = arith.maximumf %x0, %zero fastmath<nsz> : T(f32)"
    text = assembly(elementwise(body, ["f32"], "f32", 16), "avx512")
    assert "vmaxps" in text and "zmm" in text
    assert "ymm" not in text and "vcmp" not in text


@pytest.mark.parametrize("cpu", ["sse2", "avx2", "avx512", "neon"])
@pytest.mark.parametrize("half", ["f16", "bf16"])
def test_no_conversion_calls_compiler_rt(cpu, half):
    body = f"%h = arith.truncf %x0 : T(f64) to T({half})\n%y = arith.extf %h : T({half}) to T(f64)"
    text = assembly(elementwise(body, ["f64"], "f64"), cpu)
    assert "__trunc" not in text and "__extend" not in text and "__gnu" not in text
