"""Conversions between element types."""

from __future__ import annotations

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from unspool.dialects.elements import DType, element_type
from unspool.dialects.errors import Invalid
from unspool.dialects.torch import Tensor
from unspool.passes.onnx_to_torch.registry import lowers


def dtype_from_code(code: int) -> DType:
    """The type that a number of `TensorProto.DataType` stands for."""
    try:
        dtype = np.dtype(tensor_dtype_to_np_dtype(code))
    except KeyError:
        raise Invalid(f"{code} is not an element type") from None
    element_type(dtype)
    return dtype


@lowers("Cast")
def cast(x: Tensor, *, to: int, saturate: int = 1, round_mode: str = "up") -> Tensor:
    return convert(x, dtype_from_code(to), bool(saturate), round_mode)


@lowers("CastLike")
def cast_like(x: Tensor, like: Tensor, *, saturate: int = 1, round_mode: str = "up") -> Tensor:
    return convert(x, like.dtype, bool(saturate), round_mode)


def convert(x: Tensor, dtype: DType, saturate: bool = True, round_mode: str = "up") -> Tensor:
    return x.to(dtype)
