"""Input sizes that share a name: every route either serves sizes that differ, or refuses them."""

import ctypes
import pickle
import shutil
import subprocess

import numpy as np
import onnx
import pytest

import unspool
from support.models import assert_same, noise, run_onnx_runtime
from support.onnx_models import model
from unspool import UnspoolError, print_mlir
from unspool.tools.main import main

needs_linker = pytest.mark.skipif(not shutil.which("cc"), reason="a shared library needs a C compiler")
EQUAL = {"a": noise(6), "b": noise(6, seed=1)}
UNEQUAL = {"a": noise(6), "b": noise(1)}


def parsed(graph):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18]> {graph}')


def spread(name="N"):
    """If the two sizes are equal, the Expand does nothing."""
    body = "s = Shape(a) wide = Expand(b, s) y = Neg(wide)"
    return parsed(f"g (float[{name}] a, float[{name}] b) => (float[?] y) {{ {body} }}")


def built(model, folder, *flags):
    onnx.save(model, folder / "model.onnx")
    assert main(["compile", str(folder / "model.onnx"), "-o", str(folder / "libmodel.so"), *flags]) == 0
    return folder / "libmodel.so"


def call_from_c(library, *shapes):
    """The status and the message of `model_run`, for float inputs of these shapes."""
    code = ctypes.CDLL(library)
    code.model_create.restype, code.model_error.restype = ctypes.c_void_p, ctypes.c_char_p
    context = ctypes.c_void_p(code.model_create(1))
    arrays = [noise(*shape) for shape in shapes]
    words = np.array([word for array in arrays for word in (array.ctypes.data, *array.shape)], np.int64)
    status = code.model_run(context, ctypes.c_void_p(words.ctypes.data), (ctypes.c_int64 * 8)())
    return status, code.model_error(context).decode()


@pytest.mark.parametrize("stage", ["onnx", "torch", "linalg", "loops"])
def test_stored_text_refuses_sizes_that_differ(stage, tmp_path):
    (tmp_path / "model.mlir").write_text(print_mlir(unspool.lower(spread(), stage)))
    model = unspool.compile(tmp_path / "model.mlir")
    assert_same(model.run(EQUAL), [-EQUAL["b"]])
    with pytest.raises(UnspoolError, match="input 'b': size 'N' is 1, but 6 in 'a'"):
        model.run(UNEQUAL)
    with pytest.raises(UnspoolError, match="size names cannot be ignored"):
        unspool.compile(tmp_path / "model.mlir", ignore_size_names=True)


@pytest.mark.parametrize("tuned", [True, False])
def test_the_loops_themselves_check(tuned):
    model = unspool.compile(unspool.lower(spread(), "loops", tuned=tuned))
    with pytest.raises(UnspoolError, match="size 'N' differs from that of 'a'"):
        model._root.executable(list(UNEQUAL.values()))


@needs_linker
def test_a_library_refuses_sizes_that_differ(tmp_path):
    library = built(spread(), tmp_path)
    assert call_from_c(library, (6,), (6,)) == (0, "")
    assert call_from_c(library, (6,), (1,)) == (1, "input 'b': size 'N' differs from that of 'a'")
    with pytest.raises(UnspoolError, match="size 'N' is 1, but 6"):
        unspool.compile(library).run(UNEQUAL)


@needs_linker
def test_a_library_that_ignores_names_serves_them(tmp_path):
    model = unspool.compile(built(spread(), tmp_path, "--ignore-size-names"))
    assert_same(model.run(UNEQUAL), run_onnx_runtime(spread(), UNEQUAL))


def test_every_function_can_ignore_names():
    expected = run_onnx_runtime(spread(), UNEQUAL)
    compiled = unspool.compile(spread(), {"a": [6]}, ignore_size_names=True)
    assert_same(compiled.run(UNEQUAL), expected)
    assert_same(pickle.loads(pickle.dumps(compiled)).run(UNEQUAL), expected)
    assert_same(unspool.compile(unspool.lower(spread(), "loops", ignore_size_names=True)).run(UNEQUAL), expected)
    optimised = unspool.optimize(spread(), ignore_size_names=True)
    assert_same(run_onnx_runtime(optimised, UNEQUAL), expected)
    assert optimised.graph.input == spread().graph.input


@pytest.mark.parametrize("name", ["None", "NONE", "unknown"])
def test_a_placeholder_is_no_name(name):
    expected = run_onnx_runtime(spread(name), UNEQUAL)
    assert_same(run_onnx_runtime(unspool.optimize(spread(name)), UNEQUAL), expected)
    assert_same(unspool.compile(unspool.lower(spread(name), "loops")).run(UNEQUAL), expected)


def test_a_variant_without_names_can_still_fix_sizes():
    model = parsed("g (float[N, 2] a, float[N] b) => (float[?] y) { flat = Squeeze(a) y = Add(flat, b) }")
    feed = {"a": noise(1, 2), "b": noise(2)}
    assert_same(unspool.compile(model).run(feed), run_onnx_runtime(model, feed))


@needs_linker
def test_a_broken_assumption_has_a_status_of_its_own(tmp_path):
    library = built(parsed("g (float[N, 2] a) => (float[?, ?] y) { y = Squeeze(a) }"), tmp_path)
    assert call_from_c(library, (1, 2))[0] == 5
    # A header of an earlier release, included first, has already defined the other codes.
    program = '#define UNSPOOL_STATUS\n#include "libmodel.h"\n_Static_assert(UNSPOOL_NEEDS_VARIANT == 5, "");'
    subprocess.run(["cc", "-fsyntax-only", "-I", tmp_path, "-xc", "-"], input=program, text=True, check=True)


def test_code_keeps_its_check_of_named_sizes_beside_an_index_that_is_cast():
    source = model("""g (float[n, n] x, float[1, n] row) => (float[n, n] y) <int64[1, 1] at = {0}> {
        y = ScatterND(x, at, row) }""")
    assert str(unspool.lower(source, "loops")).count("size 'n' differs") == 2


def test_a_file_assumes_nothing_unless_it_is_told_to():
    assert_same(run_onnx_runtime(unspool.optimize(spread()), UNEQUAL), run_onnx_runtime(spread(), UNEQUAL))
    assert [node.op_type for node in unspool.optimize(spread(), trust_size_names=True).graph.node] == ["Neg"]


def test_a_fixed_size_is_declared_on_every_input_of_its_name():
    optimised = unspool.optimize(spread(), {"a": [6]})
    assert [value.type.tensor_type.shape.dim[0].dim_value for value in optimised.graph.input] == [6, 6]


@pytest.mark.parametrize("write", [unspool.optimize, unspool.export_onnx])
def test_a_module_that_took_them_as_equal_becomes_a_file_only_on_request(write):
    module = unspool.lower(spread(), "onnx")
    with pytest.raises(UnspoolError, match="trust_size_names"):
        write(module)
    assert_same(run_onnx_runtime(write(module, trust_size_names=True), EQUAL), [-EQUAL["b"]])
