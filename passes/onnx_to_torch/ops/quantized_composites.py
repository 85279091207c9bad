"""`quantized_conv` and `quantized_matmul`, where they are kept.

They are formed here, and not by `torch-find-composites`, because their nodes would be integer arithmetic by then.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from unspool.dialects import torch
from unspool.dialects.core import dims, provenance
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32, INT8, UINT8
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Tensor
from unspool.passes.drivers.remarks import Topic, remark
from unspool.passes.onnx_to_torch.ops import dequantized, integer_products, matmul, quantization
from unspool.passes.onnx_to_torch.ops.convolution import with_kernel_shape
from unspool.passes.onnx_to_torch.ops.producers import inputs_of, producer
from unspool.passes.onnx_to_torch.ops.windows import window
from unspool.passes.onnx_to_torch.registry import KEPT_COMPOSITES, Node, lowers


class _Operand(NamedTuple):
    values: Tensor
    scale: Tensor
    zero_point: Tensor


def _operand(values: Tensor, scale: Tensor, zero_point: Tensor | None, outputs: Dim | None = None) -> _Operand:
    """With `outputs`, there is a scale for each of so many; else one for all."""
    require(values.dtype in (INT8, UINT8), f"it is of {values.dtype}, not of bytes")
    shape = () if outputs is None else (outputs,)
    parameters = []
    for x in (scale.to(FLOAT32), values.like(0) if zero_point is None else zero_point):
        require(x.size == 1 or x.shape == shape, "its scale varies within a sum, or along the input")
        parameters.append((x.reshape() if x.size == 1 else x).expand(*shape))
    return _Operand(values, *parameters)


def _dequantized(node: Node, position: int, axis: int | None = None) -> _Operand:
    """The bytes behind an input, whose scale may vary along `axis`."""
    source = producer(node, position, "DequantizeLinear")
    if source is None:
        raise Refusal("only one of its factors comes from a DequantizeLinear")
    values, scale, *zero_point = inputs_of(source)
    attributes = source.op.python_attributes()
    require(not attributes.get("block_size"), "it is quantised in blocks")
    require(scale.size == 1 or values.axis(attributes.get("axis", 1)) == axis, "its scale varies along another axis")
    return _operand(values, scale, next(iter(zero_point), None), None if axis is None else values.shape[axis])


def _if_kept(name: str, build: Callable[[], Tensor], *, is_quantized: bool = True) -> Tensor | None:
    if name not in KEPT_COMPOSITES.get() or not is_quantized:
        return None
    try:
        return build()
    except Refusal as refusal:
        remark(torch.builder().location, Topic.KEEP, f"it is no {name}: {refusal}")
        return None


def _has_dequantized_factor(node: Node) -> bool:
    return any(producer(node, position, "DequantizeLinear") for position in (0, 1))


def _bias(given: Tensor | None, outputs: Dim) -> Tensor:
    return torch.constant(0, FLOAT32).expand(outputs) if given is None else given.to(FLOAT32).reshape(outputs)


def _convolution(x: _Operand, w: _Operand, bias: Tensor | None, *result: Tensor, **attributes: Any) -> Tensor:
    groups = attributes.pop("group", 1)
    weight = with_kernel_shape(w.values, attributes.pop("kernel_shape", None))
    strides, pads, dilations = window(x.values, weight.shape[2:], **attributes)
    require(dims.is_static(*pads), "its pads depend on the size of its input")
    sliding: Any = {"strides": strides, "pads": pads, "dilations": dilations, "groups": groups}
    return torch.quantized_conv(*x, weight, *w[1:], _bias(bias, weight.shape[0]), *result, **sliding)


def _product(node: Node, b: Tensor, bias: Tensor | None = None, transposed: tuple[int, int] = (0, 0)) -> Tensor:
    require(b.rank >= 2, "its weight is a vector")
    x = _dequantized(node, 0)
    w = _dequantized(node, 1, b.rank - 1 - bool(transposed[1]))
    data, weight = (side.values.T if turns else side.values for side, turns in zip((x, w), transposed))
    return torch.quantized_matmul(data, *x[1:], weight, *w[1:], _bias(bias, weight.shape[-1]))


# These are registered after the usual lowerings, which are imported above, and so stand in front of them.
@lowers("Conv")
def conv(x: Tensor, w: Tensor, b: Tensor | None = None, *, kernel_shape: Any, node: Node, **others: Any) -> Tensor:
    def build() -> Tensor:
        return _convolution(_dequantized(node, 0), _dequantized(node, 1, 0), b, kernel_shape=kernel_shape, **others)

    y = _if_kept("quantized_conv", build, is_quantized=_has_dequantized_factor(node))
    return dequantized.conv(x, w, b, kernel_shape=kernel_shape, node=node, **others) if y is None else y.to(x.dtype)


@lowers("MatMul")
def matrix_product(a: Tensor, b: Tensor, *, node: Node) -> Tensor:
    y = _if_kept("quantized_matmul", lambda: _product(node, b), is_quantized=_has_dequantized_factor(node))
    return matmul.matmul(a, b, node=node) if y is None else y.to(a.dtype)


@lowers("Gemm")
def gemm(a: Tensor, b: Tensor, c: Tensor | None = None, *, broadcast: int, node: Node, **given: Any) -> Tensor:
    def build() -> Tensor:
        require(given["alpha"] == 1 and (c is None or given["beta"] == 1), "it has an alpha or a beta")
        columns = b.shape[0 if given["transB"] else -1]
        require(c is None or c.shape in ((columns,), (1, columns)), "its addend is not one number for each column")
        return _product(node, b, c, (given["transA"], given["transB"]))

    y = _if_kept("quantized_matmul", build, is_quantized=_has_dequantized_factor(node))
    return matmul.gemm(a, b, c, broadcast=broadcast, node=node, **given) if y is None else y.to(a.dtype)


def _qlinear_operands(inputs: Sequence[Tensor], outputs_axis: int) -> tuple[_Operand, _Operand, _Operand]:
    """The input, the weight and the result of a QLinear op. The zero point stands in for the result's values."""
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero = inputs[:8]
    require(w.rank >= 2, "its weight is a vector")
    weight = _operand(w, w_scale, w_zero, w.shape[outputs_axis])
    return _operand(x, x_scale, x_zero), weight, _operand(y_zero, y_scale, y_zero)


