"""RNN, GRU and LSTM."""

from __future__ import annotations

from unspool.inspection.fuzzing.builder import Builder
from unspool.inspection.fuzzing.cases import Value, is_fixed
from unspool.inspection.fuzzing.recipes import Recipe
from unspool.inspection.fuzzing.traits import (
    F32,
    I32,
    is_filled,
    is_finite,
)

_GATES_AND_ACTIVATIONS = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}


def _is_sequence(value: Value) -> bool:
    return value.rank == 3 and value.dtype == F32 and is_fixed(value.shape[2]) and max(value.shape[0]) < 20


def layer(g: Builder) -> list[Value]:
    if g.chance(0.4):
        g.input([g.dim([1, 2, 5, 9]), g.dim([1, 2, 3]), g.choice([1, 3, 8, 17])], F32)
    x = g.pick(_is_sequence, is_filled, is_finite)
    kind = g.kind(*_GATES_AND_ACTIVATIONS)
    gates, activations = _GATES_AND_ACTIVATIONS[kind]
    direction = g.choice(["forward", "forward", "reverse", "bidirectional"])
    directions = 2 if direction == "bidirectional" else 1
    hidden = g.choice([1, 4, 7, 16])
    steps, batch, features = x.shape

    w = g.weights([directions, gates * hidden, features], F32, 0.3)
    r = g.weights([directions, gates * hidden, hidden], F32, 0.3)
    bias = g.weights([directions, 2 * gates * hidden], F32) if g.chance(0.6) else None
    lengths = g.source([batch], lambda shape, run: g.numbers.integers(1, steps[run] + 1, shape).astype(I32))
    start = g.weights([directions, batch, hidden], F32) if g.chance(0.3) else None
    attributes: dict[str, object] = {"hidden_size": hidden, "direction": direction, "clip": g.choice([None, None, 0.7])}
    if g.chance(0.3):
        attributes["activations"] = g.choices(["Tanh", "Sigmoid", "Softsign"], k=activations * directions)
    if kind == "GRU":
        attributes["linear_before_reset"] = g.randint(0, 1)
    return g.results(2, kind, x, w, r, bias, g.choice([None, None, lengths]), start, **attributes)


RECIPES = [
    Recipe(layer, 1.5, "RNN GRU LSTM"),
]
