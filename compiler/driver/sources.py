"""What a model was compiled from, kept so that it can be compiled again: for other values, or on another machine."""

from __future__ import annotations

import hashlib
import os
import weakref
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.driver import cache
from unspool.frontends import programs

if TYPE_CHECKING:
    from onnx import ModelProto
    from xdsl.dialects.builtin import ModuleOp

_HELD_IN_MEMORY = 1 << 20


class Source:
    """The content of a model's file. Later changes to what the user passed do not reach it."""

    def __init__(self, content: bytes, suffix: str = ".onnx", name: str = "the model") -> None:
        self._content = content
        self.suffix = suffix
        self.name = name

    def content(self) -> bytes:
        return self._content

    def digest(self) -> str | None:
        """None if it would cost too much to find."""
        return hashlib.sha256(self.content()).hexdigest()

    def external_digest(self, location: str) -> str | None:
        return None

    def proto(self) -> ModelProto | None:
        from unspool.frontends.onnx.files import TEXT_FORMATS, parse_model

        try:
            return (
                None
                if self.suffix in (".mlir", programs.SUFFIX)
                else parse_model(self.content(), TEXT_FORMATS.get(self.suffix))
            )
        except UnspoolError as error:
            raise UnspoolError(f"cannot import {self.name}: {error}") from None

    def origin(self) -> Any:
        """The model in a form that `loading.load` takes."""
        from unspool.frontends.mlir import text

        if self.suffix == programs.SUFFIX:
            return self.content()
        proto = self.proto()
        return text.parse_mlir(self.content(), self.name.strip("'")) if proto is None else proto

    def load(
        self, shapes: Mapping[str, Any], *, ignore_size_names: bool = False, keep: Collection[str] = ()
    ) -> ModuleOp:
        """A new module, which is the caller's to change."""
        from unspool.frontends import loading

        return loading.load(self.origin(), shapes, ignore_size_names=ignore_size_names, keep=keep)

    def external_locations(self, module: ModuleOp) -> list[str]:
        """The other files that went into `module`, which was loaded from this."""
        from unspool.dialects.onnx.bookkeeping import EXTERNAL_DATA
        from unspool.frontends.mlir import weights

        if self.suffix == ".mlir":
            return weights.files_named_in(self.content())
        return sorted(set(_locations(self.proto()))) if EXTERNAL_DATA in module.attributes else []

    def self_contained(self, has_external_data: bool, keep: Collection[str]) -> tuple[str, bytes]:
        """A suffix and a content that need no other file, and no PyTorch."""
        from unspool.frontends.mlir.printing import print_mlir

        return (
            (".mlir", print_mlir(self.load({}, keep=keep)).encode())
            if has_external_data or self.suffix == programs.SUFFIX
            else (self.suffix, self.content())
        )


def _locations(message: Any) -> Iterator[str]:
    if hasattr(message, "external_data"):
        yield from (entry.value for entry in message.external_data if entry.key == "location" and message.data_location)
        return
    for field, value in message.ListFields() if message is not None else ():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _locations(inner)


class _File(Source):
    """A large file stays open and unread, so it costs no memory, and outlives its name."""

    def __init__(self, path: Path) -> None:
        super().__init__(b"", path.suffix.lower(), quoted(str(path)))
        self._given = path
        self._path = path.absolute()
        try:
            self._file = open(path, "rb")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            self._status = os.fstat(self._file.fileno())
            if self._status.st_size < _HELD_IN_MEMORY:
                with self._file:
                    self._content = self._file.read()
        except OSError as error:
            raise UnspoolError(f"cannot read {self.name}: {error.strerror}") from None

    def _require_unchanged(self) -> None:
        now = os.fstat(self._file.fileno())
        if (now.st_size, now.st_mtime_ns) != (self._status.st_size, self._status.st_mtime_ns):
            raise UnspoolError(f"{self.name} has changed since it was compiled; compile it again")

    def content(self) -> bytes:
        if self._file.closed:
            return self._content
        self._require_unchanged()
        step = 1 << 30
        size = self._status.st_size
        return b"".join(os.pread(self._file.fileno(), min(step, size - at), at) for at in range(0, size, step))

    def digest(self) -> str | None:
        if self._file.closed:
            return super().digest()
        self._require_unchanged()
        return cache.file_digest(self._file)

    def external_digest(self, location: str) -> str | None:
        try:
            path = self._path.parent / location
            if not path.is_file():
                return None
            with open(path, "rb") as file:
                return cache.file_digest(file)
        except OSError:
            return None

    def origin(self) -> Any:
        for path in (self._given, self._path):
            if path.is_file() and cache.identity(path.stat()) == cache.identity(self._status):
                return path
        return super().origin()


class _Module(Source):
    def __init__(self, module: ModuleOp) -> None:
        super().__init__(b"", ".mlir")
        self._module = module

    def content(self) -> bytes:
        from unspool.frontends.mlir.printing import print_mlir

        return print_mlir(self._module).encode()

    def digest(self) -> None:
        return None

    def external_locations(self, module: ModuleOp) -> list[str]:
        return []

    def origin(self) -> ModuleOp:
        return self._module


def source_of(given: Any, keep: Collection[str] = ()) -> Source:
    """A PyTorch program is imported at once, with the operators in `keep` whole."""
    if isinstance(given, Source):
        return given
    if isinstance(given, str | os.PathLike):
        return _File(Path(given))
    if isinstance(given, bytes | bytearray | memoryview):
        content = bytes(given)
        return Source(content, programs.SUFFIX if programs.is_program(content) else ".onnx")
    if programs.is_program(given):
        return _Module(programs.import_torch(given, keep))
    if type(given).__name__ == "ModelProto":
        from google.protobuf.message import EncodeError

        try:
            return Source(given.SerializeToString())
        except (EncodeError, ValueError):
            pass  # protobuf writes 2 GB at most
    elif not any(kind.__name__ == "ModuleOp" for kind in type(given).__mro__):
        raise UnspoolError(
            f"a model is a path, bytes, a ModelProto, an ExportedProgram or a ModuleOp, not {type(given).__name__}"
        )
    from unspool.frontends import loading

    return _Module(loading.load(given))
