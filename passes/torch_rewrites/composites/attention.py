"""Finds attention: a product, a softmax over its last axis, and a product with that."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.elements import FLOAT32
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Arguments, Tensor
from unspool.dialects.torch.context import assume
from unspool.passes.matching.formulas import NearMiss, number, source
from unspool.passes.rewriting.driver import produced_by
from unspool.passes.torch_rewrites.composites.finding import RULES, is_kept, operands_of, reshaped
from unspool.passes.torch_rewrites.composites.scores import Link, Scores, stays_the_same, traced


def _unscaled(x: Tensor) -> tuple[Tensor, float]:
    """A factor of the product without the number that it was multiplied by, and that number."""
    for kind, order in ((torch.mul, "ab"), (torch.mul, "ba"), (torch.div, "ab")):
        found = produced_by(x, kind)
        if found and (factor := number(found[order[1]])) and found[order[0]].shape == x.shape:
            inner, scale = _unscaled(found[order[0]])
            return inner, scale * factor if kind is torch.mul else scale / factor
    if moved := produced_by(x, torch.permute) or produced_by(x, torch.reshape):
        inner, scale = _unscaled(moved["x"])
        if scale != 1:
            return inner.permute(*moved["order"]) if "order" in moved else inner.reshape(*x.shape), scale
    return x, 1.0


def _transposed(x: Tensor) -> Tensor:
    if (moved := produced_by(x, torch.permute)) is None:
        return _transposed_batch(x)
    *batch, rows, columns = moved["order"]
    return moved["x"].permute(*batch, columns, rows)


def _transposed_batch(x: Tensor) -> Tensor:
    """PyTorch's exporter joins the leading axes before it transposes, and splits them again."""
    moved = produced_by(source(x, torch.reshape), torch.permute)
    if moved is None or (count := len(moved["order"])) < 2 or moved["x"].shape[:-3:-1] != x.shape[-2:]:
        return x.T
    is_transposition = tuple(moved["order"]) == (*range(count - 2), count - 1, count - 2)
    return reshaped(moved["x"], (*x.shape[:-2], x.shape[-1], x.shape[-2])) if is_transposition else x.T


def _before_repeating(x: Tensor) -> Tensor:
    """Keys or values whose heads were each repeated for a group of query heads, as they were before."""
    repeated = produced_by(source(x, torch.reshape), torch.expand)
    if repeated is None or len(repeated["shape"]) != 5:
        return x
    batch, heads, _, *matrix = repeated["shape"]
    is_repetition = repeated["x"].shape == (batch, heads, 1, *matrix) and x.shape[::2] == (batch, matrix[0])
    return reshaped(repeated["x"], (batch, heads, *matrix)) if is_repetition and x.shape[3] == matrix[1] else x


@RULES["attention"](torch.attention)
def share_repeated_heads(root: Tensor) -> Tensor:
    """An attention whose keys and values were repeated for each query head can read them as they were before."""
    operands = operands_of(root)
    narrow = ((produced_by(x, torch.to) or {"x": x})["x"] for x in (operands["key"], operands["value"]))
    key, value = (_before_repeating(x).to(root.dtype) for x in narrow)
    require(key.shape[1] == value.shape[1] != operands["key"].shape[1], "its keys and values are not repeated")
    return torch.attention(**{**operands, "key": key, "value": value})


class _Heads:
    """The axes [batch, heads] that stand for the leading axes of the scores, however many those are."""

    def __init__(self, product: Tensor, key: Tensor, seen: Sequence[Shape]) -> None:
        batch = product.shape[:-2]
        self._is_grouped = len(batch) > 2 and key.shape[:-2] == (*batch[:-1], 1)
        of_rank_4 = (shape[:2] for shape in seen if len(shape) == 4 and shape[2] == product.shape[-2])
        fitting = [axes for axes in of_rank_4 if dims.product(axes) == dims.product(batch)]
        if self._is_grouped:
            self.axes = dims.product(batch[:-2]), batch[-2] * batch[-1]
        elif fitting:
            self.axes = fitting[0][0], fitting[0][1]
        else:
            self.axes = (dims.product(batch[:-1]), batch[-1]) if len(batch) > 1 else (dims.product(batch), 1)

    def of_factor(self, x: Tensor, batch: Shape) -> Tensor:
        return reshaped(x.expand(*batch, *x.shape[-2:]), (*self.axes, *x.shape[-2:]))

    def of_shared(self, key: Tensor, key_batch: Shape, value: Tensor, value_batch: Shape) -> tuple[Tensor, Tensor]:
        """Keys and values, with no more heads than they have of their own."""
        shared = (*key_batch[:-1], 1)
        if key.shape[:-2] == value.shape[:-2] == shared and (self._is_grouped or key_batch == self.axes):
            axes = self.axes[0], key_batch[-2] if self._is_grouped else 1
            return reshaped(key, (*axes, *key.shape[-2:])), reshaped(value, (*axes, *value.shape[-2:]))
        key = self.of_factor(key, key_batch)
        value = self.of_factor(value, value_batch)
        fewer = _before_repeating(key), _before_repeating(value)
        return fewer if fewer[0].shape[1] == fewer[1].shape[1] else (key, value)

    def of_mask(self, x: Tensor, batch: Shape) -> Tensor:
        """`x` broadcasts to scores whose leading axes are `batch`."""
        x = x.reshape(*[1] * (len(batch) + 2 - x.rank), *x.shape)
        if all(size == 1 for size in x.shape[:-2]):
            return reshaped(x, (1, 1, *x.shape[-2:]))
        if len(batch) == 2 and all(dims.equal(*pair) != 0 for pair in zip(batch, self.axes)):
            return x
        if self._is_grouped and x.shape[-4:-2] == (1, 1) and len(batch) == 3:
            return reshaped(x, (x.shape[0], 1, *x.shape[-2:]))
        return self.of_factor(x, batch)


