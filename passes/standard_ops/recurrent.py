"""DynamicQuantizeLSTM as an LSTM. Its lowering is a loop, which other tools would not know for one."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue

from unspool.dialects import onnx
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.functions.quantization import centred
from unspool.passes.standard_ops.building import builder


def _as_floats(weight: Tensor | None, scale: Tensor | None, zero: Tensor | None) -> Tensor:
    validate(weight is not None and scale is not None and zero is not None, "a weight, scale or zero point is missing")
    assert weight is not None and scale is not None and zero is not None
    scale, zero = (x.unsqueeze(1, 2) if x.rank == 1 else x.unsqueeze(1) for x in (scale, zero))
    return (centred(weight, zero) * scale).T


def dequantized_lstm(op: onnx.OnnxOp, inputs: Sequence[Tensor | None]) -> list[SSAValue]:
    """The weights stay bytes in the file. The input and the hidden state are no longer rounded to bytes."""
    validate(len(inputs) == 12, "expected 12 inputs")
    x, w, r, *others = inputs[:8]
    weights = _as_floats(w, *inputs[8:10]), _as_floats(r, *inputs[10:])
    results = builder().nodes("LSTM", x, *weights, *others, results=len(op.results), **op.python_attributes())
    return [builder().node("Identity", result) for result in results]
