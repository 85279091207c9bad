"""Attention and rotary embeddings. Attention is a product, pointwise ops, a softmax and a product, in that order."""

from __future__ import annotations

from collections.abc import Callable

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT64
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor


def split_heads(x: Tensor, heads: int | None) -> Tensor:
    """[batch, tokens, heads * size] as [batch, heads, tokens, size]."""
    validate(x.rank == 4 or (x.rank == 3 and heads and heads > 0), "expected rank 4, or rank 3 and a number of heads")
    if x.rank == 4 or not heads:
        return x
    torch.check(dims.equal(x.shape[2] % heads, 0), f"the last axis does not split into {heads} heads")
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).permute(0, 2, 1, 3)


def join_heads(x: Tensor) -> Tensor:
    batch, heads, tokens, size = x.shape
    return x.permute(0, 2, 1, 3).reshape(batch, tokens, heads * size)


class Groups:
    """Query heads that share a key head get an axis of their own, along which keys and values broadcast."""

    def __init__(self, q: Tensor, k: Tensor) -> None:
        self.heads = q.shape[1]
        self.shared = k.shape[1]
        torch.check(dims.at_least(self.shared, 1), "there are no key heads")
        torch.check(dims.equal(self.heads % self.shared, 0), "the query heads are not a multiple of the key heads")

    def split(self, x: Tensor) -> Tensor:
        """A tensor that broadcasts to [batch, heads, rows, columns]."""
        if self.heads == self.shared or x.rank < 3:
            return x
        if x.shape[-3] == 1:
            return x.unsqueeze(-3)
        x = x.expand(*x.shape[:-3], self.heads, *x.shape[-2:])
        return x.reshape(*x.shape[:-3], self.shared, self.heads // self.shared, *x.shape[-2:])

    def spread(self, x: Tensor) -> Tensor:
        return x if self.heads == self.shared else x.unsqueeze(2)

    def join(self, x: Tensor) -> Tensor:
        return x.reshape(x.shape[0], self.heads, *x.shape[-2:])


def scaled_scores(q: Tensor, k: Tensor, scale: float | None, groups: Groups) -> Tensor:
    factor = (
        torch.constant(scale, FLOAT64) if scale is not None else 1 / torch.sqrt(torch.sizes(q.shape[3]).to(FLOAT64))
    )
    q = groups.split(q)
    k = groups.spread(k)
    if q.dtype.itemsize > 2:
        return (q @ k.T) * factor.to(q.dtype)
    # The specification scales both factors, so that a 16-bit product does not overflow.
    root = torch.sqrt(factor).to(q.dtype)
    return (q * root) @ (k * root).T


def in_pairs(x: Tensor, *, interleaved: bool) -> tuple[Tensor, int]:
    """`x` with its last axis split into pairs, and the axis along a pair."""
    half = x.shape[-1] // 2
    pairs = x.reshape(*x.shape[:-1], *((half, 2) if interleaved else (2, half)))
    return pairs, pairs.axis(-1 if interleaved else -2)


def turned(pairs: Tensor, axis: int) -> Tensor:
    """`(-b, a)` for each pair `(a, b)` along `axis`. A flip, unlike a concatenation, fuses with what follows."""
    return torch.flip(pairs, [axis]) * torch.constant([-1, 1], pairs.dtype).along(axis, pairs.rank)


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scale: float,
    softcap: float,
    safe: bool,
    *,
    softmax: Callable[[Tensor, int, bool], Tensor] = torch.softmax,
) -> Tensor:
    groups = Groups(query, key)
    if query.shape[2] == 1 and groups.heads != groups.shared and dims.is_static(groups.heads, groups.shared):
        # In a decoder's step, the heads of a group become the rows of one product, so their keys are not repeated.
        rows = groups.split(query).squeeze(3)
        bias = None if mask is None else groups.split(mask).squeeze(3)
        return groups.join(attention(rows, key, value, bias, scale, softcap, safe, softmax=softmax).unsqueeze(3))
    scores = scaled_scores(query, key, scale, groups)
    if softcap:
        scores = torch.tanh(scores / softcap) * softcap
    if mask is not None:
        scores = (scores + groups.split(mask)).reshape(*scores.shape)
    return groups.join(softmax(scores, scores.rank - 1, safe) @ groups.spread(value))


def rotary_embedding(x: Tensor, cos: Tensor, sin: Tensor, interleaved: bool) -> Tensor:
    pairs, axis = in_pairs(x, interleaved=interleaved)
    cos, sin = (
        in_pairs(table.expand(*table.shape[:-1], x.shape[-1]), interleaved=interleaved)[0] for table in (cos, sin)
    )
    operands = pairs, cos, turned(pairs, axis), sin
    return torch.fused_pointwise(lambda pairs, cos, turned, sin: pairs * cos + turned * sin, *operands).reshape(
        *x.shape
    )


def for_both(table: Tensor, count: Dim, *, interleaved: bool) -> Tensor:
    """A table that has an entry for each pair, with one for each element."""
    table = table.expand(*table.shape[:-1], count)
    return torch.stack([table, table], -1 if interleaved else -2).reshape(*table.shape[:-1], 2 * count)
