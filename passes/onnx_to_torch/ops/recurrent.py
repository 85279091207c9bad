"""RNN, GRU and LSTM."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Tensor
from unspool.passes.functions import activations, recurrent
from unspool.passes.functions.conditions import check_every
from unspool.passes.functions.precision import in_full_precision
from unspool.passes.functions.recurrent import Activation, Direction, Recurrence
from unspool.passes.onnx_to_torch.registry import lowers

# Each activation, with the defaults of the alpha and the beta that it takes.
ACTIVATIONS: dict[str, tuple[Callable[..., Tensor], dict[str, float]]] = {
    "relu": (torch.relu, {}),
    "tanh": (torch.tanh, {}),
    "sigmoid": (torch.sigmoid, {}),
    "affine": (lambda x, alpha, beta: alpha * x + beta, {"alpha": 1.0, "beta": 0.0}),
    "leakyrelu": (lambda x, alpha: torch.leaky_relu(x, alpha), {"alpha": 0.01}),
    "thresholdedrelu": (activations.thresholded_relu, {"alpha": 1.0}),
    "scaledtanh": (lambda x, alpha, beta: alpha * torch.tanh(beta * x), {"alpha": 1.0, "beta": 1.0}),
    "hardsigmoid": (activations.hard_sigmoid, {"alpha": 0.2, "beta": 0.5}),
    "elu": (activations.elu, {"alpha": 1.0}),
    "softsign": (activations.softsign, {}),
    "softplus": (activations.softplus, {}),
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
    quantized_product: Callable[[Tensor, str, int, Tensor], Tensor] | None = None
    """If the weights are bytes: the product, given a weight, its name, its direction and the input."""

    def __post_init__(self) -> None:
        validate(self.direction in ("forward", "reverse", "bidirectional"), f"{quoted(self.direction)} is no direction")
        validate(self.x.rank == self.w.rank == self.r.rank == 3, "X, W and R must have rank 3")
        self.directions = 2 if self.direction == "bidirectional" else 1
        self.hidden: Dim = self.hidden_size or self.r.shape[2]
        self.x = self.x.permute(1, 0, 2) if self.layout else self.x
        self.w = self.shaped(self.w, "W", self.directions, self.gates * self.hidden, self.x.shape[2])
        self.r = self.shaped(self.r, "R", self.directions, self.gates * self.hidden, self.hidden)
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

    def _direction(self, at: int) -> Direction:
        width = self.gates * self.hidden
        biases = torch.full([2 * width], self.x.like(0)) if self.b is None else self.b.select(0, at)
        weights = {"W": self.w.select(0, at), "R": self.r.select(0, at)}
        product = self.quantized_product
        return Direction(
            weights["W"],
            weights["R"],
            biases.narrow(0, 0, width),
            biases.narrow(0, width, width),
            self.functions(at),
            is_backwards=at == 1 or self.direction == "reverse",
            clip=self.clip,
            products=[partial(product, weight.T, name, at) for name, weight in weights.items()] if product else (),
        )

    def run(self, initial: Sequence[Tensor | None], recur: Callable[[Direction, int], Recurrence]) -> list[Tensor]:
        """Y and the last states. `recur` is given each direction with its number."""
        shape = self.directions, self.x.shape[1], self.hidden
        states = [
            torch.full(shape, self.x.like(0))
            if given is None
            else self.shaped(given.movedim(1, 0) if self.layout else given, "an initial state", *shape)
            for given in initial
        ]
        recurrences = [recur(self._direction(at), at) for at in range(self.directions)]
        y, *last = recurrent.run(self.x, recurrences, states, self.lengths)
        return [y.permute(2, 0, 1, 3), *(x.permute(1, 0, 2) for x in last)] if self.layout else [y, *last]


@lowers("RNN")
@in_full_precision
def rnn(
    x: Tensor, w: Tensor, r: Tensor, b: Tensor | None, lengths: Tensor | None, h: Tensor | None, **attributes: Any
) -> list[Tensor]:
    layer = _Layer(1, ["Tanh"], x, w, r, b, lengths, **attributes)
    return layer.run([h], lambda direction, _: recurrent.plain(direction))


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
    return layer.run([h], lambda direction, _: recurrent.gru(direction, resets_product=bool(linear_before_reset)))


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
    if peepholes is not None:
        peepholes = layer.shaped(peepholes, "P", layer.directions, 3 * layer.hidden)

    def recur(direction: Direction, at: int) -> Recurrence:
        own = None if peepholes is None else peepholes.select(0, at)
        return recurrent.lstm(direction, own, is_coupled=bool(input_forget))

    return layer.run([h, c], recur)
