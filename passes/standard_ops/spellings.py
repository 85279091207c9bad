"""The `torch` ops that ONNX Runtime's ops are lowered to, as standard ONNX nodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from xdsl.ir import SSAValue

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import BOOL, INT32, INT64, DType, is_float
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.functions import activations, normalization
from unspool.passes.functions.codes import dequantized_rows
from unspool.passes.functions.decompositions import DECOMPOSITIONS
from unspool.passes.standard_ops.building import builder, node

_Function = TypeVar("_Function", bound=Callable[..., object])
_SPELLINGS: dict[torch.Rule, Callable[..., object]] = {}
_FIRST_OPSETS = {"Gelu": 20, "RMSNormalization": 23}
_SAME_OPERANDS = {
    **{name: name.capitalize() for name in ("abs", "neg", "floor", "ceil", "round", "sqrt", "exp", "log", "erf")},
    **{name: name.capitalize() for name in ("tanh", "sigmoid", "relu", "add", "sub", "mul", "div", "pow", "where")},
    **{"maximum": "Max", "minimum": "Min", "eq": "Equal", "lt": "Less", "le": "LessOrEqual"},
}
_REDUCTIONS = {"sum": "ReduceSum", "mean": "ReduceMean", "amax": "ReduceMax", "amin": "ReduceMin"}


def spell(definition: torch.Rule, arguments: torch.Arguments, result: Tensor) -> list[SSAValue]:
    """A value for each result, of which `result` describes the first."""
    if definition.name in _SAME_OPERANDS:
        return [node(_SAME_OPERANDS[definition.name], *definition.tensors(arguments))]
    function = _SPELLINGS.get(definition) or DECOMPOSITIONS.get(definition)
    if function is None:
        raise Refusal(f"its lowering has torch.{definition.name}, which has no standard form")
    found = function(**arguments | ({"result": result} if "result" in getattr(function, "__annotations__", ()) else {}))
    return [y.value if isinstance(y, Tensor) else y for y in torch.as_tuple(found)]


def _spells(definition: torch.Rule) -> Callable[[_Function], _Function]:
    """The function takes the op's arguments, and `result` if it asks. It may build other `torch` ops."""

    def register(function: _Function) -> _Function:
        _SPELLINGS[definition] = function
        return function

    return register


def _has(op_type: str) -> bool:
    return builder().opsets[""] >= _FIRST_OPSETS[op_type]


def _bitwise(name: str, **operands: Tensor) -> SSAValue:
    is_logical = all(x.dtype == BOOL for x in operands.values())
    return node(name if is_logical else f"Bitwise{name}", *operands.values())


def _reduction(op_type: str, x: Tensor, axes: Ints, keepdim: bool) -> SSAValue:
    if x.dtype == BOOL:
        return builder().cast(_reduction(op_type, x.to(INT32), axes, keepdim), BOOL)
    return node(op_type, x, list(axes), keepdims=int(keepdim))


for _name in ("And", "Or", "Xor", "Not"):
    _spells(torch.DEFINITIONS[f"bitwise_{_name.lower()}"])(partial(_bitwise, _name))
for _name, _op_type in _REDUCTIONS.items():
    _spells(torch.DEFINITIONS[_name])(partial(_reduction, _op_type))
_spells(torch.aminmax)(lambda x: (torch.amin(x, range(x.rank)), torch.amax(x, range(x.rank))))
_spells(torch.bitwise_right_shift)(lambda a, b: node("BitShift", a, b, direction="RIGHT"))
_spells(torch.expm1)(lambda x: torch.exp(x) - 1)
_spells(torch.log1p)(lambda x: torch.log(x + 1))
_spells(torch.leaky_relu)(lambda x, slope: node("LeakyRelu", x, alpha=slope))
_spells(torch.to)(lambda x, dtype: builder().cast(x, dtype))
_spells(torch.permute)(lambda x, order: node("Transpose", x, perm=list(order)))
_spells(torch.expand)(lambda x, shape: node("Expand", x, shape))
_spells(torch.cat)(lambda parts, axis: node("Concat", *parts, axis=axis))
_spells(torch.constant_pad)(lambda x, fill, pads: node("Pad", x, pads, fill))


def _added_axes(short: Sizes, long: Sizes) -> list[int] | None:
    """The axes of size 1 that make the one shape into the other, if nothing else differs."""
    rest = list(short)
    added = []
    for axis, size in enumerate(long):
        if rest[:1] == [size]:
            rest.pop(0)
        else:
            added.append(axis)
    return added if not rest and all(long[axis] == 1 for axis in added) else None


@_spells(torch.reshape)
def reshape(x: Tensor, shape: Sizes) -> SSAValue:
    if added := _added_axes(x.shape, shape):
        return node("Unsqueeze", x, added)
    if dropped := _added_axes(shape, x.shape):
        return node("Squeeze", x, dropped)
    may_be_empty = not dims.is_static(*shape) or 0 in shape
    return node("Reshape", x, shape, allowzero=1 if may_be_empty else None)


