"""Ops that move blocks of pixels between the spatial axes and the channels."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import BOOL, INT64, computed_in
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.onnx_to_torch.registry import lowers


def _validate_blocks(x: Tensor, blocksize: int, mode: str) -> None:
    validate(x.rank == 4 and blocksize > 0, "the input must have four axes, and blocksize must be positive")
    validate(mode in ("DCR", "CRD"), f"{quoted(mode)} is no mode")


@lowers("DepthToSpace")
def depth_to_space(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    _validate_blocks(x, blocksize, mode)
    batch, depth, height, width = x.shape
    b = blocksize
    torch.check(dims.equal(depth % (b * b), 0), f"{depth} channels do not fill blocks of {b} by {b}")
    channels = depth // (b * b)
    if mode == "DCR":
        y = x.reshape(batch, b, b, channels, height, width).permute(0, 3, 4, 1, 5, 2)
    else:
        y = x.reshape(batch, channels, b, b, height, width).permute(0, 1, 4, 2, 5, 3)
    return y.reshape(batch, channels, height * b, width * b)


@lowers("SpaceToDepth")
def space_to_depth(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    _validate_blocks(x, blocksize, mode)
    batch, channels, height, width = x.shape
    b = blocksize
    whole = dims.all_of(dims.equal(height % b, 0), dims.equal(width % b, 0))
    torch.check(whole, f"{height} by {width} pixels do not split into blocks of {b}")
    y = x.reshape(batch, channels, height // b, b, width // b, b)
    y = y.permute(0, 3, 5, 1, 2, 4) if mode == "DCR" else y.permute(0, 1, 3, 5, 2, 4)
    return y.reshape(batch, channels * b * b, height // b, width // b)


def _overlap_and_add(x: Tensor, places: Tensor, stride: int, dilation: int) -> Tensor:
    """From [a, taps, b, windows, c] to [a, b, places, c]. Each place gathers its terms, so none waits for another."""
    _, taps, between, windows, _ = x.shape
    if dilation == 1 and stride > 1:
        # Only every `stride`-th tap can fall on a place.
        tap = torch.arange([dims.ceildiv(taps, stride), 1, 1]) * stride + torch.fmod(places, places.like(stride))
    else:
        tap = torch.arange([taps, 1, 1])
    start = places - tap * dilation
    window = start / stride
    falls_on_it = (tap < taps) & (start >= 0) & (window < windows) & start.eq(window * stride)
    terms = torch.index(x, [tap.clamp(high=taps - 1), torch.arange([between, 1]), window.clamp(0, windows - 1)], 1)
    return torch.sum(falls_on_it.unsqueeze(-1).where(terms, 0), [1])


@lowers("Col2Im")
def col2im(
    x: Tensor, image: Tensor, block: Tensor, *, strides: Ints | None, pads: Ints | None, dilations: Ints | None
) -> Tensor:
    plane = image.dims()
    kernel = block.dims()
    count = len(plane)
    strides = strides or [1] * count
    pads = pads or [0] * 2 * count
    dilations = dilations or [1] * count
    validate(x.rank == 3, "the input must have three axes")
    validate(len(kernel) == len(strides) == len(dilations) == len(pads) / 2 == count, f"expected {count} spatial axes")
    validate(min(*strides, *dilations) > 0 <= min(pads), "strides and dilations must be positive, and no pad negative")
    torch.check(dims.all_of(*(dims.less(0, size) for size in (*plane, *kernel))), "a size is not positive")
    padded = [size + begin + end for size, begin, end in zip(plane, pads, pads[count:])]
    windows = [(n - (k - 1) * d - 1) // stride + 1 for n, k, d, stride in zip(padded, kernel, dilations, strides)]
    batch = x.shape[0]
    taps = dims.product(kernel)
    fits = dims.all_of(dims.equal(x.shape[1] % taps, 0), dims.equal(x.shape[2], dims.product(windows)))
    torch.check(fits, "the input does not hold one block for each window of the image")
    torch.check(dims.all_of(*(dims.less(0, size) for size in windows)), "a block is larger than the padded image")
    channels = x.shape[1] // taps
    y = x.to(INT64 if x.dtype == BOOL else computed_in(x.dtype))
    for at in range(count):
        between = dims.product([*kernel[at + 1 :], *plane[:at]])
        y = y.reshape(batch * channels, kernel[at], between, windows[at], dims.product(windows[at + 1 :]))
        y = _overlap_and_add(y, torch.arange([plane[at]]) + pads[at], strides[at], dilations[at])
    return y.reshape(batch, channels, *plane).to(x.dtype)
