"""Whatever a user may pass as a model, as a module of its own."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.frontends import programs
from unspool.frontends.onnx.importer import import_keeping
from unspool.frontends.onnx.input_shapes import Shapes, fix_sizes


def is_mlir_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".mlir"


def load(
    source: Any, shapes: Shapes | None = None, *, ignore_size_names: bool = False, keep: Collection[str] = ()
) -> ModuleOp:
    """A new module for a path (.onnx, .pt2, or .mlir of any stage), bytes, a ModelProto, a program or a ModuleOp.

    The functions of an ONNX model are inlined, but for those in `keep`.
    """
    if isinstance(source, ModuleOp):
        module = source.clone()
    elif is_mlir_file(source):
        module = _read_mlir(source)
    elif programs.is_program(source):
        module = programs.import_torch(source, keep)
    else:
        module = import_keeping(source, functions=keep)
    fix_sizes(module, shapes, ignore_size_names=ignore_size_names)
    return module


def _read_mlir(path: str | os.PathLike[str]) -> ModuleOp:
    from unspool.frontends.mlir.text import parse_mlir

    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise UnspoolError(f"cannot read {quoted(os.fspath(path))}: {error.strerror}") from None
    return parse_mlir(content, os.fspath(path))
