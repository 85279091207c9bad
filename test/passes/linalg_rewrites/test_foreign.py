"""What `expand-foreign-ops` compiles and upstream's runner cannot, judged by NumPy. test_upstream_ops.py has the rest."""
# ruff: noqa: E501

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import unspool
from support.models import noise


def compiled(arguments, body, results, **options):
    """`arguments` and `results` give the type of each value by its name."""
    listed = ", ".join(f"%{name}: {kind}" for name, kind in arguments.items())
    types = ", ".join(results.values())
    end = f"return {', '.join(f'%{name}' for name in results)} : {types}"
    text = f"func.func @main({listed}) -> ({types}) {{ {body} \n {end} }}"
    return unspool.compile(unspool.parse_mlir(text, "foreign.mlir"), **options)


def assert_same(found, expected):
    assert [(x.dtype, x.shape) for x in found] == [(np.asarray(x).dtype, np.shape(x)) for x in expected]
    for position, (a, b) in enumerate(zip(found, expected)):
        is_small_float = a.dtype.name.startswith("float") and a.dtype.itemsize == 1
        np.testing.assert_array_equal(*(x.astype(float) if is_small_float else x for x in (a, b)), f"result {position}")


def test_scalar_arguments_and_results():
    arguments = {"x": "tensor<3xf32>", "s": "f32", "n": "index", "b": "i1", "h": "f16", "z": "complex<f64>"}
    body = """%a = tensor.extract %x[%n] : tensor<3xf32>  %p = arith.mulf %a, %s : f32  %m = arith.addi %n, %n : index
        %q = arith.addf %h, %h : f16  %w = complex.mul %z, %z : complex<f64>"""
    model = compiled(arguments, body, {"p": "f32", "m": "index", "b": "i1", "q": "f16", "w": "complex<f64>"})
    found = model(np.float32([1, 2, 3]), 0.5, 2, True, 1.5, 1 + 2j)
    assert_same(found, [np.float32(1.5), np.int64(4), np.True_, np.float16(3), np.complex128(-3 + 4j)])


@pytest.mark.parametrize(
    ("arguments", "body", "inputs", "expected"),
    [
        ({"y": "f64"}, "", [9.0], 9.0),
        ({"s": "f64"}, "%y = math.sqrt %s : f64", [9.0], 3.0),
        ({"m": "memref<2xf64>", "i": "index"}, "%y = memref.load %m[%i] : memref<2xf64>", [np.float64([4, 5]), 1], 5.0),
    ],
    ids=["no op", "no tensor", "buffers"],
)
def test_scalars_at_any_stage(arguments, body, inputs, expected):
    assert_same(compiled(arguments, body, {"y": "f64"})(*inputs), [np.float64(expected)])


@pytest.mark.parametrize("element", ["f16", "f32", "f64"])
def test_classes_of_floats(element):
    dtype = np.dtype(f"float{element[1:]}")
    least = np.finfo(dtype).smallest_normal
    x = np.array([0, -0.0, 1, -least, least / 2, np.finfo(dtype).max, np.inf, -np.inf, np.nan], dtype)
    ops = {"nan": "math.isnan", "inf": "math.isinf", "finite": "math.isfinite", "normal": "math.isnormal"}
    body = " ".join(f"%{name} = {op} %x : tensor<9x{element}>" for name, op in ops.items())
    model = compiled({"x": f"tensor<9x{element}>"}, body, dict.fromkeys(ops, "tensor<9xi1>"))
    assert_same(model(x), [np.isnan(x), np.isinf(x), np.isfinite(x), np.isfinite(x) & (abs(x) >= least)])


def test_a_clamp():
    """MLIR 22's own expansion has the two limits the wrong way round."""
    x = np.float32([-3, -1, 0.5, 2, 7, np.nan])
    low, high = np.full(6, -1, np.float32), np.full(6, 2, np.float32)
    arguments = dict.fromkeys(["x", "low", "high"], "tensor<6xf32>")
    model = compiled(arguments, "%y = math.clampf %x to [%low, %high] : tensor<6xf32>", {"y": "tensor<6xf32>"})
    assert_same(model(x, low, high), [np.clip(x, -1, 2)])


