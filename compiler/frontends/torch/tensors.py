"""PyTorch's tensors and types as NumPy's, and back, without a copy."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
import torch as pytorch

from unspool.dialects.core.errors import Refusal, require
from unspool.runtime.program import Array, dtype_named
from unspool.runtime.values import tensor_as_array

_ANY_SIZE = 101
"""Stands for a size that depends on data. It is neither 0 nor 1, which would hide the order of axes."""
Example: TypeAlias = "pytorch.Tensor | pytorch.SymInt | pytorch.SymBool | pytorch.SymFloat | int | float"
"""What PyTorch has noted of a value while tracing: a tensor without data, or a number."""


def dtype_of(found: pytorch.dtype) -> np.dtype:
    name = str(found).removeprefix("torch.")
    # Half-precision complex numbers have no NumPy type, and PyTorch's types of under a byte have no operators.
    if name in ("complex32", "bcomplex32") or (
        found.itemsize == 1 and not name.endswith(("bool", "int8")) and "float8" not in name
    ):
        raise Refusal(f"elements of type {found} are not supported")
    require(not name.startswith(("q", "bits")), f"elements of type {found} are not supported")
    return dtype_named(name)


def is_strided(value: object) -> bool:
    """Whether it is a tensor with sizes and strides: neither sparse nor nested."""
    return isinstance(value, pytorch.Tensor) and value.layout == pytorch.strided and not value.is_nested


def as_array(tensor: pytorch.Tensor) -> Array:
    require(tensor.is_cpu and tensor.layout == pytorch.strided, "only dense tensors on the processor are supported")
    dtype_of(tensor.dtype)  # It refuses the types that NumPy lacks.
    return tensor_as_array(tensor)


def as_tensor(array: Array) -> pytorch.Tensor:
    if array.dtype.type.__module__ == "numpy":
        return pytorch.from_numpy(array)
    return pytorch.from_numpy(array.view(f"int{8 * array.itemsize}")).view(getattr(pytorch, array.dtype.name))


def hint(size: int | pytorch.SymInt) -> int:
    """The value that a size had when the program was traced. Asking for it adds no guard."""
    if isinstance(size, int):
        return size
    if size.node.hint is not None:
        return size.node.hint
    known = size.node.shape_env.backed_var_to_val
    return int(
        size.node.expr.xreplace({symbol: known.get(symbol, _ANY_SIZE) for symbol in size.node.expr.free_symbols})
    )


def memory_order(tensor: pytorch.Tensor) -> list[int] | None:
    """Its axes from the outermost in memory, or None if its elements overlap or leave gaps."""
    sizes, strides = (list(map(hint, side)) for side in (tensor.shape, tensor.stride()))
    long = [axis for axis, size in enumerate(sizes) if size != 1]
    ordered = sorted(long, key=lambda axis: -strides[axis])
    expected = 1
    for axis in reversed(ordered):
        if strides[axis] != expected and 0 not in sizes:
            return None
        expected *= sizes[axis]
    moved = iter(ordered)
    return [next(moved) if axis in long else axis for axis in range(len(sizes))]
