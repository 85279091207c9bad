"""Telling a PyTorch program from other models, and importing it. PyTorch is loaded only if there is one."""

from __future__ import annotations

import importlib.util
import io
import os
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from unspool.dialects.core.errors import UnspoolError
from unspool.frontends.model_files import ModelFile, ModelLike, name_of, suffix_of

if TYPE_CHECKING:
    from torch.export import ExportedProgram
    from xdsl.dialects.builtin import ModuleOp

SUFFIX = ".pt2"
_ZIP_MAGIC = b"PK\x03\x04"


def _is_a(source: object, name: str) -> bool:
    return any(kind.__name__ == name and kind.__module__.startswith("torch.") for kind in type(source).__mro__)


def is_program(source: object) -> bool:
    """An `ExportedProgram`, or the path or the bytes of a `.pt2` file."""
    if (suffix := suffix_of(source)) is not None:
        return suffix == SUFFIX
    if _is_a(source, "Module"):
        raise UnspoolError("a torch.nn.Module must be exported first: torch.export.export(module, example_inputs)")
    return source.startswith(_ZIP_MAGIC) if isinstance(source, bytes) else _is_a(source, "ExportedProgram")


def refuse_program(source: object) -> None:
    if is_program(source):
        raise UnspoolError(f"{name_of(source)} is a PyTorch program, and this works on ONNX models alone")


def program_of(source: Any) -> ExportedProgram:
    if not is_program(source):
        raise UnspoolError(
            f"a PyTorch program is an ExportedProgram or a {SUFFIX} file, and not this {type(source).__name__}"
        )
    if _is_a(source, "ExportedProgram"):
        return source
    name = name_of(source)
    if not importlib.util.find_spec("torch"):
        raise UnspoolError(f"cannot import {name} without PyTorch: pip install 'unspool[torch]'")
    from unspool.frontends.torch.archives import load_program

    if isinstance(source, ModelFile):
        source = source.snapshot.to_bytes()
    return load_program(io.BytesIO(source) if isinstance(source, bytes) else os.fspath(source), name)


def import_torch(program: ModelLike, keep: Collection[str] = ()) -> ModuleOp:
    """A module of the `torch` stage for a `torch.export.ExportedProgram`, or the path of a `.pt2` file.

    `keep` names the operators that stay whole, such as "aten.conv2d".
    """
    exported = program_of(program)
    from unspool.frontends.torch.importer import import_program

    return import_program(exported, [keep] if isinstance(keep, str) else keep)
