"""Products of two dequantised operands, as products of integers, and the bytes that pass between them.

The scales are applied to the exact integer sums, so the result differs from the product of floats only by that
product's own rounding.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32, INT8, INT32, MOST_BYTE_PRODUCTS, UINT8, extremes
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Tensor
from unspool.passes.functions.arithmetic import is_everywhere
from unspool.passes.functions.quantization import is_zero, repeated
from unspool.passes.matching.formulas import NearMiss
from unspool.passes.rewriting.driver import Made, RuleSet, maker, produced_by
from unspool.passes.torch_rewrites.composites.finding import is_kept, operands_of
from unspool.passes.torch_rewrites.quantized.operands import (
    Quantized,
    behind,
    bytes_on_grid,
    columns_last,
    factors_of,
    is_dequantized,
    without_factor,
)

rules = RuleSet()
kept_forms = RuleSet()
_PRODUCTS = (torch.quantized_conv, torch.quantized_matmul)


def _as_operands(factor: Quantized | None, outputs_axis: int | None = None) -> list[Tensor]:
    """The bytes, their scale and their zero point. Only along `outputs_axis` may those vary."""
    if factor is None:
        raise Refusal("only one of its factors is dequantised")
    require(factor.x.dtype in (INT8, UINT8), f"it is of {factor.x.dtype}, not of bytes")
    require(not factor.block_size, "it is quantised in blocks")
    require(factor.axis in (None, outputs_axis), "its scale varies along another axis")
    return [factor.x, factor.scale.to(FLOAT32), factor.x.like(0) if factor.zero_point is None else factor.zero_point]


def _require_no_overflow(terms: Dim, composite: torch.Rule) -> None:
    require(dims.bounds(terms)[1] <= MOST_BYTE_PRODUCTS or is_kept(composite.name), "its sums might overflow")


def _bias(given: Tensor | None, x_scale: Tensor, weight_scale: Tensor) -> Tensor:
    """As integers, if it is quantised by the scale of the sums."""
    if given is None:
        return torch.constant(0, INT32)
    found = behind(given)
    if found is not None and found.x.dtype == INT32 and is_zero(found.zero_point) and not found.block_size:
        own = found.scale.to(FLOAT32).array
        of_sums = (x_scale * weight_scale).array
        # Quantisers multiply the two scales in float32 or in float64.
        if own is not None and of_sums is not None and np.allclose(own, of_sums, rtol=2**-22, atol=0):
            return found.x
    return given.to(FLOAT32)


@contextmanager
def _near_misses(root: Tensor, composite: torch.Rule, *factors: Tensor) -> Iterator[None]:
    require(any(map(is_dequantized, factors)), "neither factor is dequantised")
    try:
        yield
    except Refusal as refusal:
        raise NearMiss(root, composite.name, str(refusal)) from None


@rules(torch.convolution)
def form_quantized_conv(root: Tensor) -> Tensor:
    found = operands_of(root)
    with _near_misses(root, torch.quantized_conv, found["x"], found["weight"]):
        x = _as_operands(behind(found["x"]))
        weight = _as_operands(behind(found["weight"]), 0)
        _require_no_overflow(dims.product(weight[0].shape[1:]), torch.quantized_conv)
    sliding = {name: found[name] for name in ("strides", "pads", "dilations", "groups")}
    operands = [*x, *weight, _bias(found["bias"], x[1], weight[1])]
    return torch.quantized_conv(*operands, **sliding).to(root.dtype)


@rules(torch.matmul, torch.linear)
def form_quantized_matmul(root: Tensor) -> Tensor:
    a, b, bias = factors_of(root)
    with _near_misses(root, torch.quantized_matmul, a, b):
        require(b.rank >= 2, "its weight is a vector")
        x = _as_operands(behind(a))
        found = behind(b)
        weight = _as_operands(found and columns_last(found, root), b.rank - 1)
        _require_no_overflow(weight[0].shape[-2], torch.quantized_matmul)
    operands = [*x, *weight, _bias(bias, x[1], weight[1])]
    return torch.quantized_matmul(*operands).to(root.dtype)


def _unfinished(y: Tensor) -> Made | None:
    """The quantised product whose floats `y` is, if nothing else reads them."""
    made = maker(y)
    is_open = made is not None and made.definition in _PRODUCTS and made.arguments["y_scale"] is None
    return made if is_open and y.value.has_one_use() else None


@rules(torch.add)
def take_bias(root: Tensor) -> Tensor:
    a, b = operands_of(root).values()
    for y, addend in ((a, b), (b, a)):
        made = _unfinished(y)
        if made is None or made.definition is not torch.quantized_matmul or not is_zero(made.arguments["bias"]):
            continue
        if addend.rank <= y.rank and addend.shape == (*[1] * (addend.rank - 1), y.shape[-1]):
            bias = _bias(addend, made.arguments["x_scale"], made.arguments["weight_scale"])
            return torch.quantized_matmul(**made.arguments | {"bias": bias.reshape(y.shape[-1]) if bias.rank else bias})
    raise Refusal("it does not add a row to a quantised product")


@rules(torch.quantize)
def take_quantization(root: Tensor) -> Tensor:
    """Quantising keeps the order of numbers, so a ReLU or a clamp in between becomes a clamp of the integers."""
    found = operands_of(root)
    if found["x"].content is None and found["x"].value.has_one_use():
        found = without_factor(found, produced_by(found["x"], torch.mul))
    y = found["x"]
    require(found["axis"] is None and root.dtype in (INT8, UINT8), "it has several scales, or gives no bytes")
    limits = _limits(y) if y.content is None and y.value.has_one_use() else None
    made = _unfinished(y if limits is None else operands_of(y)["x"])
    if made is None:
        raise Refusal("it does not follow a quantised product")
    scale = found["scale"]
    require(limits is None or (scale.array is not None and scale.array > 0), "its scale may not be positive")
    result = {"y_scale": scale, "y_zero_point": found["zero_point"]}
    (codes,) = torch.builder().apply(made.definition, made.arguments | result)
    if limits is None:
        return codes
    low, high = (
        torch.quantize(limit, scale, found["zero_point"], by_reciprocal=found["by_reciprocal"]) for limit in limits
    )
    least, greatest = extremes(root.dtype)
    return codes if is_everywhere(low, least) and is_everywhere(high, greatest) else torch.clamp(codes, low, high)


@rules(torch.quantize)
def keep_bytes(root: Tensor) -> Tensor:
    """Quantisers put a pair of conversions round each op that only moves elements, and round a concatenation."""
    found = operands_of(root)
    require(found["axis"] is None and root.dtype in (INT8, UINT8), "it has several scales, or gives no bytes")
    joined = produced_by(found["x"], torch.cat)
    if joined is None:
        return bytes_on_grid(found["x"], found["scale"], found["zero_point"])
    require(found["x"].value.has_one_use(), "the concatenation's floats are needed anyway")
    require(any(map(is_dequantized, joined["parts"])), "no part is dequantised")
    return torch.cat([torch.quantize(**found | {"x": part}) for part in joined["parts"]], joined["axis"])


def _limits(y: Tensor) -> tuple[Tensor, Tensor] | None:
    """Those of a ReLU, or of a clamp between two numbers."""
    if produced_by(y, torch.relu):
        return y.like(0), y.like(math.inf)
    found = produced_by(y, torch.clamp)
    if found is None:
        return None
    limits = found["low"], found["high"]
    return limits if all(x.rank == 0 and x.array is not None and not np.isnan(x.array) for x in limits) else None


@kept_forms(*_PRODUCTS)
def give_whole_vectors(root: Tensor) -> Tensor:
    """Every call of a kept product has one form: vectors for the weight, and a bias of floats."""
    found = operands_of(root)
    definition = torch.quantized_conv if "pads" in found else torch.quantized_matmul
    require(is_kept(definition.name), "it is not kept")
    outputs = root.shape[1 if definition is torch.quantized_conv else -1]
    given = {role: found[role] for role in ("weight_scale", "weight_zero_point", "bias")}
    require(given["bias"].dtype == INT32 or not all(vector.rank for vector in given.values()), "it has that form")
    if given["bias"].dtype == INT32:
        given["bias"] = given["bias"].to(FLOAT32) * (found["x_scale"] * found["weight_scale"])
    whole = {role: repeated(vector, [outputs]) for role, vector in given.items()}
    return torch.builder().apply(definition, found | whole)[0]
