"""Attention over a cache of keys and values, and rotary embeddings, as ONNX Runtime GenAI's builder writes them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, FLOAT32, INT64
from unspool.dialects.core.errors import require, validate
from unspool.dialects.torch import Step, Tensor
from unspool.passes.functions.attention import join_heads, split_heads
from unspool.passes.functions.conditions import check_every
from unspool.passes.functions.precision import widened
from unspool.passes.onnx_to_torch.contrib import lowers
from unspool.passes.onnx_to_torch.contrib.attention import attend, hiding
from unspool.passes.onnx_to_torch.registry import Node

_Result = TypeVar("_Result")


def _once(function: Callable[..., _Result], *arguments: Hashable) -> _Result:
    """`function(*arguments)`, which only the first layer builds: the others have the same masks and positions."""
    return current().shared_here((function, *arguments), lambda: function(*arguments))


def _angles(positions: Tensor, cos: Tensor, sin: Tensor, tokens: Dim, interleaved: int) -> tuple[Tensor, Tensor]:
    """The cosine and the sine for each channel that turns, as [batch, 1, tokens, channels]."""
    validate(cos.rank == sin.rank == positions.rank == 2, "the positions, cos_cache and sin_cache must be matrices")
    check_every(positions >= 0, "a position is negative")

    def for_each_channel(table: Tensor) -> Tensor:
        rows = widened(torch.index(table, [positions]))
        twice = torch.stack([rows, rows], -1 if interleaved else -2)
        return twice.reshape(positions.shape[0], 1, tokens, 2 * cos.shape[1])

    return for_each_channel(cos), for_each_channel(sin)


def _rotated(x: Tensor, positions: Tensor, cos: Tensor, sin: Tensor, interleaved: int) -> Tensor:
    """`x` is [batch, heads, tokens, size]. Only as many channels turn as the tables have pairs for."""
    cosines, sines = _once(_angles, positions, cos, sin, x.shape[2], interleaved)
    turned = cosines.shape[3]
    y = torch.rotary_embedding(widened(x.narrow(3, 0, turned)), cosines, sines, bool(interleaved)).to(x.dtype)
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


class _Places(NamedTuple):
    """Where a step's tokens stand in each row of the cache."""

    total: Dim
    """How many places the attention looks at."""
    cached: Tensor
    """[batch]: how many tokens came before this step."""
    lengths: Tensor
    """[batch]: how many there are after it."""
    own: Tensor
    """[batch, tokens]: the place of each new token."""


def _places(last_places: Tensor, longest: Tensor, batch: Dim, tokens: Dim, room: Dim) -> _Places:
    total = longest.item()
    lengths = last_places.to(INT64).reshape(batch) + 1
    # Only in the first step may a row be shorter than the new tokens.
    cached = (lengths - tokens) * dims.negate(dims.equal(total, tokens))
    is_valid = (lengths > 0) & (lengths <= dims.maximum(total, room)) & (cached >= 0) & (cached <= room)
    check_every(is_valid, "seqlens_k does not fit the cache and total_sequence_length")
    check_every(lengths <= total, "seqlens_k reaches past total_sequence_length")
    return _Places(total, cached, lengths, cached.unsqueeze(1) + torch.arange([tokens]))


def _turns(places: _Places, positions: Tensor) -> Tensor:
    """The positions by which tokens turn. In the first step, ONNX Runtime counts on from the first that is given."""
    batch, tokens = places.own.shape
    given = positions.to(INT64).reshape(batch, tokens)
    is_first_step = torch.sizes(dims.equal(places.total, tokens), BOOL)
    return is_first_step.where(places.own + given.narrow(1, 0, 1).narrow(0, 0, 1), given)


def _mask(places: _Places, causal: int, window: int) -> Tensor:
    batch, tokens = places.own.shape
    keys = torch.arange([places.total])
    behind = places.own.reshape(batch, 1, tokens, 1) - keys
    is_seen = behind >= 0 if causal else (keys < places.lengths.along(0, 4)).expand(*behind.shape)
    return hiding(is_seen & (behind < window) if window > 0 else is_seen)


def _padded_to(x: Tensor, length: Dim) -> Tensor:
    return torch.constant_pad(x, x.like(0), [0] * 6 + [length - x.shape[2], 0])


def _with_room(past: Tensor | None, new: Tensor, total: Dim, *, is_shared: bool) -> Tensor:
    """The cache before the new tokens are written. As in ONNX Runtime, only a copy has zeros after `total`."""
    batch, heads, _, size = new.shape
    if past is None:
        return torch.full([batch, heads, total, size], new.like(0))
    room = past.shape[2]
    past = past.reshape(batch, heads, room, size)
    if is_shared:
        torch.check(dims.at_least(room, total), "total_sequence_length is more than the bound cache holds")
        return past
    return _padded_to(past.narrow(2, 0, dims.minimum(room, total)), dims.maximum(room, total))


