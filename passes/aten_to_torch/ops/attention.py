"""Scaled dot-product attention, as the composite."""

from __future__ import annotations

import math

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import BOOL, FLOAT64
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Operand, Sizes, Tensor
from unspool.passes.aten_to_torch.operands import cast, with_sizes
from unspool.passes.aten_to_torch.registry import lowers
from unspool.passes.functions.precision import widened


def _of_rank_four(x: Tensor, batch: Sizes, *, may_broadcast: bool = False) -> Tensor:
    """With all axes before the heads as one."""
    x = x.reshape(*[1] * (len(batch) + 3 - x.rank), *x.shape)
    outer = [1] * len(batch) if may_broadcast and dims.product(x.shape[:-3]) == 1 else batch
    known = with_sizes(x, [*(own if own == 1 else size for own, size in zip(x.shape, outer)), *x.shape[-3:]])
    return known.expand(*outer, *x.shape[-3:]).reshape(dims.product(outer), *x.shape[-3:])


def _bias(mask: Tensor | None, is_causal: bool, query: Tensor, keys: dims.Dim) -> Tensor | None:
    zero = query.like(0)
    bias = mask if mask is None else mask.where(zero, -math.inf) if mask.dtype == BOOL else mask.to(query.dtype)
    if not is_causal:
        return bias
    is_seen = torch.arange([keys]) <= torch.arange([query.shape[-2], 1])
    return is_seen.where(zero if bias is None else bias, -math.inf)


@lowers("aten.scaled_dot_product_attention")
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: float,
    is_causal: bool,
    *,
    scale: Operand | None,
    enable_gqa: bool = False,
) -> Tensor:
    require(dropout == 0, "it has dropout; put the model in eval mode")
    rank = max(x.rank for x in (query, key, value))
    outer = [(*[1] * (rank - x.rank), *x.shape)[:-3] for x in (query, key, value)]
    batch = [next((size for size in sizes if size != 1), 1) for sizes in zip(*outer)]
    q, k, v = (_of_rank_four(widened(x), batch) for x in (query, key, value))
    if q.shape[1] == 1:
        q = q.expand(q.shape[0], k.shape[1], *q.shape[2:])
    v = v.expand(*k.shape[:3], v.shape[3])
    bias = _bias(mask, is_causal, q, k.shape[2])
    if bias is not None:
        bias = _of_rank_four(bias, batch, may_broadcast=True)
        bias = with_sizes(
            bias, [own if own == 1 else size for own, size in zip(bias.shape, (*q.shape[:3], k.shape[2]))]
        )

    factor = 1 / torch.sqrt(cast(q.shape[3], FLOAT64)) if scale is None else cast(scale, FLOAT64)
    if factor.array is None:
        q = q * factor.to(q.dtype)
    y = torch.attention(
        q, k, v, bias, scale=1.0 if factor.array is None else factor.array.item(), safe=mask is not None
    )
    return y.reshape(*(*batch, *y.shape[1:])[-rank:])


@lowers("aten._scaled_dot_product_flash_attention_for_cpu")
def flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float,
    is_causal: bool,
    *,
    attn_mask: Tensor | None,
    scale: Operand | None,
) -> list[Tensor]:
    """Its second result only serves gradients."""
    return [attention(query, key, value, attn_mask, dropout, is_causal, scale=scale)]
