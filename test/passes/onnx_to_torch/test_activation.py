import numpy as np
import pytest

from support.drawn import check_node
from support.models import noise

X = np.concatenate([3 * noise(29), np.float32([0, 100, -100, 1e-6, -1e-6, -20])])
WIDE = X.astype(np.float64)
SOFTPLUS = np.logaddexp(WIDE, 0)
CASES = [
    ("Elu", 1, {"alpha": 2.0}, np.where(X < 0, 2 * np.expm1(WIDE), X)),
    ("Selu", 1, {"alpha": 2.0, "gamma": 3.0}, 3 * np.where(X < 0, 2 * np.expm1(WIDE), X)),
    ("Celu", 12, {"alpha": 2.0}, np.where(X < 0, 2 * np.expm1(WIDE / 2), X)),
    ("HardSigmoid", 1, {"alpha": 0.25}, np.clip(WIDE / 4 + 0.5, 0, 1)),
    ("HardSwish", 14, {}, X * np.clip(WIDE / 6 + 0.5, 0, 1)),
    ("Softplus", 1, {}, SOFTPLUS),
    ("Softsign", 1, {}, WIDE / (1 + abs(WIDE))),
    ("Mish", 18, {}, X * np.tanh(SOFTPLUS)),
    ("ThresholdedRelu", 10, {"alpha": 0.5}, np.where(X > 0.5, X, 0)),
    ("Shrink", 9, {"bias": 1.0, "lambd": 2.0}, np.where(abs(X) > 2, WIDE - np.sign(X), 0)),
]


@pytest.mark.parametrize(("op_type", "opset", "attributes", "expected"), CASES, ids=[case[0] for case in CASES])
def test_small_and_large_values_keep_their_digits(op_type, opset, attributes, expected):
    check_node(op_type, [X], attributes, opset=opset, symbolic=True, expected=[np.float32(expected)], atol=1e-30)


@pytest.mark.parametrize(("opset", "slope_shape"), [(6, (3, 1, 1)), (9, (3,))])
def test_a_vector_of_slopes_was_per_channel_before_it_broadcast(opset, slope_shape):
    x, slope = noise(2, 3, 5, 3), noise(3)
    check_node("PRelu", [x, slope], opset=opset, expected=[np.where(x < 0, x * slope.reshape(slope_shape), x)])


@pytest.mark.parametrize("opset", [1, 11, 13])
def test_softmax_flattens_before_opset_13(opset):
    check_node("Softmax", [noise(2, 3, 5)], {"axis": 1}, opset=opset, symbolic=True)
