"""Each composite in NumPy, as its documentation defines it."""

import math

import numpy as np


def softmax(x, *, axis, safe=False):
    with np.errstate(invalid="ignore"):
        powers = np.exp(x - x.max(axis, keepdims=True))
        y = powers / powers.sum(axis, keepdims=True)
    return np.nan_to_num(y) if safe else y


def attention(query, key, value, mask=None, *, scale, softcap=0.0, safe=False):
    key, value = (np.repeat(x, query.shape[1] // x.shape[1], axis=1) for x in (key, value))
    scores = scale * query @ key.mT
    if softcap:
        scores = softcap * np.tanh(scores / softcap)
    with np.errstate(over="ignore"):
        return softmax(scores if mask is None else scores + mask, axis=-1, safe=safe) @ value


def gelu(x, *, approximate="none"):
    if approximate == "tanh":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + np.vectorize(math.erf, otypes=[float])(x / math.sqrt(2)))


def rms_norm(x, scale, *, axis, eps):
    assert scale.shape == x.shape[axis:]
    return x / np.sqrt((x * x).mean(tuple(range(axis, x.ndim)), keepdims=True) + eps) * scale


def layer_norm(x, scale, shift, *, axis, eps):
    assert shift.shape == x.shape[axis:]
    return rms_norm(x - x.mean(tuple(range(axis, x.ndim)), keepdims=True), scale, axis=axis, eps=eps) + shift


def rotary_embedding(x, cos, sin, *, interleaved=False):
    a, b = (x[..., ::2], x[..., 1::2]) if interleaved else np.split(x, 2, axis=-1)
    return x * cos + np.stack([-b, a], -1 if interleaved else -2).reshape(x.shape) * sin


def _requantized(y, scale=None, zero_point=None):
    if scale is None:
        return y
    limits = np.iinfo(zero_point.dtype)
    return np.clip(np.rint(y / scale) + zero_point, limits.min, limits.max).astype(zero_point.dtype)


def quantized_matmul(x, x_scale, x_zero_point, weight, scale, zero_point, bias, *result):
    y = (x.astype(float) - x_zero_point) * x_scale @ ((weight.astype(float) - zero_point) * scale) + bias
    return _requantized(y, *result)


def quantized_conv(
    x, x_scale, x_zero_point, weight, scale, zero_point, bias, *result, strides, pads, dilations, groups
):
    """In two dimensions, without groups."""
    assert (dilations, groups) == ([1, 1], 1)
    padded = np.pad((x.astype(float) - x_zero_point) * x_scale, [(0, 0), (0, 0), pads[::2], pads[1::2]])
    windows = np.lib.stride_tricks.sliding_window_view(padded, weight.shape[2:], (2, 3))
    filters = ((weight.astype(float).T - zero_point) * scale).T
    y = np.einsum("nchwij,fcij->nfhw", windows[:, :, :: strides[0], :: strides[1]], filters)
    return _requantized(y + bias[:, None, None], *result)


COMPOSITES = {
    function.__name__: function
    for function in (attention, gelu, layer_norm, rms_norm, rotary_embedding, softmax, quantized_conv, quantized_matmul)
}
