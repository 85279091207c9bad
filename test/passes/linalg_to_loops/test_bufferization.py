"""The plain road computes what NumPy does, and treats memory properly."""

import shutil
import subprocess

import numpy as np
import pytest

import unspool
from support.strict_interpreter import StrictInterpreter
from support.tensor_programs import Program, T
from unspool import parse_mlir, print_mlir
from unspool.frontends.mlir.text import make_context, verify
from unspool.passes import load_pass

A, B = np.array([3, 1, 4, 1, 5]), np.array([2, 7])


def plain_loops(text):
    module = parse_mlir(text, "test.mlir")
    for step in (load_pass("bufferize")(), load_pass("linalg-to-plain-loops")(), load_pass("plan-threads")(grain=2)):
        step.apply(make_context(), module)
        verify(module)
    return module


def assert_same(actual, expected):
    for found, wanted in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(found, wanted, strict=True)


def run(text, *inputs):
    return unspool.compile(parse_mlir(text, "test.mlir"), tuned=False)(*inputs)


@pytest.mark.parametrize("seed", [*range(60), 1013])
def test_random_program_uses_memory_properly(seed):
    program = Program(seed)
    module = plain_loops(program.text)
    for inputs in ((A, B, np.array(0)), (B, A, np.array(1)), (A + 1, B, np.array(3))):
        assert_same(StrictInterpreter(module).run(*inputs), program.evaluate(*inputs))


@pytest.mark.parametrize("seed", range(100, 106))
def test_random_program_runs_natively(seed):
    program = Program(seed)
    model = unspool.compile(parse_mlir(program.text, "test.mlir"), tuned=False)
    for inputs in ((A, B, np.array(2)), (np.arange(100_001), np.arange(70_000) % 7, np.array(1))):
        assert_same(model(*inputs), program.evaluate(*inputs))


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="mlir-opt-22 is not installed")
def test_upstream_accepts_random_programs():
    texts = [print_mlir(unspool.lower(parse_mlir(Program(seed).text, "test.mlir"), "loops")) for seed in range(8)]
    command = ["mlir-opt-22", "--split-input-file"]
    result = subprocess.run(command, input="// -----\n".join(texts), text=True, capture_output=True, timeout=120)
    assert result.returncode == 0, result.stderr


def test_long_chain_of_updates_copies_once():
    count = 3000
    steps = "\n".join(f"%t{k + 1} = tensor.insert %v into %t{k}[%i] : {T}" for k in range(count))
    module = plain_loops(f"func.func @main(%t0: {T}, %v: i64, %i: index) -> {T} {{ {steps} return %t{count} : {T} }}")
    interpreter = StrictInterpreter(module)
    assert_same(interpreter.run(A, 9, 2), [np.array([3, 1, 9, 1, 5])])
    assert interpreter.copied_elements == len(A)


def test_named_ops():
    text = """
    func.func @main(%a: tensor<?x6xf32>, %b: tensor<5x6xf32>, %bias: tensor<5xf32>)
        -> (tensor<?x5xf32>, tensor<5xf32>) {
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0.0 : f32
      %n = tensor.dim %a, %c0 : tensor<?x6xf32>
      %e65 = tensor.empty() : tensor<6x5xf32>
      %en5 = tensor.empty(%n) : tensor<?x5xf32>
      %e5 = tensor.empty() : tensor<5xf32>
      %t = linalg.transpose ins(%b : tensor<5x6xf32>) outs(%e65 : tensor<6x5xf32>) permutation = [1, 0]
      %wide = linalg.broadcast ins(%bias : tensor<5xf32>) outs(%en5 : tensor<?x5xf32>) dimensions = [0]
      %y = linalg.matmul ins(%a, %t : tensor<?x6xf32>, tensor<6x5xf32>) outs(%wide : tensor<?x5xf32>) -> tensor<?x5xf32>
      %z = linalg.mul ins(%y, %wide : tensor<?x5xf32>, tensor<?x5xf32>) outs(%en5 : tensor<?x5xf32>) -> tensor<?x5xf32>
      %zeros = linalg.fill ins(%zero : f32) outs(%e5 : tensor<5xf32>) -> tensor<5xf32>
      %sum = linalg.reduce ins(%z : tensor<?x5xf32>) outs(%zeros : tensor<5xf32>) dimensions = [0]
        (%x: f32, %partial: f32) {
          %s = arith.addf %x, %partial : f32
          linalg.yield %s : f32
        }
      return %y, %sum : tensor<?x5xf32>, tensor<5xf32>
    }"""
    model, random = unspool.compile(parse_mlir(text, "test.mlir"), tuned=False), np.random.default_rng(0)
    for rows in (0, 1, 7, 3001):
        a, b, bias = (random.integers(-3, 4, shape).astype(np.float32) for shape in ((rows, 6), (5, 6), (5,)))
        y = a @ b.T + bias
        assert_same(model(a, b, bias), [y, (y * bias).sum(0)])


def test_slices_pads_and_reshapes_of_several_axes():
    text = """
    func.func @main(%x: tensor<4x?x6xi64>, %shape: tensor<2xi64>) -> (tensor<4x?x6xi64>, tensor<?x?xi64>) {
      %row = tensor.extract_slice %x[1, 2, 5] [3, 1, 3] [1, 1, -2] : tensor<4x?x6xi64> to tensor<3x3xi64>
      %y = tensor.insert_slice %row into %x[3, 0, 1] [1, 3, 3] [1, 1, 2] : tensor<3x3xi64> into tensor<4x?x6xi64>
      %padded = tensor.pad %row low[1, 0] high[0, 2] {
      ^bb0(%i: index, %j: index):
        %sum = arith.addi %i, %j : index
        %fill = arith.index_cast %sum : index to i64
        tensor.yield %fill : i64
      } : tensor<3x3xi64> to tensor<4x5xi64>
      %twice = tensor.concat dim(1) %padded, %padded : (tensor<4x5xi64>, tensor<4x5xi64>) -> tensor<4x10xi64>
      %z = tensor.reshape %twice(%shape) : (tensor<4x10xi64>, tensor<2xi64>) -> tensor<?x?xi64>
      return %y, %z : tensor<4x?x6xi64>, tensor<?x?xi64>
    }"""
    x = np.arange(120).reshape(4, 5, 6)
    row, y, padded = x[1:, 2, ::-2], x.copy(), np.add.outer(np.arange(4), np.arange(5))
    y[3, :3, 1::2] = padded[1:, :3] = row
    assert_same(run(text, x, np.array([8, 5])), [y, np.hstack([padded, padded]).reshape(8, 5)])


def test_call_of_a_function_on_tensors():
    text = f"""
    func.func private @mark(%x: {T}) -> {T} {{
      %c0 = arith.constant 0 : index
      %v = arith.constant -1 : i64
      %y = tensor.insert %v into %x[%c0] : {T}
      return %y : {T}
    }}
    func.func @main(%x: {T}) -> {T} {{
      %y = func.call @mark(%x) : ({T}) -> {T}
      %z = tensor.concat dim(0) %y, %x : ({T}, {T}) -> {T}
      return %z : {T}
    }}"""
    assert_same([run(text, B)[0]], [np.array([-1, 7, 2, 7])])
