"""RNN, GRU and LSTM. The inputs of all time steps are projected by one product, in front of the loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Step, Tensor
from unspool.passes.builders.precision import in_full_precision
from unspool.passes.onnx_to_torch.ops import activation
from unspool.passes.onnx_to_torch.ops.indexing import check_every
from unspool.passes.onnx_to_torch.registry import lowers

Activation = Callable[[Tensor], Tensor]
Cell = Callable[..., list[Tensor]]
"""The next states, the hidden one first, from one step's projected input and the states."""

# Each activation, with the defaults of the alpha and the beta that it takes.
ACTIVATIONS: dict[str, tuple[Callable[..., Tensor], dict[str, float]]] = {
    "relu": (torch.relu, {}),
    "tanh": (torch.tanh, {}),
    "sigmoid": (torch.sigmoid, {}),
    "affine": (lambda x, alpha, beta: alpha * x + beta, {"alpha": 1.0, "beta": 0.0}),
    "leakyrelu": (activation.leaky_relu, {"alpha": 0.01}),
    "thresholdedrelu": (activation.thresholded_relu, {"alpha": 1.0}),
    "scaledtanh": (lambda x, alpha, beta: alpha * torch.tanh(beta * x), {"alpha": 1.0, "beta": 1.0}),
    "hardsigmoid": (activation.hard_sigmoid, {"alpha": 0.2, "beta": 0.5}),
    "elu": (activation.elu, {"alpha": 1.0}),
    "softsign": (activation.softsign, {}),
    "softplus": (activation.softplus, {}),
}


def _activation(name: str, given: dict[str, Iterator[float]]) -> Activation:
    validate(name.lower() in ACTIVATIONS, f"{quoted(name)} is not an activation")
    function, defaults = ACTIVATIONS[name.lower()]
    parameters = {key: next(given[key], default) for key, default in defaults.items()}
    return lambda x: function(x, **parameters)


@dataclass
class _Layer:
    """The inputs and attributes that the three ops share."""

    gates: int
    usual_activations: Sequence[str]
    x: Tensor
    w: Tensor
    r: Tensor
    b: Tensor | None
    lengths: Tensor | None
    direction: str
    hidden_size: int | None = None
    activations: Sequence[str] = ()
    activation_alpha: Sequence[float] = ()
    activation_beta: Sequence[float] = ()
    clip: float | None = None
    layout: int = 0
    output_sequence: int = 0
    projection: Tensor | None = None
    """Only PyTorch's LSTM has one: for each direction, a matrix that makes the hidden state narrower."""
    quantized_product: Callable[[Tensor, Tensor, str, int], Tensor] | None = None
    """If the weights are bytes: what multiplies an input by a weight, given the weight's name and direction."""

    def __post_init__(self) -> None:
        validate(self.direction in ("forward", "reverse", "bidirectional"), f"{quoted(self.direction)} is no direction")
        validate(self.x.rank == self.w.rank == self.r.rank == 3, "X, W and R must have rank 3")
        self.directions = 2 if self.direction == "bidirectional" else 1
        self.hidden: Dim = self.hidden_size or (self.r if self.projection is None else self.projection).shape[2]
        self.outputs = self.hidden if self.projection is None else self.projection.shape[1]
        self.x = self.x.permute(1, 0, 2) if self.layout else self.x
        self.w = self.shaped(self.w, "W", self.directions, self.gates * self.hidden, self.x.shape[2])
        self.r = self.shaped(self.r, "R", self.directions, self.gates * self.hidden, self.outputs)
        if self.b is not None:
            self.b = self.shaped(self.b, "B", self.directions, 2 * self.gates * self.hidden)
        if self.lengths is not None:
            self.lengths = self.shaped(self.lengths, "sequence_lens", self.x.shape[1]).to("int64").unsqueeze(1)
            check_every((self.lengths >= 0) & (self.lengths <= self.x.shape[0]), "a sequence length is out of range")

    @staticmethod
    def shaped(x: Tensor, name: str, *shape: Dim) -> Tensor:
        validate(x.rank == len(shape), f"{name} must have rank {len(shape)}")
        torch.check(dims.all_of(*map(dims.equal, x.shape, shape)), f"{name} must have the shape {dims.shown(shape)}")
        return x.reshape(*(own if isinstance(own, int) else size for own, size in zip(x.shape, shape)))

    def functions(self, direction: int) -> list[Activation]:
        each = len(self.usual_activations)
        names = self.activations or [*self.usual_activations] * self.directions
        validate(len(names) >= each * self.directions, f"expected {each} activations for each direction")
        given = {"alpha": iter(self.activation_alpha), "beta": iter(self.activation_beta)}
        return [_activation(name, given) for name in names][each * direction :][:each]

    def clipped(self, x: Tensor) -> Tensor:
        return x if self.clip is None else x.clamp(-self.clip, self.clip)

    def times(self, name: str, direction: int) -> Callable[[Tensor], Tensor]:
        """The product with one direction's "W" or "R"."""
        weight = (self.w if name == "W" else self.r).select(0, direction).T
        if (product := self.quantized_product) is None:
            return lambda x: x @ weight
        return lambda x: product(x, weight, name, direction)

    def gate(self, x: Tensor, position: int, count: int = 1) -> Tensor:
        return x.narrow(-1, position * self.hidden, count * self.hidden)

    def biases(self, direction: int) -> tuple[Tensor, Tensor]:
        """The bias of the input's projection, and that of the hidden state's."""
        both = (
            torch.full([2 * self.gates * self.hidden], self.x.like(0))
            if self.b is None
            else self.b.select(0, direction)
        )
        return self.gate(both, 0, self.gates), self.gate(both, self.gates, self.gates)

    def run(self, initial: Sequence[Tensor | None], cell: Callable[[int], tuple[Tensor, Cell]]) -> list[Tensor]:
        """Y and the last states. `cell` gives a direction's bias for the projected input, and its step."""
        shapes = [(self.directions, self.x.shape[1], width) for width in (self.outputs, self.hidden)]
        states = [
            torch.full(shape, self.x.like(0))
            if given is None
            else self.shaped(given.movedim(1, 0) if self.layout else given, "an initial state", *shape)
            for given, shape in zip(initial, shapes)
        ]
        runs = [self._pass(at, [x.select(0, at) for x in states], *cell(at)) for at in range(self.directions)]
        *last, y = (torch.stack(parts, -3) for parts in zip(*runs))
        return [y.permute(2, 0, 1, 3), *(x.permute(1, 0, 2) for x in last)] if self.layout else [y, *last]

    def _pass(self, direction: int, initial: Sequence[Tensor], bias: Tensor, cell: Cell) -> list[Tensor]:
        steps = self.x.shape[0]
        backwards = direction == 1 or self.direction == "reverse"
        lengths = self.lengths
        projected = self.times("W", direction)(self.x) + bias

        def step(index: Dim, *states: Tensor) -> Step:
            time = steps - 1 - index if backwards else index
            following = cell(torch.row(projected, time), *states)
            if lengths is None:
                return Step(following, following[:1])
            # A row keeps its state outside its length, so that its reverse pass starts at its own end.
            live = lengths > time
            return Step([live.where(new, old) for new, old in zip(following, states)], [live.where(following[0], 0)])

        *last, y = torch.loop(steps, initial, step)
        if lengths is not None:
            last = [(lengths > 0).where(state, 0) for state in last]
        return [*last, torch.flip(y, [0] if backwards else [])]


