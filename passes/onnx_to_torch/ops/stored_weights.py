"""Weights behind a DequantizeLinear, which a product or a lookup reads as they are stored."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from unspool.dialects import onnx, torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, INT8, UINT8, is_integer, is_unsigned
from unspool.dialects.core.kept import KEPT
from unspool.dialects.torch import Tensor
from unspool.passes.builders.codes import padded_to
from unspool.passes.onnx_to_torch.ops import movement, quantization
from unspool.passes.onnx_to_torch.ops.producers import inputs_of, producer
from unspool.passes.onnx_to_torch.registry import Node, lowers

_SHORTEST_BLOCK = 8
"""A shorter block's scale takes as much room as its codes."""
_BLOCK_OF_A_ROW = 64
"""A row that has one scale is filled up to a multiple of this, which suits every way to pack it."""


class Stored(NamedTuple):
    """A constant matrix of integers, and what dequantises it."""

    codes: Tensor
    scale: Tensor
    zero_point: Tensor | None
    axis: int
    block_size: int

    @staticmethod
    def of(node: Node) -> Stored | None:
        """For a DequantizeLinear. Small matrices are better folded."""
        codes, scale, zero_point, *_ = [*inputs_of(node), None]
        if any(x is not None and x.array is None for x in (codes, scale, zero_point)):
            return None
        is_matrix = codes.rank == 2 and codes.size > torch.SMALL_CONSTANT
        if not is_matrix or not is_integer(codes.dtype) or codes.dtype.itemsize > 1:
            return None
        if zero_point is not None and zero_point.shape != scale.shape:
            return None
        attributes = node.op.python_attributes()
        if scale.size == 1:
            return Stored(codes, scale, zero_point, 0, 0)
        axis = codes.axis(attributes.get("axis", 1))
        block_size = attributes.get("block_size", 0)
        length = codes.shape[axis]
        fitting = torch.replaced(codes.shape, axis, dims.ceildiv(length, block_size)) if block_size > 0 else (length,)
        return Stored(codes, scale, zero_point, axis, block_size) if scale.shape == fitting else None

    def varies_by_row(self, rows: int) -> bool:
        """Whether each position along the axis `rows` has one scale, or one for each long block of the other axis."""
        if self.block_size:
            return self.axis != rows and self.block_size >= _SHORTEST_BLOCK
        return self.scale.size == 1 or self.axis == rows

    def times(self, x: Tensor, outputs_axis: int) -> Tensor:
        """`x` times the matrix, as float32."""
        codes = self.codes.to(UINT8 if is_unsigned(self.codes.dtype) else INT8).constant("the weights")
        codes = np.moveaxis(codes, outputs_axis, 0)
        outputs, inputs = codes.shape
        whole_row = inputs + -inputs % _BLOCK_OF_A_ROW
        block = min(self.block_size or whole_row, whole_row)
        blocks = -(-inputs // block)

        def by_block(parameter: Tensor) -> Tensor:
            values = parameter.to(FLOAT32).constant("a scale or a zero point")
            values = np.moveaxis(values, outputs_axis, 0) if self.block_size else values.reshape(-1, 1)
            return torch.constant(np.broadcast_to(values, (outputs, blocks)))

        filled = np.pad(codes, [(0, 0), (0, blocks * block - inputs)], "edge")
        in_blocks = torch.constant(filled).reshape(outputs, blocks, block)
        zeros = torch.constant(0, FLOAT32) if self.zero_point is None else by_block(self.zero_point)
        x = padded_to(x.reshape(*x.shape[:-1], inputs).to(FLOAT32), blocks * block)
        return torch.scaled_linear(x, in_blocks, by_block(self.scale), zeros)


def stored_input(node: Node, position: int, rows: int) -> Stored | None:
    """What is behind an input, if its positions along the axis `rows` can be dequantised one by one."""
    source = producer(node, position, "DequantizeLinear")
    stored = source and Stored.of(source)
    return stored if stored and stored.varies_by_row(rows) else None


def _reads_as_stored(user: Any, position: int, node: Node) -> bool:
    if not isinstance(user, onnx.OnnxOp) or user.domain or KEPT in user.attributes:
        return False
    attributes = user.python_attributes()
    rows = {
        ("MatMul", 1): 1,
        ("Gemm", 1): 0 if attributes.get("transB") else 1,
        ("Gather", 0): attributes.get("axis", 0) % 2 if user.op_type == "Gather" else 0,
    }.get((user.op_type, position))
    return rows is not None and stored_input(Node(user, node.lookup), position, rows) is not None


# Registered after the plain lowerings, which are imported above, these stand in front of them.
@lowers("DequantizeLinear")
def dequantize_linear(
    x: Tensor, scale: Tensor, zero_point: Tensor | None = None, *, node: Node, **others: Any
) -> Tensor:
    if Stored.of(node) and all(_reads_as_stored(use.operation, use.index, node) for use in node.op.results[0].uses):
        x = Tensor(x.dtype, x.shape, x.value)  # Nothing will read the floats, so they are not folded.
    return quantization.dequantize_linear(x, scale, zero_point, **others)


@lowers("Gather")
def gather(x: Tensor, indices: Tensor, *, axis: int, node: Node) -> Tensor:
    """Of a table, only the rows that are looked up are dequantised."""
    at = x.axis(axis)
    if (stored := stored_input(node, 0, at)) is None:
        return movement.gather(x, indices, axis=axis)
    flat = indices.reshape(indices.size)

    def picked(parameter: Tensor) -> Tensor:
        if parameter.size == 1:
            return parameter
        return torch.index(parameter, [flat], at if stored.block_size else 0)

    zero_point = None if stored.zero_point is None else picked(stored.zero_point)
    codes = torch.index(stored.codes, [flat], at)
    rows = quantization.dequantize_linear(
        codes, picked(stored.scale), zero_point, axis=stored.axis, block_size=stored.block_size
    )
    return rows.to(x.dtype).reshape(*x.shape[:at], *indices.shape, *x.shape[at + 1 :])
