"""Text whose own types show that an op would leave its memory, or misread it, does not verify. Nor does it upstream."""

import subprocess

import pytest

from support.upstream import needs_upstream
from unspool import UnspoolError, parse_mlir

ARGUMENTS = """%t4: tensor<4xf32>, %t2: tensor<2xf32>, %t23: tensor<2x3xf32>, %t32: tensor<3x2xf32>, %tq: tensor<?xf32>,
    %t22: tensor<2x2xf32>, %bytes: tensor<4xi8>, %shape: tensor<2xindex>, %image: tensor<1x1x4x4xf32>,
    %filter: tensor<1x1x3x3xf32>, %m4: memref<4xf32>, %m2: memref<2xf32>, %m23: memref<2x3xf32>, %mq: memref<?xf32>,
    %raw: memref<64xi8>, %v: vector<4xf32>, %mask: vector<2xi1>, %f: f32, %d: f64, %i: index,
    %rows: tensor<5x1xindex>"""


def generic(read, write="i", operands="ins(%t2 : tensor<2xf32>) outs(%t4 : tensor<4xf32>)", **parts):
    parts = {"arguments": "%a: f32, %b: f32", "result": "tensor<4xf32>", "yielded": "%a : f32"} | parts
    return f"""%y = linalg.generic {{
        indexing_maps = [affine_map<(i) -> ({read})>, affine_map<(i) -> ({write})>], iterator_types = ["parallel"]
    }} {operands} {{ ^bb0({parts["arguments"]}): linalg.yield {parts["yielded"]} }} -> {parts["result"]}"""


def pad(widths, result):
    return f"%y = tensor.pad %t4 {widths} {{ ^bb0(%a: index): tensor.yield %f : f32 }} : tensor<4xf32> to {result}"


SAME = "ins(%t4 : tensor<4xf32>) outs(%t4 : tensor<4xf32>)"
GATHER = "%y = tensor.gather %t23[%rows] gather_dims([{}]) : (tensor<2x3xf32>, tensor<5x1xindex>) -> tensor<{}xf32>"


def forall(update):
    header = "%y = scf.forall (%k) = (0) to (4) step (2) shared_outs(%out = %t4) -> tensor<4xf32>"
    insertion = f"tensor.parallel_insert_slice %t2 into {update} : tensor<2xf32> into tensor<4xf32>"
    return f"{header} {{ scf.forall.in_parallel {{ {insertion} }} }}"


