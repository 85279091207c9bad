"""Convolutions, pools and resizing."""

from __future__ import annotations

import math
from typing import TypedDict

import numpy as np

from unspool.inspection.fuzzing.builder import Builder, ints, need
from unspool.inspection.fuzzing.cases import Value, is_fixed
from unspool.inspection.fuzzing.recipes import Recipe
from unspool.inspection.fuzzing.traits import (
    F32,
    U8,
    is_exact,
    is_filled,
    is_finite,
)

CHANNELS = (1, 2, 3, 4, 5, 8, 8, 12, 16, 16, 17, 24, 32, 32, 33, 48, 64, 64)


class Window(TypedDict, total=False):
    """The attributes that convolutions and pools share."""

    kernel_shape: list[int]
    strides: list[int]
    dilations: list[int]
    pads: list[int]
    auto_pad: str


def new_image(g: Builder, dtype: np.dtype = F32) -> Value:
    spatial = g.choice([1, 2, 2, 2, 2, 2, 3])
    sizes = {1: range(1, 70), 2: range(1, 23), 3: range(1, 8)}[spatial]
    return g.input([g.dim([1, 1, 1, 2, 3]), g.choice(CHANNELS), *(g.dim(sizes, 0.7) for _ in range(spatial))], dtype)


def is_image(value: Value) -> bool:
    if not 3 <= value.rank <= 5 or value.dtype != F32:
        return False
    channels = value.shape[1]
    return is_fixed(channels) and channels[0] <= 130 and all(min(dim) > 0 for dim in value.shape[1:])


