"""Loads that are no plain run, next to unmapped pages, against NumPy."""

from functools import partial

import numpy as np
import pytest

import unspool
from support.guard_pages import run_guarded
from support.loops import where_it_runs
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from support.single_nodes import ints
from unspool.codegen.aot.objects import listing

CPUS = [where_it_runs("sse2"), where_it_runs("avx2"), where_it_runs("avx512")]


def slices(x, steps, *, symbolic):
    nodes = " ".join(f"y{at} = Slice(x, start{at}, end{at}, axis, step{at})" for at in range(len(steps)))
    constants = {"axis": ints(1)}
    for at, step in enumerate(steps):
        constants |= {f"start{at}": ints(min(step, 0)), f"end{at}": ints(999 * step), f"step{at}": ints(step)}
    return graph_model(nodes, {"x": x}, constants, [f"y{at}" for at in range(len(steps))], symbolic=symbolic)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_short_strides(dtype, cpu):
    steps = (2, 3, 4, -1)
    compiled = unspool.compile(slices(noise(1, 1, dtype=dtype), steps, symbolic=True), cpu=cpu)
    for length in (1, 2, 31, 32, 46, 61, 125):
        x = noise(2, length, dtype=dtype)
        assert_same(run_guarded(compiled, {"x": x}), [x[:, ::step] for step in steps])


def test_only_long_strides_are_gathered():
    short, long = (str(unspool.lower(slices(noise(1, 640), [step], symbolic=False), "loops")) for step in (2, 5))
    assert "vector.shuffle" in short and "vector.gather" not in short
    assert "vector.shuffle" not in long


@pytest.mark.parametrize("cpu", CPUS)
def test_any_operand_may_be_broadcast_at_run_time(cpu):
    model = graph_model("y = Sub(a, b)", {"a": noise(1, 1), "b": noise(1, 1)}, symbolic=True)
    assert "vector.gather" not in str(unspool.lower(model, "loops", cpu=cpu))
    compiled = unspool.compile(model, cpu=cpu)
    shapes = [(5, 37), (5, 1), (1, 37), (1, 1)]
    for a, b in ((noise(*left), noise(*right, seed=1)) for left in shapes for right in shapes):
        assert_same(run_guarded(compiled, {"a": a, "b": b}), [a - b])


@pytest.mark.parametrize("cpu", CPUS)
def test_indices_that_count_up_in_part(cpu):
    x = noise(3, 50)
    compiled = unspool.compile(graph_model("y = Gather<axis=1>(x, i)", {"x": x, "i": ints(0)}, symbolic=True), cpu=cpu)
    for indices in (np.arange(50), np.arange(-20, 20), np.arange(47, 50), np.arange(-3, 53).clip(0, 49)):
        assert_same(run_guarded(compiled, {"x": x, "i": indices}), [x[:, indices]])


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.float64])
def test_indices_that_lie_close_together(dtype, cpu):
    model = graph_model("y = Gather<axis=1>(x, i)", {"x": noise(1, 1, dtype=dtype), "i": ints(0)}, symbolic=True)
    compiled = unspool.compile(model, cpu=cpu)
    # Slopes around 2 straddle the reach of two vectors, and short rows end before it.
    for length in (1, 15, 16, 17, 31, 32, 33, 100):
        x = np.arange(3 * length, dtype=dtype).reshape(3, length)
        for slope in (0.3, 1, 1.7, 2, 2.07, 2.15, 2.3):
            rising = np.arange(0, length - 0.01, slope).astype(np.int64)
            for indices in (rising, rising[::-1], rising - length):
                assert_same(run_guarded(compiled, {"x": x, "i": indices}), [x[:, indices]])


