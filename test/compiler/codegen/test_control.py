"""Control flow, buffers, calls and failures."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.loops import build_program, executable, parse
from unspool import UnspoolError
from unspool.codegen.llvm import entry

GROWING = """
func.func @main(%limit: memref<i64>) -> memref<?xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %wanted = memref.load %limit[] : memref<i64>
  %n = arith.index_cast %wanted : i64 to index
  %empty = memref.alloc(%c0) : memref<?xi64>
  %all = scf.while (%old = %empty) : (memref<?xi64>) -> memref<?xi64> {
    %length = memref.dim %old, %c0 : memref<?xi64>
    %more = arith.cmpi slt, %length, %n : index
    scf.condition(%more) %old : memref<?xi64>
  } do {
  ^bb0(%old: memref<?xi64>):
    %length = memref.dim %old, %c0 : memref<?xi64>
    %fine = arith.cmpi slt, %length, %c5 : index
    cf.assert %fine, "node 'g\\22r\\C3\\B6w': too long"
    %longer = arith.addi %length, %c1 : index
    %new = memref.alloc(%longer) : memref<?xi64>
    %start = memref.reinterpret_cast %new to offset: [0], sizes: [%length], strides: [1]
      : memref<?xi64> to memref<?xi64>
    "memref.copy"(%old, %start) : (memref<?xi64>, memref<?xi64>) -> ()
    %square = func.call @square(%length) : (index) -> i64
    memref.store %square, %new[%length] : memref<?xi64>
    memref.dealloc %old : memref<?xi64>
    scf.yield %new : memref<?xi64>
  }
  return %all : memref<?xi64>
}
func.func private @square(%i: index) -> i64 {
  %n = arith.index_cast %i : index to i64
  %square = arith.muli %n, %n : i64
  return %square : i64
}"""


def test_a_buffer_that_grows_in_a_loop_and_a_failure_inside_it():
    grow = executable(GROWING)
    assert grow([np.array(0)])[0].shape == (0,)
    with pytest.raises(UnspoolError, match="node 'g\"röw': too long"):
        grow([np.array(9)])
    assert grow([np.array(4)])[0].tolist() == [0, 1, 4, 9]


def test_results_that_are_inputs_constants_or_repeated_are_the_callers_own():
    run = executable("""
    memref.global "private" constant @k : memref<3xf32> = dense<[1.0, 2.0, 3.0]>
    func.func @main(%c: memref<i1>, %x: memref<?xf32>) -> (memref<?xf32>, memref<?xf32>, memref<?xf32>) {
      %k = memref.get_global @k : memref<3xf32>
      %any = "memref.cast"(%k) : (memref<3xf32>) -> memref<?xf32>
      %flag = memref.load %c[] : memref<i1>
      %chosen = arith.select %flag, %x, %any : memref<?xf32>
      %other = scf.if %flag -> (memref<?xf32>) {
        scf.yield %any : memref<?xf32>
      } else {
        scf.yield %x : memref<?xf32>
      }
      return %chosen, %other, %other : memref<?xf32>, memref<?xf32>, memref<?xf32>
    }""")
    x = np.array([7, 8], np.float32)
    for flag, expected in ((True, [[7, 8], [1, 2, 3], [1, 2, 3]]), (False, [[1, 2, 3], [7, 8], [7, 8]])):
        for found, wanted in zip(run([np.array(flag), x]), expected):
            assert found.tolist() == wanted
            found[:] = 0


SIZED = """
func.func @main(%sizes: memref<2xindex>) -> memref<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.load %sizes[%c0] : memref<2xindex>
  %n = memref.load %sizes[%c1] : memref<2xindex>
  %out = memref.alloc(%m, %n) : memref<?x?xf32> loc("big"("Expand"))
  return %out : memref<?x?xf32>
}"""


@pytest.mark.parametrize("sizes", [(2**62, 1), (2**32, 2**32), (-1, -1), (-1, 0), (2**28, 2**28)])
def test_an_impossible_allocation_names_its_node(sizes):
    allocate = executable(SIZED)
    with pytest.raises(UnspoolError, match=r"node 'big' \(Expand\): cannot allocate"):
        allocate([np.array(sizes)])
    assert allocate([np.array([2, 3])])[0].shape == (2, 3)


TRANSPOSE = """
func.func @main(%x: memref<?x?xf32>) -> memref<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %m = memref.dim %x, %c0 : memref<?x?xf32>
  %n = memref.dim %x, %c1 : memref<?x?xf32>
  %count = arith.muli %m, %n : index
  %used = arith.muli %count, %c4 : index
  %bytes = arith.addi %used, %c64 : index
  %arena = memref.alloc(%bytes) {unspool.arena} : memref<?xi8>
  %turned = memref.view %arena[%c64][%n, %m] : memref<?xi8> to memref<?x?xf32>
  func.call @transpose(%x, %turned) : (memref<?x?xf32>, memref<?x?xf32>) -> () loc("t"("Transpose"))
  %flat = memref.collapse_shape %turned [[0, 1]] : memref<?x?xf32> into memref<?xf32>
  %out = memref.alloc(%count) : memref<?xf32>
  "memref.copy"(%flat, %out) : (memref<?xf32>, memref<?xf32>) -> ()
  memref.dealloc %arena : memref<?xi8>
  return %out : memref<?xf32>
}
func.func private @transpose(%x: memref<?x?xf32>, %y: memref<?x?xf32>) attributes {unspool.kind = "shuffle"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %m = memref.dim %x, %c0 : memref<?x?xf32>
  %n = memref.dim %x, %c1 : memref<?x?xf32>
  scf.parallel (%parity, %i) = (%c0, %c0) to (%c2, %m) step (%c1, %c1) {
    %row = memref.alloc(%n) : memref<?xf32>
    scf.parallel (%j) = (%parity) to (%n) step (%c2) {
      %v = memref.load %x[%i, %j] : memref<?x?xf32>
      %twice = arith.addf %v, %v : f32
      memref.store %twice, %row[%j] : memref<?xf32>
    }
    scf.for %j = %parity to %n step %c2 {
      %v = memref.load %row[%j] : memref<?xf32>
      memref.store %v, %y[%j, %i] : memref<?x?xf32>
    }
    memref.dealloc %row : memref<?xf32>
  }
  return
}"""


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_nested_tasks_with_scratch_and_an_arena_that_grows(threads):
    transpose = executable(TRANSPOSE, threads=threads)
    for shape in ((3, 5), (0, 4), (101, 67), (1, 1), (40, 0), (9, 300)):
        x = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
        assert_array_equal(transpose([x])[0], 2 * x.T.reshape(-1))


def test_a_profiling_build_counts_operations_and_bytes():
    program = build_program(parse(TRANSPOSE), profile=True)
    assert program.sites[1] == ("shuffle", "transpose", (("t", "Transpose"),))
    transpose = executable(TRANSPOSE, profile=True)
    transpose([np.ones((30, 7), np.float32)])
    nanoseconds, operations, moved = transpose.laps[1]
    assert nanoseconds > 0 and operations == 30 * 7 and moved == 2 * 4 * 30 * 7


def test_an_op_of_another_stage_is_refused_with_its_node():
    text = """func.func @main(%x: memref<f32>) -> memref<f32> {
      %t = tensor.empty() : tensor<2xf32> loc("left"("Relu"))
      return %x : memref<f32>
    }"""
    with pytest.raises(UnspoolError, match=r"node 'left' \(Relu\): tensor.empty"):
        build_program(parse(text))


def test_values_cross_between_the_segments_of_a_long_main_function(monkeypatch):
    monkeypatch.setattr(entry, "SEGMENT_LINES", 0)
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert_array_equal(executable(TRANSPOSE)([x])[0], 2 * x.T.reshape(-1))
    assert executable(GROWING)([np.array(3)])[0].tolist() == [0, 1, 4]
    squares = executable("""func.func @main(%x: memref<3xf32>) -> memref<3xf32> {
      %c0 = arith.constant 0 : index
      %local = memref.alloca() : memref<3xf32>
      %v = vector.load %x[%c0] : memref<3xf32>, vector<3xf32>
      %square = arith.mulf %v, %v : vector<3xf32>
      %grows = arith.cmpf ogt, %square, %v : vector<3xf32>
      vector.store %v, %local[%c0] : memref<3xf32>, vector<3xf32>
      vector.maskedstore %local[%c0], %grows, %square : memref<3xf32>, vector<3xi1>, vector<3xf32>
      return %local : memref<3xf32>
    }""")
    assert squares([np.array([3, 0.5, -2], np.float32)])[0].tolist() == [9, 0.5, 4]
