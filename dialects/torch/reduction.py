"""Reductions, and the normalisations that are built from them."""

from __future__ import annotations

import numpy as np

from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT64, Array, extremes, is_float
from unspool.dialects.core.errors import validate
from unspool.dialects.torch.definition import Definition, operation
from unspool.dialects.torch.movement import same_size, validate_axes
from unspool.dialects.torch.pointwise import broadcast_shapes, common_type
from unspool.dialects.torch.rules import Ints
from unspool.dialects.torch.tensor import Tensor


def reduced_shape(x: Tensor, axes: Ints, keepdim: bool) -> dims.Shape:
    validate_axes(axes, x.rank)
    return tuple(1 if axis in axes else size for axis, size in enumerate(x.shape) if keepdim or axis not in axes)


def _reduction(
    name: str, what: str, kind: str, ufunc: np.ufunc, identity: int | None = None
) -> Definition[..., Tensor]:
    def rule(x: Tensor, axes: Ints, keepdim: bool = False) -> Tensor:
        return Tensor(common_type(kind, x), reduced_shape(x, axes, keepdim)) if axes else x

    def fold(x: Array, axes: Ints, keepdim: bool) -> Array:
        start = {} if identity is None else {"initial": extremes(x.dtype)[identity]}
        return ufunc.reduce(x.astype(FLOAT64) if is_float(x.dtype) else x, tuple(axes), **start)

    rule.__doc__ = f"The {what} over `axes`, which `keepdim` leaves with size 1. For {kind}."
    return operation(name, fold=fold, symbolic=fold if identity is None else None)(rule)


sum = _reduction("sum", "sum", "numbers", np.add)
prod = _reduction("prod", "product", "numbers", np.multiply)
amax = _reduction("amax", "greatest element", "numbers or booleans", np.maximum, identity=0)
amin = _reduction("amin", "least element", "numbers or booleans", np.minimum, identity=1)


@operation(fold=lambda x: (x.min(initial=extremes(x.dtype)[1]), x.max(initial=extremes(x.dtype)[0])))
def aminmax(x: Tensor) -> tuple[Tensor, Tensor]:
    """`amin` and `amax` over all axes, from one pass over `x`."""
    dtype = common_type("numbers or booleans", x)
    return Tensor(dtype, ()), Tensor(dtype, ())


@operation()
def mean(x: Tensor, axes: Ints, keepdim: bool = False) -> Tensor:
    """The mean over `axes`, which `keepdim` leaves with size 1."""
    return Tensor(common_type("floats", x), reduced_shape(x, axes, keepdim)) if axes else x


@operation()
def softmax(x: Tensor, axis: int, safe: bool = False) -> Tensor:
    """`exp(x) / sum(exp(x))` along `axis`.

    With `safe`, a row whose softmax would be NaN, such as one that is all minus infinity, is zero instead.
    """
    validate_axes([axis], x.rank)
    return Tensor(common_type("floats", x), x.shape)


@operation()
def log_softmax(x: Tensor, axis: int) -> Tensor:
    """The logarithm of `softmax`, which stays accurate where that is near 0 or 1."""
    validate_axes([axis], x.rank)
    return Tensor(common_type("floats", x), x.shape)


@operation()
def layer_norm(x: Tensor, scale: Tensor, shift: Tensor | None = None, *, axis: int, eps: float) -> Tensor:
    """`(x - mean) / sqrt(variance + eps) * scale + shift`, over every axis from `axis` on. The operands broadcast."""
    validate_axes([axis], x.rank)
    shape = broadcast_shapes(*(tensor.shape for tensor in (x, scale, shift) if tensor is not None))
    return Tensor(common_type("floats", x, scale, shift), shape)


@operation()
def batch_norm(x: Tensor, scale: Tensor, shift: Tensor, mean: Tensor, variance: Tensor, eps: float) -> Tensor:
    """Normalises axis 1 with stored statistics."""
    validate(x.rank >= 2, "expected a batch and a channel axis")
    for vector in (scale, shift, mean, variance):
        validate(vector.rank == 1 and is_float(vector.dtype), "the statistics must be vectors of floats")
        same_size(vector.shape[0], x.shape[1], "the statistics and the channels differ in number")
    return Tensor(common_type("floats", x), x.shape)
