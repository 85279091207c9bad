"""Upscales a picture of any size with a waifu2x model, tile by tile.

    python examples/upscale.py MODEL IN.png OUT.png

The model takes one RGB tile with a border, 1x3xHxW in [0, 1], and returns the tile's middle at a larger size.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import unspool
from unspool.files import write_atomically

TILE_IF_FREE = 154
"""The side of a tile, for a model that takes any size."""


def upscale(model: unspool.Model, pixels: np.ndarray, scale: int) -> np.ndarray:
    """[3, height, width] at `scale` times the size."""
    shape = model.inputs[0].shape
    if len(model.inputs) != 1 or shape is None or len(shape) != 4:
        raise unspool.UnspoolError("the model must take one input, of shape 1x3xHxW")
    outer = np.array([size if isinstance(size, int) else TILE_IF_FREE for size in shape[2:]])
    made = model(np.zeros((1, 3, *outer), np.float32))[0].shape
    inner, size = np.array(made[-2:]) // scale, np.array(pixels.shape[1:])
    if made != (1, 3, *(inner * scale)) or (inner > outer).any() or ((outer - inner) % 2).any():
        raise unspool.UnspoolError(f"the model turns a tile of {tuple(outer.tolist())} into {made}, not {scale} times")
    border, tiles = (outer - inner) // 2, -(-size // inner)
    padded = np.pad(pixels, [(0, 0), *zip(border, border + tiles * inner - size)], mode="edge")
    result = np.empty((3, *(tiles * inner * scale)), np.float32)
    for corner in np.ndindex(*tiles):
        y, x = corner * inner
        (tile,) = model(padded[None, :, y : y + outer[0], x : x + outer[1]])
        result[:, y * scale : (y + inner[0]) * scale, x * scale : (x + inner[1]) * scale] = tile[0]
    return result[:, : size[0] * scale, : size[1] * scale]


def upscale_picture(model: unspool.Model, picture: Image.Image, scale: int) -> Image.Image:
    """The picture upright and larger. Transparency is kept, through bicubic interpolation."""
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I"):  # 16 bits, which Pillow would clip
        picture = Image.fromarray(np.rint(np.clip(np.asarray(picture) / 257, 0, 255)).astype(np.uint8))
    colour = picture.convert("RGBA")
    pixels = np.asarray(colour, np.float32)[..., :3].transpose(2, 0, 1) / 255
    larger = np.rint(np.clip(upscale(model, pixels, scale), 0, 1) * 255).astype(np.uint8)
    result = Image.fromarray(larger.transpose(1, 2, 0))
    if picture.has_transparency_data:
        result.putalpha(colour.getchannel("A").resize(result.size, Image.Resampling.BICUBIC))
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("model", "input", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--scale", type=int, default=2, choices=range(1, 9), help="the model's factor (default: 2)")
    options = parser.parse_args()
    file_format = Image.registered_extensions().get(options.output.suffix.lower())
    if file_format not in Image.SAVE:
        parser.error(f"{options.output} does not end in a picture's extension")
    try:
        with Image.open(options.input) as picture:
            result = upscale_picture(unspool.compile(options.model), picture, options.scale)
        with write_atomically(options.output) as file:
            result.save(file, file_format)
    except (unspool.UnspoolError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print(f"wrote {options.output}, {result.width}x{result.height}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
