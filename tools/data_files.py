"""Inputs and outputs in files: .npy, .npz, ONNX's .pb, and pictures."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, BinaryIO

import numpy as np

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.files import write_atomically
from unspool.runtime.values import Value, ValueInfo, map_of
from unspool.tools import pictures

if TYPE_CHECKING:
    from unspool.runtime.program import Array


def _retyped(array: Array, info: ValueInfo) -> Value:
    """NumPy's formats store a type of ml_dtypes as plain bytes, and a map as records."""
    if info.dtype.names and array.dtype.names == info.dtype.names:
        return [dict(row.tolist()) for row in array] if info.sequence else dict(array.reshape(-1).tolist())
    return array.view(info.dtype) if array.dtype.kind == "V" and array.itemsize == info.dtype.itemsize else array


def _read_protobuf(path: Path, info: ValueInfo) -> Value:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        if info.optional:
            return onnx.numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
        if info.sequence:
            return onnx.numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
        tensor = onnx.TensorProto.FromString(path.read_bytes())
    except DecodeError:
        raise ValueError("it is not a value in ONNX's format") from None
    if tensor.data_location == onnx.TensorProto.EXTERNAL:
        raise ValueError("its values are in another file")
    return onnx.numpy_helper.to_array(tensor)


def _unreadable(path: Path, error: Exception) -> UnspoolError:
    return UnspoolError(f"cannot read {quoted(str(path))}: {getattr(error, 'strerror', None) or error}")


def read_value(path: Path, info: ValueInfo) -> Value:
    try:
        if path.suffix.lower() == ".pb":
            return _read_protobuf(path, info)
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                return _retyped(np.lib.format.read_array(file), info)
        return pictures.read_picture(path, info)
    except Exception as error:  # Each decoder has kinds of its own for a damaged file.
        raise _unreadable(path, error) from None


def read_archive(path: Path, infos: Sequence[ValueInfo]) -> dict[str, Value]:
    """The arrays of an .npz file, by name. The elements of a sequence are called NAME.0, NAME.1 and so on."""
    try:
        with zipfile.ZipFile(path) as archive:
            arrays: dict[str, Any] = {
                member.removesuffix(".npy"): np.lib.format.read_array(archive.open(member))
                for member in archive.namelist()
            }
    except Exception as error:  # Each decoder has kinds of its own for a damaged file.
        raise _unreadable(path, error) from None
    for info in infos:
        if info.sequence and f"{info.name}.0" in arrays:
            elements = arrays[info.name] = []
            while (key := f"{info.name}.{len(elements)}") in arrays:
                elements.append(_retyped(arrays.pop(key), info))
        elif info.name in arrays:
            arrays[info.name] = _retyped(arrays[info.name], info)
    return arrays


def as_records(maps: Any) -> Any:
    """A map, or a list of maps with the same keys, as an array of keys and values."""
    rows = maps if isinstance(maps, list) else [maps]
    keys = np.array([list(row) for row in rows])
    values = np.array([list(row.values()) for row in rows])
    records = np.empty(keys.shape, map_of(keys.dtype, values.dtype))
    records["key"] = keys
    records["value"] = values
    return records if isinstance(maps, list) else records[0]


def _write_array(file: IO[bytes], array: Array) -> None:
    array = array.astype(str) if array.dtype == object else array  # Objects would be pickled.
    is_numpys = array.dtype.type.__module__ == "numpy"
    np.lib.format.write_array(file, array if is_numpys else array.view(f"V{array.itemsize}"))


def _write_archive(file: BinaryIO, infos: Sequence[ValueInfo], values: Sequence[Value]) -> None:
    arrays: dict[str, Any] = {}
    for info, value in zip(infos, values):
        if info.dtype.names:
            arrays[info.name] = as_records(value)
        elif isinstance(value, list):
            arrays |= {f"{info.name}.{position}": element for position, element in enumerate(value)}
        elif value is not None:
            arrays[info.name] = value
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                _write_array(member, array)


def _protobuf(info: ValueInfo, value: Any) -> Any:
    from onnx import numpy_helper

    if info.optional:
        return numpy_helper.from_optional(value, info.name)
    return (numpy_helper.from_list if info.sequence else numpy_helper.from_array)(value, info.name)


def require_writable(path: Path, infos: Sequence[ValueInfo]) -> None:
    """Refuse a kind of file that cannot hold these outputs."""
    suffix = path.suffix.lower()
    where = f"cannot write {quoted(str(path))}"
    if suffix not in (".npz", ".npy", ".pb") and not pictures.picture_format(path):
        raise UnspoolError(f"{where}: its name must end in .npy, .npz, .pb or a picture's suffix, such as .png")
    if suffix != ".npz" and len(infos) != 1:
        raise UnspoolError(f"{where}: the model has {len(infos)} outputs; use .npz, or choose one with -o NAME=FILE")
    if suffix != ".npz" and infos[0].dtype.names:
        raise UnspoolError(f"{where}: output {quoted(infos[0].name)} holds maps; use .npz")
    if suffix not in (".npz", ".npy", ".pb") and infos[0].dtype.kind == "O":
        raise UnspoolError(f"{where}: output {quoted(infos[0].name)} holds strings; use .npy, .npz or .pb")
    if suffix not in (".npz", ".pb") and (infos[0].sequence or infos[0].optional):
        raise UnspoolError(f"{where}: output {quoted(infos[0].name)} is no plain tensor; use .npz or .pb")


def write_values(path: Path, infos: Sequence[ValueInfo], values: Sequence[Any]) -> None:
    require_writable(path, infos)
    with write_atomically(path) as file:
        match path.suffix.lower():
            case ".npz":
                _write_archive(file, infos, values)
            case ".npy":
                _write_array(file, values[0])
            case ".pb":
                file.write(_protobuf(infos[0], values[0]).SerializeToString())
            case _:
                pictures.write_picture(file, path, values[0])


def data_sets(model: Path) -> list[Path]:
    """The test_data_set_N folders beside a model."""
    found = [path for path in model.parent.glob("test_data_set_*") if re.fullmatch(r"test_data_set_\d+", path.name)]
    return sorted(found, key=lambda path: int(path.name.rpartition("_")[2]))


def read_data_set(folder: Path, role: str, infos: Sequence[ValueInfo]) -> list[Value]:
    """The inputs or the outputs, as `role` says, of a folder in the layout of ONNX's test data."""
    return [read_value(folder / f"{role}_{position}.pb", info) for position, info in enumerate(infos)]
