"""Runs StableHLO in XLA, and TOSA in Arm's reference model or in IREE. Each gives a function of arrays."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

import unspool
from unspool.dialects.core import elements, signature

ARM = Path(__file__).resolve().parents[2] / "build" / "arm"
"""`make build/arm` installs Arm's tools here."""
HAS_ARM = ARM.exists() and bool(shutil.which("mlir-opt-22"))
needs_arm = pytest.mark.skipif(not HAS_ARM, reason="Arm's tools or mlir-opt-22 are not installed")
JUDGED = ("stablehlo", "tosa") if HAS_ARM else ("stablehlo",)
ALL_EXTENSIONS = {"stablehlo": (), "tosa": ("bf16", "controlflow")}
TYPES_OF_TOSA = ("bool", "int8", "uint8", "int16", "uint16", "int32", "int64", "float16", "bfloat16", "float32")
"""Those that it has, or that are narrowed to them."""
EXITS = ["stablehlo", pytest.param("tosa", marks=needs_arm)]


def _at_these_sizes(text, module, arrays):
    """XLA takes static sizes only. A `main` of those calls ours, and JAX's refinement spreads them."""
    from jax.extend import mlir

    function = signature.main_function(module)
    exact = [str(elements.tensor_type(x.type.element_type, a.shape)) for x, a in zip(function.args, arrays)]
    outputs = ", ".join(map(str, function.function_type.outputs))
    count = len(function.function_type.outputs)
    caller = [
        f"func.func @main({', '.join(f'%a{at}: {kind}' for at, kind in enumerate(exact))}) -> ({outputs}) {{",
        *(f"%b{at} = stablehlo.convert %a{at} : ({exact[at]}) -> {x.type}" for at, x in enumerate(function.args)),
        f"%y:{count} = func.call @open({', '.join(f'%b{at}' for at in range(len(exact)))}) : {function.function_type}",
        f"return {', '.join(f'%y#{at}' for at in range(count))} : {outputs} }}",
        "func.func private @open(",
    ]
    whole = text.replace("func.func @main(", "\n".join(caller), 1)
    return mlir.refine_polymorphic_shapes(whole.encode(), validate_static_shapes=True)


def in_xla(module):
    import jax
    from jax.extend import backend
    from jaxlib import xla_client

    text = unspool.print_mlir(module)
    is_open = "?" in str(signature.main_function(module).function_type)
    cpu = backend.get_backend("cpu")
    compiled = {}

    def run(*arrays):
        shapes = tuple(array.shape for array in arrays)
        if shapes not in compiled:
            program = _at_these_sizes(text, module, arrays) if is_open else text
            devices = xla_client.DeviceList((cpu.devices()[0],))
            compiled[shapes] = cpu.compile_and_load(program, devices, xla_client.CompileOptions())
        with jax.enable_x64():
            return [np.asarray(y) for y in compiled[shapes].execute([jax.device_put(array) for array in arrays])]

    return run


def _succeeds(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{Path(command[0]).name}: {(done.stderr + done.stdout)[:1500]}"
    return done.stdout


def validate_tosa(text, extensions=()):
    target = "profiles=pro_int,pro_fp level=8k" + (f" extensions={','.join(extensions)}" if extensions else "")
    flags = f"--tosa-attach-target={target}", "--tosa-validate=strict-op-spec-alignment"
    _succeeds("mlir-opt-22", *flags, "--mlir-disable-threading", "--emit-bytecode", "-o", "/dev/null", input=text)


def serialize_tosa(text, path):
    _succeeds(ARM / "tosa_tools/bin/tosa-translate", "--serialize", "-o", path, input=text)


def fits_tosa(array):
    return array.dtype != np.int64 or np.array_equal(array, array.astype(np.int32))


def _with_the_models_types(module, run):
    """A port of TOSA is signed, and has at most 32 bits. Its attribute `onnx.type` says what the model's is."""
    function = signature.main_function(module)
    given = [elements.dtype_of(port.type) for port in signature.inputs(function)]
    wanted = [elements.dtype_of(port.attributes.get(signature.TYPE, port.type)) for port in signature.outputs(function)]

    def converting(*arrays):
        filled = [array for array in arrays if array.size]
        results = run([array.astype(dtype) for array, dtype in zip(filled, given, strict=True)])
        return [array.astype(dtype) for array, dtype in zip(results, wanted, strict=True)]

    return converting


def in_reference_model(module, extensions=()):
    """It also fails for each operand that the specification leaves undefined."""
    text = unspool.print_mlir(module)
    validate_tosa(text, extensions)
    outputs = signature.main_function(module).function_type.outputs

    def run(arrays):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            serialize_tosa(text, folder / "model.tosa")
            description = {"tosa_file": "model.tosa"}
            for role, word, count in (("ifm", "Input", len(arrays)), ("ofm", "Output", len(outputs))):
                description[f"{role}_name"] = [f"Tosa{word}_{at}" for at in range(count)]
                description[f"{role}_file"] = [f"{role}{at}.npy" for at in range(count)]
            (folder / "test.json").write_text(json.dumps(description))
            for file, array in zip(description["ifm_file"], arrays):
                np.save(folder / file, array.copy(order="C"))
            # With no PATH it cannot start a debugger when it fails.
            _succeeds(
                ARM / "tosa_tools/bin/tosa_reference_model", "--test_desc", folder / "test.json", env={"PATH": ""}
            )
            results = [np.load(folder / file) for file in description["ofm_file"]]
        typed = (y.view(elements.dtype_of(port)) if y.dtype.kind == "V" else y for y, port in zip(results, outputs))
        return [y.reshape(port.get_shape()) for y, port in zip(typed, outputs)]

    return _with_the_models_types(module, run)


def in_iree(module):
    """For whole networks, which the reference model is too slow for."""
    from iree import compiler, runtime

    text = unspool.print_mlir(module)
    validate_tosa(text)
    flags = ["--iree-llvmcpu-target-cpu=host"]
    built = compiler.compile_str(text, target_backends=["llvm-cpu"], input_type="tosa", extra_args=flags)
    main = runtime.load_vm_flatbuffer(built, driver="local-task").main

    def run(arrays):
        results = main(*arrays)
        return [y.to_host().copy() for y in (results if isinstance(results, tuple) else [results])]

    return _with_the_models_types(module, run)


def through(way, source, *, extensions=(), **options):
    """The model as a function that the judge of this way out runs."""
    module = unspool.lower(source, way, extensions=extensions, **options)
    return in_xla(module) if way == "stablehlo" else in_reference_model(module, extensions)
