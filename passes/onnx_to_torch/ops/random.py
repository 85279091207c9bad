"""Random ops and Dropout."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims, provenance
from unspool.dialects.core.elements import BOOL, FLOAT32, FLOAT64, DType, computed_in
from unspool.dialects.core.errors import validate
from unspool.dialects.onnx.bookkeeping import OUTPUTS, strings_in
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions.conditions import truth
from unspool.passes.functions.precision import widened
from unspool.passes.functions.random import normal, uniform, uniform_between
from unspool.passes.onnx_to_torch.ops.casts import dtype_from_code
from unspool.passes.onnx_to_torch.registry import Node, lowers


def _names(node: Node) -> object:
    return provenance.origins(node.op.location), strings_in(node.op.attributes.get(OUTPUTS))


def _type_or(code: int | None, like: Tensor) -> DType:
    return like.dtype if code is None else dtype_from_code(code)


@lowers("RandomUniform")
def random_uniform(*, shape: Ints, dtype: int, low: float, high: float, seed: float | None, node: Node) -> Tensor:
    return uniform_between(shape, dtype_from_code(dtype), low, high, seed, _names(node))


@lowers("RandomUniformLike")
def uniform_like(x: Tensor, *, dtype: int | None, low: float, high: float, seed: float | None, node: Node) -> Tensor:
    return uniform_between(x.shape, _type_or(dtype, x), low, high, seed, _names(node))


@lowers("RandomNormal")
def random_normal(*, shape: Ints, dtype: int, mean: float, scale: float, seed: float | None, node: Node) -> Tensor:
    return normal(shape, dtype_from_code(dtype), mean, scale, seed, _names(node))


@lowers("RandomNormalLike")
def normal_like(x: Tensor, *, dtype: int | None, mean: float, scale: float, seed: float | None, node: Node) -> Tensor:
    return normal(x.shape, _type_or(dtype, x), mean, scale, seed, _names(node))


@lowers("Bernoulli")
def bernoulli(p: Tensor, *, dtype: int | None, seed: float | None, node: Node) -> Tensor:
    return (uniform(p.shape, p.dtype, seed, _names(node)) < widened(p)).to(_type_or(dtype, p))


@lowers("Multinomial")
def multinomial(logits: Tensor, *, dtype: int, sample_size: int, seed: float | None, node: Node) -> Tensor:
    validate(logits.rank == 2 and sample_size > 0, "expected a matrix, and a positive sample_size")
    batch, classes = logits.shape
    torch.check(dims.at_least(classes, 1), "there are no classes to draw from")
    wide = logits.to(FLOAT64)
    running = torch.cumulative(torch.exp(wide - torch.amax(wide, [1], keepdim=True)), 1, "add").unsqueeze(1)
    draws = uniform([batch, sample_size, 1], FLOAT64, seed, _names(node)) * running.narrow(2, classes - 1, 1)
    return torch.sum((running <= draws).to("int64"), [2]).clamp(high=classes - 1).to(dtype_from_code(dtype))


@lowers("Dropout")
def dropout(
    x: Tensor,
    ratio: Tensor | None = None,
    training_mode: Tensor | None = None,
    *,
    seed: int | None,
    is_test: int,
    node: Node,
) -> list[Tensor]:
    """Only `training_mode` turns dropping on. Like other runtimes, this ignores `is_test` of the first opsets."""
    mask_type = BOOL if node.version >= 10 else x.dtype

    def unchanged() -> list[Tensor]:
        return [x, torch.full(x.shape, torch.constant(1, mask_type))][: 1 + node.wants(1)]

    def dropped() -> list[Tensor]:
        wide = x.to(computed_in(x.dtype) if x.dtype.itemsize > 1 else FLOAT32)
        share = wide.like(0.5) if ratio is None else ratio.to(wide.dtype).reshape()
        torch.check(truth((share >= 0) & (share < 1)), "the ratio must be at least 0 and less than 1")
        kept = uniform(x.shape, wide.dtype, seed, _names(node)) >= share
        return [kept.where(wide / (1 - share), 0).to(x.dtype), kept][: 1 + node.wants(1)]

    return torch.cond(0 if training_mode is None else truth(training_mode), dropped, unchanged)