@_spells(torch.slice)
def slice_(x: Tensor, starts: Sizes, sizes: Sizes, steps: Ints) -> SSAValue:
    axes = [axis for axis in range(x.rank) if (starts[axis], sizes[axis], steps[axis]) != (0, x.shape[axis], 1)]
    ends = [starts[axis] + sizes[axis] * steps[axis] for axis in axes]
    return node("Slice", x, [starts[axis] for axis in axes], ends, axes, [steps[axis] for axis in axes])


@_spells(torch.arange)
def arange(shape: Sizes, axis: int) -> Tensor:
    counted = node("Range", torch.sizes(0), torch.sizes(shape[axis]), torch.sizes(1))
    return Tensor(INT64, [shape[axis]], counted).along(axis, len(shape)).expand(*shape)


@_spells(torch.index)
def index(x: Tensor, indices: Sequence[Tensor], axis: int) -> SSAValue:
    if len(indices) == 1:
        return node("Gather", x, indices[0].to(INT64), axis=axis)
    require(axis == 0, "its lowering indexes several inner axes at once")
    shape = torch.broadcast_shapes(*(positions.shape for positions in indices))
    return node("GatherND", x, torch.stack([positions.to(INT64).expand(*shape) for positions in indices], -1))


@_spells(torch.flip)
def flip(x: Tensor, axes: Ints) -> SSAValue:
    backwards = [-1] * len(axes)
    return node("Slice", x, backwards, [dims.INT64_MIN] * len(axes), list(axes), backwards)


@_spells(torch.matmul)
def matmul(a: Tensor, b: Tensor, dtype: DType | None) -> SSAValue:
    return node("MatMul" if dtype is None else "MatMulInteger", a, b)


@_spells(torch.scaled_linear)
def scaled_linear(x: Tensor, codes: Tensor, scales: Tensor, zeros: Tensor, bits: int, **_: object) -> Tensor:
    return x @ dequantized_rows(codes, scales, zeros, bits).T


def _padded(x: Tensor, pads: Sizes) -> tuple[Tensor, list[dims.Dim]]:
    """Pads that are only known at run time cannot be an attribute."""
    if dims.is_static(*pads):
        return x, list(pads)
    count = len(pads) // 2
    return torch.constant_pad(x, x.like(0), [0, 0, *pads[:count], 0, 0, *pads[count:]]), [0] * len(pads)


@_spells(torch.convolution)
def convolution(
    x: Tensor, weight: Tensor, bias: Tensor | None, pads: Sizes, groups: int, dtype: DType | None, **steps: Ints
) -> SSAValue:
    x, pads = _padded(x, pads)
    operands = [x, weight] if bias is None else [x, weight, bias]
    return node("Conv" if dtype is None else "ConvInteger", *operands, pads=pads, group=groups, **steps)


@_spells(torch.max_pool)
def max_pool(x: Tensor, kernel: Ints, pads: Sizes, ceil_mode: bool, **steps: Ints) -> SSAValue:
    require(dims.is_static(*pads), "its pads depend on an open size")
    return node("MaxPool", x, kernel_shape=kernel, pads=pads, ceil_mode=int(ceil_mode), **steps)


@_spells(torch.sum_pool)
def sum_pool(
    x: Tensor, kernel: Ints, strides: Ints, pads: Sizes, dilations: Ints, ceil_mode: bool, result: Tensor
) -> Tensor:
    require(not ceil_mode and set(dilations) == {1} and is_float(x.dtype), "its pool rounds up, or is dilated")
    x, pads = _padded(x, pads)
    means = node("AveragePool", x, kernel_shape=kernel, strides=strides, pads=pads, count_include_pad=1)
    return Tensor(x.dtype, result.shape, means) * math.prod(kernel)


@_spells(torch.softmax)
def softmax(x: Tensor, axis: int, safe: bool) -> SSAValue:
    require(not safe, "its softmax must not give NaN")
    return node("Softmax", x, axis=axis)


@_spells(torch.layer_norm)
def layer_norm(x: Tensor, scale: Tensor, shift: Tensor | None, axis: int, eps: float) -> SSAValue:
    return node("LayerNormalization", x, *([scale] if shift is None else [scale, shift]), axis=axis, epsilon=eps)


@_spells(torch.rms_norm)
def rms_norm(x: Tensor, scale: Tensor, axis: int, eps: float) -> Tensor | SSAValue:
    if _has("RMSNormalization"):
        return node("RMSNormalization", x, scale, axis=axis, epsilon=eps)
    return normalization.rms_norm(x, scale, axis, eps)


@_spells(torch.gelu)
def gelu(x: Tensor, approximate: str) -> Tensor | SSAValue:
    return node("Gelu", x, approximate=approximate) if _has("Gelu") else activations.gelu(x, approximate)
