import numpy as np
import pytest

from support.drawn import check_node, draws
from support.models import noise
from support.single_nodes import check_refused, run_reference

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
ACTIVATIONS = {"RNN": 1, "GRU": 2, "LSTM": 3}


def layer_inputs(op_type, steps, batch, width, hidden, directions):
    rows = GATES[op_type] * hidden
    weights = [noise(directions, rows, width), noise(directions, rows, hidden, seed=1), noise(directions, 2 * rows)]
    return [noise(steps, batch, width), *(0.4 * w for w in weights)]


@pytest.mark.parametrize("op_type", GATES)
@draws(2)
def test_layer(op_type, draw):
    steps, batch, width, hidden = draw.randint(1, 6), draw.randint(1, 3), draw.randint(1, 9), draw.randint(1, 11)
    direction = draw.one_of("forward", "reverse", "bidirectional")
    count, states = 1 + (direction == "bidirectional"), 1 + (op_type == "LSTM")
    x, w, r, b = layer_inputs(op_type, steps, batch, width, hidden, count)
    optional = [b, np.int32(draw.ints(batch, 0, steps)), *(noise(count, batch, hidden, seed=n) for n in range(states))]
    optional += [noise(count, 3 * hidden)] * (op_type == "LSTM")
    attributes = {"hidden_size": hidden, "direction": direction, "clip": draw.one_of(None, None, 0.7)}
    if draw.flag():
        names = draw.choices(["Tanh", "Sigmoid", "Softsign", "HardSigmoid", "Relu"], k=ACTIVATIONS[op_type] * count)
        attributes |= {"activations": names, "activation_alpha": [0.3] * 6, "activation_beta": [0.3] * 6}
    attributes |= {"GRU": {"linear_before_reset": draw.flag()}, "LSTM": {"input_forget": draw.flag()}}.get(op_type, {})
    inputs = [x, w, r, *(draw.one_of(given, given, None) for given in optional)]
    options = {"constant": draw.one_of((), (1, 2, 3)), "opset": draw.one_of(7, 14, 22), "symbolic": draw.symbolic}
    check_node(op_type, inputs, attributes, outputs=1 + states, **options)


def test_batch_first_layout():
    x, *weights = layer_inputs("GRU", 4, 3, 5, 2, 1)
    inputs, attributes = [x.transpose(1, 0, 2).copy(), *weights], {"hidden_size": 2, "layout": 1}
    check_node("GRU", inputs, attributes, outputs=2, expected=run_reference)


@pytest.mark.parametrize("symbolic", [False, True])
def test_no_steps_leave_the_initial_state(symbolic):
    h = noise(1, 2, 3)
    inputs, expected = [*layer_inputs("RNN", 0, 2, 4, 3, 1), None, h], [noise(0, 1, 2, 3), h]
    check_node("RNN", inputs, {"hidden_size": 3}, outputs=2, symbolic=symbolic, expected=expected)


def test_a_length_beyond_the_input_is_an_error():
    inputs = [*layer_inputs("RNN", 2, 2, 4, 3, 1), np.int32([1, 3])]
    check_refused("RNN", inputs, "sequence length is out of range", ["static", "constant"], hidden_size=3)
