"""Tasks cover each iteration once, and live buffers never share memory."""

import itertools
import random

import numpy as np
import pytest

import unspool
from support.models import graph_model, noise
from support.strict_interpreter import StrictInterpreter
from unspool import parse_mlir
from unspool.frontends.mlir.text import make_context, verify
from unspool.passes import load_pass
from unspool.passes.linalg_to_loops.packing import Lifetime, extent, pack


def after(text, name, **options):
    module = parse_mlir(text, "test.mlir")
    load_pass(name)(**options).apply(make_context(), module)
    verify(module)
    return module


@pytest.mark.parametrize(("grain", "tasks"), [(1, 5), (40, 96), (10**6, 96)])
def test_tasks_cover_each_iteration_once(grain, tasks):
    text = """
    func.func @main(%x: memref<60x3xi64>, %start: index, %stop: index, %step: index) -> memref<60x3xi64> {
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %c3 = arith.constant 3 : index
      %one = arith.constant 1 : i64
      %y = memref.alloc() : memref<60x3xi64>
      "memref.copy"(%x, %y) : (memref<60x3xi64>, memref<60x3xi64>) -> ()
      scf.parallel (%i, %j) = (%start, %c0) to (%stop, %c3) step (%step, %c2) {
        %scratch = memref.alloc() : memref<i64>
        %old = memref.load %y[%i, %j] : memref<60x3xi64>
        memref.store %old, %scratch[] : memref<i64>
        %kept = memref.load %scratch[] : memref<i64>
        %new = arith.addi %kept, %one : i64
        memref.store %new, %y[%i, %j] : memref<60x3xi64>
        memref.dealloc %scratch : memref<i64>
      }
      return %y : memref<60x3xi64>
    }"""
    module = after(text, "plan-threads", grain=grain, tasks=tasks)
    for start, stop, step in itertools.product((0, 7), (0, 8, 31, 60), (1, 3)):
        expected = np.zeros((60, 3), np.int64)
        (found,) = StrictInterpreter(module).run(expected, start, stop, step)
        expected[start:stop:step, ::2] = 1
        np.testing.assert_array_equal(found, expected)


def random_lifetimes(seed, count, longest):
    draw = random.Random(seed)
    ends = [(number + draw.randint(1, longest), number) for number in range(count)]
    sizes = [64 * draw.choice([0, 1, 3, 16, 100, 400]) for _ in range(count)]
    return [Lifetime(2 * count * n, 2 * count * end + 1 + n, size) for (end, n), size in zip(ends, sizes)]


@pytest.mark.parametrize(
    ("seed", "count", "longest"), [*((seed, 150, 2 + 3 * seed) for seed in range(8)), (0, 5000, 9)]
)
def test_packing_is_sound_and_tight(seed, count, longest):
    lifetimes = random_lifetimes(seed, count, longest)
    offsets, peak = pack(lifetimes), 0
    for number, lifetime in enumerate(lifetimes):
        live = [n for n in range(max(number - longest, 0), number + 1) if lifetimes[n].end > lifetime.start]
        spans = sorted((offsets[n], offsets[n] + lifetimes[n].size) for n in live if lifetimes[n].size)
        assert all(a[1] <= b[0] for a, b in itertools.pairwise(spans))
        peak = max(peak, sum(end - start for start, end in spans))
    assert all(offset % 64 == 0 for offset in offsets)
    assert extent(lifetimes, offsets) <= 1.35 * peak


def test_packing_prefers_the_memory_freed_last():
    first, between, second, later = Lifetime(0, 3, 64), Lifetime(1, 9, 64), Lifetime(2, 4, 64), Lifetime(5, 6, 64)
    offsets = pack([first, between, second, later])
    assert offsets[3] == offsets[2]


def guarded(shape, sizes, condition):
    """A model with one temporary, whose sizes are the input's length less 2, behind a check on that length."""
    return unspool.compile(
        after(
            f"""
    func.func @main(%x: memref<?xi8>) -> memref<i8> {{
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %length = memref.dim %x, %c0 : memref<?xi8>
      %n = arith.subi %length, %c2 : index
      %valid = arith.cmpi {condition}, %n, %c0 : index
      cf.assert %valid, "the input is too short"
      %t = memref.alloc({sizes}) : memref<{shape}xi8>
      %y = memref.alloc() : memref<i8>
      %v = memref.load %x[%c0] : memref<?xi8>
      memref.store %v, %t[{sizes.replace("%n", "%c0")}] : memref<{shape}xi8>
      memref.store %v, %y[] : memref<i8>
      memref.dealloc %t : memref<{shape}xi8>
      return %y : memref<i8>
    }}""",
            "plan-memory",
        )
    )


def test_negative_size_reaches_its_check():
    model = guarded("?", "%n", "sgt")
    assert model(np.full(3, 7, np.int8))[0] == 7
    with pytest.raises(unspool.UnspoolError, match="too short"):
        model(np.zeros(1, np.int8))


def test_size_that_overflows_is_a_failed_allocation():
    model = guarded("?x?x?x?", "%n, %n, %n, %n", "sgt")
    assert model(np.full(5, 7, np.int8))[0] == 7
    with pytest.raises(unspool.UnspoolError, match="cannot allocate"):
        model(np.zeros(2**16 + 2, np.int8))  # The product is 2^64, which wraps to 0.


def test_one_model_always_gives_one_text():
    pool = "MaxPool<kernel_shape=[2, 2], strides=[2, 2]>"
    nodes = f"a = Conv(x, w) b = {pool}(a) c = Conv(b, w) d = {pool}(c) y = Conv(d, w)"
    model = graph_model(nodes, {"x": noise(1, 2, 20, 20)}, {"w": noise(2, 2, 2, 2)}, symbolic=True)
    modules = [unspool.lower(model, "loops", tuned=False) for _ in range(4)]
    assert len(set(map(unspool.print_mlir, modules))) == 1
