"""Pools with indices and unpools, as loops written from the specification."""

import itertools

import numpy as np
from hypothesis import strategies as st


def pool(x, kernel, strides, pads, dilations, ceil_mode, storage_order):
    plane, counts = x.shape[2:], []
    for size, k, s, d, begin, end in zip(plane, kernel, strides, dilations, pads, pads[len(plane) :]):
        room = size + begin + end - (k - 1) * d - 1
        count = (-(-room // s) if ceil_mode else room // s) + 1
        counts.append(count - (ceil_mode and (count - 1) * s >= size + begin))
    values, indices = np.empty((*x.shape[:2], *counts), x.dtype), np.empty((*x.shape[:2], *counts), np.int64)
    for n, c, *at in np.ndindex(values.shape):
        axes = [range(i * s - p, i * s - p + k * d, d) for i, s, p, k, d in zip(at, strides, pads, kernel, dilations)]
        inside = [p for p in itertools.product(*axes) if all(0 <= i < size for i, size in zip(p, plane))]
        best = max(inside, key=lambda p: x[n, c, *p])
        within = np.ravel_multi_index(best, plane, order="F" if storage_order else "C")
        values[n, c, *at], indices[n, c, *at] = x[n, c, *best], (n * x.shape[1] + c) * np.prod(plane) + within
    return values, indices


def unpool(values, indices, shape):
    result = np.zeros(np.prod(shape), values.dtype)
    for value, index in zip(values.flat, indices.flat):
        result[index] = value
    return result.reshape(shape)


@st.composite
def windows(draw):
    rank = draw(st.integers(1, 3))
    kernel = [draw(st.integers(1, 3)) for _ in range(rank)]
    tiled = draw(st.booleans())
    return {
        "kernel_shape": kernel,
        "strides": kernel if tiled else [draw(st.integers(1, 3)) for _ in range(rank)],
        "pads": [0 if tiled else draw(st.integers(0, k - 1)) for k in kernel * 2],
    }