@lowers("QLinearConv")
def qlinear_conv(*inputs: Tensor, **attributes: Any) -> Tensor:
    def build() -> Tensor:
        x, w, y = _qlinear_operands(inputs, 0)
        bias = next((sums.to(FLOAT32) * x.scale * w.scale for sums in inputs[8:] if sums is not None), None)
        return _convolution(x, w, bias, y.scale, y.zero_point, **attributes)

    y = _if_kept("quantized_conv", build)
    return integer_products.qlinear_conv(*inputs, **attributes) if y is None else y


@lowers("QLinearMatMul")
def qlinear_matmul(*inputs: Tensor) -> Tensor:
    def build() -> Tensor:
        x, w, y = _qlinear_operands(inputs, -1)
        return torch.quantized_matmul(*x, *w, _bias(None, w.values.shape[-1]), y.scale, y.zero_point)

    y = _if_kept("quantized_matmul", build)
    return integer_products.qlinear_matmul(*inputs) if y is None else y


@lowers("QuantizeLinear")
def quantize_linear(x: Tensor, scale: Tensor, zero_point: Tensor | None = None, *, node: Node, **others: Any) -> Tensor:
    """The composite takes in the QuantizeLinear that is its only reader."""
    product = x.value.owner if KEPT_COMPOSITES.get() and x.content is None else None
    is_plain = scale.size == 1 and scale.dtype == FLOAT32 and not others.get("precision")
    if not isinstance(product, (torch.quantized_conv.op, torch.quantized_matmul.op)) or not is_plain:
        return quantization.quantize_linear(x, scale, zero_point, **others)
    y = quantization.quantize_linear(x, scale, zero_point, **others)
    if y.dtype not in (INT8, UINT8) or not node.op.operands[0].has_one_use():
        return y
    arguments = product.arguments(torch.from_type, lambda _: 0)
    _, arguments["y_scale"], arguments["y_zero_point"] = _operand(y, scale, zero_point)
    (whole,) = torch.builder().build(product.definition, arguments, (y,))
    made = whole.value.owner
    made.location = provenance.fused([product.location, made.location])  # type: ignore[union-attr]
    return whole
