"""PyTorch's tensors and types as NumPy's, and back, without a copy."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch as pytorch

from unspool.dialects.core.errors import Refusal, require
from unspool.runtime.program import Array, dtype_named


def dtype_of(found: pytorch.dtype) -> np.dtype[Any]:
    name = str(found).removeprefix("torch.")
    # Half-precision complex numbers have no NumPy type, and PyTorch's types of under a byte have no operators.
    if name in ("complex32", "bcomplex32") or (
        found.itemsize == 1 and not name.endswith(("bool", "int8")) and "float8" not in name
    ):
        raise Refusal(f"elements of type {found} are not supported")
    require(not name.startswith(("q", "bits")), f"elements of type {found} are not supported")
    return dtype_named(name)


def _words(itemsize: int) -> str:
    return f"int{8 * itemsize}"


def as_array(tensor: pytorch.Tensor) -> Array:
    """`tensor.numpy()` would forbid the tensor ever to be resized, and knows no bfloat16."""
    plain = tensor.detach().resolve_conj().resolve_neg()
    try:
        return np.from_dlpack(plain)
    except (RuntimeError, BufferError):
        require(plain.is_cpu and plain.layout == pytorch.strided, "only dense tensors on the processor are supported")
        return np.from_dlpack(plain.view(getattr(pytorch, _words(plain.itemsize)))).view(dtype_of(plain.dtype))


def as_tensor(array: Array) -> pytorch.Tensor:
    if array.dtype.type.__module__ == "numpy":
        return pytorch.from_numpy(array)
    return pytorch.from_numpy(array.view(_words(array.itemsize))).view(getattr(pytorch, array.dtype.name))


def hint(size: Any) -> int:
    """The value that a size had when the program was traced. Asking for it adds no guard."""
    return size if isinstance(size, int) else size.node.hint or 0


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
