"""Matrix products and convolutions."""

from __future__ import annotations

import numpy as np

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT64, Array, DType, is_float, is_integer
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import windows
from unspool.dialects.torch.context import expect
from unspool.dialects.torch.definition import operation
from unspool.dialects.torch.movement import expect_sizes, same_size
from unspool.dialects.torch.pointwise import broadcast_shapes, common_type
from unspool.dialects.torch.pooling import validate_window, window_count
from unspool.dialects.torch.rules import Ints, Sizes
from unspool.dialects.torch.tensor import Tensor

_LARGEST_FOLDED_PRODUCT = 1 << 22


def _product_type(a: Tensor, b: Tensor, dtype: DType | None) -> DType:
    if dtype is None:
        return common_type("numbers", a, b)
    widens = all(is_integer(t) and t.itemsize <= dtype.itemsize for t in (a.dtype, b.dtype, dtype))
    validate(widens, "only integers can be multiplied in a wider type")
    return dtype


def _multiply(a: Array, b: Array, dtype: DType | None) -> Array | None:
    wide = dtype or (FLOAT64 if is_float(a.dtype) else a.dtype)
    return np.matmul(a.astype(wide), b.astype(wide)) if a.size + b.size <= _LARGEST_FOLDED_PRODUCT else None


@operation(fold=_multiply)
def matmul(a: Tensor, b: Tensor, dtype: DType | None = None) -> Tensor:
    """NumPy's `matmul`. Integers, of two types even, are first widened to `dtype` if it is given."""
    validate(a.rank > 0 and b.rank > 0, "scalars cannot be multiplied as matrices")
    same_size(a.shape[-1], b.shape[-min(b.rank, 2)], "the inner sizes differ")
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return Tensor(_product_type(a, b, dtype), (*batch, *a.shape[-2:-1], *b.shape[1:][-1:]))


def _validate_filters(x: Tensor, weight: Tensor, bias: Tensor | None, filters: Dim, groups: int) -> None:
    validate(groups > 0, "groups must be positive")
    expect(dims.equal(weight.shape[0] % groups, 0), f"{weight.shape[0]} channels do not split into {groups} groups")
    if bias is not None:
        validate(bias.rank == 1, "the bias must be a vector")
        same_size(bias.shape[0], filters, "the bias and the output channels differ in number")


@operation(fold=windows.convolution)
def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    groups: int = 1,
    dtype: DType | None = None,
) -> Tensor:
    """Convolves [N, C, ...] with [F, C / groups, ...]. `pads` lists the beginnings, then the ends."""
    validate(x.rank == weight.rank, "the input and the weight differ in rank")
    validate_window(x, weight.shape[2:], strides, pads, dilations)
    _validate_filters(x, weight, bias, weight.shape[0], groups)
    same_size(x.shape[1], weight.shape[1] * groups, "the input and the weight differ in channels")
    result = _product_type(x, weight, dtype)
    validate(bias is None or bias.dtype == result, "the bias must have the result's element type")
    return Tensor(result, (x.shape[0], weight.shape[0], *window_count(x, weight.shape[2:], strides, pads, dilations)))


@operation(fold=windows.conv_transpose)
def conv_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    groups: int = 1,
) -> Tensor:
    """The transposed convolution of [N, C, ...] with [C, F / groups, ...].

    `pads` are cut from the full result. A negative one adds cells, which hold only the bias.
    """
    validate(x.rank == weight.rank, "the input and the weight differ in rank")
    validate_window(x, weight.shape[2:], strides, [0] * len(pads), dilations)
    _validate_filters(x, weight, bias, weight.shape[1] * groups, groups)
    same_size(x.shape[1], weight.shape[0], "the input and the weight differ in channels")
    spatial = [
        (size - 1) * stride + (kernel - 1) * dilation + 1 - begin - end
        for size, kernel, stride, dilation, begin, end in zip(
            x.shape[2:], weight.shape[2:], strides, dilations, pads, pads[x.rank - 2 :]
        )
    ]
    expect_sizes(spatial)
    return Tensor(common_type("floats", x, weight, bias), (x.shape[0], weight.shape[1] * groups, *spatial))
