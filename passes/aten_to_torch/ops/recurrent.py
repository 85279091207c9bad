"""Recurrent layers, as one loop for each layer and direction. PyTorch's decompositions would unroll the sequence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.aten_to_torch.registry import lowers
from unspool.passes.functions import recurrent
from unspool.passes.functions.precision import widened
from unspool.passes.functions.recurrent import Activation, Direction, Recurrence


class _Kind(NamedTuple):
    gates: Ints
    """For each gate of the shared function: where PyTorch has it."""
    activations: Sequence[Activation]
    recur: Callable[[Direction, Tensor | None], Recurrence]
    """It is given the direction, and an LSTM's projection."""

    def recurrence(self, parameters: Sequence[Tensor], *, has_biases: bool, is_backwards: bool) -> Recurrence:
        """The parameters are two weights, perhaps two biases, and perhaps a projection."""
        wide = list(map(widened, parameters))
        projection = wide.pop() if len(wide) % 2 else None
        w, r, *biases = map(self._regrouped, wide)
        if not has_biases:
            biases = [torch.full(w.shape[:1], w.like(0))] * 2
        return self.recur(Direction(w, r, biases[0], biases[1], self.activations, is_backwards), projection)

    def _regrouped(self, x: Tensor) -> Tensor:
        size = x.shape[0] // len(self.gates)
        return torch.cat([x.narrow(0, gate * size, size) for gate in self.gates], 0)


def _layers(
    kind: _Kind,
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
    x = widened(x.movedim(0, 1) if is_batch_first else x)
    initial = [widened(state).reshape(state.shape[0], x.shape[1], state.shape[2]) for state in torch.as_tuple(hidden)]
    finals = []
    for first in range(0, depth * directions, directions):
        recurrences = [
            kind.recurrence(parameters[each * at : each * (at + 1)], has_biases=has_biases, is_backwards=at > first)
            for at in range(first, first + directions)
        ]
        y, *last = recurrent.run(x, recurrences, [state.narrow(0, first, directions) for state in initial])
        x = y.permute(0, 2, 1, 3).reshape(y.shape[0], y.shape[2], directions * y.shape[3])
        finals.append(last)
    return [x.movedim(0, 1) if is_batch_first else x, *(torch.cat(states, 0) for states in zip(*finals))]


_KINDS = {
    "lstm": _Kind(
        [0, 3, 1, 2], [torch.sigmoid, torch.tanh, torch.tanh], lambda own, narrower: recurrent.lstm(own, None, narrower)
    ),
    "gru": _Kind([1, 0, 2], [torch.sigmoid, torch.tanh], lambda own, _: recurrent.gru(own, resets_product=True)),
    "rnn_tanh": _Kind([0], [torch.tanh], lambda own, _: recurrent.plain(own)),
    "rnn_relu": _Kind([0], [torch.relu], lambda own, _: recurrent.plain(own)),
}
for _name, _kind in _KINDS.items():
    lowers(f"aten.{_name}.input")(partial(_layers, _kind))
