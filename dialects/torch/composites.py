"""Ops that models spell out in many ways, and that a back end may want whole. Each has a decomposition."""

from __future__ import annotations

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch.context import expect
from unspool.dialects.torch.definition import operation
from unspool.dialects.torch.movement import expect_sizes, same_size, validate_axes
from unspool.dialects.torch.pointwise import common_type
from unspool.dialects.torch.rules import Ints, Sizes
from unspool.dialects.torch.tensor import Tensor, replaced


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
    _expect_broadcast(scale, x.shape, "the scale")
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


COORDINATES = ("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners")
_ROUNDINGS = ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")


@operation()
def resize(
    x: Tensor, axes: Ints, sizes: Sizes, mode: str, coordinates: str = "half_pixel", rounding: str = "floor"
) -> Tensor:
    """`x` interpolated to `sizes` along `axes`. The `mode` is "nearest", "linear" or "cubic", with a slope of -0.75.

    With `r` as the old size over the new one, position `i` is read at `(i + 0.5) * r - 0.5` ("half_pixel"), at `i * r`
    ("asymmetric"), or so that both ends meet ("align_corners"). "pytorch_half_pixel" reads a lone position at 0.
    "nearest" rounds by "floor", "ceil", "round_prefer_floor" or "round_prefer_ceil". The edges are repeated.
    """
    validate_axes(axes, x.rank)
    validate(len(axes) == len(sizes), "expected a size for each axis")
    validate(mode in ("nearest", "linear", "cubic"), f"{quoted(mode)} is no mode")
    validate(coordinates in COORDINATES, f"{quoted(coordinates)} are no coordinates")
    validate(rounding in _ROUNDINGS, f"{quoted(rounding)} is no rounding")
    expect_sizes(sizes)
    shape = x.shape
    for axis, size in zip(axes, sizes):
        expect(dims.any_of(dims.less(0, x.shape[axis]), dims.equal(size, 0)), "an empty axis cannot grow")
        shape = replaced(shape, axis, size)
    return Tensor(x.dtype, shape) if axes else x
