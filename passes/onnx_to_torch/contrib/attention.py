"""Attention as ONNX Runtime's transformer optimiser writes it: with its projections, or with their biases."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32, FLOAT64, INT64
from unspool.dialects.core.errors import require, validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions.attention import join_heads, split_heads
from unspool.passes.functions.precision import widened
from unspool.passes.onnx_to_torch.contrib import lowers, require_only
from unspool.passes.onnx_to_torch.contrib.quantized_operators import matmul_to_float
from unspool.passes.onnx_to_torch.registry import Node

_HIDDEN = -10_000.0
"""What a mask adds to the score of a key that it hides, unless the node says otherwise."""


def attend(q: Tensor, k: Tensor, v: Tensor, biases: Sequence[Tensor], scale: float, softcap: float = 0.0) -> Tensor:
    """From [batch, heads, tokens, size] to [batch, tokens, heads * size]. A scale of 0 stands for the usual one."""
    dtype = q.dtype
    q, k, v = map(widened, (q, k, v))
    if not scale and isinstance(size := q.shape[3], int):
        scale = 1 / math.sqrt(max(size, 1))
    elif not scale:
        q = q / torch.sqrt(torch.sizes(q.shape[3]).to(FLOAT64)).to(q.dtype)
    mask = reduce(torch.add, (bias.to(q.dtype) for bias in biases)) if biases else None
    mask = None if mask is None else mask.reshape(*[1] * (4 - mask.rank), *mask.shape)
    return join_heads(torch.attention(q, k, v, mask, scale=scale or 1.0, softcap=softcap)).to(dtype)


def hiding(is_seen: Tensor, fill: float = -math.inf) -> Tensor:
    """A condition as what is added to the scores."""
    return is_seen.where(torch.constant(0, FLOAT32), fill)


def _is_admitted(mask: Tensor, batch: Dim, queries: Dim, keys: Dim) -> Tensor:
    """Any of the forms of a padding mask, as a condition on [batch, 1, queries or 1, keys]."""
    require(mask.rank in (1, 2, 3), "a mask must have one, two or three axes")
    if mask.rank == 3:
        return mask.reshape(batch, 1, queries, keys) > 0
    if mask.rank == 2:
        return mask.expand(batch, keys).reshape(batch, 1, 1, keys) > 0

    # Where each row ends, and then perhaps where each starts.
    has_starts = dims.equal(mask.size, 2 * batch)
    has_offsets = dims.equal(mask.size, 3 * batch + 2)  # What follows the ends is then only for GPUs.
    is_known_form = dims.any_of(dims.equal(mask.size, batch), has_starts, has_offsets)
    torch.check(is_known_form, "a vector of mask indices must have batch, 2 * batch or 3 * batch + 2 entries")
    places = torch.arange([keys])
    ends, starts = (mask.to(INT64).narrow(0, at, batch).along(0, 4) for at in (0, mask.size - batch))
    if has_starts == 0:
        return places < ends
    return (places < ends) & (places >= starts * has_starts)


def _biases(
    q: Tensor, k: Tensor, mask: Tensor | None, bias: Tensor | None, fill: float, *, causal_from: Dim | None
) -> list[Tensor]:
    """`causal_from` is how many keys came before the first query, if a query must not see those after it."""
    batch, _, queries, _ = q.shape
    keys = k.shape[2]
    biases = []
    if bias is not None:
        validate(bias.rank == 4, "attention_bias must have four axes")
        biases.append(bias.reshape(*bias.shape[:2], queries, keys))
    if mask is not None:
        biases.append(hiding(_is_admitted(mask, batch, queries, keys), fill))
    if causal_from is not None:
        # One query sees every key, even those of another sequence.
        reach = dims.where(dims.equal(queries, 1), keys, causal_from)
        biases.append(hiding(torch.arange([keys]) <= torch.arange([queries, 1]) + reach))
    return biases


def _self_attention(
    project: Callable[[Dim, Dim], Tensor],
    columns: Dim,
    mask: Tensor | None,
    past: Tensor | None,
    bias: Tensor | None,
    *,
    node: Node,
    num_heads: int = 0,
    qkv_hidden_sizes: Ints = (),
    unidirectional: int = 0,
    scale: float = 0.0,
    mask_filter_value: float = _HIDDEN,
    do_rotary: int = 0,
    rotary_embedding_dim: int = 0,
    past_present_share_buffer: int = 0,
    **others: object,
) -> list[Tensor | None]:
    """`project(start, count)` is the input times so many of the weight's `columns`, with their bias."""
    require_only(others, ())
    require(not do_rotary and not past_present_share_buffer, "do_rotary and past_present_share_buffer are for GPUs")
    widths: Sequence[Dim] = qkv_hidden_sizes or [columns // 3] * 3
    validate(len(widths) == 3, "qkv_hidden_sizes must have three entries")
    torch.check(dims.equal(dims.total(widths), columns), "the weight does not split into queries, keys and values")
    starts = accumulate(widths, initial=0)
    q, k, v = (split_heads(project(start, width), num_heads) for start, width in zip(starts, widths))

    if past is not None:
        validate(past.rank == 5, "past must have five axes")
        k = torch.cat([past.select(0, 0), k], 2)
        v = torch.cat([past.select(0, 1), v], 2)
    earlier = k.shape[2] - q.shape[2]
    biases = _biases(q, k, mask, bias, mask_filter_value, causal_from=earlier if unidirectional else None)
    return [attend(q, k, v, biases, scale), torch.stack([k, v], 0) if node.wants(1) else None]


@lowers("Attention")
def attention(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    past: Tensor | None = None,
    attention_bias: Tensor | None = None,
    *,
    node: Node,
    **attributes: Any,
) -> list[Tensor | None]:
    validate((x.rank, weight.rank) == (3, 2), "expected an input with three axes, and a matrix")

    def project(start: Dim, count: Dim) -> Tensor:
        y = x @ weight.narrow(1, start, count)
        return y if bias is None else y + bias.narrow(0, start, count)

    return _self_attention(project, weight.shape[1], mask, past, attention_bias, node=node, **attributes)


@lowers("QAttention")
def quantized_attention(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    x_scale: Tensor,
    weight_scale: Tensor,
    mask: Tensor | None = None,
    x_zero: Tensor | None = None,
    weight_zero: Tensor | None = None,
    past: Tensor | None = None,
    *,
    node: Node,
    **attributes: Any,
) -> list[Tensor | None]:
    validate((x.rank, weight.rank) == (3, 2), "expected an input with three axes, and a matrix")

    def project(start: Dim, count: Dim) -> Tensor:
        def own(parameter: Tensor) -> Tensor:
            return parameter.reshape() if parameter.size == 1 else parameter.narrow(-1, start, count)

        zero = None if weight_zero is None else own(weight_zero)
        columns = weight.narrow(1, start, count)
        return matmul_to_float(x, columns, x_scale.reshape(), own(weight_scale), x_zero, zero, own(bias))

    return _self_attention(project, weight.shape[1], mask, past, None, node=node, **attributes)


def _unpacked(query: Tensor, key: Tensor | None, value: Tensor | None) -> list[Tensor]:
    """Two or all three of them may come as one tensor: [batch, tokens, heads, which, size]."""
    if key is not None and value is not None:
        return [query, key, value]
    packed = query if key is None else key
    validate(packed.rank == 5, "without a value, the query or the key must be packed, with five axes")
    batch, tokens, heads, _, size = packed.shape
    parts = [packed.select(3, at).reshape(batch, tokens, heads * size) for at in range(3 if key is None else 2)]
    return [query, *parts][-3:]


@lowers("MultiHeadAttention")
def multi_head_attention(
    query: Tensor,
    key: Tensor | None = None,
    value: Tensor | None = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    attention_bias: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    past_length: Tensor | None = None,
    beams: Tensor | None = None,
    *,
    num_heads: int = 0,
    unidirectional: int = 0,
    scale: float = 0.0,
    mask_filter_value: float = _HIDDEN,
    node: Node,
) -> list[Tensor]:
    require(past_length is None and beams is None, "a cache that is shared between beams is not supported")
    require(not node.wants(3), "the scores are not supported as an output")
    parts = _unpacked(query, key, value)
    validate(all(x.rank in (3, 4) for x in parts), "the query, the key and the value must have three or four axes")
    if bias is not None:
        # Keys and values that come split into heads are a cache, and have their bias already.
        starts = accumulate([parts[0].shape[-1]] * 2, initial=0)
        parts = [x + bias.narrow(0, start, x.shape[2]) if x.rank == 3 else x for x, start in zip(parts, starts)]
    q, k, v = (split_heads(x, num_heads) for x in parts)

    earlier: Dim = 0
    if past_key is not None and past_value is not None:
        k = torch.cat([past_key, k], 2)
        v = torch.cat([past_value, v], 2)
        earlier = past_key.shape[2]
    biases = _biases(q, k, mask, attention_bias, mask_filter_value, causal_from=earlier if unidirectional else None)
    return [attend(q, k, v, biases, scale), k, v]
