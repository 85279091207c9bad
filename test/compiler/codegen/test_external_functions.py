"""Kept ops with C functions in their place."""

from pathlib import Path

import numpy as np
import pytest

import unspool
from support.c_programs import ARM, HOST, emit, needs, run_c
from support.models import assert_same, graph_model, noise, run_onnx_runtime
from support.onnx_models import model
from unspool.tools.main import main

EXAMPLES = Path(__file__).parents[3] / "examples"
BLOCK = """
    n = LayerNormalization(x, scale, shift) a = Attention <is_causal = 1> (n, x, x) g = Gelu(a) y = Add(g, x)"""
RUN_BLOCK = r"""
#include <stdio.h>
#include "model.h"

int main(void) {
    float x[2 * 3 * 5 * 8];
    for (int i = 0; i < 240; i++) x[i] = i * 7 % 11 / 4.0f - 1;
    model_inputs inputs = {{x, {2, 3, 5, 8}}};
    model_outputs outputs;
    if (model_run(model_create(2), &inputs, &outputs)) return 1;
    return fwrite(outputs.y.data, sizeof x, 1, stdout) != 1;
}
"""


@pytest.mark.parametrize(("toolchain", "name"), [(HOST, "model.o"), (HOST, "model.so"), (ARM, "model.o")])
def test_the_example_kernels(tmp_path, toolchain, name):
    needs(toolchain["cc"][0])
    feed = {"x": (np.arange(240) * 7 % 11 / 4 - 1).astype(np.float32).reshape(2, 3, 5, 8)}
    proto = graph_model(BLOCK, feed, {"scale": noise(8), "shift": noise(8, seed=1)}, opset=23)
    compiled = emit(proto, tmp_path / name, "--keep", "attention,gelu,layer_norm", *toolchain["flags"])
    (tmp_path / "main.c").write_text(RUN_BLOCK)
    written = run_c(toolchain, tmp_path, tmp_path / "main.c", EXAMPLES / "kept_kernels.c", compiled)
    assert_same([np.frombuffer(written, np.float32).reshape(2, 3, 5, 8)], run_onnx_runtime(proto, feed))


PICKS = model(
    "picks (float[n] x) => (float[?] y) <float[?] t> { [pick] t = com.example.Above <limit = 1.5> (x) y = Neg(t) }",
    domains=', "com.example" : 1',
)
RUN_PICKS = r"""
#include <stdio.h>
#include <stdlib.h>
#include "picks.h"

int picks_com_example_Above(const unspool_call *call) {
    int64_t size = call->inputs[0].shape[0], count = 0;
    if (size == 1) return 7;
    const float *x = call->inputs[0].data;
    float *y = call->outputs[0].data = malloc(size * sizeof *y);
    for (int64_t i = 0; i < size; i++)
        if (x[i] > *(const double *)unspool_attribute(call, "limit")->data) y[count++] = x[i];
    call->outputs[0].shape[0] = count;
    return 0;
}

int main(void) {
    static const float x[] = {3, 1, 2};
    picks_context *context = picks_create(1);
    picks_inputs one = {{x, {1}}}, all = {{x, {3}}};
    picks_outputs outputs;
    if (picks_run(context, &one, &outputs) != UNSPOOL_EXTERNAL_FAILED) return 1;
    puts(picks_error(context));
    if (picks_run(context, &all, &outputs)) return 2;
    for (int64_t i = 0; i < outputs.y.shape[0]; i++) printf("%g ", outputs.y.data[i]);
}
"""


def test_a_function_may_fail_and_may_decide_its_sizes(tmp_path):
    compiled = emit(PICKS, tmp_path / "picks.o", "--keep", "com.example.Above")
    (tmp_path / "main.c").write_text(RUN_PICKS)
    message, numbers = run_c(HOST, tmp_path, tmp_path / "main.c", compiled).decode().splitlines()
    assert "'pick'" in message
    assert numbers == "-3 -2 "


def test_a_library_takes_python_functions(tmp_path):
    needs("cc")
    library = emit(PICKS, tmp_path / "picks.so", "--keep", "com.example.Above")
    loaded = unspool.compile(library, externals={"com.example.Above": lambda x, limit: x[x > limit]})
    assert loaded(np.float32([3, 1, 2]))[0].tolist() == [-3, -2]
    with pytest.raises(unspool.UnspoolError, match="Above"):
        unspool.compile(library)(np.float32([3]))


def test_a_name_that_the_header_has_is_refused(tmp_path, capsys):
    (tmp_path / "m.mlir").write_text("""
        func.func @main_graph(%x: tensor<2xf32>) -> tensor<2xf32> {
          %y = func.call @run(%x) : (tensor<2xf32>) -> tensor<2xf32>
          return %y : tensor<2xf32>
        }
        func.func private @run(tensor<2xf32>) -> tensor<2xf32> attributes {unspool.kept = "run"}""")
    assert main(["compile", str(tmp_path / "m.mlir"), "-o", str(tmp_path / "m.o")]) == 1
    assert "m_run, and that name is taken" in capsys.readouterr().err
