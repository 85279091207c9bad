"""`unspool.compile`: arguments, variants and pickles."""

import gc
import pickle
import sys
import threading

import numpy as np
import onnx
import pytest

import unspool
from support.loops import parse
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from support.onnx_models import model
from unspool import UnspoolError
from unspool.driver import compilation, states

SUBTRACT = model("g (float[n, 2] a, float[n, 2] b) => (float[n, 2] y) { y = Sub(a, b) }")
SQUEEZE = model("g (float[1, 2, 1] x, int64[1] axes) => (float[] y) { y = Squeeze(x, axes) }")
GATHER = model("g (float[3] x, int32[k] i) => (float[k] y) { [lookup] y = Gather(x, i) }")
A = np.arange(6, dtype=np.float32).reshape(3, 2)
ONES = np.ones((3, 2), np.float32)


@pytest.fixture(scope="module")
def subtract():
    return unspool.compile(SUBTRACT)


@pytest.fixture
def builds(monkeypatch):
    """The requests that have been compiled since the test began."""
    seen, build = [], compilation.build

    def recording(source, request, *arguments, **options):
        seen.append(request)
        return build(source, request, *arguments, **options)

    monkeypatch.setattr(compilation, "build", recording)
    return seen


def test_a_model_describes_itself(subtract):
    assert subtract.inputs[1] == unspool.ValueInfo("b", np.dtype("float32"), ("n", 2))
    assert repr(subtract).endswith("-> ('y': float32[n, 2])>")


class OnlyDLPack:
    def __dlpack__(self, **options):
        return A.__dlpack__(**options)


def read_only():
    array = A.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "odd",
    [
        np.asfortranarray(A),
        np.repeat(A, 2, axis=1)[:, ::2],
        A[::-1].copy()[::-1],
        np.frombuffer(b"\0" + A.tobytes(), np.float32, offset=1).reshape(3, 2),
        A.astype(">f4"),
        read_only(),
        A.astype(int).tolist(),
        memoryview(A),
        OnlyDLPack(),
    ],
)
def test_odd_arrays_work(subtract, odd):
    subtract(A, ONES)
    assert subtract(odd, ONES)[0].tolist() == (A - 1).tolist()


def test_an_array_that_is_laid_out_right_is_not_copied(subtract):
    values = subtract._checked([OnlyDLPack(), memoryview(A)])
    assert all(np.shares_memory(value, A) for value in values)


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({"a": A.astype(float), "b": A}, r"'a' must be float32, but it is float64; .* \.astype\(np.float32\)"),
        ({"a": A, "b": A.T}, r"'b' must have the shape \[n, 2\], but it has \[2, 3\]"),
        ({"a": A, "b": A[0]}, r"but it has \[2\]"),
        ({"a": A}, r"input 'b' \(float32\[n, 2\]\) is missing"),
        ({"a": A, "b": A, "c\n": A}, r"no input 'c\\n'; its inputs are 'a', 'b'"),
        ({"a": A, "b": None}, "must be an array, not None"),
        ({"a": A, "b": "text"}, "must be an array, not str"),
        ({"a": A, "b": [[1, 2], [3]]}, "rows differ in length"),
        ([A, A], "takes a dictionary"),
    ],
)
def test_a_bad_argument_is_named(subtract, feed, message):
    with pytest.raises(UnspoolError, match=message):
        subtract.run(feed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": 3}, "a model is a path"),
        ({"source": "absent.onnx"}, "cannot read 'absent.onnx'"),
        ({"source": b"nonsense"}, "not an ONNX model"),
        ({"threads": 0}, "threads must be a positive integer"),
        ({"shapes": {"a": 3}}, "must be integers"),
        ({"values": {"z": 1}}, "no input 'z'"),
        ({"cpu": "abacus"}, "unknown processor"),
    ],
)
def test_a_bad_request_is_named(arguments, message):
    with pytest.raises(UnspoolError, match=message):
        unspool.compile(**{"source": SUBTRACT, **arguments})


@pytest.mark.parametrize("step", ["bufferize", "machine code"])
def test_an_interrupted_compilation_leaves_the_process_as_it_was(step):
    def interrupt(name):
        if name.startswith(step):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        unspool.compile(SUBTRACT, progress=interrupt)
    assert gc.isenabled()
    assert not unspool.compile(SUBTRACT)(A, A)[0].any()


def test_bad_indices_are_refused_and_the_next_call_works():
    gather = unspool.compile(GATHER)
    for indices, message in (([3], "node 'lookup'"), ([0.5], "must hold int32"), ([2**31], "does not fit")):
        with pytest.raises(UnspoolError, match=message):
            gather([1, 2, 3], indices)
    assert gather([1, 2, 3], [-1, 0])[0].tolist() == [3, 1]


def test_sizes_of_one_name_that_differ_compile_one_variant(builds):
    subtract = unspool.compile(SUBTRACT)
    for rows in (3, 2):
        assert subtract(A[:rows], A[:rows])[0].shape == (rows, 2)
    assert len(builds) == 1
    for rows in (3, 2):
        assert subtract(A[:rows], ONES[:1])[0].tolist() == (A[:rows] - 1).tolist()
    with pytest.raises(UnspoolError, match="Sub"):
        subtract(A, A[:2])
    assert len(builds) == 2


