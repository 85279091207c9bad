"""Every named op of upstream's linalg: it gives upstream's numbers, and its text goes there and back."""
# ruff: noqa: E501

import re
import subprocess

import numpy as np
import pytest
from xdsl.dialects.linalg import Linalg

import unspool
from support.models import noise
from support.upstream import assert_both_agree, needs_upstream, transformed
from unspool import parse_mlir, print_mlir
from unspool.dialects.repairs.linalg.bodies import FUNCTIONS
from unspool.dialects.repairs.linalg.definitions import DEFINITIONS

pytestmark = needs_upstream
SIZES = dict(zip("bcdfghkmnwDHWKMN", (2, 3, 2, 5, 2, 3, 7, 4, 2, 4, 2, 3, 2, 3, 2, 5)))
STRIDES = {"d": 1, "h": 2, "w": 3}
DILATIONS = {"d": 2, "h": 1, "w": 2}
BEFORE_MLIR_22 = [name for name in DEFINITIONS if "_transpose_" in name]


def named(op, inputs, output, attributes="", after=None):
    """A function of one op. An input without sizes is a scalar."""
    types = [declared if "x" not in declared else f"tensor<{declared}>" for declared in inputs]
    arguments = [f"%a{at}: tensor<{declared}>" for at, declared in enumerate(inputs)]
    reads = [f"%v{at} = tensor.extract %a{at}[] : tensor<{t}>" for at, t in enumerate(inputs) if "x" not in t]
    operands = ", ".join(f"%{'a' if 'x' in declared else 'v'}{at}" for at, declared in enumerate(inputs))
    return f"""func.func @main({", ".join(arguments)}, %start: tensor<{output}>) -> tensor<{output}> {{
      {" ".join(reads)}
      %y = linalg.{op} {attributes} ins({operands} : {", ".join(types)}) outs(%start : tensor<{output}>) {f"-> tensor<{output}>" if after is None else after}
      return %y : tensor<{output}> }}"""


def from_the_table(name):
    """Upstream checks the sizes against its own maps, so a wrong table cannot agree with itself."""
    definition = DEFINITIONS[name]
    spatial = [letter for letter in definition.operands[0] if letter in STRIDES and definition.slides]
    has_steps = spatial and not re.fullmatch(r"conv_\dd", name)
    strides, dilations = (STRIDES, DILATIONS) if has_steps else (dict.fromkeys(spatial, 1),) * 2
    reach = {at: (SIZES[at] - 1) * strides[at] + (SIZES[at.upper()] - 1) * dilations[at] + 1 for at in spatial}
    is_integer = re.search(r"_q$|quantized|unsigned", name)
    *inputs, output = ([SIZES[letter] for letter in axes] for axes in definition.operands)
    inputs[0] = [reach.get(letter, SIZES[letter]) for letter in definition.operands[0]]

    def declared(sizes, integer):
        return "x".join([*map(str, sizes), integer if is_integer else "f32"])

    def steps(given):
        return f"dense<{[given[at] for at in spatial]}> : vector<{len(spatial)}xi64>"

    attributes = f"{{strides = {steps(strides)}, dilations = {steps(dilations)}}}" if has_steps else ""
    return name, [declared(sizes, "i8" if sizes else "i32") for sizes in inputs], declared(output, "i32"), attributes


def maps(*results):
    return f"indexing_maps = [{', '.join(f'affine_map<(m, n, k) -> ({own})>' for own in results)}]"


