"""Reading a model's file, and the files of external data beside it."""

from __future__ import annotations

import math
import mmap
import os
import re
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto

from unspool.dialects.core.errors import Invalid, quoted, validate
from unspool.dialects.onnx import tensors, types
from unspool.dialects.onnx.bookkeeping import as_text

TEXT_FORMATS = {
    **dict.fromkeys((".txtpb", ".textproto", ".prototxt", ".pbtxt"), "textproto"),
    **dict.fromkeys((".json", ".onnxjson"), "json"),
    **dict.fromkeys((".onnxtxt", ".onnxtext"), "onnxtxt"),
}
_DEEPEST_TEXT = 100  # as deep as protobuf reads a binary file
_BLOBS = "blobs"
_SIGNATURES = {
    b"version https://git-lfs": "it is a Git LFS pointer, not the model: fetch the model with `git lfs pull`",
    b"PK\x03\x04": "it is a zip archive (a PyTorch or Keras checkpoint?), not an ONNX model",
    b"\x1f\x8b": "it is compressed with gzip: unpack it first",
    b"<": "it is a web page or XML, not an ONNX model",
}


def read_model(path: Path) -> ModelProto:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise Invalid(f"cannot read it: {error.strerror}") from None
    return parse_model(content, TEXT_FORMATS.get(path.suffix.lower()))


def parse_model(content: bytes, text_format: str | None = None) -> ModelProto:
    validate(content, "it is empty")
    for start, complaint in _SIGNATURES.items():
        validate(not content.startswith(start) or text_format == "onnxtxt", complaint)
    if text_format:
        return _parse_text(content, text_format)
    try:
        return ModelProto.FromString(content)
    except DecodeError:
        # Writers put ir_version, field 1, first.
        looks_right = content.startswith(b"\x08")
        raise Invalid(
            "it is cut off, damaged or nested too deeply" if looks_right else "it is not an ONNX model"
        ) from None


def _parse_text(content: bytes, text_format: str) -> ModelProto:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid("its name says that it is text, but it is not UTF-8") from None
    depth = 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"?|#.*|=>|[{(<\[\]>)}]', text):
        depth = max(0, depth + (token[0] in "{(<[") - (token[0] in "})>]"))
        validate(depth <= _DEEPEST_TEXT, "it is nested too deeply")
    try:
        if text_format == "onnxtxt":
            return onnx.parser.parse_model(text)
        return onnx.load_model_from_string(text, text_format)
    except Exception as error:  # each format's parser has its own kinds
        cause = error.args[0] if error.args and isinstance(error.args[0], bytes) else str(error)
        raise Invalid(f"it is not a model in ONNX's {text_format} format: {quoted(as_text(cause)[:300])}") from None


class ExternalFiles:
    """Maps the files that hold a model's weights. A model may name only files in its own folder."""

    def __init__(self, model: Path) -> None:
        self._folder = model.absolute().parent
        self._model = model.absolute()
        self.mapped: dict[str, memoryview] = {}

    def __call__(self, tensor: TensorProto) -> memoryview:
        entries = {entry.key: as_text(entry.value) for entry in tensor.external_data}
        location = entries.get("location", "")
        validate(location and "\0" not in location, "its values are external, but it names no file")
        if location not in self.mapped:
            self.mapped[location] = self._map(location)
        content = self.mapped[location]
        needed = tensors.stored_size(types.DTYPES[tensor.data_type], math.prod(tensor.dims))
        numbers = entries.get("offset") or "0", entries.get("length") or "0"
        validate(all(re.fullmatch(r"[0-9]{1,19}", n) for n in numbers), "its external offset or length is not a size")
        start = int(numbers[0])
        length = int(numbers[1]) or needed
        if start + length > len(content):
            raise Invalid(f"its data ends at byte {start + length} of {quoted(location)}, which has {len(content)}")
        return content[start : start + length]

    def _is_the_models_own(self, real: Path) -> bool:
        """Whether a file, with all links resolved, lies with the model.

        In a model hub's cache both are links into `CACHE/REPOSITORY/blobs/`. An entry there is a file, or one more link
        into the store that all repositories share, `CACHE/blobs/PREFIX/`.
        """
        if real.is_relative_to(self._folder.resolve()) or real.parent == self._model.resolve().parent:
            return True
        if not self._model.is_symlink():
            return False
        blobs = (self._folder / self._model.readlink()).parent.resolve()
        store = blobs.parent.parent / _BLOBS
        return blobs.name == _BLOBS and (real.parent == blobs or real.parent.parent == store)

    def _map(self, location: str) -> memoryview:
        outside = f"its external data {quoted(location)} is outside the model's folder"
        validate(not os.path.isabs(location) and Path(os.path.normpath(location)).parts[:1] != ("..",), outside)
        real = Path(os.path.realpath(self._folder / location))
        validate(self._is_the_models_own(real), f"{outside}, through a link")
        try:
            validate(real.exists(), f"its external data {quoted(location)} is missing")
            validate(real.is_file(), f"its external data {quoted(location)} is not a file")
            with open(real, "rb") as file:
                content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.read(1) else b"")
        except OSError as error:
            raise Invalid(f"cannot read its external data {quoted(location)}: {error.strerror}") from None
        validate(content[:23] != b"version https://git-lfs", f"{quoted(location)} is a Git LFS pointer, not the data")
        return content
