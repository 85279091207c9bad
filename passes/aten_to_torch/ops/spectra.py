"""Fourier transforms."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT64
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.aten_to_torch.operands import cast
from unspool.passes.aten_to_torch.ops.complex_numbers import as_complex
from unspool.passes.aten_to_torch.registry import lowers_complex
from unspool.passes.functions.fourier import Complex, transform


def _along(z: Complex, axis: int, forward: bool) -> Complex:
    moved = z.map(lambda part: part.movedim(axis, -1))
    shape = moved.real.shape
    rows = moved.map(lambda part: part.reshape(dims.product(shape[:-1]), shape[-1]))
    result = transform(rows) if forward else transform(rows.conjugate()).conjugate()
    return result.map(lambda part: part.reshape(*shape).movedim(-1, axis))


def _normalised(x: Tensor, lengths: Sizes, normalization: int) -> Tensor:
    """0 leaves it, 1 divides by the root of the length, and 2 by the length."""
    count = cast(dims.product(lengths), FLOAT64)
    return x / (torch.sqrt(count) if normalization == 1 else count).to(x.dtype) if normalization else x


@lowers_complex("aten._fft_c2c")
def complex_to_complex(z: Complex, axes: Ints, normalization: int, forward: bool) -> Complex:
    for axis in axes:
        z = _along(z, axis, forward)
    return z.map(lambda part: _normalised(part, [part.shape[axis] for axis in axes], normalization))


@lowers_complex("aten._fft_r2c")
def real_to_complex(x: Tensor, axes: Ints, normalization: int, onesided: bool) -> Complex:
    z = complex_to_complex(as_complex(x, x.dtype), axes, normalization, True)
    return z.map(lambda part: part.narrow(axes[-1], 0, part.shape[axes[-1]] // 2 + 1)) if onesided else z


@lowers_complex("aten._fft_c2r")
def complex_to_real(z: Complex, axes: Ints, normalization: int, length: Dim) -> Tensor:
    """The last axis has half of a spectrum, whose other half is its mirror image, conjugated."""
    last = z.real.axis(axes[-1])
    half = complex_to_complex(z, axes[:-1], 0, False)
    own = torch.arange([length])
    real, imag = half.map(lambda part: torch.index(part, [torch.minimum(own, length - own)], last))
    whole = Complex(real, (2 * own > length).along(last, imag.rank).where(-imag, imag))
    y = _along(whole, last, False).real
    return _normalised(y, [y.shape[axis] for axis in axes], normalization)


lowers_complex("prims.fft_c2c")(lambda z, *, dim, forward: complex_to_complex(z, dim, 0, forward))
lowers_complex("prims.fft_r2c")(lambda x, *, dim, onesided: real_to_complex(x, dim, 0, onesided))
lowers_complex("prims.fft_c2r")(lambda z, *, dim, last_dim_size: complex_to_real(z, dim, 0, last_dim_size))
