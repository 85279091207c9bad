import numpy as np
import pytest

from support.drawn import check_node, compiled_node, draws
from support.models import assert_same, noise
from support.single_nodes import run_reference


def as_complex(x):
    return x[..., 0].astype(np.float64) + (1j * x[..., 1] if x.shape[-1] == 2 else 0)


def as_pairs(z):
    return np.float32(np.stack([z.real, z.imag], -1))


@pytest.mark.parametrize("length", [1, 67, 400, 1031, 1 << 16])
def test_lengths_that_are_short_prime_composite_and_long(length):
    x = noise(2, length, 2)
    check_node("DFT", [x], opset=20, expected=[as_pairs(np.fft.fft(as_complex(x)))], atol=1e-6)


def test_one_compilation_serves_every_length():
    compiled = compiled_node("DFT", [noise(1, 1, 1)], form="symbolic")
    for shape in ((1, 1, 1), (2, 2, 2), (0, 5, 1), (3, 13, 1), (2, 64, 2), (1, 40_001, 2)):
        assert_same(compiled(noise(*shape)), [as_pairs(np.fft.fft(as_complex(noise(*shape))))], atol=1e-6)


@draws(3)
def test_drawn_transform(draw):
    inverse, onesided, axis, length = draw.flag(), draw.flag(), draw.randint(1, 2), draw.randint(1, 12)
    x = noise(2, 7, 6, 1 if onesided and not inverse else 2)
    function = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]][inverse][onesided]
    y = function(as_complex(x), length, axis)
    expected = [np.float32(y)[..., None] if inverse and onesided else as_pairs(y)]
    attributes = {"inverse": inverse, "onesided": onesided, "axis": axis}
    check_node("DFT", [x, np.int64(length)], attributes, constant=(1,), opset=17, expected=expected)


@pytest.mark.parametrize(("parts", "constant"), [(1, (1, 2)), (2, ())])
def test_short_time_transform(parts, constant):
    x, window = noise(2, 300, parts), noise(100)
    frames = np.lib.stride_tricks.sliding_window_view(as_complex(x), 100, 1)[:, ::30] * window
    expected = [as_pairs((np.fft.rfft if parts == 1 else np.fft.fft)(frames))]
    attributes = {"onesided": int(parts == 1)}
    check_node("STFT", [x, np.int64(30), window], attributes, constant=constant, symbolic=True, expected=expected)


@pytest.mark.parametrize("op_type", ["HannWindow", "HammingWindow", "BlackmanWindow"])
def test_windows(op_type):
    check_node(op_type, [np.int64(37)], {"periodic": int(op_type != "HannWindow")}, opset=17)


def test_mel_weights():
    inputs = [np.int64(80), np.int64(400), np.int64(16000), np.float32(20), np.float32(7600)]
    check_node("MelWeightMatrix", inputs, expected=run_reference)
