"""Runs MLIR text through upstream's own passes and `mlir-runner`."""

import re
import shutil
import subprocess
import tempfile

import numpy as np
import pytest

import unspool
from support.models import noise
from unspool import parse_mlir

needs_upstream = pytest.mark.skipif(not shutil.which("mlir-runner-22"), reason="mlir-22-tools is not installed")

_BUFFERIZE = (
    "bufferize-function-boundaries allow-return-allocs-from-loops function-boundary-type-conversion=identity-layout-map"
)
# Not --arith-expand, whose maximum does not order the two zeros as the op's definition does.
_TO_LLVM = """--convert-linalg-to-loops --convert-complex-to-standard --affine-expand-index-ops
    --memref-expand --expand-strided-metadata --lower-affine --convert-vector-to-scf
    --convert-vector-to-llvm --convert-math-to-llvm --convert-math-to-funcs --convert-math-to-libm --convert-scf-to-cf
    --convert-to-llvm --reconcile-unrealized-casts"""
_RUNNER = """mlir-runner-22 -e run --entry-point-result=void
    --shared-libs=/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so.22.1"""
_MEMREF = re.compile(r"memref<((?:[\d?]+x)*)(\w+)>")


def _pipe(command, text):
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[:2000]
    return done.stdout


def _argument(number, array, declared):
    """A global that holds the array, and the lines that make it the value `%in<number>`."""
    element = _MEMREF.fullmatch(declared)[2]
    exact = f"memref<{''.join(f'{size}x' for size in array.shape)}{element}>"
    values = str(array.tolist()).lower() if element == "i1" else f'"0x{array.tobytes().hex()}"'
    lines = f"""%global{number} = memref.get_global @input{number} : {exact}
        %in{number} = memref.cast %global{number} : {exact} to {declared}"""
    return f'memref.global "private" @input{number} : {exact} = dense<{values}>', lines


def _write(number, declared, size):
    return f"""%start{number} = memref.extract_aligned_pointer_as_index %out#{number} : {declared} -> index
        %address{number} = arith.index_cast %start{number} : index to i64
        %size{number} = arith.constant {size} : i64
        func.call @write(%stdout, %address{number}, %size{number}) : (i32, i64, i64) -> i64"""


def run_upstream(text, inputs, like):
    """The results of the text's public function, which are read with the shapes and types of `like`."""
    bufferize = ["mlir-opt-22", "--convert-elementwise-to-linalg", f"--one-shot-bufferize={_BUFFERIZE}"]
    buffers = _pipe(bufferize, text).decode()
    name, before, after = re.search(r"func\.func (?:public )?@(\w+)\((.*)\) -> (.*)", buffers).groups()
    takes, gives = ([found[0] for found in _MEMREF.finditer(side)] for side in (before, after))
    arguments = [_argument(at, array, declared) for at, (array, declared) in enumerate(zip(inputs, takes, strict=True))]
    operands = ", ".join(f"%in{at}" for at in range(len(inputs)))
    caller = [
        *(definition for definition, _ in arguments),
        "func.func private @write(i32, i64, i64) -> i64",
        "func.func @run() {",
        "%stdout = arith.constant 1 : i32",
        *(lines for _, lines in arguments),
        f"%out:{len(gives)} = func.call @{name}({operands}) : ({', '.join(takes)}) -> ({', '.join(gives)})",
        *(_write(at, declared, array.nbytes) for at, (declared, array) in enumerate(zip(gives, like, strict=True))),
        "return } }",
    ]
    program = buffers.rstrip().removesuffix("}") + "\n".join(caller)
    raw = _pipe(_RUNNER.split(), _pipe(["mlir-opt-22", *_TO_LLVM.split()], program).decode())
    starts = np.cumsum([0, *(array.nbytes for array in like)])
    assert len(raw) == starts[-1]
    return [np.frombuffer(raw, a.dtype, a.size, start).reshape(a.shape) for a, start in zip(like, starts)]


DTYPES = {"f16": "f2", "f32": "f4", "f64": "f8", "i1": "?", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8"}


def drawn(declared, seed):
    *sizes, element = declared.split("x")
    values = noise(*(3 if size == "?" else int(size) for size in sizes), seed=seed)
    return np.asarray(values > 0 if element == "i1" else values * 4, DTYPES[element])


def assert_both_agree(text, inputs=None, *, upstream_text=None, **options):
    """`upstream_text` is the same program after one of upstream's transforms, if its usual lowering cannot take it."""
    if inputs is None:
        header = re.search(r"@main\((.*?)\)\s+->", text, re.DOTALL)[1]
        inputs = [drawn(declared, seed) for seed, declared in enumerate(re.findall(r"<(.*?)>", header))]
    ours = unspool.compile(parse_mlir(text, "foreign.mlir"), **options)(*(array.copy() for array in inputs))
    for position, (found, expected) in enumerate(zip(ours, run_upstream(upstream_text or text, inputs, ours))):
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, rtol=2e-5, atol=1e-4, err_msg=f"result {position}")
        else:
            np.testing.assert_array_equal(found, expected, f"result {position}")


def transformed(text, steps, *flags):
    """`text` after a transform script, in which `%root` is the module."""
    script = f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: !transform.any_op) {{ {steps} transform.yield }} }}"""
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(script)
        file.flush()
        load = f"--transform-preload-library=transform-library-paths={file.name}"
        command = ["mlir-opt-22", load, "--transform-interpreter", *flags]
        return subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout
