"""`compile`, and what unpickles a model."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from unspool.api.model import Model
from unspool.api.program_model import ProgramModel
from unspool.driver import states
from unspool.driver.builds import make_request
from unspool.driver.sources import Source, source_of
from unspool.driver.variants import Variant, obtain
from unspool.frontends.model_files import ModelLike, is_library
from unspool.runtime.externals import Externals, checked_externals
from unspool.runtime.threads import thread_count

if TYPE_CHECKING:
    from unspool.runtime.values import Feed


def _model(root: Variant, threads: int | None) -> Model:
    return (ProgramModel if any(root.build.convention) else Model)(root, threads)


def restore(state: states.State) -> Model:
    return _model(states.variant_from(state), state["threads"])


restore.__module__ = "unspool.pickling"  # Pickles store this name, so it must outlive any move of this file.


def compile(
    source: ModelLike | Source,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    threads: int | None = None,
    *,
    values: Feed | None = None,
    cpu: str | None = None,
    exact: bool = False,
    tuned: bool = True,
    bfloat16: bool = False,
    ignore_size_names: bool = False,
    externals: Externals | None = None,
    cache: bool = True,
    progress: Callable[[str], None] | None = None,
) -> Model:
    """Compile a model to native code for this machine.

    `source` is a path (.onnx, .pt2, .mlir of any stage, or a library from `--emit so`), bytes, a ModelProto, an
    ExportedProgram or a ModuleOp.
    `shapes` and `values` fix the sizes or the values of inputs, by name. `threads` is how many work on one call.
    `cpu` names a processor to tune for, in place of this one. `exact` turns off what changes rounding by more than
    reordering does, and `tuned=False` compiles through plain loops. `bfloat16` rounds the factors of products to
    that type, where the processor can multiply it. With `ignore_size_names`, no two input sizes are taken as equal.
    `externals` has a function for each op or composite that is to be kept whole. `progress` is told the name of each
    step.
    """
    count = thread_count(threads)
    functions = checked_externals(externals)
    keep = () if is_library(source) else functions
    request = make_request(
        shapes, values, cpu, exact=exact, tuned=tuned, bfloat16=bfloat16, ignore_size_names=ignore_size_names, keep=keep
    )
    if is_library(source):
        from unspool.api.libraries import open_library

        assert isinstance(source, str | os.PathLike)
        return Model(open_library(os.fspath(source), request, count, functions), threads)
    held = source_of(source, keep, cached=cache)
    build = obtain(held, request, cached=cache, progress=progress)
    return _model(Variant(held, request, build, count, cache, functions), threads)
