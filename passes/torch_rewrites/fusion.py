"""Many-to-one fusions that ONNX, or the model's opset, has no op for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from unspool.dialects import torch
from unspool.dialects.core.elements import is_float
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Arguments, Tensor
from unspool.passes.drivers.rewriting import RuleSet, produced_by, require_single_use

fuses = RuleSet()


def _made_by(x: Tensor, definition: torch.Definition[..., Any]) -> Arguments:
    if (found := produced_by(x, definition)) is None:
        raise Refusal(f"an operand does not come from {definition.name}")
    return found


def _either(a: Tensor, b: Tensor, definition: torch.Definition[..., Any]) -> Iterator[tuple[Arguments, Tensor, Tensor]]:
    """For each operand that only this op reads and that an op of this kind made: its arguments, it, and the other."""
    for own, other in ((a, b), (b, a)):
        if (found := produced_by(own, definition)) is not None and own.value.has_one_use():
            yield found, own, other


def _number(x: Tensor) -> float | None:
    return float(x.array.item()) if x.array is not None and x.size == 1 else None


def _spans_last_axes(operand: Tensor, x: Tensor, count: int) -> bool:
    """Whether `operand` has the sizes of the last `count` axes of `x`, and only sizes of 1 before them."""
    return count <= operand.rank <= x.rank and operand.shape == (*[1] * (operand.rank - count), *x.shape[-count:])


@fuses(torch.matmul)
def matmul_with_transposed_weight(a: Tensor, b: Tensor, dtype: Any) -> Tensor:
    """A product with a transposed matrix is a dense layer without a bias."""
    require(dtype is None and b.rank == 2, "the second factor is not a matrix of the result's type")
    return torch.linear(a, _made_by(b, torch.permute)["x"])


@fuses(torch.add)
def fuse_linear(a: Tensor, b: Tensor) -> Tensor:
    """A product with a matrix, plus one number for each of its columns, is a dense layer."""
    for found, y, bias in _either(a, b, torch.matmul):
        if found["dtype"] is None and found["b"].rank == 2 and _spans_last_axes(bias, y, 1):
            return torch.linear(found["a"], found["b"], bias.reshape(y.shape[-1]), transposed=True)
    for found, y, bias in _either(a, b, torch.linear):
        if found["bias"] is None and _spans_last_axes(bias, y, 1):
            return torch.linear(found["x"], found["weight"], bias.reshape(y.shape[-1]), transposed=found["transposed"])
    raise Refusal("it does not add a row to a product with a matrix")


@fuses(torch.where)
def fuse_safe_softmax(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Zero where a softmax is NaN: a row is NaN as a whole or not at all."""
    negated = produced_by(condition, torch.bitwise_not)
    is_number, (kept, zero) = (negated["x"], (b, a)) if negated else (condition, (a, b))
    compared = _made_by(is_number, torch.eq)
    softmax = _made_by(kept, torch.softmax)
    require(compared["a"].value is compared["b"].value is kept.value, "the condition is not about this softmax")
    require(_number(zero) == 0 and zero.rank <= kept.rank, "NaN is not replaced by zero")
    require(len({use.operation for use in kept.value.uses}) == 2, "the softmax has other uses")
    require_single_use(is_number)
    require_single_use(condition)
    return torch.softmax(softmax["x"], softmax["axis"], safe=True)


def _mean_of_last_axes(y: Tensor) -> tuple[Tensor, int]:
    """What `y` is the mean of, and the first of the axes."""
    mean = _made_by(y, torch.mean)
    x = mean["x"]
    first = min(mean["axes"])
    require(mean["keepdim"] and first + len(mean["axes"]) == x.rank, "the mean is not over the last axes")
    return x, first


def _is_square(y: Tensor, x: Tensor) -> bool:
    if (power := produced_by(y, torch.pow)) is not None:
        return power["a"].value is x.value and _number(power["b"]) == 2 and power["b"].rank <= x.rank
    product = _made_by(y, torch.mul)
    return product["a"].value is product["b"].value is x.value