def test_bits_and_signs():
    body = """%f = tensor.bitcast %u : tensor<?xui32> to tensor<5xf32>
        %k = builtin.unrealized_conversion_cast %u : tensor<?xui32> to tensor<?xi32>
        %twice = arith.addi %k, %k : tensor<?xi32>
        %v = tensor.bitcast %twice : tensor<?xi32> to tensor<?xui32>
        %sum = arith.addi %n, %n : tensor<4xi4>
        %w = tensor.bitcast %sum : tensor<4xi4> to tensor<4xui4>
        %c = arith.constant dense<[-8, 7]> : tensor<2xi4>"""
    results = {
        "f": "tensor<5xf32>",
        "v": "tensor<?xui32>",
        "sum": "tensor<4xi4>",
        "w": "tensor<4xui4>",
        "c": "tensor<2xi4>",
    }
    u = noise(5).view(np.uint32)
    found = compiled({"u": "tensor<?xui32>", "n": "tensor<4xi4>"}, body, results)(
        u, np.array([1, -1, 5, -8], ml_dtypes.int4)
    )
    nibbles = [np.array([2, -2, -6, 0], ml_dtypes.int4), np.array([2, 14, 10, 0], ml_dtypes.uint4)]
    assert_same(found, [u.view(np.float32), u + u, *nibbles, np.array([-8, 7], ml_dtypes.int4)])


def test_floats_of_eight_bits_and_fewer():
    body = """%a = arith.truncf %x : tensor<40xf32> to tensor<40xf8E4M3FN>
        %c = arith.constant dense<1.5> : tensor<40xf8E4M3FN>
        %product = arith.mulf %a, %c : tensor<40xf8E4M3FN>
        %wide = arith.extf %b : tensor<40xf8E5M2> to tensor<40xf16>
        %codes = arith.scaling_truncf %x, %scale : tensor<40xf32>, tensor<40xf32> to tensor<40xf4E2M1FN>
        %back = arith.scaling_extf %codes, %scale : tensor<40xf4E2M1FN>, tensor<40xf32> to tensor<40xf32>"""
    arguments = {"x": "tensor<40xf32>", "b": "tensor<40xf8E5M2>", "scale": "tensor<40xf32>"}
    results = {
        "product": "tensor<40xf8E4M3FN>",
        "wide": "tensor<40xf16>",
        "codes": "tensor<40xf4E2M1FN>",
        "back": "tensor<40xf32>",
    }
    x = noise(40) * 5
    b = x.astype(ml_dtypes.float8_e5m2)
    scale = abs(noise(40, seed=1)) + np.float32(0.5)
    power = 2 ** np.floor(np.log2(scale))
    product = (x.astype(ml_dtypes.float8_e4m3fn).astype(np.float32) * 1.5).astype(ml_dtypes.float8_e4m3fn)
    codes = (x / power).astype(ml_dtypes.float4_e2m1fn)
    expected = [product, b.astype(np.float32).astype(np.float16), codes, codes.astype(np.float32) * power]
    assert_same(compiled(arguments, body, results)(x, b, scale), expected)


def test_gather_and_scatter():
    body = """%rows = tensor.gather %x[%at] gather_dims([0, 2]) : (tensor<4x?x5xf32>, tensor<3x2xi32>) -> tensor<3x?xf32>
        %kept = tensor.gather %x[%at] gather_dims([0, 2]) : (tensor<4x?x5xf32>, tensor<3x2xi32>) -> tensor<3x1x?x1xf32>
        %new = arith.negf %rows : tensor<3x?xf32>
        %y = tensor.scatter %new into %x[%at] scatter_dims([0, 2]) unique
            : (tensor<3x?xf32>, tensor<4x?x5xf32>, tensor<3x2xi32>) -> tensor<4x?x5xf32>"""
    results = {"rows": "tensor<3x?xf32>", "kept": "tensor<3x1x?x1xf32>", "y": "tensor<4x?x5xf32>"}
    x = noise(4, 6, 5)
    at = np.int32([[3, 0], [1, 4], [1, 2]])
    rows = x[at[:, 0], :, at[:, 1]]
    y = x.copy()
    y[at[:, 0], :, at[:, 1]] = -rows
    model = compiled({"x": "tensor<4x?x5xf32>", "at": "tensor<3x2xi32>"}, body, results)
    assert_same(model(x, at), [rows, rows[:, None, :, None], y])


COMPLEX_FUNCTIONS = {
    "complex.exp": np.exp,
    "complex.expm1": np.expm1,
    "complex.log": np.log,
    "complex.log1p": lambda z: np.where(abs(z) < 1e-8, z - z * z / 2, np.log1p(z)),  # NumPy's loses a small number.
    "complex.sqrt": np.sqrt,
    "complex.tanh": np.tanh,
    "complex.sign": np.sign,
}


