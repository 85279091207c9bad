"""DFT, STFT and MelWeightMatrix. The window functions are expanded from their schemas."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT64
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.functions.fourier import Complex, transform
from unspool.passes.functions.precision import in_full_precision
from unspool.passes.onnx_to_torch.ops.casts import dtype_from_code
from unspool.passes.onnx_to_torch.registry import lowers


def _fitted(x: Tensor, axis: int, length: Dim) -> Tensor:
    """`x`, cut or padded with zeros to `length` along `axis`."""
    kept = dims.minimum(x.shape[axis], length)
    pads = torch.replaced([0] * 2 * x.rank, x.rank + axis, length - kept)
    padded = torch.constant_pad(x.narrow(axis, 0, kept), x.like(0), pads)
    return padded.reshape(*torch.replaced(x.shape, axis, length))


def _as_complex(x: Tensor) -> Complex:
    """The last axis holds a real part, and perhaps an imaginary one."""
    parts = x.shape[-1]
    torch.check(dims.any_of(dims.equal(parts, 1), dims.equal(parts, 2)), "the last axis must have size 1 or 2")
    real = x.select(-1, 0)
    return Complex(real, torch.full(real.shape, x.like(0)) if parts == 1 else _fitted(x, x.rank - 1, 2).select(-1, 1))


def _spectrum(signal: Complex, onesided: int) -> Complex:
    """The transform along the last axis. In float32, the rounding of a strong bin would drown the faint ones."""
    *outer, length = signal.real.shape
    y = transform(signal.map(lambda t: t.to(FLOAT64).reshape(dims.product(outer), length)))
    kept = length // 2 + 1 if onesided else length
    return y.map(lambda t: t.narrow(1, 0, kept).reshape(*outer, kept).to(signal.real.dtype))


def _completed(half: Complex, length: Dim) -> Complex:
    """The whole spectrum of a real signal, from its first half."""
    last = half.real.rank - 1
    at = torch.arange([length])
    mirrored = torch.minimum(at, length - at)
    whole = half.map(lambda t: torch.index(_fitted(t, last, length // 2 + 1), [mirrored], last))
    return Complex(whole.real, mirrored.eq(at).where(whole.imag, -whole.imag))


@lowers("DFT")
@in_full_precision
def dft(
    x: Tensor, dft_length: Tensor | None = None, axis: Tensor | None = None, *, inverse: int, onesided: int
) -> Tensor:
    at = x.axis(-2 if axis is None else axis.ints("the axis")[0])
    validate(at != x.rank - 1, "the last axis holds the real and imaginary parts, and cannot be transformed")
    to_real = inverse and onesided
    signal = _as_complex(x).map(lambda t: t.movedim(at, -1))
    length = dft_length.item() if dft_length is not None else 2 * (x.shape[at] - 1) if to_real else x.shape[at]
    torch.check(dims.at_least(length, 1), "the length must be positive")
    signal = _completed(signal, length) if to_real else signal.map(lambda t: _fitted(t, t.rank - 1, length))
    if inverse:
        y = _spectrum(signal.conjugate(), onesided=0).conjugate().map(lambda t: t / length)
    else:
        y = _spectrum(signal, onesided)
    return torch.stack(y[:1] if to_real else y, -1).movedim(-2, at)


@lowers("STFT")
@in_full_precision
def stft(
    x: Tensor, frame_step: Tensor, window: Tensor | None = None, frame_length: Tensor | None = None, *, onesided: int
) -> Tensor:
    validate(x.rank in (2, 3), "the signal must have rank 3")
    signal = _as_complex(x if x.rank == 3 else x.unsqueeze(2))
    step = frame_step.item()
    length = window.size if window is not None else x.shape[1] if frame_length is None else frame_length.item()
    if frame_length is not None:
        torch.check(dims.equal(frame_length.item(), length), "the window does not have the frame's length")
    fits = dims.all_of(dims.at_least(step, 1), dims.at_least(length, 1), dims.at_least(x.shape[1], length))
    torch.check(fits, "the step and the frame's length must be positive, and a frame must fit in the signal")
    picks = torch.arange([(x.shape[1] - length) // step + 1, 1]) * step + torch.arange([length])
    frames = signal.map(lambda t: torch.index(t, [picks], 1).to(FLOAT64))
    if window is not None:
        # These products are exact. Rounded to float32 they would lie on a grid so coarse that a faint bin often cancels
        # to 0 + 0i, and the phase that vocoders take of it, atan(imag / real), is NaN.
        weights = window.reshape(length).to(FLOAT64)
        frames = frames.map(lambda t: t * weights)
    return torch.stack(_spectrum(frames, onesided).map(lambda t: t.to(x.dtype)), -1)


@lowers("MelWeightMatrix")
def mel_weight_matrix(
    bands: Tensor, dft_length: Tensor, sample_rate: Tensor, lowest: Tensor, highest: Tensor, *, output_datatype: int
) -> Tensor:
    count = bands.item()
    length = dft_length.item()
    rate = sample_rate.item()
    torch.check(
        dims.all_of(dims.at_least(count, 0), dims.less(0, length), dims.less(0, rate)), "a size is not positive"
    )
    # Mels are proportional to log(1 + hertz / 700), and the factor cancels.
    low, high = (torch.log1p(hertz.to(FLOAT64).reshape() / 700) for hertz in (lowest, highest))
    hertz = 700 * torch.expm1(low + torch.arange([count + 2]).to(FLOAT64) * (high - low) / (count + 2))
    edges = torch.floor(hertz * (length + 1) / rate)
    left, centre, right = (edges.narrow(0, at, count) for at in range(3))
    at = torch.arange([length // 2 + 1, 1]).to(FLOAT64)
    slopes = (at < centre).where((at - left) / (centre - left), (right - at) / (right - centre))
    return at.eq(centre).where(1, slopes.clamp(low=0)).to(dtype_from_code(output_datatype))