INVALID = [
    forall("%out[3] [2] [1]"),
    forall("%t4[0] [2] [1]"),
    GATHER.format(0, "5x2"),
    GATHER.format(2, "5x2x3"),
    "%y = tensor.generate { ^at(%k: index): tensor.yield %f : f32 } : tensor<?xf32>",
    "%y = tensor.generate { ^at(%k: index): tensor.yield %d : f64 } : tensor<4xf32>",
    "%y = tensor.bitcast %bytes : tensor<4xi8> to tensor<4xf32>",
    "%y = arith.extf %t2 : tensor<2xf32> to tensor<4xf64>",
    "%y = affine.load %m23[0] : memref<2x3xf32>",
    "%y = affine.if affine_set<(k) : (k >= 0)>(%i) -> f32 { affine.yield %f : f32 }",
    "%y:3 = affine.delinearize_index %i into (4) : index, index, index",
    "%y = tensor.extract_slice %t4[3] [4] [1] : tensor<4xf32> to tensor<4xf32>",
    "%y = tensor.extract_slice %t4[0] [3] [2] : tensor<4xf32> to tensor<3xf32>",
    "%y = tensor.extract_slice %t4[5] [%i] [1] : tensor<4xf32> to tensor<?xf32>",
    "%y = tensor.extract_slice %tq[-1] [2] [1] : tensor<?xf32> to tensor<2xf32>",
    "%y = tensor.extract_slice %t4[0] [2] [1] : tensor<4xf32> to tensor<3xf32>",
    "%y = tensor.extract_slice %t23[0] [2] [1] : tensor<2x3xf32> to tensor<2xf32>",
    "%y = tensor.extract_slice %bytes[0] [4] [1] : tensor<4xi8> to tensor<4xf32>",
    "%y = tensor.insert_slice %t2 into %t4[3] [2] [1] : tensor<2xf32> into tensor<4xf32>",
    "%y = tensor.insert_slice %t2 into %t4[0] [4] [1] : tensor<2xf32> into tensor<4xf32>",
    "%y = tensor.extract %t23[%i] : tensor<2x3xf32>",
    "%y = tensor.insert %f into %t23[%i] : tensor<2x3xf32>",
    "%y = tensor.cast %t2 : tensor<2xf32> to tensor<4xf32>",
    "%y = tensor.cast %bytes : tensor<4xi8> to tensor<4xf32>",
    "%y = tensor.collapse_shape %t23 [[0, 1]] : tensor<2x3xf32> into tensor<8xf32>",
    "%y = tensor.collapse_shape %t23 [[0]] : tensor<2x3xf32> into tensor<2xf32>",
    "%y = tensor.collapse_shape %t23 [[0, 1]] : tensor<2x3xf32> into tensor<6xf64>",
    "%y = tensor.expand_shape %t4 [[0, 1]] output_shape [2, 3] : tensor<4xf32> into tensor<2x3xf32>",
    "%y = tensor.expand_shape %bytes [[0, 1]] output_shape [2, 2] : tensor<4xi8> into tensor<2x2xf32>",
    "%y = tensor.reshape %t4(%shape) : (tensor<4xf32>, tensor<2xindex>) -> tensor<2x3xf32>",
    "%y = tensor.reshape %bytes(%shape) : (tensor<4xi8>, tensor<2xindex>) -> tensor<2x2xf32>",
    "%y = tensor.concat dim(0) %t4, %t2 : (tensor<4xf32>, tensor<2xf32>) -> tensor<5xf32>",
    "%y = tensor.concat dim(0) %t23, %t32 : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<5x2xf32>",
    "%y = tensor.concat dim(1) %t4, %t4 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>",
    "%y = tensor.concat dim(0) %t4, %bytes : (tensor<4xf32>, tensor<4xi8>) -> tensor<8xf32>",
    pad("low[1] high[1]", "tensor<5xf32>"),
    pad("low[1, 1] high[1]", "tensor<6xf32>"),
    "%y = tensor.empty() : tensor<?xf32>",
    "%y = tensor.splat %f : tensor<?xf32>",
    '%y = "tensor.from_elements"(%f, %f, %f) : (f32, f32, f32) -> tensor<2xf32>',
    "%y = bufferization.to_tensor %m2 : memref<2xf32> to tensor<4xf32>",
    "%y = bufferization.to_buffer %t2 : tensor<2xf32> to memref<4xf32>",
    generic("i"),
    generic("i + 1", operands=SAME),
    generic("2 - i", operands=SAME),
    generic("i, i", operands=SAME),
    generic("i", operands=SAME, result="tensor<8xf32>"),
    generic("i", operands="ins(%bytes : tensor<4xi8>) outs(%t4 : tensor<4xf32>)"),
    generic("i", operands=SAME, yielded="%d : f64"),
    """%y = linalg.matmul ins(%t23, %t22 : tensor<2x3xf32>, tensor<2x2xf32>)
        outs(%t22 : tensor<2x2xf32>) -> tensor<2x2xf32>""",
    "%y = linalg.add ins(%t2, %t4 : tensor<2xf32>, tensor<4xf32>) outs(%t4 : tensor<4xf32>) -> tensor<4xf32>",
    "%y = linalg.copy ins(%t2 : tensor<2xf32>) outs(%t4 : tensor<4xf32>) -> tensor<4xf32>",
    "%y = linalg.fill ins(%f : f32) outs(%t2 : tensor<2xf32>) -> tensor<4xf32>",
    """%y = linalg.conv_2d_nchw_fchw ins(%image, %filter : tensor<1x1x4x4xf32>, tensor<1x1x3x3xf32>)
        outs(%filter : tensor<1x1x3x3xf32>) -> tensor<1x1x3x3xf32>""",
    "%y = linalg.transpose ins(%t23 : tensor<2x3xf32>) outs(%t23 : tensor<2x3xf32>) permutation = [1, 0]",
    "%y = linalg.broadcast ins(%t2 : tensor<2xf32>) outs(%t23 : tensor<2x3xf32>) dimensions = [0]",
    "%y = linalg.reduce { arith.addf } ins(%t23 : tensor<2x3xf32>) outs(%t4 : tensor<4xf32>) dimensions = [0]",
    "%y = linalg.map { math.exp } ins(%t2 : tensor<2xf32>) outs(%t4 : tensor<4xf32>)",
    "%y = linalg.softmax dimension(0) ins(%t2 : tensor<2xf32>) outs(%t4 : tensor<4xf32>) -> tensor<4xf32>",
    "%y = linalg.pack %t4 inner_dims_pos = [0] inner_tiles = [2] into %t23 : tensor<4xf32> -> tensor<2x3xf32>",
    "%y = linalg.unpack %t22 inner_dims_pos = [0] inner_tiles = [3] into %t4 : tensor<2x2xf32> -> tensor<4xf32>",
    "%y = memref.load %m23[%i] : memref<2x3xf32>",
    "memref.store %f, %m23[%i] : memref<2x3xf32>",
    "%y = memref.alloc() : memref<?xf32>",
    "%y = memref.alloca() : memref<?xf32>",
    '"memref.copy"(%m4, %m2) : (memref<4xf32>, memref<2xf32>) -> ()',
    '%y = "memref.cast"(%m2) : (memref<2xf32>) -> memref<4xf32>',
    '%y = "memref.cast"(%raw) : (memref<64xi8>) -> memref<64xf32>',
    "%y = memref.collapse_shape %m23 [[0, 1]] : memref<2x3xf32> into memref<8xf32>",
    "%y = memref.expand_shape %m4 [[0, 1]] output_shape [2, 3] : memref<4xf32> into memref<2x3xf32>",
    "%y = memref.subview %m4[3] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: 3>>",
    "%y = memref.reinterpret_cast %m4 to offset: [0], sizes: [2], strides: [1] : memref<4xf32> to memref<4xf32>",
    "%y = memref.reinterpret_cast %m4 to offset: [0], sizes: [4], strides: [1] : memref<4xf32> to memref<4xf64>",
    "%y = memref.view %raw[%i][] : memref<64xi8> to memref<?xf32>",
    "%y = vector.load %m23[%i] : memref<2x3xf32>, vector<2xf32>",
    "%y = vector.load %m4[%i] : memref<4xf32>, vector<4xf64>",
    "vector.store %v, %raw[%i] : memref<64xi8>, vector<4xf32>",
    "%y = vector.maskedload %m4[%i], %mask, %v : memref<4xf32>, vector<2xi1>, vector<4xf32> into vector<4xf32>",
    "vector.maskedstore %m4[%i], %mask, %v : memref<4xf32>, vector<2xi1>, vector<4xf32>",
    "%y = vector.extract %v[4] : f32 from vector<4xf32>",
    "%y = vector.insert %f, %v[4] : f32 into vector<4xf32>",
    "%y = vector.shuffle %v, %v [8] : vector<4xf32>, vector<4xf32>",
    "%y = func.call @takes_four(%t2) : (tensor<2xf32>) -> tensor<4xf32>",
    "%y = func.call @takes_four(%t4) : (tensor<4xf32>) -> tensor<8xf32>",
    "%y = scf.for %a = %i to %i step %i iter_args(%b = %t4) -> (tensor<4xf32>) { scf.yield %t2 : tensor<2xf32> }",
    """%c = arith.constant true
    %y = scf.if %c -> (tensor<4xf32>) { scf.yield %t4 : tensor<4xf32> } else { scf.yield %t2 : tensor<2xf32> }""",
    """%c = arith.constant true
    %y = scf.while (%a = %t2) : (tensor<2xf32>) -> tensor<4xf32> { scf.condition(%c) %a : tensor<2xf32> }
    do { ^bb0(%b: tensor<4xf32>): scf.yield %b : tensor<4xf32> }""",
    "%y = scf.execute_region -> tensor<4xf32> { scf.yield %t2 : tensor<2xf32> }",
    "%y = memref.get_global @two : memref<4xf32>",
]
MISSED_UPSTREAM = [
    "%y = tensor.extract_slice %t4[1] [3] [-1] : tensor<4xf32> to tensor<3xf32>",
    "%y = tensor.collapse_shape %t23 [] : tensor<2x3xf32> into tensor<f32>",
    "%y = tensor.expand_shape %t4 [[0, 1]] output_shape [2, 3] : tensor<4xf32> into tensor<2x2xf32>",
]
VALID = [
    forall("%out[%k] [2] [1]"),
    GATHER.format(0, "5x3"),
    GATHER.format(1, "5x2x1"),
    "%y = tensor.extract_slice %t4[3] [4] [-1] : tensor<4xf32> to tensor<4xf32>",
    "%y = tensor.extract_slice %t23[1, 0] [1, 3] [1, 1] : tensor<2x3xf32> to tensor<3xf32>",
    "%y = tensor.extract_slice %tq[9] [9] [9] : tensor<?xf32> to tensor<9xf32>",
    "%y = tensor.insert_slice %t2 into %t4[1] [2] [2] : tensor<2xf32> into tensor<4xf32>",
    "%y = tensor.cast %tq : tensor<?xf32> to tensor<4xf32>",
    pad("low[1] high[%i]", "tensor<?xf32>"),
    generic("3 - i", operands=SAME),
    generic("i floordiv 2"),
    generic("i", operands="ins(%tq : tensor<?xf32>) outs(%t4 : tensor<4xf32>)"),
]


def module_with(op):
    return f"""memref.global "private" constant @two : memref<2xf32> = dense<1.0>
    func.func private @takes_four(tensor<4xf32>) -> tensor<4xf32>
    func.func @f({ARGUMENTS}) {{\n{op}\nreturn }}"""


@pytest.mark.parametrize("op", INVALID + MISSED_UPSTREAM)
def test_it_is_refused_at_its_line(op):
    with pytest.raises(UnspoolError, match=r"^test:[89]:"):
        parse_mlir(module_with(op), "test")


@pytest.mark.parametrize("op", VALID)
def test_its_valid_neighbour_is_read(op):
    assert len(list(parse_mlir(module_with(op), "test").ops)) == 3


@needs_upstream
def test_upstream_agrees():
    def is_accepted(op):
        return subprocess.run(["mlir-opt-22"], input=module_with(op).encode(), capture_output=True).returncode == 0

    assert [op for op in (*INVALID, *VALID) if is_accepted(op) != (op in VALID)] == []
