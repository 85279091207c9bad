"""Recurrent layers, as one loop for each layer and direction. PyTorch's decompositions would unroll the sequence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.aten_to_torch.registry import lowers
from unspool.passes.onnx_to_torch.ops import recurrent as shared

Layer = Callable[..., list[Tensor]]


def _regrouped(x: Tensor, order: Ints) -> Tensor:
    """The gates of a weight or a bias in ONNX's order."""
    size = x.shape[0] // len(order)
    return torch.cat([x.narrow(0, gate * size, size) for gate in order], 0)


def _lstm(x: Tensor, w: Tensor, r: Tensor, b: Tensor | None, h: Tensor, c: Tensor, **given: Any) -> list[Tensor]:
    return shared.lstm(x, w, r, b, None, h, c, None, input_forget=0, **given)


def _gru(x: Tensor, w: Tensor, r: Tensor, b: Tensor | None, h: Tensor, **given: Any) -> list[Tensor]:
    return shared.gru(x, w, r, b, None, h, linear_before_reset=1, **given)


def _plain(activation: str, x: Tensor, w: Tensor, r: Tensor, b: Tensor | None, h: Tensor, **given: Any) -> list[Tensor]:
    return shared.rnn(x, w, r, b, None, h, activations=[activation] * 2, **given)


def _layers(
    layer: Layer,
    gates: Ints,
    x: Tensor,
    hidden: Tensor | Sequence[Tensor],
    parameters: Sequence[Tensor],
    has_biases: bool,
    depth: int,
    dropout: float,
    is_training: bool,
    is_bidirectional: bool,
    is_batch_first: bool,
) -> list[Tensor]:
    require(not (dropout and is_training and depth > 1), "it has dropout; put the model in eval mode")
    directions = 1 + is_bidirectional
    each = len(parameters) // (depth * directions)
    initial = torch.as_tuple(hidden)
    x = x.movedim(0, 1) if is_batch_first else x
    finals = []
    for first in range(0, depth * directions, directions):
        own = [parameters[each * at : each * (at + 1)] for at in range(first, first + directions)]
        stacked = [
            torch.stack([_regrouped(p, gates) for p in same], 0) for same in list(zip(*own))[: 2 + 2 * has_biases]
        ]
        bias = torch.cat(stacked[2:], 1) if has_biases else None
        options: dict[str, Any] = {"direction": "bidirectional" if is_bidirectional else "forward"}
        if each % 2:
            options["projection"] = torch.stack([same[-1] for same in own], 0)
        y, *last = layer(x, *stacked[:2], bias, *(state.narrow(0, first, directions) for state in initial), **options)
        x = y.permute(0, 2, 1, 3).reshape(y.shape[0], y.shape[2], directions * y.shape[3])
        finals.append(last)
    return [x.movedim(0, 1) if is_batch_first else x, *(torch.cat(states, 0) for states in zip(*finals))]


lowers("aten.lstm.input")(partial(_layers, _lstm, [0, 3, 1, 2]))
lowers("aten.gru.input")(partial(_layers, _gru, [1, 0, 2]))
lowers("aten.rnn_tanh.input")(partial(_layers, partial(_plain, "Tanh"), [0]))
lowers("aten.rnn_relu.input")(partial(_layers, partial(_plain, "Relu"), [0]))
