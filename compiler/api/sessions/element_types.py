"""Element types, as ONNX Runtime spells and numbers them. Importing ONNX for this would slow a cached start."""

from __future__ import annotations

from typing import Any

import numpy as np

from unspool.api.sessions.errors import InvalidArgument
from unspool.runtime.program import dtype_named

_BY_CODE = (
    *("", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "object", "bool", "float16", "float64"),
    *("uint32", "uint64", "complex64", "complex128", "bfloat16"),
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "uint4", "int4"),
)
_SPELLINGS = {"float32": "float", "float64": "double", "object": "string"}


def _spelled(numpy_name: str) -> str:
    return _SPELLINGS.get(numpy_name, numpy_name.replace("_", ""))


def type_name(dtype: np.dtype) -> str:
    """Of a tensor or a map."""
    if dtype.names:
        return f"map({_spelled(dtype['key'].name)},{type_name(dtype['value'])})"
    return f"tensor({_spelled(dtype.name)})"


def dtype_of_type_name(name: str) -> np.dtype:
    for known in _BY_CODE[1:]:
        if name == f"tensor({_spelled(known)})":
            return dtype_named(known)
    raise InvalidArgument(f"{name!r} is not the type of a tensor")


def code_of(dtype: np.dtype) -> int:
    return _BY_CODE.index(dtype.name)


def as_dtype(given: Any) -> np.dtype[Any]:
    """From a type of NumPy, or the code that ONNX has for one."""
    try:
        return dtype_named(_BY_CODE[given]) if isinstance(given, int) and given > 0 else np.dtype(given)
    except (IndexError, TypeError):
        raise InvalidArgument(f"{given!r} is not an element type") from None
