"""RNN, GRU and LSTM."""

from fuzz.builder import F32, I32, is_filled, is_finite
from fuzz.cases import is_fixed

_GATES_AND_ACTIVATIONS = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}


def _is_sequence(value):
    return value.rank == 3 and value.dtype == F32 and is_fixed(value.shape[2]) and max(value.shape[0]) < 20


def layer(g):
    if g.chance(0.4):
        g.input([g.dim([1, 2, 5, 9]), g.dim([1, 2, 3]), g.choice([1, 3, 8, 17])], F32)
    x = g.pick(_is_sequence, is_filled, is_finite)
    kind = g.choice(list(_GATES_AND_ACTIVATIONS))
    gates, activations = _GATES_AND_ACTIVATIONS[kind]
    direction = g.choice(["forward", "forward", "reverse", "bidirectional"])
    directions, hidden = 1 + (direction == "bidirectional"), g.choice([1, 4, 7, 16])
    steps, batch, features = x.shape

    w, r = (g.weights([directions, gates * hidden, size], F32, 0.3) for size in (features, hidden))
    bias = g.weights([directions, 2 * gates * hidden], F32) if g.chance(0.6) else None
    lengths = g.source([batch], lambda shape, run: g.numbers.integers(1, steps[run] + 1, shape).astype(I32))
    start = g.weights([directions, batch, hidden], F32) if g.chance(0.3) else None
    attributes = {"hidden_size": hidden, "direction": direction, "clip": g.choice([None, None, 0.7])}
    if g.chance(0.3):
        attributes["activations"] = g.choices(["Tanh", "Sigmoid", "Softsign"], k=activations * directions)
    if kind == "GRU":
        attributes["linear_before_reset"] = g.randint(0, 1)
    return g.op(kind, x, w, r, bias, g.choice([None, None, lengths]), start, results=2, **attributes)


RECIPES = {layer: 1.5}
