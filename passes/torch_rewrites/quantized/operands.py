"""The integers behind an operand."""

from __future__ import annotations

from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT32, computed_in
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.matching.formulas import source
from unspool.passes.rewriting.driver import maker, produced_by
from unspool.passes.torch_rewrites.composites.finding import operands_of

_MOVES = (torch.expand, torch.flip, torch.max_pool, torch.permute, torch.reshape, torch.slice)
"""Each element of the result is one of the input's, whichever positive scale those have."""
_LEAST_SCALE = 2.0**-100
"""Between this and its reciprocal, a byte times a scale is a normal float32."""


class Quantized(NamedTuple):
    """The arguments of a `torch.dequantize`."""

    x: Tensor
    scale: Tensor
    zero_point: Tensor | None
    axis: int | None
    block_size: int

    def permuted(self, order: Ints) -> Quantized:
        """Parameters in blocks have the axes of `x`."""
        scale, zero_point = self.scale, self.zero_point
        if self.block_size:
            scale = scale.permute(*order)
            zero_point = None if zero_point is None else zero_point.permute(*order)
        axis = None if self.axis is None else list(order).index(self.axis)
        return Quantized(self.x.permute(*order), scale, zero_point, axis, self.block_size)


def is_dequantized(y: Tensor) -> bool:
    return produced_by(source(y, torch.to, torch.permute, torch.reshape), torch.dequantize) is not None


def behind(y: Tensor) -> Quantized | None:
    """What `y` is dequantised from. Where it has been moved or widened since, the integers are moved likewise."""
    if found := produced_by(y, torch.dequantize):
        return Quantized(**found)
    if not is_dequantized(y):
        return None
    made = maker(y)
    assert made is not None
    before = made.arguments["x"]
    if (inner := behind(before)) is None:
        return None
    if made.definition is torch.permute:
        return inner.permuted(made.arguments["order"])
    if made.definition is torch.reshape:
        return inner._replace(x=inner.x.reshape(*y.shape)) if inner.axis is None else None
    return inner if y.dtype == computed_in(before.dtype) else None


def factors_of(product: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
    """The two factors of a `matmul` or a `linear`, and its bias."""
    found = operands_of(product)
    if "weight" not in found:
        return found["a"], found["b"], None
    return found["x"], found["weight"], found["bias"]


def columns_last(weight: Quantized, product: Tensor) -> Quantized:
    """The second factor of a `matmul` or a `linear` as that of a `matmul`."""
    return weight if operands_of(product).get("transposed", True) else weight.permuted([1, 0])


def without_factor(quantize: torch.Arguments, product: torch.Arguments | None) -> torch.Arguments:
    """The arguments of a `torch.quantize`, with a positive number that its input is a `product` with in the scale.

    PyTorch's scale is a float64. Where no float32 has the same reciprocal, the importer spells it so.
    """
    factor = None if product is None or product["b"].rank else product["b"].array
    if product is None or factor is None or not factor > 0 or not quantize["by_reciprocal"]:
        return quantize
    return {**quantize, "x": product["a"], "scale": quantize["scale"] / product["b"]}


def bytes_on_grid(y: Tensor, scale: Tensor, zero_point: Tensor) -> Tensor:
    """The bytes that quantising `y` would give back: it is dequantised from them, and only moved or pooled since."""
    made = maker(y)
    if made is None:
        raise Refusal("it is not dequantised")
    given = made.arguments
    if made.definition is torch.dequantize:
        own = Quantized(**given)
        own_zero = own.x.like(0) if own.zero_point is None else own.zero_point
        require(own.axis is None and own.x.dtype == zero_point.dtype, "it has several scales, or another type")
        step = own.scale.constant("the scale")
        require(y.dtype == FLOAT32 and _LEAST_SCALE < step < 1 / _LEAST_SCALE, "its floats may not tell bytes apart")
        require(step == scale.constant("the scale"), "the scale changes")
        require(own_zero.constant("the zero point") == zero_point.constant("the zero point"), "the zero point changes")
        return own.x
    is_nearest = made.definition is torch.resize and given["mode"] == "nearest"
    require(is_nearest or made.definition in _MOVES, "it is computed from what was dequantised")
    return torch.builder().apply(made.definition, given | {"x": bytes_on_grid(given["x"], scale, zero_point)})[0]