@lowers("RNN")
@in_full_precision
def rnn(
    x: Tensor, w: Tensor, r: Tensor, b: Tensor | None, lengths: Tensor | None, h: Tensor | None, **attributes: Any
) -> list[Tensor]:
    layer = _Layer(1, ["Tanh"], x, w, r, b, lengths, **attributes)

    def cell(direction: int) -> tuple[Tensor, Cell]:
        (f,) = layer.functions(direction)
        weight = layer.r.select(0, direction).T
        return torch.add(*layer.biases(direction)), lambda x, h: [f(layer.clipped(h @ weight + x))]

    return layer.run([h], cell)


@lowers("GRU")
@in_full_precision
def gru(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None,
    lengths: Tensor | None,
    h: Tensor | None,
    *,
    linear_before_reset: int = 0,
    **attributes: Any,
) -> list[Tensor]:
    layer = _Layer(3, ["Sigmoid", "Tanh"], x, w, r, b, lengths, **attributes)
    gate = layer.gate
    clipped = layer.clipped

    def cell(direction: int) -> tuple[Tensor, Cell]:
        f, g = layer.functions(direction)
        weight = layer.r.select(0, direction).T
        input_bias, hidden_bias = layer.biases(direction)
        first, second = (weight, None) if linear_before_reset else (gate(weight, 0, 2), gate(weight, 2))

        def step(x: Tensor, h: Tensor) -> list[Tensor]:
            recurrent = h @ first + hidden_bias if second is None else h @ first
            update, reset = (f(clipped(gate(x, at) + gate(recurrent, at))) for at in (0, 1))
            recalled = reset * gate(recurrent, 2) if second is None else (reset * h) @ second
            return [(1 - update) * g(clipped(gate(x, 2) + recalled)) + update * h]

        return input_bias if linear_before_reset else input_bias + hidden_bias, step

    return layer.run([h], cell)


@lowers("LSTM")
@in_full_precision
def lstm(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None,
    lengths: Tensor | None,
    h: Tensor | None,
    c: Tensor | None,
    peepholes: Tensor | None,
    *,
    input_forget: int,
    **attributes: Any,
) -> list[Tensor]:
    layer = _Layer(4, ["Sigmoid", "Tanh", "Tanh"], x, w, r, b, lengths, **attributes)
    gate = layer.gate
    clipped = layer.clipped
    if peepholes is not None:
        peepholes = layer.shaped(peepholes, "P", layer.directions, 3 * layer.hidden)

    def cell(direction: int) -> tuple[Tensor, Cell]:
        f, g, squash = layer.functions(direction)
        recall = layer.times("R", direction)
        peeps = [] if peepholes is None else [gate(peepholes.select(0, direction), at) for at in range(3)]

        def step(x: Tensor, h: Tensor, c: Tensor) -> list[Tensor]:
            gates = recall(h) + x

            def opening(at: int, state: Tensor) -> Tensor:
                """The gates are input, output, forget and cell, in this order."""
                return f(clipped(gate(gates, at) + peeps[at] * state if peeps else gate(gates, at)))

            admitted = opening(0, c)
            c = (1 - admitted if input_forget else opening(2, c)) * c + admitted * g(clipped(gate(gates, 3)))
            h = opening(1, c) * squash(c)
            return [h if layer.projection is None else h @ layer.projection.select(0, direction).T.to(h.dtype), c]

        return torch.add(*layer.biases(direction)), step

    return layer.run([h, c], cell)
