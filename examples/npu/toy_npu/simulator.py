"""Runs a function of instructions in NumPy. It shares no code with `meaning`, so each is a check of the other."""

import math
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from xdsl.dialects.builtin import ModuleOp

import unspool


def conv(
    x: np.ndarray, weight: np.ndarray, bias: np.ndarray, *, strides: list[int], pads: list[int], groups: int
) -> np.ndarray:
    """For each group, a matrix of filters times a matrix of patches."""
    top, left, bottom, right = pads
    padded = np.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right)])
    windows = sliding_window_view(padded, weight.shape[2:], (2, 3))[:, :, :: strides[0], :: strides[1]]
    batch, _, height, width = windows.shape[:4]
    filters = weight.reshape(groups, len(weight) // groups, -1)
    patches = windows.transpose(0, 1, 4, 5, 2, 3).reshape(batch, groups, filters.shape[2], height * width)
    return (filters @ patches).reshape(batch, len(weight), height, width) + bias[:, None, None]


def byte_conv(
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    scales: np.ndarray,
    x_zero: np.ndarray,
    y_zero: np.ndarray,
    **window: object,
) -> np.ndarray:
    sums = conv(x.astype(np.float64) - x_zero, weight.astype(np.float64), bias, **window)  # These are exact.
    limits = np.iinfo(y_zero.dtype)
    return np.clip(np.rint(sums * scales[:, None, None]) + y_zero, limits.min, limits.max).astype(y_zero.dtype)


INSTRUCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "npu.add": np.add,
    "npu.byte_conv": byte_conv,
    "npu.conv": conv,
    "npu.copy": np.copy,
    "npu.dense": lambda x, weight, bias: x @ weight + bias,
}


class Simulator:
    def __init__(self, module: ModuleOp) -> None:
        (function,) = module.ops
        self._arguments = function.args
        self._program = [unspool.read(op) for op in function.body.block.ops if op.name in INSTRUCTIONS]
        self._results = function.body.block.last_op.operands

    @np.errstate(invalid="ignore")
    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        values = dict(zip(self._arguments, inputs, strict=True))
        for op in self._program:
            settings = dict(op.attributes)
            limits = settings.pop("low", -math.inf), settings.pop("high", math.inf)
            y = INSTRUCTIONS[op.kind](*(values.get(x.value, x.constant) for x in op.inputs), **settings)
            values[op.outputs[0].value] = np.clip(y, *limits) if y.dtype.kind == "f" else y
        return [values[result] for result in self._results]