def _selected(cache: Tensor, new: Tensor, starts: Tensor) -> Tensor:
    """As `_written`, for a copy and without a loop, which could not be written back as standard ops."""
    batch, heads, tokens, _ = new.shape
    ahead = torch.arange([cache.shape[2]]) - starts.along(0, 3)
    sources = ahead.clamp(0, dims.maximum(tokens - 1, 0))
    padded = new if dims.less(0, tokens) == 1 else _padded_to(new, tokens + 1)
    placed = torch.index(padded, [torch.arange([batch, 1, 1]), torch.arange([heads, 1]), sources])
    ahead = ahead.unsqueeze(3)
    return (ahead < 0).where(cache, (ahead < tokens).where(placed, 0))


def _written(caches: list[Tensor], news: list[Tensor], places: _Places) -> list[Tensor]:
    """The caches with each row's new tokens. Zeros follow up to `total`, since no mask could hide a NaN there."""
    # A layer that shares another's cache brings no tokens: they are there already.
    count = news[0].shape[2]
    is_reader = 0 if count == places.own.shape[1] else dims.equal(count, 0)
    starts = torch.sizes(is_reader, BOOL).where(places.lengths, places.cached) if is_reader != 0 else places.cached
    if not torch.builder().may_assume:
        return [_selected(cache, new, starts) for cache, new in zip(caches, news)]

    def write_row(row: Dim, *so_far: Tensor) -> Step:
        start = starts.narrow(0, row, 1).item()
        parts = (_padded_to(new.narrow(0, row, 1), places.total - start) for new in news)
        return Step([torch.slice_scatter(y, part, [row, 0, start, 0], [1] * 4) for y, part in zip(so_far, parts)])

    return torch.loop(places.cached.shape[0], caches, write_row)


def _with_sinks(k: Tensor, v: Tensor, bias: Tensor, sinks: Tensor) -> list[Tensor]:
    """A sink takes a share of the softmax and gives nothing: it is one more key and value, of zeros."""
    rows = (bias.shape[0], sinks.size, bias.shape[2])
    bias = torch.cat([bias.expand(*rows, bias.shape[3]), sinks.to(bias.dtype).along(1, 4).expand(*rows, 1)], 3)
    return [*(_padded_to(x, x.shape[2] + 1) for x in (k, v)), bias]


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
    node: Node,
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
    kv_cache_bit_width: int = 0,
    qk_norm_epsilon: float = 0.0,
) -> list[Tensor]:
    """Rows are padded on the right. `last_places` has the place of each one's last token, after this step."""
    require(k_quant_type == v_quant_type == "NONE" and not kv_cache_bit_width, "a quantised cache is not supported")
    require(not sliding_window_cache, "a cache that holds only the window is not supported")
    require(not qk_output, "the scores are not supported as an output")
    validate(all(x is None or x.rank == 4 for x in (past_key, past_value)), "the cache must have four axes")
    validate((past_key is None) == (past_value is None), "past_key and past_value must be given together")
    q, k, v = _heads(query, key, value, num_heads, kv_num_heads)
    batch, _, tokens, _ = q.shape
    places = _once(_places, last_places, longest, batch, tokens, 0 if past_key is None else past_key.shape[2])
    total = places.total
    count = k.shape[2]
    reads_only = dims.all_of(dims.equal(count, 0), int(past_key is not None))
    is_fitting = dims.all_of(dims.equal(v.shape[2], count), dims.any_of(dims.equal(count, tokens), reads_only))
    torch.check(is_fitting, "there must be a key and a value for each query, or none and a cache")
    if do_rotary:
        validate(cos is not None and sin is not None, "do_rotary needs cos_cache and sin_cache")
        assert cos is not None and sin is not None
        turns = places.own if positions is None else _once(_turns, places, positions)
        q = _rotated(q, turns, cos, sin, rotary_interleaved)
        k = _rotated(k, turns if count == tokens else turns.narrow(1, 0, count), cos, sin, rotary_interleaved)

    caches = [
        _with_room(past_key, k, total, is_shared=node.shares_memory(output=1, input=3)),
        _with_room(past_value, v, total, is_shared=node.shares_memory(output=2, input=4)),
    ]
    present = _written(caches, [k, v], places)

    k, v = (x.narrow(2, 0, total) for x in present)
    bias = _once(_mask, places, causal, local_window_size)
    if attention_bias is not None:
        validate(attention_bias.rank == 4, "attention_bias must have four axes")
        bias = bias + attention_bias.to(FLOAT32).narrow(3, 0, total).reshape(*attention_bias.shape[:2], tokens, total)
    if sinks is not None or smooth_softmax == 1:
        k, v, bias = _with_sinks(k, v, bias, bias.like(0) if sinks is None else sinks.reshape(num_heads))
    return [attend(q, k, v, [bias], scale, softcap), *present]
