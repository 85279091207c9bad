"""A small back end: it takes the convolutions of a network and runs them itself, and leaves the rest to unspool.

python examples/conv_backend.py [model.onnx]

The "device" here can do one thing, a product of matrices, so each convolution becomes a matrix of patches times a
matrix of filters.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import unspool

Sizes = Sequence[int]


def padding(auto_pad: str, pads: Sizes, sizes: Sizes, reaches: Sizes, strides: Sizes) -> list[tuple[int, int]]:
    """What goes before and after each axis, as ONNX defines it."""
    if not auto_pad.startswith("SAME"):
        return list(zip(pads[: len(sizes)], pads[len(sizes) :]))
    totals = [
        max((size - 1) // stride * stride + reach - size, 0) for size, reach, stride in zip(sizes, reaches, strides)
    ]
    before = [total // 2 if auto_pad == "SAME_UPPER" else total - total // 2 for total in totals]
    return [(first, total - first) for first, total in zip(before, totals)]


class Device:
    def __init__(self) -> None:
        self.calls = 0
        self.multiply_adds = 0

    def matmul(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        product: np.ndarray = a @ b
        self.calls += 1
        self.multiply_adds += product.size * a.shape[-1]
        return product

    def conv(
        self,
        x: np.ndarray,
        weight: np.ndarray,
        bias: np.ndarray | None = None,
        *,
        auto_pad: str = "NOTSET",
        dilations: Sizes = (),
        group: int = 1,
        kernel_shape: Sizes = (),
        pads: Sizes = (),
        strides: Sizes = (),
    ) -> np.ndarray:
        """ONNX's Conv: its inputs in their order, and its attributes by name."""
        batch, _, *sizes = x.shape
        rank = len(sizes)
        dilations = dilations or [1] * rank
        strides = strides or [1] * rank
        reaches = [(size - 1) * dilation + 1 for size, dilation in zip(weight.shape[2:], dilations)]
        padded = np.pad(x, [(0, 0), (0, 0), *padding(auto_pad, pads or [0] * 2 * rank, sizes, reaches, strides)])

        # [batch, channel, *position, *tap], and then the taps next to their channel.
        windows = sliding_window_view(padded, reaches, range(2, 2 + rank))  # type: ignore[call-overload]
        windows = windows[(..., *(slice(None, None, step) for step in (*strides, *dilations)))]
        positions = windows.shape[2 : 2 + rank]
        patches = np.moveaxis(windows, range(-rank, 0), range(2, 2 + rank))

        filters = weight.reshape(group, len(weight) // group, -1)
        y = self.matmul(filters, patches.reshape(batch, group, filters.shape[2], -1))
        y = y.reshape(batch, len(weight), *positions)
        return y if bias is None else y + bias.reshape(-1, *[1] * rank)


if __name__ == "__main__":
    path = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("exported.onnxtxt")
    device = Device()
    model = unspool.compile(path, externals={"Conv": device.conv})
    sizes = {info.name: [size if isinstance(size, int) else 1 for size in info.shape or ()] for info in model.inputs}
    model.run({info.name: np.ones(sizes[info.name], info.dtype) for info in model.inputs})
    print(f"the device ran {device.calls} convolutions: {device.multiply_adds:,} multiply-adds")

    difference = unspool.check(path, externals={"Conv": device.conv})
    print(difference or "the outputs match the reference")
    sys.exit(1 if difference else 0)
