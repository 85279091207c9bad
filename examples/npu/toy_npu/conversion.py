"""Which `torch` ops the NPU takes, and the pass that makes instructions of them.

One function for each op does both: it declines through `require`, and else returns how to build the instruction.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import DenseArrayBase, FloatAttr, IntegerAttr, ModuleOp, f32, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

import unspool
from toy_npu import dialect
from unspool import OpInfo, TensorInfo, require
from unspool.dialects import torch


class Plan(NamedTuple):
    kind: type[dialect.Instruction]
    operands: list[SSAValue | np.ndarray]
    properties: dict[str, Attribute] = {}


def _stored(tensor: TensorInfo, role: str) -> np.ndarray:
    require(tensor.constant is not None, f"its {role} is no constant")
    return tensor.constant


def _bias(given: list[TensorInfo], count: int) -> np.ndarray:
    return _stored(given[0], "bias") if given else np.zeros(count, np.float32)


def _window(op: OpInfo) -> dict[str, Attribute]:
    given = op.attributes
    require(given["dilations"] == [1, 1], "the NPU convolves only along two axes, and without dilation")
    require(None not in given["pads"], "its pads depend on an open size")
    lists = {name: DenseArrayBase.from_list(i64, given[name]) for name in ("strides", "pads")}
    return {**lists, "groups": IntegerAttr(given["groups"], i64)}


def _conv(op: OpInfo) -> Plan:
    x, weight, *bias = op.inputs
    filters = _stored(weight, "weight")
    return Plan(dialect.ConvOp, [x.value, filters, _bias(bias, len(filters))], _window(op))


def _byte_conv(op: OpInfo) -> Plan:
    require(len(op.inputs) == 9, "its result is not quantised")
    x, *others = op.inputs
    x_scale, x_zero, weight, scales, zeros, bias, y_scale, y_zero = (
        _stored(given, "weight or scale") for given in others
    )
    require(not zeros.any() and bias.dtype == np.int32, "its weight has a zero point, or its bias is no integer")
    bias, scales = (np.broadcast_to(vector, len(weight)) for vector in (bias, x_scale * scales / y_scale))
    return Plan(dialect.ByteConvOp, [x.value, weight, bias, scales, x_zero, y_zero], _window(op))


def _dense(op: OpInfo) -> Plan:
    x, weight, *bias = op.inputs
    matrix = _stored(weight, "weight")
    require(matrix.ndim == 2, "its weight is no matrix")
    if op.kind == "torch.linear" and not op.attributes["transposed"]:
        matrix = matrix.T
    return Plan(dialect.DenseOp, [x.value, matrix, _bias(bias, matrix.shape[1])])


def _add(op: OpInfo) -> Plan:
    return Plan(dialect.AddOp, [given.value for given in op.inputs])


def _clamp(op: OpInfo) -> Plan:
    x, *given = op.inputs
    limits = [_stored(limit, "limit") for limit in given] or [np.array(0.0), np.array(math.inf)]
    require(
        not any(limit.ndim for limit in limits) and limits[0] <= limits[1], "its limits are not two numbers in order"
    )
    low, high = (FloatAttr(float(limit), f32) for limit in limits)
    return Plan(dialect.CopyOp, [x.value], {"low": low, "high": high})


_PLANNERS: dict[str, Callable[[OpInfo], Plan]] = {
    "torch.add": _add,
    "torch.clamp": _clamp,
    "torch.convolution": _conv,
    "torch.linear": _dense,
    "torch.matmul": _dense,
    "torch.quantized_conv": _byte_conv,
    "torch.relu": _clamp,
}


def plan(op: Operation) -> Plan:
    """It serves as `supports` for `unspool.partition`."""
    require(op.name in _PLANNERS, "the NPU has no such instruction")
    info = unspool.read(op)
    require(op.name == "torch.quantized_conv" or info.inputs[0].dtype == np.float32, "the NPU has only float32")
    return _PLANNERS[op.name](info)


@dataclass(frozen=True)
class ConvertTorchToNpu(ModulePass):
    """Make an instruction of each op that the NPU takes. Each other op that it has an instruction for gets a remark."""

    name = "convert-torch-to-npu"

    def apply(self, ctx: Context, module: ModuleOp) -> None:
        for op in [op for op in module.walk() if op.name in _PLANNERS]:
            try:
                kind, given, properties = plan(op)
            except unspool.UnspoolError as reason:
                unspool.emit_diagnostic(op, "remark", f"it stays on the host: {reason}")
                continue
            with torch.TorchBuilder() as builder:
                builder.before(op)
                operands = [x if isinstance(x, SSAValue) else torch.constant(x).value for x in given]
            # The location names the model's nodes, which is how `check` tells where a fault is.
            instruction = kind.create(
                operands=operands, result_types=op.result_types, properties=properties, location=op.location
            )
            Rewriter.replace_op(op, instruction)
