"""Ops that move blocks of pixels between the spatial axes and the channels."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import BOOL, INT64
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.builders.scalars import computed_in
from unspool.passes.onnx_to_torch.ops.padding import pad_with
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
    shape = (batch, x.shape[1] // taps, *kernel, *windows)
    places = [torch.positions(shape, 0), torch.positions(shape, 1)] + [
        torch.positions(shape, 2 + at) * dilations[at] + torch.positions(shape, 2 + count + at) * strides[at]
        for at in range(count)
    ]
    columns = x.reshape(*shape).to(INT64 if x.dtype == BOOL else computed_in(x.dtype))
    y = torch.index_put(torch.full([*shape[:2], *padded], columns.like(0)), columns, places, "add")
    cut = [-pad for pad in pads]
    return pad_with(y, y.like(0), [0, 0, *cut[:count]], [0, 0, *cut[count:]]).to(x.dtype)
