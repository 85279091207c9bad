"""The LSTM that ONNX Runtime's dynamic quantiser writes."""

from __future__ import annotations

from typing import Any

from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.onnx_to_torch.contrib import lowers, require_only
from unspool.passes.onnx_to_torch.contrib.quantized_operators import dynamic_matmul
from unspool.passes.onnx_to_torch.ops.recurrent import lstm

_ATTRIBUTES = {"activations", "activation_alpha", "activation_beta", "clip", "hidden_size"}


@lowers("DynamicQuantizeLSTM")
def dynamic_quantize_lstm(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None,
    lengths: Tensor | None,
    h: Tensor | None,
    c: Tensor | None,
    peepholes: Tensor | None,
    w_scale: Tensor,
    w_zero: Tensor,
    r_scale: Tensor,
    r_zero: Tensor,
    *,
    direction: str = "forward",
    input_forget: int = 0,
    **attributes: Any,
) -> list[Tensor]:
    """The weights are stored transposed. The whole input is quantised once, and the hidden state in every step."""
    require_only(attributes, _ATTRIBUTES)
    are_lists = all(isinstance(attributes.get(name, ()), tuple) for name in ("activation_alpha", "activation_beta"))
    validate(are_lists, "activation_alpha and activation_beta must be lists")
    validate(w.rank == r.rank == 3, "W and R must have rank 3")
    parameters = {"W": (w_scale, w_zero), "R": (r_scale, r_zero)}

    def product(weight: Tensor, name: str, side: int, rows: Tensor) -> Tensor:
        scale, zero = (parameter.select(0, side) for parameter in parameters[name])
        return dynamic_matmul(rows, weight, scale, zero)

    attributes |= {"direction": direction, "input_forget": input_forget, "quantized_product": product}
    return lstm(x, w.T, r.T, b, lengths, h, c, peepholes, **attributes)
