"""Conversions between element types."""

from __future__ import annotations

import numpy as np
from onnx import TensorProto
from onnx.helper import tensor_dtype_to_np_dtype

from unspool.dialects import torch
from unspool.dialects.core.elements import (
    BOOL,
    FLOAT64,
    INT64,
    UINT64,
    DType,
    bits,
    element_type,
    is_float,
    is_narrow,
)
from unspool.dialects.core.errors import Invalid, quoted, validate
from unspool.dialects.torch import Tensor
from unspool.passes.functions.casts import convert
from unspool.passes.onnx_to_torch.registry import Node, lowers
from unspool.passes.onnx_to_torch.strings import in_python


def dtype_from_code(code: int) -> DType:
    """The type that a number of `TensorProto.DataType` stands for."""
    try:
        dtype = np.dtype(tensor_dtype_to_np_dtype(code))
    except KeyError:
        raise Invalid(f"{code} is not an element type") from None
    element_type(dtype)
    return dtype


def _cast(x: Tensor, dtype: DType | None, saturate: int, round_mode: str, node: Node) -> Tensor:
    """A `dtype` of None stands for strings."""
    if dtype is None:
        numbers = x.to(FLOAT64) if is_float(x.dtype) else x
        return x if node.reads_strings() else in_python("spell", [numbers], (INT64, x.shape))[0]
    if node.reads_strings():
        wide = FLOAT64 if is_float(dtype) or dtype == BOOL else UINT64 if dtype == UINT64 else INT64
        (x,) = in_python("parse", [x], (wide, x.shape), dtype=wide.name)
    y = convert(x, dtype, bool(saturate), round_mode)
    if node.version < 24 and dtype.name.endswith("fnuz"):
        # Until then, an infinity became NaN in these types even with `saturate`.
        return torch.abs(x.to(FLOAT64)).eq(np.inf).where(np.nan, y)
    return y


@lowers("Cast")
def cast(x: Tensor, *, to: int | str, saturate: int = 1, round_mode: str = "up", node: Node) -> Tensor:
    if isinstance(to, str):
        # The first opset spells the type out.
        validate(to in TensorProto.DataType.keys(), f"{quoted(to)} is not an element type")  # noqa: SIM118
        to = TensorProto.DataType.Value(to)
    return _cast(x, None if to == TensorProto.STRING else dtype_from_code(to), saturate, round_mode, node)


@lowers("CastLike")
def cast_like(x: Tensor, like: Tensor, *, saturate: int = 1, round_mode: str = "up", node: Node) -> Tensor:
    return _cast(x, None if node.reads_strings(1) else like.dtype, saturate, round_mode, node)


@lowers("BitCast")
def bit_cast(x: Tensor, *, to: int) -> Tensor:
    dtype = dtype_from_code(to)
    widths = {bits(each) if is_narrow(each) else 8 * each.itemsize for each in (x.dtype, dtype)}
    validate(len(widths) == 1, f"{x.dtype} and {dtype} differ in width")
    return torch.bitcast(x, dtype)
