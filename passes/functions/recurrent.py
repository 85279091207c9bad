"""Recurrent layers. The inputs of all time steps are projected by one product, in front of the loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core.dims import Dim
from unspool.dialects.torch import Step, Tensor

Activation = Callable[[Tensor], Tensor]
Cell = Callable[..., list[Tensor]]
"""The next states, the hidden one first, from one step's projected input and the states."""


@dataclass
class Direction:
    """One pass of a layer over its input. A weight has a run of rows for each gate."""

    input_weight: Tensor
    hidden_weight: Tensor
    input_bias: Tensor
    hidden_bias: Tensor
    activations: Sequence[Activation]
    is_backwards: bool = False
    clip: float | None = None
    """Limits the input of each gate's activation."""
    products: Sequence[Activation] = ()
    """What multiplies by each of the two weights, if a plain product does not."""

    def times_input_weight(self, x: Tensor) -> Tensor:
        return self.products[0](x) if self.products else x @ self.input_weight.T

    def hidden_product(self) -> Activation:
        """The weight is transposed here, in front of the loop."""
        weight = self.hidden_weight.T
        return self.products[1] if self.products else lambda h: h @ weight

    def clipped(self, x: Tensor) -> Tensor:
        return x if self.clip is None else x.clamp(-self.clip, self.clip)


class Recurrence(NamedTuple):
    direction: Direction
    bias: Tensor
    """What is added to the projected input."""
    cell: Cell


def _gates(direction: Direction, count: int) -> Callable[..., Tensor]:
    """The function that takes one gate, or several neighbours, from the last axis of a tensor."""
    width = direction.input_weight.shape[0] // count
    return lambda x, position, length=1: x.narrow(-1, position * width, length * width)


def plain(direction: Direction) -> Recurrence:
    (f,) = direction.activations
    recall = direction.hidden_product()
    bias = direction.input_bias + direction.hidden_bias
    return Recurrence(direction, bias, lambda x, h: [f(direction.clipped(recall(h) + x))])


def gru(direction: Direction, *, resets_product: bool) -> Recurrence:
    """The gates are update, reset and candidate. The reset scales the hidden state, or else its product."""
    f, g = direction.activations
    gate = _gates(direction, 3)
    clipped = direction.clipped
    weight = direction.hidden_weight.T
    first, second = (weight, None) if resets_product else (gate(weight, 0, 2), gate(weight, 2))

    def step(x: Tensor, h: Tensor) -> list[Tensor]:
        recurrent = h @ first + direction.hidden_bias if second is None else h @ first
        update, reset = (f(clipped(gate(x, at) + gate(recurrent, at))) for at in (0, 1))
        recalled = reset * gate(recurrent, 2) if second is None else (reset * h) @ second
        return [(1 - update) * g(clipped(gate(x, 2) + recalled)) + update * h]

    bias = direction.input_bias if resets_product else direction.input_bias + direction.hidden_bias
    return Recurrence(direction, bias, step)


def lstm(
    direction: Direction, peepholes: Tensor | None = None, projection: Tensor | None = None, *, is_coupled: bool = False
) -> Recurrence:
    """The gates are input, output, forget and cell. A coupled layer forgets as much as it admits.

    A `projection` makes the hidden state narrower.
    """
    f, g, squash = direction.activations
    gate = _gates(direction, 4)
    clipped = direction.clipped
    recall = direction.hidden_product()
    peeps = [] if peepholes is None else [gate(peepholes, at) for at in range(3)]

    def step(x: Tensor, h: Tensor, c: Tensor) -> list[Tensor]:
        gates = recall(h) + x

        def opening(at: int, state: Tensor) -> Tensor:
            return f(clipped(gate(gates, at) + peeps[at] * state if peeps else gate(gates, at)))

        admitted = opening(0, c)
        c = (1 - admitted if is_coupled else opening(2, c)) * c + admitted * g(clipped(gate(gates, 3)))
        h = opening(1, c) * squash(c)
        return [h if projection is None else h @ projection.T, c]

    return Recurrence(direction, direction.input_bias + direction.hidden_bias, step)


def run(
    x: Tensor, recurrences: Sequence[Recurrence], initial: Sequence[Tensor], lengths: Tensor | None = None
) -> list[Tensor]:
    """The outputs [time, directions, batch, size] for `x` of [time, batch, size], and then the last states.

    Each state is [directions, batch, size]. `lengths` is [batch, 1].
    """
    passes = [
        _pass(x, recurrence, [state.select(0, at) for state in initial], lengths)
        for at, recurrence in enumerate(recurrences)
    ]
    *last, y = (torch.stack(parts, -3) for parts in zip(*passes))
    return [y, *last]


def _pass(x: Tensor, recurrence: Recurrence, initial: Sequence[Tensor], lengths: Tensor | None) -> list[Tensor]:
    direction, bias, cell = recurrence
    steps = x.shape[0]
    projected = direction.times_input_weight(x) + bias

    def step(index: Dim, *states: Tensor) -> Step:
        time = steps - 1 - index if direction.is_backwards else index
        following = cell(torch.row(projected, time), *states)
        if lengths is None:
            return Step(following, following[:1])
        # A row keeps its state outside its length, so that its reverse pass starts at its own end.
        live = lengths > time
        return Step([live.where(new, old) for new, old in zip(following, states)], [live.where(following[0], 0)])

    *last, y = torch.loop(steps, initial, step)
    if lengths is not None:
        last = [(lengths > 0).where(state, 0) for state in last]
    return [*last, torch.flip(y, [0] if direction.is_backwards else [])]
