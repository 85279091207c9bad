"""Python functions in the place of kept ops. Generated code describes each call in the records that C gets too."""

from __future__ import annotations

import ctypes
import inspect
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from enum import IntFlag
from typing import Any, TypeAlias

import numpy as np

from unspool.dialects.core.calling import STRING_OPS
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.runtime.program import Array, dtype_named

Externals: TypeAlias = Mapping[str, Callable[..., object]]
STRING = "string"
NO_FUNCTION = -(2**31)
"""What `unspool_external` returns if there is nothing to call."""


class Flag(IntFlag):
    CONSTANT = 1
    """The data is the same in every call, and stays where it is."""
    DEFAULT = 2
    """An attribute that has its default value."""
    TENSOR = 4
    """An attribute that is a tensor, and not a number or a list."""


class _Tensor(ctypes.Structure):
    """`unspool_tensor` of a generated header."""

    _fields_ = [
        ("name", c_char_p),
        ("type", c_char_p),
        ("rank", c_int64),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
        ("flags", c_int64),
    ]


class _Call(ctypes.Structure):
    """`unspool_call` of a generated header."""

    _fields_ = [
        ("op", c_char_p),
        ("node", c_char_p),
        ("input_count", c_int64),
        ("inputs", POINTER(_Tensor)),
        ("output_count", c_int64),
        ("outputs", POINTER(_Tensor)),
        ("attribute_count", c_int64),
        ("attributes", POINTER(_Tensor)),
    ]


Callback = CFUNCTYPE(c_int, POINTER(_Call))


def checked_externals(given: Externals | None) -> dict[str, Callable[..., object]]:
    if not isinstance(given, Mapping | None) or not all(isinstance(name, str) for name in given or ()):
        raise UnspoolError("externals must be a dictionary whose keys are the names of the ops to keep")
    for name, function in (given or {}).items():
        if not callable(function):
            raise UnspoolError(f"the external for {quoted(name)} must be a function, not {type(function).__name__}")
    return dict(given or {})


def require_supplied(names: Collection[str], externals: Externals) -> None:
    if missing := [quoted(name) for name in names if name not in externals]:
        raise UnspoolError(
            f"the model keeps {', '.join(missing)}, so it runs only with a function for each: give "
            f"`externals={{{missing[0]}: function}}` to `unspool.compile`, or link a library to C functions"
        )


def _keywords_of(function: Callable[..., object]) -> Collection[str] | None:
    """None if it takes any."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return ()
    return None if any(found.kind is found.VAR_KEYWORD for found in parameters.values()) else parameters.keys()


def _view(tensor: _Tensor, owner: object = None) -> Array:
    shape = tensor.shape[: tensor.rank]
    dtype = dtype_named(tensor.type.decode())
    memory: Any = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(tensor.data or 0)
    memory.owner = owner
    return np.ndarray(shape, dtype, memory) if len(memory) else np.empty(shape, dtype)


def _attribute(tensor: _Tensor) -> Array | float | str | list[float] | list[str]:
    if tensor.type.decode() != STRING:
        return _view(tensor).copy() if tensor.flags & Flag.TENSOR else _view(tensor).tolist()
    texts = []
    address = tensor.data
    for _ in range(tensor.shape[0] if tensor.rank else 1):
        raw = ctypes.string_at(address)
        texts.append(raw.decode())
        address += len(raw) + 1
    return texts if tensor.rank else texts[0]


def _write(found: object, tensor: _Tensor, subject: str, malloc: Callable[[int], int | None]) -> None:
    array = np.asarray(found)
    dtype = dtype_named(tensor.type.decode())
    shape = tensor.shape[: tensor.rank]
    if array.ndim != len(shape) or any(wanted not in (size, -1) for size, wanted in zip(array.shape, shape)):
        wanted = ", ".join("?" if size < 0 else str(size) for size in shape)
        raise UnspoolError(f"{subject} has the shape {list(array.shape)}, not [{wanted}]")
    # NumPy widens at every turn, so another width will do. Another kind of number is a mistake.
    if array.dtype.kind in "OUSc" or ("float" in array.dtype.name) != ("float" in dtype.name):
        raise UnspoolError(f"{subject} is {array.dtype}, not {dtype}")
    with np.errstate(all="ignore"):
        converted = array.astype(dtype, copy=False)
    if "float" not in dtype.name and converted is not array and not np.array_equal(converted, array):
        raise UnspoolError(f"{subject} has values that {dtype} cannot hold")
    if not tensor.data:
        for axis, size in enumerate(array.shape):
            tensor.shape[axis] = size
        tensor.data = malloc(max(converted.nbytes, 1))
        if not tensor.data:
            raise MemoryError
    _view(tensor)[...] = converted


class Server:
    """Serves the kept ops of one call at a time. An exception goes into `caught`, since none can cross native code."""

    def __init__(self, externals: Externals, weights: object, caught: list[BaseException], malloc: int) -> None:
        self._functions = {name: (function, _keywords_of(function)) for name, function in externals.items()}
        self._weights = weights
        self._caught = caught
        self._malloc = CFUNCTYPE(c_void_p, c_size_t)(malloc)
        self.arguments: Sequence[Array] = ()
        """The inputs of the model."""

    def __call__(self, call: ctypes._Pointer[_Call]) -> int:
        try:
            self._serve(call.contents)
        except BaseException as error:
            self._caught.append(error)
            return 1
        return 0

    def _input(self, tensor: _Tensor) -> Array | None:
        """An array that stays valid however long the function, or a traceback, holds on to it."""
        if tensor.rank < 0:
            return None
        owners = (array for array in self.arguments if 0 <= (tensor.data or 0) - array.ctypes.data < array.nbytes)
        owner = self._weights if tensor.flags & Flag.CONSTANT else next(owners, None)
        # Any other memory is used again, or freed, as soon as the function returns.
        array = _view(tensor).copy().view() if owner is None else _view(tensor, owner)
        array.flags.writeable = False
        return array

    def _serve(self, call: _Call) -> None:
        name = call.op.decode()
        where = f"{call.node.decode()}: the external {quoted(name)}"
        function, keywords = self._functions[name]
        inputs = [self._input(call.inputs[position]) for position in range(call.input_count)]
        attributes = {}
        for tensor in (call.attributes[position] for position in range(call.attribute_count)):
            key = tensor.name.decode()
            if keywords is None or key in keywords or not tensor.flags & Flag.DEFAULT:
                attributes[key] = _attribute(tensor)
        try:
            returned = function(*inputs, **attributes)
        except Exception as error:
            if isinstance(error, UnspoolError) and name.startswith(STRING_OPS):
                raise UnspoolError(f"{call.node.decode()}: {error}") from None
            error.add_note(f"{where} raised this")
            raise

        results = list(returned) if isinstance(returned, tuple | list) else [returned]
        if len(results) != call.output_count or any(result is None for result in results):
            count = sum(result is not None for result in results)
            raise UnspoolError(f"{where} returned {count} arrays, not {call.output_count}")
        for position, result in enumerate(results):
            _write(result, call.outputs[position], f"{where}: its output {position}", self._malloc)
