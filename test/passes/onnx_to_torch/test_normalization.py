import numpy as np
import pytest

from support.drawn import check_node, draws
from support.models import noise


def image(draw, channels):
    return noise(draw.randint(1, 3), channels, *draw.ints(draw.randint(1, 3), 2, 7))


def standardized(x, axes, epsilon=1e-5):
    x = x.astype(np.float64)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


@draws(2)
def test_instance_normalization(draw):
    channels = draw.randint(1, 9)
    inputs = [image(draw, channels), noise(channels), noise(channels, seed=1)]
    check_node("InstanceNormalization", inputs, {"epsilon": 0.01}, symbolic=draw.symbolic)


@pytest.mark.parametrize(("opset", "symbolic"), [(18, False), (21, True)])
def test_group_normalization_scales_groups_and_later_channels(opset, symbolic):
    x, count = noise(2, 6, 5, 3) + 100, 6 if opset > 18 else 3
    scale, shift = noise(count), noise(count, seed=1)
    y = standardized(x.reshape(2, 3, -1), 2).reshape(2, count, -1) * scale[:, None] + shift[:, None]
    expected = [np.float32(y).reshape(x.shape)]
    options = {"opset": opset, "symbolic": symbolic, "atol": 1e-4}
    check_node("GroupNormalization", [x, scale, shift], {"num_groups": 3}, expected=expected, **options)


@draws(2)
def test_batch_normalization(draw):
    channels, training = draw.randint(1, 9), draw.flag()
    inputs = [image(draw, channels), *(noise(channels, seed=n) for n in range(3)), noise(channels) ** 2]
    attributes, opset = ({"training_mode": 1}, 15) if training else ({}, draw.one_of(7, 9, 14))
    check_node("BatchNormalization", inputs, attributes, outputs=1 + 2 * training, opset=opset, symbolic=draw.symbolic)


@draws(2)
def test_layer_and_rms_normalization(draw):
    x = image(draw, 3)
    axis = draw.randrange(-x.ndim, x.ndim)
    scale = noise(*x.shape[axis:])
    check_node("LayerNormalization", [x, scale, scale + 1], {"axis": axis}, outputs=3, symbolic=draw.symbolic)
    check_node("RMSNormalization", [x, scale], {"axis": axis}, opset=23, symbolic=draw.symbolic)


@draws(2)
def test_local_response_normalization(draw):
    x, size, beta = image(draw, draw.randint(1, 9)), draw.randint(1, 6), 0.75 if draw.symbolic else 0.6
    windows = [x[:, max(0, c - (size - 1) // 2) : c + size // 2 + 1] for c in range(x.shape[1])]
    expected = x / (2 + 0.5 / size * np.stack([(w * w).sum(1) for w in windows], 1)) ** beta
    attributes = {"size": size, "alpha": 0.5, "beta": beta, "bias": 2.0}
    check_node("LRN", [x], attributes, symbolic=draw.symbolic, expected=[expected])


@pytest.mark.parametrize("p", [1, 2])
def test_lp_normalization_of_zeros_and_extremes(p):
    unit = noise(1, 7) / np.linalg.norm(noise(1, 7), p, axis=1)
    x = np.float32(unit * [[0], [1e30], [1e-30], [1]])
    check_node("LpNormalization", [x], {"p": p}, symbolic=True, expected=[np.float32(unit * [[0], [1], [1], [1]])])


def test_mean_variance_normalization_beside_a_large_mean():
    x = noise(3, 2, 4, 5) + 1000
    expected = [np.float32(standardized(x, (0, 2, 3), 0))]
    check_node("MeanVarianceNormalization", [x], opset=9, symbolic=True, expected=expected, atol=1e-3)


@pytest.mark.parametrize("op_type", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
@draws(2)
def test_losses(op_type, draw):
    scores = image(draw, 5)
    labels = noise(scores.shape[0], *scores.shape[2:], dtype=np.int64) % 5
    attributes = {"reduction": draw.one_of("none", "sum", "mean"), "ignore_index": draw.one_of(None, 2)}
    inputs = [scores, labels, noise(5) ** 2][: draw.randint(2, 3)]
    check_node(op_type, inputs, attributes, opset=13, symbolic=draw.symbolic)
