"""Attention over a cache of keys and values, and rotary embeddings, as ONNX Runtime GenAI's builder writes them."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, FLOAT32, INT64
from unspool.dialects.core.errors import require, validate
from unspool.dialects.torch import Tensor
from unspool.passes.builders.precision import widened
from unspool.passes.onnx_to_torch.contrib import lowers
from unspool.passes.onnx_to_torch.contrib.attention import attend, hiding
from unspool.passes.onnx_to_torch.ops.attention import join_heads, split_heads
from unspool.passes.onnx_to_torch.ops.indexing import check_every


def _rotated(x: Tensor, positions: Tensor, cos: Tensor, sin: Tensor, interleaved: int) -> Tensor:
    """`x` is [batch, heads, tokens, size]. Only as many channels turn as the tables have pairs for."""
    validate(cos.rank == sin.rank == positions.rank == 2, "the positions, cos_cache and sin_cache must be matrices")
    check_every(positions >= 0, "a position is negative")
    turned = 2 * cos.shape[1]

    def for_each_channel(table: Tensor) -> Tensor:
        rows = widened(torch.index(table, [positions]))
        return torch.stack([rows, rows], -1 if interleaved else -2).reshape(positions.shape[0], 1, x.shape[2], turned)

    part = widened(x.narrow(3, 0, turned))
    y = torch.rotary_embedding(part, for_each_channel(cos), for_each_channel(sin), bool(interleaved)).to(x.dtype)
    return y if turned == x.shape[3] else torch.cat([y, x.narrow(3, turned, x.shape[3] - turned)], 3)


@lowers("RotaryEmbedding")
def rotary_embedding(
    x: Tensor,
    positions: Tensor,
    cos: Tensor,
    sin: Tensor,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    is_packed_batching: int = 0,
    scale: float = 1.0,
) -> Tensor:
    """As in ONNX Runtime's kernel, `scale` does nothing."""
    validate(
        x.rank in (3, 4) and cos.rank == sin.rank == 2, "expected three or four axes, and caches that are matrices"
    )
    if rotary_embedding_dim:
        cos = cos.narrow(1, 0, rotary_embedding_dim // 2)
        sin = sin.narrow(1, 0, rotary_embedding_dim // 2)
    heads = x
    if x.rank == 3:
        size = x.shape[2] // num_heads if num_heads > 0 else 2 * cos.shape[1]
        heads = x.reshape(*x.shape[:2], x.shape[2] // dims.maximum(size, 1), size).permute(0, 2, 1, 3)
    if positions.rank < 2:
        positions = torch.arange([1, heads.shape[2]], 1) + positions.reshape().to(INT64)
    y = _rotated(heads, positions, cos, sin, interleaved)
    return join_heads(y) if x.rank == 3 else y


def _heads(query: Tensor, key: Tensor | None, value: Tensor | None, heads: int, shared: int) -> list[Tensor]:
    validate(query.rank == 3 and min(heads, shared) > 0, "expected three axes, num_heads and kv_num_heads")
    if key is None or value is None:
        size = query.shape[2] // (heads + 2 * shared)
        torch.check(dims.equal(size * (heads + 2 * shared), query.shape[2]), "the input does not split into its heads")
        key, value = (query.narrow(2, start * size, shared * size) for start in (heads, heads + shared))
        query = query.narrow(2, 0, heads * size)
    return [split_heads(query, heads), split_heads(key, shared), split_heads(value, shared)]


def _extended(past: Tensor | None, new: Tensor, cached: Tensor, capacity: Dim) -> Tensor:
    """For each row: its `cached` tokens from `past`, the new ones, and zeros up to `capacity`."""
    batch, heads, tokens, size = new.shape
    places = torch.arange([capacity]) - cached.along(0, 3)
    sources = places.clamp(0, dims.maximum(tokens - 1, 0))
    placed = torch.index(new, [torch.arange([batch, 1, 1]), torch.arange([heads, 1]), sources])
    places = places.unsqueeze(3)
    y = (places < tokens).where(placed, 0)
    if past is None:
        return y
    past = past.reshape(batch, heads, past.shape[2], size)
    return (places < 0).where(torch.constant_pad(past, past.like(0), [0] * 6 + [capacity - past.shape[2], 0]), y)


def _with_sinks(k: Tensor, v: Tensor, bias: Tensor, sinks: Tensor) -> list[Tensor]:
    """A sink takes a share of the softmax and gives nothing: it is one more key and value, of zeros."""
    rows = (bias.shape[0], sinks.size, bias.shape[2])
    bias = torch.cat([bias.expand(*rows, bias.shape[3]), sinks.to(bias.dtype).along(1, 4).expand(*rows, 1)], 3)
    return [*(torch.constant_pad(x, x.like(0), [0] * 6 + [1, 0]) for x in (k, v)), bias]


@lowers("GroupQueryAttention")
def group_query_attention(
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    past_key: Tensor | None,
    past_value: Tensor | None,
    last_places: Tensor,
    longest: Tensor,
    cos: Tensor | None = None,
    sin: Tensor | None = None,
    positions: Tensor | None = None,
    attention_bias: Tensor | None = None,
    sinks: Tensor | None = None,
    *,
    num_heads: int = 0,
    kv_num_heads: int = 0,
    scale: float = 0.0,
    softcap: float = 0.0,
    causal: int = 1,
    local_window_size: int = -1,
    do_rotary: int = 0,
    rotary_interleaved: int = 0,
    smooth_softmax: int = 0,
    sliding_window_cache: int = 0,
    qk_output: int = 0,
    k_quant_type: str = "NONE",
    v_quant_type: str = "NONE",
    qk_norm_epsilon: float = 0.0,
) -> list[Tensor]:
    """Rows are padded on the right. `last_places` has the place of each one's last token, after this step."""
    require(k_quant_type == v_quant_type == "NONE", "a quantised cache is not supported")
    require(not sliding_window_cache, "a cache that holds only the window is not supported")
    require(not qk_output, "the scores are not supported as an output")
    validate(all(x is None or x.rank == 4 for x in (past_key, past_value)), "the cache must have four axes")
    q, k, v = _heads(query, key, value, num_heads, kv_num_heads)
    batch, _, tokens, _ = q.shape
    total = longest.item()
    room = 0 if past_key is None else past_key.shape[2]
    capacity = dims.maximum(total, room)

    # Only in the first step may a row be shorter than the new tokens.
    lengths = last_places.to(INT64).reshape(batch) + 1
    is_first_step = dims.equal(total, tokens)
    cached = (lengths - tokens) * dims.negate(is_first_step)
    is_valid = (lengths > 0) & (lengths <= capacity) & (cached >= 0) & (cached <= room)
    check_every(is_valid, "seqlens_k does not fit the cache and total_sequence_length")
    own_places = cached.unsqueeze(1) + torch.arange([tokens])

    if do_rotary:
        validate(cos is not None and sin is not None, "do_rotary needs cos_cache and sin_cache")
        assert cos is not None and sin is not None
        turns = own_places
        if positions is not None:
            # In the first step, ONNX Runtime counts on from the first position.
            given = positions.to(INT64).reshape(batch, tokens)
            turns = torch.sizes(is_first_step, BOOL).where(own_places + given.narrow(1, 0, 1).narrow(0, 0, 1), given)
        q, k = (_rotated(x, turns, cos, sin, rotary_interleaved) for x in (q, k))
    present = [_extended(past, new, cached, capacity) for past, new in ((past_key, k), (past_value, v))]

    k, v = (x.narrow(2, 0, total) for x in present)
    check_every(lengths <= total, "seqlens_k reaches past total_sequence_length")
    behind = own_places.reshape(batch, 1, tokens, 1) - torch.arange([total])
    is_seen = behind >= 0 if causal else (torch.arange([total]) < lengths.along(0, 4)).expand(*behind.shape)
    bias = hiding(is_seen & (behind < local_window_size) if local_window_size > 0 else is_seen)
    if attention_bias is not None:
        validate(attention_bias.rank == 4, "attention_bias must have four axes")
        bias = bias + attention_bias.to(FLOAT32).narrow(3, 0, total).reshape(*attention_bias.shape[:2], tokens, total)
    if sinks is not None or smooth_softmax == 1:
        k, v, bias = _with_sinks(k, v, bias, bias.like(0) if sinks is None else sinks.reshape(num_heads))
    return [attend(q, k, v, [bias], scale, softcap), *present]