def test_a_value_that_decides_a_rank_is_specialised_on_once(builds):
    squeeze, x, axes = unspool.compile(SQUEEZE), np.ones((1, 2, 1), np.float32), np.zeros(1, np.int64)
    for axis, shape in [(0, (2, 1)), (2, (1, 2))] * 2:
        axes[0] = axis
        assert squeeze(x, axes)[0].shape == shape
    assert len(builds) <= 3


def test_a_fixed_value_may_be_left_out_but_not_changed():
    squeeze, x = unspool.compile(SQUEEZE, values={"axes": [2]}), np.ones((1, 2, 1), np.float32)
    assert squeeze(x)[0].shape == squeeze.run({"x": x})[0].shape == squeeze(x, [2])[0].shape == (1, 2)
    with pytest.raises(UnspoolError, match="'axes' differs from the value"):
        squeeze(x, np.array([0]))


def test_an_input_without_a_rank_is_specialised_even_after_its_file_is_gone(tmp_path, builds):
    onnx.save(model("g (float[] x) => (float[] y) { y = Neg(x) }"), tmp_path / "m.onnx")
    negate = unspool.compile(tmp_path / "m.onnx")
    (tmp_path / "m.onnx").unlink()
    for x in (A, A[0], A.T):
        assert negate(x)[0].tolist() == (-x).tolist()
    assert len(builds) == 3


def test_sequences_are_lists_and_absent_optionals_are_none():
    parts = {"data": "memref<?xf32>", "shapes": "memref<?x?xi64>", "present": "memref<i1>"}
    ports = [f'{kind} {{onnx.name = "s", onnx.part = "{part}"}}' for part, kind in parts.items()]
    arguments = ", ".join(f"%{part}: {port}" for part, port in zip(parts, ports))
    body = f"return %data, %shapes, %present : {', '.join(parts.values())}"
    identity = unspool.compile(parse(f"func.func @main({arguments}) -> ({', '.join(ports)}) {{ {body} }}"))
    assert str(identity.inputs[0]) == "optional sequence of float32[...]"
    assert identity(None) == identity.run({}) == [None]
    assert identity([]) == [[]]
    elements = [A, np.float32(7), A[:0], A[1]]
    assert [(e.shape, e.tolist()) for e in identity(elements)[0]] == [(e.shape, e.tolist()) for e in elements]


def test_a_pickle_compiles_again_only_in_another_environment(subtract, builds, monkeypatch):
    stored = pickle.dumps(subtract)
    assert pickle.loads(stored)(A, ONES)[0].tolist() == (A - 1).tolist() and not builds
    monkeypatch.setattr(states, "environment", lambda: "another processor")
    assert pickle.loads(stored)(A, ONES)[0].tolist() == (A - 1).tolist() and len(builds) == 1


def test_a_pickle_holds_external_data(tmp_path, monkeypatch):
    source = model("g (float[3, 2] x) => (float[3, 2] y) { y = Add(x, k) }")
    source.graph.initializer.append(onnx.numpy_helper.from_array(A, "k"))
    onnx.save(source, tmp_path / "m.onnx", save_as_external_data=True, location="k.bin", size_threshold=0)
    stored = pickle.dumps(unspool.compile(tmp_path / "m.onnx"))
    (tmp_path / "k.bin").unlink()
    monkeypatch.setattr(states, "environment", lambda: "another processor")
    assert pickle.loads(stored)(ONES)[0].tolist() == (A + 1).tolist()


def test_a_squeeze_without_axes_drops_whichever_sizes_are_one(monkeypatch):
    compiled = unspool.compile(graph_model("y = Squeeze(x)", {"x": noise(2, 3)}, symbolic=True))
    for shape in ((2, 3), (1, 3), (4, 1), (1, 1)):
        assert_same(compiled(noise(*shape)), [noise(*shape).squeeze()])
    monkeypatch.setattr("unspool.driver.variants.obtain", None)
    assert_same(compiled(noise(1, 9)), [noise(1, 9).squeeze()])


def test_a_computed_size_of_zero_copies_the_inputs():
    nodes = "n = Shape<start=1, end=2>(x) s = Concat<axis=0>(n, rest) y = Reshape(x, s)"
    model = graph_model(nodes, {"x": noise(1, 3, 4)}, {"rest": np.int64([-1])}, symbolic=True)
    compiled = unspool.compile(model)
    for feed in ({"x": noise(1, 3, 4)}, {"x": noise(2, 0, 4)}):
        assert_same(compiled.run(feed), run_onnx_runtime(model, feed))


def test_a_later_stage_cannot_be_compiled_for_other_sizes():
    lowered = unspool.lower(graph_model("y = Squeeze(x)", {"x": noise(2, 3)}, symbolic=True), "torch")
    with pytest.raises(
        unspool.UnspoolError, match=r"Squeeze.*changes the rank.*but .*fixed only at the onnx and torch"
    ):
        unspool.compile(lowered)(noise(1, 3))


def test_a_compilation_leaves_no_thread_and_no_setting_behind():
    before = set(threading.enumerate()), sys.getswitchinterval(), gc.isenabled(), gc.get_freeze_count()
    unspool.compile(SUBTRACT, cache=False)
    assert set(threading.enumerate()) <= before[0]
    assert (sys.getswitchinterval(), gc.isenabled(), gc.get_freeze_count()) == before[1:]