def _attention(
    root: Tensor,
    mixing: Arguments,
    softmax: Arguments,
) -> Tensor:
    is_exact = not is_kept("attention")
    logits = softmax["x"]
    weights = mixing["a"]
    require(softmax["axis"] == logits.rank - 1, "its softmax is not over the keys")
    product, steps = traced(logits)
    scoring = produced_by(product, torch.matmul)
    assert scoring is not None
    require(min(x.rank for x in (scoring["a"], scoring["b"], weights, mixing["b"])) >= 2, "a factor is a vector")
    require(scoring["a"].dtype.kind not in "iu", "its scores are a product of integers")
    mixed = Link((*root.shape[:-1], weights.shape[-1]), lambda _: None)
    is_plain = stays_the_same(product, [*steps, Link(weights.shape, mixed.change, is_reshape=True), mixed])
    require(is_plain != 0 and root.rank == weights.rank, "its scores are broadcast, or reshaped across rows")

    if is_plain != 1:
        require(not is_exact, "its results could differ")
        # This check must come before those of the reshapes below, which hold only if it does.
        reason = "a mask or the values broadcast the scores of an attention"
        require(assume(is_plain, reason, logits.value.owner), "its scores are broadcast")

    query, query_scale = _unscaled(scoring["a"])
    turned_key, key_scale = _unscaled(scoring["b"])
    key = _transposed(turned_key)
    seen = [product.shape, *(step.shape for step in steps), source(query, torch.reshape).shape]
    heads = _Heads(product, key, seen)
    key, value = heads.of_shared(key, product.shape[:-2], mixing["b"], root.shape[:-2])

    # Some models take the softmax in a wider type than the products, which is then the type of all.
    dtype = max(logits.dtype, root.dtype, product.dtype, key=lambda found: found.itemsize)
    scores = Scores(heads.of_factor(query, product.shape[:-2]).to(dtype), query_scale * key_scale)
    for step in steps:
        scores.in_heads = partial(heads.of_mask, batch=step.shape[:-2])
        step.change(scores)
    if is_exact:
        is_single = logits.dtype == root.dtype == product.dtype == FLOAT32
        require(is_single and not scores.is_approximate, "its results could differ")
    settings = {"scale": scores.scale, "softcap": scores.softcap, "safe": softmax["safe"]}
    y = torch.attention(scores.query, key.to(dtype), value.to(dtype), scores.mask, **settings).to(root.dtype)
    return y if root.rank == 4 and dims.all_of(*map(dims.equal, y.shape, root.shape)) != 0 else y.reshape(*root.shape)


@RULES["attention"](torch.matmul)
def find_attention(root: Tensor) -> Tensor:
    """Unless it is kept, only where the composite gives the same results, and needs no assumption about sizes."""
    mixing = operands_of(root)
    weights = mixing["a"]
    is_private = weights.value.has_one_use()
    while between := produced_by(weights, torch.reshape) or produced_by(weights, torch.to):
        weights = between["x"]
        is_private &= weights.value.has_one_use()
    if (softmax := produced_by(weights, torch.softmax)) is None:
        _remark_on_changed_weights(weights)
        raise Refusal("its first factor is no softmax")
    try:
        require(is_private, "its weights are used elsewhere too, or are an output")
        return _attention(root, mixing, softmax)
    except Refusal as refusal:
        raise NearMiss(weights, "attention", str(refusal)) from None


def _remark_on_changed_weights(weights: Tensor) -> None:
    for kind in (torch.mul, torch.add, torch.where, torch.permute, torch.slice):
        for operand in (produced_by(weights, kind) or {}).values():
            if isinstance(operand, Tensor) and produced_by(operand, torch.softmax):
                raise NearMiss(operand, "attention", f"a {kind.name} stands between its softmax and its values")
