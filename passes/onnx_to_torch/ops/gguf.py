"""DequantizePacked: GGUF's block formats. Each decoder takes [blocks, bytes] and gives its blocks' values in order."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT16, FLOAT32, INT8, INT32, UINT8, Array, DType, is_float
from unspool.dialects.core.errors import Refusal, quoted, require, validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions.codes import bit_fields
from unspool.passes.onnx_to_torch.ops.casts import dtype_from_code
from unspool.passes.onnx_to_torch.registry import lowers

_NON_LINEAR = np.array([-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113], FLOAT32)
# GGML doubles the values of float4, and halves their scales.
_DOUBLED_FLOAT4 = np.array([0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12], FLOAT32)
_HALVED_E8M0 = (2.0 ** (np.arange(256) - 128)).astype(FLOAT32)
_HALVED_E4M3 = np.array(
    [(code & 7 | 8 * (code & 120 > 0)) * 2.0 ** (max(code >> 3 & 15, 1) - 11) for code in range(256)]
)
_HALVED_E4M3[127] = 0
_WITH_PARITY = np.array([code | (code.bit_count() & 1) << 7 for code in range(128)], INT32)


def _rows(x: Tensor, *shape: int) -> Tensor:
    """Each block's elements in `shape`, after an axis that takes the rest."""
    return x.reshape(x.shape[0], dims.product(x.shape[1:]) // math.prod(shape), *shape)


def _bytes(x: Tensor, start: int, count: int, dtype: DType = UINT8) -> Tensor:
    return torch.bitcast(x.narrow(1, start, count), dtype).to(INT32)


def _words(x: Tensor, start: int, count: int = 1, size: int = 2) -> Tensor:
    """Little-endian integers of `size` bytes."""
    weights = torch.constant(256 ** np.arange(size), INT32)
    return torch.sum(_rows(_bytes(x, start, count * size), size) * weights, [2])


def _from_half(bits: Tensor) -> Tensor:
    return torch.bitcast(bits.to(np.uint16), FLOAT16).to(FLOAT32)


def _half(x: Tensor, start: int) -> Tensor:
    return _from_half(_words(x, start))


def _shifted(words: Tensor, bits: int, count: int) -> Tensor:
    """The lowest `count` fields of each word, in turn."""
    return _rows(torch.stack(bit_fields(words, bits, count), 2))


def _planes(x: Tensor, start: int, count: int, bits: int, run: int = 1) -> Tensor:
    """Fields of `bits` from `count` bytes: of each `run` of bytes, first all their lowest fields, and so on up."""
    return _rows(torch.stack(bit_fields(_rows(x.narrow(1, start, count), run), bits), 2)).to(INT32)


def _look_up(table: Array, codes: Tensor) -> Tensor:
    return _rows(torch.index(torch.constant(table, INT32 if table.dtype == INT32 else FLOAT32), [codes]))


def _scaled(d: Tensor, scales: Tensor, values: Tensor) -> Tensor:
    """Equal runs of `values`, each times `d` and its own scale."""
    runs = values.to(FLOAT32).reshape(*scales.shape, values.shape[1] // scales.shape[1])
    return _rows((d * scales.to(FLOAT32)).unsqueeze(2) * runs)


def _less_minima(y: Tensor, d: Tensor, minima: Tensor) -> Tensor:
    return y.reshape(*minima.shape, y.shape[1] // minima.shape[1]) - (d * minima.to(FLOAT32)).unsqueeze(2)


def _times(d: Tensor, values: Tensor) -> Tensor:
    return d * values.to(FLOAT32)


def _five_bits(x: Tensor, start: int) -> Tensor:
    return _planes(x, start + 4, 16, 4, 16) + _planes(x, start, 4, 1) * 16


def _q2_k(x: Tensor) -> Tensor:
    scales, minima = bit_fields(x.narrow(1, 0, 16), 4)
    return _less_minima(_scaled(_half(x, 80), scales, _planes(x, 16, 64, 2, 32)), _half(x, 82), minima)


def _q3_k(x: Tensor) -> Tensor:
    scales = _planes(x, 96, 8, 4, 8) + _planes(x, 104, 4, 2, 4) * 16 - 32
    return _scaled(_half(x, 108), scales, _planes(x, 32, 64, 2, 32) + _planes(x, 0, 32, 1, 32) * 4 - 4)


def _with_six_bit_scales(x: Tensor, codes: Tensor) -> Tensor:
    """Q4_K and Q5_K. The last four scales and minima borrow their top two bits from the bytes of the first four."""
    scales, minima = (
        torch.cat([first & 63, low.to(INT32) + first / 64 * 16], 1)
        for first, low in zip((_bytes(x, 4, 4), _bytes(x, 8, 4)), bit_fields(x.narrow(1, 12, 4), 4))
    )
    return _less_minima(_scaled(_half(x, 0), scales, codes), _half(x, 2), minima)


def _q6_k(x: Tensor) -> Tensor:
    codes = _planes(x, 0, 128, 4, 64) + _planes(x, 128, 64, 2, 32) * 16 - 32
    return _scaled(_half(x, 208), _bytes(x, 192, 16, INT8), codes)


def _iq4_xs(x: Tensor) -> Tensor:
    scales = _planes(x, 4, 4, 4) + _planes(x, 2, 2, 2) * 16 - 32
    return _scaled(_half(x, 0), scales, _look_up(_NON_LINEAR, _planes(x, 8, 128, 4, 16)))


def _tq1_0(x: Tensor) -> Tensor:
    """A byte is a fraction of 256, and its leading ternary digits are the codes."""
    runs = ((0, 32, 5), (32, 16, 5), (48, 4, 4))
    moved = [_bytes(x, start, count) * 3**digit for start, count, digits in runs for digit in range(digits)]
    return _times(_half(x, 52), (torch.cat(moved, 1) & 255) * 3 / 256 - 1)


def _nvfp4(x: Tensor) -> Tensor:
    scales = _look_up(_HALVED_E4M3, _bytes(x, 0, 4))
    return _scaled(scales.like(1), scales, _look_up(_DOUBLED_FLOAT4, _planes(x, 4, 32, 4, 8)))


@cache
def _codebook(name: str) -> Array:
    """One of the tables of vectors that are part of the op's specification. The onnx package carries them."""
    try:
        from onnx.reference.ops.op_dequantize_packed import _grid
    except ImportError:
        raise Refusal("this release of the onnx package lacks the format's codebook") from None
    return _grid(f"{name}_grid")


def _signed(y: Tensor, signs: Tensor) -> Tensor:
    """`y`, negated where the bit for an element is set in the bytes `signs`."""
    return _shifted(signs, 1, 8).eq(0).where(y, -y)


def _halves_up(codes: Tensor, unit: float) -> Tensor:
    return (codes.to(FLOAT32) + 0.5) * unit


def _with_sign_words(x: Tensor, values: Tensor, words: Tensor, unit: float) -> Tensor:
    """IQ2_XXS and IQ3_XXS: a word holds four times seven signs, then a scale. An eighth sign makes the parity even."""
    y = _scaled(_half(x, 0), _halves_up(bit_fields(words, 4, 8)[7], unit), values)
    return _signed(y, _look_up(_WITH_PARITY, _shifted(words, 7, 4)))


def _iq2_xxs(x: Tensor) -> Tensor:
    codes, words = (_rows(_rows(x.narrow(1, 2, 64), 2, 4).select(2, half)) for half in (0, 1))
    return _with_sign_words(x, _look_up(_codebook("iq2xxs"), codes), _words(words, 0, 8, 4), 0.25)


def _iq3_xxs(x: Tensor) -> Tensor:
    return _with_sign_words(x, _look_up(_codebook("iq3xxs"), _bytes(x, 2, 64)), _words(x, 66, 8, 4), 0.5)


def _iq2_xs(x: Tensor) -> Tensor:
    codes, signs = bit_fields(_words(x, 2, 32), 9, 2)
    y = _scaled(_half(x, 0), _halves_up(_planes(x, 66, 8, 4), 0.25), _look_up(_codebook("iq2xs"), codes))
    return _signed(y, _look_up(_WITH_PARITY, signs))


def _iq2_s(x: Tensor) -> Tensor:
    values = _look_up(_codebook("iq2s"), _bytes(x, 2, 32) + _planes(x, 66, 8, 2) * 256)
    return _signed(_scaled(_half(x, 0), _halves_up(_planes(x, 74, 8, 4), 0.25), values), _bytes(x, 34, 32))


def _iq3_s(x: Tensor) -> Tensor:
    values = _look_up(_codebook("iq3s"), _bytes(x, 2, 64) + _planes(x, 66, 8, 1) * 256)
    return _signed(_scaled(_half(x, 0), _planes(x, 106, 4, 4) * 2 + 1, values), _bytes(x, 74, 32))


def _ternary(d: Tensor, scales: Tensor, codes: Tensor, downwards: Tensor) -> Tensor:
    """IQ1_S and IQ1_M: ternary vectors, moved an eighth up or down."""
    values = _look_up(_codebook("iq1s"), codes)
    runs = values.reshape(*downwards.shape, values.shape[1] // downwards.shape[1])
    return _scaled(d, scales * 2 + 1, _rows(runs + (0.125 - downwards.to(FLOAT32) * 0.25).unsqueeze(2)))


def _iq1_s(x: Tensor) -> Tensor:
    words = _words(x, 34, 8)
    scales, downwards = bit_fields(words, 3, 6)[4:]
    return _ternary(_half(x, 0), scales, _bytes(x, 2, 32) + _shifted(words, 3, 4) * 256, downwards)


def _iq1_m(x: Tensor) -> Tensor:
    words = _words(x, 48, 4)
    high, downwards = bit_fields(_planes(x, 32, 16, 4), 3, 2)
    # The top four bits of the four words together are a float16.
    d = _from_half(torch.sum(words / 4096 * torch.constant(16 ** np.arange(4), INT32), [1], keepdim=True))
    return _ternary(d, _shifted(words, 3, 4), _bytes(x, 0, 32) + high * 256, downwards)


# The elements in a block, its bytes, and its decoder.
_FORMATS: dict[str, tuple[int, int, Callable[[Tensor], Tensor]]] = {
    "q1_0": (128, 18, lambda x: _times(_half(x, 0), _planes(x, 2, 16, 1) * 2 - 1)),
    "q2_0": (64, 18, lambda x: _times(_half(x, 0), _planes(x, 2, 16, 2) - 1)),
    "q4_0": (32, 18, lambda x: _times(_half(x, 0), _planes(x, 2, 16, 4, 16) - 8)),
    "q4_1": (32, 20, lambda x: _times(_half(x, 0), _planes(x, 4, 16, 4, 16)) + _half(x, 2)),
    "q5_0": (32, 22, lambda x: _times(_half(x, 0), _five_bits(x, 2) - 16)),
    "q5_1": (32, 24, lambda x: _times(_half(x, 0), _five_bits(x, 4)) + _half(x, 2)),
    "q8_0": (32, 34, lambda x: _times(_half(x, 0), _bytes(x, 2, 32, INT8))),
    "q8_1": (32, 36, lambda x: _times(_half(x, 0), _bytes(x, 4, 32, INT8))),
    "q2_k": (256, 84, _q2_k),
    "q3_k": (256, 110, _q3_k),
    "q4_k": (256, 144, lambda x: _with_six_bit_scales(x, _planes(x, 16, 128, 4, 32))),
    "q5_k": (256, 176, lambda x: _with_six_bit_scales(x, _planes(x, 48, 128, 4, 32) + _planes(x, 16, 32, 1, 32) * 16)),
    "q6_k": (256, 210, _q6_k),
    "q8_k": (256, 292, lambda x: _times(torch.bitcast(_words(x, 0, 1, 4), FLOAT32), _bytes(x, 4, 256, INT8))),
    "iq1_s": (256, 50, _iq1_s),
    "iq1_m": (256, 56, _iq1_m),
    "iq2_xxs": (256, 66, _iq2_xxs),
    "iq2_xs": (256, 74, _iq2_xs),
    "iq2_s": (256, 82, _iq2_s),
    "iq3_xxs": (256, 98, _iq3_xxs),
    "iq3_s": (256, 110, _iq3_s),
    "iq4_nl": (32, 18, lambda x: _half(x, 0) * _look_up(_NON_LINEAR, _planes(x, 2, 16, 4, 16))),
    "iq4_xs": (256, 136, _iq4_xs),
    "tq1_0": (256, 54, _tq1_0),
    "tq2_0": (256, 66, lambda x: _times(_half(x, 64), _planes(x, 0, 64, 2, 32) - 1)),
    "mxfp4": (
        32,
        17,
        lambda x: _look_up(_HALVED_E8M0, _bytes(x, 0, 1)) * _look_up(_DOUBLED_FLOAT4, _planes(x, 1, 16, 4, 16)),
    ),
    "nvfp4": (64, 36, _nvfp4),
}


@lowers("DequantizePacked")
def dequantize_packed(x: Tensor, *, format: str, shape: Ints, output_dtype: int) -> Tensor:
    family, _, name = format.partition(":")
    require(family == "gguf" and name in _FORMATS, f"the format {quoted(format)} is not known")
    elements, size, decode = _FORMATS[name]
    dtype = dtype_from_code(output_dtype)
    validate(is_float(dtype), "output_dtype must be a float type")
    validate(shape and min(shape) >= 0 == shape[-1] % elements, f"the shape must end in a multiple of {elements}")
    blocks = math.prod(shape) // elements
    torch.check(dims.equal(x.size, blocks * size), f"expected {blocks * size} bytes")
    return decode(x.reshape(blocks, size)).reshape(*shape).to(dtype)
