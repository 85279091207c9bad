"""What a model was compiled from, kept so that it can be compiled again: for other values, or on another machine."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from unspool.dialects.core.errors import UnspoolError
from unspool.driver import cache
from unspool.frontends import programs
from unspool.frontends.model_files import ModelFile, is_library
from unspool.snapshots import Snapshot, private_copy

if TYPE_CHECKING:
    from onnx import ModelProto
    from xdsl.dialects.builtin import ModuleOp


class Source:
    """Later changes to what the user passed do not reach it."""

    def __init__(self, file: ModelFile) -> None:
        self.file = file

    def digest(self) -> str | None:
        """None if it would cost too much to find."""
        return self.file.snapshot.digest()

    def proto(self) -> ModelProto | None:
        """Without its external data. None if it is no ONNX model."""
        if self.file.suffix in (".mlir", programs.SUFFIX) or is_library(self.file):
            return None
        from unspool.frontends.onnx.files import parse_model

        try:
            return parse_model(self.file)
        except UnspoolError as error:
            raise UnspoolError(f"cannot import {self.file.name}: {error}") from None

    def origin(self) -> ModelFile | ModuleOp:
        return self.file

    def load(
        self, shapes: Mapping[str, Sequence[int | None]], *, ignore_size_names: bool = False, keep: Collection[str] = ()
    ) -> ModuleOp:
        """A new module, which is the caller's to change."""
        from unspool.frontends import loading

        return loading.load(self.origin(), shapes, ignore_size_names=ignore_size_names, keep=keep)

    def self_contained(self, keep: Collection[str]) -> tuple[str, bytes]:
        """A suffix and a content that need no other file, and no PyTorch."""
        origin = self.origin()
        if isinstance(origin, ModelFile) and not origin.others and origin.suffix != programs.SUFFIX:
            return origin.suffix, origin.snapshot.to_bytes()
        from unspool.frontends.mlir.printing import print_mlir

        return ".mlir", print_mlir(self.load({}, keep=keep)).encode()


class _Module(Source):
    def __init__(self, module: ModuleOp) -> None:
        super().__init__(ModelFile(Snapshot(b""), ".mlir"))
        self._module = module

    def digest(self) -> None:
        return None

    def origin(self) -> ModuleOp:
        return self._module


def source_of(given: Any, keep: Collection[str] = (), *, cached: bool = False) -> Source:
    """A PyTorch program is imported at once, with the operators in `keep` whole.

    With `cached`, the copy of a large file is kept in the cache, where the next process finds it.
    """
    if isinstance(given, Source):
        return given
    if isinstance(given, str | os.PathLike):
        return Source(ModelFile.read(given, cache.copy_of if cached else private_copy))
    if isinstance(given, bytes | bytearray | memoryview):
        content = bytes(given)
        return Source(ModelFile(Snapshot(content), programs.SUFFIX if programs.is_program(content) else ".onnx"))
    if programs.is_program(given):
        return _Module(programs.import_torch(given, keep))
    if type(given).__name__ == "ModelProto":
        from google.protobuf.message import EncodeError

        try:
            return source_of(given.SerializeToString())
        except (EncodeError, ValueError):
            pass  # protobuf writes 2 GB at most
    elif not any(kind.__name__ == "ModuleOp" for kind in type(given).__mro__):
        raise UnspoolError(
            f"a model is a path, bytes, a ModelProto, an ExportedProgram or a ModuleOp, not {type(given).__name__}"
        )
    from unspool.frontends import loading

    return _Module(loading.load(given))
