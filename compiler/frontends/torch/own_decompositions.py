"""Operators spelled by others, where PyTorch has no decomposition, or one that differs from its kernel."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch as pytorch
from torch import Tensor
from torch._decomp import decomposition_table
from torch._ops import HigherOrderOperator, OpOverload
from torch.nn import functional

_aten = pytorch.ops.aten
_PADDING_MASK = 1
"""Of the kinds of mask that the fused attention takes, the one that has a row of keys for each sample."""


def _multilabel_margin_loss(scores: Tensor, labels: Tensor, reduction: int = 1) -> Tensor:
    """For one sample without a batch axis, PyTorch's kernel gives a scalar, and its decomposition a vector."""
    loss, _ = decomposition_table[_aten.multilabel_margin_loss_forward.default](scores, labels, reduction)
    return loss.reshape(()) if scores.dim() < 2 else loss


def _multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    averages_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Any element of the mask that is not zero hides its key."""
    projected = map(functional.linear, (query, key, value), in_weight.chunk(3), in_bias.chunk(3))
    q, k, v = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in projected)
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    if mask is not None:
        hidden = mask[:, None, None] if mask_type == _PADDING_MASK and mask.dim() == 2 else mask
        scores = scores.masked_fill(hidden.bool(), -math.inf)
    weights = scores.softmax(-1)
    y = functional.linear((weights @ v).transpose(1, 2).flatten(2), out_weight, out_bias)
    if not need_weights:
        return y, query.new_empty(0)
    return y, weights.mean(1) if averages_weights else weights


def _encoder_layer(x: Tensor, width: int, heads: int, *rest: Any) -> Tensor:
    in_weight, in_bias, out_weight, out_bias = rest[:4]
    use_gelu, norm_first, eps = rest[4:7]
    norms = rest[7:11]
    dense = rest[11:15]
    mask, mask_type = (*rest[15:], None, None)[:2]

    def attend(x: Tensor) -> Tensor:
        projections = in_weight, in_bias, out_weight, out_bias
        return _multi_head_attention(x, x, x, width, heads, *projections, mask=mask, mask_type=mask_type)[0]

    def feed_forward(x: Tensor) -> Tensor:
        activation = functional.gelu if use_gelu else functional.relu
        return functional.linear(activation(functional.linear(x, *dense[:2])), *dense[2:])

    for block, (scale, shift) in ((attend, norms[:2]), (feed_forward, norms[2:])):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], scale, shift, eps))
        else:
            x = functional.layer_norm(x + block(x), [width], scale, shift, eps)
    return x


class _FlexAttention(HigherOrderOperator):
    """A trace goes into this one. The export allows only a higher-order operator to take a subgraph."""

    def __call__(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        modify: Callable[..., Tensor],
        block_mask: Sequence[Any],
        scale: float,
        _kernel_options: Mapping[str, object],
        modify_captures: Sequence[Tensor] = (),
        mask_captures: Sequence[Tensor] = (),
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The result, and in base 2 each row's log-sum-exp and greatest score."""
        key, value = (x.repeat_interleave(query.shape[1] // key.shape[1], 1) for x in (key, value))
        wide = pytorch.promote_types(query.dtype, pytorch.float32)
        scores = query.to(wide) @ key.to(wide).mT * scale
        places = [pytorch.arange(size) for size in scores.shape]
        modified = _for_each_score(modify, (0,), modify_captures)(scores, *places, *modify_captures)
        is_seen = _for_each_score(block_mask[-1], (), mask_captures)(*places, *mask_captures)
        scores = modified.masked_fill(~is_seen, -math.inf)
        y = pytorch._safe_softmax(scores, -1).to(query.dtype) @ value
        return y, scores.logsumexp(-1) / math.log(2), scores.amax(-1) / math.log(2)


def _for_each_score(
    function: Callable[..., Tensor], scores: tuple[int, ...], captures: Sequence[Tensor]
) -> Callable[..., Tensor]:
    """From a function of a score if there are `scores`, of its place along four axes, and of what it has captured."""
    for axis in reversed(range(4)):
        places = [0 if each == axis else None for each in range(4)]
        function = pytorch.vmap(function, in_dims=(*scores, *places, *[None] * len(captures)))
    return function


TABLE: dict[OpOverload, Callable[..., object]] = {
    _aten.multilabel_margin_loss.default: _multilabel_margin_loss,
    _aten._native_multi_head_attention.default: _multi_head_attention,
    _aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}
HIGHER_ORDER: dict[str, Callable[..., object]] = {"flex_attention": _FlexAttention("unspool_flex_attention")}