WITH_AXES = [name for name, found in DEFINITIONS.items() if found.operands and name not in BEFORE_MLIR_22]
UNARY = ["abs", "ceil", "erf", "exp", "floor", "log", "negf", "reciprocal", "round", "rsqrt", "sqrt", "square", "tanh"]
CASES = [
    *(from_the_table(name) for name in WITH_AXES if name not in ("contract", "fill_rng_2d")),
    *((op, [f"?x19x{t}"] * 2, f"?x19x{t}") for op in ("add", "mul", "max") for t in ("f32", "i1")),
    *((op, [f"19x{t}"] * 2, f"19x{t}") for op in ("sub", "min") for t in ("f32", "i8")),
    *((op, ["19xf32"] * 2, "19xf32") for op in ("div", "powf")),
    *((op, ["19xf32"], "19xf32") for op in UNARY),
    ("select", ["19xi1", "19xf32", "19xf32"], "19xf32"),
    ("fill", ["f32"], "19xf32"),
    *(("copy", [f"19x{a}"], f"19x{b}") for a, b in [("f32", "i32"), ("i8", "f32"), ("i64", "i8"), ("f64", "f32")]),
    ("copy", ["19xi8"], "19xf32", "{cast = #linalg.type_fn<cast_unsigned>}"),
    *(("matmul", [f"5x7x{a}", f"7x19x{a}"], f"5x19x{b}") for a, b in [("i8", "i32"), ("f16", "f32"), ("i1", "i1")]),
    ("matmul", ["5x7xi8", "7x19xi8"], "5x19xi32", "{cast = #linalg.type_fn<cast_unsigned>}"),
    ("matmul", ["7x5xf32", "19x7xf32"], "5x19xf32", maps("k, m", "n, k", "m, n")),
    ("contract", ["7x5xf32", "7x19xf32"], "19x5xf32", maps("k, m", "k, n", "n, m")),
    ("conv_2d_nchw_fchw", ["2x3x7x8xi8", "4x3x3x2xi16"], "2x4x5x7xi32"),
    *(("elementwise", ["19xi8"] * 2, "19xi8", f"kind=#linalg.elementwise_kind<{kind}>") for kind in FUNCTIONS if "signed" in kind and "div" not in kind),
    ("elementwise", ["7xf32"], "5x3x7xf32", "kind=#linalg.elementwise_kind<exp> " + maps("k", "m, n, k")),
    ("fill_rng_2d", ["f64", "f64", "i32"], "5x19xf32"),
    ("map", ["19xf32"] * 2, "19xf32", "{ arith.subf }", ""),
    ("map", ["19xf32"], "19xi32", "", "(%e: f32, %old: i32) { %i = arith.fptosi %e : f32 to i32 linalg.yield %i : i32 }"),
    ("reduce", ["5x3x19xf32"], "3xf32", "{ arith.subf }", "dimensions = [0, 2]"),
    ("transpose", ["5x3x19xf32"], "19x5x3xf32", "", "permutation = [2, 0, 1]"),
    ("broadcast", ["3xf32"], "5x3x19xf32", "", "dimensions = [0, 2]"),
]  # fmt: skip


def tiling(op, source, result, settings):
    return f"""func.func @main(%x: tensor<{source}>, %start: tensor<{result}>) -> tensor<{result}> {{
      %pad = arith.constant 7.0 : f32
      %y = linalg.{op} %x {settings} into %start : tensor<{source}> -> tensor<{result}>
      return %y : tensor<{result}> }}"""


def winograd(kind, variant, source, result):
    return named(f"winograd_{kind}_transform", [f"{source}xf32"], f"{result}xf32", f"fmr({variant})")


TILES = "outer_dims_perm = [2, 0, 1] inner_dims_pos = [2, 0] inner_tiles = [4, 2]"
COMPOUND = [
    named("softmax", ["3x19x5xf32"], "3x19x5xf32", "dimension(1)"),
    tiling("pack", "6x5x8xf32", "2x3x5x4x2xf32", TILES),
    tiling("pack", "5x5x7xf32", "2x3x5x4x2xf32", f"padding_value(%pad : f32) {TILES}"),
    tiling("unpack", "2x3x5x4x2xf32", "5x5x7xf32", TILES),
    *(
        text
        for outputs, taps in [(2, 3), (4, 3), (2, 5)]
        for variant, points in [(f"F_{outputs}_{taps}", outputs + taps - 1)]
        for text in (
            winograd("filter", variant, f"2x{taps}x{taps}x3", f"{points}x{points}x3x2"),
            winograd("input", variant, f"2x{outputs + points}x{points}x3", f"{points}x{points}x2x1x2x3"),
            winograd("output", variant, f"{points}x{points}x2x1x2x3", f"2x{2 * outputs}x{outputs}x3"),
        )
    ),
    winograd("input", "F_4_3", "2x1x10x3", "1x6x1x2x2x3"),
]


