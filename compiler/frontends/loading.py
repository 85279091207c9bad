"""Whatever a user may pass as a model, as a module of its own."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import TypeGuard

from xdsl.dialects.builtin import ModuleOp

from unspool.frontends import programs
from unspool.frontends.model_files import ModelFile, ModelLike, suffix_of
from unspool.frontends.onnx.importer import import_keeping
from unspool.frontends.onnx.input_shapes import Shapes, fix_sizes


def is_mlir_file(source: object) -> TypeGuard[str | os.PathLike[str] | ModelFile]:
    return suffix_of(source) == ".mlir"


def load(
    source: ModelLike, shapes: Shapes | None = None, *, ignore_size_names: bool = False, keep: Collection[str] = ()
) -> ModuleOp:
    """A new module for a path (.onnx, .pt2, or .mlir of any stage), bytes, a ModelProto, a program or a ModuleOp.

    The functions of an ONNX model are inlined, but for those in `keep`.
    """
    if isinstance(source, ModuleOp):
        module = source.clone()
    elif is_mlir_file(source):
        module = _read_mlir(source if isinstance(source, ModelFile) else ModelFile.read(source), keep)
    elif programs.is_program(source):
        module = programs.import_torch(source, keep)
    else:
        module = import_keeping(source, functions=keep)
    module = _innermost(module)
    fix_sizes(module, shapes, ignore_size_names=ignore_size_names)
    return module


def _read_mlir(file: ModelFile, keep: Collection[str]) -> ModuleOp:
    from unspool.frontends.mlir.text import Reader, decode

    name = file.given_name or file.name
    return Reader(decode(file.snapshot.to_bytes(), name), name, file=file).read(keep)


def _innermost(module: ModuleOp) -> ModuleOp:
    """Other tools wrap a model's module in one that holds nothing else."""
    while isinstance(inner := module.ops.first, ModuleOp) and inner.next_op is None:
        inner.detach()
        inner.attributes = {**module.attributes, **inner.attributes}
        module = inner
    return module
