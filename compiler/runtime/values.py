"""A model's inputs and outputs as its user sees them, and the checks that an argument must pass."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.runtime.program import Array, Shape, dtype_named

if TYPE_CHECKING:
    import torch as pytorch

Map: TypeAlias = dict[int | str, float | str]
Value: TypeAlias = Array | list[Array] | Map | list[Map] | None
"""A checked input or an output: a tensor, a sequence, a map, a sequence of maps, or an optional that is absent."""
Feed: TypeAlias = Mapping[str, object]
"""Inputs by name, as a caller gives them. `checked` makes a `Value` of each."""


class ValueInfo(NamedTuple):
    """An input or an output of a model."""

    name: str
    dtype: np.dtype
    """`object` for strings. For a map, a record of the types of a "key" and a "value"."""
    shape: Shape | None
    """Of the tensor, or of each tensor of a sequence: a size, the name of one, or None. None if the rank is unknown."""
    sequence: bool = False
    optional: bool = False

    def __str__(self) -> str:
        if self.dtype.names:
            text = f"map from {_name(self.dtype['key'])} to {_name(self.dtype['value'])}"
        else:
            text = f"{_name(self.dtype)}{'[...]' if self.shape is None else show_shape(self.shape)}"
        return f"{'optional ' if self.optional else ''}{'sequence of ' if self.sequence else ''}{text}"

    def to_json(self) -> list[object]:
        dtype = [self.dtype[field].name for field in self.dtype.names] if self.dtype.names else self.dtype.name
        return [self.name, dtype, self.shape, self.sequence, self.optional]

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> ValueInfo:
        name, dtype, shape, sequence, optional = fields
        dtype = dtype_named(dtype) if isinstance(dtype, str) else map_of(*map(dtype_named, dtype))
        return cls(name, dtype, None if shape is None else tuple(shape), sequence, optional)


def map_of(key: np.dtype, value: np.dtype) -> np.dtype:
    return np.dtype([("key", key), ("value", value)])


def _name(dtype: np.dtype) -> str:
    return "string" if dtype.kind == "O" else dtype.name


def _show_size(size: int | str | None) -> str:
    if size is None:
        return "?"
    return quoted(size)[1:-1] if isinstance(size, str) else str(size)


def show_shape(shape: Shape) -> str:
    return f"[{', '.join(map(_show_size, shape))}]"


def _from_python(value: object, dtype: np.dtype, where: str) -> Array:
    """Python's numbers have no width, so they take the input's, as long as nothing but rounding is lost."""
    try:
        found = np.array(value)
    except ValueError:
        raise UnspoolError(f"{where} is a list whose rows differ in length") from None
    is_integer = dtype.kind == "b" or "int" in dtype.name
    kinds = "biufc" if dtype.kind == "c" else "biufV"
    if found.dtype.kind not in kinds or (found.size and is_integer and found.dtype.kind in "fV"):
        raise UnspoolError(f"{where} must hold {dtype.name} numbers, but it holds {found.dtype.name}")
    with np.errstate(over="ignore"):
        array = found.astype(dtype)
    if is_integer and not np.array_equal(array.astype(np.uint64 if dtype.name[0] == "u" else np.int64), found):
        raise UnspoolError(f"{where} holds a number that does not fit in {dtype.name}")
    return array


def tensor_as_array(tensor: pytorch.Tensor) -> Array:
    """A view of one of PyTorch's tensors. Its `numpy` would forbid it ever to be resized, and knows no bfloat16."""
    plain = tensor.detach().resolve_conj().resolve_neg()
    dtype = dtype_named(str(plain.dtype).removeprefix("torch."))
    if dtype.type.__module__ == "numpy":
        return np.from_dlpack(plain)
    words = getattr(sys.modules["torch"], f"int{8 * dtype.itemsize}")
    return np.from_dlpack(plain.view(words)).view(dtype)


def as_array(value: Any, where: str) -> Array:
    """An array of any library, without a copy where that can be."""
    try:
        if hasattr(value, "resolve_neg"):
            return tensor_as_array(value)
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return np.from_dlpack(value)
        array = np.asarray(value)
    except (AttributeError, TypeError, ValueError, RuntimeError, BufferError) as error:
        raise UnspoolError(f"{where} cannot be read as an array: {error}") from None
    if array.dtype.kind in "OSU" and not isinstance(value, np.ndarray):
        raise UnspoolError(f"{where} must be an array, not {'None' if value is None else type(value).__name__}")
    return array


