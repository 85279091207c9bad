"""Ops that models spell out in many ways, and that a back end may want whole. Each has a decomposition."""

from __future__ import annotations

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.elements import FLOAT32, INT8, UINT8
from unspool.dialects.core.errors import validate
from unspool.dialects.torch.context import expect
from unspool.dialects.torch.contraction import convolution, matmul
from unspool.dialects.torch.definition import operation
from unspool.dialects.torch.movement import same_size, validate_axes
from unspool.dialects.torch.pointwise import common_type
from unspool.dialects.torch.rules import Ints
from unspool.dialects.torch.tensor import Tensor


def _expect_broadcast(x: Tensor, shape: Shape, role: str) -> None:
    reason = f"{role} of shape {dims.shown(x.shape)} does not broadcast to {dims.shown(shape)}"
    validate(x.rank <= len(shape), reason)
    for size, full in zip(reversed(x.shape), reversed(shape)):
        expect(dims.any_of(dims.equal(size, full), dims.equal(size, 1)), reason)


@operation()
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    *,
    scale: float,
    softcap: float = 0.0,
    safe: bool = False,
) -> Tensor:
    """`softmax(scale * query @ key.T + mask) @ value`, each of them [batch, heads, tokens, size].

    Keys and values may have fewer heads, each of which then serves a run of query heads. The mask holds floats, has
    rank 4, and broadcasts. With a `softcap`, the scaled scores `s` first become `softcap * tanh(s / softcap)`. With
    `safe`, a query that sees no key gives zeros, and not NaN.
    """
    validate(all(x.rank == 4 for x in (query, key, value, mask) if x is not None), "expected operands of rank 4")
    validate(softcap >= 0, "softcap must not be negative")
    batch, heads, queries, size = query.shape
    same_size(key.shape[0], batch, "the keys and the queries differ in batch")
    same_size(key.shape[3], size, "the keys and the queries differ in size")
    for of_key, of_value in zip(key.shape[:3], value.shape):
        same_size(of_key, of_value, "the keys and the values differ in number")
    if key.shape[1] != heads:
        is_multiple = dims.all_of(dims.at_least(key.shape[1], 1), dims.equal(heads % dims.maximum(key.shape[1], 1), 0))
        expect(is_multiple, "the query heads are not a multiple of the key heads")
    if mask is not None:
        _expect_broadcast(mask, (batch, heads, queries, key.shape[2]), "the mask")
    return Tensor(common_type("floats", query, key, value, mask), (batch, heads, queries, value.shape[3]))


@operation()
def gelu(x: Tensor, approximate: str = "none") -> Tensor:
    """`x / 2 * (1 + erf(x / sqrt(2)))`, or with `approximate "tanh"` its approximation by tanh."""
    validate(approximate in ("none", "tanh"), 'approximate must be "none" or "tanh"')
    return Tensor(common_type("floats", x), x.shape)


@operation()
def rms_norm(x: Tensor, scale: Tensor, *, axis: int, eps: float) -> Tensor:
    """`x / sqrt(mean(x * x) + eps) * scale`, where the mean is over every axis from `axis` on."""
    validate_axes([axis], x.rank)
    _expect_broadcast(scale, x.shape[axis:], "the scale")
    return Tensor(common_type("floats", x, scale), x.shape)


@operation()
def rotary_embedding(x: Tensor, cos: Tensor, sin: Tensor, interleaved: bool = False) -> Tensor:
    """`x * cos + turned * sin`, where `turned` has `(-b, a)` for each pair `(a, b)` of the last axis.

    A pair is an element of the first half with its like in the second, or with `interleaved` two neighbours.
    """
    validate(x.rank > 0, "expected an input with a last axis")
    expect(dims.equal(x.shape[-1] % 2, 0), "the size of the last axis must be even")
    _expect_broadcast(cos, x.shape, "cos")
    _expect_broadcast(sin, x.shape, "sin")
    return Tensor(common_type("floats", x, cos, sin), x.shape)


def _validate_quantized(x: Tensor, scale: Tensor, zero_point: Tensor, outputs: Shape = ()) -> None:
    validate(x.dtype in (INT8, UINT8) and zero_point.dtype == x.dtype, "expected bytes, and zero points of their type")
    validate(scale.dtype == FLOAT32, "a scale must be float32")
    validate(scale.rank == zero_point.rank == len(outputs), f"expected a scale and a zero point of rank {len(outputs)}")
    for parameter in (scale, zero_point):
        for size, wanted in zip(parameter.shape, outputs):
            same_size(size, wanted, "the scales or the zero points and the outputs differ in number")


def _quantized_result(shape: Shape, axis: int, bias: Tensor, scale: Tensor | None, zero_point: Tensor | None) -> Tensor:
    validate((bias.dtype, bias.rank) == (FLOAT32, 1), "the bias must be a vector of float32")
    same_size(bias.shape[0], shape[axis], "the bias and the outputs differ in number")
    if scale is None:
        return Tensor(FLOAT32, shape)
    validate(zero_point is not None, "the result's scale needs a zero point")
    assert zero_point is not None
    _validate_quantized(zero_point, scale, zero_point)
    return Tensor(zero_point.dtype, shape)


@operation()
def quantized_conv(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor,
    weight: Tensor,
    weight_scale: Tensor,
    weight_zero_point: Tensor,
    bias: Tensor,
    y_scale: Tensor | None = None,
    y_zero_point: Tensor | None = None,
    *,
    strides: Ints,
    pads: Ints,
    dilations: Ints,
    groups: int = 1,
) -> Tensor:
    """The `convolution` of two tensors of bytes that each stand for `(byte - zero_point) * scale`, plus a float32 bias.

    The weight has a scale and a zero point for each filter; the others are scalars. With `y_scale` the result is
    quantised to the type of `y_zero_point`, with ties to even. Without, it is float32.
    """
    _validate_quantized(x, x_scale, x_zero_point)
    _validate_quantized(weight, weight_scale, weight_zero_point, weight.shape[:1])
    floats = Tensor(FLOAT32, x.shape), Tensor(FLOAT32, weight.shape)
    y = convolution.rule(*floats, strides=strides, pads=pads, dilations=dilations, groups=groups)
    return _quantized_result(y.shape, 1, bias, y_scale, y_zero_point)


@operation()
def quantized_matmul(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor,
    weight: Tensor,
    weight_scale: Tensor,
    weight_zero_point: Tensor,
    bias: Tensor,
    y_scale: Tensor | None = None,
    y_zero_point: Tensor | None = None,
) -> Tensor:
    """As `quantized_conv`, for a `matmul`. The weight's scale, its zero point and the bias go by column."""
    validate(weight.rank >= 2, "the weight must have rows and columns")
    _validate_quantized(x, x_scale, x_zero_point)
    _validate_quantized(weight, weight_scale, weight_zero_point, weight.shape[-1:])
    y = matmul.rule(Tensor(FLOAT32, x.shape), Tensor(FLOAT32, weight.shape))
    return _quantized_result(y.shape, -1, bias, y_scale, y_zero_point)