def op_of(text):
    return re.search(r"linalg\.(\w+)", text)[1]


def decomposed_by_upstream(text):
    op = op_of(text)
    handle = f'!transform.op<"linalg.{op}">' if "pack" in op else "!transform.any_op"
    parts = {
        "pack": '!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">',
        "unpack": '!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">, !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">',
    }
    step = f"lower_{op}" if op in parts else "decompose_interface" if op == "softmax" else "decompose_winograd_op"
    steps = f"""%op = transform.structured.match ops{{["linalg.{op}"]}} in %root : (!transform.any_op) -> {handle}
        transform.structured.{step} %op : ({handle}) -> ({parts.get(op, "!transform.any_op")})"""
    return transformed(text, steps, "--lower-affine")


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0]}-{case[2]}")
def test_a_named_op(case):
    assert_both_agree(named(*case))


@pytest.mark.parametrize("text", COMPOUND, ids=op_of)
def test_an_op_that_is_no_single_nest(text):
    # Small numbers, since upstream's matrices scale them by a thousand.
    shapes = re.findall(r"<(.*?)xf32>", re.search(r"@main\((.*?)\) ->", text)[1])
    inputs = [noise(*map(int, shape.split("x")), seed=seed) / 64 for seed, shape in enumerate(shapes)]
    assert_both_agree(text, inputs, upstream_text=decomposed_by_upstream(text))


@pytest.mark.parametrize("op", ["div", "div_unsigned"])
def test_integer_division(op):
    inputs = [np.int8([7, -7, 100, -128]), np.int8([2, 2, -3, 5]), np.zeros(4, np.int8)]
    assert_both_agree(named(op, ["4xi8"] * 2, "4xi8"), inputs)


@pytest.mark.parametrize("op", BEFORE_MLIR_22)
def test_a_transposed_product_of_older_text(op):
    a, b = noise(2, 5, 7), noise(2, 7, 3, seed=1)
    given = [a.mT.copy(), b] if op.endswith("a") else [a, b.mT.copy()]
    *inputs, expected = (x if "batch" in op else x[0] for x in (*given, a @ b))
    *types, result = ("x".join(map(str, x.shape)) + "xf32" for x in (*inputs, expected))
    (found,) = unspool.compile(parse_mlir(named(op, types, result), "old.mlir"))(*inputs, np.zeros_like(expected))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_every_op_has_a_case():
    covered = {*(case[0] for case in CASES), *map(op_of, COMPOUND), *BEFORE_MLIR_22, "div_unsigned"}
    assert {kind.name[7:] for kind in Linalg.operations} - covered == {"generic", "index", "yield"}


@pytest.mark.parametrize("generic", [False, True], ids=["custom", "generic"])
def test_the_text_goes_to_upstream_and_back(generic):
    def upstream(text):
        flags = ["--mlir-print-op-generic"] * generic
        return subprocess.run(["mlir-opt-22", *flags], input=text, text=True, stdout=subprocess.PIPE, check=True).stdout

    functions = [*(named(*case) for case in CASES), *COMPOUND]
    theirs = upstream("\n".join(text.replace("@main", f"@f{number}") for number, text in enumerate(functions)))
    assert upstream(print_mlir(parse_mlir(theirs, "theirs.mlir"), locations=False)) == theirs
