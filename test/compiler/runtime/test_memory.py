"""No stray access, and no leak."""

import ctypes
import gc
from pathlib import Path

import numpy as np
import pytest

import unspool
from support.guard_pages import run_guarded
from support.loops import elementwise, parse
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from unspool.runtime import loader
from unspool.runtime.executable import Executable
from unspool.runtime.program import ENTRY


def test_the_guard_pages_catch_a_vector_that_overhangs():
    model = unspool.compile(parse(elementwise("%y = arith.negf %x0 : T(f32)", ["f32"], "f32", lanes=4)))
    assert run_guarded(model, {"input_0": np.ones(8, np.float32)})[0].tolist() == [-1] * 8
    with pytest.raises(AssertionError, match="guard page"):
        run_guarded(model, {"input_0": np.ones(7, np.float32)})


GRAPHS = {
    "elementwise": ("a = Sigmoid(x) b = Mul(a, k) y = Add(b, x)", (3, 5, 19), {"k": noise(19)}),
    "dense": ("a = Gemm(x, w, b) c = Relu(a) y = Softmax(c)", (7, 37), {"w": noise(37, 21), "b": noise(21)}),
    "products": ("t = Transpose<perm=[0, 2, 1]>(x) s = MatMul(x, t) p = Softmax(s) y = MatMul(p, x)", (2, 13, 9), {}),
    "convolutions": (
        "a = Conv<pads=[1, 1, 1, 1]>(x, w) b = Conv<group=19, pads=[1, 1, 1, 1], strides=[2, 2]>(a, d) "
        "y = MaxPool<kernel_shape=[2, 2], pads=[1, 0, 0, 1]>(b)",
        (2, 17, 11, 9),
        {"w": noise(19, 17, 3, 3), "d": noise(19, 1, 3, 3)},
    ),
    "normalisation": ("y = LayerNormalization(x, g)", (5, 23), {"g": noise(23)}),
}


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("name", GRAPHS)
def test_awkward_sizes_stay_inside_their_buffers(name, symbolic):
    nodes, shape, constants = GRAPHS[name]
    feed = {"x": noise(*shape)}
    model = graph_model(nodes, feed, constants, symbolic=symbolic)
    assert_same(run_guarded(unspool.compile(model), feed), run_onnx_runtime(model, feed), atol=1e-4)


CHURN = """
func.func @main(%x: memref<1xi1>) -> memref<256xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %arena = memref.alloc() {unspool.arena} : memref<65536xi8>
  %forgotten = memref.alloc() : memref<256xf32>
  %out = memref.alloc() : memref<256xf32>
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    %scratch = memref.alloc() : memref<256xf32>
  }
  %fine = memref.load %x[%c0] : memref<1xi1>
  cf.assert %fine, "refused"
  return %out : memref<256xf32>
}"""


class _MallocInfo(ctypes.Structure):
    _fields_ = [("before", ctypes.c_size_t * 4), ("mapped", ctypes.c_size_t), ("rest", ctypes.c_size_t * 5)]


def allocated():
    """What malloc has handed out. Unlike resident memory, this counts a leaked block that was never touched."""
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "mallinfo2"):
        pytest.skip("this C library cannot tell how much is allocated")
    libc.mallinfo2.restype = _MallocInfo
    gc.collect()
    info = libc.mallinfo2()
    return info.mapped + info.rest[2]


def test_memory_is_flat_over_calls_that_succeed_and_fail():
    model = unspool.compile(parse(CHURN), threads=2)
    yes, no = np.array([True]), np.array([False])
    model(yes)
    before, failures = allocated(), 0
    for call in range(100_000):
        try:
            model(no if call % 10 == 0 else yes)
        except unspool.UnspoolError:
            failures += 1
    assert failures == 10_000
    assert allocated() - before < 100_000


def test_memory_is_flat_over_compilations():
    module = parse(CHURN)

    def cycle(count):
        for _ in range(count):
            unspool.compile(module)(np.array([True]))
        return allocated(), Path("/proc/self/maps").read_text().count("r-xp")

    before, after = cycle(10), cycle(200)
    assert after[0] - before[0] < 1_000_000
    assert after[1] <= before[1]


def test_an_output_outlives_its_model_and_later_calls():
    model = unspool.compile(parse(elementwise("%y = arith.negf %x0 : f32", ["f32"], "f32")))
    kept = model(np.ones(100, np.float32))[0][10:]
    model(np.zeros(100, np.float32))
    del model
    gc.collect()
    assert kept.tolist() == [-1] * 90


def negation():
    return unspool.compile(parse(elementwise("%y = arith.negf %x0 : f32", ["f32"], "f32")))


def test_a_growing_output_is_written_where_a_dropped_one_was():
    model = negation()
    (first,) = model(np.ones(50_000, np.float32))
    (kept,) = model(np.full(50_000, 2, np.float32))
    address = first.ctypes.data
    del first
    (third,) = model(np.full(51_000, 3, np.float32))
    assert third.ctypes.data == address
    assert (third == -3).all() and (kept == -2).all()


@pytest.mark.parametrize("length", [0, 1, 3, 1025, 50_001, 3_000_001])
def test_the_buffer_under_an_output_is_its_block(length):
    (y,) = negation()(np.ones(length, np.float32))
    capacity = ctypes.c_int64.from_address(ctypes.addressof(y.base) - 40).value  # Field 3 of heap.ll's %Header.
    assert y.nbytes <= len(y.base) == capacity <= 1.25 * y.nbytes


def test_dropped_outputs_are_not_hoarded():
    model = negation()
    x = np.ones(250_000, np.float32)
    model(x[:1])
    before = allocated()
    outputs = [model(x) for _ in range(20)]
    del outputs[1:]
    assert allocated() - before < 3 * x.nbytes
    model(x[:1])
    assert allocated() - before < 2 * x.nbytes
    del model
    gc.collect()
    del outputs
    assert allocated() - before < x.nbytes / 2


def test_llvm_loads_the_same_objects_on_other_platforms():
    program = unspool.compile(parse(elementwise("%y = math.exp %x0 : f32", ["f32"], "f32")))._root.build.program
    runtime = loader.load_with_llvm([program.runtime], {}, loader.RUNTIME_FUNCTIONS)
    functions = {name: runtime[name] for name in loader.RUNTIME_FUNCTIONS}
    image = loader.load_with_llvm(program.objects, functions, [ENTRY])
    executable = Executable(program.inputs, program.outputs, {**functions, ENTRY: image[ENTRY]}, 0, 1, keep=image)
    np.testing.assert_allclose(executable([np.ones(2, np.float32)])[0], np.e, rtol=1e-6)
    del executable
