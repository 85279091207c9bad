"""Convolutions, pools and resizing."""

import math

import numpy as np

from fuzz.builder import F32, U8, ints, is_filled, is_finite, need
from fuzz.cases import is_fixed

CHANNELS = (1, 2, 3, 4, 5, 8, 8, 12, 16, 16, 17, 24, 32, 32, 33, 48, 64, 64)


def new_image(g, dtype=F32):
    spatial = g.choice([1, 2, 2, 2, 2, 2, 3])
    sizes = {1: range(1, 70), 2: range(1, 23), 3: range(1, 8)}[spatial]
    return g.input([g.dim([1, 1, 1, 2, 3]), g.choice(CHANNELS), *(g.dim(sizes, 0.7) for _ in range(spatial))], dtype)


def is_image(value):
    fits = 3 <= value.rank <= 5 and value.dtype == F32 and is_fixed(value.shape[1])
    return fits and all(min(dim) > 0 for dim in value.shape[1:]) and value.shape[1][0] <= 130


def _window(g, x, dilated=True):
    """Attributes of a window that fits in `x` at every size."""
    count = x.rank - 2
    kernel = [g.choice([1, 2, 3, 3, 3, 5][: 6 - count // 3])] * count
    kernel = g.choices([1, 2, 3, 4], k=count) if g.chance(0.25) else kernel
    strides = g.choice([[1] * count, [1] * count, [2] * count, g.choices([1, 2, 3], k=count)])
    dilations = g.choices([1, 2, 3], k=count) if dilated and g.chance(0.2) else [1] * count
    pads = g.choice([[0] * 2 * count, [size // 2 for size in kernel] * 2, [g.randrange(size) for size in kernel * 2]])
    for axis, dim in enumerate(x.shape[2:]):
        if min(dim) + pads[axis] + pads[count + axis] <= (kernel[axis] - 1) * dilations[axis]:
            dilations[axis], pads[axis], pads[count + axis] = 1, kernel[axis] // 2, kernel[axis] // 2
    window = {"kernel_shape": kernel, "strides": strides, "pads": pads}
    if max(dilations) > 1:
        return window | {"dilations": dilations}
    if g.chance(0.1) and all(stride <= size for stride, size in zip(strides, kernel)):
        return window | {"pads": None, "auto_pad": g.choice(["SAME_UPPER", "SAME_LOWER"])}
    return window


def _groups(g, channels):
    """How many groups there are, and how many filters in all."""
    groups = g.choice([1, 1, 1, channels, g.choice([n for n in (1, 2, 3, 4) if channels % n == 0])])
    return groups, groups * g.choice([1, 1, 1, 2] if groups > 4 else CHANNELS[: 18 if groups == 1 else 10])


def _convolve(g, x, filters, groups, window):
    shape = [filters, x.shape[1][0] // groups, *window["kernel_shape"]]
    weights = g.weights(shape, F32, math.prod(shape[1:]) ** -0.5, constant=0.9)
    return g.op("Conv", x, weights, g.weights([filters], F32) if g.chance(0.6) else None, group=groups, **window)


def convolution(g):
    x = g.pick(is_image)
    if g.chance(0.15):
        before, after = ([0, 0, *g.choices([0, 1, 2], k=x.rank - 2)] for _ in range(2))
        x = g.op("Pad", x, ints(*before, *after), g.choice([None, None, 1]))
    groups, filters = _groups(g, x.shape[1][0])
    return _convolve(g, x, filters, groups, _window(g, x))


def wide_convolution(g):
    """Of stride 1 and with many channels, as Winograd's schedule wants."""
    x = g.pick(is_image)
    if x.rank != 4 or x.shape[1][0] % 16:
        channels = g.choice([16, 16, 21, 32, 64, 256])
        x = g.input([g.dim([1, 1, 2]), channels, *(g.dim(range(1, 34), 0.7) for _ in "hw")], F32)
    window = {"kernel_shape": [3, 3], "pads": [1] * 4}
    if g.chance(0.3):
        kernel, dilations = g.choices([1, 3, 4, 5, 7], k=2), g.choices([1, 1, 2, 3], k=2)
        pads = [taps // 2 * dilation for taps, dilation in zip(kernel, dilations)]
        window = {"kernel_shape": kernel, "dilations": dilations, "pads": pads * 2}
    elif g.chance(1 / 3) and min(map(min, x.shape[2:])) > 2:
        window["pads"] = g.choices([0, 1, 2], k=4)
    return _convolve(g, x, g.choice([16, 27, 32, 64, 64]), 1, window)


def transposed_convolution(g):
    x = g.pick(is_image, is_filled)
    channels, window = x.shape[1][0], _window(g, x)
    groups, filters = _groups(g, channels)
    if "auto_pad" not in window and g.chance(0.3):
        window["output_padding"] = [g.randrange(stride) for stride in window["strides"]]
    weights = g.weights([channels, filters // groups, *window["kernel_shape"]], F32, 0.2)
    return g.op(
        "ConvTranspose", x, weights, g.weights([filters], F32) if g.chance(0.6) else None, group=groups, **window
    )


def integer_convolution(g):
    x = g.pick(lambda value: value.dtype == U8) if g.chance(0.3) else new_image(g, U8)
    need(x.rank > 2 and is_filled(x) and is_fixed(x.shape[1]))
    (groups, filters), window = _groups(g, x.shape[1][0]), _window(g, x)
    weights = g.weights([filters, x.shape[1][0] // groups, *window["kernel_shape"]], U8)
    zero, middle = np.array(g.choice([0, 100, 128]), U8), np.array(128, U8)
    if g.chance(0.5):
        return g.op("ConvInteger", x, weights, zero, middle, group=groups, **window)
    scale = np.array(2**-9, F32)
    return g.op("QLinearConv", x, scale, zero, weights, scale, middle, scale, middle, group=groups, **window)


def pool(g):
    x = g.pick(is_image, is_filled)
    kind = g.choice(["MaxPool", "MaxPool", "AveragePool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool"])
    need("Average" in kind or is_finite(x))
    if "Global" in kind:
        return g.op(kind, x)
    window = _window(g, x, dilated=kind == "MaxPool")
    if "auto_pad" not in window and g.opset >= 22:
        window["ceil_mode"] = g.randint(0, 1)
    return g.op(kind, x, count_include_pad=g.randint(0, 1) if kind == "AveragePool" else None, **window)


def unpool(g):
    x = g.pick(is_image, is_filled, is_finite, lambda value: value.exact)
    window = _window(g, x, dilated=False)
    need("auto_pad" not in window)
    pooled, indices = g.op("MaxPool", x, results=2, **window)
    if g.chance(0.2):
        return [pooled, indices]
    changed = g.op("Add", pooled, g.weights(pooled.shape, F32)) if g.chance(0.6) else pooled
    return g.op("MaxUnpool", changed, indices, g.op("Shape", x), **window)


def resize(g):
    x = g.pick(is_image, is_filled, is_finite, lambda value: value.rank == 4)
    scales = np.array([1, 1, *g.choices([1, 2, 2, 4], k=2)], F32)
    if g.chance(0.5):
        return g.op("Resize", x, None, scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    transform = g.choice(["half_pixel", "align_corners", "asymmetric"])
    return g.op("Resize", x, None, scales, mode="linear", coordinate_transformation_mode=transform)


def has_a_large_flat_channel(image):
    """ONNX Runtime folds the mean into the bias, and there the rounding of that swamps the result."""
    channels = image.reshape(*image.shape[:2], -1).astype(np.float64)
    return (np.abs(channels.mean(2)) > 1e4 * np.sqrt(channels.var(2) + 1e-5)).any()


def per_channel(g):
    x = g.pick(is_image, is_filled)
    channels = x.shape[1][0]
    scale, shift, mean = (g.weights([channels], F32, 0.9, constant=0.95) for _ in range(3))
    kind = g.choice(["BatchNormalization", "BatchNormalization", "InstanceNormalization", "Mul", "Add"])
    if kind == "BatchNormalization":
        return g.op(kind, x, scale, shift, mean, g.numbers.uniform(0.3, 2, channels).astype(F32))
    if kind == "InstanceNormalization":
        need(is_finite(x) and not any(map(has_a_large_flat_channel, x.arrays)))
        return g.op(kind, x, scale, shift)
    return g.commuted(kind, x, g.weights([channels, *[1] * (x.rank - 2)], F32))


RECIPES = {convolution: 16, wide_convolution: 3, transposed_convolution: 3, integer_convolution: 0.5, pool: 6}
RECIPES |= {unpool: 3, resize: 2, per_channel: 5}
