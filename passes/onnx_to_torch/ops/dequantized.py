"""Products of two dequantised operands, which is how the QDQ form spells a product of integers.

The scales are applied to the exact integer sums, so the result differs from the product of floats only by that
product's own rounding.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32, INT8, MOST_BYTE_PRODUCTS, UINT8
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.onnx_to_torch.ops import convolution
from unspool.passes.onnx_to_torch.ops.integer_products import conv_integer, matmul_integer, per_filter
from unspool.passes.onnx_to_torch.ops.producers import inputs_of, producer
from unspool.passes.onnx_to_torch.ops.stored_weights import stored_input
from unspool.passes.onnx_to_torch.registry import Node, lowers


class _Quantized(NamedTuple):
    values: Tensor
    scale: Tensor
    zero_point: Tensor | None = None


def _quantized(node: Node, position: int, axis: int | None = None) -> _Quantized | None:
    """The bytes behind an input, if they have one scale, or one for each position along `axis`."""
    if (source := producer(node, position, "DequantizeLinear")) is None:
        return None
    found = _Quantized(*inputs_of(source))
    attributes = source.op.python_attributes()
    if found.values.dtype not in (INT8, UINT8) or attributes.get("block_size"):
        return None
    one_for_all = found.scale.size == 1 and (found.zero_point is None or found.zero_point.size == 1)
    return found if one_for_all or found.values.axis(attributes.get("axis", 1)) == axis else None


def _operands(node: Node, outputs_axis: int, terms: Dim) -> tuple[_Quantized, _Quantized, Tensor] | None:
    """Both operands and their product's scale, if that is the same for all `terms` of a sum, which cannot overflow."""
    a = _quantized(node, 0)
    b = _quantized(node, 1, outputs_axis)
    if a is None or b is None or dims.bounds(terms)[1] > MOST_BYTE_PRODUCTS:
        return None
    scale = a.scale.to(FLOAT32).reshape() * b.scale.to(FLOAT32)
    return a, b, scale.reshape() if scale.size == 1 else scale


def matrix_product(a: Tensor, b: Tensor, node: Node, transposed: tuple[int, int] = (0, 0)) -> Tensor:
    """The product of the node's first two inputs, `a` and `b`."""

    def turned(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        return a.T if transposed[0] else a, b.T if transposed[1] else b

    columns, inner = (b.rank - 2, b.rank - 1) if transposed[1] else (b.rank - 1, b.rank - 2)
    if b.rank < 2 or (operands := _operands(node, columns, b.shape[inner])) is None:
        left, right = turned(a, b)
        if b.rank == 2 and (stored := stored_input(node, 1, columns)):
            return stored.times(left, columns).to(a.dtype)
        return left @ right
    x, w, scale = operands
    return (matmul_integer(*turned(x.values, w.values), x.zero_point, w.zero_point).to(FLOAT32) * scale).to(a.dtype)


# Registered after the plain lowering, which is imported above, this one stands in front of it.
@lowers("Conv")
def conv(x: Tensor, w: Tensor, b: Tensor | None = None, *, kernel_shape: Ints, node: Node, **others: Any) -> Tensor:
    if (operands := _operands(node, 0, dims.product(w.shape[1:]))) is None:
        return convolution.conv(x, w, b, kernel_shape=kernel_shape, **others)
    image, weight, scale = operands
    y = conv_integer(
        image.values, weight.values, image.zero_point, weight.zero_point, kernel_shape=kernel_shape, **others
    )
    y = y.to(FLOAT32) * per_filter(scale, w)
    return (y if b is None else y + per_filter(b, w).to(FLOAT32)).to(x.dtype)
