"""Norms, with the sums and the embeddings in front of them."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT32, INT32
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.functions.normalization import moments
from unspool.passes.functions.precision import widened
from unspool.passes.onnx_to_torch.contrib import lowers
from unspool.passes.onnx_to_torch.contrib.quantized_operators import real
from unspool.passes.onnx_to_torch.registry import Node

_EPSILON = 1e-12


def _inverse_rms(x: Tensor, axis: int, epsilon: float) -> Tensor:
    wide = widened(x)
    return 1 / torch.sqrt(torch.mean(wide * wide, range(axis, x.rank), keepdim=True) + epsilon).to(FLOAT32)


@lowers("SimplifiedLayerNormalization", domain="")
def simplified_layer_normalization(
    x: Tensor, scale: Tensor, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1, node: Node
) -> list[Tensor | None]:
    """ONNX Runtime puts this op in the standard domain."""
    wide = widened(x)
    y = torch.rms_norm(wide, scale.to(wide.dtype), axis=x.axis(axis), eps=epsilon).to(scale.dtype)
    return [y, _inverse_rms(x, x.axis(axis), epsilon) if node.wants(1) else None]


def _with_skip(x: Tensor, skip: Tensor, bias: Tensor | None) -> Tensor:
    """The bias is added first, which leaves it beside the product that it belongs to."""
    validate(x.rank >= 2 and skip.rank >= 2, "the input and the skip must have tokens and channels")
    biased = widened(x) if bias is None else widened(x) + widened(bias).reshape(x.shape[-1])
    # Only the batch of the skip may broadcast.
    return (biased + widened(skip).reshape(*skip.shape[:-2], *x.shape[-2:])).reshape(*x.shape)


def _layer_norm(x: Tensor, scale: Tensor, shift: Tensor | None, epsilon: float) -> Tensor:
    scale = scale.to(x.dtype).reshape(x.shape[-1])
    shift = None if shift is None else shift.to(x.dtype).reshape(x.shape[-1])
    return torch.layer_norm(x, scale, shift, axis=x.rank - 1, eps=epsilon)


@lowers("SkipLayerNormalization")
def skip_layer_normalization(
    x: Tensor,
    skip: Tensor,
    scale: Tensor,
    shift: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    epsilon: float = _EPSILON,
    node: Node,
) -> list[Tensor | None]:
    total = _with_skip(x, skip, bias)
    statistics: list[Tensor | None] = [None, None]
    if node.wants(1) or node.wants(2):
        mean, variance = moments(total.to(FLOAT32), [x.rank - 1])
        statistics = [mean, 1 / torch.sqrt(variance + epsilon)]
    return [_layer_norm(total, scale, shift, epsilon).to(x.dtype), *statistics, total.to(x.dtype)]


@lowers("SkipSimplifiedLayerNormalization")
def skip_simplified_layer_normalization(
    x: Tensor, skip: Tensor, scale: Tensor, bias: Tensor | None = None, *, epsilon: float = _EPSILON, node: Node
) -> list[Tensor | None]:
    total = _with_skip(x, skip, bias)
    y = torch.rms_norm(total, scale.to(total.dtype), axis=x.rank - 1, eps=epsilon)
    mean = torch.full([*x.shape[:-1], 1], torch.constant(0, FLOAT32)) if node.wants(1) else None
    inverse = _inverse_rms(total, x.rank - 1, epsilon) if node.wants(2) else None
    return [y.to(x.dtype), mean, inverse, total.to(x.dtype)]


def _lengths(ids: Tensor, mask: Tensor | None) -> Tensor:
    """How many tokens of each row the mask admits."""
    if mask is None:
        return torch.full(ids.shape[:1], torch.constant(0, INT32))
    return torch.sum(mask.reshape(*ids.shape).eq(1).to(INT32), [1])


@lowers("EmbedLayerNormalization")
def embed_layer_normalization(
    ids: Tensor,
    segments: Tensor | None,
    word_table: Tensor,
    position_table: Tensor,
    segment_table: Tensor | None,
    scale: Tensor,
    shift: Tensor,
    mask: Tensor | None = None,
    positions: Tensor | None = None,
    *,
    epsilon: float = _EPSILON,
    mask_index_type: int = 1,
) -> list[Tensor]:
    validate(ids.rank == 2, "the ids must have a batch and a token axis")
    words = widened(torch.index(word_table, [ids]))
    if positions is None:
        total = words + widened(position_table.narrow(0, 0, ids.shape[1]))
    else:
        total = words + widened(torch.index(position_table, [positions.expand(*ids.shape)]))
    if segments is not None and segment_table is not None:
        total = total + widened(torch.index(segment_table, [segments.reshape(*ids.shape)]))
    y = _layer_norm(total, scale, shift, epsilon)
    return [y.to(word_table.dtype), _lengths(ids, mask), total.to(word_table.dtype)]


@lowers("QEmbedLayerNormalization")
def quantized_embed_layer_normalization(*inputs: Tensor, epsilon: float = _EPSILON) -> list[Tensor]:
    """After the ids come five tensors of bytes, the mask, and then the five scales and the five zero points."""
    validate(len(inputs) == 18, "expected 18 inputs")
    ids, segments = inputs[:2]
    words, places, kinds, scale, shift = zip(inputs[2:7], inputs[8:13], inputs[13:18])
    required = (ids, *words, *places, *scale, *shift, *(() if segments is None else kinds))
    validate(all(x is not None for x in required), "an input is missing")
    validate(ids.rank == 2, "the ids must have a batch and a token axis")

    # Only the rows that are gathered are dequantised.
    total = real(torch.index(words[0], [ids]), *words[1:]) + real(places[0].narrow(0, 0, ids.shape[1]), *places[1:])
    if segments is not None:
        total = total + real(torch.index(kinds[0], [segments.reshape(*ids.shape)]), *kinds[1:])
    return [_layer_norm(total, real(*scale), real(*shift), epsilon), _lengths(ids, inputs[7])]