def fitting_window(g: Builder, x: Value, *, may_dilate: bool = True) -> Window:
    """A window that fits in `x` at every size."""
    count = x.rank - 2
    sides = [1, 2, 3, 3, 3]
    if count < 3:
        sides.append(5)
    kernel = [g.choice(sides)] * count
    if g.chance(0.25):
        kernel = g.choices([1, 2, 3, 4], k=count)
    strides = g.choice([[1] * count, [1] * count, [2] * count, g.choices([1, 2, 3], k=count)])
    dilations = g.choices([1, 2, 3], k=count) if may_dilate and g.chance(0.2) else [1] * count
    pads = g.choice([[0] * 2 * count, [size // 2 for size in kernel] * 2, [g.randrange(size) for size in kernel * 2]])
    for axis, dim in enumerate(x.shape[2:]):
        if min(dim) + pads[axis] + pads[count + axis] <= (kernel[axis] - 1) * dilations[axis]:
            dilations[axis] = 1
            pads[axis] = kernel[axis] // 2
            pads[count + axis] = kernel[axis] // 2
    if max(dilations) > 1:
        return Window(kernel_shape=kernel, strides=strides, pads=pads, dilations=dilations)
    if g.chance(0.1) and all(stride <= size for stride, size in zip(strides, kernel)):
        return Window(kernel_shape=kernel, strides=strides, auto_pad=g.choice(["SAME_UPPER", "SAME_LOWER"]))
    return Window(kernel_shape=kernel, strides=strides, pads=pads)


def _groups(g: Builder, channels: int) -> tuple[int, int]:
    """How many groups there are, and how many filters in all."""
    divisor = g.choice([n for n in (1, 2, 3, 4) if channels % n == 0])
    groups = g.choice([1, 1, 1, channels, divisor])
    if groups > 4:
        return groups, groups * g.choice([1, 1, 1, 2])
    return groups, groups * g.choice(CHANNELS if groups == 1 else CHANNELS[:10])


def _bias(g: Builder, filters: int) -> Value | None:
    return g.weights([filters], F32) if g.chance(0.6) else None


def _convolve(g: Builder, x: Value, filters: int, groups: int, window: Window) -> Value:
    shape = [filters, x.shape[1][0] // groups, *window["kernel_shape"]]
    weights = g.weights(shape, F32, math.prod(shape[1:]) ** -0.5, constant=0.9)
    return g.op("Conv", x, weights, _bias(g, filters), group=groups, **window)


def convolution(g: Builder) -> Value:
    x = g.pick(is_image)
    if g.chance(0.15):
        before = g.choices([0, 1, 2], k=x.rank - 2)
        after = g.choices([0, 1, 2], k=x.rank - 2)
        x = g.op("Pad", x, ints(0, 0, *before, 0, 0, *after), g.choice([None, None, 1]))
    groups, filters = _groups(g, x.shape[1][0])
    return _convolve(g, x, filters, groups, fitting_window(g, x))


def wide_convolution(g: Builder) -> Value:
    """Of stride 1 and with many channels, as Winograd's schedule wants."""
    x = g.pick(is_image)
    if x.rank != 4 or x.shape[1][0] % 16:
        channels = g.choice([16, 16, 21, 32, 64, 256])
        x = g.input([g.dim([1, 1, 2]), channels, *(g.dim(range(1, 34), 0.7) for _ in "hw")], F32)
    window = Window(kernel_shape=[3, 3], pads=[1] * 4)
    if g.chance(0.3):
        kernel = g.choices([1, 3, 4, 5, 7], k=2)
        dilations = g.choices([1, 1, 2, 3], k=2)
        pads = [taps // 2 * dilation for taps, dilation in zip(kernel, dilations)]
        window = Window(kernel_shape=kernel, dilations=dilations, pads=pads * 2)
    elif g.chance(1 / 3) and min(map(min, x.shape[2:])) > 2:
        window["pads"] = g.choices([0, 1, 2], k=4)
    return _convolve(g, x, g.choice([16, 27, 32, 64, 64]), 1, window)


def transposed_convolution(g: Builder) -> Value:
    x = g.pick(is_image, is_filled)
    channels = x.shape[1][0]
    window = fitting_window(g, x)
    groups, filters = _groups(g, channels)
    extra = None
    if "auto_pad" not in window and g.chance(0.3):
        extra = [g.randrange(stride) for stride in window["strides"]]
    weights = g.weights([channels, filters // groups, *window["kernel_shape"]], F32, 0.2)
    return g.op("ConvTranspose", x, weights, _bias(g, filters), group=groups, output_padding=extra, **window)


def integer_convolution(g: Builder) -> Value:
    x = g.pick(lambda value: value.dtype == U8) if g.chance(0.3) else new_image(g, U8)
    need(x.rank > 2 and is_filled(x) and is_fixed(x.shape[1]))
    groups, filters = _groups(g, x.shape[1][0])
    window = fitting_window(g, x)
    weights = g.weights([filters, x.shape[1][0] // groups, *window["kernel_shape"]], U8)
    zero = np.array(g.choice([0, 100, 128]), U8)
    middle = np.array(128, U8)
    if g.chance(0.5):
        return g.op("ConvInteger", x, weights, zero, middle, group=groups, **window)
    scale = np.array(2**-9, F32)
    return g.op("QLinearConv", x, scale, zero, weights, scale, middle, scale, middle, group=groups, **window)


def pool(g: Builder) -> Value:
    x = g.pick(is_image, is_filled)
    kind = g.kind("MaxPool", "MaxPool", "AveragePool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool")
    need("Average" in kind or is_finite(x))
    if "Global" in kind:
        return g.op(kind, x)
    window = fitting_window(g, x, may_dilate=kind == "MaxPool")
    ceil_mode = g.randint(0, 1) if "auto_pad" not in window and g.opset >= 22 else None
    count_include_pad = g.randint(0, 1) if kind == "AveragePool" else None
    return g.op(kind, x, ceil_mode=ceil_mode, count_include_pad=count_include_pad, **window)


def unpool(g: Builder) -> Value | list[Value]:
    x = g.pick(is_image, is_filled, is_finite, is_exact)
    window = fitting_window(g, x, may_dilate=False)
    need("auto_pad" not in window)
    pooled, indices = g.results(2, "MaxPool", x, **window)
    if g.chance(0.2):
        return [pooled, indices]
    changed = g.op("Add", pooled, g.weights(pooled.shape, F32)) if g.chance(0.6) else pooled
    return g.op("MaxUnpool", changed, indices, g.op("Shape", x), **window)


def resize(g: Builder) -> Value:
    x = g.pick(is_image, is_filled, is_finite, lambda value: value.rank == 4)
    scales = np.array([1, 1, *g.choices([1, 2, 2, 4], k=2)], F32)
    if g.chance(0.5):
        return g.op("Resize", x, None, scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    transform = g.choice(["half_pixel", "align_corners", "asymmetric"])
    return g.op("Resize", x, None, scales, mode="linear", coordinate_transformation_mode=transform)


def _has_a_large_flat_channel(image: np.ndarray) -> bool:
    """ONNX Runtime folds the mean into the bias, and there the rounding of that swamps the result."""
    channels = image.reshape(*image.shape[:2], -1).astype(np.float64)
    return bool(np.any(np.abs(channels.mean(2)) > 1e4 * np.sqrt(channels.var(2) + 1e-5)))


def per_channel(g: Builder) -> Value:
    x = g.pick(is_image, is_filled)
    channels = x.shape[1][0]
    scale, shift, mean = (g.weights([channels], F32, 0.9, constant=0.95) for _ in range(3))
    kind = g.kind("BatchNormalization", "BatchNormalization", "InstanceNormalization", "Mul", "Add")
    if kind == "BatchNormalization":
        return g.op(kind, x, scale, shift, mean, g.numbers.uniform(0.3, 2, channels).astype(F32))
    if kind == "InstanceNormalization":
        need(is_finite(x) and not any(map(_has_a_large_flat_channel, x.arrays)))
        return g.op(kind, x, scale, shift)
    return g.commuted(kind, x, g.weights([channels, *[1] * (x.rank - 2)], F32))


RECIPES = [
    Recipe(convolution, 16, "Conv"),
    Recipe(wide_convolution, 3, "Conv"),
    Recipe(transposed_convolution, 3, "ConvTranspose"),
    Recipe(integer_convolution, 0.5, "ConvInteger QLinearConv"),
    Recipe(pool, 6, "MaxPool AveragePool GlobalAveragePool GlobalMaxPool"),
    Recipe(unpool, 3, "MaxPool MaxUnpool+MaxPool+Shape"),
    Recipe(resize, 2, "Resize"),
    Recipe(per_channel, 5, "BatchNormalization InstanceNormalization Mul Add"),
]
