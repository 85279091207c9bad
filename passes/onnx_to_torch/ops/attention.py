"""Attention, FlexAttention and RotaryEmbedding."""

from __future__ import annotations

import math
from functools import reduce

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.dialects.torch.context import follows_from_inputs
from unspool.passes.functions.attention import Groups, for_both, join_heads, scaled_scores, split_heads
from unspool.passes.functions.precision import in_full_precision, widened
from unspool.passes.onnx_to_torch.ops.casts import dtype_from_code
from unspool.passes.onnx_to_torch.registry import Node, lowers


def _allowed(queries: Dim, keys: Dim, offset: Tensor, left: int, right: int) -> list[Tensor]:
    """The conditions of a window around each query, which stands `offset` keys in. A side of -1 has no limit."""
    validate(min(left, right) >= -1, "a window size must be -1 or more")
    ahead = torch.arange([keys]) - (torch.arange([queries, 1]) + offset)
    return [*([ahead >= -left] if left >= 0 else []), *([ahead <= right] if right >= 0 else [])]


def _in_batch_of(q: Tensor, x: Tensor) -> Tensor:
    """Batches of two names are taken as equal, which spares the products a broadcast at run time."""
    is_equal = dims.equal(q.shape[0], x.shape[0])
    if (
        isinstance(is_equal, int)
        or x.shape[0] == 1
        or not (torch.builder().may_assume and follows_from_inputs(is_equal))
    ):
        return x
    torch.check_assumption(is_equal, "the keys or the values and the queries differ in batch")
    return x.narrow(0, 0, q.shape[0])


def _covering(mask: Tensor, keys: Dim) -> Tensor:
    """A mask that is shorter than the keys hides the rest."""
    mask = mask.reshape(1) if mask.rank == 0 else mask
    hidden = mask.like(False if mask.dtype == BOOL else -math.inf)
    if mask.shape[-1] != keys:
        mask = torch.constant_pad(mask, hidden, [*[0] * (2 * mask.rank - 1), keys - mask.shape[-1]])
    return mask


@lowers("Attention")
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    lengths: Tensor | None = None,
    *,
    is_causal: int,
    q_num_heads: int | None,
    kv_num_heads: int | None,
    scale: float | None,
    softcap: float,
    softmax_precision: int | None,
    qk_matmul_output_mode: int,
    left_window_size: int = -1,
    right_window_size: int = -1,
    node: Node,
) -> list[Tensor | None]:
    validate((past_key is None) == (past_value is None), "past_key and past_value must be given together")
    validate(past_key is None or lengths is None, "nonpad_kv_seqlen cannot be combined with past_key")
    validate(0 <= qk_matmul_output_mode <= 3, "qk_matmul_output_mode must be from 0 to 3")
    flat = q.rank == 3
    q = split_heads(q, q_num_heads)
    k = split_heads(k, kv_num_heads)
    v = split_heads(v, kv_num_heads)
    offset = torch.sizes(0)
    if past_key is not None and past_value is not None:
        k = torch.cat([past_key, k], 2)
        v = torch.cat([past_value, v], 2)
        offset = torch.sizes(past_key.shape[2])
    present = k, v
    k, v = (_in_batch_of(q, x) for x in present)
    groups = Groups(q, k)
    queries = q.shape[2]
    keys = k.shape[2]
    conditions = []
    if lengths is not None:
        lengths = lengths.reshape(q.shape[0], 1, 1, 1)
        offset = lengths - queries
        conditions = [torch.arange([keys]) < lengths]
    conditions += _allowed(queries, keys, offset, left_window_size, 0 if is_causal else right_window_size)
    bias = None
    if mask is not None and node.version < 24 and mask.shape[-1:] == (1,):
        # Before short masks were padded, they broadcast.
        mask = mask.expand(*mask.shape[:-1], keys)
    if mask is not None and mask.dtype == BOOL:
        conditions.append(_covering(mask, keys))
    elif mask is not None:
        bias = _covering(mask.to(q.dtype), keys)
    if conditions:
        bias = reduce(torch.bitwise_and, conditions).where(q.like(0) if bias is None else bias, -math.inf)

    scores = scaled_scores(q, k, scale, groups)
    capped = torch.tanh(scores / softcap) * softcap if softcap > 0 else scores
    biased = capped if bias is None else (capped + groups.split(bias)).reshape(*capped.shape)
    logits = biased if softmax_precision is None else biased.to(dtype_from_code(softmax_precision))
    # A causal row always sees a key. Only a mask, a window or padding can hide them all.
    may_be_empty = mask is not None or lengths is not None or left_window_size >= 0
    weights = torch.softmax(logits, logits.rank - 1, safe=may_be_empty).to(q.dtype)
    y = groups.join(weights @ groups.spread(v.to(q.dtype)))
    shown = groups.join((scores, capped, biased, weights)[qk_matmul_output_mode]) if node.wants(3) else None
    return [join_heads(y) if flat else y, *present, shown]


@lowers("FlexAttention", domain="ai.onnx.preview")
def flex_attention(
    q: Tensor, k: Tensor, v: Tensor, *, scale: float | None, softmax_precision: int | None, node: Node
) -> Tensor:
    validate(q.rank == k.rank == v.rank == 4, "Q, K and V must have rank 4")

    def modified(x: Tensor, name: str) -> Tensor:
        return node.graph(name)(x)[0].reshape(*x.shape) if name in node.op.graph_names else x

    groups = Groups(q, k)
    scores = groups.join(scaled_scores(q, k, scale, groups))
    scores = widened(scores) if softmax_precision is None else scores.to(dtype_from_code(softmax_precision))
    weights = modified(torch.softmax(modified(scores, "score_mod"), 3), "prob_mod")
    return groups.join(groups.split(weights) @ groups.spread(v.to(weights.dtype))).to(q.dtype)


@lowers("RotaryEmbedding")
@in_full_precision
def rotary_embedding(
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None = None,
    *,
    interleaved: int = 0,
    num_heads: int | None,
    rotary_embedding_dim: int = 0,
) -> Tensor:
    heads = split_heads(x, num_heads)
    count = rotary_embedding_dim or heads.shape[3]
    torch.check(dims.equal(count % 2, 0), "the number of rotated channels must be even")
    half = count // 2
    if positions is not None:
        cos = torch.index(cos, [positions])
        sin = torch.index(sin, [positions])
    validate(cos.rank == sin.rank == 3, "the caches have the wrong rank")
    cos, sin = (
        for_both(table.narrow(2, 0, half).unsqueeze(1), half, interleaved=bool(interleaved)) for table in (cos, sin)
    )
    y = torch.rotary_embedding(heads.narrow(3, 0, count), cos, sin, bool(interleaved))
    if count != heads.shape[3]:
        y = torch.cat([y, heads.narrow(3, count, heads.shape[3] - count)], 3)
    return join_heads(y) if x.rank == 3 else y
