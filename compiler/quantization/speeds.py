"""Estimates a layer's time in each type, on this processor. The unit is the time of one multiply-add of float32."""

from __future__ import annotations

from typing import NamedTuple

from unspool.passes.targets import processors
from unspool.quantization.layers import Layer

_PER_BYTE_OF_WEIGHTS = 2
"""Reading one from memory. With few positions that takes longer than the arithmetic."""
_PER_RESULT = 6
"""Integer sums are converted and scaled."""
_LARGE_IMAGE = 400
"""With fewer positions, Winograd's method gains little, since its weights are several times as large."""


class Arithmetic(NamedTuple):
    rate: float
    """How many multiply-adds take the time of one of float32."""
    weight_bytes: int
    per_input: float
    """The time to convert one element of the input."""
    per_result: float = _PER_RESULT


FLOAT32 = Arithmetic(1, 4, 0, 0)


def _has_dot_products() -> bool:
    host = processors.host()
    return host.has_vnni or host.has("dotprod")


def saturates() -> bool:
    """Whether the fastest product of bytes here adds two in 16 bits, as ONNX Runtime then does without a check."""
    return processors.host().architecture == "x86_64" and not _has_dot_products()


def of_bytes(*, is_dynamic: bool) -> Arithmetic:
    rate = 4 if _has_dot_products() else 1.9 if processors.host().has("avx2") else 1.4
    return Arithmetic(rate, 1, 24, 2 * _PER_RESULT) if is_dynamic else Arithmetic(rate, 1, 8)


def of_int16() -> Arithmetic | None:
    """Without VNNI, the addition is an instruction of its own."""
    if processors.host().architecture != "x86_64":
        return None
    return Arithmetic(2 if _has_dot_products() else 1.4, 2, 10)


def of_bfloat16() -> Arithmetic | None:
    return Arithmetic(2, 2, 5, 0) if processors.host().has(processors.BFLOAT16) else None


def _gain_of_winograd(layer: Layer, results: float) -> float:
    axes = sum(taps >= 3 for taps in layer.weight.shape[2:]) if layer.stride == 1 else 0
    return (1.55 if results >= _LARGE_IMAGE else 1.25) ** min(axes, 2)


def time_of(layer: Layer, positions: float, arithmetic: Arithmetic) -> float:
    """For an input of so many `positions`."""
    results = positions / layer.stride
    rate = arithmetic.rate
    if arithmetic is FLOAT32:
        rate = _gain_of_winograd(layer, results)
    elif arithmetic.weight_bytes == 1 and saturates():
        rate = max(rate, 1.1 * _gain_of_winograd(layer, results))
    products = layer.weight.size * max(results / rate, arithmetic.weight_bytes * _PER_BYTE_OF_WEIGHTS)
    outputs = layer.weight.shape[layer.output_axis]
    return products + arithmetic.per_input * positions * layer.channels + arithmetic.per_result * results * outputs
