"""Pictures as tensors: floats in [0, 1] or integers in [0, 255], with the channels first or last."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.runtime.program import Array, Shape
from unspool.runtime.values import ValueInfo, show_shape

if TYPE_CHECKING:
    from PIL import Image

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


class Resized(UserWarning):
    """A picture did not have the size that the model takes."""


def _channels_last(shape: Shape) -> bool:
    """Of the last three dimensions. Where the sizes do not tell, ONNX's convention holds."""
    likelihood: dict[object, int] = {3: 3, 1: 2, 4: 1}
    return likelihood.get(shape[-1], 0) > likelihood.get(shape[-3], 0)


def picture_format(path: Path) -> str | None:
    from PIL import Image

    found = Image.registered_extensions().get(path.suffix.lower())
    return found if found in Image.SAVE else None


def _converted(picture: Image.Image, mode: str) -> Image.Image:
    from PIL import Image

    if picture.mode.startswith("I"):  # 16 bits, which Pillow would clip
        picture = Image.fromarray(np.clip(np.rint(np.asarray(picture) / 257), 0, 255).astype(np.uint8))
    if picture.has_transparency_data and mode != "RGBA":
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert(mode)


def read_picture(path: Path, info: ValueInfo) -> Array:
    """The picture, upright, laid out as the input wants it. What is transparent becomes white."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as stored:
            picture: Any = ImageOps.exif_transpose(stored)
    except Image.UnidentifiedImageError:
        raise UnspoolError("it is not a picture, and its name does not end in .npy, .npz or .pb") from None
    except Image.DecompressionBombError as error:
        raise UnspoolError(str(error)) from None
    shape = (1, 3, None, None) if info.shape is None else info.shape
    padded = (1, 1, *shape)[-3:]
    last = _channels_last(padded)
    channels, height, width = (padded[2], *padded[:2]) if last else padded
    channels = channels if isinstance(channels, int) else 3
    if info.sequence or len(shape) < 2 or channels not in _MODES:
        raise UnspoolError(f"input {quoted(info.name)} is {info}, which is not the shape of a picture")
    picture = _converted(picture, _MODES[channels])
    size = tuple(fixed if isinstance(fixed, int) else own for fixed, own in zip((width, height), picture.size))
    if size != picture.size:
        change = "from {}x{} to {}x{}".format(*picture.size, *size)
        warnings.warn(f"{quoted(str(path))} is resized {change}, as the model needs", Resized, stacklevel=2)
        picture = picture.resize(size, Image.Resampling.BICUBIC)
    pixels = np.atleast_3d(np.asarray(picture))
    pixels = pixels if last else pixels.transpose(2, 0, 1)
    if "float" not in info.dtype.name and not np.can_cast(np.uint8, info.dtype):
        raise UnspoolError(f"input {quoted(info.name)} is {info}, which cannot hold a picture")
    numbers = pixels / 255 if "float" in info.dtype.name else pixels
    return numbers.astype(info.dtype).reshape((*[1] * len(shape), *pixels.shape)[-len(shape) :])


def write_picture(file: BinaryIO, path: Path, array: Array) -> None:
    from PIL import Image

    shape = (1, 1, 1, *array.shape)[-3:]
    last = _channels_last(shape)
    if array.ndim < 2 or array.size != np.prod(shape) or not array.size or shape[2 if last else 0] not in _MODES:
        raise UnspoolError(f"cannot write {quoted(str(path))}: {show_shape(array.shape)} is not one picture's shape")
    pixels = array.reshape(shape) if last else array.reshape(shape).transpose(1, 2, 0)
    scale = 255 if "float" in array.dtype.name or array.dtype == bool else 1
    pixels = np.rint(np.clip(np.nan_to_num(pixels.astype(np.float64) * scale), 0, 255)).astype(np.uint8)
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(file, picture_format(path))
