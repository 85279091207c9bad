"""How each composite is spelled with other ops. Every other op is a primitive, which each way out must lower.

A function here takes the arguments of its op. What it builds may have composites again.
"""

from __future__ import annotations

from functools import partial

from unspool.dialects import torch
from unspool.dialects.torch import Tensor
from unspool.passes.functions import (
    activations,
    arithmetic,
    attention,
    integer_products,
    normalization,
    quantization,
    resizing,
    windows,
)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, transposed: bool) -> Tensor:
    y = x @ (weight if transposed else weight.T)
    return y if bias is None else y + bias.reshape(y.shape[-1])


def axpy(scale: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return scale * x + y


def _with_channels_first(original: torch.Rule, **arguments: object) -> Tensor:
    (y,) = torch.builder().apply(original, torch.with_images_moved(arguments, lambda x: x.movedim(-1, 1)))
    return y.movedim(1, -1)


def with_channels_last(original: torch.Rule, **arguments: object) -> Tensor:
    """A windowed op by way of its twin: the reverse of the twin's decomposition."""
    moved = torch.with_images_moved(arguments, lambda x: x.movedim(1, -1))
    return torch.CHANNELS_LAST[original](**moved).movedim(-1, 1)


DECOMPOSITIONS: torch.Decompositions = {
    **{twin: partial(_with_channels_first, original) for original, twin in torch.CHANNELS_LAST.items()},
    torch.attention: attention.attention,
    torch.avg_pool: windows.avg_pool,
    torch.axpy: axpy,
    torch.batch_norm: normalization.batch_norm,
    torch.clamp: arithmetic.clamp,
    torch.dequantize: quantization.dequantize,
    torch.gelu: activations.gelu,
    torch.layer_norm: normalization.layer_norm,
    torch.linear: linear,
    torch.log_softmax: normalization.log_softmax,
    torch.max_unpool1d: partial(torch.unify_unpool, 1, torch.max_unpool),
    torch.max_unpool2d: partial(torch.unify_unpool, 2, torch.max_unpool),
    torch.max_unpool3d: partial(torch.unify_unpool, 3, torch.max_unpool),
    torch.mean: normalization.mean,
    torch.quantize: quantization.quantize,
    torch.quantized_conv: integer_products.quantized_conv,
    torch.quantized_matmul: integer_products.quantized_matmul,
    torch.resize: resizing.resize,
    torch.rms_norm: normalization.rms_norm,
    torch.rotary_embedding: attention.rotary_embedding,
    torch.softmax: normalization.softmax,
}
FOLDS: torch.Decompositions = {op: spell for op, spell in DECOMPOSITIONS.items() if op is not torch.dequantize}
"""The composites that a front end folds when their operands are constant."""
