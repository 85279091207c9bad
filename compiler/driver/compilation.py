"""Carries out a request: from a source, through the pipeline, to a program."""

from __future__ import annotations

import gc
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from unspool import pipeline
from unspool.codegen.native import build_program, llvm_threads
from unspool.codegen.ports import value_infos
from unspool.collector import without_collection
from unspool.dialects.core import signature
from unspool.dialects.core.errors import ValuesNeeded, require_known
from unspool.dialects.onnx.bookkeeping import EXTERNAL_DATA
from unspool.driver.builds import Build, Request
from unspool.driver.kernel_objects import KernelObjects
from unspool.driver.sources import Source
from unspool.frontends.onnx.input_shapes import relies_on_size_names
from unspool.options import Options, Progress
from unspool.passes.targets.attribute import target_of
from unspool.runtime.loader import require_runnable
from unspool.runtime.program import Program
from unspool.runtime.values import ValueInfo, checked

_WORTH_COLLECTING = 8 << 20


def inputs_of(module: ModuleOp) -> list[ValueInfo]:
    return value_infos(signature.inputs(signature.main_function(module)))


def _checked_values(values: Mapping[str, Any], inputs: Sequence[ValueInfo]) -> dict[str, Any]:
    infos = {info.name: info for info in inputs}
    require_known("input", values, infos)
    return {name: checked(value, infos[name]) for name, value in values.items()}


def _refined(declared: ValueInfo, compiled: ValueInfo) -> ValueInfo:
    """An output with the sizes that the compiler found, and the file's names for the others."""
    if declared.sequence or compiled.shape is None:
        return declared
    if declared.shape is None or len(declared.shape) != len(compiled.shape):
        return compiled
    sizes = (ours if isinstance(ours, int) else theirs or ours for theirs, ours in zip(declared.shape, compiled.shape))
    return compiled._replace(shape=tuple(sizes))


def _compile(module: ModuleOp, options: Options, progress: Progress | None, *, profile: bool, cached: bool) -> Program:
    target = options.target or target_of(module)
    require_runnable(target)
    if profile:
        # A profile counts the arithmetic inside each kernel, so its kernels are not those that the cache has.
        pipeline.run_pipeline(module, "loops", options, progress)
        return build_program(module, profile=True, progress=progress)
    with llvm_threads() as workers:
        library = KernelObjects(target, options, workers, cached=cached)
        pipeline.run_pipeline(module, "loops", options, progress, library=library)
        return build_program(module, progress=progress, kernels=library.objects, runtime=library.runtime)


def _build(source: Source, request: Request, progress: Progress | None, *, cached: bool) -> Build:
    if progress:
        progress("import")
    module = source.load(request.shapes, ignore_size_names=request.independent_sizes)
    main = signature.main_function(module)
    result = Build(inputs_of(module), value_infos(signature.outputs(main)))
    result.relies_on_names = relies_on_size_names(module)
    if EXTERNAL_DATA in module.attributes:
        result.external = {location: source.external_digest(location) or "" for location in source.external_locations()}
    options = replace(request.options, values=_checked_values(request.options.values, result.inputs))
    if any(info.shape is None and not (info.sequence or info.optional) for info in result.inputs):
        return result
    try:
        result.program = _compile(module, options, progress, profile=request.profile, cached=cached)
    except ValuesNeeded as refusal:
        result.needed = [name for name in refusal.inputs if name not in options.values]
        if not result.needed:
            raise
        return result
    compiled = value_infos(signature.outputs(signature.main_function(module)))
    result.outputs = [_refined(*pair) for pair in zip(result.outputs, compiled, strict=True)]
    return result


def build(source: Source, request: Request, progress: Progress | None = None, *, cached: bool = False) -> Build:
    """With `cached`, kernels come from the cache and go into it."""
    with without_collection():
        result = _build(source, request, progress, cached=cached)
    # The module is a cycle of references, and holds the weights as they were before packing.
    if result.program and sum(constant.size for constant in result.program.constants) > _WORTH_COLLECTING:
        gc.collect()
    return result