def _strings(value: object, where: str) -> Array:
    """As in ONNX Runtime, any other object among the strings is spelled out: pandas writes NaN for a missing one."""
    given = np.array(value, object)
    if value is None or getattr(getattr(value, "dtype", given.dtype), "kind", "O") not in "OSUT":
        raise UnspoolError(f"{where} must hold strings, but it is {getattr(value, 'dtype', None)}")
    if any(isinstance(text, list | tuple | np.ndarray) for text in given.flat):
        raise UnspoolError(f"{where} is a list whose rows differ in length")
    try:
        texts = [text.decode() if isinstance(text, bytes) else str(text) for text in given.flat]
        "".join(texts).encode()
    except UnicodeError as error:
        raise UnspoolError(f"{where} holds a string that is not UTF-8: {error.reason}") from None  # type: ignore[attr-defined]
    return np.array(texts, object).reshape(given.shape)


def _map(value: object, info: ValueInfo, where: str) -> Map:
    if isinstance(value, list | tuple | np.ndarray) and len(value) == 1:
        (value,) = value  # ONNX Runtime takes a batch of one.
    if not isinstance(value, Mapping):
        raise UnspoolError(f"{where} is a map, so it must be one dictionary, not {type(value).__name__}")
    keys = _tensor(list(value), ValueInfo("", info.dtype["key"], (None,)), f"a key of {where}")
    values = _tensor(list(value.values()), ValueInfo("", info.dtype["value"], (None,)), f"a value of {where}")
    return dict(zip(keys.tolist(), values.tolist()))


def _tensor(value: object, info: ValueInfo, where: str) -> Array:
    if info.dtype.kind == "O":
        array = _strings(value, where)
    elif type(value) in (list, tuple, range, bool, int, float, complex):
        array = _from_python(value, info.dtype, where)
    else:
        array = as_array(value, where)
    if array.dtype != info.dtype and array.dtype != info.dtype.newbyteorder():
        module = "np" if info.dtype.type.__module__ == "numpy" else "ml_dtypes"
        advice = f"convert it with .astype({module}.{info.dtype.name})"
        raise UnspoolError(f"{where} must be {info.dtype.name}, but it is {array.dtype.name}; {advice}")
    if (shape := info.shape) is not None and (
        array.ndim != len(shape) or any(isinstance(size, int) and size != n for size, n in zip(shape, array.shape))
    ):
        raise UnspoolError(f"{where} must have the shape {show_shape(shape)}, but it has {show_shape(array.shape)}")
    return np.require(array, info.dtype, ["C_CONTIGUOUS", "ALIGNED"])


def checked(value: object, info: ValueInfo) -> Value:
    """An argument as a contiguous and aligned array, a list of them, a dictionary or None."""
    where = f"input {quoted(info.name)}"
    if value is None and info.optional:
        return None
    if info.dtype.names:
        return _map(value, info, where)
    if not info.sequence:
        return _tensor(value, info, where)
    if not isinstance(value, list | tuple):
        raise UnspoolError(f"{where} is a sequence, so it must be a list of arrays, not {type(value).__name__}")
    return [_tensor(element, info, f"element {position} of {where}") for position, element in enumerate(value)]


class DeclaredShapes:
    """A quick test of the shapes of all inputs at once, for calls whose sizes are new each time."""

    def __init__(self, infos: Sequence[ValueInfo]) -> None:
        self._ranks = [None if info.shape is None else len(info.shape) for info in infos]
        declared = [size for info in infos for size in info.shape or ()]
        self._static = [size for size in declared if isinstance(size, int)]
        first = {size: len(declared) + place for place, size in enumerate(self._static)}
        self._equal_to = [
            place if size is None else first.setdefault(size, place)  # type: ignore[arg-type]
            for place, size in enumerate(declared)
        ]
        """For each size: the place of what it must equal, among all the sizes and then the static ones."""

    def admit(self, shapes: Sequence[tuple[int, ...]]) -> bool:
        """Whether they have the declared ranks and static sizes, and sizes of one name are equal."""
        if list(map(len, shapes)) != self._ranks:
            return False
        sizes = list(chain.from_iterable(shapes))
        return list(map((sizes + self._static).__getitem__, self._equal_to)) == sizes


def conflict_of_named_sizes(values: Sequence[Value], infos: Sequence[ValueInfo]) -> str | None:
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
