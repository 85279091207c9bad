"""Carries out a request: from a source, through the pipeline, to a program."""

from __future__ import annotations

import gc
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace

from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr

from unspool import pipeline
from unspool.codegen.native import PendingProgram, llvm_threads, start_program
from unspool.codegen.ports import value_infos
from unspool.collector import age_imports, without_collection
from unspool.dialects.core import calling, signature
from unspool.dialects.core.errors import ValuesNeeded, require_known
from unspool.dialects.torch.context import REFUTED
from unspool.driver.builds import Build, Request
from unspool.driver.kernel_objects import KernelObjects
from unspool.driver.sources import Source
from unspool.frontends.onnx.input_shapes import relies_on_size_names
from unspool.options import Options, Progress
from unspool.passes.targets.attribute import target_of
from unspool.runtime.loader import require_runnable
from unspool.runtime.values import Feed, Value, ValueInfo, checked


def inputs_of(module: ModuleOp) -> list[ValueInfo]:
    return value_infos(signature.inputs(signature.main_function(module)))


def outputs_of(module: ModuleOp) -> list[ValueInfo]:
    return value_infos(signature.outputs(signature.main_function(module)))


def _checked_values(values: Feed, inputs: Sequence[ValueInfo]) -> dict[str, Value]:
    infos = {info.name: info for info in inputs}
    require_known("input", values, infos)
    return {name: checked(value, infos[name]) for name, value in values.items()}


def _refined(declared: ValueInfo, compiled: ValueInfo) -> ValueInfo:
    """An output with the sizes that the compiler found, and the file's names for the others."""
    if compiled.dtype.names:
        return compiled
    if declared.sequence or compiled.shape is None:
        return declared
    if declared.shape is None or len(declared.shape) != len(compiled.shape):
        return compiled
    sizes = (ours if isinstance(ours, int) else theirs or ours for theirs, ours in zip(declared.shape, compiled.shape))
    return compiled._replace(shape=tuple(sizes))


class _Compilation:
    """Python's part of a build. What it leaves running on `workers` holds none of the module."""

    def __init__(self, source: Source, request: Request, workers: Executor, progress: Progress | None) -> None:
        self._source = source
        self._request = request
        self._workers = workers
        self._report = progress or (lambda step: None)
        self.program: PendingProgram | None = None

    def start(self, *, cached: bool) -> Build:
        """The build, but for its program."""
        request = self._request
        self._report("import")
        module = self._load()
        result = Build(inputs_of(module), outputs_of(module), relies_on_names=relies_on_size_names(module))
        result.convention = calling.convention_of(module)
        options = replace(request.options, values=_checked_values(request.options.values, result.inputs))
        if any(info.shape is None and not (info.sequence or info.optional) for info in result.inputs):
            return result
        try:
            self.program = self._lower(module, options, cached=cached)
        except ValuesNeeded as refusal:
            result.needed = [name for name in refusal.inputs if name not in options.values]
            if not result.needed:
                raise
            return result
        result.outputs = [_refined(*pair) for pair in zip(result.outputs, outputs_of(module), strict=True)]
        return result

    def _load(self) -> ModuleOp:
        request = self._request
        keep = request.options.keep
        module = self._source.load(request.shapes, ignore_size_names=request.independent_sizes, keep=keep)
        if request.refuted:
            module.attributes[REFUTED] = ArrayAttr(map(StringAttr, request.refuted))
        if request.in_place:
            signature.allow_overwriting(signature.main_function(module), request.in_place)
        return module

    def _lower(self, module: ModuleOp, options: Options, *, cached: bool) -> PendingProgram:
        target = options.target or target_of(module)
        require_runnable(target)
        if self._request.profile:
            # A profile counts the arithmetic inside each kernel, so its kernels are not those that the cache has.
            pipeline.run_pipeline(module, "loops", options, self._report, reload=self._load)
            self._report("LLVM IR")
            return start_program(module, self._workers, profile=True)
        library = KernelObjects(target, options, self._workers, cached=cached)
        pipeline.run_pipeline(module, "loops", options, self._report, library=library, reload=self._load)
        overwrites = bool(self._request.in_place or calling.convention_of(module).updates)
        self._report("LLVM IR")
        return start_program(
            module, self._workers, kernels=library.objects, runtime=library.runtime, overwrites=overwrites
        )


def build(source: Source, request: Request, progress: Progress | None = None, *, cached: bool = False) -> Build:
    """With `cached`, kernels come from the cache and go into it."""
    age_imports()
    with without_collection(), llvm_threads() as workers:
        compilation = _Compilation(source, request, workers, progress)
        result = compilation.start(cached=cached)
        # The module is a cycle of references, and holds the weights as they were before packing. No collection has
        # run since it was made, so it is all in the youngest generation. It goes while LLVM finishes.
        gc.collect(0)
        if compilation.program:
            result.program = compilation.program.result(progress)
    return result
