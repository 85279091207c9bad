"""Quantised weights that a product or a lookup reads as they are stored, so that their floats are never made."""

from __future__ import annotations

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, INT8, UINT8, is_integer, is_unsigned
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Tensor
from unspool.passes.functions.codes import padded_to
from unspool.passes.functions.quantization import is_zero, repeated
from unspool.passes.matching.formulas import source
from unspool.passes.rewriting.driver import RuleSet
from unspool.passes.torch_rewrites.composites.finding import operands_of
from unspool.passes.torch_rewrites.quantized.operands import Quantized, behind, columns_last, factors_of

rules = RuleSet()

_SHORTEST_BLOCK = 8
"""A shorter block's scale takes as much room as its codes."""
_BLOCK_OF_A_ROW = 64
"""A row that has one scale is filled up to a multiple of this, which suits every way to pack it."""


def _stored(y: Tensor) -> Quantized:
    """The constant matrix of small integers behind `y`. A small one is better folded."""
    found = behind(y)
    if found is None or any(x is not None and x.array is None for x in (found.x, found.scale, found.zero_point)):
        raise Refusal("it is no quantised constant")
    require(found.x.rank == 2 and dims.bounds(found.x.size)[0] > torch.SMALL_CONSTANT, "it is no large matrix")
    require(is_integer(found.x.dtype) and found.x.dtype.itemsize == 1, "its codes are no small integers")
    return found


def _require_scales_by_row(weight: Quantized, rows: int) -> None:
    """Each position along the axis `rows` must have one scale, or one for each long block of the other axis."""
    if weight.block_size:
        require(weight.axis != rows and weight.block_size >= _SHORTEST_BLOCK, "its blocks are short, or cross rows")
    else:
        require(weight.axis in (None, rows), "its scale varies within a row")


def _bytes_in_blocks(x: Tensor, blocks: int, block: int) -> tuple[Tensor, Tensor] | None:
    """The signed bytes that `x` is dequantised from, and their scales, if those go by the weights' blocks."""
    found = behind(source(x, torch.reshape))
    if found is None or (found.x.dtype, found.scale.dtype) != (INT8, FLOAT32) or not is_zero(found.zero_point):
        return None
    has_whole_blocks = found.axis == found.x.rank - 1 and found.block_size == block and found.x.shape[-1] % block == 0
    if not has_whole_blocks or x.shape[-1] != blocks * block:
        return None
    return found.x.reshape(*x.shape), found.scale.reshape(*x.shape[:-1], blocks)


@rules(torch.matmul, torch.linear)
def multiply_by_codes(root: Tensor) -> Tensor:
    x, floats, bias = factors_of(root)
    weight = columns_last(_stored(floats), root).permuted([1, 0])
    _require_scales_by_row(weight, 0)
    codes = weight.x.to(UINT8 if is_unsigned(weight.x.dtype) else INT8).constant("the weights")
    outputs, inputs = codes.shape
    whole_row = inputs + -inputs % _BLOCK_OF_A_ROW
    block = min(weight.block_size or whole_row, whole_row)
    blocks = -(-inputs // block)

    def by_block(parameter: Tensor) -> Tensor:
        values = parameter.to(FLOAT32)
        return repeated(values if weight.block_size else values.reshape(values.size, 1), (outputs, blocks))

    filled = np.pad(codes, [(0, 0), (0, blocks * block - inputs)], "edge")
    in_blocks = torch.constant(filled).reshape(outputs, blocks, block)
    zeros = torch.constant(0, FLOAT32) if weight.zero_point is None else by_block(weight.zero_point)
    if (rounded := _bytes_in_blocks(x, blocks, block)) is not None:
        rows, row_scales = rounded
    else:
        rows, row_scales = padded_to(x.reshape(*x.shape[:-1], inputs).to(FLOAT32), blocks * block), None
    y = torch.scaled_linear(rows, in_blocks, by_block(weight.scale), zeros, row_scales).to(root.dtype)
    return y if bias is None else y + bias


@rules(torch.index)
def look_up_codes(root: Tensor) -> Tensor:
    """Of a table, only the rows that are looked up are dequantised."""
    found = operands_of(root)
    table = _stored(found["x"])
    require(len(found["indices"]) == 1, "it picks single elements")
    (indices,) = found["indices"]
    axis = found["axis"]
    _require_scales_by_row(table, axis)
    flat = indices.reshape(indices.size)

    def picked(parameter: Tensor) -> Tensor:
        return torch.index(parameter, [flat], axis if table.block_size else 0) if parameter.rank else parameter

    zero_point = None if table.zero_point is None else picked(table.zero_point)
    codes = torch.index(table.x, [flat], axis)
    rows = torch.dequantize(codes, picked(table.scale), zero_point, axis=table.axis, block_size=table.block_size)
    return rows.to(root.dtype).reshape(*root.shape)