def _layer_norm(centred: Tensor, deviation: Tensor) -> Tensor:
    difference = _made_by(centred, torch.sub)
    padded = _made_by(_made_by(deviation, torch.sqrt)["x"], torch.add)
    variance, eps = sorted(padded.values(), key=lambda term: term.array is not None)
    x, axis = _mean_of_last_axes(difference["b"])
    squares, same_axis = _mean_of_last_axes(variance)
    require(x.value is difference["a"].value and axis == same_axis, "the statistics are not of one input and its axes")
    require(_is_square(squares, centred), "the variance is not the mean of the squares")
    require(_number(eps) is not None and eps.rank <= x.rank, "epsilon is not a constant")
    require(len({use.operation for use in centred.value.uses}) == 2, "the centred input has other uses")
    for statistic in (deviation, variance, difference["b"]):
        require_single_use(statistic)
    return torch.layer_norm(x, x.like(1), axis=axis, eps=_number(eps) or 0.0)


@fuses(torch.div)
def fuse_layer_norm(a: Tensor, b: Tensor) -> Tensor:
    """`d / sqrt(mean(d**2) + eps)`, where `d` is `x - mean(x)` over the same last axes, is layer norm."""
    return _layer_norm(a, b)


@fuses(torch.mul)
def fuse_layer_norm_by_reciprocal(a: Tensor, b: Tensor) -> Tensor:
    """The same, as a product with `1 / sqrt(...)`."""
    for found, _, centred in _either(a, b, torch.div):
        if _number(found["a"]) == 1 and found["a"].rank <= centred.rank:
            return _layer_norm(centred, found["b"])
    raise Refusal("it does not multiply by a reciprocal")


def _norm_and_vector(a: Tensor, b: Tensor) -> tuple[Arguments, Tensor]:
    for norm, y, other in _either(a, b, torch.layer_norm):
        if norm["shift"] is None and _spans_last_axes(other, y, y.rank - norm["axis"]):
            return norm, other
    raise Refusal("it does not follow a layer norm with one number for each feature")


@fuses(torch.mul)
def fuse_layer_norm_scale(a: Tensor, b: Tensor) -> Tensor:
    norm, scale = _norm_and_vector(a, b)
    require(_number(norm["scale"]) == 1 and norm["scale"].rank == 0, "the layer norm has a scale already")
    return torch.layer_norm(norm["x"], scale, axis=norm["axis"], eps=norm["eps"])


@fuses(torch.add)
def fuse_layer_norm_shift(a: Tensor, b: Tensor) -> Tensor:
    norm, shift = _norm_and_vector(a, b)
    return torch.layer_norm(norm["x"], norm["scale"], shift, axis=norm["axis"], eps=norm["eps"])


@fuses(torch.add)
def fuse_axpy(a: Tensor, b: Tensor) -> Tensor:
    """A tensor times a smaller one that is broadcast over it, plus a tensor of its own shape."""
    for product, scaled, y in _either(a, b, torch.mul):
        for scale, x in ((product["a"], product["b"]), (product["b"], product["a"])):
            # A single constant is a coefficient of some formula, not a layer's scale.
            is_scale = scale.shape != x.shape and _number(scale) is None and is_float(x.dtype)
            if is_scale and x.shape == scaled.shape and _is_as_wide(y, x):
                return torch.axpy(scale, x, y)
    raise Refusal("it does not add a tensor to a scaled one of the same shape")


def _is_as_wide(y: Tensor, x: Tensor) -> bool:
    return y.rank == x.rank and all(size != 1 or other == 1 for size, other in zip(y.shape, x.shape))


@dataclass(frozen=True)
class Fuse(ModulePass):
    """Form `torch.linear`, `torch.axpy`, `torch.layer_norm` and the safe `torch.softmax` from their parts."""

    name = "torch-fuse"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        fuses.apply(op)
