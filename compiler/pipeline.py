"""The stages, and the passes that lead to each."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp, TensorType
from xdsl.passes import ModulePass

from unspool import importer, text
from unspool.dialects import onnx, signature
from unspool.dialects.errors import UnspoolError, quoted, require_known
from unspool.input_shapes import Shapes, fix_sizes
from unspool.options import STAGES, Options, Progress
from unspool.passes import load_pass, processors
from unspool.passes.target import record_target, target_of


def passes_to(stage: str, options: Options) -> list[str]:
    """The passes that lead from the stage before to `stage`, and then rewrite it."""
    tuning = ["fuse-kernels", "assign-layouts", "pack-weights", "schedule-winograd", "fuse-rows", "tile-and-vectorize"]
    names = {
        "onnx": ["onnx-simplify"],
        "torch": ["convert-onnx-to-torch", "torch-decompose", "torch-fuse"],
        "linalg": [*["torch-unpool-to-gather"] * options.tuned, "convert-torch-to-linalg"],
        "loops": [
            *tuning * options.tuned,
            "bufferize",
            "linalg-to-plain-loops",
            "approximate-math",
            "widen-booleans",
            "plan-threads",
            "plan-memory",
        ],
    }[stage]
    inexact = ("schedule-winograd", "approximate-math")
    return [name for name in names if not (options.exact and name in inexact)]


def stage_of(module: ModuleOp) -> str:
    """The earliest stage that the module has anything of."""
    function = signature.main_function(module)
    dialects = {op.name.partition(".")[0] for op in module.walk()}
    if dialects & {"onnx", "torch"}:
        return "onnx" if "onnx" in dialects else "torch"
    types = (*function.function_type.inputs, *function.function_type.outputs)
    if dialects & {"linalg", "tensor"} or not all(isinstance(found, MemRefType) for found in types):
        # A function that computes nothing has no op to tell its stage by; every later pass accepts it.
        return "linalg" if dialects & {"linalg", "tensor", "arith"} else "torch"
    return "loops"


def load(source: Any, shapes: Shapes | None = None, *, ignore_size_names: bool = False) -> ModuleOp:
    """A module of its own for a path (.onnx, or .mlir of any stage), bytes, a ModelProto or a ModuleOp."""
    if isinstance(source, ModuleOp):
        module = source.clone()
    elif isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".mlir":
        try:
            module = text.parse_mlir(Path(source).read_bytes(), os.fspath(source))
        except OSError as error:
            raise UnspoolError(f"cannot read {quoted(os.fspath(source))}: {error.strerror}") from None
    else:
        with without_collection():
            module = importer.import_onnx(source)
    fix_sizes(module, shapes, ignore_size_names=ignore_size_names)
    return module


def _require_onnx_stage(module: ModuleOp, what: str) -> None:
    if (stage := stage_of(module)) != "onnx":
        raise UnspoolError(f"{what} can only be fixed at the onnx stage, and this module is at {stage}")


def fix_values(module: ModuleOp, values: Mapping[str, Any]) -> None:
    """Put constants in the place of inputs. The inputs stay in the signature, unused."""
    _require_onnx_stage(module, "values")
    function = signature.main_function(module)
    inputs = {port.name: (port, argument) for port, argument in zip(signature.inputs(function), function.args)}
    require_known("input", values, inputs)
    for name, given in values.items():
        port, argument = inputs[name]
        try:
            array = np.array(given, port.dtype)
        except (TypeError, ValueError, OverflowError) as error:
            raise UnspoolError(f"input {quoted(name)} is a {port.type}, but its value is not: {error}") from None
        if isinstance(port.type, TensorType):
            shape = port.type.get_shape()
            if array.size == 1 and set(shape) <= {1, DYNAMIC_INDEX}:
                array = array.reshape([1] * len(shape))
            if array.ndim != len(shape) or any(size not in (n, DYNAMIC_INDEX) for size, n in zip(shape, array.shape)):
                raise UnspoolError(f"input {quoted(name)} is a {port.type}, but its value has shape {array.shape}")
        constant = onnx.ConstantOp.of(array)
        function.body.block.insert_op_before(constant, next(iter(function.body.block.ops)))
        argument.replace_all_uses_with(constant.results[0])


@contextmanager
def without_collection() -> Iterator[None]:
    """The IR is one large cyclic structure, which Python's collector would walk again and again as it grows."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def run_pipeline(module: ModuleOp, to: str, options: Options | None = None, progress: Progress | None = None) -> None:
    """Lower `module` in place. `progress` is told the name of each pass before it runs."""
    options, start = options or Options(), stage_of(module)
    if to not in STAGES:
        raise UnspoolError(f"unknown stage {quoted(str(to))}; choose from {', '.join(STAGES)}")
    if STAGES.index(start) > STAGES.index(to):
        raise UnspoolError(f"the module is already at the {start} stage, past {to}")
    if options.values:
        fix_values(module, options.values)
    # The first two stages have rewrites of their own, which a module that starts there may not have seen.
    first = STAGES.index(start) + (start in ("linalg", "loops"))
    context = Context()
    with without_collection():
        for stage in STAGES[first : STAGES.index(to) + 1]:
            if stage == "loops":
                record_target(module, options.target or target_of(module))
            for name in passes_to(stage, options):
                if progress:
                    progress(name)
                settings = {"exact": options.exact} if name == "onnx-simplify" else {}
                instance: ModulePass = load_pass(name)(**settings)
                instance.apply(context, module)


def lower(
    module: Any,
    to: str = "linalg",
    *,
    values: Mapping[str, Any] | None = None,
    cpu: str | None = None,
    exact: bool = False,
    tuned: bool = True,
    ignore_size_names: bool = False,
) -> ModuleOp:
    """A copy of `module` lowered to the stage "onnx", "torch", "linalg" or "loops".

    `module` may also be a path, bytes or a ModelProto. The other arguments are those of `compile`.
    """
    lowered = load(module, ignore_size_names=ignore_size_names)
    target = None if cpu is None else processors.named(cpu)
    run_pipeline(lowered, to, Options(target, tuned, exact, values or {}))
    return lowered
