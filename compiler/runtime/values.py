"""A model's inputs and outputs as its user sees them, and the checks that an argument must pass."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.runtime.program import Array, Shape, dtype_named


class ValueInfo(NamedTuple):
    """An input or an output of a model."""

    name: str
    dtype: np.dtype[Any]
    shape: Shape | None
    """Of the tensor, or of each tensor of a sequence: a size, the name of one, or None. None if the rank is unknown."""
    sequence: bool = False
    optional: bool = False

    def __str__(self) -> str:
        text = f"{self.dtype.name}{'[...]' if self.shape is None else show_shape(self.shape)}"
        return f"{'optional ' if self.optional else ''}{'sequence of ' if self.sequence else ''}{text}"

    def to_json(self) -> list[Any]:
        return [self.name, self.dtype.name, self.shape, self.sequence, self.optional]

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> ValueInfo:
        name, dtype, shape, sequence, optional = fields
        return cls(name, dtype_named(dtype), None if shape is None else tuple(shape), sequence, optional)


def show_shape(shape: Shape) -> str:
    sizes = ("?" if size is None else quoted(size)[1:-1] if isinstance(size, str) else str(size) for size in shape)
    return f"[{', '.join(sizes)}]"


def _from_python(value: Any, dtype: np.dtype[Any], where: str) -> Array:
    """Python's numbers have no width, so they take the input's, as long as nothing but rounding is lost."""
    try:
        found = np.array(value)
    except ValueError:
        raise UnspoolError(f"{where} is a list whose rows differ in length") from None
    is_integer = dtype.kind == "b" or "int" in dtype.name
    if found.dtype.kind not in "biufV" or (found.size and is_integer and found.dtype.kind in "fV"):
        raise UnspoolError(f"{where} must hold {dtype.name} numbers, but it holds {found.dtype.name}")
    with np.errstate(over="ignore"):
        array = found.astype(dtype)
    if is_integer and not np.array_equal(array.astype(np.uint64 if dtype.name[0] == "u" else np.int64), found):
        raise UnspoolError(f"{where} holds a number that does not fit in {dtype.name}")
    return array


def _from_foreign(value: Any, where: str) -> Array:
    try:
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return np.from_dlpack(value)
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise UnspoolError(f"{where} cannot be read as an array: {error}") from None
    if array.dtype.kind in "OSU" and not isinstance(value, np.ndarray):
        raise UnspoolError(f"{where} must be an array, not {'None' if value is None else type(value).__name__}")
    return array


def _tensor(value: Any, info: ValueInfo, where: str) -> Array:
    if type(value) in (list, tuple, range, bool, int, float):
        array = _from_python(value, info.dtype, where)
    else:
        array = _from_foreign(value, where)
    if array.dtype != info.dtype and array.dtype != info.dtype.newbyteorder():
        module = "np" if info.dtype.type.__module__ == "numpy" else "ml_dtypes"
        advice = f"convert it with .astype({module}.{info.dtype.name})"
        raise UnspoolError(f"{where} must be {info.dtype.name}, but it is {array.dtype.name}; {advice}")
    if (shape := info.shape) is not None and (
        array.ndim != len(shape) or any(isinstance(size, int) and size != n for size, n in zip(shape, array.shape))
    ):
        raise UnspoolError(f"{where} must have the shape {show_shape(shape)}, but it has {show_shape(array.shape)}")
    return np.require(array, info.dtype, ["C_CONTIGUOUS", "ALIGNED"])


def checked(value: Any, info: ValueInfo) -> Any:
    """An argument as a contiguous and aligned array, a list of them, or None. It is copied only if it has to be."""
    where = f"input {quoted(info.name)}"
    if value is None and info.optional:
        return None
    if not info.sequence:
        return _tensor(value, info, where)
    if not isinstance(value, list | tuple):
        raise UnspoolError(f"{where} is a sequence, so it must be a list of arrays, not {type(value).__name__}")
    return [_tensor(element, info, f"element {position} of {where}") for position, element in enumerate(value)]


def conflict_of_named_sizes(values: Sequence[Any], infos: Sequence[ValueInfo]) -> str | None:
    """A sentence about the first two sizes that have one name and differ, if there are such."""
    first_seen: dict[str, tuple[int, str]] = {}
    for value, info in zip(values, infos):
        if not isinstance(value, np.ndarray):
            continue
        for name, size in zip(info.shape or (), value.shape):
            if isinstance(name, str):
                expected, owner = first_seen.setdefault(name, (size, info.name))
                if size != expected:
                    return (
                        f"input {quoted(info.name)}: size {quoted(name)} is {size}, but {expected} in {quoted(owner)}"
                    )
    return None
