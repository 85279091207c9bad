"""A model's file, and the files of weights that it names. Each is read once. Loads neither ONNX nor xDSL."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

from unspool.dialects.core.errors import Invalid, UnspoolError, quoted, validate
from unspool.snapshots import Snapshot, in_memory, private_copy

if TYPE_CHECKING:
    from onnx import ModelProto
    from torch.export import ExportedProgram
    from xdsl.dialects.builtin import ModuleOp

Reading = Callable[[BinaryIO], Snapshot]
_BLOBS = "blobs"
_MOST_MAPPED = 64
"""Each mapping holds a descriptor, of which a process may have only a thousand. Further files are held in memory."""
ModelLike: TypeAlias = "str | os.PathLike[str] | bytes | ModelProto | ExportedProgram | ModuleOp | ModelFile"
"""A form in which a model can be given."""


@dataclass(frozen=True)
class ModelFile:
    snapshot: Snapshot
    suffix: str = ".onnx"
    given_name: str | None = None
    """The path as the user spelled it."""
    path: Path | None = None
    """What the names of other files are relative to. A model without it can have none."""
    reading: Reading = private_copy
    others: dict[str, Snapshot] = field(default_factory=dict)
    """Those that have been read, by the model's name for them."""

    @staticmethod
    def read(given: str | os.PathLike[str], reading: Reading | None = None) -> ModelFile:
        """By default the model's own bytes are held in memory, which suits a caller that parses them once."""
        path = Path(given)
        try:
            with open(path, "rb") as file:
                snapshot = (reading or in_memory)(file)
        except OSError as error:
            cause = os.strerror(errno.EISDIR) if os.path.isdir(path) else error.strerror  # Windows blames permissions.
            raise UnspoolError(f"cannot read {quoted(str(path))}: {cause}") from None
        return ModelFile(snapshot, path.suffix.lower(), str(path), path.absolute(), reading or private_copy)

    @property
    def name(self) -> str:
        """For a message."""
        return quoted(self.given_name) if self.given_name else "the model"

    def paths(self) -> list[Path]:
        """The model's, and those of the others that have been read."""
        return [self.path, *(self.path.parent / name for name in self.others)] if self.path else []

    def release(self) -> None:
        for snapshot in (self.snapshot, *self.others.values()):
            snapshot.release()

    def other(self, name: str) -> Snapshot:
        """An ONNX model may name only files in its own folder."""
        if name not in self.others:
            self.others[name] = self._read_other(name)
        return self.others[name]

    def _read_other(self, name: str) -> Snapshot:
        if self.path is None:
            raise Invalid("its values are in an external file, so the model must be given by its path")
        is_text = self.suffix == ".mlir"
        subject = f"its {'file of weights' if is_text else 'external data'} {quoted(name)}"
        validate(name and "\0" not in name, "its values are external, but it names no file")
        real = Path(os.path.realpath(self.path.parent / name))
        if not is_text:
            outside = f"{subject} is outside the model's folder"
            validate(not os.path.isabs(name) and Path(os.path.normpath(name)).parts[:1] != ("..",), outside)
            validate(_lies_with(self.path, real), f"{outside}, through a link")
        mapped = sum(not isinstance(other.content, bytes) for other in self.others.values())
        try:
            validate(real.exists(), f"{subject} is missing")
            validate(real.is_file(), f"{subject} is not a file")
            with open(real, "rb") as file:
                return self.reading(file) if mapped < _MOST_MAPPED else in_memory(file)
        except OSError as error:
            raise Invalid(f"cannot read {subject}: {error.strerror}") from None


def suffix_of(source: object) -> str | None:
    """In lower case, if `source` is a path or a `ModelFile`."""
    if isinstance(source, ModelFile):
        return source.suffix
    return Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else None


def is_library(source: object) -> bool:
    """Whether it names what `--emit so` writes."""
    return suffix_of(source) in (".so", ".dll")


def name_of(source: object) -> str:
    """What a message calls any form of a model."""
    if isinstance(source, ModelFile):
        return source.name
    return quoted(os.fspath(source)) if isinstance(source, str | os.PathLike) else "the model"


def _lies_with(model: Path, real: Path) -> bool:
    """Whether a file, with all links resolved, lies with the model.

    In a model hub's cache both are links into `CACHE/REPOSITORY/blobs/`. An entry there is a file, or one more link
    into the store that all repositories share, `CACHE/blobs/PREFIX/`.
    """
    if real.is_relative_to(model.parent.resolve()) or real.parent == model.resolve().parent:
        return True
    if not model.is_symlink():
        return False
    blobs = (model.parent / model.readlink()).parent.resolve()
    store = blobs.parent.parent / _BLOBS
    return blobs.name == _BLOBS and (real.parent == blobs or real.parent.parent == store)