@pytest.mark.parametrize(
    ("element", "dtype", "tolerance"), [("f32", np.complex64, 1e-6), ("f64", np.complex128, 1e-14)]
)
def test_complex_tensors_at_the_ends_of_their_range(element, dtype, tolerance):
    of_type = f"tensor<?xcomplex<{element}>>"
    maps = [f"%y{at} = linalg.map {{ {op} }} ins(%z : T) outs(%w : T)" for at, op in enumerate(COMPLEX_FUNCTIONS)]
    body = " ".join([*maps, "%q = linalg.div ins(%z, %w : T, T) outs(%z : T) -> T"]).replace("T", of_type)
    results = dict.fromkeys([*(f"y{at}" for at in range(len(maps))), "q"], of_type)
    z = np.array([1e-9 + 2e-9j, -4 + 0j, complex(-4, -0.0), 60 - 1j, -3e30 + 4j, 1e-30 - 1e-30j, 0.3 + 1.5j], dtype)
    w = np.array([1e-30j, 3, 1e30 + 2e30j, 1j, -3e30 + 1e30j, 1e-30 + 2e-30j, 1 - 2j], dtype)
    *found, quotient = compiled({"z": of_type, "w": of_type}, body, results)(z, w)
    wide = z.astype(np.complex128)
    np.testing.assert_allclose(quotient, wide / w, tolerance)
    for y, (name, function) in zip(found, COMPLEX_FUNCTIONS.items(), strict=True):
        assert y.dtype == dtype
        np.testing.assert_allclose(y, function(wide).astype(dtype), tolerance, err_msg=name)


def test_complex_zeros_and_bits():
    body = """%zero = complex.constant [0.0 : f32, 0.0 : f32] : Z
        %root = complex.sqrt %zero : Z  %sign = complex.sign %zero : Z  %size = complex.abs %zero : Z
        %one = complex.pow %zero, %zero : Z  %none = complex.pow %zero, %z : Z  %far = complex.div %z, %zero : Z
        %bits = complex.bitcast %z : Z to i64  %again = complex.bitcast %d : f64 to Z""".replace("Z", "complex<f32>")
    results = dict.fromkeys(["root", "sign", "one", "none", "far", "again"], "complex<f32>") | {
        "size": "f32",
        "bits": "i64",
    }
    z = np.complex64(2 - 3j)
    found = compiled({"z": "complex<f32>", "d": "f64"}, body, results)(z, z.view(np.float64))
    numbers = np.complex64([0, 0, 1, 0, complex(np.inf, -np.inf), z])
    assert_same(found, [*numbers, np.float32(0), z.view(np.int64)])


def test_reductions_that_upstream_does_not_lower():
    body = """%a, %b, %c = affine.parallel (%i) = (0) to (3) reduce ("maxnumf", "minnumf", "xori") -> (f32, f32, i32) {
          %f = affine.load %x[%i] : memref<3xf32>  %k = arith.index_cast %i : index to i32
          affine.yield %f, %f, %k : f32, f32, i32 }"""
    model = compiled({"x": "memref<3xf32>"}, body, {"a": "f32", "b": "f32", "c": "i32"})
    assert_same(model(np.float32([-2, np.nan, -5])), [np.float32(-2), np.float32(-5), np.int32(3)])


def test_extremes_of_integers_with_a_sign():
    body = """%a, %b, %c, %d = affine.parallel (%i) = (0) to (2) reduce ("maxs", "mins", "maxu", "minu") -> (si8, si8, ui8, ui8) {
          %s = affine.load %x[%i] : memref<2xsi8>  %u = affine.load %y[%i] : memref<2xui8>
          affine.yield %s, %s, %u, %u : si8, si8, ui8, ui8 }"""
    model = compiled(
        {"x": "memref<2xsi8>", "y": "memref<2xui8>"}, body, {"a": "si8", "b": "si8", "c": "ui8", "d": "ui8"}
    )
    assert_same(model(np.int8([-5, 3]), np.uint8([251, 3])), [*np.int8([3, -5]), *np.uint8([251, 3])])


def test_a_model_from_onnx_imports_none_of_it():
    code = (
        "import sys, unspool; unspool.parse_mlir(unspool.print_mlir(unspool.lower('examples/scorer.onnxtxt', to='loops')));"
        "print(*(name for name in sys.modules if name.endswith(('.complex', 'dialects.affine', '.expansion')) or 'on_demand.' in name))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