@pytest.mark.parametrize(("cpu", "instruction"), [("avx2", "avx2.permd"), ("avx512", "vpermi2var")])
def test_only_words_are_permuted(cpu, instruction):
    def code(dtype):
        model = graph_model("y = Gather<axis=1>(x, i)", {"x": noise(9, 90, dtype=dtype), "i": np.arange(64)})
        return listing(unspool.lower(model, "loops", cpu=cpu), assembly=False)

    assert instruction in code(np.float32)
    assert instruction not in code(np.float64)


@pytest.mark.parametrize("cpu", CPUS[1:])
def test_many_channels_are_sampled_together_and_transposed(cpu):
    feed = {"x": noise(2, 35, 6, 7), "grid": noise(2, 5, 9, 2)}
    model = graph_model("y = GridSample(x, grid)", feed)
    assert "vector.scatter" not in str(unspool.lower(model, "loops", cpu=cpu))
    assert_same(run_guarded(unspool.compile(model, cpu=cpu), feed), run_onnx_runtime(model, feed))


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
def test_a_padded_window_stays_inside_an_image_of_open_size(op, cpu):
    node = f"y = {op}<kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]>(x)"
    model = graph_model(node, {"x": noise(1, 1, 1, 1)}, symbolic=True)
    compiled = unspool.compile(model, cpu=cpu)
    for image in ((1, 1), (1, 40), (2, 33), (7, 64), (9, 2)):
        feed = {"x": noise(2, 3, *image) - 3}
        assert_same(run_guarded(compiled, feed), run_onnx_runtime(model, feed))


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("fill", [0, 5])
def test_an_empty_axis_is_padded_without_a_load(fill, cpu):
    constants = {"pads": ints(1, 0, 2, 0), "fill": np.float32(fill)}
    model = graph_model("p = Pad(x, pads, fill) y = Neg(p)", {"x": noise(1, 1)}, constants, symbolic=True)
    compiled = unspool.compile(model, cpu=cpu)
    for x in (noise(0, 37), noise(2, 37)):
        assert_same(run_guarded(compiled, {"x": x}), [-np.pad(x, [(1, 2), (0, 0)], constant_values=fill)])


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.float64])
def test_rows_of_every_length_are_padded(dtype, cpu):
    modes = ("constant", "reflect", "edge", "wrap")
    nodes = " ".join(f'{mode} = Pad<mode = "{mode}">(x, pads, fill)' for mode in modes)
    constants = {"pads": ints(1, 3, 2, 2), "fill": np.array(7, dtype)}
    model = graph_model(nodes, {"x": noise(1, 1, dtype=dtype)}, constants, modes, symbolic=True)
    compiled = unspool.compile(model, cpu=cpu)
    for length in (*range(4, 40), 131):
        x = noise(3, length, dtype=dtype)
        padded = partial(np.pad, x, [(1, 2), (3, 2)])
        assert_same(run_guarded(compiled, {"x": x}), [padded(constant_values=7), *map(padded, modes[1:])])


@pytest.mark.parametrize("cpu", CPUS)
def test_rows_of_about_one_vector_are_reduced(cpu):
    nodes = "s = ReduceSum(x, axis) m = ReduceMax(x, axis) a = ArgMax<axis = 1, keepdims = 0>(x)"
    model = graph_model(nodes, {"x": noise(1, 1)}, {"axis": ints(1)}, ["s", "m", "a"], symbolic=True)
    compiled = unspool.compile(model, cpu=cpu)
    for length in range(1, 19):
        x = noise(5, length) - 9
        assert_same(run_guarded(compiled, {"x": x}), [x.sum(1)[:, None], x.max(1)[:, None], x.argmax(1)])


def test_any_number_of_rows_is_cut_into_blocks():
    compiled = unspool.compile(graph_model("y = Softmax(x)", {"x": noise(1, 1, 1)}, symbolic=True), threads=2)
    for shape in ((0, 3, 5), (1, 1, 9), (1, 3, 20001), (2, 5, 33), (1, 70, 17)):
        x = noise(*shape)
        assert_same(run_guarded(compiled, {"x": x}), [np.exp(x) / np.exp(x).sum(-1, keepdims=True)])
